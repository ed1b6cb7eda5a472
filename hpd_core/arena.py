"""The part of a picture that a recording is about."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from hpd_core.errors import InputError

MIN_SIDE = 16


class Arena(NamedTuple):
    """A rectangle in pixels of the picture as a player shows it, from its top left pixel."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def parse(cls, given: str | Sequence[int]) -> "Arena":
        text = given if isinstance(given, str) else " ".join(map(str, given))
        numbers = re.split(r"[\s,;]+", text.strip().strip("()[]").strip())
        if len(numbers) != 4 or not all(re.fullmatch(r"\d{1,6}", number, re.ASCII) for number in numbers):
            raise InputError(f"The arena is {text!r}. Write its left, top, width and height in pixels: 0 0 320 240.")
        if min((arena := cls(*map(int, numbers)))[2:]) < MIN_SIDE:
            raise InputError(f"The arena {arena} is under {MIN_SIDE} px wide or high. Write left, top, width, height.")
        return arena

    def __str__(self) -> str:
        return " ".join(map(str, self))


class Source(NamedTuple):
    """A recording, and the part of its pictures that counts."""

    path: Path
    arena: Arena | None = None
