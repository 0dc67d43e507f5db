import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image

import archspec
from tests.training.toys import CLASSIFIER, stripes

UNET = """
input: [1, 8, 8]
vars: {classes: 5}
layers:
  - conv: {name: skip, out: 6, padding: same, activation: relu}
  - maxpool: 2
  - conv: {out: 6, padding: same, activation: relu}
  - upsample: 2
  - concat: [prev, skip]
  - conv: {out: LAST, kernel: 1}
"""


def test_one_step_equals_a_hand_written_one(train):
    text = "input: [1, 8, 8]\nlayers: [{conv: 2}, relu, {maxpool: 2}, {fc: 3}, softmax]"
    x, y = stripes(12)
    recipe = {"optimizer": "sgd", "lr": 0.5, "schedule": "constant", "weight_decay": 0}
    run = train(text, (x, y), steps=1, validation=0, normalize=False, seed=7, **recipe)
    torch.manual_seed(7)
    module = archspec.loads(text).to_torch()
    logarithms = module(torch.tensor(x[:, None] / 255).float()).log()
    loss = F.cross_entropy(logarithms, torch.tensor(y), label_smoothing=0.1)
    loss.backward()
    expected = {name: (p - 0.5 * p.grad).detach() for name, p in module.named_parameters()}
    torch.testing.assert_close(dict(run.module.state_dict()), expected)
    assert run.metrics["epochs"][0]["train_loss"] == pytest.approx(loss.item())


def test_a_final_softmax_is_not_taken_twice(train):
    x, y = np.tile(np.eye(10, dtype=np.float32), (10, 1)), np.arange(100) % 10
    run = train("input: [10]\nlayers: [{fc: 10}, softmax]", (x, y), epochs=15, lr=0.1)
    assert run.metrics["epochs"][-1]["train_loss"] < 0.7


@pytest.mark.parametrize(
    ("last", "settings"),
    [
        ("{fc: 1}", {}),
        ("{fc: 1}, sigmoid", {"augment": "mixup"}),
        ("{fc: 2}, sigmoid", {}),
        ("{fc: 2}, log_softmax", {"augment": "mixup"}),
        ("{fc: 2}, softmax", {"loss": "mse"}),
        ("{conv: {out: 2, kernel: 8}}", {"precision": "bfloat16"}),
    ],
)
def test_two_classes(train, last, settings):
    data = stripes(64, 2), stripes(20, 2, seed=1)
    run = train(f"input: [1, 8, 8]\nlayers: [{last}]", data, epochs=8, **settings)
    assert run.test_accuracy == 1
    predictions = run.predict(data[1][0])
    assert [p.label for p in predictions] == [str(label) for label in data[1][1]]
    assert all(0.5 < p.probability <= 1 for p in predictions)


def test_regression_gives_the_targets_own_units(train):
    x = np.random.default_rng(0).normal(size=(200, 3)).astype(np.float32)
    y = np.stack([250_000.5 + 40_000 * x[:, 0], 0.001 * x[:, 1]], 1)
    text = "input: [3]\nlayers: [{fc: {out: 16, activation: relu}}, {fc: 2}]"
    run = train(text, ((x[:160], y[:160]), (x[160:], y[160:])), epochs=60)
    data = run.preprocessing
    with torch.no_grad():
        outputs = run.module(torch.tensor((x[160:] - data.mean) / data.std).float()).numpy()
    assert (np.abs(outputs - y[160:]).mean(0) < 0.1 * y.std(0)).all()
    np.testing.assert_allclose([p.values for p in run.predict(x[160:])], outputs, 1e-4, 1e-8)
    scores = run.metrics["results"]["test"]
    assert scores["mse"] == pytest.approx(np.square(outputs - y[160:]).mean(), rel=1e-3)
    assert scores["r2"] > 0.98
    assert run.test_accuracy is None


@pytest.mark.parametrize("last", ["$classes", "1"])
def test_segmentation(train, cli, tmp_path, last):
    masks = np.random.default_rng(0).random((40, 4, 4)).repeat(2, 1).repeat(2, 2) > 0.7
    for folder, pictures in (("images", masks * 120 + 40), ("masks", masks * 255)):
        (tmp_path / "data" / folder).mkdir(parents=True)
        for index, picture in enumerate(pictures.astype(np.uint8)):
            Image.fromarray(picture).save(f"data/{folder}/{index}.png")
    run = train(UNET.replace("LAST", last), "data", epochs=15, lr=0.03, augment="flip")
    assert run.metrics["results"]["validation"]["mean_iou"] > 0.95

    Image.open("data/images/3.png").resize((16, 16), Image.Resampling.NEAREST).save("large.png")
    assert cli("predict", run.path, "data/images/3.png", "large.png", "-o", "out")[0] == 0
    assert (np.array(Image.open("out/3.predicted.png").convert("L")) == masks[3] * 255).all()
    assert [cli("predict", run.path, "large.png", "-o", o)[0] for o in ("m.png", "large.png")] == [
        0,
        1,
    ]
    assert Image.open("out/large.predicted.png").size == Image.open("m.png").size == (16, 16)


def test_mean_iou_is_the_mean_of_each_class(train):
    random = np.random.default_rng(0)
    x, y = random.integers(0, 255, (9, 8, 8), dtype=np.uint8), random.integers(0, 3, (9, 8, 8))
    run = train(UNET.replace("LAST", "3"), ((x, y), (x, y)), epochs=3, lr=0.1, normalize=False)
    chosen = run.module(torch.tensor(x[:, None] / 255).float()).argmax(1).numpy()
    overlaps = [
        ((chosen == c) & (y == c)).sum() / ((chosen == c) | (y == c)).sum() for c in range(3)
    ]
    assert run.evaluate((x, y)).mean_iou == pytest.approx(np.mean(overlaps))


