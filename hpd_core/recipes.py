"""Named sets of values for the one model and its training."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

from hpd_core.errors import InputError
from hpd_core.settings import ModelSettings, TrainingSettings

ABLATIONS = ("baseline", "baseline-swapping", "baseline-rgb", "pd", "hpd")


@dataclass(frozen=True)
class Recipe:
    shape: ModelSettings = field(default_factory=ModelSettings)
    training: TrainingSettings = field(default_factory=TrainingSettings)

    def __post_init__(self) -> None:
        shape, training = self.shape, self.training
        if training.objective == "thesis":
            return
        if shape.view == "fixed":
            raise InputError("view is fixed, which needs the thesis objective.")
        if shape.appearance == "learned":
            raise InputError("appearance is learned, which only the thesis objective trains. Use colour, or that one.")
        if shape.view == "top" and (shape.leaves % 2 or not 8 <= shape.leaves <= 64):
            raise InputError(f"roots and levels give {shape.leaves} parts in the last level; it needs an even 8 to 64.")

    def changed(self, **values: Any) -> "Recipe":
        """With other values for any settings of either group. None leaves one as it is."""
        given = {name: value for name, value in values.items() if value is not None}
        shape = {spec.name: given.pop(spec.name) for spec in fields(self.shape) if spec.name in given}
        return Recipe(replace(self.shape, **shape), replace(self.training, **given))


def ablations(recipe: Recipe) -> dict[str, Recipe]:
    """The five rows of the thesis's Table 4.2, each with as many leaves as `recipe`."""
    shape, training = recipe.shape, recipe.training
    pd = recipe.changed(roots=shape.leaves, levels=1, appearance="colour", swapping=True, equivariance_weight=0)
    # The thesis gives no weight for this term. Tied to the hierarchy's, it keeps in scale with the reconstruction.
    rgb = pd.changed(swapping=False, equivariance_weight=training.equivariance_weight or 10 * training.hierarchy_weight)
    hpd = pd.changed(roots=min(shape.roots, (shape.leaves + 1) // 2), levels=max(shape.levels, 2))
    rows = rgb.changed(appearance="learned"), pd.changed(appearance="learned"), rgb, pd, hpd
    return dict(zip(ABLATIONS, rows, strict=True))


_THESIS = Recipe(
    ModelSettings(view="fixed", colour=True, networks="thesis", roots=5, levels=2, width=64, crop_size=128),
    TrainingSettings(
        objective="thesis",
        frames=20_000,
        steps=20_000,
        batch_size=32,
        frames_at_once=8,
        learning_rate=0.001,
        schedule="constant",
        pixel_weight=1,
        perceptual_weight=1,
        hierarchy_weight=0.1,
        equivariance_weight=0,
    ),
)

RECIPES = {
    "default": Recipe(),
    "thesis": _THESIS,
    **{f"thesis-{row}": recipe for row, recipe in ablations(_THESIS).items() if row != "hpd"},
    # With no perceptual term the reconstruction loss is far smaller, and the hierarchy's weight has to follow.
    "thesis-small": _THESIS.changed(
        networks="small",
        width=16,
        crop_size=64,
        frames=2000,
        steps=1000,
        batch_size=16,
        frames_at_once=0,
        learning_rate=0.008,
        schedule="one-cycle",
        perceptual_weight=0,
        hierarchy_weight=0.001,
    ),
}


def recipe(name: str = "default", **changes: Any) -> Recipe:
    """A named recipe, with other values for any of its settings."""
    if name.casefold() not in RECIPES:
        raise InputError(f"recipe is {name!r}, and must be one of {', '.join(RECIPES)}.")
    return RECIPES[name.casefold()].changed(**changes)
