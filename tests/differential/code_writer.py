"""Writes a function as C and as PTX, one operation at a time. All values have 32 bits.

Only the variables of KEPT have other types. There is one pointer, `at`, which an operation sets
for the accesses that follow it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

Operand = str | int

BINARY = {
    "add.u32": "{x} + {y}",
    "sub.u32": "{x} - {y}",
    "mul.lo.u32": "{x} * {y}",
    "mul.hi.u32": "(uint32_t)((uint64_t){x} * {y} >> 32)",
    "and.b32": "{x} & {y}",
    "or.b32": "{x} | {y}",
    "xor.b32": "{x} ^ {y}",
    "shl.b32": "{y} > 31 ? 0 : {x} << ({y} & 31)",
    "shr.u32": "{y} > 31 ? 0 : {x} >> ({y} & 31)",
    "shr.s32": "(uint32_t)((int32_t){x} >> ({y} > 31 ? 31 : {y}))",
    "min.u32": "{x} < {y} ? {x} : {y}",
    "max.s32": "(int32_t){x} > (int32_t){y} ? {x} : {y}",
    "div.u32": "{x} / {y}",
    "rem.u32": "{x} % {y}",
    "div.s32": "(uint32_t)((int32_t){x} / (int32_t){y})",
    "rem.s32": "(uint32_t)((int32_t){x} % (int32_t){y})",
    "add.rn.f32": "float_add({x}, {y})",
    "mul.rn.f32": "float_mul({x}, {y})",
}
# Each with its C form and its opposite.
COMPARISONS = {
    "eq.u32": ("{x} == {y}", "ne.u32"),
    "ne.u32": ("{x} != {y}", "eq.u32"),
    "le.u32": ("{x} <= {y}", "gt.u32"),
    "gt.u32": ("{x} > {y}", "le.u32"),
    "lt.u32": ("{x} < {y}", "ge.u32"),
    "ge.u32": ("{x} >= {y}", "lt.u32"),
    "le.s32": ("(int32_t){x} <= (int32_t){y}", "gt.s32"),
    "gt.s32": ("(int32_t){x} > (int32_t){y}", "le.s32"),
    "lt.s32": ("(int32_t){x} < (int32_t){y}", "ge.s32"),
    "ge.s32": ("(int32_t){x} >= (int32_t){y}", "lt.s32"),
}
JOINS = {"and": "&", "or": "|", "xor": "^"}
SHARED = "mov.u32 s, shared_words; mad.lo.u32 s, {index}, 4, s; "
# What an access can point into, with its state space.
REGIONS = {"in": "global", "out": "global", "cells": "shared", "frame": "local", "given": ""}
REGIONS |= {"tiles": "shared"}
FRAME_BYTES = 64
TILE_BYTES = 2048
# Ways to put index * stride into w, where the index is not negative.
SCALINGS = [
    "mul.wide.u32 w, {index}, {stride};",
    "mul.wide.s32 w, {index}, {stride};",
    "cvt.s64.s32 w, {index}; mul.lo.s64 w, w, {stride};",
    "mul.lo.u32 s, {index}, {stride}; cvt.u64.u32 w, s;",
]
# Ways to widen a value times 4 into w, each with its C form.
WIDENINGS = {
    "mov.b64 w, {{{x}, {y}}}; shl.b64 w, w, 32; shr.s64 w, w, 30;": "(int64_t)(int32_t){x} * 4",
    "mov.b64 w, {{{x}, {y}}}; shl.b64 w, w, 32; shr.u64 w, w, 30;": "(uint64_t){x} * 4",
    "mov.b64 w, {{{x}, {y}}}; shl.b64 w, w, 2; and.b64 w, w, 0x3fffffffc;": "(uint64_t){x} * 4",
}
# Variables of other widths. Each has, in C and in PTX: its type, how it starts from x, how it is
# updated with x, and how it is read into d.
KEPT = {
    "flag": [
        ("bool", ".pred"),
        ("flag = {x} > 20;", "setp.gt.u32 flag, {x}, 20;"),
        ("flag ^= {x} > 20;", "setp.gt.xor.u32 flag, {x}, 20, flag;"),
        ("{d} = flag ? 9 : 2;", "selp.u32 {d}, 9, 2, flag;"),
    ],
    "octet": [
        ("int8_t", ".s8"),
        ("octet = {x};", "cvt.s8.u32 octet, {x};"),
        ("octet += {x};", "cvt.s32.s8 s, octet; add.u32 s, s, {x}; cvt.s8.u32 octet, s;"),
        ("{d} = octet;", "cvt.s32.s8 {d}, octet;"),
    ],
    "pair": [
        ("uint16_t", ".u16"),
        ("pair = {x};", "cvt.u16.u32 pair, {x};"),
        ("pair = pair * 771 + 5;", "mad.lo.u16 pair, pair, 771, 5;"),
        ("{d} = pair;", "cvt.u32.u16 {d}, pair;"),
    ],
    "wide": [
        ("uint64_t", ".u64"),
        ("wide = (uint64_t){x} * 0xfffffff1;", "mul.wide.u32 wide, {x}, 0xfffffff1;"),
        ("wide += (uint64_t){x} * 0x80000003;", "mad.wide.u32 wide, {x}, 0x80000003, wide;"),
        ("{d} = wide ^ wide >> 32;", "mov.b64 {{{d}, s}}, wide; xor.b32 {d}, {d}, s;"),
    ],
}
# The barriers that take a vote on p, with their C forms.
VOTES = {"popc": "__syncthreads_count", "or": "!!__syncthreads_or", "and": "!!__syncthreads_and"}
PARAMETERS = "(.param .b32 {}, .param .b32 {}, .param .b64 {})"
KERNEL_START_C = """\
    __shared__ uint32_t shared_words[256];
    __shared__ uint8_t cells[2048] ALIGNED(16);
    uint32_t x = threadIdx.x, y = threadIdx.y, block = blockIdx.x;
    uint32_t tid = (threadIdx.z * blockDim.y + y) * blockDim.x + x;
    uint32_t size = blockDim.x * blockDim.y * blockDim.z;
    uint32_t id = block * size + tid, threads = gridDim.x * size;"""
KERNEL_START_PTX = """\
    .shared .b32 shared_words[256];
    .shared .align 16 .b8 cells[2048];
    .reg .b32 near, x, y, block, tid, size, id, threads;
    .reg .b64 out, in, edges;
    ld.param.u64 out, [p_out]; ld.param.u64 in, [p_in]; ld.param.u64 edges, [p_edges];
    ld.param.u32 near, [p_near];
    mov.u32 x, %tid.x; mov.u32 y, %tid.y; mov.u32 tid, %tid.z; mov.u32 block, %ctaid.x;
    mov.u32 size, %ntid.y; mad.lo.u32 tid, tid, size, y;
    mov.u32 s, %ntid.x; mad.lo.u32 tid, tid, s, x; mul.lo.u32 size, size, s;
    mov.u32 s, %ntid.z; mul.lo.u32 size, size, s;
    mad.lo.u32 id, block, size, tid; mov.u32 s, %nctaid.x; mul.lo.u32 threads, s, size;"""


def in_c(operand: Operand) -> str:
    return f"{operand}U" if str(operand).isdigit() else str(operand)


@dataclass(frozen=True)
class Condition:
    kind: str
    x: Operand
    y: Operand
    join: str = ""  # how it is joined with `other`
    other: "Condition | None" = None
    inverted: bool = False

    def negated(self) -> "Condition":
        if self.other:
            return replace(self, inverted=not self.inverted)
        return Condition(COMPARISONS[self.kind][1], self.x, self.y)

    def c(self) -> str:
        own = COMPARISONS[self.kind][0].format(x=in_c(self.x), y=in_c(self.y))
        if not self.other:
            return own
        return f"{'!' * self.inverted}(({own}) {JOINS[self.join]} ({self.other.c()}))"

    def ptx(self) -> str:
        if not self.other:
            return f"setp.{self.kind} p, {self.x}, {self.y};"
        own = f"setp.{self.kind} p2, {self.x}, {self.y}; {self.join}.pred p, p2, p;"
        return f"{self.other.ptx()} {own}{' not.pred p, p;' * self.inverted}"


@dataclass(frozen=True)
class Item:
    """What one access moves. A 64-bit element takes two values, the low half first."""

    kind: str
    count: int = 1

    @property
    def bits(self) -> int:
        return int(self.kind[1:])

    @property
    def size(self) -> int:
        return self.bits // 8 * self.count

    @property
    def values(self) -> int:
        return self.count * (2 if self.bits == 64 else 1)

    def suffix(self) -> str:
        return f".v{self.count}.{self.kind}" if self.count > 1 else f".{self.kind}"

    def element(self, offset: int, index: int) -> str:
        return f"ELEMENTS({self.kind}, at + {offset}, {self.size})[{index}]"

    def operand(self, values: list[str]) -> str:
        names = [f"w{n}" for n in range(self.count)] if self.bits == 64 else values
        return f"{{{', '.join(names)}}}" if self.count > 1 else names[0]


class Writer:
    def __init__(self) -> None:
        self.lines: list[tuple[str, str]] = []
        self.tail: list[tuple[str, str]] = []
        self.declarations: list[tuple[str, str]] = []
        self.registers = 8
        self.labels = 0
        self.frame_alignment = 0  # 0 if there is no local array

    def emit(self, c: str, ptx: str, guard: Condition | None = None) -> None:
        if guard:
            c, ptx = f"if ({guard.c()}) {c}", f"{guard.ptx()} @p {ptx}"
        self.lines.append((c, ptx))

    @contextmanager
    def out_of_line(self, wanted: bool) -> Iterator[None]:
        """Move what is written meanwhile behind the return, as nvcc does with cold code."""
        start = len(self.lines)
        yield
        if wanted:
            self.tail += self.lines[start:]
            del self.lines[start:]

    def register(self) -> str:
        self.registers += 1
        return f"r{self.registers - 1}"

    def label(self) -> str:
        self.labels += 1
        return f"L{self.labels}"

    def place(self, label: str) -> None:
        self.emit(f"{label}:;", f"{label}:")

    def jump(self, label: str, guard: Condition | None = None) -> None:
        self.emit(f"goto {label};", f"bra {label};", guard)

    def switch(self, index: str, labels: list[str]) -> None:
        cases = " ".join(f"case {n}: goto {label};" for n, label in enumerate(labels))
        table = self.label()
        self.emit(
            f"switch ({index}) {{ {cases} }}",
            f"{table}: .branchtargets {', '.join(labels)}; brx.idx {index}, {table};",
        )

    def binary(
        self, operation: str, d: str, x: Operand, y: Operand, guard: Condition | None = None
    ) -> None:
        if operation in ("div.u32", "rem.u32") and y != "size":
            y = self.temp("or.b32", y, 1)
        if operation in ("div.s32", "rem.s32"):
            y = int(y) % 250 + 1 if str(y).isdigit() else 8
        if operation.endswith("f32"):
            # ptxas turns x * 1 and x + -0 into moves, which keep a NaN's bits.
            y = self.temp("or.b32", y, 2)
        c = BINARY[operation].format(x=in_c(x), y=in_c(y))
        self.emit(f"{d} = {c};", f"{operation} {d}, {x}, {y};", guard)

    def temp(self, operation: str, x: Operand, y: Operand) -> str:
        d = self.register()
        self.binary(operation, d, x, y)
        return d

    def move(self, d: str, x: str) -> None:
        self.emit(f"{d} = {x};", f"mov.b32 {d}, {x};")

    def multiply_add(self, d: str, x: str, y: str, floats: bool) -> None:
        self.emit(
            f"{d} = float_fma({x}, {y}, {d});" if floats else f"{d} += {x} * {y};",
            f"{'fma.rn.f32' if floats else 'mad.lo.u32'} {d}, {x}, {y}, {d};",
        )

    def start_kept(self, name: str, x: str) -> None:
        (c, ptx), start, _, _ = KEPT[name]
        self.declarations.append((f"    {c} {name};", f"    .reg {ptx} {name};"))
        self.emit(start[0].format(x=x), start[1].format(x=x))

    def update_kept(self, name: str, x: str) -> None:
        _, _, (c, ptx), _ = KEPT[name]
        self.emit(c.format(x=x), ptx.format(x=x))

    def read_kept(self, name: str) -> str:
        d, (*_, (c, ptx)) = self.register(), KEPT[name]
        self.emit(c.format(d=d), ptx.format(d=d))
        return d

    def declare_shared(self, name: str, size: int) -> None:
        self.declarations.append(
            (
                f"    __shared__ uint8_t {name}[{size}] ALIGNED(16);",
                f"    .shared .align 16 .b8 {name}[{size}];",
            )
        )

    def widened(self, d: str, x: str, y: Operand, signed: bool, shift: int) -> None:
        cast, kind = ("(int64_t)(int32_t)", "s") if signed else ("(uint64_t)", "u")
        self.emit(
            f"{d} = (uint32_t)((uint64_t)({cast}{x} * 12 + {cast}{in_c(y)}) >> {shift});",
            f"mov.b32 s, {y}; cvt.{kind}64.{kind}32 w, s; mad.wide.{kind}32 w, {x}, 12, w; "
            f"shr.u64 w, w, {shift}; cvt.u32.u64 {d}, w;",
        )

    def widened_by_idiom(self, d: str, x: str, y: str, idiom: str) -> None:
        self.emit(
            f"{d} = (uint32_t)((uint64_t)({WIDENINGS[idiom].format(x=x)}) >> 8);",
            f"{idiom.format(x=x, y=y)} shr.u64 w, w, 8; cvt.u32.u64 {d}, w;",
        )

    def round_down(self, d: str, x: str) -> None:
        """The step of expf that takes a fraction's whole multiples."""
        self.emit(
            f"{d} = floor_of_fraction({x});",
            f"cvt.sat.f32.f32 s, {x}; fma.rm.f32 {d}, s, 0f437c0000, 0f4b400001;",
        )

    def accumulate(self, value: str) -> None:
        self.emit(f"sum = sum * 3 + {value};", f"mad.lo.u32 sum, sum, 3, {value};")

    def load_input(self, d: str, index: str, bits: int) -> None:
        self.emit(
            f"{d} = in[(uint{bits}_t){index}];",
            f"cvt.u64.u{bits} w, {index}; shl.b64 w, w, 2; add.u64 w, in, w; "
            f"ld.global.u32 {d}, [w];",
        )

    def load_edge(self, d: str, offset: str, signed: bool) -> None:
        c, kind, base = (f"0x80000000 + (int32_t){offset}", "s", 2**31)
        if not signed:
            c, kind, base = offset, "u", 0
        self.emit(
            f"{d} = *(const uint32_t *)(edges + {c});",
            f"cvt.{kind}64.{kind}32 w, {offset}; add.u64 w, edges, w; add.u64 w, w, {base}; "
            f"ld.u32 {d}, [w];",
        )

    def store_result(self, slot: int, value: str) -> None:
        self.emit(
            f"out[{slot} * threads + id] = {value};",
            f"mad.lo.u32 s, threads, {slot}, id; mad.wide.u32 w, s, 4, out; "
            f"st.global.u32 [w], {value};",
        )

    def add_to_counter(self, index: str, value: str) -> None:
        self.emit(
            f"atomicAdd(&out[16 * threads + {index}], {value});",
            f"mad.lo.u32 s, threads, 16, {index}; mad.wide.u32 w, s, 4, out; "
            f"red.global.add.u32 [w], {value};",
        )

    def load_shared(self, d: str, index: str) -> None:
        self.emit(
            f"{d} = shared_words[{index}];", f"{SHARED.format(index=index)}ld.shared.u32 {d}, [s];"
        )

    def store_shared(self, index: str, x: str) -> None:
        self.emit(
            f"shared_words[{index}] = {x};", f"{SHARED.format(index=index)}st.shared.u32 [s], {x};"
        )

    def point(self, region: str, start: int, index: str, stride: int, scaling: str) -> None:
        # As nvcc does, `or` adds an offset that is less than the alignment.
        add = "or.b64" if region == "frame" and self.frame_alignment >= FRAME_BYTES else "add.u64"
        self.emit(
            f"at = (uint8_t *){region} + {start} + (uint64_t){index} * {stride};",
            f"{scaling.format(index=index, stride=stride)} mov.u64 at, {region}; "
            f"add.u64 at, at, {start}; {add} at, at, w;",
        )

    def point_at_frame_if(self, condition: Condition, offset: int) -> None:
        self.emit(
            f"if ({condition.c()}) at = frame + {offset};",
            f"{condition.ptx()} mov.u64 w, frame; add.u64 w, w, {offset}; selp.b64 at, w, at, p;",
        )

    def make_generic(self, region: str) -> None:
        if REGIONS[region]:
            self.emit(";", f"cvta.{REGIONS[region]}.u64 at, at;")

    def step_within_frame(self, step: int, top: str, sign: str) -> None:
        """Move the pointer, and go to `top` unless it has left the local array."""
        c, test, bound = (">=", "ge", 0) if step < 0 else ("<", "lt", FRAME_BYTES)
        self.emit(
            f"at += {step}; if ((uintptr_t)at {c} (uintptr_t)frame + {bound}) goto {top};",
            f"add.s64 at, at, {step}; mov.u64 w, frame; add.u64 w, w, {bound}; "
            f"setp.{test}.{sign}64 p, at, w; @p bra {top};",
        )

    def load(self, modifiers: str, item: Item, offset: int) -> list[str]:
        values = [self.register() for _ in range(item.values)]
        ptx = f"ld{modifiers}{item.suffix()} {item.operand(values)}, [at + {offset}];"
        c = ""
        for n in range(item.count):
            if item.bits < 64:
                c += f"{values[n]} = {item.element(offset, n)}; "
                continue
            low, high = values[2 * n : 2 * n + 2]
            c += f"{low} = {item.element(offset, n)}; {high} = {item.element(offset, n)} >> 32; "
            ptx += f" mov.b64 {{{low}, {high}}}, w{n};"
        self.emit(c, ptx)
        return values

    def store(self, modifiers: str, item: Item, offset: int, values: list[str]) -> None:
        c = ptx = ""
        for n in range(item.count):
            if item.bits < 64:
                c += f"{item.element(offset, n)} = {values[n]}; "
                continue
            low, high = values[2 * n : 2 * n + 2]
            c += f"{item.element(offset, n)} = (uint64_t){high} << 32 | {low}; "
            ptx += f"mov.b64 w{n}, {{{low}, {high}}}; "
        self.emit(c, f"{ptx}st{modifiers}{item.suffix()} [at + {offset}], {item.operand(values)};")

    def emit_call(self, d: str, x: str, y: str, choice: tuple[str, str], target: str) -> None:
        """The callee also gets `at`, as `given`."""
        prototype = ", prototype" if target == "callee" else ""
        self.emit(
            f"{{ {choice[0]}{d} = {target}({x}, {y}, at); }}",
            f"{{ {choice[1]}.param .b32 q0, q1, q2; .param .b64 q3; st.param.b32 [q1], {x}; "
            f"st.param.b32 [q2], {y}; st.param.b64 [q3], at; "
            f"call (q0), {target}, (q1, q2, q3){prototype}; ld.param.b32 {d}, [q0]; }}",
        )

    def call(self, d: str, callee: str, x: str, y: str) -> None:
        self.emit_call(d, x, y, ("", ""), callee)

    def call_either(self, d: str, condition: Condition, callees: list[str], x: str, y: str) -> None:
        yes, no = callees
        choice = (
            f"function *volatile callee = {condition.c()} ? {yes} : {no}; ",
            f".reg .b64 callee; {condition.ptx()} mov.u64 w0, {yes}; mov.u64 w1, {no}; "
            "selp.b64 callee, w0, w1, p; "
            f"prototype: .callprototype (.param .b32 _) _ {PARAMETERS.format(*'___')}; ",
        )
        self.emit_call(d, x, y, choice, "callee")

    def barrier(self) -> None:
        self.emit("__syncthreads();", "barrier.sync 0;" if self.labels % 2 else "bar.sync 0;")

    def vote_at_barrier(self, kind: str, condition: Condition) -> str:
        d = self.register()
        ptx = f"bar.red.{kind}.pred p2, 0, p; selp.u32 {d}, 1, 0, p2;"
        self.emit(
            f"{d} = {VOTES[kind]}({condition.c()});",
            f"{condition.ptx()} {f'bar.red.popc.u32 {d}, 0, p;' if kind == 'popc' else ptx}",
        )
        return d

    def shuffle(self, d: str, members: str, value: str, lane: str) -> None:
        self.emit(
            f"{d} = __shfl_sync({members}, {value}, {lane});",
            f"shfl.sync.idx.b32 {d}, {value}, {lane}, 31, {members};",
        )

    def ballot(self, d: str, members: str, condition: Condition) -> None:
        self.emit(
            f"{d} = __ballot_sync({members}, {condition.c()}) & {members};",
            f"{condition.ptx()} vote.sync.ballot.b32 s, p, {members}; and.b32 {d}, s, {members};",
        )

    def join(self, head: tuple[str, str], start: tuple[str, str]) -> tuple[str, str]:
        names = ", ".join(f"r{n}" for n in range(self.registers))
        declarations = (
            f"    uint32_t {names}, sum = 0; uint8_t *at;",
            f"    .reg .b32 r<{self.registers}>, s, a, b, sum; .reg .b64 w, w0, w1, at;\n"
            "    .reg .pred p, p2; ld.param.u32 a, [p_a]; ld.param.u32 b, [p_b]; mov.u32 sum, 0;",
        )
        frame = (
            f"    uint8_t frame[{FRAME_BYTES}] ALIGNED({self.frame_alignment});",
            f"    .local .align {self.frame_alignment} .b8 frame[{FRAME_BYTES}];",
        )
        opening = [("{", "{"), declarations, *[frame] * bool(self.frame_alignment), start]
        opening += self.declarations
        body = [(f"    {c}", f"    {ptx}") for c, ptx in self.lines + self.tail]
        c, ptx = zip(head, *opening, *body, ("}\n", "}\n"))
        return "\n".join(c), "\n".join(ptx)

    def as_function(self, name: str, result: str) -> tuple[str, str]:
        self.emit(f"return {result};", f"st.param.b32 [result], {result}; ret;")
        head = (
            f"FUNCTION {name}(uint32_t a, uint32_t b, uint8_t *given)",
            f".func (.param .b32 result) {name}{PARAMETERS.format('p_a', 'p_b', 'p_given')}",
        )
        return self.join(head, ("", "    .reg .b64 given; ld.param.u64 given, [p_given];"))

    def as_kernel(self, name: str) -> tuple[str, str]:
        """Every seed's PTX is a module with one kernel, of the same name."""
        self.emit("return;", "ret;")
        head = (
            f"KERNEL {name}(PARAMETERS)",
            ".visible .entry subject(.param .u64 p_out, .param .u64 p_in, .param .u64 p_edges,\n"
            "    .param .u32 p_a, .param .u32 p_b, .param .u32 p_near)",
        )
        return self.join(head, (KERNEL_START_C, KERNEL_START_PTX))
