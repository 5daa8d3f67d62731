import copy
import io
import pickle

import pytest
import torch
from conftest import needs_gpu
from reference import plain_wtconv
from torch import nn
from torch.autograd import forward_ad
from torch.nn.utils import parametrizations, prune

from convscope.torch import Conv2d, ConvTranspose2d, WTConv2d, _kernels

LAYERS = {
    "dense": lambda: Conv2d(6, 8, (3, 2), stride=2, padding=(1, 0)),
    "same": lambda: Conv2d(6, 6, 4, padding="same", groups=6, bias=False),
    "reflected": lambda: Conv2d(6, 4, 3, padding=2, dilation=2, groups=2, padding_mode="reflect"),
    "transposed": lambda: ConvTranspose2d(6, 4, 4, stride=2, padding=1, output_padding=1, groups=2),
    "haar": lambda: WTConv2d(6, 6, wt_levels=2),
    "db2": lambda: WTConv2d(6, 6, 3, stride=2, bias=False, wt_levels=2, wt_type="db2"),
}
each_layer = pytest.mark.parametrize("make", LAYERS.values(), ids=LAYERS)
ARRANGEMENTS = {
    "plain": lambda x: x,
    "channels-last": lambda x: x.contiguous(memory_format=torch.channels_last),
    "sliced": lambda x: x[:, :, 1:, ::2],
    "misaligned": lambda x: torch.cat([x.new_zeros(1), x.flatten()])[1:].view_as(x),
    "empty": lambda x: x[:0],
}


def plain(layer):
    """PyTorch's own computation, on the same parameters."""
    if isinstance(layer, WTConv2d):
        return lambda x: plain_wtconv(layer, x)
    twin = copy.copy(layer)
    twin.__class__ = nn.Conv2d if isinstance(layer, nn.Conv2d) else nn.ConvTranspose2d
    return twin


def results(function, layer, x):
    x = x.detach().requires_grad_()
    output = function(x)
    sources = [x, *(it for it in layer.parameters() if it.requires_grad)]
    # Its mean keeps the bias's gradient from cancelling to little but rounding errors.
    grad = torch.arange(output.numel(), device=x.device).view(output.shape).cos().add(0.25).to(output.dtype)
    return [output, *torch.autograd.grad(output, sources, grad)]


def assert_close(found, wanted, tolerance=2e-5):
    for one, other in zip(found, wanted, strict=True):
        assert one.shape == other.shape
        assert (one.double() - other.double()).norm() <= tolerance * other.double().norm()


@each_layer
@pytest.mark.parametrize("arrange", ARRANGEMENTS.values(), ids=ARRANGEMENTS)
def test_outputs_and_gradients_are_pytorchs(make, arrange, device):
    layer, x = make().to(device), arrange(torch.randn(3, 6, 13, 10, device=device))
    found, wanted = results(layer, layer, x), results(plain(layer), layer, x)
    assert_close(found, wanted)
    if arrange is ARRANGEMENTS["channels-last"] and getattr(layer, "padding_mode", "zeros") == "zeros":
        assert found[0].is_contiguous(memory_format=torch.channels_last)


@each_layer
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_autocast_computes_in_its_type_and_keeps_the_parameters(make, dtype, device):
    layer, x = make().to(device), torch.randn(3, 6, 13, 10, device=device)
    found = results(torch.autocast(device, torch.bfloat16)(layer.forward), layer, x.to(dtype))
    of_output = dtype if isinstance(layer, WTConv2d) else torch.bfloat16
    assert [it.dtype for it in found] == [of_output, dtype] + [torch.float32] * (len(found) - 2)
    assert found[0].equal(found[0].bfloat16().to(of_output))
    assert_close(found, results(plain(layer), layer, x), 4e-2)


@pytest.mark.parametrize("kernel_size", [5, 7])
@pytest.mark.parametrize("arrange", ARRANGEMENTS.values(), ids=ARRANGEMENTS)
def test_wtconv_under_autocast_is_the_same_compiled_and_keeps_a_narrow_input(kernel_size, arrange, device):
    layer, x = WTConv2d(8, 8, kernel_size, wt_levels=2).to(device), arrange(torch.randn(3, 8, 13, 10, device=device))
    forward, kept = torch.autocast(device, torch.bfloat16)(layer.forward), []
    with torch.autograd.graph.saved_tensors_hooks(lambda it: kept.append(it) or it, lambda it: it):
        found = results(forward, layer, x)
    assert kept[0].shape == x.shape and kept[0].dtype is torch.bfloat16
    torch.compiler.reset()
    compiled = torch.autocast(device, torch.bfloat16)(torch.compile(layer, fullgraph=True, backend="aot_eager"))
    wanted = results(compiled, layer, x)
    assert all(one.dtype is other.dtype and one.equal(other) for one, other in zip(found, wanted, strict=True))


