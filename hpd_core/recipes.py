"""Named sets of values for the one model and its training."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

from hpd_core.errors import InputError
from hpd_core.settings import ModelSettings, TrainingSettings

PLAIN_STEPS, HARD_STEPS = 2400, 4500
ABLATIONS = ("baseline", "baseline-swapping", "baseline-rgb", "pd", "hpd")


@dataclass(frozen=True)
class Recipe:
    shape: ModelSettings = field(default_factory=ModelSettings)
    training: TrainingSettings = field(default_factory=TrainingSettings)

    def __post_init__(self) -> None:
        shape, training = self.shape, self.training
        if not training.steps:
            steps = PLAIN_STEPS if shape.plain else HARD_STEPS
            object.__setattr__(self, "training", replace(training, steps=steps))
        if training.objective == "thesis":
            return
        if shape.appearance == "learned":
            raise InputError("appearance is learned, which only the thesis objective trains. Use colour, or that one.")
        if shape.view == "top" and (shape.leaves % 2 or not 8 <= shape.leaves <= 64):
            raise InputError(f"roots and levels give {shape.leaves} parts in the last level; it needs an even 8 to 64.")

    @property
    def values(self) -> dict[str, Any]:
        return asdict(self.shape) | asdict(self.training)

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "Recipe":
        """From settings of either group."""
        shape = {spec.name: values[spec.name] for spec in fields(ModelSettings) if spec.name in values}
        return cls(ModelSettings(**shape), TrainingSettings(**{key: values[key] for key in values if key not in shape}))

    def changed(self, **values: Any) -> "Recipe":
        return self.of(self.values | values)


def ablations(recipe: Recipe) -> dict[str, Recipe]:
    """The five rows of the thesis's Table 4.2, each with as many leaves as `recipe`."""
    shape, training = recipe.shape, recipe.training
    pd = recipe.changed(roots=shape.leaves, levels=1, appearance="colour", swapping=True, equivariance_weight=0)
    # The thesis gives no weight for this term. Tied to the hierarchy's, it keeps in scale with the reconstruction.
    rgb = pd.changed(swapping=False, equivariance_weight=training.equivariance_weight or 10 * training.hierarchy_weight)
    hpd = pd.changed(roots=min(shape.roots, (shape.leaves + 1) // 2), levels=max(shape.levels, 2))
    rows = rgb.changed(appearance="learned"), pd.changed(appearance="learned"), rgb, pd, hpd
    return dict(zip(ABLATIONS, rows, strict=True))


_THESIS = {
    "view": "fixed",
    "colour": True,
    "networks": "thesis",
    "roots": 5,
    "width": 64,
    "crop_size": 128,
    "objective": "thesis",
    "frames": 20_000,
    "steps": 20_000,
    "batch_size": 32,
    "frames_at_once": 8,
    "learning_rate": 0.001,
    "schedule": "constant",
    "pixel_weight": 1.0,
    "perceptual_weight": 1.0,
    "hierarchy_weight": 0.1,
    "equivariance_weight": 0.0,
}
_SMALL = {
    "networks": "small",
    "width": 16,
    "crop_size": 64,
    "frames": 2000,
    "steps": 1000,
    "batch_size": 16,
    "frames_at_once": 0,
    "learning_rate": 0.008,
    "schedule": "one-cycle",
    # With no perceptual term the reconstruction loss is far smaller, and the hierarchy's weight has to follow.
    "perceptual_weight": 0.0,
    "hierarchy_weight": 0.001,
}
RECIPES: dict[str, dict[str, Any]] = {
    "default": {},
    "thesis": _THESIS,
    **{f"thesis-{row}": one.values for row, one in ablations(Recipe.of(_THESIS)).items() if row != "hpd"},
    "thesis-small": _THESIS | _SMALL,
}


def values_of(name: str) -> dict[str, Any]:
    if name.casefold() not in RECIPES:
        raise InputError(f"recipe is {name!r}, and must be one of {', '.join(RECIPES)}.")
    return RECIPES[name.casefold()]


def recipe(name: str = "default", **changes: Any) -> Recipe:
    """A named recipe, with other values for any of its settings. None leaves one as it is."""
    return Recipe.of(values_of(name) | {key: value for key, value in changes.items() if value is not None})
