"""Loading data to train on, and data to evaluate a finished run on."""

import hashlib
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from archspec.data import report
from archspec.data.holdout import USUAL_FRACTION, hold_out
from archspec.data.planning import describe_inputs, given_moments
from archspec.data.preprocessing import DataSettings, Preprocessing, TargetKind
from archspec.data.sources import read_source, stored_name
from archspec.data.sources.samples import Role, Samples, Source, Wanted
from archspec.data.split import Split, Survey, build_splits
from archspec.data.targets import (
    class_labels,
    describe_targets,
    may_reconstruct,
    target_kind,
)
from archspec.data.wording import dimensions
from archspec.errors import ArchspecError


@dataclass(frozen=True)
class Data:
    """A data set, checked and fitted to one network."""

    train: Split
    validation: Split | None
    test: Split | None
    preprocessing: Preprocessing
    # The name or absolute path that finds the data again; None for Python objects.
    source: str | None
    summary: str
    notes: tuple[str, ...]
    # Changes with the labels, the number of samples or their statistics, but not with their place.
    fingerprint: str


def load_data(source: Any, settings: DataSettings, progress: bool = True) -> Data:
    """Read a named set, a path or Python objects, and fit the samples to a network."""
    location = stored_name(source)
    shape = settings.input_shape
    needs_labels = not may_reconstruct(settings)
    wanted = Wanted(math.prod(shape), settings.output_shape[0], len(shape) - 1, needs_labels)
    found = read_source(source, wanted, progress)
    samples = _training_samples(found)
    kind = target_kind(found, samples, settings)
    preprocessing = Preprocessing.model_validate(
        describe_inputs(found, samples, settings) | describe_targets(found, samples, kind, settings)
    )
    found = _with_validation(_labelled(found, kind), kind, settings.validation, settings.seed)
    notes = list(found.notes)
    if kind == "none" and samples.labels is not None:
        notes.append("The labels are not used, as the network's output is shaped like its input.")
    normalize = settings.normalize
    if (
        isinstance(normalize, tuple)
        and preprocessing.is_image
        and preprocessing.values == "numbers"
    ):
        normalize = True
        notes.append(
            "The values are not pixels, which the given mean and std are for, "
            "so they are standardised with their own."
        )
    moments = given_moments(normalize, preprocessing.sample_shape[0])
    splits, survey = build_splits(found, preprocessing, progress, measure=True)
    assert survey.moments is not None
    _check_maps_line_up(survey, preprocessing)
    if normalize is True:
        measured = {"mean": survey.moments.mean, "std": survey.moments.std}
        moments = {name: tuple(values.tolist()) for name, values in measured.items()}
    preprocessing = preprocessing.model_copy(update=moments)
    return Data(
        splits["train"],
        splits.get("validation"),
        splits.get("test"),
        preprocessing,
        location,
        report.summary(found.name, splits, preprocessing),
        (*notes, *report.reading_notes(survey, preprocessing)),
        _fingerprint(splits, survey, preprocessing),
    )


def wanted_by(preprocessing: Preprocessing, needs_labels: bool) -> Wanted:
    outputs = preprocessing.target_shape or (len(preprocessing.classes),)
    return Wanted(
        math.prod(preprocessing.input_shape),
        outputs[0],
        len(preprocessing.sample_shape) - 1,
        needs_labels,
        preprocessing.columns,
        preprocessing.target_names,
    )


def load_evaluation(
    source: Any,
    preprocessing: Preprocessing,
    hold_out: tuple[float | None, int] | None = None,
    progress: bool = True,
) -> Split:
    """The test data, else the validation data, else all, under a run's classes and preprocessing.

    For the run's own data, `hold_out` is its `validation` and `seed`, which find the same part.
    """
    kind = preprocessing.target
    if hold_out is None:
        stored_name(source)  # refuses a name that is also a folder
    found = _labelled(read_source(source, wanted_by(preprocessing, kind != "none"), progress), kind)
    if hold_out is not None:
        found = _with_validation(found, kind, *hold_out)
    roles: tuple[Role, ...] = ("test", "validation", "train", "all")
    role = next(role for role in roles if role in found.splits)
    chosen = replace(found, splits={role: found.splits[role]})
    return build_splits(chosen, preprocessing, progress)[0][role]


def _training_samples(source: Source) -> Samples:
    samples = source.splits.get("train") or source.splits.get("all")
    if samples is None:
        raise ArchspecError(
            f"{source.name} has {' and '.join(source.splits)} data, but none for training",
            "add a split named train",
        )
    return samples


def _labelled(source: Source, kind: TargetKind) -> Source:
    """Without the splits that lack labels, such as a competition's test data."""
    if kind == "none":
        return source
    splits = {role: part for role, part in source.splits.items() if part.labels is not None}
    if not splits:
        raise ArchspecError(
            f"{source.name} has no labels to compare with", "`archspec predict` labels new data"
        )
    unused = [role for role in source.splits if role not in splits]
    notes = [f"The {role} data has no labels, so it is not used." for role in unused]
    return replace(source, splits=splits, notes=source.notes + notes)


def _with_validation(source: Source, kind: TargetKind, amount: float | None, seed: int) -> Source:
    samples = _training_samples(source)
    splits, notes = dict(source.splits), list(source.notes)
    splits.pop("all", None)
    splits["train"] = samples
    if amount is None and len(splits) == 1:
        amount = USUAL_FRACTION
    if amount and "validation" in splits:
        notes.append("The data has its own validation split, so nothing more is held out.")
    elif amount:
        labels = samples.labels if kind == "classes" else None
        strata = None if labels is None else class_labels(labels)
        splits["train"], held = hold_out(samples, strata, amount, seed)
        if held is not None:
            splits["validation"] = held
            manner = "at random" if strata is None else "from each class in proportion"
            notes.append(
                f"{len(held):,} of {len(samples):,} are held out for validation, {manner}."
            )
    return replace(source, splits=splits, notes=notes)


def _check_maps_line_up(survey: Survey, preprocessing: Preprocessing) -> None:
    """Target maps of numbers are taken as they are, so their samples may be scaled but not cut."""
    size = preprocessing.sample_shape[1:]
    moved = [own for _, own in survey.forms if preprocessing.fitting.scaled(own) != size]
    if len(preprocessing.target_shape) > 1 and moved:
        raise ArchspecError(
            f"fit: {preprocessing.fit} would move the {dimensions(moved[0])} samples "
            "against their target maps",
            "use fit: resize, or an input of the samples' size",
        )


def _fingerprint(splits: dict[Role, Split], survey: Survey, preprocessing: Preprocessing) -> str:
    assert survey.moments is not None
    digest = hashlib.sha256(ascii(preprocessing.classes).encode())
    # Single precision hides the last bits, in which two machines may differ.
    digest.update(np.array([survey.moments.mean, survey.moments.std], np.float32).tobytes())
    for role, split in sorted(splits.items()):
        digest.update(f"{role} {len(split)} {split.class_counts}".encode())
        if split.targets is not None:
            digest.update(split.targets.numpy().tobytes())
    return digest.hexdigest()[:16]
