"""Settings of the core stages. Nothing here imports torch, so a project can be read quickly."""

from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Literal, get_args, get_origin

from hpd_core.errors import InputError

View = Literal["top"]


def setting(default: object, meaning: str, limits: tuple[float, float] | None = None) -> Any:
    """A field of a `Settings` class. The reference page is made from these."""
    return field(default=default, metadata={"meaning": meaning, "limits": limits})


@dataclass(frozen=True)
class Settings:
    """Refuses values outside a field's limits or choices."""

    __pydantic_config__: ClassVar = {"extra": "forbid"}

    def __post_init__(self) -> None:
        for spec in fields(self):
            value, limits = getattr(self, spec.name), spec.metadata.get("limits")
            if limits and not limits[0] <= value <= limits[1]:
                allowed = limits[0] if limits[0] == limits[1] else f"between {limits[0]} and {limits[1]}"
                raise InputError(f"{spec.name} is {value}, and must be {allowed}.")
            if get_origin(spec.type) is Literal and value not in get_args(spec.type):
                raise InputError(f"{spec.name} is {value!r}, and must be {' or '.join(get_args(spec.type))}.")
