"""Telling the user what the data is and what was done to it."""

from archspec.data.machine import MEMORY_VARIABLE, memory_allowance
from archspec.data.preprocessing import Preprocessing
from archspec.data.sources.samples import Role
from archspec.data.split import Split, Survey
from archspec.data.wording import counted, dimensions, megabytes

_ADJECTIVES: dict[Role, str] = {"train": "training", "validation": "validation", "test": "test"}


def _joined(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def noun(preprocessing: Preprocessing) -> str:
    return "images" if preprocessing.is_image else "samples"


def summary(name: str, splits: dict[Role, Split], preprocessing: Preprocessing) -> str:
    sizes = [
        f"{len(splits[role]):,} {word}" for role, word in _ADJECTIVES.items() if role in splits
    ]
    classes = counted(len(preprocessing.classes), "class", "classes")
    targets = {
        "classes": classes,
        "masks": f"masks of {classes}",
        "numbers": f"targets of {dimensions(preprocessing.target_shape)} numbers",
        "none": "each its own target",
    }[preprocessing.target]
    if preprocessing.target_shape == (1,):
        targets = "one number to predict"
    return f"{name}: {_joined(sizes)} {noun(preprocessing)}, {targets}"


def reading_notes(survey: Survey, preprocessing: Preprocessing) -> list[str]:
    fitting, notes = preprocessing.fitting, []
    sizes = {size for _, size in survey.forms}
    channels = max((count for count, _ in survey.forms), default=fitting.channels)
    if len(sizes) == 1:
        (size,) = sizes
        subject = f"The {dimensions(size)} {noun(preprocessing)}"
        steps = fitting.steps(channels, size)
    else:
        subject = f"The {noun(preprocessing)}, of {len(sizes):,} sizes,"
        steps = [fitting.step_for_any_size(), *fitting.channel_steps(channels)]
    if preprocessing.sample_shape != preprocessing.input_shape:
        steps.append(f"flattened to {dimensions(preprocessing.input_shape)} values")
    if steps:
        notes.append(f"{subject} are {_joined(steps)}.")
    if preprocessing.void:
        notes.append(f"Mask pixels of the value {preprocessing.void} belong to no class.")
    if survey.streamed_bytes:
        notes.append(
            f"{megabytes(survey.streamed_bytes)} of decoded data is read anew each epoch, as "
            f"{megabytes(memory_allowance())} of memory is allowed ({MEMORY_VARIABLE} sets that)."
        )
    return notes
