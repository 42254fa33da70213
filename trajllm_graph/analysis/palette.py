"""The colours of plots and reports.

They start from Okabe and Ito's set for colour-blind readers. Related activities share a hue and differ in lightness.
"""

# The live map gives each family the colour of its main activity.
ACTIVITY_COLOURS = {
    "sleep": "#443f94",
    "home": "#4f82d0",
    "meal": "#d0450b",
    "work": "#f59e1b",
    "education": "#f4ef4a",
    "shopping": "#22c49a",
    "errand": "#0b6b53",
    "escort": "#aeeedb",
    "leisure": "#f0b0f0",
    "sport": "#b953b9",
    "worship": "#5e205e",
    "travel": "#222222",
}
MODE_COLOURS = {"walk": "#009e73", "bike": "#e69f00", "transit": "#0072b2", "car": "#d55e00"}

REAL, SIMULATED = "#b8c4d6", "#0072b2"
FEWER, MORE = "#b35806", "#2166ac"
INK, MUTED, RULE, BACKDROP = "#1c2430", "#5b6675", "#dfe4eb", "#cfcfcf"
