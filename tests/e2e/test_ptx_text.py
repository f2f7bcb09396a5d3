"""PTX text is what ptxas accepts. Each case goes to both, so ptxas vouches for the tables."""

import subprocess

import pytest
from support import BUILD, HOSTWARP, PROGRAMS, run

INVALID_IMAGE, INVALID_PTX, UNSUPPORTED_PTX_VERSION = "200", "218", "222"


def module(body="", before="", version="8.0", target="sm_80"):
    """A kernel that stores `r` after the body."""
    return f""".version {version}
.target {target}
.address_size 64
.global .u32 g[] = {{1, 2, 42}};
{before}
.visible .entry answer(.param .u64 out) {{
    .reg .b64 a; .reg .b32 r, s; .reg .s32 i; .reg .f32 f; .reg .f64 d; .reg .pred p;
    {body}
    ld.param.u64 a, [out]; st.u32 [a], r;
}}
"""


LAST_OF = """.func (.param .b32 result) last_of(.param .b32 count, .param .align 4 .b8 rest[]) {
    .reg .b32 n; .reg .b64 at; .reg .pred none;
    ld.param.b32 n, [count]; setp.eq.u32 none, n, 0; @none bra done;
    mov.u64 at, rest; mad.wide.u32 at, n, 4, at; ld.local.b32 n, [at+-4];
done:
    st.param.b32 [result], n;
}"""
SECOND_OF = """.func (.reg .b32 result) second_of(.param .align 4 .b8 all[]) {
    ld.param.b32 result, [all+4];
}"""
SWAPPED = """.func (.reg .v2 .u32 result) swapped(.reg .u32 more, .reg .v2 .u32 both) {
    add.u32 result.x, both.y, more; mov.u32 result.y, both.x;
}"""
PAIR = ".param .align 4 .b8 pair[8]; st.param.b32 [pair+4], 42;"

STORE_42 = [
    module('\n#line 5 "x.ptx"\n.shared .u32 x; mov.u32 r,\n# 7 "{" 1 3\n 42;'),
    '# 1 "x.ptx"\n' + module("mov.u32 r, 42;").replace("\n", "\r"),
    module(".local .b32 slot<2>; st.local.b32 [slot1], 42; ld.local.b32 r, [slot1];"),
    module(".shared .b32 x<2>; st.b32 [x0], 42; st.b32 [x1], 1; ld.shared.b32 r, [x0];"),
    module("st.global.b32 [x10], 42; ld.global.b32 r, [x10];", ".global .b32 x<11>;"),
    module(".reg .b32 x<3>; mov.b32 x01, 42; mov.b32 r, x1;"),
    module("mov.u32 s, 1; ld.global.u32 r, g[s+1];"),
    module("mov.s32 i, -1; mov.u64 a, g[i+3]; ld.global.u32 r, [a];"),
    module(".shared .u16 x[4]; mov.u64 a, 2; st.u16 x[a], 42; ld.shared.u16 r, [x+4];"),
    module(".local .u32 x[4]; mov.u32 s, 3; st.local.u32 x[s], 42; ld.local.u32 r, x[3];"),
    module("mov.u32 s, 38; add.u32 r, s+3, 1;"),
    module(PAIR + "call (r), second_of, (pair);", SECOND_OF),
    module(PAIR + "call (r), last_of, (2, pair);", LAST_OF),
    module("call (r), last_of, (0); add.u32 r, r, 42;", LAST_OF),
    module("st.global.u32 [x], 42; ld.global.u32 r, [x];", ".extern .global .u32 x;"),
    module("shfl.idx.b32 r, 42, 0, 31;", version="6.3", target="sm_75"),
    module("ld.global.u32 r, [x];", ".visible .align 8 .global .u32 x = 42;"),
    module(".align 8 .shared .u32 x; .align 8 .reg .u32 y; st.u32 [x], 42; ld.u32 r, [x];"),
    module("mov.u64 a, 0x1000000000000002a; cvt.u32.u64 r, a;"),
    module("mov.u32 r, 42;", version="7.10"),
    module(
        ".reg .v2 .u32 v; mov.v2.u32 v, {1, 40}; call (v), swapped, (2, v); mov.u32 r, v.x;",
        SWAPPED,
    ),
]

