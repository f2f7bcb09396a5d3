"""Random kernels, each written twice, line by line: as C that is also CUDA, and as PTX.

A kernel's results are defined whatever the schedule: every loop is bounded, a barrier is reached by
all threads that have not exited, and a collective names exactly the lanes that come to it.
"""

import random
from dataclasses import replace

from accesses import Accesses
from choices import LITERALS, VALUES, Chooser, Place, Style
from code_writer import BINARY, WIDENINGS, Condition, Operand
from phases import Phases

BLOCKS = [(64, 1, 1), (128, 1, 1), (16, 4, 1), (8, 8, 2), (32, 3, 1), (45, 1, 1), (12, 5, 1)]
BLOCKS_IN_PHASES = [(16, 1, 1), (33, 1, 1), (96, 1, 1), (128, 1, 1), (128, 1, 1), (100, 1, 1)]
BLOCKS_IN_PHASES += [(64, 2, 1), (16, 6, 1)]
# Sums and products come most often, since they keep the lanes' values in a regular pattern.
OPERATIONS = [*BINARY, *["add.u32"] * 6, *["sub.u32", "mul.lo.u32"] * 2]
MAX_DEPTH = 4
# Lengths in instructions that take a function, a loop or a kernel past each of the compiler's
# thresholds: for inlining, unrolling, turns, gathers, rows, second versions and long kernels.
SHORT_PADDINGS = [40, 60, 150, 200]
LONG_PADDINGS = [300, 600, 1000, 2000]

COMPUTING = "compute widen round_down branch store "
ACCESSING = "load load_across_a_wrap count read_records use_own_record "
LOOPING = "loop tangle leap leave "
MEETING = "exchange shuffle shuffle_across_branches vote reduce use_shared_cell "
CALLING = "call call_through_pointer "
RECORDS = "read_records use_own_record update_fields"
LOCAL = "use_frame walk_frame "
ALL = COMPUTING + ACCESSING + LOOPING + MEETING + CALLING + LOCAL + "stride_over_grid pad"
STRIDING = "stride_over_grid stride_over_block walk_column "
TILES = "read_tile write_tile combine_cells under_guard "
PHASES = "wait phase narrow_phase decide repeat "
BETWEEN = "compute widen branch store loop leap load count use_own_record update_kept swap " + TILES
# Most tunings need a kernel that lacks something, so each seed has one style. Of a style's
# statements a seed may lose any, but never those that the style favours.
STYLES = [
    Style(COMPUTING + LOOPING + "exchange", favoured=LOCAL),
    Style(ALL),
    Style(ALL),
    Style(COMPUTING + LOOPING + MEETING, favoured="reduce"),
    Style(COMPUTING + "leave", favoured=RECORDS, regular=True),
    Style(COMPUTING + ACCESSING + LOOPING, favoured=RECORDS),
    Style(COMPUTING + ACCESSING + "leave pad multiply", favoured=STRIDING),
    Style(COMPUTING + "load leap", favoured="gather_unevenly"),
    Style(COMPUTING + LOOPING + LOCAL + "exchange", favoured=CALLING),
    Style(BETWEEN + "tangle shuffle_in_step", favoured=PHASES, in_phases=True),
    Style(BETWEEN + STRIDING, favoured=PHASES + "retire", in_phases=True),
    Style(BETWEEN + PHASES + "retire", favoured=LOCAL + CALLING + "repeat", in_phases=True),
    Style(BETWEEN + PHASES + "retire", favoured=STRIDING + "repeat", in_phases=True),
    Style(ALL),
    Style(BETWEEN + PHASES, favoured="multiply multiply_in_phases", in_phases=True),
    Style("compute repeat phase", favoured=TILES + "narrow_phase", in_phases=True),
]
IN_FUNCTIONS = Style(
    "compute widen branch pad " + LOOPING + LOCAL + CALLING, favoured="use_given_record"
)


