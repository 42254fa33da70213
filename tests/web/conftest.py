import shutil
import threading
from contextlib import ExitStack, closing
from dataclasses import replace

import pytest
from waitress.wasyncore import close_all

import trajllm_graph as tg
from tests.web.support import MARKUP
from trajllm_graph.city.folder import save_city
from trajllm_graph.web.app import create_app, listening
from trajllm_graph.web.options import ServerOptions
from trajllm_graph.web.service import Service


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    """The folder of a thinned Tokyo, in which every place is named in markup."""
    tokyo = tg.load_city("tokyo")
    places = tokyo.places.iloc[::25].reset_index(drop=True)
    places = places.assign(name=MARKUP + " " + places["name"], stand_in=False)
    folder = tmp_path_factory.mktemp("town") / "town"
    save_city(replace(tokyo, name="Town", places=places, credits=(MARKUP,)), folder)
    return folder


@pytest.fixture(scope="session")
def saved(town, tmp_path_factory):
    return tg.simulate(town, agents=60, days=3, journal=0, out=tmp_path_factory.mktemp("runs") / "three-days")


@pytest.fixture
def options(town, saved):
    def options(**changes):
        return ServerOptions(**{"runs": [saved.path], "cities": [str(town)], "demo_agents": 0, "port": 0} | changes)

    return options


@pytest.fixture
def connect(options):
    """Makes a test client of a new service, which is its `service`."""
    with ExitStack() as stack:

        def connect(**changes):
            service = stack.enter_context(closing(Service(options(**changes))))
            client = create_app(service).test_client()
            client.service = service
            return client

        yield connect


@pytest.fixture
def client(connect):
    return connect()


@pytest.fixture
def serve(options):
    """Starts waitress on a free loopback port, and gives its address."""
    with ExitStack() as stack:

        def serve(**changes):
            url, server = stack.enter_context(listening(options(**changes)))
            thread = threading.Thread(target=server.run, daemon=True)
            thread.start()
            stack.callback(server.task_dispatcher.shutdown)
            stack.callback(thread.join, 30)
            stack.callback(server.trigger.pull_trigger, lambda: close_all(server._map))  # which ends its loop
            return url

        yield serve


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)
