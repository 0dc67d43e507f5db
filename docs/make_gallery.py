"""Write docs/gallery.md and its pictures: python docs/make_gallery.py"""

import shlex
import tempfile
from contextlib import chdir
from pathlib import Path

from PIL import Image, ImageDraw

from archspec.cli.main import main

DOCS = Path(__file__).resolve().parent
BROKEN = """\
name: A shortcut that does not fit
input: [16, 32, 32]
layers:
  - conv: {out: 32, stride: 2, padding: 1, activation: relu}
  - conv: {out: 32, padding: 1}
  - add: [prev, input]
  - maxpool: 2
  - fc: 10
"""
PICTURES = [
    ("LeNet-5", "draw lenet5 -o lenet5.svg"),
    ("LeNet-5 as volumes", "draw lenet5 --style volumes -o lenet5-volumes.svg"),
    ("ResNet-18, folded", "draw resnet18 -o resnet18.svg"),
    ("ResNet-18 as volumes", "draw resnet18 --style volumes -o resnet18-volumes.svg"),
    ("U-Net", "draw unet -o unet.svg"),
    ("U-Net as volumes", "draw unet --style volumes -o unet-volumes.svg"),
    ("Shared weights", "draw siamese -o siamese.svg"),
    ("Blocks within blocks, dark", "draw efficientnet_b0 --theme dark -o efficientnet.svg"),
    ("Where AlexNet's parameters are", "draw alexnet --shade params -o alexnet-params.svg"),
    ("A shape error", "draw broken.yaml -o broken.svg"),
    ("Edges with no training", "features edges house.png -o edges.png"),
]


def draw_house(path: Path) -> None:
    image = Image.new("L", (128, 128), 225)
    pen = ImageDraw.Draw(image)
    pen.rectangle((0, 108, 128, 128), 160)
    pen.rectangle((24, 56, 96, 108), 100)
    pen.polygon([(16, 56), (60, 22), (104, 56)], 40)
    pen.rectangle((34, 76, 52, 108), 30)
    pen.rectangle((66, 70, 86, 90), 245)
    pen.ellipse((100, 8, 120, 28), 130)
    image.save(path)


def make_gallery() -> None:
    lines = [
        "# Gallery",
        "`python docs/make_gallery.py` writes this page and its pictures.\n"
        "[Pictures](pictures.md) explains the options.",
    ]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("broken.yaml").write_text(BROKEN, encoding="utf-8")
        draw_house(Path("house.png"))
        for title, command in PICTURES:
            *words, file = shlex.split(command)
            code = main([*words, str(DOCS / "images" / file)])
            if code != ("broken.yaml" in words):
                raise SystemExit(f"archspec {command} ended with {code}")
            lines += [f"## {title}", f"`archspec {command}`", f"![{title}](images/{file})"]
    (DOCS / "gallery.md").write_text("\n\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    make_gallery()
