import random

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from torch.utils.data import DataLoader, IterableDataset, TensorDataset

from archspec.data import load_evaluation
from archspec.errors import ArchspecError
from tests.data.helpers import as_bytes, batches, epoch, load, noise, training

PHOTOS, LABELS = noise(6, 8, 10, 3), np.array([0, 1, 2, 2, 1, 0])
PLANES = PHOTOS.transpose(0, 3, 1, 2)


@pytest.mark.parametrize("x", [PHOTOS, PLANES, PHOTOS / 255, PLANES / 1, PHOTOS.astype(np.int64)])
@pytest.mark.parametrize("y", [LABELS, LABELS[:, None], np.eye(3)[LABELS], LABELS / 1])
def test_npz_in_every_layout(tmp_path, x, y):
    np.savez(tmp_path / "d.npz", x_train=x, y_train=y, x_test=x[:2], y_test=y[:2])
    data = load(tmp_path / "d.npz", (3, 8, 10), (1000,), validation=None)
    inputs, labels = training(data)
    assert np.array_equal(as_bytes(inputs), PHOTOS)
    assert labels.tolist() == LABELS.tolist()
    assert data.test.targets.tolist() == [0, 1]
    assert data.preprocessing.classes == ("0", "1", "2")
    assert data.validation is None


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"a": PHOTOS, "b": LABELS}, "it has a, b"),
        ({"x": PHOTOS, "y": LABELS[:5]}, "6 samples but 5 labels"),
        ({"x": PHOTOS, "y": np.array([{}] * 6)}, "could run code"),
        ({"x": PHOTOS, "y": [["a", "b"]] * 6}, "several text labels"),
        ({"x": PHOTOS[:0], "y": LABELS[:0]}, "no samples"),
        ({"x": np.zeros((6, 7)), "y": LABELS}, "a sample is 7, but the network takes 3×8×8"),
        ({"x": PHOTOS, "y": np.where(LABELS == 2, np.nan, 1)}, r"NaN or infinite for x\[2\], x\[3"),
        (
            {"x": PHOTOS * np.array([1, 1, 1, np.nan, 1, 1])[:, None, None, None], "y": LABELS},
            r"x\[3\]",
        ),
    ],
)
def test_a_faulty_npz_gets_its_cause(tmp_path, arrays, message):
    np.savez(tmp_path / "d.npz", **arrays)
    with pytest.raises(ArchspecError, match=message):
        load(tmp_path / "d.npz")


def test_a_cut_npz(tmp_path):
    np.savez(tmp_path / "d.npz", x=PHOTOS, y=LABELS)
    (tmp_path / "d.npz").write_bytes((tmp_path / "d.npz").read_bytes()[:500])
    with pytest.raises(ArchspecError, match="cut short"):
        load(tmp_path / "d.npz")


@pytest.mark.parametrize(
    ("labels", "output", "prefer", "kind", "classes"),
    [
        (LABELS % 2, (1,), None, "classes", ("0", "1")),
        (LABELS % 2 == 1, (1, 1, 1), None, "classes", ("0", "1")),
        (LABELS % 2, (1,), "numbers", "numbers", ()),
        (LABELS, (1,), None, "numbers", ()),
        (LABELS, (1,), "classes", "classes", ("0", "1", "2")),
        (LABELS + 1, (3,), None, "classes", ("1", "2", "3")),
        (LABELS * 2, (5,), None, "classes", tuple("01234")),
        (LABELS + 0.5, (1,), None, "numbers", ()),
        (np.c_[LABELS, LABELS], (2,), None, "numbers", ()),
        (list("xyzzyx"), (9,), None, "classes", ("x", "y", "z")),
        (LABELS, (3, 8, 10), None, "none", ()),
        (LABELS, (240,), None, "none", ()),
        (LABELS, (240,), "classes", "classes", ("0", "1", "2")),
        (PHOTOS[..., :1] > 99, (1, 8, 10), None, "masks", ("0", "1")),
        (np.eye(3)[PHOTOS[..., 0] % 3], (3, 8, 10), None, "masks", ("0", "1", "2")),
        (PHOTOS, (3, 8, 10), None, "numbers", ()),
    ],
)
def test_the_kind_of_target(labels, output, prefer, kind, classes):
    data = load((PHOTOS, labels), (3, 8, 10), output, prefer=prefer)
    assert (data.preprocessing.target, data.preprocessing.classes) == (kind, classes)
    assert len(training(data)[1]) == 6


