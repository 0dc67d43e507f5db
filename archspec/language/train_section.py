"""The `train` section of a spec."""

from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    TypeAdapter,
    ValidationError,
)

from archspec.language.augment_section import AugmentSection
from archspec.layers.fields import (
    AnyCase,
    Fraction,
    Natural,
    NonNegativeNumber,
    NotBoolean,
    Number,
    Positive,
    PositiveNumber,
    Record,
    ValueProblem,
    lower_case,
)
from archspec.layers.spelling import suggest

Decay = Annotated[float, Field(ge=0, lt=1), NotBoolean]


class Sgd(Record):
    """Stochastic gradient descent."""

    momentum: Decay = Field(0.9, description="0 gives plain gradient descent.")
    nesterov: bool = Field(False, description="Use Nesterov's momentum.")


class Adam(Record):
    """Adam, with its paper's settings."""

    betas: tuple[Decay, Decay] = Field((0.9, 0.999), description="Decay of the two averages.")
    eps: PositiveNumber = Field(1e-8, description="Added to the denominator.")


class AdamW(Adam):
    """Adam with decoupled weight decay."""

    betas: tuple[Decay, Decay] = Field((0.9, 0.99), description="Decay of the two averages.")


class RmsProp(Record):
    """RMSprop."""

    alpha: Decay = Field(0.99, description="Decay of the average of squared gradients.")
    momentum: Decay = Field(0.0, description="Momentum of the update.")
    eps: PositiveNumber = Field(1e-8, description="Added to the denominator.")


class Constant(Record):
    """The same rate throughout."""


class OneCycle(Record):
    """A straight rise to `lr`, then a straight fall to zero."""

    warmup: Decay = Field(0.25, description="The part of the run that the rise takes.")


class Cosine(Record):
    """Half a cosine from `lr` down to zero."""

    warmup: Decay = Field(0.0, description="The part of the run spent rising to `lr` first.")


class Step(Record):
    """A rate that drops at fixed intervals."""

    every: Positive | None = Field(None, description="Epochs between drops; a third of the run.")
    factor: Fraction = Field(0.1, description="What each drop multiplies the rate by.")


class Choice(Record):
    """One of several names, written alone or as `name: {options}`."""

    @classmethod
    def read(cls, value: Any) -> Any:
        given = value if isinstance(value, dict) else {str(value): {}}
        chosen = {lower_case(key): options for key, options in given.items()}
        if len(chosen) != 1 or not chosen.keys() <= cls.model_fields.keys():
            meant = suggest(str(next(iter(chosen), "")), cls.model_fields)
            hint = f"did you mean {meant}?" if meant and len(chosen) == 1 else None
            raise ValueProblem(f"must be one of {', '.join(cls.model_fields)}", hint)
        return {name: {} if options is None else options for name, options in chosen.items()}

    @property
    def name(self) -> str:
        return next(iter(self.model_fields_set))

    @property
    def options(self) -> Record:
        options: Record = getattr(self, self.name)
        return options


class Optimizer(Choice):
    """The update rule."""

    sgd: Sgd | None = Field(None, description="Stochastic gradient descent.")
    adam: Adam | None = Field(None, description="Adam; weight decay is added to the gradient.")
    adamw: AdamW | None = Field(None, description="Adam with decoupled weight decay.")
    rmsprop: RmsProp | None = Field(None, description="RMSprop.")


class Schedule(Choice):
    """How the learning rate changes during the run."""

    one_cycle: OneCycle | None = Field(None, description="Up to `lr`, then down to zero.")
    cosine: Cosine | None = Field(None, description="Half a cosine from `lr` to zero.")
    step: Step | None = Field(None, description="Drops at fixed intervals.")
    constant: Constant | None = Field(None, description="`lr` throughout.")


class Normalization(Record):
    """Fixed statistics for pixels in [0, 1]: one value, or one for each channel."""

    mean: tuple[Number, ...] = Field(min_length=1, description="Subtracted first.")
    std: tuple[PositiveNumber, ...] = Field(min_length=1, description="Then divided by.")


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _read_normalize(value: Any) -> bool | Normalization:
    try:
        if isinstance(value, dict):
            return Normalization.model_validate({key: _listed(v) for key, v in value.items()})
        return TypeAdapter(bool).validate_python(value)
    except ValidationError:
        hint = "for fixed values, write normalize: {mean: 0.5, std: 0.25}"
        raise ValueProblem("must be true, false, or a mean and a positive std", hint) from None


