import jsonschema
import numpy as np
import pytest
import torch
from pydantic import ValidationError
from torchvision.transforms.v2 import InterpolationMode
from torchvision.transforms.v2.functional import rotate

from archspec.data import IGNORE
from archspec.errors import ArchspecError
from archspec.language.augment_section import AugmentSection
from tests.data.helpers import as_bytes, batches, epoch, load, noise

COUNT = 200
PICTURE = noise(8, 12) | 1


def augmented(sample, augment):
    """Many draws for one sample."""
    data = load((np.stack([sample] * COUNT), np.arange(COUNT) % 2), (1, *sample.shape))
    return epoch(batches(data, 50, augment, seed=0))[0]


def distinct(inputs):
    return {sample.tobytes() for sample in as_bytes(inputs)}


def test_a_list_and_a_mapping_say_the_same():
    mapping = AugmentSection.model_validate({"flip": True, "shift": 4, "mixup": False})
    assert AugmentSection.model_validate(["Flip", {"shift": 4}]) == mapping
    assert AugmentSection.model_validate(mapping.model_dump(mode="json")) == mapping
    assert mapping.active == ("flip", "shift")
    assert AugmentSection.model_validate("cutout").active == ("cutout",)
    assert AugmentSection.model_validate([]).active == ()


def test_the_schema_takes_each_spelling():
    validator = jsonschema.Draft7Validator(AugmentSection.model_json_schema())
    assert all(map(validator.is_valid, ["flip", ["flip", {"shift": 4}], {"crop": True}, False]))
    assert not any(map(validator.is_valid, ["blur", ["blur"], {"crop": 2}, {"blur": 1}]))


@pytest.mark.parametrize(
    "value", [["blur"], ["flip", "flip"], [3], {"crop": 2}, {"shift": -1}, True]
)
def test_a_faulty_section(value):
    with pytest.raises(ValidationError):
        AugmentSection.model_validate(value)


@pytest.mark.parametrize(
    ("flip", "axes"), [(True, [(), 1]), ("vertical", [(), 0]), ("both", [(), 0, 1, (0, 1)])]
)
def test_flip(flip, axes):
    expected = {np.flip(PICTURE, axis).tobytes() for axis in axes}
    assert distinct(augmented(PICTURE, {"flip": flip})) == expected


def test_shift_is_a_crop_of_the_padded_picture():
    padded = np.pad(PICTURE, 2)
    expected = {padded[y : y + 8, x : x + 12].tobytes() for y in range(5) for x in range(5)}
    assert distinct(augmented(PICTURE, {"shift": 2})) == expected


def test_rotation_equals_torchvisions_on_a_wide_picture():
    rows, columns = np.mgrid[-10:10, -16:16] + 0.5
    bar = (255 * np.exp(-((rows / 2) ** 2) - (columns / 5) ** 2)).astype(np.uint8)
    original, angles = torch.from_numpy(bar)[None] / 255, torch.arange(-40, 40.5, 1)
    turned = torch.stack([rotate(original, a, InterpolationMode.BILINEAR) for a in angles.tolist()])
    errors, best = torch.cdist(augmented(bar, {"rotate": 30}).flatten(1), turned.flatten(1)).min(1)
    assert errors.max() < 0.06
    assert -30 <= angles[best].min() < -25
    assert 25 < angles[best].max() <= 30


def test_a_resized_crop_stays_inside_and_covers_the_range_of_areas():
    ramp = np.add.outer(np.arange(32), np.arange(32)).astype(np.uint8) * 3 + 30
    crops = augmented(ramp, {"crop": 0.25})[:, 0] * 255
    height, width = (crops[:, 24, 8] - crops[:, 8, 8]) / 48, (crops[:, 8, 24] - crops[:, 8, 8]) / 48
    assert crops.min() > 29.9
    assert 0.249 < (height * width).min() < 0.3
    assert 0.9 < (height * width).max() < 1.001
    assert (width / height).log().abs().max() < np.log(4 / 3) + 1e-3


def test_cutout_makes_one_square_hole():
    holes = augmented(PICTURE, {"cutout": 4})[:, 0] == 0
    height, width = holes.any(2).sum(1), holes.any(1).sum(1)
    assert torch.equal(holes.sum((1, 2)), height * width)
    assert set(height.tolist()) == set(width.tolist()) == {2, 3, 4}


def test_mixup_blends_inputs_and_labels_alike():
    data = load((np.eye(9, dtype=np.float32), np.arange(9)), (9,), (9,), prefer="classes")
    inputs, targets = epoch(batches(data, 9, {"mixup": 1}, seed=0))
    assert torch.allclose(inputs, targets)
    assert torch.allclose(targets.sum(1), torch.ones(9))
    assert len(targets.max(1).values.unique()) == 9


@pytest.mark.parametrize("size", [(64,), (24, 32), (12, 12, 16)])
def test_masks_move_with_their_samples(size):
    mask = np.zeros((20, *size), np.uint8)
    mask[(..., *[slice(2, side // 2) for side in size])] = 1
    data = load((mask * 200 + 50, mask), (1, *size), (2, *size))
    changes = ["flip", "shift", "crop", *(["rotate"] if len(size) > 1 else [])]
    inputs, targets = epoch(batches(data, 8, changes, seed=0))
    assert set(targets.unique().tolist()) == {IGNORE, 0, 1}
    assert (inputs[:, 0][targets == IGNORE] < 0.2).all()
    assert ((inputs[:, 0] > 150 / 255) != (targets == 1)).float().mean() < 0.02
    assert len(targets.flatten(1).unique(dim=0)) > 10
    blended = epoch(batches(data, 8, ["mixup", "cutout"], seed=0))[1]
    assert torch.allclose(blended[:, 1], torch.from_numpy(mask).float())


def test_an_autoencoders_target_moves_but_has_no_hole():
    data = load(np.stack([PICTURE] * 8), (1, 8, 12), (1, 8, 12))
    inputs, targets = epoch(batches(data, 8, ["flip", "cutout"], seed=0))
    assert (targets > 0).all()
    assert (inputs == 0).any()
    assert torch.allclose(inputs[inputs > 0], targets[inputs > 0])


def test_preparing_a_batch_reads_no_value_back():
    """Meta tensors have no values, so anything that would stall a GPU fails on them."""
    data = load((noise(6, 8, 8, 3), noise(6, 8, 8) % 3), (3, 8, 8), (3, 8, 8), normalize=True)
    feed = batches(data, 4, list(AugmentSection.model_fields), seed=0, device="meta")
    inputs, targets = feed.prepare(next(feed.epoch()))
    assert inputs.is_meta
    assert inputs.shape == targets.shape == (4, 3, 8, 8)


@pytest.mark.parametrize(
    ("shape", "augment", "message"),
    [
        ((4,), ["flip"], "flip cannot be applied to plain vectors"),
        ((1, 9), ["rotate"], "rotate cannot be applied to 1-D"),
        ((1, 8, 8), {"cutout": 16}, "leaves nothing"),
    ],
)
def test_changes_that_make_no_sense(shape, augment, message):
    with pytest.raises(ArchspecError, match=message):
        batches(load((noise(2, *shape), [0, 1]), shape), augment=augment)
