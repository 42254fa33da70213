"""Greater Tokyo's hourly time-use profile, which ships in `data/tokyo`.

Remake it with: python -m trajllm_graph.analysis.time_use_profile $TRAJLLM_DATA/kanto_time_use_2021.csv
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from trajllm_graph.analysis.provenance import FINGERPRINT, fingerprint
from trajllm_graph.analysis.time_use import GROUPS, SCORED_USES, USES, TimeUse, read_time_use
from trajllm_graph.files import resource

PROFILE = resource("data", "tokyo", "time_use.csv")
CREDIT = "Time use: Survey on Time Use and Leisure Activities 2021, Statistics Bureau of Japan."
HOURS = 24


def tokyo_profile() -> tuple[TimeUse, str]:
    """The profile, and the fingerprint of the table that it summarises."""
    table, percent = pd.read_csv(PROFILE, comment="#"), np.full((len(GROUPS), len(USES), HOURS), np.nan)
    percent[:, : len(SCORED_USES)] = table.iloc[:, -HOURS:].to_numpy().reshape(len(GROUPS), -1, HOURS)
    (source,) = FINGERPRINT.findall(PROFILE.read_text(encoding="utf-8"))
    return TimeUse(percent, table["sample"].to_numpy()[:: len(SCORED_USES)]), source


def summarise(path: str | Path) -> str:
    hourly = read_time_use(path).in_slots(HOURS)
    rows = [
        (*name, int(hourly.people[group]), use, *hourly.percent[group, column].round(1))
        for group, name in enumerate(GROUPS)
        for column, use in enumerate(SCORED_USES)
    ]
    table = pd.DataFrame(rows, columns=[*GROUPS.names, "sample", "activity", *range(HOURS)])
    return (
        "# Percent of people aged 15 and over in greater Tokyo who sleep, work or travel, as a mean over each hour.\n"
        f"# {CREDIT}\n"
        f"# Made by python -m trajllm_graph.analysis.time_use_profile from {Path(path).name}\n"
        f"# sha256 {fingerprint(path)}\n"
    ) + str(table.to_csv(index=False, lineterminator="\n"))


if __name__ == "__main__":
    PROFILE.write_text(summarise(sys.argv[1]), encoding="utf-8")
