"""The Flask application, and the waitress server in front of it."""

import datetime as dt
import logging
import mimetypes
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

import waitress
from flask import Blueprint, Flask
from flask.json.provider import DefaultJSONProvider
from xstatic.pkg import leaflet

from trajllm_graph.errors import InputError
from trajllm_graph.web.guard import protect
from trajllm_graph.web.options import ServerOptions
from trajllm_graph.web.routes import routes
from trajllm_graph.web.service import Service

MOST_BODY_BYTES = 16_384
THREADS = 64  # most of them only wait for a queue


class Listening(NamedTuple):
    url: str
    server: Any  # waitress's; `run()` serves until interrupted


class _Json(DefaultJSONProvider):
    sort_keys = False

    @staticmethod
    def default(value: Any) -> Any:
        return value.isoformat() if isinstance(value, dt.date) else DefaultJSONProvider.default(value)


def create_app(service: Service) -> Flask:
    mimetypes.add_type("text/javascript", ".js")  # Windows may say text/plain, which browsers refuse to run
    app = Flask(__name__)
    app.json = _Json(app)
    app.config["MAX_CONTENT_LENGTH"] = MOST_BODY_BYTES
    app.extensions["trajllm"] = service
    protect(app, service.options)
    app.add_url_rule("/", "page", lambda: app.send_static_file("index.html"))
    app.register_blueprint(Blueprint("leaflet", __name__, leaflet.BASE_DIR, "/leaflet"))
    app.register_blueprint(routes)
    return app


@contextmanager
def listening(options: ServerOptions) -> Iterator[Listening]:
    """Bind the port and start the service. On leaving, stop its work and delete its temporary files."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    with _bound(options.host, options.port) as port, closing(Service(options)) as service:
        limits = {"threads": THREADS, "connection_limit": 400, "max_request_body_size": 2**20}
        server = waitress.create_server(create_app(service), sockets=[port], ident=None, **limits)
        host = "localhost" if options.host in ("0.0.0.0", "::") else options.host
        with closing(server):
            yield Listening(f"http://{f'[{host}]' if ':' in host else host}:{port.getsockname()[1]}/", server)


def _bound(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error}. Try another --port or --host.") from error