def test_only_the_passes_that_are_asked_for_run(monkeypatch):
    passes, run = [], _kernels._run
    monkeypatch.setattr(_kernels, "_run", lambda layer, pass_, *rest: passes.append(pass_) or run(layer, pass_, *rest))
    layer, x = LAYERS["haar"](), torch.randn(1, 6, 8, 8)
    layer(x).sum().backward()
    layer.requires_grad_(False)(x.requires_grad_()).sum().backward()
    assert passes == ["forward", "wgrad", "forward", "dgrad"]


def test_sizes_may_change_and_the_cache_stays_bounded(monkeypatch, device):
    monkeypatch.setattr(_kernels, "MOST_PASSES", 2)
    monkeypatch.setattr(_kernels, "_passes", type(_kernels._passes)())
    layer = LAYERS["dense"]().to(device)
    for shape in [(1, 6, 8, 8), (2, 6, 8, 8), (6, 9, 7), (1, 6, 8, 8)]:
        x = torch.randn(shape, device=device)
        assert_close([layer(x)], [plain(layer)(x)])
    assert len(_kernels._passes) == 2


def test_what_is_not_supported_raises():
    layer, x = LAYERS["dense"](), torch.randn(1, 6, 8, 8, requires_grad=True)
    with pytest.raises(NotImplementedError, match="second derivative"):
        torch.autograd.grad(layer(x).sum(), x, create_graph=True)
    with pytest.raises(NotImplementedError, match="jvp"), torch.no_grad(), forward_ad.dual_level():
        layer(forward_ad.make_dual(x, x))
    with pytest.raises(RuntimeError, match="takes 6 channels"):
        layer(x[:, :5])
    with pytest.raises(RuntimeError, match=r"a parameter is torch\.float32"):
        layer(x.half())
    with pytest.raises(ValueError, match="convscope"):
        layer(x[..., :1])
    with pytest.raises(NotImplementedError, match="float64"):
        layer.double()(x.double())
    with pytest.raises(NotImplementedError, match="wavelet is fixed"):
        LAYERS["haar"]().requires_grad_()(x)
    with pytest.raises(ValueError, match="db99"):
        WTConv2d(6, 6, wt_type="db99")


def test_wtconv_has_the_authors_state_and_loads_their_fused_layers():
    layer = WTConv2d(6, 6, wt_levels=2)
    state = layer.state_dict()
    assert " ".join(state) == (
        "wt_filter iwt_filter base_conv.weight base_conv.bias base_scale.weight wavelet_convs.0.weight "
        "wavelet_convs.1.weight wavelet_scale.0.weight wavelet_scale.1.weight"
    )
    assert torch.allclose(state["wt_filter"][1, 0], torch.tensor([[0.5, 0.5], [-0.5, -0.5]]))
    assert state["base_scale.weight"].eq(1).all() and state["wavelet_scale.1.weight"].eq(0.1).all()

    fused = {
        "base_weight": state["base_conv.weight"],
        "base_bias": state["base_conv.bias"],
        "base_scale": torch.ones(6),
    }
    for level in range(2):
        fused[f"wt_weights.{level}"] = state[f"wavelet_convs.{level}.weight"]
        fused[f"wt_scales.{level}"] = state[f"wavelet_scale.{level}.weight"]
    model = nn.Sequential(WTConv2d(6, 6, wt_levels=2))
    model.load_state_dict({f"0.{key}": value for key, value in fused.items()})
    assert all(torch.equal(model[0].state_dict()[key], value) for key, value in state.items())

    with pytest.raises(RuntimeError, match="is not that of wt_type='db3'"):
        WTConv2d(6, 6, wt_type="db3").load_state_dict(WTConv2d(6, 6, wt_type="coif1").state_dict())


@each_layer
def test_copies_and_traces_compute_the_same(make, device):
    layer, (x, y) = make().to(device), torch.randn(2, 2, 6, 9, 8, device=device)
    file = io.BytesIO()
    torch.save(layer, file)
    file.seek(0)
    with torch.no_grad():
        traced = torch.fx.experimental.proxy_tensor.make_fx(layer)(x)
    for twin in [copy.deepcopy(layer), pickle.loads(pickle.dumps(layer)), torch.load(file, weights_only=False), traced]:
        assert torch.equal(twin(y), layer(y))


def test_pruned_and_parametrized_weights_are_used():
    layer, x = LAYERS["haar"](), torch.randn(1, 6, 8, 8)
    parametrizations.weight_norm(layer.base_conv)
    assert_close(results(layer, layer, x), results(plain(layer), layer, x))
    prune.l1_unstructured(layer.wavelet_convs[0], "weight", 0.5)
    for _ in range(2):
        with torch.no_grad():
            layer.wavelet_convs[0].weight_orig.mul_(2)
        assert_close(results(layer, layer, x), results(plain(layer), layer, x))


