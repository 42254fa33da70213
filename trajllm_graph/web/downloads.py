"""An export as a download, whose file is deleted once it has been sent."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

from flask import Response
from werkzeug.exceptions import NotFound
from werkzeug.wsgi import FileWrapper

from trajllm_graph.errors import unknown
from trajllm_graph.export import FORMATS, export
from trajllm_graph.runs.saved import SavedRun


def download(run: SavedRun, format: str, table: str | None, scratch: Path) -> Response:
    if format not in FORMATS:
        raise NotFound(str(unknown("format", format, FORMATS)))
    if table is not None and table not in FORMATS[format].tables:
        raise NotFound(f"The {format} export has no table {table!r}.")
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(dir=scratch)))
        path = folder / f"synthetic-{format}{f'-{table}' if table else ''}{FORMATS[format].suffix}"
        export(run, format, path, table=table)
        response = Response(FileWrapper(path.open("rb"), 2**20), mimetype="application/octet-stream")
        response.headers.set("Content-Disposition", "attachment", filename=path.name)
        response.content_length = path.stat().st_size
        response.call_on_close(cleanup.pop_all().close)
    return response
