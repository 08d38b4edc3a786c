"""A settings class as flags."""

from collections.abc import Mapping
from typing import Annotated, Any

from cyclopts import Group, Parameter
from pydantic import BaseModel, create_model, model_validator
from pydantic.fields import FieldInfo

from islands.runner.settings import Placement


class _Unchecked(BaseModel):
    """The settings class checks the values later, once they have joined any others, and in its own words."""

    @model_validator(mode="wrap")
    @classmethod
    def _keep(cls, values: Any, handler: Any) -> Any:
        return cls.model_construct(**values) if isinstance(values, dict) else values


def flags_for(fields: Mapping[str, FieldInfo], groups: Mapping[str, Group] | None = None) -> Any:
    """`groups` gives the heading under which each stands in the help."""
    declared: dict[str, Any] = {
        name: (Annotated[field.annotation, Parameter(group=groups[name])] if groups else field.annotation, field)
        for name, field in fields.items()
    }
    return create_model("Flags", __base__=_Unchecked, **declared)


def given(flags: Any) -> dict[str, Any]:
    """The values that stand on the command line."""
    return {name: getattr(flags, name) for name in getattr(flags, "model_fields_set", ())}


PlacementFlags = flags_for(Placement.model_fields)
