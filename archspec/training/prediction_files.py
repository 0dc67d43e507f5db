"""Predictions as text, JSON, CSV, PNG files and feature arrays."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from archspec.files import replacing
from archspec.language.diagnostics import printable
from archspec.training.prediction import Prediction
from archspec.views.formats import csv_text
from archspec.views.table import align

Row = dict[str, Any]


def is_picture(place: Path) -> bool:
    return place.suffix.lower() == ".png"


def rows(
    predictions: Iterable[Prediction], target_names: Sequence[str], place: Path
) -> Iterator[Row]:
    """The JSON form of each prediction. Masks and images are written to `place` on the way."""
    taken: set[str] = set()
    for prediction in predictions:
        row: Row = {"file": prediction.file}
        if prediction.image:
            path = place if is_picture(place) else place / _image_name(prediction.file, taken)
            with replacing(path) as scratch:
                prediction.image.save(scratch, "png")
            row["output"] = str(path)
        elif prediction.values is not None:
            row["values"] = prediction.values
            row |= {"names": list(target_names)} if target_names else {}
        else:
            row |= {"label": prediction.label, "probability": prediction.probability}
            if len(prediction.top) > 1:
                row["top"] = [{"label": label, "probability": p} for label, p in prediction.top]
        yield row


def _image_name(source: str, taken: set[str]) -> str:
    """Never the name of a picture or of its true mask, and each name once, whatever its case."""
    stem = PurePath(source).stem
    name = f"{stem}.predicted.png"
    for number in count(len(taken) + 1):
        if name.casefold() not in taken:
            break
        name = f"{stem}-{number}.predicted.png"
    taken.add(name.casefold())
    return name


def _cells(row: Row) -> list[tuple[str, Any]]:
    """A row's headings and values, flat."""
    cells = [(key, value) for key, value in row.items() if not isinstance(value, list)]
    for rank, other in enumerate(row.get("top", ())[1:], 2):
        cells += [(f"{key}_{rank}", value) for key, value in other.items()]
    values = np.ravel(row.get("values", ())).tolist()
    numbered = ["value"] if len(values) == 1 else [f"value_{n + 1}" for n in range(len(values))]
    return [*cells, *zip(row.get("names", numbered), values, strict=True)]


def as_json(results: list[Row]) -> str:
    return json.dumps(results, indent=2)


def as_csv(results: list[Row]) -> str:
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(csv_text(heading) for heading, _ in _cells(results[0]))
    for row in results:
        writer.writerow(
            csv_text(_encodable(value)) if isinstance(value, str) else f"{value:.7g}"
            for _, value in _cells(row)
        )
    return output.getvalue().removesuffix("\n")


def _encodable(name: str) -> str:
    """A file's name can hold bytes that are no text."""
    return name.encode(errors="backslashreplace").decode()


def as_text(results: list[Row]) -> str:
    def shown(row: Row, value: Any) -> str:
        if isinstance(value, str):
            return printable(value)
        return f"{value:6.1%}" if "label" in row else f"{value:.6g}"

    return "\n".join(align([[shown(row, value) for _, value in _cells(row)] for row in results]))


def write_features(path: Path, names: list[str], features: np.ndarray[Any, Any]) -> None:
    """`folders` has the name of each file's folder: its label, where the data is class folders."""
    folders = [Path(name).absolute().parent.name for name in names]
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, features=features, files=np.array(names), folders=np.array(folders))
