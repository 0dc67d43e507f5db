"""Every command and API call, on a small and a large input."""

from pathlib import Path

from benchmarks.bench import Bench, table

_SMALL, _LARGE = "fashion_small", "densenet121"
_MODELS = {_SMALL: "squeezenet1_0", _LARGE: "densenet201"}


def commands(bench: Bench) -> None:
    def times(spec: str, photos: Path) -> dict[str, float]:
        run, photo, device = bench.fresh(), next(photos.rglob("*.jpg")), ("--device", bench.device)
        forms = {
            "check": ("check", spec),
            "check --explain": ("check", spec, "--explain"),
            "diff": ("diff", spec, "resnet50"),
            "list": ("list",),
            "new": ("new", spec, "-o", bench.fresh(".yaml")),
            "schema": ("schema",),
            "draw": ("draw", spec, "-o", bench.fresh(".svg")),
            "draw, PNG": ("draw", spec, "-o", bench.fresh(".png")),
            "draw, HTML": ("draw", spec, "-o", bench.fresh(".html")),
            "train, 1 epoch": (
                "train",
                spec,
                "--data",
                photos,
                "--epochs",
                1,
                "--out",
                run,
                *device,
            ),
            "eval": ("eval", run, "--data", photos, *device),
            "predict": ("predict", run, photos, *device),
            "features": ("features", run, photo, "-o", bench.fresh(".png")),
            "export, PyTorch": ("export", spec, "--to", "pytorch", "-o", bench.fresh(".py")),
            "export, Keras": ("export", spec, "--to", "keras", "-o", bench.fresh(".py")),
            "export, ONNX": ("export", run, "--to", "onnx", "-o", bench.fresh(".onnx")),
            "import": ("import", f"torchvision:{_MODELS[spec]}", "-o", bench.fresh(".yaml")),
        }
        return {name: bench.archspec(*words).seconds for name, words in forms.items()}

    _show("Commands, seconds for the whole process", *(times(s, bench.photos(40)) for s in _MODELS))


def api(bench: Bench) -> None:
    photos = bench.photos(40)
    times = [
        bench.python("calls.py", s, photos, bench.fresh(), bench.device).result for s in _MODELS
    ]
    _show("API calls, ms for the first call, after `import torch`", *times)


def _show(title: str, small: dict[str, float], large: dict[str, float]) -> None:
    rows = [(f"`{name}`", small[name], large[name]) for name in small]
    table(title, ("", f"`{_SMALL}`", f"`{_LARGE}`"), rows)
