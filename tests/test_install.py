"""The project as users install it: built outside the checkout, and run from there."""

import ast
import json
import os
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
SOURCES = ("trajllm_graph", "data", "prompts", "pyproject.toml", "README.md", "LICENSE", ".gitignore")


def imports(node):
    """Each module that is imported at run time, with its extra if `require` imports it."""
    match node:
        case ast.If(test=ast.Name("TYPE_CHECKING")):
            return
        case ast.Import(names=names):
            yield from ((alias.name, None) for alias in names)
        case ast.ImportFrom(module=module, level=0):
            yield module, None
        case ast.Call(func=ast.Name("require"), args=[ast.Constant(module), ast.Constant(extra)]):
            yield module, extra
    for child in ast.iter_child_nodes(node):
        yield from imports(child)


def test_all_that_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    files, providers = (ROOT / "trajllm_graph").rglob("*.py"), packages_distributions()
    found = {(name.split(".")[0], extra) for file in files for name, extra in imports(ast.parse(file.read_bytes()))}
    assert {("pandas", None), ("shapely", "geo")} <= found
    for module, extra in found:
        if module not in {*sys.stdlib_module_names, "trajllm_graph"}:
            lines = project["dependencies"] + (project["optional-dependencies"][extra] if extra else [])
            bounded = {canonicalize_name(each.name) for each in map(Requirement, lines) if each.specifier}
            assert bounded & set(map(canonicalize_name, providers[module])), f"declare {module}, with a lower bound"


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

    prompts = python("-c", "from trajllm_graph.files import resource; print(resource('prompts'))").strip()
    assert Path(prompts).is_relative_to(site)
    assert {file.name for file in Path(prompts).iterdir()} == {file.name for file in (ROOT / "prompts").iterdir()}
    result = json.loads(python(site / "bin" / "trajllm", "run", "--days", "2", "--scenario", "typhoon", "--json"))
    assert result["finished"]
    assert result["trips"] > 100
