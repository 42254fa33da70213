"""The examples of docs/extending.md, as files."""

import re
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text(encoding="utf-8")
EXAMPLES = dict(re.findall(r"```(?:python\n# |jinja\n\{# )([\w/.]+)(?: #\})?\n(.*?)```", PAGE, re.S))


def written(name, folder):
    (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(EXAMPLES[name], encoding="utf-8")
    return path
