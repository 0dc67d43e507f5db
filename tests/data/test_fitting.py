import json

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from torchvision import transforms

from archspec.data import Preprocessing, load_evaluation, load_inputs, plain_preprocessing
from archspec.errors import ArchspecError
from tests.data.helpers import as_bytes, class_folders, load, noise, save, training, whole

LABELS = np.arange(6) % 2


def predicted(items, preprocessing):
    return whole(load_inputs(items, preprocessing), preprocessing)[0]


@settings(max_examples=25)
@given(st.integers(8, 90), st.integers(8, 90), st.sampled_from(["bilinear", "bicubic"]))
def test_resize_equals_torchvisions_recipe_for_pretrained_weights(height, width, interpolation):
    mean, std = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
    image = Image.fromarray(noise(height, width, 3))
    if max(height, width) > 7 * min(height, width):
        return
    expected = transforms.Compose(
        [
            transforms.Resize(32, transforms.InterpolationMode(interpolation)),
            transforms.CenterCrop(28),
            transforms.ToTensor(),
            transforms.Normalize(mean, std),
        ]
    )(image)
    preprocessing = plain_preprocessing((3, 28, 28), "resize", (mean, std), 0.875, interpolation)
    assert (predicted(image, preprocessing)[0] - expected).abs().max() < 2.1 / 255 / min(std)


def test_pad_crop_and_their_sentences():
    digits = noise(6, 28, 28)
    padded = load((digits, LABELS), (3, 32, 32), fit="pad")
    expected = np.pad(digits, [(0, 0), (2, 2), (2, 2)])
    assert np.array_equal(as_bytes(training(padded)[0]), np.stack([expected] * 3, -1))
    assert padded.notes == (
        "The 28×28 images are padded with zeros to 32×32 and repeated from grey into 3 channels.",
    )
    cropped = load((digits, LABELS), (1, 24, 24), fit="crop")
    assert np.array_equal(as_bytes(training(cropped)[0])[..., 0], digits[:, 2:26, 2:26])
    assert cropped.notes == ("The 28×28 images are cropped to the central 24×24.",)
    assert load((digits, LABELS), (1, 28, 28)).notes == ()


def test_pad_shrinks_a_large_photo_whole():
    fitted = predicted(Image.new("L", (80, 40), 255), plain_preprocessing((1, 8, 8), "pad"))
    assert fitted[0, 0].sum(1).tolist() == [0, 0, 8, 8, 8, 8, 0, 0]


def test_grey_equals_pillows():
    photos = noise(6, 8, 8, 3)
    expected = [np.asarray(Image.fromarray(photo).convert("L")) for photo in photos]
    assert np.array_equal(
        as_bytes(training(load((photos, LABELS), (1, 8, 8)))[0])[..., 0], expected
    )


def test_normalisation_comes_from_the_training_split_alone():
    photos = noise(600, 40, 40, 3) // np.array([1, 2, 4], np.uint8)
    source = ((photos, np.arange(600) % 2), (np.full((6, 40, 40, 3), 255, np.uint8), LABELS))
    data = load(source, (3, 40, 40), normalize=True, validation=0.5)
    kept = photos[[int(data.train.name(i)[6:-1]) for i in range(300)]] / 255
    assert data.preprocessing.mean == pytest.approx(kept.mean((0, 1, 2)))
    assert data.preprocessing.std == pytest.approx(kept.std((0, 1, 2)))
    inputs = training(data)[0]
    assert inputs.mean().abs() < 1e-4
    assert inputs.std() == pytest.approx(1, abs=1e-3)
    assert np.array_equal(data.preprocessing.to_pixels(inputs), np.rint(kept * 255))


def test_vectors_are_standardised_by_column():
    table = np.random.default_rng(0).normal([5e4, 0, 3], [1e3, 1e-3, 0], (200, 3))
    inputs = training(load((table, np.arange(200) % 2), (3,), normalize=True))[0]
    assert inputs.mean(0).abs().max() < 1e-3
    assert inputs.std(0, correction=0).tolist() == pytest.approx([1, 1, 0], abs=1e-3)


def test_tensors_normalised_by_the_user_are_not_normalised_as_pixels():
    tensors = torch.randn(6, 3, 8, 8, generator=torch.Generator().manual_seed(0))
    data = load((tensors, LABELS), normalize=([0.5] * 3, [0.25] * 3))
    assert training(data)[0].std() == pytest.approx(1, abs=0.01)
    with pytest.raises(ArchspecError, match="is a picture"):
        predicted(Image.new("RGB", (8, 8)), data.preprocessing)


def test_training_evaluation_and_prediction_see_the_same_through_json(tmp_path):
    for split in ("train", "test"):
        class_folders(tmp_path / split, suffix="jpg")
    save(tmp_path / "test/a/large.jpg", noise(300, 200, 3))
    data = load(tmp_path, normalize=True)
    stored = Preprocessing.model_validate(
        json.loads(json.dumps(data.preprocessing.model_dump(mode="json")))
    )
    assert stored == data.preprocessing
    inputs, labels = whole(data.test, data.preprocessing)
    again, labels_again = whole(load_evaluation(tmp_path, stored), stored)
    assert torch.equal(again, inputs)
    assert torch.equal(labels_again, labels)
    assert torch.equal(predicted(tmp_path / "test", stored), inputs)


@pytest.mark.parametrize("scale", [None, 1.0, 255.0])
@pytest.mark.parametrize("shape", [(3, 8, 10), (240,)])
def test_a_picture_is_the_same_in_every_form(tmp_path, scale, shape):
    photos = noise(6, 8, 10, 3)
    data = load((photos if scale is None else photos / scale, LABELS), shape, normalize=True)
    expected, record = training(data)[0], data.preprocessing
    np.save(tmp_path / "x.npy", photos)
    files = [save(tmp_path / f"{n}.png", photo) for n, photo in enumerate(photos)]
    planes = torch.from_numpy(photos).movedim(-1, 1)
    pictures = [Image.fromarray(photo) for photo in photos]
    mixed = [files[0], pictures[1], photos[2], planes[3:] / 255]
    for form in (photos, photos / 1, planes / 255, files, pictures, mixed, tmp_path / "x.npy"):
        assert torch.allclose(predicted(form, record), expected, atol=1e-5)
    assert torch.allclose(predicted(photos[0], record), expected[:1], atol=1e-5)


def test_prediction_names_what_it_cannot_use(tmp_path):
    record = plain_preprocessing((3, 8, 8))
    for items, message in [
        (tmp_path / "gone.jpg", r"gone\.jpg: No such file"),
        (tmp_path, "no images in"),
        ([], "nothing to predict"),
        (np.full((3, 8, 8), -2.0), "normalises them itself"),
        (np.zeros((7, 8, 8, 5)), "8×8×5, but the network takes 3×8×8"),
        ({"a": 1}, "cannot use a dict"),
    ]:
        with pytest.raises(ArchspecError, match=message):
            load_inputs(items, record)


def test_one_vector_or_many():
    record = plain_preprocessing((3,))
    assert predicted([1, 2, 3], record).tolist() == [[1, 2, 3]]
    assert predicted([[1, 2, 3], [4, 5, 6]], record).tolist() == [[1, 2, 3], [4, 5, 6]]
    assert predicted(np.eye(3), record).tolist() == np.eye(3).tolist()
