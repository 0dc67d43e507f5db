"""The `train.augment` section of a spec."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, GetJsonSchemaHandler, model_validator

from archspec.layers.fields import MAX_INTEGER, AnyCase, Record


def _switch(on: Any, off: Any = 0.0) -> BeforeValidator:
    """Read `true` as the usual strength and `false` as none."""
    return BeforeValidator(lambda value: on if value is True else off if value is False else value)


_Length = Annotated[float, Field(ge=0, le=MAX_INTEGER)]
_Flip = Annotated[Literal["none", "horizontal", "vertical", "both"], AnyCase]


class AugmentSection(Record):
    """Random changes to the training samples: a list of names, or a mapping with strengths."""

    flip: Annotated[_Flip, _switch("horizontal", "none")] = Field(
        "none", description="Mirror half of the samples. `true` is horizontal."
    )
    shift: Annotated[_Length, _switch(0.125)] = Field(
        0.0, description="The largest shift: pixels, or below 1 a part of the side. `true` is 1/8."
    )
    crop: Annotated[float, Field(ge=0, le=1), _switch(0.35)] = Field(
        0.0, description="The least part of the area in a random resized crop. `true` is 0.35."
    )
    rotate: Annotated[float, Field(ge=0, le=180), _switch(15.0)] = Field(
        0.0, description="The largest turn either way, in degrees. `true` is 15."
    )
    cutout: Annotated[_Length, _switch(0.25)] = Field(
        0.0, description="The hole's side: pixels, or below 1 a part of the side. `true` is 1/4."
    )
    mixup: Annotated[float, Field(ge=0, le=100), _switch(0.2)] = Field(
        0.0, description="Alpha of the Beta distribution that blends two samples. `true` is 0.2."
    )

    @model_validator(mode="before")
    @classmethod
    def _names_to_mapping(cls, value: Any) -> Any:
        if value is False or value == "none":
            return {}
        if value is True:
            raise ValueError("must name the changes, such as [flip, shift]")
        if not isinstance(value, str | list | tuple):
            return value
        strengths: dict[Any, Any] = {}
        for entry in [value] if isinstance(value, str) else value:
            if not isinstance(entry, str | dict):
                raise ValueError(f"must list names from {', '.join(cls.model_fields)}")
            named = {entry.lower(): True} if isinstance(entry, str) else entry
            for name in named.keys() & strengths.keys():
                raise ValueError(f"lists {name} twice")
            strengths |= named
        return strengths

    @classmethod
    def __get_pydantic_json_schema__(
        cls, core_schema: Any, handler: GetJsonSchemaHandler
    ) -> dict[str, Any]:
        """The schema of all the spellings that the validators take."""
        mapping = handler.resolve_ref_schema(handler(core_schema))
        switches = {
            key: {"anyOf": [strength, {"type": "boolean"}], "description": strength["description"]}
            for key, strength in mapping["properties"].items()
        }
        strengths = mapping | {"properties": switches}
        name = {"enum": list(cls.model_fields)}
        listed = {"type": "array", "items": {"anyOf": [name, strengths]}}
        return {"anyOf": [strengths, listed, name, {"enum": [False, "none"]}]}

    @property
    def active(self) -> tuple[str, ...]:
        """The names of the changes that are turned on."""
        return tuple(name for name, strength in self if strength not in (0, "none"))