def _read_freeze(value: Any) -> bool | tuple[str, ...]:
    with suppress(ValidationError):
        return TypeAdapter(bool).validate_python(value)
    if not all(isinstance(names, str) for names in _listed(value)):
        raise ValueProblem("must be true, false or names of layers")
    return tuple(name.strip() for names in _listed(value) for name in names.split(","))


def _fraction_or_count(value: float) -> float:
    if value > 1 and not value.is_integer():
        raise ValueProblem("must be a fraction below 1, or a whole number of samples")
    return value


def _choice(kind: type[Choice]) -> BeforeValidator:
    names: Any = Literal[tuple(kind.model_fields)]
    return BeforeValidator(kind.read, json_schema_input_type=names | kind)


LossName = Literal["cross_entropy", "binary_cross_entropy", "mse", "l1"]


class TrainSection(Record):
    """How `archspec train` trains the network. Every key has a default."""

    data: str | None = Field(
        None, description="A data set's name, or a path relative to the spec's folder."
    )
    fit: Annotated[Literal["resize", "pad", "crop"], AnyCase] = Field(
        "resize", description="How images of another size are brought to the input's."
    )
    epochs: Positive | None = Field(
        None,
        description="Passes over the data. Default: 10, or 5 with `weights`; more for small data.",
    )
    steps: Positive | None = Field(None, description="Batches to train on, in place of `epochs`.")
    batch_size: Positive | None = Field(
        None, description="Samples a step. Default: 128, less for small data or little memory."
    )
    optimizer: Annotated[Optimizer, _choice(Optimizer)] = Field(
        default="adamw",
        validate_default=True,
        description="`sgd`, `adam`, `adamw` or `rmsprop`; with options, `sgd: {momentum: 0.9}`.",
    )
    lr: PositiveNumber | None = Field(
        None, description="The highest learning rate. Default: from the optimiser and the network."
    )
    head_lr: PositiveNumber | None = Field(
        None,
        description="The highest rate of a new head on loaded `weights`. Default: `lr` if given.",
    )
    schedule: Annotated[Schedule, _choice(Schedule)] = Field(
        default="one_cycle",
        validate_default=True,
        description="`one_cycle`, `cosine`, `step` or `constant`; with options, "
        "`step: {every: 30}`.",
    )
    weight_decay: NonNegativeNumber | None = Field(
        None,
        description="Decay of conv and fc weights. Default: 0.1 (adamw), 0.0005 (sgd), else 0.",
    )
    label_smoothing: Decay | None = Field(
        None, description="Share of each label spread over all classes. Default: 0.1 for classes."
    )
    loss: Annotated[LossName, AnyCase] | None = Field(
        None, description="Default: from the last layer and the labels."
    )
    clip: PositiveNumber | None = Field(
        None, description="Scale the gradient down to this norm where it is larger."
    )
    augment: AugmentSection | None = Field(
        None, description="Random changes to the training images, such as `[flip, shift]`."
    )
    normalize: Annotated[
        bool | Normalization,
        PlainValidator(_read_normalize, json_schema_input_type=bool | Normalization),
    ] = Field(
        True,
        description="Standardise with the statistics of the training split, or of loaded "
        "`weights`. `false` leaves pixels in [0, 1]; `{mean, std}` fixes the values.",
    )
    validation: Annotated[NonNegativeNumber, AfterValidator(_fraction_or_count)] | None = Field(
        None,
        description="Training samples to hold out: a fraction or a count. Default: 0.2 where "
        "the data has neither a test nor a validation split, else none.",
    )
    keep: Annotated[Literal["best", "last"], AnyCase] = Field(
        "best", description="Which epoch's weights to keep; `best` is judged on validation data."
    )
    patience: Positive | None = Field(
        None, description="Stop after this many epochs without a better validation result."
    )
    seed: Natural = Field(0, description="Seeds the weights, the order, the split and dropout.")
    weights: str | None = Field(
        None, description="Weights to start from: a file, a run, `hf:REPO` or `torchvision:NAME`."
    )
    freeze: Annotated[
        bool | tuple[str, ...],
        PlainValidator(_read_freeze, json_schema_input_type=bool | str | list[str]),
    ] = Field(False, description="Layers or blocks to hold still; `true` is all but the head.")
    precision: Annotated[Literal["auto", "float32", "bfloat16"], AnyCase] = Field(
        "auto",
        description="`auto` computes in bfloat16 where that is faster; weights stay float32.",
    )
