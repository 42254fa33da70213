"""The colours of every plot, report and map.

They start from Okabe and Ito's set for colour-blind readers. Related activities share a hue and differ in lightness.
"""

ACTIVITY_COLOURS = {
    "sleep": "#332288",
    "home": "#b8c4d6",
    "meal": "#e69f00",
    "work": "#0072b2",
    "education": "#56b4e9",
    "shopping": "#d55e00",
    "sport": "#009e73",
    "leisure": "#cc79a7",
    "worship": "#882255",
    "errand": "#f0e442",
    "escort": "#7a6a2b",
    "travel": "#222222",
}
MODE_COLOURS = {"walk": "#009e73", "bike": "#e69f00", "transit": "#0072b2", "car": "#d55e00"}

REAL, SIMULATED = "#b8c4d6", "#0072b2"
FEWER, MORE = "#b35806", "#2166ac"
INK, MUTED, RULE, BACKDROP = "#1c2430", "#5b6675", "#dfe4eb", "#cfcfcf"
