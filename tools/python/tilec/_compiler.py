"""Runs the command, and keeps what it builds."""

import ctypes
import functools
import hashlib
import json
import os
import re
import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from . import _arrays, _native
from ._errors import CompileError, Error, LaunchError

Define = object  # a number, a bool, a type's name in Tile, or a type of NumPy's or PyTorch's


@functools.cache
def command() -> Path:
    found = shutil.which(os.environ.get("TILEC", "tilec"))
    if not found:
        raise Error("cannot find the compiler; put tilec on the PATH, or its path in TILEC")
    return Path(found).resolve()


def run(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [command(), *arguments], capture_output=True, encoding="utf-8", errors="replace"
    )


def define_text(value: Define) -> str:
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    dtype = np.dtype(value) if isinstance(value, type) else value
    return _arrays.TILE_TYPES.get(_arrays.name_of(dtype), str(value))


def define_options(defines: Mapping[str, Define]) -> list[str]:
    return [f"-D{name}={define_text(value)}" for name, value in sorted(defines.items())]


def build(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    result = run("build", *arguments)
    if result.returncode:
        raise CompileError(result.stderr.strip() or f"tilec ended with status {result.returncode}")
    return result


def outline(source: Path, options: Sequence[str]) -> dict[str, Any]:
    """Checks a file, and lists its entries and all that it reads."""
    result = build(source, *options, "--emit=outline", "-o-")
    if result.stderr:
        warnings.warn(result.stderr.strip(), stacklevel=4)
    return dict(json.loads(result.stdout))


def digest_of(files: Sequence[str]) -> str:
    try:
        contents = [hashlib.sha256(Path(file).read_bytes()).hexdigest() for file in files]
    except OSError as error:
        raise CompileError(f"cannot read {error.filename}: {error.strerror}") from None
    return json.dumps([files, contents])


@functools.cache
def machine() -> list[object]:
    """Homes are shared between machines, and a compiler is rebuilt under one version."""
    features = re.search(r"(?m)^flags.*", Path("/proc/cpuinfo").read_text())
    compiler = command().stat()
    return [features and features[0], compiler.st_size, compiler.st_mtime_ns]


def cache_folder() -> Path:
    caches = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("TILEC_CACHE") or Path(caches, "tilec")).absolute()


def library(files: Sequence[str], digest: str, version: str, options: Sequence[str]) -> Path:
    """The build of `files[0]`, as the files were when they had that digest."""
    key = hashlib.sha256(json.dumps([digest, version, options, machine()]).encode()).hexdigest()
    path = cache_folder() / f"{key[:32]}.so"
    if path.exists():
        return path
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(dir=path.parent)
    except OSError as error:
        raise Error(f"cannot write to {path.parent}: {error.strerror}; set TILEC_CACHE") from None
    with scratch as folder:
        build(files[0], *options, "--for-python", "-o", Path(folder, "k.so"))
        if digest_of(files) != digest:
            raise CompileError(f"{files[0]} or an import has changed; load it again")
        Path(folder, "k.so").replace(path)
    return path


@functools.cache
def load_runtime() -> None:
    """Libraries that are loaded after it share its threads and its errors."""
    runtime = ctypes.CDLL(str(command().parents[1] / "lib/libtilert.so"), os.RTLD_GLOBAL)
    names = ["launch", "last_error", "sequence_prepare", "sequence_launch", "plan_free"]
    functions = [ctypes.cast(runtime[f"tile_{name}"], ctypes.c_void_p).value for name in names]
    _native.use_runtime(LaunchError, *functions)


def launcher(path: Path, entry: str, parameter_count: int) -> _native.Launcher:
    try:
        load_runtime()
        describe = ctypes.CDLL(str(path))[f"tile.kernel.{entry}"]
    except OSError as error:
        raise Error(f"cannot load {error}") from None
    describe.restype = ctypes.c_void_p
    return _native.launcher(describe(), parameter_count)
