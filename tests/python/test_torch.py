"""The installed package, on PyTorch. `make check-torch` runs these."""

import pytest
import tilec
import torch
from tilec.testing import assert_golden
from tilec.torch import custom_op

SOURCE = """
kernel swiglu<T>(x: T[M, 2 * H], out y: T[M, H], out sums: f32[(M + 1) / 2], gain: f32 = 1.0) {
    y = T(silu(f32(x[:, :H])) * f32(x[:, H:]) * gain);
    sums = 1;
}
kernel square(x: f32[N], out y: f32[N]) { y = x * x; }
kernel count(inout n: i64[N], by: i64) { n += by; }
"""


def swiglu(x, gain=1.0):
    a, b = x.double().chunk(2, -1)
    return torch.nn.functional.silu(a) * b * gain, torch.ones((len(x) + 1) // 2)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_tensors_go_in_and_come_out(load, dtype):
    kernel, x = load(SOURCE).swiglu, torch.randn(16, 5, generator=torch.manual_seed(0)).to(dtype).T
    y, _ = kernel(torch.nn.Parameter(x), gain=2)
    torch.testing.assert_close(y, swiglu(x, 2)[0].to(dtype))
    assert_golden(kernel, swiglu, x)
    with pytest.raises((tilec.LaunchError, TypeError)):
        kernel(x.to("meta"))


def test_an_operator_passes_the_checks_of_pytorch_and_compiles(load):
    module = load(SOURCE)
    operator, count = (
        custom_op("test::swiglu", module.swiglu),
        custom_op("test::count", module.count),
    )
    torch.library.opcheck(operator, (torch.randn(3, 8), 2.0))
    torch.library.opcheck(count, (torch.zeros(3, dtype=torch.int64), 2))
    compiled = torch.compile(
        lambda x: torch.ops.test.swiglu(x)[0] + 1, fullgraph=True, dynamic=True, backend="aot_eager"
    )
    for x in torch.randn(3, 8), torch.randn(5, 12):
        torch.testing.assert_close(compiled(x), swiglu(x)[0].float() + 1)


def test_an_operator_takes_a_backward_pass(load):
    square = custom_op("test::square", load(SOURCE).square)
    square.register_autograd(
        lambda ctx, gradient: 2 * ctx.saved_tensors[0] * gradient,
        setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs),
    )
    x = torch.tensor([1.0, 3.0], requires_grad=True)
    square(x).sum().backward()
    assert x.grad.tolist() == [2, 6]


def test_a_negated_view_is_refused(load):
    x = torch.complex(torch.ones(2), torch.ones(2)).conj().imag
    with pytest.raises(TypeError, match="'x' is a negated view"):
        load(SOURCE).square(x)


def test_autograd_notices_a_write(load):
    a, b = torch.ones(4, requires_grad=True), torch.ones(4)
    product = (a * b).sum()
    load(SOURCE).square(torch.zeros(4), b)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()
    with torch.inference_mode():
        assert load(SOURCE).square(torch.ones(1), torch.zeros(1)).item() == 1


def test_a_prepared_graph_is_an_operator(load):
    source = "graph layer(x: f32[M, K], const w: f32[K, N], out y: f32[M, N]) { y = x @ w; }"
    x, w = torch.randn(3, 4), torch.randn(4, 5)
    operator = custom_op("test::layer", load(source).layer.prepare(w))
    torch.library.opcheck(operator, (x,))
    torch.testing.assert_close(operator(x), x @ w)
