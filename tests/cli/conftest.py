"""Runs the built command, and programs linked with its output, as a user would."""

import os
import shlex
import subprocess
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TILEC_BUILD", ROOT / "build"))
# What a program needs to link with this build's runtime: the sanitizers, if it has them.
CFLAGS = os.environ.get("TILEC_CFLAGS", "").split()
# Whether to spare time, as `make sanitize` asks, by skipping repeats of one path.
BRIEF = bool(os.environ.get("TILEC_BRIEF"))
HURRIED = bool(os.environ.get("TILEC_HURRIED"))
# LLVM allocates so often that long stack traces and a large quarantine take a quarter of the time.
ASAN_OPTIONS = "allocator_may_return_null=1:malloc_context_size=5:quarantine_size_mb=32"
not_in_brief = pytest.mark.skipif(BRIEF, reason="it shows the sanitizers nothing new")


def pytest_collection_modifyitems(items):
    """Keeps every test: each eighth case if brief, and in `make check` each third of some."""
    counts = Counter()

    def is_kept(item):
        counts[item.path, item.originalname] += 1
        step = 8 if BRIEF else 3 if HURRIED and item.get_closest_marker("thinned") else 1
        return (counts[item.path, item.originalname] - 1) % step == 0

    items[:] = filter(is_kept, items)


def pytest_configure(config):
    config.addinivalue_line("markers", "thinned: its cases are slow and much alike")


def run_program(*command, status=0, env=None, **options):
    """Runs a command that must exit with `status` (None for any) and must not crash."""
    command = [str(word) for word in command]
    result = subprocess.run(
        command,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=300,
        env={**os.environ, "ASAN_OPTIONS": ASAN_OPTIONS, **(env or {})},
        **options,
    )
    report = f"{' '.join(command)}\n{result.stdout}{result.stderr}"
    assert result.returncode >= 0, f"killed by signal {-result.returncode}: {report}"
    for mark in ("ERROR: AddressSanitizer", "ERROR: LeakSanitizer", ": runtime error: "):
        assert mark not in result.stderr, report
    assert status in (None, result.returncode), f"exit status {result.returncode}: {report}"
    return result


@pytest.fixture
def tilec(tmp_path):
    """`tilec("check", "k.tile", status=1).stderr`, in the test's own `tmp_path`."""

    def run(*arguments, cwd=tmp_path, **options):
        return run_program(BUILD / "bin/tilec", *arguments, cwd=cwd, **options)

    return run


@pytest.fixture
def c_program(tmp_path):
    """Links sources and objects in `tmp_path` with libtilert, and returns the program's path."""

    def build(*inputs, compiler="cc"):
        program = tmp_path / "program"
        flags = ["-Wall", "-Wextra", "-Werror", *CFLAGS, "-I.", f"-I{BUILD}/include"]
        library = BUILD / "lib/libtilert.a"
        run_program(compiler, *flags, *inputs, library, "-o", program, cwd=tmp_path)
        return program

    return build


@pytest.fixture
def via_cce(tmp_path):
    """Like `tilec`, but A2 kernels run as compiled CCE C, after the sed script `edit`."""

    def run(*arguments, edit="", **options):
        compiler = shlex.quote(str(ROOT / "tests/cce/compile"))
        command = f"LC_ALL=C sed -E {shlex.quote(edit)} | {compiler}"
        return run_program(
            BUILD / "tests/cce/tilec",
            *arguments,
            cwd=tmp_path,
            env={"CCE_COMPILE": command},
            **options,
        )

    return run
