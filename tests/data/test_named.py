import gzip
import hashlib
import io
import os
import pickle
import sys
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from torchvision import datasets

from archspec.data import resolve_source
from archspec.data.sources import download
from archspec.errors import ArchspecError
from tests.data.helpers import as_bytes, class_folders, load, mnist_files, noise, training

DIGITS = (1, 28, 28), (10,)


def md5(content):
    return hashlib.md5(content).hexdigest()


def cifar_archive(folder="cifar-10-batches-py", batch=None):
    """Both CIFAR-10's files and CIFAR-100's, of two pictures each."""
    batch = batch or {"data": noise(2, 3072), "labels": [0, 1], "fine_labels": [1, 0]}
    names = {"label_names": ["airplane", "bird"], "fine_label_names": ["apple", "bee"]}
    files = dict.fromkeys([f"data_batch_{n}" for n in range(1, 6)], batch)
    files |= {"test_batch": batch, "train": batch, "test": batch, "batches.meta": names}
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, value in (files | {"meta": names}).items():
            member, pickled = tarfile.TarInfo(f"{folder}/{name}"), pickle.dumps(value, 4)
            member.size = len(pickled)
            archive.addfile(member, io.BytesIO(pickled))
    return content.getvalue()


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """An empty cache, and every address that torchvision knows pointed at a local server."""
    files = mnist_files() | {"cifar.tar.gz": cifar_archive()}
    finished = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            content = files[self.path.rpartition("/")[2]]
            if server.fault == "missing" or self.path.startswith("/gone"):
                return self.send_error(404)
            if server.fault != "silent":
                self.send_response(200)
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content[:-9] if server.fault else content)
            return server.fault in ("silent", "stalls") and finished.wait()

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.asked, server.fault = [], None
    threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/"
    for dataset in (datasets.MNIST, datasets.FashionMNIST):
        monkeypatch.setattr(dataset, "mirrors", [url + "gone/", url])
        monkeypatch.setattr(dataset, "resources", [(n, md5(c)) for n, c in mnist_files().items()])
    for dataset in (datasets.CIFAR10, datasets.CIFAR100):
        monkeypatch.setattr(dataset, "url", url + "cifar.tar.gz")
        monkeypatch.setattr(dataset, "tgz_md5", md5(files["cifar.tar.gz"]))
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("ARCHSPEC_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    yield server
    finished.set()
    server.shutdown()
    server.server_close()


def test_the_built_in_digits(server):
    data = load("mnist-5k", *DIGITS, validation=None)
    assert data.summary == "mnist-5k: 4,000 training and 1,000 test images, 10 classes"
    assert (data.train.class_counts, data.test.class_counts) == ((400,) * 10, (100,) * 10)
    assert (data.source, server.asked) == ("mnist-5k", [])


def test_the_built_in_digits_are_mnists_own(shared_data):
    full, small = load(shared_data / "mnist", *DIGITS, normalize=True), load("mnist-5k", *DIGITS)
    assert full.preprocessing.mean + full.preprocessing.std == pytest.approx((0.1307, 0.3081), 1e-3)
    labels = dict(
        zip(map(bytes, full.train.inputs.numpy()), full.train.targets.tolist(), strict=True)
    )
    for split in (small.train, small.test):
        assert [labels[bytes(x)] for x in split.inputs.numpy()] == split.targets.tolist()


@pytest.mark.parametrize(
    ("name", "count", "second"),
    [
        ("mnist", 20, "1"),
        ("fashion-mnist", 20, "Trouser"),
        ("cifar10", 10, "bird"),
        ("cifar100", 2, "bee"),
    ],
)
def test_a_set_is_downloaded_once_and_then_needs_no_torchvision(
    server, monkeypatch, name, count, second
):
    first = load(name)
    assert (len(first.train), first.preprocessing.classes[1]) == (count, second)
    server.asked.clear()
    monkeypatch.setitem(sys.modules, "torchvision", None)
    assert load(name).fingerprint == first.fingerprint
    assert server.asked == []


@pytest.mark.parametrize("fault", ["missing", "silent", "stalls", "cut"])
def test_a_failed_download_says_what_to_do_and_leaves_nothing(server, monkeypatch, tmp_path, fault):
    monkeypatch.setattr(download, "PATIENCE_SECONDS", 0.1)
    server.fault = fault
    with pytest.raises(ArchspecError, match="could not download mnist") as raised:
        load("mnist")
    for part in ("--data mnist-5k", str(tmp_path / "cache" / "mnist"), *mnist_files()):
        assert part in raised.value.hint
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_a_cache_that_cannot_be_written(tmp_path):
    (tmp_path / "cache").write_text("a file")
    with pytest.raises(ArchspecError, match="cannot write"):
        load("mnist")


@pytest.mark.parametrize("folder", ["cache/mnist", "digits", "digits/raw"])
def test_idx_files_put_there_by_hand(server, tmp_path, folder):
    (tmp_path / folder).mkdir(parents=True)
    for name, content in mnist_files().items():
        if "labels" in name:
            name, content = (
                name.removesuffix(".gz").replace("-idx", ".idx"),
                gzip.decompress(content),
            )
        (tmp_path / folder / name).write_bytes(content)
    source = "mnist" if "cache" in folder else "digits"
    inputs, labels = training(load(source, *DIGITS))
    assert np.array_equal(as_bytes(inputs)[..., 0], noise(20, 28, 28))
    assert labels.tolist() == list(range(10)) * 2
    assert server.asked == []
    damaged = tmp_path / folder / "train-images-idx3-ubyte.gz"
    damaged.write_bytes(damaged.read_bytes()[:999])
    with pytest.raises(ArchspecError, match=r"train-images-idx3-ubyte\.gz is cut short"):
        load(source, *DIGITS)


def test_cifar_equals_torchvisions(tmp_path, monkeypatch):
    inputs = training(load("cifar10", (3, 32, 32)))[0]
    monkeypatch.setattr(datasets.cifar, "check_integrity", lambda *_: True)
    assert np.array_equal(as_bytes(inputs), datasets.CIFAR10(tmp_path / "cache/cifar10").data)
    assert len(load(tmp_path / "cache/cifar10/cifar-10-batches-py").test) == 2


def test_a_cifar_file_runs_no_code(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "cache/cifar10").mkdir(parents=True)
    (tmp_path / "cache/cifar10/cifar-10-python.tar.gz").write_bytes(
        cifar_archive(batch=MakesFolder())
    )
    with pytest.raises(ArchspecError, match="damaged"):
        load("cifar10")
    assert not (tmp_path / "ran").exists()


def test_a_folder_named_like_a_set_is_never_swapped(tmp_path):
    class_folders(tmp_path / "mnist")
    with pytest.raises(ArchspecError, match=r"write \./mnist for the folder, or named:mnist"):
        load("mnist")
    for own in (load("./mnist"), load(Path("mnist"))):
        assert (own.preprocessing.classes, own.source) == (("a", "b"), str(tmp_path / "mnist"))
    assert len(load("named:mnist").preprocessing.classes) == 10
    assert resolve_source("cifar10", tmp_path) == "cifar10"
    assert resolve_source("../photos", tmp_path / "specs") == str(tmp_path / "photos")


@pytest.mark.parametrize("place", ["mnist/raw", "mnist/MNIST/raw", "MNIST/raw"])
def test_torchvisions_own_layout_is_found(tmp_path, monkeypatch, place):
    monkeypatch.setattr(datasets.MNIST, "mirrors", [])
    (raw := tmp_path / "cache" / place).mkdir(parents=True)
    for name, content in mnist_files().items():
        (raw / name).write_bytes(content)
        (raw / name).with_suffix("").write_bytes(gzip.decompress(content))
    assert len(load("mnist").train) == len(load(raw.parent.parent).train) == 20


@pytest.mark.filterwarnings("error")
def test_cifar_as_python_2_pickled_it(tmp_path):
    pixels = noise(1, 3072)
    batch = (
        b"\x80\x02}(U\x04datacnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b"
        b"\x87R(K\x01K\x01M\x00\x0c\x86cnumpy\ndtype\nU\x02u1K\x00K\x01\x87R(K\x03U\x01|NNN"
        b"J\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb\x89T\x00\x0c\x00\x00%btbU\x06labels]K\x01au."
    ) % pixels.tobytes()
    (folder := tmp_path / "cache/cifar-10-batches-py").mkdir(parents=True)
    for name, _ in datasets.CIFAR10.train_list + datasets.CIFAR10.test_list:
        (folder / name).write_bytes(batch)
    (folder / "batches.meta").write_bytes(pickle.dumps({"label_names": ["cat", "dog"]}))
    for source in ("cifar10", folder.parent):
        inputs, labels = training(load(source, (3, 32, 32)))
        assert np.array_equal(as_bytes(inputs)[0].transpose(2, 0, 1).ravel(), pixels[0])
        assert labels.tolist() == [1] * 5
