"""The CUDA graph's logic on a CPU, where a replay runs the work again on its fixed tensors."""

import pytest
import torch

import archspec
from archspec.training.learner import Learner
from archspec.training.step import CudaCapture, GraphedStep
from tests.training.toys import CLASSIFIER, same_weights, stripes, weights_of

RECIPE = {"epochs": 2, "batch_size": 16, "augment": ["flip", "mixup"], "validation": 0}
NO_DROPOUT = CLASSIFIER.replace("  - dropout: 0.1\n", "")
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
needs_mps = pytest.mark.skipif(not torch.backends.mps.is_available(), reason="needs an MPS device")


def use_capture(monkeypatch, capture, notes):
    build = Learner._build_step

    def graphed(self, network):
        return GraphedStep(build(self, network), list(self.state().values()), capture, notes.append)

    monkeypatch.setattr(Learner, "_build_step", graphed)


def test_replays_equal_eager_steps_and_warm_up_leaves_no_trace(train, monkeypatch):
    eager, captured, notes = train(CLASSIFIER, stripes(), **RECIPE), [], []

    def capture(work):
        captured.append([work() for _ in range(3)])
        return work

    use_capture(monkeypatch, capture, notes)
    assert same_weights(eager.path, train(CLASSIFIER, stripes(), **RECIPE).path)
    assert (len(captured), notes) == (2, [])  # the full batch and the ragged one


def test_a_failed_capture_falls_back_with_one_note(train, monkeypatch):
    eager, notes = train(CLASSIFIER, stripes(), **RECIPE), []

    def capture(work):
        work()
        raise RuntimeError("operation not permitted when stream is capturing\nmore")

    use_capture(monkeypatch, capture, notes)
    assert same_weights(eager.path, train(CLASSIFIER, stripes(), **RECIPE).path)
    assert [note.endswith("stream is capturing") for note in notes] == [True]


def test_mixed_precision_keeps_float32_weights_close_to_the_exact_ones(train):
    exact, mixed = (
        weights_of(train(NO_DROPOUT, stripes(), optimizer="sgd", precision=name, **RECIPE).path)
        for name in ("float32", "bfloat16")
    )
    torch.testing.assert_close(mixed, exact, atol=0.03, rtol=0.03)
    assert not torch.equal(mixed["fc1.weight"], exact["fc1.weight"])


def test_a_cpu_keeps_float32_for_a_map_smaller_than_its_kernel(train):
    text = "input: [1, 8, 8]\nlayers: [{maxpool: 8}, {conv: {out: 3, stride: 2, padding: 1}}]"
    runs = [train(text, stripes(), steps=2, precision=name) for name in ("float32", "bfloat16")]
    assert same_weights(*(run.path for run in runs))


@pytest.mark.parametrize(
    "device", [pytest.param("cuda", marks=needs_cuda), pytest.param("mps", marks=needs_mps)]
)
@pytest.mark.parametrize("optimizer", ["sgd", "adamw", "rmsprop"])
def test_a_gpu_learns_what_the_cpu_learns(train, capsys, device, optimizer):
    recipe = RECIPE | {"optimizer": optimizer, "precision": "float32"}
    expected = train(NO_DROPOUT, stripes(), **recipe).metrics["epochs"]
    run = archspec.train(archspec.loads(NO_DROPOUT), stripes(), device=device, **recipe)
    losses = [epoch["train_loss"] for epoch in run.metrics["epochs"]]
    assert losses == pytest.approx([epoch["train_loss"] for epoch in expected], rel=0.02)
    assert "without a CUDA graph" not in capsys.readouterr().err


@needs_cuda
def test_cuda_trains_with_dropout_in_mixed_precision():
    network, data = archspec.loads(CLASSIFIER), (stripes(), stripes(30, seed=1))
    assert archspec.train(network, data, device="cuda", precision="bfloat16").test_accuracy == 1


@needs_cuda
def test_dropout_still_runs_after_a_broken_capture():
    ones = torch.ones(1000, device="cuda")
    with pytest.raises(RuntimeError):
        CudaCapture()(lambda: ones * torch.dropout(ones, 0.5, True).sum().item())
    assert 0 < torch.dropout(ones, 0.5, True).count_nonzero() < 1000