def test_clean_pictures_as_targets():
    data = load((PHOTOS // 2, PHOTOS), (3, 8, 10), (3, 8, 10))
    assert np.array_equal(as_bytes(training(data)[1]), PHOTOS)


@pytest.mark.parametrize("shape", [(5,), (1, 9), (2, 9), (1, 3, 4, 5), (2, 3, 4, 5), (7, 4, 5)])
def test_any_rank_with_channels_first_or_last(shape):
    x = np.random.default_rng(0).normal(size=(6, *shape)).astype(np.float32)
    for given_as in (x, np.moveaxis(x, 1, -1), x.squeeze(), x.reshape(6, -1)):
        assert np.array_equal(training(load((given_as, LABELS), shape, (3,)))[0], x)


def test_signals_of_several_lengths_and_volumes_are_fitted():
    signals = [np.ones(4), np.ones(6) * 2]
    padded = training(load((signals, [0, 1]), (1, 6), fit="pad"))[0]
    assert padded[:, 0].tolist() == [[0, 1, 1, 1, 1, 0], [2] * 6]
    volumes = training(load((np.full((2, 6, 6, 6), 51, np.uint8), [0, 1]), (1, 3, 3, 3)))[0]
    assert torch.allclose(volumes, torch.full((2, 1, 3, 3, 3), 0.2))


class Pictures:
    classes = ("ant", "bee", "cat")

    def __len__(self):
        return 6

    def __getitem__(self, index):
        return {"image": Image.fromarray(PHOTOS[index]), "label": int(LABELS[index])}


class Feed(IterableDataset):
    def __iter__(self):
        return zip(PHOTOS, LABELS, strict=True)


TENSORS = TensorDataset(torch.from_numpy(PLANES) / 255, torch.from_numpy(LABELS))


@pytest.mark.parametrize(
    "source",
    [
        TENSORS,
        DataLoader(TENSORS, batch_size=2, shuffle=True),
        Pictures(),
        Feed(),
        (TENSORS, TENSORS),
        list(Feed()),
        {"train": (PHOTOS, LABELS), "val": TENSORS},
        {"x_train": PHOTOS, "y_train": LABELS.tolist()},
        (list(map(Image.fromarray, PHOTOS)), LABELS),
    ],
)
def test_python_objects(source):
    data = load(source, (3, 8, 10), (3,))
    inputs, labels = training(data)
    assert np.array_equal(as_bytes(inputs), PHOTOS)
    assert labels.tolist() == LABELS.tolist()
    assert data.source is None


def test_a_datasets_class_names_are_kept():
    assert load(Pictures(), (3, 8, 10), (3,)).preprocessing.classes == Pictures.classes


class Jittered(Pictures):
    def __getitem__(self, index):
        return torch.rand(3) + random.random() + np.random.rand(), index % 2


def test_random_transforms_are_drawn_anew_and_repeatably():
    before = torch.get_rng_state(), random.getstate()
    data = load(Jittered(), (3,))
    feed = batches(data, seed=1)
    first, second = epoch(feed, 0)[0], epoch(feed, 1)[0]
    assert len(torch.cat([first, second]).unique()) == 36
    assert torch.equal(epoch(batches(data, seed=1), 1, start=1)[0], second[4:])
    assert torch.equal(torch.get_rng_state(), before[0])
    assert random.getstate() == before[1]


def test_the_users_array_is_neither_copied_nor_changed():
    photos = PHOTOS.astype(np.float32) / 255
    data = load((photos, LABELS), (3, 8, 10), (3,), normalize=True)
    training(data)
    assert np.shares_memory(data.train.inputs.numpy(), photos)
    assert np.array_equal(photos, PHOTOS.astype(np.float32) / 255)


@settings(max_examples=40)
@given(st.lists(st.integers(1, 40), min_size=2, max_size=6), st.floats(0.05, 0.5), st.integers())
def test_the_hold_out_is_stratified_disjoint_and_found_again(sizes, fraction, seed):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    source = (np.arange(len(labels))[:, None], labels)
    data = load(source, (1,), (len(sizes),), validation=fraction, seed=seed)
    assert min(data.train.class_counts) >= 1
    if data.validation is None:
        assert max(sizes) == 1
        return
    held = data.validation.inputs.ravel().tolist()
    assert sorted(held + data.train.inputs.ravel().tolist()) == list(range(len(labels)))
    if min(sizes) > 1:
        assert np.abs(data.validation.class_counts - np.multiply(sizes, fraction)).max() < 2
    again = load_evaluation(source, data.preprocessing, (fraction, seed))
    assert again.inputs.ravel().tolist() == held


def test_hold_out_by_count_and_seed():
    source = (np.arange(100)[:, None], np.arange(100) % 2)
    first, second = (load(source, (1,), validation=30, seed=seed) for seed in (0, 1))
    assert first.validation.class_counts == (15, 15)
    assert not torch.equal(first.validation.inputs, second.validation.inputs)
    assert first.fingerprint != second.fingerprint
    assert first.fingerprint == load(source, (1,), validation=30).fingerprint
    with pytest.raises(ArchspecError, match="cannot hold out 100 of 100"):
        load(source, (1,), validation=100)
