"""The `train` section of a spec."""

from typing import Annotated, Literal

from pydantic import Field

from archspec.layers.fields import AnyCase, Positive, PositiveNumber, Record


class TrainSection(Record):
    """How `archspec train` trains the network."""

    data: str | None = Field(None, description="A data set's name, or a path.")
    fit: Annotated[Literal["resize", "pad", "crop"], AnyCase] = "resize"
    epochs: Positive | None = None
    batch_size: Positive = 128
    optimizer: Annotated[Literal["sgd", "adam", "adamw", "rmsprop"], AnyCase] = "adamw"
    lr: PositiveNumber | None = None