@pytest.mark.parametrize("activation", ["sigmoid", "none"])
def test_reconstruction(train, activation):
    layers = f"{{fc: 8}}, {{fc: {{out: 64, activation: {activation}}}}}, {{reshape: [1, 8, 8]}}"
    x = np.where(stripes()[0] > 120, 230, 20).astype(np.uint8)
    run = train(f"input: [1, 8, 8]\nlayers: [{layers}]", x, epochs=30, lr=0.03)
    assert run.metrics["task"] == "reconstruction"
    assert np.abs(np.array(run.predict(x[0])[0].image) - x[0].astype(int)).mean() < 6


def test_classes_follow_the_data_unless_set(train):
    assert train(CLASSIFIER, stripes(), epochs=1).spec.vars["classes"] == 3
    with pytest.raises(archspec.SpecError, match="set classes to 3") as caught:
        archspec.train(archspec.loads(CLASSIFIER, classes=10), stripes(), quiet=True)
    assert caught.value.diagnostics[0].line == 8


@pytest.mark.parametrize(
    ("layers", "settings", "words"),
    [
        ("{fc: 10}", {}, "give fc1 out: 3"),
        ("{fc: 1}", {}, "loss: mse"),
        ("{fc: 1}, softmax", {}, "same value for every input"),
        ("{fc: 3}, sigmoid", {"loss": "cross_entropy"}, "use loss: binary_cross_entropy"),
        ("{maxpool: 2}", {}, "no weights to learn"),
        ("{fc: 3}, batchnorm", {"batch_size": 1}, "at least 2 samples"),
        ("{fc: 3}", {"epochs": 1, "steps": 1}, "both epochs and steps"),
        ("{fc: 3}", {"patience": 1, "validation": 0}, "needs validation data"),
        ("{fc: 3}", {"freeze": "fc2"}, "did you mean fc1"),
        ("{fc: 3}", {"freeze": "fc1"}, "no weights to learn"),
        ("{fc: 3}", {"epoch": 3}, "did you mean epochs"),
    ],
)
def test_what_cannot_train_is_said_before_a_run_is_made(train, tmp_path, layers, settings, words):
    with pytest.raises(archspec.SpecError, match=words):
        train(f"input: [1, 8, 8]\nlayers: [{layers}]", stripes(), **settings)
    assert not list(tmp_path.iterdir())


def test_two_inputs_point_to_to_torch(train):
    with pytest.raises(archspec.SpecError, match="to_torch"):
        train("inputs: {a: [4], b: [4]}\nlayers: [{add: [a, b]}, {fc: 2}]", "mnist-5k")


def test_three_samples_at_batch_two_with_batch_norm(train):
    data = stripes(3), stripes(3, seed=1)
    run = train("input: [1, 8, 8]\nlayers: [{fc: 3}, batchnorm]", data, batch_size=2, epochs=1)
    assert [scores["samples"] for scores in run.metrics["results"].values()] == [3, 3]


def test_one_sample_passes_a_norm_that_needs_two(train):
    text = "input: [1, 8, 8]\nlayers: [{fc: 3}, {batchnorm: {track_running_stats: false}}]"
    assert len(train(text, stripes(), steps=1).predict(stripes(1)[0])) == 1


def test_the_summary_says_when_a_guess_would_do_as_well(train):
    x, y = np.zeros((40, 8, 8), np.uint8), np.arange(40) % 4 == 0
    assert "always guessing the largest class" in str(
        train(CLASSIFIER, (x, y.astype(int)), epochs=2)
    )
    assert "guessing" not in str(train(CLASSIFIER, stripes(), epochs=10))


def test_a_short_run_has_batch_statistics_that_suit_its_weights(train):
    text = CLASSIFIER.replace("batchnorm: {", "batchnorm: {momentum: 0.01, ")
    x, y = stripes()
    run = train(text, (x, y), epochs=1, validation=0, normalize=False, batch_size=60)
    maps = run.module.conv1(torch.tensor(x[:, None] / 255).float())
    torch.testing.assert_close(run.module.bn1.running_mean, maps.mean((0, 2, 3)))
    torch.testing.assert_close(run.module.bn1.running_var, maps.var((0, 2, 3)))


@pytest.mark.parametrize("shape", [[1, 12], [1, 3, 4, 4]])
def test_masks_of_signals_and_volumes_come_back_as_values(train, shape):
    x = np.random.default_rng(0).choice([-1.5, 1.5], (20, *shape)).astype(np.float32)
    y = (x[:, 0] > 0).astype(int)
    text = f"input: {shape}\nlayers: [conv: {{out: 2, kernel: 1}}]"
    assert train(text, (x, y), epochs=10, lr=0.5).predict(x[:1])[0].values == y[0].tolist()


def test_the_bundled_unet_learns_masks():
    masks = (np.random.default_rng(0).random((40, 4, 4)) > 0.6).repeat(4, 1).repeat(4, 2)
    network = archspec.load("unet", input=[1, 16, 16], width=4)
    data = (masks * 120 + 40).astype(np.uint8), masks.astype(int)
    run = archspec.train(network, data, epochs=15, lr=0.03, quiet=True, device="cpu")
    assert run.metrics["results"]["validation"]["mean_iou"] > 0.9


def test_the_bundled_autoencoder_learns_digits():
    network = archspec.load("autoencoder")
    run = archspec.train(network, "mnist-5k", epochs=3, batch_size=32, quiet=True, device="cpu")
    assert run.metrics["results"]["test"]["r2"] > 0.4
