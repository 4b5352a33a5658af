"""Tile expressions that read and write the queue level's buffers, against NumPy."""

import numpy as np
import pytest
from cases import write_cases
from programs import TYPES

SIZE, COUNT = 256, 37
# What NumPy does with the same text is the expected result. `a` and `d` are vectors, `m` a matrix.
STATEMENTS = [
    "d[:] = a + a",
    "d[:n] = a[:n] * a[:n]",
    "d[32:32 + n] += a[64:64 + n]",
    "d[3:3 + n] = a[5:5 + n]",
    "d[n:2 * n] = a[n:2 * n] - d[:n]",
    "d[1:] = d[:255]",
    "d[:255] = d[1:]",
    "d[0:128:2] = a[1:129:2]",
    "d[:n] = 7",
    "d[n] = a[n + 1]",
    "d[:n] = x[1:n + 1] + a[:n]",
    "d[:n] = where(a[:n] > 5, a[:n], d[:n])",
    "d[:n] = a[:n] - max(a[:n])",
    "d[:] = a[255 - arange(256)]",
    "d[:20] = m[3, :]",
    "d[:12] = m[:, 3]",
    "d[:12] = max(m, axis = 1)",
    "d[:20] = max(m, axis = 0)",
    "d[:240] = reshape(transpose(m), 240)",
    "m[1:5, 2:9] = m[6:10, 0:7] + a[:7]; d[:240] = reshape(m, 240)",
]


def expected_row(statement, x):
    names = {"x": x, "a": x.copy(), "d": x[::-1].copy(), "m": x[:240].reshape(12, 20).copy()}
    exec(statement, vars(np) | names | {"n": COUNT})
    return names["d"]


@pytest.mark.parametrize("target", ["host", "a2"])
@pytest.mark.parametrize("kind", ["f32", "f16", "i8", "i64"])
def test_statements_on_buffers(tilec, tmp_path, target, kind):
    steps = "".join(
        f"data_copy(d, start, {SIZE}); {statement}; data_copy(y[{row}, :], d, {SIZE});\n"
        for row, statement in enumerate(STATEMENTS)
    )
    source = f"""kernel k(x: {kind}[{SIZE}], start: {kind}[{SIZE}], sized: i8[N],
                          out y: {kind}[{len(STATEMENTS)}, {SIZE}]) requires N <= 100 {{
        buffer a: {kind}[{SIZE}]; buffer d: {kind}[{SIZE}]; buffer m: {kind}[12, 20];
        let n = N;
        data_copy(a, x, {SIZE});
        data_copy_pad(m, x, 240);
        {steps}
    }}"""
    x = np.random.default_rng(1).integers(0, 11, SIZE).astype(TYPES[kind])
    inputs = {"x": x, "start": x[::-1].copy(), "sized": np.zeros(COUNT, np.int8)}
    y = np.stack([expected_row(statement, x) for statement in STATEMENTS])
    tilec("test", write_cases(tmp_path, source, [({}, inputs, {"y": y})]), "--target", target)


@pytest.mark.parametrize("target", ["host", "a2"])
@pytest.mark.parametrize("marks", ["per_block", "per_block manual_sync"])
def test_an_expression_between_two_queues(tilec, tmp_path, target, marks):
    source = f"""kernel k(x: f32[N], out y: f32[N]) {marks} {{
        queue in_q: vecin f32[96], buffers = 2;
        queue out_q: vecout f32[96], buffers = 2;
        for begin in block_idx * 96..N step block_num * 96 {{
            let count = minimum(96, N - begin);
            let loaded = in_q.alloc();
            data_copy_pad(loaded, x[begin:], count);
            in_q.enque(loaded);
            let (src, dst) = (in_q.deque(), out_q.alloc());
            dst[:count] = src[:count] * 2.0 - max(src[:count]);
            out_q.enque(dst);
            in_q.free(src);
            let done = out_q.deque();
            data_copy_pad(y[begin:], done, count);
            out_q.free(done);
        }}
    }}"""
    x = np.random.default_rng(2).integers(-999, 999, 1001).astype(np.float32)
    y = np.concatenate([part * 2 - part.max() for part in np.split(x, range(96, 1001, 96))])
    cases = write_cases(tmp_path, source, [({}, {"x": x}, {"y": y})])
    tilec("test", cases, "--target", target, "--blocks", 2)
