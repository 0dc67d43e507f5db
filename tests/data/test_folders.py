import os
import sys

import numpy as np
import pytest
from PIL import Image

from archspec.data import IGNORE, load_evaluation, load_inputs
from archspec.errors import ArchspecError
from tests.data.helpers import class_folders, load, noise, save, training, whole


def test_hidden_files_are_no_images(tmp_path):
    class_folders(tmp_path, "abcde", 2)
    save(tmp_path / ".ipynb_checkpoints/x.png", noise(4, 4))
    save(tmp_path / "a/.ipynb_checkpoints/x.png", noise(4, 4))
    save(tmp_path / "__MACOSX/a/x.png", noise(4, 4))
    for name in (".DS_Store", "a/._x.png", "b/Thumbs.db", "c/notes.txt"):
        (tmp_path / name).write_bytes(b"\0\5")
    data = load(tmp_path)
    assert data.preprocessing.classes == tuple("abcde")
    assert data.train.class_counts == (2,) * 5
    assert data.notes[0].endswith("notes.txt.")


@pytest.mark.parametrize("name", ["val", "valid", "Validation"])
def test_classes_keep_their_numbers_in_every_split(tmp_path, name):
    class_folders(tmp_path / "train", "abc", 1)
    class_folders(tmp_path / name, "bc", 1)
    data = load(tmp_path, validation=None)
    assert data.train.targets.tolist() == [0, 1, 2]
    assert data.validation.targets.tolist() == [1, 2]
    assert data.test is None
    assert load_evaluation(tmp_path / name, data.preprocessing).targets.tolist() == [1, 2]
    class_folders(tmp_path / name, "d", 1)
    with pytest.raises(ArchspecError, match="class d, which the training data lacks"):
        load(tmp_path)


def test_class_names(tmp_path):
    vehicles = class_folders(tmp_path / "vehicles", ["bus", "train", "car"], 1)
    assert load(vehicles).preprocessing.classes == ("bus", "car", "train")
    numbers = class_folders(tmp_path / "numbers", ["10", "2", "1"], 1)
    assert load(numbers).preprocessing.classes == ("1", "2", "10")
    class_folders(tmp_path / "zip/inner/train", ["cafe\u0301", "tea"], 1)
    class_folders(tmp_path / "zip/inner/test", ["caf\u00e9"], 1)
    assert load(tmp_path / "zip").test.targets.tolist() == [0]


def test_test_images_without_labels_are_left_out_aloud(tmp_path):
    class_folders(tmp_path / "train")
    save(tmp_path / "test/1.png", noise(4, 4))
    data = load(tmp_path, validation=None)
    assert data.test is None
    assert (len(data.train), len(data.validation)) == (8, 2)
    assert "The test data has no labels, so it is not used." in data.notes


def test_links_are_followed_but_not_in_circles(tmp_path):
    root = class_folders(tmp_path / "data", "a", 2)
    try:
        (root / "b").symlink_to(class_folders(tmp_path / "other", "b", 3) / "b")
        (root / "a/again").symlink_to(root / "a")
    except OSError:
        pytest.skip("links need a privilege here")
    assert load(root).train.class_counts == (2, 3)


def test_folders_that_cannot_be_trained_on(tmp_path):
    (tmp_path / "empty").mkdir()
    class_folders(tmp_path / "one", "a")
    class_folders(tmp_path / "tests/test")
    for name, message in [
        ("empty", "no images in"),
        ("one", "of one class, a"),
        ("one/a", "has no labels"),
        ("one/a/0.png", "cannot read .* as a data set"),
        ("tests", "none for training"),
        ("cifar-10", "did you mean cifar10"),
    ]:
        with pytest.raises(ArchspecError, match=message):
            load(tmp_path / name)


@pytest.mark.parametrize("part", ["", "a"])
def test_an_autoencoder_is_its_own_target(tmp_path, part):
    data = load(class_folders(tmp_path) / part, (3, 8, 8), (3, 8, 8), normalize=True)
    inputs, targets = training(data)
    assert data.preprocessing.target == "none"
    assert np.allclose(data.preprocessing.to_pixels(inputs).movedim(-1, 1) / 255, targets)


def halves(left, right):
    return np.array([[left] * 8 + [right] * 8] * 8, np.uint8)


def segmentation(root, mask, mask_name="x.png"):
    save(root / "images/x.png", halves(0, 255))
    save(root / "masks" / mask_name, mask)
    return root


