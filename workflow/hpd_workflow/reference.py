"""The typed settings as text: a commented config.yaml, and the reference page (`python -m hpd_workflow.reference`)."""

import json
from collections.abc import Iterator
from dataclasses import Field, fields, is_dataclass
from typing import Any

from hpd_core.recipes import recipe
from hpd_workflow.config import FORMAT_VERSION, ClusterSettings, DatasetSettings

PAGE = """\
# Settings

The keys of `config/config.yaml`. `python -m hpd_workflow.reference` prints this page.

## A dataset

These go under the dataset's name; `training.steps` means `steps:` indented under `training:`. `shape` and `training`
apply when a model is trained, and do not change a model that exists. Their defaults here are those of the `default`
recipe; [the thesis's recipes](thesis.md#recipes) start from others.

{dataset}
## The cluster

These go under `cluster:`, beside `datasets:`, and matter only [on Slurm](cluster.md). Changing them runs nothing again.

{cluster}"""


def config_text(name: str, settings: DatasetSettings) -> str:
    """A config of one dataset. Settings at their defaults are written as comments."""
    start = recipe(settings.recipe, view=settings.shape.view, animals=settings.shape.animals)
    start = start.changed(view=recipe(settings.recipe).shape.view, animals=1)
    defaults, cluster = DatasetSettings(shape=start.shape, training=start.training), ClusterSettings()
    lines = [f"format_version: {FORMAT_VERSION}", "cluster:  # for --profile slurm", *_yaml_lines(cluster, cluster, 2)]
    return "\n".join([*lines, "datasets:", f"  {_value(name)}:", *_yaml_lines(settings, defaults, 4), ""])


def reference_page() -> str:
    return PAGE.format(dataset=_table(DatasetSettings()), cluster=_table(ClusterSettings()))


def _yaml_lines(settings: object, defaults: object, indent: int) -> Iterator[str]:
    section = ""
    for (group, spec, value), (*_, default) in zip(_each_setting(settings), _each_setting(defaults), strict=True):
        if group == "simulate":
            continue
        if group != section:
            yield f"{' ' * indent}{(section := group)}:"
        entry = f"{'# ' if value == default else ''}{spec.name}: {_value(value)}"
        yield f"{' ' * (indent + 2 * bool(group))}{entry:<26}  # {spec.metadata['meaning']}"


def _table(settings: object) -> str:
    rows = ["| Setting | Default | Range | Meaning |\n|---|---|---|---|\n"]
    for group, spec, _ in _each_setting(settings):
        limits = " to ".join(dict.fromkeys(map(str, spec.metadata["limits"] or ())))
        key, default = f"{group}.{spec.name}".lstrip("."), _value(spec.default).strip('"')
        rows.append(f"| `{key}` | {default and f'`{default}`'} | {limits} | {spec.metadata['meaning']} |\n")
    return "".join(rows)


def _each_setting(settings: Any, group: str = "") -> Iterator[tuple[str, Field, object]]:
    for spec in fields(settings):
        if is_dataclass(value := getattr(settings, spec.name)):
            yield from _each_setting(value, spec.name)
        else:
            yield group, spec, value


def _value(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


if __name__ == "__main__":
    print(reference_page(), end="")
