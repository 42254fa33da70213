"""Output that is not UTF-8, as when it is piped on Windows."""

import io
import json
import sys
import warnings

import pytest

import trajllm_graph as tg
from trajllm_graph.cli import main, trajllm

NAME = "東京β"


@pytest.fixture
def printed(monkeypatch, tmp_path):
    """Run a command with cp1252 output, and return the bytes that it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(warnings, "showwarning", warnings.showwarning)

    def call(*arguments):
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as exit:
            patch.setattr(sys, "argv", ["trajllm", *map(str, arguments)])
            patch.setattr(sys, "stdout", output := io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
            main()
        assert exit.value.code == 0
        return output.buffer.getvalue()

    return call


@pytest.mark.parametrize(
    "command",
    [
        f"run --agents 5 --days 1 --journal 0 --out {NAME}",
        f"fork RUN --at 2025-04-13 --out {NAME}",
        f"personas --out {NAME}.csv",
        f"evaluate RUN --out {NAME}.html",
        f"compare RUN RUN --out {NAME}.html",
        f"export RUN --format csv --out {NAME}.csv",
    ],
)
def test_what_the_encoding_lacks_is_escaped(printed, week, command):
    assert NAME.encode("unicode_escape") in printed(*(week.path if word == "RUN" else word for word in command.split()))


def test_json_is_the_same_in_any_encoding(printed):
    assert json.loads(printed("personas", "--out", f"é{NAME}😀.csv", "--json"))["path"] == f"é{NAME}😀.csv"
    assert len(tg.make_personas(personas=f"é{NAME}😀.csv")) == 100


def test_every_commands_help_prints(printed):
    for name, command in trajllm.commands.items():
        for words in ([name], *([name, part] for part in getattr(command, "commands", ()))):
            assert printed(*words, "--help").startswith(b"Usage:")
