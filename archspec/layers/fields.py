"""The pydantic base and the bounded value types that specs are made of."""

import re
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator, WithJsonSchema

MAX_INTEGER = 2**31 - 1
LARGEST_FLOAT = 1e38  # float32 holds no more


class Record(BaseModel):
    """A frozen mapping with known keys. Validators are built on first use, to start fast."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,
        allow_inf_nan=False,
    )


def _refuse_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


def lower_case(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


NotBoolean = BeforeValidator(_refuse_boolean)
AnyCase = BeforeValidator(lower_case)

Positive = Annotated[int, Field(ge=1, le=MAX_INTEGER), NotBoolean]
Natural = Annotated[int, Field(ge=0, le=MAX_INTEGER), NotBoolean]
Number = Annotated[float, NotBoolean]
Float32 = Annotated[Number, Field(ge=-LARGEST_FLOAT, le=LARGEST_FLOAT)]
PositiveNumber = Annotated[float, Field(gt=0), NotBoolean]
NonNegativeNumber = Annotated[float, Field(ge=0), NotBoolean]
Fraction = Annotated[float, Field(ge=0, le=1), NotBoolean]


class ValueProblem(ValueError):
    """A value that a field refuses, with a hint where there is a better one than the field's."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.hint = hint


def whole_number(value: Any, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | float) or value != int(value):
        raise ValueProblem("must be a whole number")
    if value < least:
        raise ValueProblem(f"must be at least {least}")
    if value > MAX_INTEGER:
        raise ValueProblem(f"must be at most {MAX_INTEGER:,}")
    return int(value)


def per_axis(value: Any, least: int) -> int | tuple[int, ...]:
    if isinstance(value, list | tuple) and value:
        return tuple(whole_number(item, least) for item in value)
    if isinstance(value, str):
        numbers = re.findall(r"\d+", value)
        hint = f"write [{', '.join(numbers)}]" if len(numbers) > 1 else None
        raise ValueProblem("must be a whole number, or a list with one for each axis", hint)
    return whole_number(value, least)


def integer_schema(least: int) -> dict[str, Any]:
    return {"type": "integer", "minimum": least}


def per_axis_schema(least: int) -> list[dict[str, Any]]:
    one = integer_schema(least)
    return [one, {"type": "array", "items": one, "minItems": 1, "maxItems": 3}]


Sizes = Annotated[
    int | tuple[int, ...],
    PlainValidator(lambda value: per_axis(value, 1)),
    WithJsonSchema({"anyOf": per_axis_schema(1)}),
]
Offsets = Annotated[
    int | tuple[int, ...],
    PlainValidator(lambda value: per_axis(value, 0)),
    WithJsonSchema({"anyOf": per_axis_schema(0)}),
]
