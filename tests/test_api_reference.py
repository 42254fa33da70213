import inspect

import pandas as pd
import pytest

import trajllm_graph as tg
from docs import build_api
from tests.shards import first_shard
from trajllm_graph.settings import Settings

PUBLIC = dict(build_api.public())
RUNNABLE = [name for name, thing in PUBLIC.items() if (code := build_api.example(thing)) and "# needs" not in code]


def test_the_page_is_what_the_docstrings_give():
    assert build_api.PAGE.read_text(encoding="utf-8") == build_api.page(), "run: python -m docs.build_api"


@pytest.mark.parametrize("name", [name for name, thing in PUBLIC.items() if inspect.isfunction(thing)])
def test_a_function_describes_each_parameter_and_has_an_example(name):
    described = [each.arg_name for each in build_api.documentation(PUBLIC[name]).params]
    assert described == list(build_api.parameters(PUBLIC[name]))
    assert "." in name or build_api.example(PUBLIC[name])


@pytest.mark.parametrize("name", RUNNABLE)
def test_an_example_runs(name, week, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"tg": tg, "pd": pd, "run": week.save("runs/week"), "today": first_shard(Settings(agents=5)).today()}
    exec(build_api.example(PUBLIC[name]), names)
    assert names["run"].finished
