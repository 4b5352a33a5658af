"""Input past a limit is refused within a cap on memory and time, and input below it works."""

import json
import re
import resource

import pytest
from conftest import CFLAGS, not_in_brief, run_program

KERNEL = "kernel k(x: f32[N], out y: f32[N]) {{ {} }}"
GRAPH = KERNEL.replace("kernel", "graph")
BUILD_IT, TEST_IT = "k.tile -o k.o", "test k.json --target ref"
FOR_A2 = "k.tile -o k.s --target a2"


def cap():
    """The sanitizers need terabytes of addresses, and more time."""
    if not CFLAGS:
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def doubling(first, step, use):
    return "\n".join([first, *(step.format(i=i, next=i + 1) for i in range(40)), use])


def case(**keys):
    common = {"version": 1, "kernel": "k.tile", "inputs": {"x": [1]}, "expect": {"y": [1]}}
    return {"k.tile": KERNEL.format("y = x;"), "k.json": json.dumps(common | keys)}


def tile(body, command=BUILD_IT, form=KERNEL):
    return command, {"k.tile": form.format(body)}


def program(text):
    return BUILD_IT, {"k.tile": text}


TOO_MUCH = {
    "bytes": lambda: program("// " + "x" * (64 << 20)),
    "endless": lambda: ("/dev/zero -o k.o", {}),
    "files": lambda: (
        "0.tile -o k.o",
        {f"{i}.tile": f'import "{i + 1}.tile";' for i in range(300)},
    ),
    "parentheses": lambda: tile("y = " + "(" * 100000 + "x" + ")" * 100000 + ";"),
    "negations": lambda: tile("y = " + "-" * 100000 + "x;"),
    "blocks": lambda: tile("{" * 100000 + "}" * 100000),
    "else_ifs": lambda: tile("if N == 0 {}" + " else if N == 1 {}" * 5000),
    "terms": lambda: tile("y = x" + " + x * x" * 300_000 + ";"),
    "statements": lambda: tile("y += x;" * 300_000),
    "tokens": lambda: tile("y = x" + "+x" * (30 << 20) + ";"),
    "recursion": lambda: program("fn f(x) { return f(x); }\n" + KERNEL.format("y = f(x);")),
    "inlining": lambda: program(
        doubling(
            "fn g0(x) { return x; }",
            "fn g{next}(x) {{ return g{i}(x) + g{i}(x + 1); }}",
            KERNEL.format("y = g40(x);"),
        )
    ),
    "unrolling": lambda: tile(
        "for i in 0..1000 { for j in 0..1000 { for k in 0..1000 { y += x; } } }", form=GRAPH
    ),
    "rank": lambda: program("kernel k(x: f32[1, 1, 1, 1, 1, 1, 1, 1, 1]) {}"),
    "elements": lambda: tile("let z = zeros(f32, 1 << 40, 1 << 40);"),
    "parameters": lambda: program(f"kernel k({', '.join(f'p{i}: f32' for i in range(200))}) {{}}"),
    "dimensions": lambda: program(
        f"kernel k({', '.join(f'p{i}: f32[D{i}]' for i in range(65))}) {{}}"
    ),
    "pieces": lambda: tile("let parts = split(zeros(f32, 1 << 30), 1 << 30, 0);"),
    "chain_on_a2": lambda: tile("y = x" + " * x" * 3000 + ";", FOR_A2),
    "points": lambda: (TEST_IT, case(sweep={name: [*range(100)] for name in "abcdefgh"})),
    "swept_names": lambda: (TEST_IT, case(sweep={f"a{i}": 1 for i in range(100000)})),
    "case_elements": lambda: (TEST_IT, case(inputs={"x": {"value": 1, "shape": [2**40]}})),
    "json_nesting": lambda: (TEST_IT, {"k.json": "[" * 100000 + "]" * 100000}),
}


@pytest.mark.parametrize("name", TOO_MUCH)
def test_input_past_a_limit_is_refused(tilec, tmp_path, name):
    command, files = TOO_MUCH[name]()
    for path, text in files.items():
        (tmp_path / path).write_text(text)
    errors = tilec(*command.split(), status=1, preexec_fn=cap).stderr
    assert re.search("limit|at most|more than|from 1 to", errors) and errors.count("error:") == 1


