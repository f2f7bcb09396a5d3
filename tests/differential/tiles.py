"""The statements that access the two tiles, which are shared arrays that all threads use.

Between two barriers, threads read any cell of one tile and write only their own of the other.
"""

from dataclasses import replace

from accesses import WORD, Accesses
from choices import Cell, Chooser, Place
from code_writer import TILE_BYTES, Condition, Item

ITEMS = [*[WORD] * 5, Item("u8"), Item("s16"), Item("u64"), Item("u32", 2), Item("u32", 4)]
FLOATS = 0x3F800000  # with a random sign and fraction, so that sums of products stay finite


class Tiles:
    def __init__(self, chooser: Chooser, accesses: Accesses) -> None:
        self.chooser, self.accesses, self.rng, self.w = chooser, accesses, chooser.rng, chooser.w

    def point(self, tile: int, index: str, item: Item) -> None:
        self.accesses.point("tiles", index, item.size, tile * TILE_BYTES)

    def visit_all(self, fills: bool) -> None:
        """A block-stride loop, which fills both tiles or else adds them to the results."""
        item, index, top = Item("u32", 4), self.w.temp("add.u32", "tid", 0), self.w.label()
        self.w.place(top)
        if fills:
            self.accesses.point("in", self.w.temp("add.u32", index, "block"), item.size)
            values = self.w.load(".global", item, 0)
            self.point(0, index, item)
            self.w.store(".shared", item, 0, values)
        else:
            self.point(0, index, item)
            for value in self.w.load(".shared", item, 0):
                self.w.accumulate(value)
        self.w.binary("add.u32", index, index, "size")
        self.w.jump(top, Condition("lt.u32", index, 2 * TILE_BYTES // item.size))

    def own_index(self, place: Place) -> str:
        """One that no other thread of the block has. It may lie outside a tile."""
        way, index = self.rng.randrange(8), "tid"
        if way == 0:
            index = self.w.temp("mul.lo.u32", index, self.rng.choice([2, 2, 3, 4, 17, 32, 64]))
        elif way == 1:
            index = self.w.temp("xor.b32", index, self.small_common(place))
        elif way == 2:
            padding = self.w.temp("shr.u32", index, self.rng.choice([3, 4, 5]))
            index = self.w.temp("add.u32", index, padding)
        elif way == 3:
            index = self.w.temp("sub.u32", self.rng.choice(["size", "127"]), index)
        elif way == 4:
            shift = self.w.temp("and.b32", self.rng.choice(place.uniform), 7)
            index = self.w.temp("shl.b32", index, shift)
        if self.rng.random() < 0.4:
            offset = self.rng.choice([self.small_common(place), *place.uniform])
            index = self.w.temp(self.rng.choice(["add.u32", "sub.u32"]), index, offset)
        return index

    def small_common(self, place: Place) -> str:
        if self.rng.random() < 0.5:
            return str(self.rng.choice([1, 2, 5, 16, 32, 33]))
        return self.w.temp("and.b32", self.rng.choice(place.uniform), 127)

    def any_index(self, place: Place) -> str:
        if self.rng.random() < 0.7:
            return self.own_index(place)
        return self.w.temp("and.b32", self.chooser.value(place), self.rng.choice([3, 63, 255]))

    def with_cell(self, place: Place, tile: int) -> Place:
        return replace(place, cell=Cell(tile, self.own_index(place), self.rng.choice(ITEMS)))

    def read(self, place: Place, index: str, item: Item = WORD) -> list[str]:
        """The index is wrapped to fit."""
        assert place.cell
        index = self.w.temp("and.b32", index, TILE_BYTES // item.size - 1)
        self.point(1 - place.cell.tile, index, item)
        return self.w.load(".shared", item, 0)

    def access_if_inside(self, cell: Cell, value: str, loads: bool, stores: bool) -> None:
        """Adds the cell to `value`, and stores that there. Idle lanes may point anywhere."""
        end = self.w.label()
        self.w.jump(end, Condition("ge.u32", cell.index, TILE_BYTES // cell.item.size))
        self.point(cell.tile, cell.index, cell.item)
        modifiers = self.accesses.choose_modifiers("tiles")
        for loaded in self.w.load(modifiers, cell.item, 0) if loads else []:
            self.w.binary("add.u32", value, value, loaded)
        if stores:
            values = [self.w.temp("add.u32", value, n) for n in range(cell.item.values)]
            self.w.store(modifiers, cell.item, 0, values)
        self.w.place(end)

    def read_tile(self, place: Place) -> None:
        assert place.cell
        cell = Cell(1 - place.cell.tile, self.any_index(place), self.rng.choice(ITEMS))
        if self.rng.random() < 0.5:
            self.access_if_inside(cell, self.chooser.result(), loads=True, stores=False)
            return
        for value in self.read(place, cell.index, cell.item):
            self.w.binary("xor.b32", self.chooser.result(), self.chooser.value(place), value)

    def write_tile(self, place: Place) -> None:
        assert place.cell
        value = self.w.temp("add.u32", self.chooser.value(place), 1)
        self.access_if_inside(place.cell, value, loads=self.rng.random() < 0.3, stores=True)

    def combine_cells(self, place: Place) -> None:
        """A step of a reduction or a scan, which changes nothing but memory."""
        assert place.cell
        [value] = self.read(place, self.any_index(place))
        self.access_if_inside(place.cell, value, loads=True, stores=True)

    def factors(self, place: Place, count: int, turn: str, floats: bool) -> list[str]:
        start = self.w.temp("mul.lo.u32", self.rng.choice(place.small), self.rng.choice([1, 1, 4]))
        start = self.w.temp("add.u32", start, self.w.temp("mul.lo.u32", turn, 16))
        item, values = self.rng.choice([WORD, WORD, Item("u32", 4)]), list[str]()
        while len(values) < count:
            index = self.w.temp("add.u32", start, len(values))
            if place.cell:
                values += self.read(place, index, item)
            else:
                self.accesses.point("in", index, item.size)
                values += self.w.load(".global", item, 0)
        if floats:
            values = [self.w.temp("and.b32", value, 0x807FFFFF) for value in values]
            values = [self.w.temp("or.b32", value, FLOATS) for value in values]
        return values[:count]

    def begin_sums(self, floats: bool) -> list[str]:
        start = FLOATS if floats else self.chooser.result()
        return [self.w.temp("add.u32", start, n) for n in range(self.rng.choice([12, 16, 24]))]

    def add_products(self, place: Place, sums: list[str], floats: bool) -> None:
        """The inner loop of a product whose tile of results is in registers."""
        turn, top = self.w.temp("add.u32", 0, 0), self.w.label()
        last = self.rng.choice(["2", self.w.temp("and.b32", self.rng.choice(place.uniform), 3)])
        self.w.place(top)
        rows = self.factors(place, len(sums) // 4, turn, floats)
        columns = self.factors(place, 4, turn, floats)
        for n, total in enumerate(sums):
            self.w.multiply_add(total, rows[n // 4], columns[n % 4], floats)
        self.w.binary("add.u32", turn, turn, 1)
        self.w.jump(top, Condition("le.u32", turn, last))

    def multiply(self, place: Place) -> None:
        floats = self.rng.random() < 0.6
        sums = self.begin_sums(floats)
        self.add_products(place, sums, floats)
        for total in sums:
            self.w.accumulate(total)
