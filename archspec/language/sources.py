"""Finding a spec, among the user's files or the bundled ones, and reading its text."""

from pathlib import Path

from archspec.errors import ArchspecError
from archspec.files import decode_text
from archspec.language.diagnostics import Place, Problem, Source
from archspec.language.limits import MAX_BYTES
from archspec.layers.spelling import suggest

SUFFIXES = (".yaml", ".yml")
_PACKAGE = Path(__file__).parents[1]
# Inside the package in a wheel, and beside it in a checkout.
BUNDLED = next(
    (folder for folder in [_PACKAGE / "architectures"] if folder.is_dir()),
    _PACKAGE.parent / "architectures",
)


def bundled_specs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUNDLED.glob("*.yaml"))}


def is_bundled(path: Path) -> bool:
    return path.parent == BUNDLED


def find_spec(name: str | Path) -> Path:
    """A file, or a run folder's spec. A bare name that is no file here may be a bundled spec."""
    path = Path(name).expanduser()
    if path.exists() and not path.is_dir():
        return path
    stem = path.stem if path.suffix.lower() in SUFFIXES else path.name
    spellings = [path.parent / f"{stem}{suffix}" for suffix in SUFFIXES]
    for candidate in (path / "spec.yaml", *spellings):
        if candidate.is_file():
            return candidate
    if str(name) == path.name and stem in bundled_specs():
        return bundled_specs()[stem]
    if path.is_dir():
        raise ArchspecError(f"{name} is a folder, not a spec", "name a .yaml file or a run folder")
    nearby = {
        file.stem: str(file) for suffix in SUFFIXES for file in path.parent.glob(f"*{suffix}")
    }
    choices = {stem: stem for stem in bundled_specs()} | nearby
    meant = suggest(stem, choices)
    hint = f"did you mean {choices[meant]}?" if meant else "archspec list shows the bundled specs"
    raise ArchspecError(f"there is no spec {name}", hint)


def read_source(path: Path) -> Source:
    """Raises Problem for what is not a spec's text, and ArchspecError if it cannot be opened."""
    name = path.name if is_bundled(path) else str(path)
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ArchspecError(f"cannot read {path}: {error.strerror}") from None
    check_size(len(data), name)
    try:
        return Source(name, decode_text(data))
    except UnicodeDecodeError as error:
        before = Source(name, data[: error.start].decode(errors="replace")).lines
        place = Place(Source(name, data.decode(errors="replace")), len(before), len(before[-1]) + 1)
        message = "this file is not UTF-8 or UTF-16 text"
        raise Problem("encoding", message, "save it again with the encoding UTF-8", place) from None


def check_size(size: int, name: str) -> None:
    if size > MAX_BYTES:
        message = f"the spec is larger than {MAX_BYTES // 10**6} MB"
        hint = "use blocks and repeat for what recurs; weights belong in a file of their own"
        raise Problem("limit", message, hint, Place(Source(name, "")))