class Generator(Chooser):
    def __init__(self, rng: random.Random, style: Style, callees: list[str]) -> None:
        super().__init__(rng, style)
        self.callees = callees
        self.accesses = Accesses(self)
        self.phases = Phases(self, self.accesses, self.statements)
        self.way_out = "finish"

    def compute(self, place: Place) -> None:
        guard = self.condition(place) if self.rng.random() < 0.2 else None
        operation = self.rng.choice(OPERATIONS)
        self.w.binary(operation, self.result(), self.value(place), self.operand(place), guard)

    def widen(self, place: Place) -> None:
        if self.rng.random() < 0.5:
            idiom = self.rng.choice(list(WIDENINGS))
            self.w.widened_by_idiom(self.result(), self.value(place), self.value(place), idiom)
            return
        signed, shift = self.rng.random() < 0.5, self.rng.choice([0, 2, 31, 32])
        self.w.widened(self.result(), self.value(place), self.operand(place), signed, shift)

    def round_down(self, place: Place) -> None:
        bits = self.w.temp("shr.u32", self.w.temp("mul.lo.u32", self.value(place), 0x9E3779B9), 6)
        self.w.round_down(self.result(), self.w.temp("or.b32", bits, 0x3C000000))

    def pad(self, place: Place, lengths: list[int] = SHORT_PADDINGS) -> None:
        """Uniform arithmetic, which is the cheapest to compile."""
        chain = self.w.temp("add.u32", "a", 1)
        for _ in range(self.rng.choice(lengths) // 2):
            self.w.binary("xor.b32", chain, chain, "b")
            self.w.binary("add.u32", chain, chain, "a")
        self.w.accumulate(chain)

    def call(self, place: Place) -> None:
        self.accesses.point_for_callee(place)
        callee = self.rng.choice(self.callees)
        self.w.call(self.result(), callee, self.value(place), self.value(place))

    def call_through_pointer(self, place: Place) -> None:
        condition = self.condition(place, uniform=self.rng.random() < 0.2)
        self.accesses.point_for_callee(place)
        callees = self.rng.choices(self.callees, k=2)
        self.w.call_either(self.result(), condition, callees, self.value(place), self.value(place))

    def exchange(self, place: Place) -> None:
        self.w.store_shared("tid", self.value(place))
        self.w.barrier()
        other = self.w.temp("add.u32", "tid", self.operand(place))
        self.w.load_shared(self.result(), self.w.temp("rem.u32", other, "size"))
        self.w.barrier()

    def source_lane(self, place: Place, distance: str) -> str:
        """Some member, or else the lane itself."""
        lane = self.w.temp("and.b32", self.w.temp("add.u32", "tid", distance), 31)
        is_member = self.w.temp("and.b32", self.w.temp("shr.u32", place.members, lane), 1)
        self.w.binary("and.b32", lane, "tid", 31, Condition("eq.u32", is_member, 0))
        return lane

    def shuffle(self, place: Place) -> None:
        lane = self.source_lane(place, self.operand(place))
        self.w.shuffle(self.result(), place.members, self.value(place), lane)

    def reduce(self, place: Place) -> None:
        """A loop of shuffles whose distance halves."""
        total, other, top = self.result(), self.w.register(), self.w.label()
        distance = self.w.temp("add.u32", 0, 16)
        self.w.place(top)
        self.w.shuffle(other, place.members, total, self.source_lane(place, distance))
        self.w.binary("add.u32", total, total, other)
        self.w.binary("shr.u32", distance, distance, 1)
        self.w.jump(top, Condition("ne.u32", distance, 0))
        self.w.accumulate(total)

    def shuffle_across_branches(self, place: Place) -> None:
        other, end = self.w.label(), self.w.label()
        self.w.jump(other, self.condition(place))
        self.shuffle(place)
        self.w.jump(end)
        self.w.place(other)
        self.compute(place)
        self.shuffle(place)
        self.w.place(end)

    def shuffle_in_step(self, place: Place) -> None:
        """For a style in which no thread exits early."""
        statement = self.rng.choice([self.shuffle, self.reduce, self.vote])
        statement(replace(place, members=self.whole_warp()))

    def whole_warp(self) -> str:
        w = self.w
        present = w.temp("min.u32", w.temp("sub.u32", "size", w.temp("and.b32", "tid", 224)), 32)
        return w.temp("shr.u32", 2**32 - 1, w.temp("sub.u32", 32, present))

    def vote(self, place: Place) -> None:
        self.w.ballot(self.result(), place.members, self.condition(place))

    def leap(self, place: Place) -> None:
        self.w.jump(self.rng.choice(place.leaps), self.condition(place))

    def leave(self, place: Place) -> None:
        rare = Condition("eq.u32", self.w.temp("and.b32", self.value(place), 7), 5)
        self.w.jump(self.way_out, rare)

    def part(self, place: Place, condition: Condition) -> Place:
        """The place of the lanes for which the condition holds."""
        if not place.members:
            return place.astray()
        members = self.w.register()
        self.w.ballot(members, place.members, condition)
        return replace(place.astray(), members=members)

    def branch(self, place: Place) -> None:
        uniform = self.rng.random() < 0.25
        condition = self.condition(place, uniform)
        taken = place.deeper() if uniform else self.part(place, condition)
        passed = place.deeper() if uniform else self.part(place, condition.negated())
        other, end = self.w.label(), self.w.label()
        self.w.jump(other, condition)
        self.statements(passed, self.rng.randint(0, 2))
        self.w.jump(end)
        with self.w.out_of_line(self.rng.random() < 0.3):
            self.w.place(other)
            self.statements(taken, self.rng.randint(1, 2))
            self.w.jump(end)
        self.w.place(end)

    def loop(self, place: Place) -> None:
        uniform = self.rng.random() < 0.4
        bound = self.rng.choice(place.uniform) if uniform else self.value(place)
        turns, turn = self.w.temp("and.b32", bound, 3), self.w.temp("add.u32", 0, 0)
        inner = replace(place.deeper() if uniform else place.astray(), leaps=())
        top, again, end = self.w.label(), self.w.label(), self.w.label()
        if self.rng.random() < 0.4:
            inner = replace(place.astray(), leaps=(*place.leaps, again, end))
        elif uniform:
            inner = replace(inner, uniform=(*place.uniform, turn))
        elif place.members:
            inner = replace(inner, members=self.w.temp("add.u32", place.members, 0))
        self.w.place(top)
        self.statements(replace(inner, small=(*place.small, turn)), self.rng.randint(1, 3))
        self.w.place(again)
        self.w.binary("add.u32", turn, turn, 1)
        more = Condition("le.u32", turn, turns)
        if inner.members and not uniform:
            self.w.ballot(inner.members, inner.members, more)
        self.w.jump(top, more)
        self.w.place(end)
        # The counter was uniform inside, but lanes may have left on different turns.
        self.w.binary("add.u32", self.result(), self.value(place), turn)

    def stride(self, place: Place, first: str, step: Operand, count: str) -> None:
        index, top, end = self.w.temp("add.u32", first, 0), self.w.label(), self.w.label()
        more = Condition(self.rng.choice(["lt.u32", "lt.s32"]), index, count)
        self.w.jump(end, more.negated())
        self.w.place(top)
        self.accesses.read_element(index, self.result())
        inner = replace(place.astray(), depth=MAX_DEPTH - self.rng.randint(0, 1), leaps=())
        self.statements(inner, self.rng.randint(0, 2))
        if step == "threads":
            self.accesses.write_element(index, self.value(place))
        self.w.binary("add.u32", index, index, step)
        self.w.jump(top, more)
        self.w.place(end)

    def stride_over_grid(self, place: Place) -> None:
        count = self.w.temp("and.b32", self.rng.choice(["a", "b"]), 1023)
        count = self.w.temp("add.u32", count, self.rng.choice([0, 300, 768, 1024]))
        self.stride(place, "id", "threads", count)

    def stride_over_block(self, place: Place) -> None:
        count = self.w.temp("and.b32", self.rng.choice(place.uniform), 255)
        count = self.w.temp("add.u32", count, self.rng.choice([0, 40, 256]))
        self.stride(place, "tid", "size", count)

    def walk_column(self, place: Place) -> None:
        """All threads take the same number of rows, or else the last row is short."""
        excess = self.rng.choice(["0", self.w.temp("and.b32", "b", 511)])
        pitch = self.w.temp("or.b32", excess, 1024)
        rows = self.w.temp("and.b32", self.rng.choice(place.uniform), 7)
        first = self.rng.choice(["id", "x"])
        count = self.w.temp("mul.lo.u32", rows, pitch)
        count = self.w.temp("add.u32", count, self.rng.choice([first, first, "50"]))
        self.stride(place, first, pitch, count)

    def gather_unevenly(self, place: Place) -> None:
        """A chase of indices, as long as a row of a sparse matrix."""
        left = self.w.temp("and.b32", self.w.temp("add.u32", "tid", self.value(place)), 7)
        index, top = self.w.temp("add.u32", "id", self.value(place)), self.w.label()
        self.w.place(top)
        for _ in range(self.rng.randint(2, 4)):
            self.w.load_input(index, index, 16)
        self.w.binary("sub.u32", left, left, 1)
        self.w.jump(top, Condition("ge.s32", left, 0))
        self.w.accumulate(index)

    def tangle(self, place: Place) -> None:
        """Blocks that jump to each other at random, which mostly makes an irreducible graph."""
        labels, end = [self.w.label() for _ in range(self.rng.randint(2, 4))], self.w.label()
        fuel = self.w.temp("add.u32", 0, self.rng.randint(2, 6))
        for label in labels:
            targets = self.rng.choices([*labels, *labels, end], k=4)
            if self.rng.random() < 0.3:
                self.w.switch(self.w.temp("and.b32", self.value(place), 3), targets)
            else:
                self.w.jump(targets[0], self.condition(place, self.rng.random() < 0.2))
            self.w.place(label)
            self.w.binary("sub.u32", fuel, fuel, 1)
            self.w.jump(end, Condition("eq.u32", fuel, 0))
            self.statements(place.astray().astray(), self.rng.randint(1, 2))
        self.w.jump(self.rng.choice(labels), self.condition(place))
        self.w.place(end)

    def statements(self, place: Place, count: int) -> None:
        nests, accesses = max(0, MAX_DEPTH - place.depth), self.accesses
        phases, tiles = self.phases, self.phases.tiles
        together = place.whole_block * nests
        weights = {
            self.compute: 10,
            self.widen: 1.5,
            self.round_down: 0.5,
            self.pad: 0.3,
            self.branch: 1.5 * nests,
            self.loop: 1 * nests,
            self.tangle: 0.5 * nests,
            self.stride_over_grid: 2 * (place.depth < 2),
            self.gather_unevenly: 2 * (place.depth < 2),
            self.leap: 4 * bool(place.leaps),
            self.leave: 1 * place.may_exit,
            self.call: 1 * bool(self.callees),
            self.call_through_pointer: 1 * bool(self.callees),
            self.exchange: 3 * place.whole_block,
            self.shuffle: 3 * bool(place.members),
            self.shuffle_across_branches: 1 * bool(place.members),
            self.reduce: 1 * bool(place.members),
            self.vote: 1 * bool(place.members),
            accesses.load: 3,
            accesses.load_across_a_wrap: 2,
            accesses.store: 3,
            accesses.count: 1,
            accesses.read_records: 2,
            accesses.use_own_record: 2,
            accesses.update_fields: 1,
            accesses.use_shared_cell: 1,
            accesses.use_given_record: 1,
            accesses.use_frame: 1.5,
            accesses.walk_frame: 0.5,
            self.stride_over_block: 1 * (place.depth < 3),
            self.walk_column: 2 * (place.depth < 3),
            self.shuffle_in_step: 3 * place.whole_block,
            phases.update_kept: 4,
            phases.swap: 2,
            phases.under_guard: 1 * nests,
            phases.retire: 1,
            phases.wait: 1 * place.whole_block,
            phases.phase: 0.2 * together,
            phases.narrow_phase: 0.6 * together,
            phases.decide: 0.3 * together,
            phases.repeat: 0.4 * together,
            phases.multiply_in_phases: 2 * (place.whole_block and place.depth == 0),
            tiles.read_tile: 3,
            tiles.write_tile: 3,
            tiles.combine_cells: 1,
            tiles.multiply: 1 * (place.depth < 2),
        }
        chances = [weight * self.emphasis(kind.__name__) for kind, weight in weights.items()]
        for statement in self.rng.choices(list(weights), chances, k=count):
            statement(place)

    def body(self, place: Place, count: int) -> None:
        for value in VALUES:
            source = self.rng.choice([*place.uniform, *place.small])
            self.w.binary(
                self.rng.choice(OPERATIONS[-10:]), value, source, self.rng.choice(LITERALS)
            )
        self.accesses.initialize()
        (self.phases.run if self.style.in_phases else self.statements)(place, count)
        self.w.place("finish")


def function(rng: random.Random, name: str, callees: list[str]) -> tuple[str, str]:
    generator = Generator(rng, IN_FUNCTIONS, callees)
    generator.body(Place(depth=MAX_DEPTH - rng.randint(0, 2), may_exit=True), rng.randint(1, 3))
    for value in VALUES:
        generator.w.accumulate(value)
    return generator.w.as_function(name, "sum")


def starting_place(generator: Generator) -> Place:
    rng, w = generator.rng, generator.w
    place = Place(uniform=("a", "b", "block"), small=("x", "y", "tid", "tid", "block"))
    if generator.style.in_phases:
        return generator.phases.begin(place)
    if generator.emphasis("exchange") and rng.random() < 0.6:
        place = replace(place, whole_block=True)
        w.store_shared("tid", "x")
    if generator.emphasis("reduce") and rng.random() < 0.7:
        place = replace(place, members=generator.whole_warp())
    return replace(place, may_exit=not place.members)


def kernel(seed: int) -> tuple[str, str, tuple[int, int, int]]:
    """The C of the kernel `seed_N`, its PTX and its block's shape."""
    rng = random.Random(seed)
    style = STYLES[seed % len(STYLES)]
    block = rng.choice(BLOCKS_IN_PHASES if style.in_phases else BLOCKS)
    generator = Generator(rng, style, [])
    functions = []
    if generator.emphasis("call") or generator.emphasis("call_through_pointer"):
        for n in range(rng.randint(1, 3)):
            functions.append(function(rng, f"callee_{seed}_{n}", generator.callees[:1]))
            generator.callees.append(f"callee_{seed}_{n}")
    place = starting_place(generator)
    if rng.random() < 0.12:
        generator.pad(place, LONG_PADDINGS)
    if place.whole_block:
        # To skip a barrier and then join the others again is an error, which `check` reports.
        generator.way_out = "leave"
    generator.body(place, rng.randint(2, 3) if style.in_phases else rng.randint(3, 8))
    generator.accesses.store_results()
    if place.whole_block and place.may_exit:
        generator.w.emit("return;", "ret;")
        generator.w.place("leave")
        generator.accesses.store_results()
    c, ptx = zip(*functions, generator.w.as_kernel(f"seed_{seed}"))
    return "".join(c), "".join(ptx), block
