"""A settings class as flags."""

from typing import Any

from pydantic import BaseModel, create_model, model_validator

from islands.runner.settings import Placement


class _Unchecked(BaseModel):
    """The settings class checks the values later, once they have joined any others, and in its own words."""

    @model_validator(mode="wrap")
    @classmethod
    def _keep(cls, values: Any, handler: Any) -> Any:
        return cls.model_construct(**values) if isinstance(values, dict) else values


def flags_for(settings: type[BaseModel]) -> Any:
    fields: dict[str, Any] = {name: (field.annotation, field) for name, field in settings.model_fields.items()}
    return create_model(f"{settings.__name__}Flags", __base__=_Unchecked, **fields)


def given(flags: Any) -> dict[str, Any]:
    """The values that stand on the command line."""
    return {name: getattr(flags, name) for name in getattr(flags, "model_fields_set", ())}


PlacementFlags = flags_for(Placement)
