"""Who may talk to the server, what the browser may load, and how a refusal is worded."""

from urllib.parse import urlsplit

from flask import Flask, Response, jsonify, request
from werkzeug.exceptions import BadRequest, Forbidden, HTTPException

from trajllm_graph.errors import TrajLLMError
from trajllm_graph.web.options import ServerOptions

# A report carries its own styles and pictures. It runs no script, and has no access to the server's origin.
REPORT_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"


def protect(app: Flask, options: ServerOptions) -> None:
    names, policy = options.host_names, _page_policy(options)

    @app.before_request
    def check_caller() -> None:
        _check_host(names)
        _check_origin()

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.setdefault("Content-Security-Policy", policy)
        response.headers.setdefault("Cache-Control", "no-store")
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
        response.headers["Referrer-Policy"] = "strict-origin"  # tile servers ask for one
        return response

    app.register_error_handler(HTTPException, _as_json)
    app.register_error_handler(TrajLLMError, lambda error: _as_json(BadRequest(str(error))))


def _check_host(names: set[str | None]) -> None:
    """Refuse a name that merely resolves to this machine, as in DNS rebinding."""
    try:
        name = urlsplit(f"//{request.host}").hostname
    except ValueError:
        name = None
    if name not in names:
        raise Forbidden(f"This server does not answer to {request.host!r}. Start it with --allow-host for that name.")


def _check_origin() -> None:
    """Refuse what another site's page sends. It may link to the map, and no more."""
    origin = request.headers.get("Origin")
    foreign = origin is not None and origin.partition("://")[2].lower() != request.host.lower()
    if foreign or (request.path != "/" and request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")):
        raise Forbidden("Requests from other sites are refused.")


def _page_policy(options: ServerOptions) -> str:
    images = "'self' data:"
    if layer := options.tile_layer:
        address = urlsplit(layer["url"])
        images += f" {address.scheme}://{address.netloc.replace('{s}', '*')}"
    return (
        f"default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src {images}; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )


def _as_json(error: HTTPException) -> Response:
    response = jsonify(error=error.description)
    response.status_code = error.code or 500
    response.headers.extend((name, value) for name, value in error.get_headers() if name != "Content-Type")
    return response
