"""`tilec build` and `tilec check`: which entries they take, and what they leave on disk."""

import os
import resource
import signal
import subprocess

import pytest
from conftest import BUILD, run_program

SOURCE = """
kernel negate(x: f32[WIDTH], out y: f32[WIDTH]) { y = -x; }
kernel copy<T>(x: T[N], out y: T[N]) { y = x; }
kernel twice<TYPE>(x: TYPE[N], out y: TYPE[N]) { y = x + x; }
export copy_i8 = copy(T = i8);
"""


@pytest.fixture(autouse=True)
def source(tmp_path):
    (tmp_path / "k.tile").write_text(SOURCE)


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def functions(path):
    lines = run_program("nm", "--defined-only", "--extern-only", path).stdout.splitlines()
    return {line.split()[2] for line in lines if " T " in line}


def test_builds_every_closed_entry_and_names_the_rest(tilec, tmp_path):
    warnings = tilec("k.tile", "-o", "k.o").stderr
    assert functions(tmp_path / "k.o") == {"negate", "copy_i8"}
    assert set(files(tmp_path)) == {"k.tile", "k.o", "k.h"}
    assert "'twice' was not built" in warnings and "'copy'" not in warnings
    assert tilec("build", "k.tile", "-ok.o", "-DTYPE=f16").stderr == ""
    assert functions(tmp_path / "k.o") == {"negate", "copy_i8", "twice"}
    tilec("build", "k.tile", "-o", "k.o", "--entry=copy", "-D", "T=i32")
    assert functions(tmp_path / "k.o") == {"copy"}


def test_check_says_what_it_left_out_and_writes_nothing(tilec, tmp_path):
    assert "'twice' was not checked" in tilec("check", "k.tile", "--target", "host").stderr
    assert "TYPE" in tilec("check", "k.tile", "--entry", "twice", status=1).stderr
    assert "error" in tilec("check", "k.tile", "-D", "TYPE=bool", status=1).stderr
    assert set(files(tmp_path)) == {"k.tile"}


@pytest.mark.parametrize(
    ("arguments", "mark"),
    [
        (["-o", "out.ll"], "define "),
        (["-o", "out.s"], ".text"),
        (["-o", "out.ir"], "WIDTH"),
        (["-o", "out.s", "--target", "a2"], "set_flag"),
        (["-o", "out.o", "--emit", "llvm"], "define "),
    ],
)
def test_emits_text(tilec, tmp_path, arguments, mark):
    tilec("k.tile", "--entry", "negate", *arguments)
    assert mark in (tmp_path / arguments[1]).read_text()
    assert set(files(tmp_path)) == {"k.tile", arguments[1]}


def test_writes_to_streams_and_through_links(tilec, tmp_path):
    text = tilec("k.tile", "-o", "-", "--emit", "ir").stdout
    (tmp_path / "real.ir").write_text("old")
    (tmp_path / "link.ir").symlink_to("real.ir")
    tilec("k.tile", "-o", "link.ir")
    assert (tmp_path / "link.ir").is_symlink()
    assert (tmp_path / "real.ir").read_text() == text


def test_equal_inputs_give_equal_files(tilec, tmp_path):
    folder = tmp_path / "输出 dir; $(true)"
    folder.mkdir()
    for place in (tmp_path, folder):
        tilec("k.tile", "-o", place / "k.so", env={"TMPDIR": str(place)})
    assert files(tmp_path) == {**files(folder), "k.tile": SOURCE.encode()}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.tile -o k.o", "cannot read missing.tile"),
        ("syntax.tile -o k.o", "syntax.tile:2:13: error: "),
        ("types.tile -o k.o", "types.tile:2:"),
        ("empty.tile -o k.o", "has no kernel"),
        ("k.tile -o k.o --entry negat", "did you mean 'negate'?"),
        ("k.tile -o k.o -D WIDHT=4", "did you mean 'WIDTH'?"),
        ("k.tile -o k.o --entry negate -D TYPE=f32", "negate has no compile-time parameter"),
        ("k.tile -o nowhere/k.o", "cannot write nowhere/k.o: No such file"),
        ("k.tile -o folder.o", "cannot write folder.h: Is a directory"),
        ("k.tile -o full.o", "cannot write full.h: No space left"),
        ("k.tile -o k.h --emit obj", "two outputs"),
        ("k.tile -o ./k.tile --emit ir", "it is the source file"),
        ("k.tile -o alias.o", "tilec did not write the file of that name"),
        ("k.tile -o types.tile --emit ir", "only reads files of this kind"),
    ],
)
def test_a_failure_changes_no_file(tilec, tmp_path, arguments, message):
    header = "kernel f(x: f32[N], n: i32[N], out y: f32[N]) {\n"
    (tmp_path / "syntax.tile").write_text(header + "    y = x + ;\n}\n")
    (tmp_path / "types.tile").write_text(header + "    y = x + n;\n}\n")
    (tmp_path / "empty.tile").write_text("")
    (tmp_path / "k.o").write_text("old object")
    (tmp_path / "k.h").write_text("old header")
    (tmp_path / "folder.h").mkdir()
    (tmp_path / "full.h").symlink_to("/dev/full")
    (tmp_path / "alias.h").symlink_to("k.tile")
    before = files(tmp_path)
    errors = tilec(*arguments.split(), status=1).stderr
    assert message in errors
    assert errors.count("error:") == 1
    assert files(tmp_path) == before


def test_a_write_that_runs_out_of_room_keeps_the_old_files(tilec, tmp_path):
    (tmp_path / "k.o").write_text("old object")
    before = files(tmp_path)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (512, 512))

    assert "File too large" in tilec("k.tile", "-o", "k.o", status=1, preexec_fn=limit).stderr
    assert files(tmp_path) == before


def fake_cc(folder, script):
    (folder / "bin").mkdir()
    (folder / "bin/cc").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "bin/cc").chmod(0o755)
    return {"PATH": str(folder / "bin"), "TMPDIR": str(folder)}


def test_a_linker_that_fails_or_is_missing_leaves_nothing(tilec, tmp_path):
    environment = fake_cc(tmp_path, "exit 1")
    assert "cc failed" in tilec("k.tile", "-o", "k.so", env=environment, status=1).stderr
    (tmp_path / "bin/cc").unlink()
    assert "cc: No such file" in tilec("k.tile", "-o", "k.so", env=environment, status=1).stderr
    assert sorted(os.listdir(tmp_path)) == ["bin", "k.tile"]


def test_an_interrupt_leaves_nothing(tmp_path):
    command = [BUILD / "bin/tilec", "k.tile", "-o", "k.so"]
    environment = fake_cc(tmp_path, "kill -TERM $PPID")
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)
    assert result.returncode == -signal.SIGTERM
    assert sorted(os.listdir(tmp_path)) == ["bin", "k.tile"]
