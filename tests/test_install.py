"""The project as users install it: built outside the checkout, and run from there."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = ("trajllm_graph", "data", "prompts", "pyproject.toml", "README.md", "LICENSE", ".gitignore")


def test_an_install_from_a_git_url_runs_outside_the_checkout(tmp_path):
    """pip builds a wheel from the URL, so this tests the wheel too."""
    repository, site = tmp_path / "repository", tmp_path / "site"
    repository.mkdir()
    for name in SOURCES:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, repository / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Sources"]):
        subprocess.run(["git", *author, *command], cwd=repository, check=True)
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation", "--target", site]
    subprocess.run([*pip, f"git+{repository.as_uri()}"], check=True)

    def python(*args):
        env = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output([sys.executable, *args], cwd=tmp_path, env=env, text=True)

    prompts = python("-c", "from trajllm_graph.resources import resource; print(resource('prompts'))").strip()
    assert Path(prompts).is_relative_to(site)
    assert {file.name for file in Path(prompts).iterdir()} == {file.name for file in (ROOT / "prompts").iterdir()}
    result = json.loads(python(site / "bin" / "trajllm", "run", "--days", "2", "--scenario", "typhoon", "--json"))
    assert result["finished"]
    assert result["trips"] > 100