BAD_BODIES = [
    ";",
    "// größe\n",
    "#pragma unroll\n",
    "jump;",
    "add.rn.s32 r, r, r;",
    "add.s32 r, f, r;",
    "add.s32 r, a, r;",
    "add.s32 _, r, r;",
    "add.f32 f, f, 1;",
    "add.f32 f, f, 1.0 + 1;",
    "add.u32 r, %tid.x, 1;",
    "add.u64 a, g, 1;",
    "add.sat.f64 d, d, d;",
    "mad.f32 f, f, f, f;",
    "setp.lt.b32 p, r, r;",
    "cvt.rn.f64.f32 d, f;",
    "mov.u32 r, 1.0;",
    "mov.u32 r, %nonsense;",
    "mov.u64 a, {r, s};",
    "ld.global.u32 r, [a-4];",
    "ld.global.u32 r, [100];",
    "ld.global.u32 r, g[f];",
    "ld.shared.u32 r, [g];",
    "ld.relaxed.global.u32 r, [a];",
    "ld.nc.u32 r, [a];",
    "ld.shared::cluster.u32 r, [r];",
    "st.const.u32 [a], 1;",
    "st.param.u64 [out], a;",
    "atom.add.s64 a, [a], a;",
    "bar.sync 16;",
    "bar.sync 0, 33;",
    "cp.async.cg.shared.global [r], [a], 4;",
    "shfl.idx.b32 r, r, 0, 31;",
    "ld.global.u32 r, [r];",
    "cvta.shared.u32 r, r;",
    "mov.u64 a, 0x80000000000000000;",
    "cvt.sat.s32.u16 r, r;",
    "bar.sync.cta 0;",
    "ld.v2.u32 {f, f}, [a];",
    "ld.volatile.local.u32 r, [a];",
    "createpolicy.fractional.L2::evict_first.L2::evict_last.b64 a;",
    "tex.1d.v4.u32.f32 {f, f, f, f}, [a, {f}];",
    "tex.1d.v4.f32.f32 {f, f, f, f}, [r, {f}];",
    "tex.1d.v2.f32.f32 {f, f}, [a, {f}];",
    "sured.b.and.1d.u32.trap [a, {r}], r;",
    "cp.async.wait_group.read 0;",
    "suld.b.1d.b32.trap {r}, [a, {f}];",
    "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {f, f}, {r}, {r}, {r, r};",
    ".reg .bf16 x;",
    ".reg .v4 .b64 x;",
    ".reg .b32 x<3>; .reg .b32 x1;",
    ".local .b32 x[];",
    ".local .b32 x[2 + 2];",
    ".local .b32 x<2>[4];",
    ".local .b32 .align 4 x;",
]
BAD_FOR_SM_90 = [
    "fence.proxy.async::generic.acquire.cluster;",
    "fence.proxy.tensormap::generic.acquire.gpu;",
    "mbarrier.arrive.expect_tx.b64 a, [a];",
    "mbarrier.arrive.shared::cluster.b64 a, [r];",
    "red.async.relaxed.cluster.mbarrier::complete_tx::bytes.and.u32 [a], r, [a];",
    "elect.sync r, -1;",
]
BAD_DECLARATIONS = [
    ".address_size 64",
    '.file 1 "folder" "name"',
    ".const .b8 x[65537];",
    ".global .f32 x = 1;",
    ".global .u32 x[2] = {1, 2,};",
    ".global .u32 x[2][2] = {1, 2, 3, 4};",
    ".entry k(.param .b8 x[5000]) {}",
    ".entry k(.param .b8 x[]) {}",
    ".entry k .maxntid 4 .reqntid 4 {}",
    ".entry k .nonsense {}",
    ".entry k { call later; } .func later {}",
    ".extern .func f; .entry k { call f; }",
    ".extern .func f {}",
    ".func f(.param .b32 x); .func f(.param .b64 x) {}",
    ".func f(.param .b32 x) {} .entry k { .param .b64 y; call f, (y); }",
]
REFUSED = [
    ("", INVALID_IMAGE),
    ("this is not PTX", INVALID_IMAGE),
    ("\ufeff" + module(), INVALID_IMAGE),
    (module(version="99.0"), UNSUPPORTED_PTX_VERSION),
    (module(version="7.0", target="sm_90"), INVALID_PTX),
    (module(version="8.7", target="sm_100"), INVALID_PTX),
    (module(target="sm_77"), INVALID_PTX),
    (module("redux.sync.add.u32 r, r, -1;", target="sm_75"), INVALID_PTX),
    (module("bmsk.wrap.b32 r, r, r;", version="7.0"), INVALID_PTX),
    *((module(body), INVALID_PTX) for body in BAD_BODIES),
    *((module(body, version="8.6", target="sm_90"), INVALID_PTX) for body in BAD_FOR_SM_90),
    *((module(before=text), INVALID_PTX) for text in BAD_DECLARATIONS),
]


@pytest.fixture(scope="module")
def loader(tmp_path_factory):
    program = tmp_path_factory.mktemp("loader") / "load_text"
    source = PROGRAMS / "driver/load_text.cu"
    run("nvcc", source, f"-L{BUILD}/runtime/driver", "-lcuda", "-o", program)
    return program


def verdicts(loader, texts, folder):
    """For each text: whether ptxas takes it, and what the loader prints. Then our messages."""
    paths = [folder / f"{number}.ptx" for number in range(len(texts))]
    accepted = []
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text.encode() or b"\0")
        command = ["ptxas", "-O0", "-arch=sm_90", path, "-o", folder / "out.cubin"]
        accepted.append(subprocess.run(command, capture_output=True, check=False).returncode == 0)
    done = run(HOSTWARP, "run", "--device", "h100", loader, *paths)
    outcomes = zip(accepted, done.stdout.splitlines(), strict=True)
    return dict(zip(texts, outcomes, strict=True)), done.stderr.splitlines()


def test_what_ptxas_accepts_runs(loader, tmp_path):
    outcomes, messages = verdicts(loader, STORE_42, tmp_path)
    assert messages == []
    assert outcomes == dict.fromkeys(STORE_42, (True, "0 42"))


def test_what_ptxas_refuses_fails_to_load(loader, tmp_path):
    outcomes, messages = verdicts(loader, [text for text, _ in REFUSED], tmp_path)
    assert outcomes == {text: (False, status) for text, status in REFUSED}
    assert len(messages) == len(REFUSED)
