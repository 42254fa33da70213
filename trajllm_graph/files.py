"""Finding files, writes that happen whole or not at all, and the versioned JSON that heads a run or a city."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_random

from trajllm_graph.errors import InputError

_PACKAGE = Path(__file__).parent

PathLike = str | Path

_STAGING = ".trajllm-staging"  # inside an empty folder, while it is being filled

# Windows refuses to replace or rename what another process is reading, and to read what it is replacing.
when_free = Retrying(
    retry=retry_if_exception_type(PermissionError), wait=wait_random(0, 0.05), stop=stop_after_delay(5), reraise=True
)


def resource(*parts: str) -> Path:
    """A path under `data` or `prompts`: beside the package in a checkout, inside it in a wheel."""
    in_checkout = (_PACKAGE.parent / "langgraph.json").exists()
    return (_PACKAGE.parent if in_checkout else _PACKAGE / "_bundled").joinpath(*parts)


def user_path(path: PathLike) -> Path:
    """With a leading ~ expanded, as a shell would. `Path.expanduser` raises where a shell leaves it be."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, for a file or a folder, and move it into place on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        yield scratch
        when_free(scratch.replace, path)
    finally:
        _remove(scratch)


def refuse_existing(path: Path) -> None:
    """Stop before anything of the user's is overwritten. An empty folder is free to use."""
    if os.path.lexists(path) and (not path.is_dir() or set(path.iterdir()) - {path / _STAGING, *_half_moved(path)}):
        raise InputError(f"{path} already exists, and is never overwritten. Choose another --out.")


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes the file `path` on success. An existing file is never overwritten."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the file to write.")
    refuse_existing(path)
    with replacing(path) as scratch:
        yield scratch
        refuse_existing(path)  # it may have been made meanwhile


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a scratch folder that becomes `path` on success, so that no half-made folder is left."""
    refuse_existing(path)
    with _filling(path) if path.is_dir() else new_file(path.resolve()) as scratch:
        scratch.mkdir()
        yield scratch


@contextmanager
def _filling(folder: Path) -> Iterator[Path]:
    """Fill an empty folder in place, since it may be a mount point or the current one. Its manifest is moved last."""
    staging = folder / _STAGING
    staging.mkdir(exist_ok=True)
    try:
        lock = FileLock(staging / "lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another process is writing {folder}. Choose another --out.") from None
    try:
        with lock:
            _undo_filling(folder)  # that of a killed process
            try:
                yield staging / "new"
                refuse_existing(folder)
                entries = sorted((staging / "new").iterdir(), key=lambda entry: entry.suffix == ".json")
                write_json(staging / "names.json", [entry.name for entry in entries])
                for entry in entries:
                    when_free(entry.rename, folder / entry.name)
            finally:
                _undo_filling(folder)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _half_moved(folder: Path) -> list[Path]:
    """The entries that an unfinished `_filling` has moved into the folder."""
    names, waiting = folder / _STAGING / "names.json", {entry.name for entry in folder.glob(f"{_STAGING}/new/*")}
    if not (waiting and names.exists()):
        return []
    moved = set(json.loads(names.read_bytes())) - waiting
    return [entry for entry in folder.iterdir() if entry.name in moved]


def _undo_filling(folder: Path) -> None:
    for path in (*_half_moved(folder), folder / _STAGING / "names.json", folder / _STAGING / "new"):
        _remove(path)


def _remove(path: Path) -> None:
    if path.is_dir():
        when_free(shutil.rmtree, path)
    when_free(path.unlink, missing_ok=True)


def fingerprints(folder: Path) -> dict[str, str]:
    """The SHA-256 of each file under a folder, except hidden ones such as a file manager leaves."""
    found = {}
    for path in sorted(filter(Path.is_file, folder.rglob("[!.]*"))):
        with path.open("rb") as file:
            found[path.relative_to(folder).as_posix()] = hashlib.file_digest(file, "sha256").hexdigest()
    return found


def copy_files(source: Path, target: Path) -> None:
    """Copy a folder's files without their permissions, since the source may be read-only."""
    for file in source.rglob("*.*"):
        (copy := target / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)


def write_json(path: Path, content: Any) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(content, indent=2, ensure_ascii=False, default=str) + "\n", encoding="utf-8")


def read_manifest(folder: Path, kind: str, newest: int) -> dict[str, Any]:
    """Read `run.json` or `city.json`, refusing a missing, damaged or newer one."""
    path = folder / f"{kind}.json"
    if not path.is_file():
        raise InputError(
            f"{folder} is not a {kind}: " + (f"it has no {path.name}." if folder.exists() else "no such folder.")
        )
    try:
        manifest: dict[str, Any] = json.loads(when_free(path.read_bytes))
        version = int(manifest["format_version"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged: {error!r}") from error
    if version > newest:
        raise InputError(
            f"{folder} has format version {version}, and this release reads up to {newest}. Upgrade trajllm-graph."
        )
    return manifest
