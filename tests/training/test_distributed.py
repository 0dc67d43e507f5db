"""Two CPU processes on loopback against one process at the same global batch."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from tests.training.toys import interrupt_at, metrics_of, weights_of, write_stripes

ONE, TWO = Path("one"), Path("two")
NETWORK = """
input: [1, 8, 8]
layers: [{conv: 4}, relu, {maxpool: 2}, {fc: 3}]
train: {data: stripes.npz, epochs: 2, optimizer: sgd, validation: 7, augment: flip}
"""


@pytest.fixture
def words():
    Path("net.yaml").write_text(NETWORK)
    write_stripes("stripes.npz", count=31)
    return ["train", "net.yaml", "--device", "cpu"]


def assert_same_run():
    torch.testing.assert_close(weights_of(TWO), weights_of(ONE))
    one, two = metrics_of(ONE), metrics_of(TWO)
    for key in ("train_loss", "train_accuracy", "validation_loss"):
        assert [e[key] for e in two["epochs"]] == pytest.approx(
            [e[key] for e in one["epochs"]], 1e-4
        )
    for split, scores in one["results"].items():
        assert two["results"][split]["confusion"] == scores["confusion"]
        assert sum(count for *_, count in scores["confusion"]) == scores["samples"]


def test_devices_starts_two_processes(cli, words):
    words += ["--batch-size", "7"]  # shards of 4 and 3, and at last of 2 and 1
    cli(*words, "--out", ONE)
    command = [sys.executable, "-m", "archspec", *words, "--devices", "2", "--out", TWO]
    result = subprocess.run(command, capture_output=True, errors="replace", timeout=120)
    assert result.returncode == 0, result.stderr
    assert "2 processes" in result.stderr
    assert (result.stderr.count("epoch 2/2"), result.stdout.count("test accuracy")) == (1, 1)
    assert_same_run()


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_torchrun_resumes_a_run_even_with_empty_shards(cli, words, monkeypatch):
    words += ["--batch-size", "1"]
    cli(*words, "--out", ONE)
    interrupt_at(monkeypatch, 10)
    assert cli(*words, "--out", TWO)[0] == 130
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    meeting = ["--master-addr", "127.0.0.1", "--master-port", str(port)]
    command = [*torchrun, *meeting, "-m", "archspec", *words, "--resume", TWO]
    subprocess.run(command, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, check=True, timeout=120)
    assert_same_run()
