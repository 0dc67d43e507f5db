import errno
import itertools
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import archspec
from archspec.training import loop
from tests.training.toys import (
    CLASSIFIER,
    interrupt_at,
    metrics_of,
    same_weights,
    stripes,
    write_stripes,
)

WHOLE, BROKEN = Path("whole"), Path("broken")
RECIPE = ["--set", "train.augment=[flip, shift, mixup]", "--set", "train.validation=0.2"]


def history(run):
    metrics = metrics_of(run)
    for epoch in metrics["epochs"]:
        del epoch["train_seconds"]
    return metrics


@pytest.mark.parametrize(("step", "number"), [(4, signal.SIGINT), (5, signal.SIGTERM)])
def test_a_stopped_run_goes_on_to_the_same_end(cli, command, monkeypatch, step, number):
    handler = signal.getsignal(number)
    cli(*command, *RECIPE, "--epochs", 3, "--out", WHOLE)
    interrupt_at(monkeypatch, step, number)
    code, _, err = cli(*command, *RECIPE, "--epochs", 3, "--out", "first place")
    assert (code, "--resume 'first place'" in err) == (130, True)
    assert signal.getsignal(number) is handler
    Path("first place").rename(BROKEN)
    assert metrics_of(BROKEN)["steps"] == step + 1
    assert "unfinished" in cli("eval", BROKEN)[2]
    assert cli(*command, *RECIPE, "--epochs", 3, "--resume", BROKEN)[0] == 0
    assert same_weights(WHOLE, BROKEN)
    assert history(WHOLE) == history(BROKEN)
    assert "finished already" in cli("train", "--resume", BROKEN)[2]


def test_a_full_disk_at_any_write_leaves_a_run_that_resumes_exactly(cli, command, monkeypatch):
    words = [*command, *RECIPE, "--set", "train.steps=4"]
    cli(*words, "--out", WHOLE)
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    replace, resumed = Path.replace, 0
    for fatal in itertools.count():
        writes, run = itertools.count(), Path(f"run{fatal}")

        def failing(self, target, writes=writes, fatal=fatal):
            if next(writes) == fatal:
                raise OSError(errno.ENOSPC, "No space left on device")
            return replace(self, target)

        monkeypatch.setattr(Path, "replace", failing)
        code, _, err = cli(*words, "--out", run)
        if code == 0:
            break
        assert "No space left" in err
        if run.exists():
            resumed += 1
            assert cli("train", "--resume", run, "--device", "cpu")[0] == 0
            assert same_weights(WHOLE, run)
            assert history(WHOLE) == history(run)
    assert resumed > 12
    assert not list(Path().rglob("*partial*"))


def test_a_killed_run_goes_on_to_the_same_weights(cli, command):
    words = [*command, *RECIPE, "--epochs", "40"]
    process = subprocess.Popen([sys.executable, "-m", "archspec", *words, "--out", BROKEN])
    while process.poll() is None and not (BROKEN / "curves.svg").exists():
        time.sleep(0.002)
    process.kill()
    process.wait()
    assert metrics_of(BROKEN)["status"] == "unfinished"
    assert cli("train", "--resume", BROKEN, "--device", "cpu")[0] == 0
    cli(*words, "--out", WHOLE)
    assert same_weights(WHOLE, BROKEN)
    assert {file.name for file in WHOLE.iterdir()} == {file.name for file in BROKEN.iterdir()}


def test_resuming_refuses_another_recipe_or_other_data(cli, command, monkeypatch):
    interrupt_at(monkeypatch, 1)
    cli(*command, "--epochs", 2, "--out", BROKEN)
    resume = ["train", "--resume", BROKEN]
    assert "cannot change epochs" in cli(*resume, "--epochs", 9)[2]
    Path("net.yaml").write_text(CLASSIFIER.replace("0.1", "0.2"))
    assert "cannot change the layers" in cli(*resume, "net.yaml")[2]
    Path("stripes.npz").rename("moved.npz")
    write_stripes("stripes.npz", count=63)
    assert "the data is not that" in cli(*resume)[2]
    checkpoint = BROKEN / "checkpoint.safetensors"
    whole = checkpoint.read_bytes()
    checkpoint.write_bytes(whole[:-9])
    assert "damaged: checkpoint" in cli(*resume, "--data", "moved.npz")[2]
    checkpoint.write_bytes(whole)
    assert cli(*resume, "--data", "moved.npz")[0] == 0


def test_a_regression_on_arrays_resumes_from_python(train, monkeypatch):
    x, y = stripes()
    text, data = CLASSIFIER.replace("$classes", "1"), (x, 1000.5 + y)
    whole = train(text, data, epochs=2, loss="mse")
    interrupt_at(monkeypatch, 3)
    with pytest.raises(KeyboardInterrupt):
        train(text, data, epochs=2, loss="mse", out=BROKEN)
    assert json.loads((BROKEN / "run.json").read_text())["target_mean"] == pytest.approx(
        [1001.5], 1e-3
    )
    with pytest.raises(archspec.ArchspecError, match="same data again"):
        archspec.train(resume=BROKEN)
    archspec.train(resume=BROKEN, data=data, device="cpu", quiet=True)
    assert same_weights(whole.path, BROKEN)


def test_a_run_killed_before_it_had_a_folder_starts_from_its_command(cli, command):
    cli(*command, "--epochs", 1, "--out", WHOLE)
    assert "no run yet" in cli(*command, "--epochs", 1, "--resume", BROKEN)[2]
    assert same_weights(WHOLE, BROKEN)
