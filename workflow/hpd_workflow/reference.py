"""The typed settings as text: a commented config.yaml, and the reference page (`python -m hpd_workflow.reference`)."""

import json
from collections.abc import Iterator
from dataclasses import Field, fields, is_dataclass
from typing import Any

from hpd_workflow.config import FORMAT_VERSION, DatasetSettings

PAGE_HEAD = """\
# Settings

These go under a dataset's name in `config/config.yaml`; `training.steps` means `steps:` indented under `training:`.
`shape` and `training` apply when a model is trained, and do not change a model that exists.
`python -m hpd_workflow.reference` prints this page.

| Setting | Default | Range | Meaning |
|---|---|---|---|
"""


def config_text(name: str, settings: DatasetSettings) -> str:
    """A config of one dataset. Settings at their defaults are written as comments."""
    lines = [f"format_version: {FORMAT_VERSION}", "datasets:", f"  {_value(name)}:"]
    section = ""
    for group, spec, value in _each_setting(settings):
        if group == "simulate":
            continue
        if group != section:
            lines.append(f"    {(section := group)}:")
        entry = f"{'# ' if value == spec.default else ''}{spec.name}: {_value(value)}"
        lines.append(f"{' ' * (6 if group else 4)}{entry:<26}  # {spec.metadata['meaning']}")
    return "\n".join(lines) + "\n"


def reference_page() -> str:
    rows = []
    for group, spec, value in _each_setting(DatasetSettings()):
        limits = " to ".join(dict.fromkeys(map(str, spec.metadata["limits"] or ())))
        key = f"{group}.{spec.name}" if group else spec.name
        rows.append(f"| `{key}` | {f'`{value}`' if value != '' else ''} | {limits} | {spec.metadata['meaning']} |\n")
    return PAGE_HEAD + "".join(rows)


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