# Each value is used twice, so a pass that walks it as a tree never ends.
SHARED = {
    "tiles": KERNEL.format(doubling("let v0 = x;", "let v{next} = v{i} * v{i};", "y = v40;")),
    "views": KERNEL.format(
        doubling("let v0 = x;", "let v{next} = v{i}[:] + v{i}[None, :][0];", "y = v40;")
    ),
    "indices": KERNEL.format(
        doubling("let v0 = N;", "let v{next} = v{i} / (v{i} + {next});", "y = x[v40];")
    ),
    "graph": GRAPH.format(doubling("let v0 = x;", "let v{next} = v{i} * v{i};", "y = v40;")),
    "constants": doubling(
        "const C0 = 1;", "const C{next} = C{i} * C{i};", KERNEL.format("y = x * C40;")
    ),
}


@pytest.mark.parametrize("target", ["host", "a2"])
@pytest.mark.parametrize("name", SHARED)
def test_a_shared_value_is_compiled_once(tilec, tmp_path, name, target):
    (tmp_path / "k.tile").write_text(SHARED[name])
    tilec("check", "k.tile", "--target", target, preexec_fn=cap)


def test_a_long_chain_is_no_nesting(tilec, tmp_path):
    (tmp_path / "k.tile").write_text(
        "kernel k(s: i32, out y: i32[1]) { y = s" + " + s" * 2999 + "; }"
    )
    assert tilec("run", "k.tile", "s=2").stdout == "y: i32[1] = [6000]\n"


HUGE_KERNELS = """
kernel flat(x: u8[N], at: i64[K], out y: i64[K + 2]) {
    y[0] = sum(i64(x));
    y[1] = argmax(x);
    y[2:] = i64(x[at]);
}
kernel rows(x: u8[M, N], out by_row: i32[M], out by_column: i32[N]) {
    by_row = sum(i32(x), 1);
    by_column = sum(i32(x), 0);
}
kernel update(inout x: u8[M, N]) {
    parallel i in 0..M { x[i, N - 1] += u8(i % 7); }
}
"""
# Pages that are only read all stand for one page of zeros.
HUGE_CALLER = """
#include "k.h"
#include <stdio.h>
#include <sys/mman.h>

#define TENSOR(data, code, bits, rank, ...) \\
    &(DLTensor){data, {kDLCPU, 0}, rank, {code, bits, 1}, (int64_t[]){__VA_ARGS__}, NULL, 0}
enum { M = 2052, N = 1 << 20 };

int main(void) {
    static int32_t by_row[M], by_column[N];
    int64_t count = (int64_t)M * N, at[] = {(1L << 31) + 5, (1L << 31) + N + 9, 5}, y[5];
    uint8_t *x = mmap(NULL, count, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    madvise(x, count, MADV_NOHUGEPAGE);
    x[at[0]] = 3, x[at[1]] = 200;
    madvise(x, count, MADV_HUGEPAGE);
    int failed = flat(NULL, TENSOR(x, kDLUInt, 8, 1, count), TENSOR(at, kDLInt, 64, 1, 3),
                      TENSOR(y, kDLInt, 64, 1, 5));
    failed |= rows(NULL, TENSOR(x, kDLUInt, 8, 2, M, N), TENSOR(by_row, kDLInt, 32, 1, M),
                   TENSOR(by_column, kDLInt, 32, 1, N));
    madvise(x, count, MADV_NOHUGEPAGE);
    failed |= update(NULL, TENSOR(x, kDLUInt, 8, 2, M, N));
    printf("%ld %ld %ld %ld %ld %d %d %d %d %d", y[0], y[1], y[2], y[3], y[4], by_row[2048],
           by_row[2049], by_column[5], by_column[9], x[count - N - 1]);
    return failed;
}
"""


@not_in_brief
def test_a_tensor_may_have_more_than_2_to_the_31_elements(tilec, c_program, tmp_path):
    (tmp_path / "k.tile").write_text(HUGE_KERNELS)
    (tmp_path / "main.c").write_text(HUGE_CALLER)
    tilec("k.tile", "-o", "k.o")
    printed = run_program(c_program("main.c", "k.o")).stdout
    assert list(map(int, printed.split())) == [
        203,
        2**31 + 2**20 + 9,
        3,
        200,
        0,
        3,
        200,
        3,
        200,
        2050 % 7,
    ]
