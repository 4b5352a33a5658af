"""What a host object needs from a program, and what its header says to one."""

import pytest
from conftest import run_program

CPUS = ["x86-64-v2", "x86-64-v3", "x86-64-v4", "native", "aarch64"]
# Left to LLVM, each of these lines would call libc, libm or compiler-rt on some CPU.
TEMPTATIONS = """
kernel tempt(x: f32[N], h: f16[N], n: i64[N], out y: bf16[N], out z: f16[N], out k: i64[N],
             out copy: f32[N], out zero: f32[N]) {
    y = bf16(sin(x) % exp(f32(h))) + bf16(n);
    z[0] = f16(pow(x[0], log(x[1]))) * h[0];
    k = cast(x, i64, round) / n;
    copy = x;
    zero = zeros(f32, N);
}
"""
AWKWARD = """
kernel awkward(class: f32[N], out new: f32[N], int: i8 = -128, stream: u32 = 4294967295,
               this: bool = true, NULL: f32 = -inf, errno: i64 = -9223372036854775807 - 1,
               int8_t: f16 = 0.1, double: bf16 = 3.0) {
    new[0] = class[0] + f32(int);
    new[1] = f32(stream);
    new[2] = f32(this);
    new[3] = NULL;
    new[4] = f32(errno);
    new[5] = f32(int8_t);
    new[6] = f32(double);
}
"""
CALLER = """
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include "k.h"
#include "k.h"

int main(void) {
    float x[7] = {1}, y[7];
    int64_t count = 7;
    DLTensor in = {x, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, &count, NULL, 0}, out = in;
    out.data = y;
    tile_status status = awkward(NULL, &in, &out, AWKWARD_DEFAULT_INT, AWKWARD_DEFAULT_STREAM,
                                 AWKWARD_DEFAULT_THIS, AWKWARD_DEFAULT_NULL, AWKWARD_DEFAULT_ERRNO,
                                 AWKWARD_DEFAULT_INT8_T, AWKWARD_DEFAULT_DOUBLE);
    for (int i = 0; i < 7; i++)
        printf("%.17g\\n", y[i]);
    return status;
}
"""


@pytest.mark.parametrize("cpu", CPUS)
def test_an_object_needs_only_the_launch(tilec, tmp_path, cpu):
    (tmp_path / "k.tile").write_text(TEMPTATIONS)
    tilec("build", "k.tile", "-o", "k.o", "--cpu", cpu)
    needed = run_program("nm", "--undefined-only", "--just-symbols", tmp_path / "k.o").stdout
    assert needed.split() == ["tile_launch"]


@pytest.mark.parametrize(("compiler", "file"), [("cc", "main.c"), ("c++", "main.cpp")])
def test_a_header_survives_awkward_names_and_defaults(tilec, c_program, tmp_path, compiler, file):
    (tmp_path / "k.tile").write_text(AWKWARD)
    (tmp_path / file).write_text(CALLER)
    tilec("build", "k.tile", "-o", "k.o")
    printed = run_program(c_program("-pedantic", file, "k.o", compiler=compiler)).stdout
    expected = [-127, 2**32, 1, float("-inf"), -(2**63), 0.0999755859375, 3]
    assert list(map(float, printed.split())) == expected


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("template", "a keyword of C or C++"),
        ("main", "reserved in C or C++"),
        ("tile_launch", "reserved by tilert.h"),
        ("erf", "a name of the C library"),
    ],
)
def test_a_name_that_c_cannot_export_is_refused_but_runs(tilec, tmp_path, name, reason):
    (tmp_path / "k.tile").write_text(f"kernel {name}(out y: i32[1]) {{ y[0] = 5; }}")
    assert reason in tilec("build", "k.tile", "-o", "k.o", status=1).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["k.tile"]
    assert tilec("run", "k.tile").stdout == "y: i32[1] = [5]\n"


def test_two_defaults_cannot_share_a_macro(tilec, tmp_path):
    (tmp_path / "k.tile").write_text(
        "kernel k(out y: i32[1], n: i32 = 1, N: i32 = 2) { y[0] = n + N; }"
    )
    assert "K_DEFAULT_N twice" in tilec("build", "k.tile", "-o", "k.o", status=1).stderr


@pytest.mark.parametrize(("output", "reason"), [("own.o", "did not write"), ("tilert.o", "hide")])
def test_a_header_replaces_only_one_of_tilec(tilec, tmp_path, output, reason):
    (tmp_path / "k.tile").write_text("kernel k(out y: i32[1]) { y = 1; }")
    (tmp_path / "own.h").write_text("int mine(void);")
    assert reason in tilec("k.tile", "-o", output, status=1).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["k.tile", "own.h"]
    assert (tmp_path / "own.h").read_text() == "int mine(void);"


@pytest.mark.parametrize("options", [["-ok.o"], ["-ok.so", "--cpu=portable"]])
def test_line_tables_name_the_source_and_its_imports(tilec, tmp_path, options):
    (tmp_path / "lib.tile").write_text("\nfn root(x) {\n    return sqrt(x);\n}\n")
    (tmp_path / "k.tile").write_text(
        'import "lib.tile";\nkernel k(x: f32[N], out y: f32[N]) {\n'
        "    let r = root(x);\n    y = r / x;\n}\n"
    )
    tilec("k.tile", "-g", *options)
    listing = run_program("objdump", "-dl", "--no-show-raw-insn", tmp_path / options[0][2:]).stdout
    place, found = None, {"sqrt": set(), "div": set()}
    for line in listing.splitlines():
        place = line.split("/")[-1].split()[0] if line.startswith("/") else place
        for name in found:
            found[name] |= {place} if f"{name}ps " in line else set()
    assert found == {"sqrt": {"lib.tile:3"}, "div": {"k.tile:4"}}
