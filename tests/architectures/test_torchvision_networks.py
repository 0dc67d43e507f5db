"""The bundled specs of torchvision's networks compute what torchvision's modules do."""

import pytest
import torch
from PIL import Image
from torchvision import transforms
from torchvision.models import get_model
from torchvision.ops import StochasticDepth

import archspec
from archspec.runtime.weights import Weights, load_weights
from tests.calibration import assert_same_logits, calibrated_torchvision, sample_inputs

COUNTS = {
    "vgg16": (138_357_544, 15_470_264_320),
    "googlenet": (6_624_904, 1_498_376_192),
    "resnet18": (11_689_512, 1_814_073_344),
    "resnet50": (25_557_032, 4_089_184_256),
    "densenet121": (7_978_856, 2_834_161_664),
    "squeezenet1_1": (1_235_496, 349_151_936),
    "mobilenet_v2": (3_504_872, 300_774_272),
    "mobilenet_v3_small": (2_542_856, 56_510_400),
    "efficientnet_b0": (5_288_548, 385_814_752),
    "convnext_tiny": (28_589_128, 4_455_531_264),
}


def loaded_from(reference, network):
    with torch.device("meta"):  # drawing fresh weights would take longer than the comparison
        module = network.to_torch()
    module.to_empty(device="cpu")
    load_weights(module, network, Weights("torchvision", reference.state_dict()))
    return module


@pytest.mark.parametrize("name", COUNTS)
def test_parameters_and_macs(name):
    network = archspec.load(name)
    assert (network.params, network.macs) == COUNTS[name]


@pytest.mark.parametrize("name", COUNTS)
def test_logits(name):
    inputs = sample_inputs()
    reference = calibrated_torchvision(name, inputs)
    assert_same_logits(loaded_from(reference, archspec.load(name)), reference, inputs)


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [("mobilenet_v3_small", "eps: 0.001", "eps: 1e-5"), ("mobilenet_v2", "relu6", "silu")],
)
def test_a_slip_that_keeps_the_counts_changes_the_logits(name, right, wrong):
    text = archspec.load(name).to_yaml().replace("1e-3", "0.001")
    inputs = sample_inputs((3, 64, 64))
    reference = calibrated_torchvision(name, inputs)
    module = loaded_from(reference, archspec.loads(text.replace(right, wrong)))
    with pytest.raises(AssertionError, match="not close"):
        assert_same_logits(module, reference, inputs)


def test_width_of_mobilenet_v2_is_torchvisions_multiplier():
    inputs = sample_inputs((3, 96, 96))
    reference = calibrated_torchvision("mobilenet_v2", inputs, width_mult=0.35)
    module = loaded_from(reference, archspec.load("mobilenet_v2", width=0.35))
    assert_same_logits(module, reference, inputs)


@pytest.mark.parametrize("name", COUNTS)
def test_settings_that_only_training_feels(name):
    options = {"aux_logits": False, "init_weights": False} if name == "googlenet" else {}
    with torch.device("meta"):
        theirs, ours = get_model(name, **options), archspec.load(name).to_torch()

    def values(model, kind, setting):
        return [getattr(layer, setting) for layer in model.modules() if isinstance(layer, kind)]

    for kind, setting in ((torch.nn.Dropout, "p"), (torch.nn.BatchNorm2d, "momentum")):
        assert values(ours, kind, setting) == values(theirs, kind, setting)
    skips = [
        part.p
        for block in theirs.modules()
        for part in block.children()
        if isinstance(part, StochasticDepth) and getattr(block, "use_res_connect", True)
    ]
    drops = [node.layer.p for node in archspec.load(name).layers if node.kind == "drop_path"]
    assert drops == pytest.approx(skips)


def test_pretrained_resnet18_names_the_sample_photos(shared_data):
    """The one test that downloads: 47 MB from Hugging Face, kept in its cache."""
    weights = archspec.read_weights("hf:timm/resnet18.a1_in1k")
    module = archspec.load("resnet18").to_torch(weights).eval()
    interpolation = transforms.InterpolationMode(weights.interpolation)
    prepare = transforms.Compose(
        [
            transforms.Resize(int(224 / weights.crop_fraction), interpolation),
            transforms.CenterCrop(224),
            transforms.ToTensor(),
            transforms.Normalize(weights.mean, weights.std),
        ]
    )
    photos = sorted((shared_data / "imagenet-samples").glob("*.JPEG"))
    with torch.no_grad():
        logits = module(torch.stack([prepare(Image.open(file).convert("RGB")) for file in photos]))
    truths = [file.stem.partition("_")[2].replace("_", " ") for file in photos]
    guesses = [[weights.classes[index] for index in row] for row in logits.topk(5).indices]
    assert len(photos) == 16
    assert sum(truth == five[0] for truth, five in zip(truths, guesses, strict=True)) >= 15
    assert all(truth in five for truth, five in zip(truths, guesses, strict=True))