@pytest.mark.parametrize("is_nhwc", [False, True])
def test_the_operators_pass_opcheck(is_nhwc, device):
    conv = "conv", True, [2, 1], [1, 0, 1, 0], [1, 1], [0, 0], 2, "", ""
    wtconv = "wtconv", False, [1, 1], [0] * 4, [1, 1], [0, 0], 1, "haar", ""
    for layer, shapes in [
        (conv, [(6, 2, 3, 3), (6,)]),
        (wtconv, [(4, 1, 3, 3), (1, 4, 1, 1), (16, 1, 3, 3), (1, 16, 1, 1)]),
    ]:
        x, *parameters = (torch.randn(shape, device=device) for shape in [(2, 4, 7, 6), *shapes])
        operators = torch.ops.convscope
        grad = torch.randn_like(operators.forward(x, parameters, is_nhwc, *layer))
        torch.library.opcheck(operators.input_gradient.default, (grad, parameters, list(x.shape), is_nhwc, *layer))
        torch.library.opcheck(operators.parameter_gradients.default, (x, grad, parameters, is_nhwc, *layer))
        trained = [tensor.requires_grad_() for tensor in parameters]
        torch.library.opcheck(operators.forward.default, (x.requires_grad_(), trained, is_nhwc, *layer))


def test_a_model_compiles_with_no_graph_break(device):
    model = nn.Sequential(LAYERS["haar"](), nn.ReLU(), LAYERS["same"](), LAYERS["transposed"]()).to(device)
    # Inductor's kernels for the CPU take a C++ compiler, and a minute.
    compiled = torch.compile(model, fullgraph=True, backend="inductor" if device == "cuda" else "aot_eager")
    for batch in (2, 3):
        x = torch.randn(batch, 6, 12, 10, device=device).contiguous(memory_format=torch.channels_last)
        assert_close(results(compiled, model, x), results(model, model, x))


def test_a_small_network_learns_as_in_plain_pytorch(device):
    def losses(is_ours):
        torch.manual_seed(1)
        layers = [Conv2d(3, 6, 3, padding=1), WTConv2d(6, 6, wt_levels=2), ConvTranspose2d(6, 3, 2, stride=2)]
        model = nn.ModuleList(layers).to(device)
        optimiser = torch.optim.Adam([it for it in model.parameters() if it.requires_grad], 3e-3)
        for _ in range(200):
            target = nn.functional.interpolate(torch.randn(4, 3, 4, 4, device=device), scale_factor=4, mode="bilinear")
            x = target[..., ::2, ::2]
            for layer in layers:
                x = (layer if is_ours else plain(layer))(nn.functional.gelu(x))
            loss = nn.functional.mse_loss(x, target)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            yield loss.item()

    ours, theirs = list(losses(True)), list(losses(False))
    assert ours[-1] < ours[0] / 3 and ours == pytest.approx(theirs, rel=2e-3)


def test_distributed_data_parallel_gives_the_gradients(tmp_path, device):
    model = nn.Sequential(LAYERS["haar"](), LAYERS["dense"]()).to(device)
    x = torch.randn(2, 6, 8, 8, device=device)
    trained = [it for it in model.parameters() if it.requires_grad]
    wanted = torch.autograd.grad(model(x).square().sum(), trained)
    torch.distributed.init_process_group("gloo", init_method=f"file://{tmp_path}/store", rank=0, world_size=1)
    try:
        parallel = nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True)
        for _ in range(3):
            parallel.zero_grad()
            parallel(x).square().sum().backward()
    finally:
        torch.distributed.destroy_process_group()
    assert_close([it.grad for it in trained], wanted)


@needs_gpu
def test_a_step_runs_on_the_current_stream_and_in_a_cuda_graph():
    layer, x = LAYERS["haar"]().cuda(), torch.randn(2, 6, 12, 12, device="cuda")
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        results(layer, layer, x)
    with torch.cuda.graph(graph, stream=stream):
        captured = results(layer, layer, x)
    x.normal_()
    graph.replay()
    assert_close(captured, results(plain(layer), layer, x))


@needs_gpu
def test_wtconv_reads_its_parameters_as_they_are_under_autocast():
    layer, x = LAYERS["haar"]().cuda(), torch.randn(2, 6, 12, 12, device="cuda")
    gradient = results(torch.autocast("cuda", torch.bfloat16)(layer.forward), layer, x)[-1]
    assert not torch.equal(gradient, gradient.bfloat16().float())


@needs_gpu
def test_allow_tf32_is_followed():
    layer, x = Conv2d(64, 64, 3).cuda(), torch.randn(2, 64, 16, 16, device="cuda")
    exact = nn.functional.conv2d(x.double(), layer.weight.double(), layer.bias.double())
    errors = []
    for allows in (False, True):
        torch.backends.cudnn.allow_tf32 = allows
        errors.append(((layer(x) - exact).norm() / exact.norm()).item())
    assert errors[0] < 1e-6 < 1e-5 < errors[1] < 1.5e-3
