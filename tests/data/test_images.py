import io
import struct
import zlib

import numpy as np
import png
import pytest
from PIL import ExifTags, Image, ImageOps

from archspec.data import load_inputs, plain_preprocessing
from archspec.data.images import decode
from archspec.errors import ArchspecError
from tests.data.helpers import as_bytes, class_folders, load, noise, save, training, whole


def pixels(path):
    return decode(str(path))[0]


def seen(items, shape, **settings):
    preprocessing = plain_preprocessing(shape, **settings)
    return as_bytes(whole(load_inputs(items, preprocessing), preprocessing)[0])


def on_white_by_pypng(path):
    width, height, rows, info = png.Reader(bytes=path.read_bytes()).read()
    values = np.array([list(row) for row in rows]).reshape(height, width, -1)
    white, opacity = 2 ** info["bitdepth"] - 1, 1
    if values.shape[2] == 1 and not info["greyscale"]:
        values, white = np.array([(*c, 255)[:4] for c in info["palette"]])[values[..., 0]], 255
    if values.shape[2] in (2, 4):
        values, opacity = values[..., :-1], values[..., -1:] / white
    elif "transparent" in info:
        opacity = (values != info["transparent"]).any(-1, keepdims=True)
    return (values / white * opacity + 1 - opacity) * 255


def test_pngsuite_equals_another_decoder(shared_data):
    files = sorted((shared_data / "pngsuite").glob("*.png"))
    assert len(files) > 100
    assert [f.name for f in files if np.abs(pixels(f) - on_white_by_pypng(f)).max() > 2] == []


def test_exif_examples_all_show_the_same_scene(shared_data):
    files = sorted((shared_data / "exif-orientation").glob("Landscape_*.jpg"))
    scenes = seen(files, (3, 40, 60)).astype(int)
    assert len(scenes) >= 8
    assert np.abs(scenes - scenes[1]).mean(axis=(1, 2, 3)).max() < 2


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_upright_in_training_and_prediction(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    scene = Image.fromarray(noise(2, 4, 3)).resize((256, 128), Image.Resampling.BICUBIC)
    files = [save(tmp_path / c / f"x.{suffix}", scene, exif=exif.tobytes()) for c in "ab"]
    scene.info["exif"] = exif.tobytes()
    shown = ImageOps.exif_transpose(scene)
    shape = (3, shown.height // 16, shown.width // 16)
    trained = as_bytes(training(load(tmp_path, shape))[0])
    expected = shown.resize((shape[2], shape[1]), Image.Resampling.BILINEAR)
    assert np.abs(trained[0] - np.asarray(expected, int)).mean() < 4
    assert np.array_equal(seen(files, shape), trained)
    with Image.open(files[0]) as opened:
        assert np.array_equal(seen(opened, shape)[0], trained[0])


@pytest.mark.parametrize("suffix", ["png", "tiff", "pgm"])
def test_sixteen_bit_grey_is_scaled(tmp_path, suffix):
    path = save(tmp_path / f"x.{suffix}", np.array([[0, 32896, 65535]], np.uint16))
    assert pixels(path).ravel().tolist() == [0, 128, 255]


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
def test_broken_exif_does_not_spoil_a_photo(tmp_path, suffix):
    path = save(tmp_path / f"x.{suffix}", noise(4, 6, 3), exif=b"Exif\0\0not what it says")
    assert pixels(path).shape == (4, 6, 3)


def test_float_tiff_is_scaled_or_refused(tmp_path):
    path = save(tmp_path / "x.tif", np.array([[0, 0.2, 1]], np.float32))
    assert pixels(path).ravel().tolist() == [0, 51, 255]
    save(path, np.array([[-1000, 3000]], np.float32))
    with pytest.raises(ArchspecError, match="-1000 to 3000"):
        pixels(path)


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("RGBA", "png"), ("RGBA", "webp"), ("LA", "png"), ("P", "png"), ("P", "gif")],
)
def test_a_transparent_background_is_white(tmp_path, mode, suffix):
    image = Image.new(mode, (4, 4), 0)
    options = {"transparency": 0} if mode == "P" else {}
    assert (pixels(save(tmp_path / f"x.{suffix}", image, **options)) == 255).all()


@pytest.mark.parametrize(
    ("depth", "clear", "solid"),
    [(2, [1], [0]), (4, [5], [0]), (16, [300], [0]), (16, [0x1234, 0x5678, 0x9ABC], [0, 0, 0])],
)
def test_the_transparent_colour_counts_at_every_depth(tmp_path, depth, clear, solid):
    writer = png.Writer(2, 1, greyscale=len(clear) == 1, bitdepth=depth, transparent=clear)
    with (tmp_path / "x.png").open("wb") as file:
        writer.write(file, [clear + solid])
    assert pixels(tmp_path / "x.png")[0, :, 0].tolist() == [255, 0]


@pytest.mark.parametrize(
    ("mode", "name"),
    [("CMYK", "x.JPG"), ("RGB", "x.Bmp"), ("P", "x.GIF"), ("RGB", "x.WEBP"), ("CMYK", "x.TIF")],
)
def test_formats_and_colour_types(tmp_path, mode, name):
    save(tmp_path / name, Image.new("RGB", (9, 7), (204, 51, 0)).convert(mode))
    assert np.abs(seen(tmp_path, (3, 4, 4)).astype(int) - [204, 51, 0]).max() <= 3


def test_every_unreadable_file_is_named_before_training(tmp_path):
    class_folders(tmp_path / "train")
    class_folders(tmp_path / "val")
    cut = save(tmp_path / "train/a/cut.jpg", noise(200, 200, 3))
    cut.write_bytes(cut.read_bytes()[:-3000])
    (tmp_path / "train/b/empty.png").touch()
    (tmp_path / "val/b/page.jpg").write_text("<html>404</html>")
    with pytest.raises(ArchspecError, match="cannot read 3 samples") as raised:
        load(tmp_path)
    for part in ("cut.jpg: image file is trunc", "empty.png: the file is empty", "page.jpg: not a"):
        assert part in raised.value.message


@pytest.mark.parametrize("side", [10_000, 60_000])
def test_an_image_past_pillows_limit_is_refused_by_name(tmp_path, side):
    file = io.BytesIO()
    Image.new("L", (1, 1)).save(file, "PNG")
    content = bytearray(file.getvalue())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (class_folders(tmp_path) / "a/huge.png").write_bytes(content)
    with pytest.raises(ArchspecError, match=r"huge\.png: it has more than Pillow's limit"):
        load(tmp_path)


def test_a_thin_strip_is_not_enlarged_whole():
    strip = Image.new("L", (200_000, 1), 77)
    assert (seen(strip, (1, 512, 512)) == 77).all()