def palette_mask(palette):
    image = Image.fromarray(halves(1, 0))
    image.putpalette(palette)
    return image


@pytest.mark.parametrize(
    ("mask", "name", "classes", "left"),
    [
        (halves(0, 255), "x.png", ("0", "255"), 0),
        (halves(0, 255), "x_mask.jpg", ("0", "255"), 0),
        (halves(0, 1), "X.tif", ("0", "1"), 0),
        (halves(0, 1).astype(bool), "x.png", ("0", "255"), 0),
        (halves((0, 0, 0), (255, 0, 0)), "x.png", ("0", "#ff0000"), 0),
        (palette_mask([0, 0, 0, 128, 0, 0]), "x.png", ("0", "1"), 1),
        (palette_mask([255, 255, 255, 0, 0, 0]), "x.gif", ("0", "255"), 0),
    ],
)
def test_masks(tmp_path, mask, name, classes, left):
    data = load(segmentation(tmp_path, mask, name), (1, 4, 4), (1, 4, 4))
    assert (data.preprocessing.target, data.preprocessing.classes) == ("masks", classes)
    assert training(data)[1][0].tolist() == [[left, left, 1 - left, 1 - left]] * 4
    assert data.train.class_counts == (8, 8)


@pytest.mark.parametrize("fit", ["resize", "pad"])
@pytest.mark.parametrize("mask", [halves(3, 200), halves((9, 9, 9), (255, 0, 7))])
def test_a_predicted_mask_goes_back_on_its_picture(tmp_path, fit, mask):
    data = load(segmentation(tmp_path, mask), (1, 8, 8), (2, 8, 8), fit=fit)
    targets = training(data)[1][0]
    assert (targets == IGNORE).sum() == (32 if fit == "pad" else 0)
    size = load_inputs(tmp_path / "images", data.preprocessing).original_size(0)
    assert np.array_equal(data.preprocessing.mask_image(targets.clamp(min=0), size), mask)


def test_255_beside_small_numbers_is_no_class(tmp_path):
    mask = halves(0, 2)
    mask[0] = 255
    for split in ("train", "val"):
        save(tmp_path / "images" / split / "x.png", noise(8, 16))
        save(tmp_path / "masks" / split / "x.png", mask)
    data = load(tmp_path, (1, 8, 16), (2, 8, 16))
    assert data.preprocessing.classes == ("0", "2")
    assert whole(data.validation, data.preprocessing)[1][0, :2, -1].tolist() == [IGNORE, 1]
    save(tmp_path / "masks/val/x.png", halves(0, 7))
    with pytest.raises(ArchspecError, match="values that no training mask has: 7"):
        load(tmp_path, (1, 8, 16), (2, 8, 16))


def test_masks_that_do_not_match(tmp_path):
    segmentation(tmp_path, halves(0, 1).T.copy())
    with pytest.raises(ArchspecError, match="it is 8×16, but its mask is 16×8"):
        load(tmp_path, (1, 8, 8), (2, 8, 8))
    with pytest.raises(ArchspecError, match="network that ends in a map"):
        load(tmp_path, (1, 8, 8), (2,))
    save(tmp_path / "images/alone.png", noise(4, 4))
    with pytest.raises(ArchspecError, match=r"no mask for 1 image:\n.*alone\.png"):
        load(tmp_path, (1, 8, 8), (2, 8, 8))


def test_ants_and_bees(shared_data):
    data = load(shared_data / "ants-bees", (3, 32, 32))
    assert data.summary.endswith("245 training and 153 validation images, 2 classes")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_class_name_that_is_no_utf8_stays_text(tmp_path):
    class_folders(tmp_path, ["a", os.fsdecode(b"caf\xe9")])
    assert load(tmp_path).preprocessing.classes == ("a", "caf\\xe9")


@pytest.mark.parametrize(
    ("train", "test"), [("training_set", "test_set"), ("seg_train/seg_train", "seg_test/seg_test")]
)
def test_splits_with_longer_names_are_no_classes(tmp_path, train, test):
    class_folders(tmp_path / train, count=3)
    class_folders(tmp_path / test, count=1)
    data = load(tmp_path)
    assert (data.preprocessing.classes, len(data.train), len(data.test)) == (("a", "b"), 6, 2)


def test_classes_with_such_words_are_no_splits(tmp_path):
    class_folders(tmp_path, ["test tube/glass", "train station/old"], count=2)
    assert load(tmp_path).preprocessing.classes == ("test tube", "train station")
