import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

COMMAND = [sys.executable, "-c", "from trajllm_graph.cli import main; main()"]


def workers_of(process):
    return [child for child in psutil.Process(process.pid).children() if "LokyProcess" in " ".join(child.cmdline())]


@pytest.mark.parametrize(("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
def test_a_signal_while_workers_start_leaves_no_traceback_or_orphan(tmp_path, send, number):
    options = ["run", "--agents", "5002", "--days", "300", "--journal", "0", "--workers", "2", "--out", tmp_path]
    with subprocess.Popen([*COMMAND, *options], stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        while len(workers := workers_of(process)) < 2:
            time.sleep(0.01)
        time.sleep(0.05)  # into their imports
        send(process.pid, number)
        said = process.communicate()[1]
    assert process.returncode == 130
    assert "trajllm resume" in said
    assert "Traceback" not in said
    assert not psutil.wait_procs(workers, timeout=10)[1]
