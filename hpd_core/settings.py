"""Settings of the core stages. Nothing here imports torch, so a project can be read quickly."""

from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Literal, get_args, get_origin

from hpd_core.errors import InputError
from hpd_core.part_tree import PartTree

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


@dataclass(frozen=True)
class ModelSettings(Settings):
    view: View = setting("top", "Where the camera is. Only `top` (from above) is supported.")
    animals: int = setting(1, "Animals in each picture.", (1, 1))
    roots: int = setting(8, "Parts at the top of the tree.", (1, 32))
    levels: int = setting(2, "Depth of the tree. Each part above the last level has two children.", (1, 5))
    width: int = setting(16, "Channels in the encoder's first layer.", (4, 128))
    crop_size: int = setting(64, "Side of the crop that the encoder sees, in pixels. A multiple of 8.", (32, 256))
    crop_span: float = setting(1.35, "Side of that crop in body lengths.", (1.1, 3))

    def __post_init__(self) -> None:
        super().__post_init__()
        leaves = self.roots * 2 ** (self.levels - 1)
        if leaves % 2 or not 8 <= leaves <= 64:
            raise InputError(f"roots and levels give {leaves} parts in the last level; it needs an even 8 to 64.")
        if self.crop_size % 8:
            raise InputError(f"crop_size is {self.crop_size}, and must be a multiple of 8.")

    @property
    def tree(self) -> PartTree:
        return PartTree(self.roots, self.levels)

    @property
    def bytes_per_frame(self) -> int:
        """An estimate of the working memory per frame of a training batch. It has not been measured on a GPU."""
        return self.crop_size**2 * (60 * self.width + 40 * len(self.tree))


@dataclass(frozen=True)
class TrainingSettings(Settings):
    frames: int = setting(2000, "The most frames to train on, shared equally among the recordings.", (50, 50_000))
    steps: int = setting(2400, "Training steps of the part model.", (20, 10_000_000))
    batch_size: int = setting(
        0, "Frames in a step. 0 means 8 on a CPU, and up to 64 on a GPU, as its memory allows.", (0, 4096)
    )
    learning_rate: float = setting(0.008, "The peak of the one-cycle schedule.", (1e-6, 1))
    seed: int = setting(0, "Seed of the starting weights and of every random draw.", (0, 2**32 - 1))
