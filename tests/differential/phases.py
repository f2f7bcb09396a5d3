"""The statements of kernels that run in phases, with a barrier between each and the next.

Every branch around such a barrier depends on *common* values, which all threads of a block share,
and the compiler can see so. These kernels therefore run in sweeps, and not in the ring.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from accesses import BLOCK_WORDS, WORD, Accesses
from choices import VALUES, Chooser, Place
from code_writer import COMPARISONS, KEPT, TILE_BYTES, VOTES, Condition, Operand
from tiles import Tiles

LIMITS = [0, 1, 2, 16, 31, 32, 33, 63, 64, 65, 96, 0x7FFFFFFF, 0x80000000, 0xFFFFFFE0, 0xFFFFFFFF]
BELOW = ["lt.u32", "lt.s32", "le.u32", "le.s32"]
# What a guard may do to a thread's index. Some make it fall, or wrap inside the block.
TWISTS: list[tuple[str, Operand]] = [
    ("shr.u32", 5),
    ("shl.b32", 1),
    ("mul.lo.u32", 3),
    ("mul.lo.u32", 0x2000000),
    ("xor.b32", 0xFFFFFFFF),
    ("add.u32", 0x7FFFFFD0),
    ("sub.u32", 40),
    ("and.b32", 63),
    ("max.s32", 40),
]


class Phases:
    def __init__(
        self, chooser: Chooser, accesses: Accesses, statements: Callable[[Place, int], None]
    ) -> None:
        self.chooser, self.accesses, self.rng, self.w = chooser, accesses, chooser.rng, chooser.w
        self.statements, self.tiles = statements, Tiles(chooser, accesses)
        self.kept: list[str] = []

    def begin(self, place: Place) -> Place:
        self.w.declare_shared("tiles", 2 * TILE_BYTES)
        self.tiles.visit_all(fills=True)
        place = replace(place, whole_block=True, small=(*place.small, self.warp()))
        self.kept = self.rng.sample(list(KEPT), self.rng.randint(1, len(KEPT)))
        for name in self.kept:
            self.w.start_kept(name, self.rng.choice([*place.uniform, *place.small]))
        self.w.barrier()
        return self.tiles.with_cell(place, 0)

    def run(self, place: Place, count: int) -> None:
        """So many statements with barriers, and then all that they have left joins the results."""
        for _ in range(count):
            self.statements(place, self.rng.randint(0, 2))
            self.rng.choice([self.repeat, self.repeat, self.decide, self.with_barrier])(place)
        self.w.barrier()
        self.tiles.visit_all(fills=False)
        for name in self.kept:
            self.w.accumulate(self.w.read_kept(name))

    def warp(self) -> str:
        return self.w.temp("shr.u32", "tid", 5)

    # ---- Values ----

    def update_kept(self, place: Place) -> None:
        name = self.rng.choice(self.kept)
        self.w.binary("xor.b32", self.chooser.result(), "tid", self.w.read_kept(name))
        self.w.update_kept(name, self.chooser.value(place))

    def rotate(self, registers: list[str]) -> None:
        spare = self.w.register()
        for to, source in zip([spare, *registers], [*registers, spare]):
            self.w.move(to, source)

    def swap(self, place: Place) -> None:
        self.rotate(self.rng.sample(VALUES, self.rng.randint(2, 4)))

    def broadcast(self, place: Place) -> str:
        """One thread's value, through shared or global memory."""
        region, end = self.rng.choice(["out", "cells"]), self.w.label()
        if region == "out":
            self.accesses.point(region, "block", WORD.size, BLOCK_WORDS)
        else:
            # The cell is the first thread's own, which it has filled before any exit.
            self.accesses.point(region, self.w.temp("add.u32", 0, 0), WORD.size)
        modifiers = self.accesses.choose_modifiers(region)
        writer = self.rng.choice([0, 15, 32, 70]) if region == "out" else 0
        self.w.jump(end, Condition("ne.u32", "tid", writer))
        self.w.store(modifiers, WORD, 0, [self.chooser.value(place)])
        self.w.place(end)
        self.w.barrier()
        if self.rng.random() < 0.5:
            self.accesses.store(place)
        [value] = self.w.load(modifiers, WORD, 0)
        self.w.barrier()
        return value

    def common(self, place: Place) -> str:
        way = self.rng.randrange(8)
        if way == 0:
            return self.broadcast(place)
        if way == 1:
            return self.w.vote_at_barrier(self.rng.choice(list(VOTES)), self.guard(place))
        if way == 2 and self.rng.random() < 0.1:
            # It is always 0, but comes from the warp's index, so the kernel keeps the ring.
            return self.w.temp("div.u32", self.warp(), "size")
        if way <= 3:
            return self.tiles.read(place, self.tiles.small_common(place))[0]
        return self.w.temp("add.u32", self.rng.choice(["0", *place.uniform]), self.rng.randrange(4))

    def guard(self, place: Place) -> Condition:
        """A thread's index against a common limit."""
        index = self.rng.choice(["tid", "tid", "tid", "tid", "x", "y", "id"])
        uniform = self.rng.choice([*place.uniform, place.uniform[-1]])
        way = self.rng.randrange(8)
        if way <= 1:
            operation, operand = self.rng.choice(TWISTS)
            index = self.w.temp(operation, index, operand)
        elif way == 2:
            operation = self.rng.choice(["add.u32", "sub.u32"])
            index = self.w.temp(operation, *self.rng.sample([index, uniform], 2))
        limit = self.rng.choice([uniform, uniform, str(self.rng.choice(LIMITS)), ""])
        if not limit:
            limit = self.w.temp("and.b32", self.w.temp("mul.lo.u32", uniform, 23), 127)
            limit = self.w.temp("sub.u32", limit, self.rng.choice([0, 0, 40]))
        if self.rng.random() < 0.1:
            return Condition("eq.u32", index, self.rng.choice([0, 0, 32]))
        return Condition(self.rng.choice([*COMPARISONS, *BELOW, *BELOW]), index, limit)

    # ---- Between barriers ----

    @contextmanager
    def guarded(self, place: Place) -> Iterator[Place]:
        end = self.w.label()
        self.w.jump(end, self.guard(place).negated())
        yield place.astray()
        self.w.place(end)

    def under_guard(self, place: Place) -> None:
        with self.guarded(place) as inner:
            self.statements(inner, self.rng.randint(1, 2))

    def retire(self, place: Place) -> None:
        """Whole warps or single lanes return, and miss the later barriers."""
        index = self.rng.choice([self.warp(), self.warp(), "tid", self.rng.choice(place.uniform)])
        limit = self.w.temp("and.b32", self.rng.choice(place.uniform), 3)
        stays = Condition(self.rng.choice(["ne.u32", "ne.u32", "le.u32", "ge.u32"]), index, limit)
        end = self.w.label()
        self.w.jump(end, stays)
        if self.rng.random() < 0.6:
            self.w.store_result(0, self.w.temp("add.u32", "sum", self.chooser.result()))
        self.w.emit("return;", "ret;")
        self.w.place(end)

    # ---- With barriers ----

    @contextmanager
    def other_tile(self, place: Place) -> Iterator[Place]:
        assert place.cell
        self.w.barrier()
        yield self.tiles.with_cell(place.deeper(), 1 - place.cell.tile)
        self.w.barrier()

    def wait(self, place: Place) -> None:
        self.w.barrier()

    def phase(self, place: Place) -> None:
        with self.other_tile(place) as inner:
            self.statements(inner, self.rng.randint(1, 3))

    def narrow_phase(self, place: Place) -> None:
        """Nothing but a guard lies between the barriers, so it can become the sweep's bound."""
        with self.other_tile(place) as whole:
            with self.guarded(whole) as inner:
                self.tiles.combine_cells(inner)
                self.statements(inner, self.rng.choice([0, 0, 1]))
            self.statements(whole.astray(), self.rng.choice([0, 0, 0, 1]))

    def with_barrier(self, place: Place) -> None:
        self.statements(place, self.rng.randint(0, 1))
        self.rng.choice([self.wait, self.phase, self.narrow_phase, self.narrow_phase])(place)
        self.statements(place, self.rng.randint(0, 1))

    def common_test(self, place: Place) -> Condition:
        bits = self.w.temp("and.b32", self.common(place), self.rng.choice([1, 2, 3]))
        return Condition(self.rng.choice(["eq.u32", "ne.u32"]), bits, 0)

    def decide(self, place: Place) -> None:
        """A branch around barriers, which also chooses a common value."""
        chosen = self.w.temp("add.u32", self.rng.choice(place.uniform), 1)
        other, end = self.w.label(), self.w.label()
        self.w.jump(other, self.common_test(place))
        if self.rng.random() < 0.7:
            self.with_barrier(place.deeper())
        self.w.jump(end)
        with self.w.out_of_line(self.rng.random() < 0.3):
            self.w.place(other)
            self.statements(place.deeper(), self.rng.randint(0, 2))
            self.w.binary("xor.b32", chosen, chosen, self.common(place))
            self.w.jump(end)
        self.w.place(end)
        self.rng.choice([self.narrow_phase, self.repeat, self.under_guard])(
            replace(place.deeper(), uniform=(*place.uniform, chosen))
        )

    @contextmanager
    def common_loop(self, place: Place) -> Iterator[Place]:
        """Its counter rises, halves or doubles, and it swaps two other common values."""
        limit = self.w.temp("and.b32", self.common(place), 3)
        first, step, kind, last = self.rng.choice(
            [
                ("0", "add.u32", "le.u32", limit),
                ("0", "add.u32", "lt.s32", limit),
                (self.rng.choice(["64", "size"]), "shr.u32", "gt.u32", limit),
                ("8", "shl.b32", "lt.u32", "size"),
            ]
        )
        counter = self.w.temp("add.u32", first, 0)
        pair = [self.w.temp("add.u32", self.rng.choice(place.uniform), n) for n in (1, 32)]
        inner = replace(place.deeper(), uniform=(*place.uniform, pair[0], counter))
        more, top, end = Condition(kind, counter, last), self.w.label(), self.w.label()
        tests_first = self.rng.random() < 0.4
        self.w.place(top)
        if tests_first:
            self.w.jump(end, more.negated())
        yield inner
        self.rotate(pair)
        self.w.binary(step, counter, counter, 1)
        way = self.rng.randrange(6)
        if way == 0:
            self.w.jump(end, self.common_test(inner))
        elif way == 1:
            wanted = replace(more, join="and", other=self.guard(inner))
            more = Condition(
                "ne.u32", self.w.vote_at_barrier(self.rng.choice(["or", "popc"]), wanted), 0
            )
        self.w.jump(top, None if tests_first and way != 1 else more)
        self.w.place(end)
        self.w.accumulate(self.w.temp("xor.b32", counter, pair[0]))

    def repeat(self, place: Place) -> None:
        with self.common_loop(place) as inner:
            self.with_barrier(inner)
            if self.rng.random() < 0.3:
                self.swap(inner)

    def multiply_in_phases(self, place: Place) -> None:
        floats = self.rng.random() < 0.6
        sums = self.tiles.begin_sums(floats)
        with self.common_loop(place) as outer:
            self.tiles.write_tile(outer)
            with self.other_tile(outer) as inner:
                self.tiles.add_products(inner, sums, floats)
        for total in sums:
            self.w.accumulate(total)
