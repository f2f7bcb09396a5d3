"""The random operands and conditions of a function's statements."""

import random
from dataclasses import dataclass, replace

from code_writer import COMPARISONS, JOINS, Condition, Item, Writer

VALUES = [f"r{n}" for n in range(8)]
LITERALS = [0, 1, 2, 3, 4, 7, 16, 31, 33, 250, 0xFFF0]
LITERALS += [0x7FFFFFF0, 0x7FC00001, 0xFFFFFFF0, 0xFFFFFFFF]


@dataclass(frozen=True)
class Style:
    """The statements that a function may have, by name, with spaces between."""

    allowed: str
    favoured: str = ""
    regular: bool = False  # neighbouring threads access neighbouring memory
    in_phases: bool = False  # it has the tiles, and nothing that needs a stack for each warp


@dataclass(frozen=True)
class Cell:
    """An element of one of the two tiles, unless its index is too large."""

    tile: int
    index: str
    item: Item


@dataclass(frozen=True)
class Place:
    """What is known, and allowed, at a point of a kernel."""

    depth: int = 0
    whole_block: bool = False  # all threads that have not exited come here together
    members: str = ""  # a register with the lanes that come here together
    may_exit: bool = False
    leaps: tuple[str, ...] = ()  # the labels of break and continue
    uniform: tuple[str, ...] = ("a", "b")
    small: tuple[str, ...] = ()  # registers below 256
    cell: Cell | None = None  # the thread may write it, and read all of the other tile

    def deeper(self) -> "Place":
        return replace(self, depth=self.depth + 1)

    def astray(self) -> "Place":
        return replace(self.deeper(), whole_block=False, members="")


class Chooser:
    def __init__(self, rng: random.Random, style: Style) -> None:
        self.rng, self.style, self.w = rng, style, Writer()
        kept = [name for name in style.allowed.split() if name == "compute" or rng.random() < 0.65]
        self.factors = dict.fromkeys(kept, 1) | dict.fromkeys(style.favoured.split(), 5)

    def emphasis(self, statement: str) -> int:
        return self.factors.get(statement, 0)

    def value(self, place: Place) -> str:
        return self.rng.choice([*VALUES, *VALUES, *place.uniform, *place.small])

    def operand(self, place: Place) -> str:
        return str(self.rng.choice(LITERALS)) if self.rng.random() < 0.4 else self.value(place)

    def result(self) -> str:
        return self.rng.choice(VALUES)

    def bound(self, place: Place) -> Condition:
        """An index against a uniform limit, which mostly lies inside a warp."""
        limit = self.w.temp("and.b32", self.rng.choice(place.uniform), self.rng.choice([7, 31, 63]))
        sides = self.rng.sample([self.rng.choice(place.small), limit], 2)
        return Condition(self.rng.choice(list(COMPARISONS)), sides[0], sides[1])

    def comparison(self, place: Place, uniform: bool) -> Condition:
        if place.small and not uniform and self.rng.random() < 0.3:
            return self.bound(place)
        x = self.rng.choice(place.uniform) if uniform else self.value(place)
        kind = self.rng.choice(list(COMPARISONS))
        if uniform or self.rng.random() < 0.6:
            mask = self.rng.choice([1, 3, 6, 15, 40])
            return Condition(
                kind, self.w.temp("and.b32", x, mask), self.rng.randint(0, mask) & mask
            )
        return Condition(kind, x, self.operand(place))

    def condition(self, place: Place, uniform: bool = False) -> Condition:
        first = self.comparison(place, uniform)
        if self.rng.random() < 0.8:
            return first
        return replace(
            first, join=self.rng.choice(list(JOINS)), other=self.comparison(place, uniform)
        )
