import copy
import pickle

import pytest
import torch
from torch import nn

from convscope.torch import Conv2d, WTConv2d, _trial, accelerate, profile


class Doubled(nn.Conv2d):
    def forward(self, x):
        return 2 * super().forward(x)


class Functional(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(8, 1, 3))

    def forward(self, x):
        rows = nn.functional.conv1d(x.flatten(2), self.weight, padding=1, groups=8)
        return nn.functional.conv3d(rows[:, None, :, None], x.new_ones(1, 1, 1, 1, 1))


def small_model(device):
    layers = (
        nn.Conv2d(3, 8, 3, padding=1),
        nn.BatchNorm2d(8),
        nn.Dropout(),
        Doubled(8, 8, 1),
        nn.ConvTranspose2d(8, 8, 2, 2),
    )
    return nn.Sequential(*layers).to(device)


def with_times(monkeypatch, layer_us, model_us):
    """Verdicts must not depend on how fast this machine is. PyTorch's time is 100, and the whole model's comes last."""

    def times_us(calls, _):
        for call in calls:
            call()
        is_model = calls[0].func is not _trial.step
        return [100] + [model_us if is_model else layer_us] * (len(calls) - 1)

    monkeypatch.setattr(_trial, "times_us", times_us)


def test_accelerate_swaps_faster_layers_and_keeps_all_else(monkeypatch, device):
    with_times(monkeypatch, 50, 90)
    model, x, seen = small_model(device), torch.randn(2, 3, 8, 8, device=device), []
    original, parameters, generator = copy.deepcopy(model), list(model.parameters()), torch.get_rng_state()
    model[0].register_forward_hook(lambda *_: seen.append(True))

    report = accelerate(model, x)
    assert [isinstance(model[0], Conv2d), type(model[3]), type(model[4]).__name__] == [
        True,
        Doubled,
        "AcceleratedConvTranspose2d",
    ]
    assert "2 of 2 layers were swapped" in str(report) and "Doubled has a class or a forward of its own" in str(report)
    assert all(a is b and a.grad is None for a, b in zip(model.parameters(), parameters, strict=True))
    assert all(torch.equal(value, original.state_dict()[key]) for key, value in model.state_dict().items())
    assert torch.equal(torch.get_rng_state(), generator)

    seen.clear()
    assert "Plain" in type(model[0](x).grad_fn).__name__ and seen == [True]
    assert "Convolution" in type(model[0](x[:1]).grad_fn).__name__
    torch.testing.assert_close(model.eval()(x), original.eval()(x), atol=1e-5, rtol=1e-4)
    assert pickle.loads(pickle.dumps(model[4])).convscope_algorithms == model[4].convscope_algorithms


@pytest.mark.parametrize(
    "layer_us, model_us, reason", [(99, 90, "ours is no faster"), (50, 101, "the model is no faster")]
)
def test_accelerate_never_leaves_a_model_slower(monkeypatch, layer_us, model_us, reason):
    with_times(monkeypatch, layer_us, model_us)
    model = small_model("cpu")
    assert accelerate(model, torch.randn(2, 3, 8, 8)).rows[-1].reason == reason
    assert type(model[0]) is nn.Conv2d and not hasattr(model[0], "convscope_algorithms")


def test_accelerate_leaves_out_a_wrong_kernel(monkeypatch):
    from convscope.torch import _kernels

    with_times(monkeypatch, 50, 90)
    forward = _kernels.forward
    monkeypatch.setattr(_kernels, "forward", lambda *arguments: forward(*arguments) * 1.001)
    assert accelerate(nn.Conv2d(3, 4, 3), torch.zeros(1, 3, 8, 8)).rows[0].reason == "ours is less accurate"


def test_accelerate_tries_an_algorithm_that_serves_only_one_pass(monkeypatch, device):
    from convscope.torch import _accelerate

    with_times(monkeypatch, 50, 90)
    monkeypatch.setattr(_accelerate, "recommended", lambda *_: ["split-knit"])
    x = torch.randn(1, 3, 8, 8, device=device, requires_grad=True)
    row = accelerate(nn.Conv2d(3, 4, 3, stride=2).to(device), x).rows[0]
    assert (row.algorithm, row.reason) == ("split-knit", "")


def test_calls_are_timed_in_turns():
    calls = []
    times = _trial.times_us([lambda: calls.append(0), lambda: calls.append(1)], torch.device("cpu"))
    assert len(times) == 2 and min(times) > 0 and calls.count(0) == calls.count(1) >= _trial.ROUNDS


def test_profile_finds_every_convolution_and_saves_a_session(tmp_path, device):
    model = nn.Sequential(small_model(device)[:3], WTConv2d(8, 8, wt_levels=2), Functional()).to(device)
    x = torch.randn(2, 3, 8, 8, device=device).contiguous(memory_format=torch.channels_last)
    path = tmp_path / "model.ron"
    with torch.autocast(device, torch.bfloat16):
        rows = profile(model, x, save=path).rows
    assert [(row.layer, row.problem, row.time_us is not None) for row in rows] == [
        ("0.0", "conv 2x3x8x8 out=8 k=3 pad=1 bias=true dtype=bf16 layout=nhwc pass=train", True),
        ("1", "wtconv 2x8x8x8 levels=2 dtype=bf16 layout=nhwc pass=train", True),
        ("2", "conv 2x8x1x64 out=8 k=1x3 pad=0x1 groups=8 dtype=bf16 pass=train", True),
        ("2", "", False),
    ]
    assert (
        "3 dimensions" in rows[3].reason and rows[3].reason in path.read_text() and model[0][1].num_batches_tracked == 0
    )

    with torch.inference_mode():
        assert profile(model[0], x, save=path).rows[0].problem == "conv 2x3x8x8 out=8 k=3 pad=1 bias=true layout=nhwc"
    runs = path.read_text().count("status:")
    with torch.no_grad():
        profile(model[0], x, save=path)
    assert path.read_text().count("status:") == runs and rows[1].problem in path.read_text()


def test_profile_writes_over_no_other_file(tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("mine")
    with pytest.raises(ValueError, match="would be lost"):
        profile(nn.Conv2d(1, 1, 1), torch.ones(1, 1, 2, 2), save=path)
    assert path.read_text() == "mine"
