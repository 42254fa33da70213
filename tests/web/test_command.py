import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from click.testing import CliRunner

from trajllm_graph.cli import trajllm
from trajllm_graph.errors import InputError


def test_it_serves_on_loopback_and_cleans_up_when_terminated(saved, tmp_path):
    argv = [
        Path(sys.executable).with_name("trajllm"),
        "serve",
        saved.path,
        "--port",
        "0",
        "--limit",
        "days=2",
        "--json",
    ]
    with subprocess.Popen(
        argv, stdout=subprocess.PIPE, text=True, env=os.environ | {"TMPDIR": str(tmp_path)}
    ) as server:
        try:
            url = json.loads("".join(server.stdout.readline() for _ in range(3)))["url"]
            assert url.startswith("http://127.0.0.1:") and list(tmp_path.iterdir())
            assert httpx.get(f"{url}api/options", timeout=60).json()["limits"]["days"] == 2
            assert httpx.get(f"{url}leaflet/leaflet.js", timeout=60).status_code == 200
        finally:
            server.terminate()
    assert server.returncode == 0 and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("no-such-run", "no such folder"),
        ("--model gpt-4o-mini", "--budget"),
        ("--budget 1", "--model"),
        ("--host 0.0.0.0", "--allow-host"),
        ("--tiles https://tiles.example/{z}/{x}/{y}.png", "--tiles-credit"),
        ("--tiles tiles.example", "{z}"),
        ("--limit agnets=5", "agnets"),
        ("--limit running=0", "running"),
        ("--scenario missing.toml", "missing.toml"),
    ],
)
def test_a_bad_option_is_named(arguments, words):
    error = CliRunner().invoke(trajllm, ["serve", "--port", "0", *arguments.split()]).exception
    assert isinstance(error, InputError) and words in str(error)


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        error = CliRunner().invoke(trajllm, ["serve", "--port", str(taken.getsockname()[1])]).exception
    assert isinstance(error, InputError) and "--port" in str(error)
