import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest
from langgraph_sdk import get_sync_client

ROOT = Path(__file__).parents[2]
PLUGIN = """
import trajllm_graph as tg

nodes = [tg.Node(lambda choices, today: choices, after="choose_activity", name="looks_on")]
"""


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """The real dev server, with the project's langgraph.json."""
    folder = tmp_path_factory.mktemp("studio")
    shutil.copy(ROOT / "langgraph.json", folder)
    (folder / "plugin.py").write_text(PLUGIN)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    offline = {"LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "true", "LANGSMITH_TRACING": "false"}
    command = [Path(sys.executable).with_name("langgraph"), "dev", "--no-browser", "--no-reload", "--port", str(port)]
    with (folder / "log").open("w") as log:
        env = os.environ | offline | {"TMPDIR": str(folder), "TRAJLLM_PLUGIN": "plugin.py"}
        server = subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log, start_new_session=True)
    try:
        for _ in range(600):
            assert server.poll() is None, (folder / "log").read_text()
            try:
                httpx.get(f"http://127.0.0.1:{port}/ok")
                break
            except httpx.TransportError:
                time.sleep(0.2)
        yield get_sync_client(url=f"http://127.0.0.1:{port}", api_key=None)
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def test_agent_day_runs_from_an_empty_input(client):
    updates = [part.data for part in client.runs.stream(None, "agent_day", input={}, stream_mode="updates")]
    steps = [(node, update) for data in updates[1:] for node, update in data.items()]
    nodes = [node for node, _ in steps]
    assert nodes[:5] == ["meet_agent", "draft", "respond_to_events", "plan_together", "recall_memories"]
    assert nodes[-3:] == ["summarize_memory", "prune_memory", "commit"]
    assert steps[4][1]["memories"]
    story = [line for _, update in steps for line in (update or {}).get("story") or ()]
    assert "synthetic" in story[0]
    assert any(line.startswith("04:00–") for line in story)
    assert any(line.startswith("Remembers") for line in story)


def test_simulation_runs_from_an_empty_input(client):
    result = client.runs.wait(None, "simulation", input={})
    assert len(result["story"]) == 8
    assert result["summary"] | {"agents": 100, "days": 7, "finished": True, "synthetic": True} == result["summary"]


def test_a_paused_choice_can_be_edited(client):
    pause = {"interrupt_before": ["physical_destination"]}
    for agent in range(100):
        thread = client.threads.create()["thread_id"]
        client.runs.wait(thread, "agent_day", input={"agent": agent, "days_before": 0}, **pause)
        state = client.threads.get_state(thread)
        if state["next"] and state["values"]["category"] != "outdoors":
            break
    client.threads.update_state(thread, {"activity": "sport", "category": "outdoors"})
    story = client.runs.wait(thread, "agent_day", input=None)["story"]
    edited = story[len(state["values"]["story"]) :]
    assert "sport at" in edited[3]
    assert story[-1].startswith("Holds")
    assert "sport at" in client.runs.wait(thread, "agent_day", input={})["memories"][-1]


@pytest.mark.parametrize("graph", ["agent_day", "simulation"])
def test_studio_is_given_a_form_and_the_plugins_nodes(client, graph):
    assistant = client.assistants.search(graph_id=graph)[0]["assistant_id"]
    schemas = client.assistants.get_schemas(assistant)
    assert "agents" in schemas["input_schema"]["properties"] and schemas["state_schema"] and schemas["context_schema"]
    assert any("looks_on" in node["id"] for node in client.assistants.get_graph(assistant, xray=True)["nodes"])


def test_a_pause_keeps_its_context_and_a_replay_does_nothing_twice(client):
    thread = client.threads.create()["thread_id"]
    whole = client.runs.wait(None, "agent_day", input={"days_before": 1}, context={"seed": 5})
    pause = {"context": {"seed": 5}, "interrupt_before": ["recall_memories"]}
    client.runs.wait(thread, "agent_day", input={"days_before": 1}, **pause)
    checkpoint = client.threads.get_state(thread)["checkpoint"]
    assert client.runs.wait(thread, "agent_day", input=None) == whole
    assert client.runs.wait(thread, "agent_day", input=None, checkpoint=checkpoint) == whole
    assert whole["story"][0].split(":")[0] in client.runs.wait(thread, "agent_day", input={})["story"][0]
