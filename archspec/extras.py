"""Optional packages, and the command that installs a missing one."""

from importlib.util import find_spec

from archspec.errors import ArchspecError

# The extras of pyproject.toml. Each package is installed and imported under the same name.
EXTRAS = {
    "keras": ("keras",),
    "onnx": ("onnx", "onnxruntime", "onnxscript"),
    "tensorboard": ("tensorboard",),
    "timm": ("timm",),
}


def require_extra(extra: str, purpose: str) -> None:
    """Raises ArchspecError unless the extra is installed. `purpose` is what needs it."""
    if missing := [package for package in EXTRAS[extra] if find_spec(package) is None]:
        # Naming the packages works wherever archspec came from: a clone, a git URL or a wheel.
        raise ArchspecError(
            f"{purpose} needs the optional {extra} extra, which is not installed",
            f"python -m pip install {' '.join(missing)}",
        )
