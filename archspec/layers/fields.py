"""The pydantic base and the bounded value types that specs are made of."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

MAX_INTEGER = 2**31 - 1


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
PositiveNumber = Annotated[float, Field(gt=0), NotBoolean]
NonNegativeNumber = Annotated[float, Field(ge=0), NotBoolean]
Fraction = Annotated[float, Field(ge=0, le=1), NotBoolean]
