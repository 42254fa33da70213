import time

import numpy as np

MARKUP = "<script>window.ran=1</script><img src=x onerror=window.ran=1>"


def ended(client, job):
    """The job, once it is neither queued nor running."""
    while (job := client.get(f"/api/jobs/{job['id']}").json)["state"] in ("queued", "running"):
        time.sleep(0.02)
    return job


def simulated(client, **form):
    return ended(client, client.post("/api/jobs", json=form).json)


def first_run(client):
    return f"/api/runs/{client.get('/api/runs').json[0]['id']}"


def unpack(data):
    """A day's arrays, read as docs/map.md lays them out."""
    agents, stays = np.frombuffer(data, "<u4", 2).tolist()
    layout = [("counts", "<u4", (2,)), ("ids", "<u4", (agents,)), ("first", "<u4", (agents + 1,))]
    kinds = {"lat": "<f4", "lon": "<f4", "start": "<u2", "end": "<u2", "activity": "u1"}
    (day,) = np.frombuffer(data, layout + [(name, kind, (stays,)) for name, kind in kinds.items()])
    return day
