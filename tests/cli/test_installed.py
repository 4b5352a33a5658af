"""An installed tilec, in the build systems that people use."""

import os
import shutil

import pytest
from conftest import BUILD, ROOT, not_in_brief, run_program

pytestmark = not_in_brief

KERNEL = 'import "my lib/c#.tile";\nkernel scale<T>(inout x: T[N]) { x *= FACTOR; }\n'
MAIN = """
#include "k.h"
#include <stdio.h>

int main(void) {
    float x = 7;
    DLTensor tensor = {&x, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, (int64_t[]){1}, NULL, 0};
    return scale(NULL, &tensor) || printf("%g", x) < 0;
}
"""
MAKEFILE = """
app: main.c k.o
\t$(CC) main.c k.o $(shell pkg-config --cflags --libs tilert) -o $@
k.o: k.tile
\t$(shell pkg-config --variable=tilec tilert) $< -o $@ -MD -D T=f32
-include k.d
"""
CMAKE_LISTS = """
cmake_minimum_required(VERSION 3.20)
project(app C)
find_package(tilec 0.2 REQUIRED)
tile_add_library(kernels k.tile DEFINES T=f32)
tile_add_library(shared SHARED k.tile CPU native DEFINES T=f32)
add_executable(app main.c)
target_link_libraries(app kernels)
add_executable(app2 main.c)
target_link_libraries(app2 shared)
"""


def make(*arguments, env=None):
    return run_program("make", "-s", *arguments, env={"MAKEFLAGS": "", **(env or {})})


@pytest.fixture(scope="module")
def debs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("debs")
    make("-C", ROOT, "deb", f"BUILD={BUILD}", f"DEBS={folder}")
    return {path.name.split("_")[0]: path for path in folder.iterdir()}


@pytest.fixture(scope="module")
def prefix(debs, tmp_path_factory):
    """The packages hold what `make install` installs."""
    root = tmp_path_factory.mktemp("root")
    for deb in debs.values():
        run_program("dpkg-deb", "--extract", deb, root)
    return root / "usr"


@pytest.fixture
def project(tmp_path):
    (tmp_path / "my lib").mkdir()
    files = {"k.tile": KERNEL, "main.c": MAIN, "Makefile": MAKEFILE, "CMakeLists.txt": CMAKE_LISTS}
    for name, text in (files | {"my lib/c#.tile": "const FACTOR = 2;"}).items():
        (tmp_path / name).write_text(text)
    return tmp_path


def change_the_import(project):
    for path in project.rglob("*"):
        os.utime(path, (path.stat().st_mtime - 0.1,) * 2)
    (project / "my lib/c#.tile").write_text("const FACTOR = 3;")


def test_the_runtime_is_a_small_package_of_its_own(debs):
    assert sorted(debs) == ["libtilert", "libtilert-dev", "tilec"]
    depends = run_program("dpkg-deb", "--field", debs["libtilert"], "Depends").stdout
    assert depends.startswith("libc6") and "," not in depends
    assert "libcjson1" in run_program("dpkg-deb", "--field", debs["tilec"], "Depends").stdout


def test_the_installed_examples_run(prefix, tmp_path):
    examples = shutil.copytree(prefix / "share/doc/tilec/dsl-examples/gelu", tmp_path / "gelu")
    run_program(prefix / "bin/tilec", "test", examples, "-DT=f32", cwd=tmp_path)


def test_make_follows_imports(prefix, project):
    environment = {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "LD_LIBRARY_PATH": f"{prefix}/lib"}

    def result():
        make("-C", project, env=environment)
        return run_program(project / "app", env=environment).stdout

    assert result() == "14"
    make("-C", project, "--question", env=environment)
    change_the_import(project)
    assert result() == "21"
    shutil.rmtree(project / "my lib")
    (project / "k.tile").write_text("kernel scale<T>(inout x: T[N]) { x = 1; }")
    assert result() == "1"


def test_cmake_follows_imports(prefix, project):
    def results():
        run_program("cmake", "--build", project / "out", env={"MAKEFLAGS": ""})
        return [run_program(project / "out" / name).stdout for name in ("app", "app2")]

    run_program("cmake", "-S", project, "-B", project / "out", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert results() == ["14", "14"]
    change_the_import(project)
    assert results() == ["21", "21"]


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("ru", "run"),
        ("run k.tile --s", "--sanitize"),
        ("k.tile --em", "--emit"),
        ("test --target a", "a2"),
        ("test --cpu = po", "portable"),
        ("help fu", "functions"),
        ("run k.", ""),
    ],
)
def test_completion(prefix, line, offered):
    script = (
        '. "$0"; COMP_WORDS=(tilec "$@"); COMP_CWORD=$#;'
        '_tilec tilec "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"'
    )
    completion = prefix / "share/bash-completion/completions/tilec"
    assert run_program("bash", "-c", script, completion, *line.split()).stdout == f"{offered}\n"


def test_the_man_page_has_each_option(prefix):
    page = run_program("zcat", prefix / "share/man/man1/tilec.1.gz").stdout
    assert page.startswith(".TH TILEC 1") and ".B \\-MF FILE\n" in page and ".B tilec fmt" in page
