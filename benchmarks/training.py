"""Training, evaluation and prediction beside plain PyTorch, Lightning, Keras and a tuned loop."""

import os
from collections.abc import Callable
from functools import cache, partial

from benchmarks.bench import Bench, Timed, compare, median, table

_NO_AUGMENTATION = ("--set", "train.augment={}")
_SMALL = ("cifar_small", "--input", "3,64,64", "--set", "classes=2")
_CORES = os.cpu_count() or 1
_WORKERS = sorted({0, min(_CORES // 2, 4), min(_CORES, 8), min(_CORES, 16)})


def _peer(bench: Bench, loop: str, *options: object) -> Callable[[int], Timed]:
    """Runs a PyTorch peer with a number of workers, each number once."""
    script = partial(bench.python, "train_torch.py", loop, "--device", bench.device, *options)
    return cache(lambda workers: script("--workers", workers))


def lenet(bench: Bench) -> None:
    options = ("--model", bench.source("lenet5"), "--mnist", bench.scratch, "--epochs", 3)
    ours = partial(bench.train, "lenet5", bench.mnist, "--epochs", 3)
    plain = _peer(bench, "plain", *options)

    def keras(backend: str) -> Timed:
        arguments = (backend, bench.mnist, bench.device)
        return bench.python("train_keras.py", *arguments, python=bench.keras_python)

    compare(
        "LeNet-5 on MNIST, batch 128",
        "seconds an epoch",
        {
            "archspec": partial(ours, *_NO_AUGMENTATION),
            "archspec, also shifting each digit": ours,
            "tuned by hand": partial(_peer(bench, "tuned", *options), 0),
            "Keras on TensorFlow": partial(keras, "tensorflow"),
            "Keras on JAX": partial(keras, "jax"),
            **{f"plain, `num_workers={count}`": partial(plain, count) for count in _WORKERS},
        },
    )


def accuracy(bench: Bench) -> None:
    for epochs in range(1, 11):
        ours = bench.train("lenet5", bench.mnist, "--epochs", epochs)
        if ours.result["test_accuracy"] >= 0.992:
            break
    options = ("--model", bench.source("lenet5"), "--mnist", bench.scratch, "--epochs", epochs)
    plain = _peer(bench, "plain", *options, "--augment", "--test")(_WORKERS[-1])
    table(
        "LeNet-5 to 99.2% on MNIST, whole process",
        ("", "epochs", "test accuracy", "seconds"),
        [
            (name, epochs, f"{run.result['test_accuracy']:.2%}", run.seconds)
            for name, run in {"archspec": ours, "plain, same recipe": plain}.items()
        ],
    )


def larger(bench: Bench) -> None:
    on_gpu = bench.device == "cuda"
    for spec, count, batch in [
        ("cifar_small", 50_000 if on_gpu else 4096, 128),
        ("resnet18_cifar", 50_000 if on_gpu else 384, 256 if on_gpu else 128),
    ]:
        _on_pictures(bench, spec, count, batch)


def _on_pictures(bench: Bench, spec: str, count: int, batch: int) -> None:
    bench.python("make_pictures.py", arrays := bench.fresh(".npz"), count)
    recipe = ("--epochs", 2, "--batch-size", batch)
    ours = partial(bench.train, spec, arrays, *recipe, "--set", "train.augment=[flip, shift]")
    options = ("--model", bench.source(spec), "--arrays", arrays, *recipe, "--augment")
    workers = _WORKERS[-1] if bench.device == "cuda" else 0  # a CPU's cores are busy computing
    compare(
        f"`{spec}` on {count:,} pictures, batch {batch}, with flips and shifts",
        "seconds an epoch",
        {
            "archspec": ours,
            "archspec in float32": partial(ours, "--set", "train.precision=float32"),
            "plain": lambda: _peer(bench, "plain", *options)(workers),
            "Lightning": lambda: _peer(bench, "lightning", *options)(workers),
        },
    )


def photos(bench: Bench) -> None:
    folder, recipe = bench.photos(1000), ("--epochs", 10, "--batch-size", 32)
    options = ("--model", bench.source(*_SMALL), "--photos", folder, *recipe)
    plain = _peer(bench, "plain", *options)
    best = cache(lambda: min((0, _WORKERS[-1]), key=lambda workers: plain(workers).seconds))
    ours = (*_SMALL[1:], *recipe, *_NO_AUGMENTATION, "--set", "train.validation=0")
    compare(
        "`cifar_small` at 64×64 on 1,000 JPEGs, 10 epochs, whole process",
        "seconds",
        {
            "archspec": lambda: bench.train(_SMALL[0], folder, *ours).seconds,
            "plain": lambda: plain(best()).seconds,
            "Lightning": lambda: _peer(bench, "lightning", *options)(best()).seconds,
        },
    )


def predict(bench: Bench) -> None:
    folder, run = bench.photos(1000), bench.fresh()
    bench.train(_SMALL[0], bench.photos(100), *_SMALL[1:], "--epochs", 1, out=run)
    script = partial(bench.python, "predict.py", bench.device, run, folder)
    source, device = bench.source(*_SMALL), ("--device", bench.device)
    plain = [script("plain", source, workers) for workers in _WORKERS for _ in range(2)]
    ours, single = script("archspec"), next(folder.rglob("*.jpg"))
    compare(
        "`cifar_small` at 64×64 on 1,000 JPEGs, after the imports",
        "seconds",
        {
            "`run.predict`": lambda: ours.result["predict"],
            "`run.evaluate`": lambda: ours.result["evaluate"],
            "plain": lambda: min(timed.result["predict"] for timed in plain),
        },
    )

    def command(*words: object) -> Callable[[], float]:
        return lambda: median(lambda: bench.archspec(*words, *device), 3)

    compare(
        "The same, whole process",
        "seconds",
        {
            "`archspec predict`": command("predict", run, folder),
            "`archspec eval`": command("eval", run, "--data", folder),
            "plain": lambda: min(timed.seconds for timed in plain),
            "`archspec predict` of one photo": command("predict", run, single),
            "`import torch` alone": lambda: median(lambda: bench.python("floor.py", "torch"), 3),
        },
    )


def scaling(bench: Bench) -> None:
    def row(count: int) -> tuple[object, ...]:
        run = bench.train(_SMALL[0], bench.photos(count), *_SMALL[1:], "--epochs", 2)
        return count, run.seconds, run.epoch, run.megabytes

    table(
        "`cifar_small` at 64×64 on more JPEGs, 2 epochs",
        ("JPEGs", "seconds, whole process", "seconds an epoch", "peak MB"),
        map(row, (1000, 10_000)),
    )
