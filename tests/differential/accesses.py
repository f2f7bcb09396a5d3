"""The statements that access memory. Each thread writes only what is its own, so none races.

`out` holds 16 results for each thread and 16 counters, then a word for each block, an array of
records for each record size, and last the elements of grid-stride loops.
"""

from itertools import accumulate

from choices import VALUES, Chooser, Place
from code_writer import FRAME_BYTES, REGIONS, SCALINGS, Item, Operand

RESULTS = 16
BLOCK_WORDS = 31 << 10
RECORD_SIZES = [1, 2, 3, 4, 8, 12, 16, 32, 64]
RECORDS = 512  # in each array, which is more than there are threads
*RECORD_STARTS, ELEMENTS = accumulate((RECORDS * size for size in RECORD_SIZES), initial=32 << 10)
# How a thread's number becomes that of its record. The first three keep neighbours together.
ORDERS: list[tuple[str, Operand, Operand]] = [
    ("add.u32", "id", 0),
    ("sub.u32", RECORDS - 1, "id"),
    ("min.u32", "id", RECORDS - 1),
    ("xor.b32", "id", 37),
]
KINDS = ["u8", "s8", "u16", "s16", "u32", "u32", "u32", "u64", "u64"]
ITEMS = [Item(kind, count) for kind in KINDS for count in (1, 1, 1, 2, 4)]
WORD = Item("u32")


