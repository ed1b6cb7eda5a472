"""The binary tree of parts."""

from collections.abc import Iterable
from dataclasses import dataclass

from hpd_core.errors import InputError


@dataclass(frozen=True)
class PartTree:
    """`roots` trees of `levels` levels. Parts are numbered level by level, and siblings are neighbours."""

    roots: int
    levels: int

    def __len__(self) -> int:
        return self.roots * (2**self.levels - 1)

    def level(self, depth: int) -> slice:
        """The parts at one depth; the roots are at 0."""
        return slice(self.roots * (2**depth - 1), self.roots * (2 ** (depth + 1) - 1))

    @property
    def leaves(self) -> slice:
        return self.level(self.levels - 1)

    @property
    def parents(self) -> list[int]:
        """Each part's parent; -1 for a root."""
        return [-1] * self.roots + [child // 2 for child in range(len(self) - self.roots)]

    @property
    def names(self) -> list[str]:
        """part1, part2, ... for roots; a child adds a or b to its parent's name."""
        names = [f"part{root + 1}" for root in range(self.roots)]
        for child in range(len(self) - self.roots):
            names.append(names[child // 2] + "ab"[child % 2])
        return names

    def with_descendants(self, names: Iterable[str]) -> list[int]:
        chosen, parts = [name.casefold() for name in names], self.names
        if unknown := [name for name in chosen if name not in parts]:
            raise InputError(f"The model has no part {unknown[0]!r}. Its parts run from {parts[0]} to {parts[-1]}.")
        found: list[int] = []
        for part, parent in enumerate(self.parents):
            if parts[part] in chosen or parent in found:
                found.append(part)
        return found
