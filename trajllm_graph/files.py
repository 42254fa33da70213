"""Writes that either happen whole or not at all, and the versioned JSON that heads a run or a city."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from trajllm_graph.errors import InputError

PathLike = str | Path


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
        scratch.replace(path)
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        scratch.unlink(missing_ok=True)


def refuse_existing(path: Path) -> None:
    """Stop before anything of the user's is overwritten. An empty folder is free to use."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} already exists, and is never overwritten. Choose another --out.")


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a scratch folder that becomes `path` on success, so that no half-made folder is left."""
    refuse_existing(path)
    with _filling(path) if path.is_dir() else replacing(path.resolve()) as scratch:
        scratch.mkdir()
        yield scratch


@contextmanager
def _filling(folder: Path) -> Iterator[Path]:
    """An empty folder is filled, not replaced: it may be a mount point, or the current one. Its manifest comes last."""
    scratch = folder / f".{uuid.uuid4().hex[:8]}"
    try:
        yield scratch
        for entry in sorted(scratch.iterdir(), key=lambda entry: entry.suffix == ".json"):
            entry.rename(folder / entry.name)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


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
        manifest: dict[str, Any] = json.loads(path.read_bytes())
        version = int(manifest["format_version"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged: {error!r}") from error
    if version > newest:
        raise InputError(
            f"{folder} has format version {version}, and this release reads up to {newest}. Upgrade trajllm-graph."
        )
    return manifest