class Accesses:
    def __init__(self, chooser: Chooser) -> None:
        self.chooser, self.rng, self.w = chooser, chooser.rng, chooser.w
        orders = ORDERS[:3] if chooser.style.regular else [*ORDERS, ORDERS[0], ORDERS[-1]]
        self.sizes = RECORD_SIZES[:-1] if chooser.style.regular else RECORD_SIZES
        self.orders = {size: self.rng.choice(orders) for size in RECORD_SIZES}
        self.cell_size = self.rng.choice([4, 8, 16])
        # A generic pointer into the local array keeps the compiler from rearranging it.
        self.frame_escapes = self.rng.random() < 0.3

    def initialize(self) -> None:
        if self.chooser.emphasis("use_frame") or self.chooser.emphasis("walk_frame"):
            self.w.frame_alignment = self.rng.choice([16, 16, 64, 128, 256])
            self.point("frame", self.w.temp("add.u32", 0, 0), 1)
            for offset in range(0, FRAME_BYTES, 16):
                self.w.store(".local", Item("u32", 4), offset, self.rng.sample(VALUES, 4))
        if self.chooser.emphasis("use_shared_cell") or self.chooser.style.in_phases:
            words = self.cell_size // 4
            self.point("cells", "tid", self.cell_size)
            self.w.store(".shared", Item("u32", words), 0, VALUES[:words])

    def store_results(self) -> None:
        for slot, value in enumerate([*VALUES, "sum"]):
            self.w.store_result(slot, value)

    def point(self, region: str, index: str, size: int, start: int = 0) -> None:
        self.w.point(region, start, index, size, self.rng.choice(SCALINGS))

    def point_at_own_record(self, size: int) -> None:
        start = RECORD_STARTS[RECORD_SIZES.index(size)]
        self.point("out", self.w.temp(*self.orders[size]), size, start)

    def point_into_frame(self, place: Place, size: int) -> None:
        index = self.w.temp("and.b32", self.chooser.value(place), FRAME_BYTES // size - 1)
        self.point("frame", index, size)

    def point_for_callee(self, place: Place) -> None:
        """At 16 bytes that the thread may change."""
        if self.w.frame_alignment and self.frame_escapes:
            self.point_into_frame(place, 16)
            self.w.make_generic("frame")
        elif self.chooser.emphasis("use_given_record"):
            self.point("given", self.w.temp("add.u32", 0, 0), 16)
        else:
            self.point_at_own_record(16)

    def choose_modifiers(self, region: str) -> str:
        may_be_generic = self.frame_escapes or region != "frame"
        if region == "given" or (may_be_generic and self.rng.random() < 0.2):
            self.w.make_generic(region)
            return ""
        if region == "in" and self.rng.random() < 0.3:
            return ".global.nc"
        may_be_volatile = region != "frame" and not self.chooser.style.in_phases
        is_volatile = may_be_volatile and self.rng.random() < 0.05
        return f"{'.volatile' * is_volatile}.{REGIONS[region]}"

    def use_fields(self, place: Place, region: str, size: int) -> None:
        """Load or store fields of the record that `at` points to, mostly neighbouring ones."""
        modifiers = self.choose_modifiers(region)
        loaded = []
        for _ in range(1 if region == "in" else self.rng.randint(1, 2)):
            item = self.rng.choice([i for i in ITEMS if i.size <= 16 and size % i.size == 0])
            offsets = list(range(0, size, item.size))
            first = self.rng.choice([0, self.rng.randrange(len(offsets))])
            offsets = offsets[first:][: self.rng.choice([1, 2, 3, 4, 4, 5]) // item.count or 1]
            if self.rng.random() < 0.3:
                offsets = self.rng.sample(offsets, self.rng.randint(1, len(offsets)))
            stores = region != "in" and self.rng.random() < 0.5
            for offset in offsets:
                if stores:
                    values = [self.chooser.value(place) for _ in range(item.values)]
                    self.w.store(modifiers, item, offset, values)
                else:
                    loaded += self.w.load(modifiers, item, offset)
        for value in loaded:
            self.w.accumulate(value)
        if loaded:
            self.w.binary("add.u32", self.chooser.result(), self.rng.choice(loaded), 0)

    def read_records(self, place: Place) -> None:
        index = self.w.temp("add.u32", self.rng.choice(["id", *place.small]), self.rng.randrange(9))
        way = self.rng.randrange(3 if self.chooser.style.regular else 5)
        if way == 0:
            self.w.binary("min.u32", index, index, self.rng.randrange(20, 200))
        elif way == 3:
            self.w.binary("and.b32", index, self.chooser.value(place), 1023)
        elif way == 4:
            self.w.binary("rem.u32", index, index, self.rng.randrange(20, 100))
        size = self.rng.choice(self.sizes)
        self.point("in", index, size)
        self.use_fields(place, "in", size)

    def use_own_record(self, place: Place) -> None:
        size = self.rng.choice(self.sizes)
        self.point_at_own_record(size)
        self.use_fields(place, "out", size)

    def update_fields(self, place: Place) -> None:
        """Loads and stores of one record's fields, mixed so that their order matters."""
        size = self.rng.choice([8, 12, 16, 32])
        item = self.rng.choice([WORD, Item("u64") if size >= 16 else WORD])
        self.point_at_own_record(size)
        for _ in range(self.rng.randint(4, 7)):
            offset = self.rng.randrange(0, size, item.size)
            values = self.rng.sample(VALUES, item.values)
            if self.rng.random() < 0.4:
                self.w.store(".global", item, offset, values)
            else:
                for value in self.w.load(".global", item, offset):
                    self.w.accumulate(value)

    def use_shared_cell(self, place: Place) -> None:
        self.point("cells", "tid", self.cell_size)
        self.use_fields(place, "cells", self.cell_size)

    def use_given_record(self, place: Place) -> None:
        self.point("given", self.w.temp("and.b32", self.chooser.value(place), 1), 8)
        self.use_fields(place, "given", 8)

    def use_frame(self, place: Place) -> None:
        size = self.rng.choice([2, 4, 8, 16, 32])
        self.point_into_frame(place, size)
        self.use_fields(place, "frame", min(size, 16))

    def walk_frame(self, place: Place) -> None:
        """A pointer steps through the local array until it has left it, at either end."""
        self.point_into_frame(place, 4)
        if self.rng.random() < 0.4:
            self.w.point_at_frame_if(self.chooser.condition(place), 4 * self.rng.randrange(16))
        top = self.w.label()
        self.w.place(top)
        self.w.accumulate(*self.w.load(".local", WORD, 0))
        self.w.store(".local", WORD, 0, [self.chooser.value(place)])
        self.w.step_within_frame(self.rng.choice([-4, -12, 8]), top, self.rng.choice("su"))

    def read_element(self, index: str, d: str) -> None:
        item = self.rng.choice([WORD, WORD, Item("u8"), Item("s16"), Item("u64"), Item("u32", 4)])
        self.point("in", index, item.size)
        for value in self.w.load(".global", item, 0):
            self.w.binary("add.u32", d, d, value)
        self.w.accumulate(d)

    def write_element(self, index: str, value: str) -> None:
        self.point("out", index, 4, ELEMENTS)
        self.w.store(".global", WORD, 0, [value])

    def load(self, place: Place) -> None:
        index = self.w.temp("add.u32", self.chooser.value(place), self.chooser.operand(place))
        self.w.load_input(self.chooser.result(), index, self.rng.choice([8, 16]))

    def load_across_a_wrap(self, place: Place) -> None:
        index = self.w.temp("add.u32", self.rng.choice(place.small), self.rng.choice(place.small))
        index = self.w.temp("mul.lo.u32", index, self.rng.choice([4, 4, 4, 8, 2**32 - 4]))
        offset = self.w.temp("add.u32", index, "near")
        self.w.load_edge(self.chooser.result(), offset, signed=self.rng.random() < 0.5)

    def store(self, place: Place) -> None:
        self.w.store_result(self.rng.randrange(len(VALUES) + 1, RESULTS), self.chooser.value(place))

    def count(self, place: Place) -> None:
        index = self.w.temp("and.b32", self.chooser.value(place), 15)
        self.w.add_to_counter(index, self.chooser.value(place))
