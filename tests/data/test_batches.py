import subprocess
import sys

import numpy as np
import psutil
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from archspec.data.machine import cgroup_limit, memory_allowance
from archspec.errors import ArchspecError
from tests.data.helpers import batches, class_folders, epoch, load, noise, save

EVERYTHING = ["flip", "shift", "crop", "rotate", "cutout", "mixup"]


def photos(count):
    return load((noise(count, 8, 8, 3), np.arange(count) % 2), normalize=True)


def test_bytes_come_out_as_channels_last_floats():
    data = photos(6)
    assert data.train.inputs.dtype == torch.uint8
    for augment in (None, ["flip"], EVERYTHING):
        feed = batches(data, seed=0, augment=augment)
        inputs, _ = feed.prepare(next(feed.epoch()))
        assert (inputs.dtype, inputs.shape) == (torch.float32, (4, 3, 8, 8))
        assert inputs.is_contiguous(memory_format=torch.channels_last)
    assert torch.equal(feed.take([5, 0])[0], epoch(batches(data))[0][[5, 0]])


def test_training_never_ends_on_a_batch_of_one():
    data = photos(3)
    assert [batch.total for batch in batches(data, 2, seed=0).epoch()] == [3]
    assert [batch.indices.tolist() for batch in batches(data, 2).epoch()] == [[0, 1], [2]]


def test_order_and_augmentation_depend_on_seed_and_epoch_alone():
    data, state = photos(12), torch.get_rng_state()

    def run(seed, number, start=0):
        return epoch(batches(data, seed=seed, augment=EVERYTHING), number, start)[0]

    assert torch.equal(run(3, 5, start=2), run(3, 5)[8:])
    assert not torch.equal(run(3, 5), run(3, 6))
    assert not torch.equal(run(3, 5), run(4, 5))
    assert torch.equal(torch.get_rng_state(), state)


@settings(max_examples=40)
@given(st.integers(2, 20), st.integers(1, 9), st.integers(2, 4), st.booleans())
def test_the_shards_make_up_the_single_batch(count, size, world_size, is_training):
    data = photos(count)
    options = {"seed": 0, "augment": EVERYTHING} if is_training else {}
    feeds = [
        batches(data, size, rank=rank, world_size=world_size, **options)
        for rank in range(world_size)
    ]
    single, seen = batches(data, size, **options), []
    for batch, *shards in zip(single.epoch(), *(feed.epoch() for feed in feeds), strict=True):
        parts = zip(*map(single.prepare, shards), strict=True)
        for expected, part in zip(single.prepare(batch), parts, strict=True):
            assert torch.allclose(torch.cat(part), expected, atol=1e-6)
        assert {shard.total for shard in shards} == {len(batch.indices)}
        seen += [index for shard in shards for index in shard.indices.tolist()]
    assert sorted(seen) == list(range(count))


@pytest.mark.parametrize("kind", ["classes", "masks", "array"])
def test_streamed_equals_resident(tmp_path, monkeypatch, kind):
    source, output = class_folders(tmp_path / "images"), (2,)
    if kind == "masks":
        for path in source.rglob("*.png"):
            mask = noise(12 + int(path.stem), 16) // 128
            save(tmp_path / "masks" / path.relative_to(source), mask)
        source, output = tmp_path, (2, 8, 8)
    elif kind == "array":
        source = noise(10, 12, 12), np.arange(10) % 2
    resident = load(source, output_shape=output, normalize=True)
    monkeypatch.setenv("ARCHSPEC_DATA_MEMORY", "1kB")
    streamed, state = load(source, output_shape=output, normalize=True), torch.get_rng_state()
    assert (resident.train.streamed, streamed.train.streamed) == (False, True)
    assert streamed.preprocessing == resident.preprocessing
    assert streamed.fingerprint == resident.fingerprint
    feeds = [batches(data, seed=1, augment=EVERYTHING) for data in (resident, streamed)]
    next(feeds[1].epoch())  # an epoch that was left halfway must not leak into the next
    for number, start in ((0, 0), (1, 1)):
        assert all(map(torch.equal, *(epoch(feed, number, start) for feed in feeds)))
    assert all(map(torch.equal, *(feed.take([7, 2]) for feed in feeds)))
    assert torch.equal(torch.get_rng_state(), state)
    feeds[1].close()


def test_a_file_that_vanishes_while_streaming_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("ARCHSPEC_DATA_MEMORY", "0")
    data = load(class_folders(tmp_path))
    assert "read anew each epoch" in data.notes[-1]
    (tmp_path / "b/3.png").unlink()
    feed = batches(data)
    with pytest.raises(ArchspecError, match=r"3\.png: No such file"):
        epoch(feed)
    feed.close()


SCRIPT = """
import multiprocessing, sys
from archspec.data import Batches, DataSettings, load_data

multiprocessing.set_start_method("spawn")
data = load_data(sys.argv[1], DataSettings((3, 200, 200), (2,), validation=0))
feed = Batches(data.train, data.preprocessing, 2)
count = sum(len(batch.inputs) for batch in feed.epoch())
next(feed.epoch())
print(count, *(worker.pid for worker in multiprocessing.active_children()), flush=True)
sys.stdin.read()
"""


def test_spawned_workers_need_no_main_guard_and_end_with_a_killed_trainer(tmp_path, monkeypatch):
    monkeypatch.setenv("ARCHSPEC_DATA_MEMORY", "1MB")
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, tmp_path / "script.py", class_folders(tmp_path / "data")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as trainer:
        count, pid = map(int, trainer.stdout.readline().split())
        assert (count, psutil.pid_exists(pid)) == (10, True)
        trainer.kill()
        trainer.communicate(timeout=60)  # the worker holds the pipe open for as long as it lives


def test_the_memory_allowance(monkeypatch):
    monkeypatch.setenv("ARCHSPEC_DATA_MEMORY", "1.5 gb")
    assert memory_allowance() == 1_500_000_000
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "3")
    assert memory_allowance() == 500_000_000
    monkeypatch.setenv("ARCHSPEC_DATA_MEMORY", "plenty")
    with pytest.raises(ArchspecError, match="no size"):
        memory_allowance()


@pytest.mark.parametrize(
    ("groups", "files", "limit"),
    [
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": "700"}, 700),
        ("0::/", {"memory.max": "max"}, None),
        ("5:cpu:/x\n4:memory:/docker/1", {"memory/memory.limit_in_bytes": "900"}, 900),
    ],
)
def test_a_containers_limit(tmp_path, groups, files, limit):
    named = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (named | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert cgroup_limit(tmp_path) == limit
