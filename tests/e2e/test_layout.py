"""The source keeps its layers apart, and names the processor and LLVM only where it should."""

import re
from pathlib import PurePath

import pytest
from support import BUILD, ROOT, run

# Each may use only itself and those before it.
LAYERS = ["base", "ptx", "jit", "emu", "runtime"]
CLIENTS = ["cli", "libs", "nvml"]
SOURCES = {
    str(path.relative_to(ROOT)): re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.DOTALL)
    for folder in [*LAYERS, *CLIENTS, "include"]
    for path in (ROOT / folder).rglob("*")
    if path.suffix in (".c", ".cpp", ".h", ".def")
}
INCLUDES = [
    (name, header)
    for name, text in SOURCES.items()
    for header in re.findall(r'#\s*include ["<](.*)[">]', text)
]

X86 = (
    r"intrin\.h|cpuid|\b_mm\d*_|\b_MM_|\b__m\d+|__rdtsc|__builtin_ia32|__builtin_cpu_|target_clones"
    r'|target\("|\bREG_(R|ERR)|_X86_64|x86[-_]64|__AVX|__SSE|\b__asm|\basm\b[\w ]*\('
)
# A declaration's name for the linker, and a barrier for the compiler, suit any processor.
PORTABLE_ASM = r'[\w)] __asm__\((#\w+|"\w+")\)|__asm__ volatile\("" ::: "memory"\)'


def folder_of(name):
    return PurePath(name).parts[0]


def folders_above(layer):
    return LAYERS[LAYERS.index(layer) + 1 :] + CLIENTS


def symbols(layer, which):
    """Pairs of an object file in the layer's library and a global symbol of it."""
    library = BUILD / layer / f"lib{layer}.a"
    listing = run("nm", "--portability", "--print-file-name", "--extern-only", which, library)
    pairs = re.findall(r"([^/\[\]]+\.o)\]?: (\S+)", listing.stdout)
    assert pairs
    return pairs


@pytest.mark.parametrize("layer", LAYERS)
def test_includes_point_down(layer):
    own = [(name, header) for name, header in INCLUDES if folder_of(name) == layer]
    assert own
    above = [*folders_above(layer), ".."]
    assert [(name, header) for name, header in own if folder_of(header) in above] == []


@pytest.mark.parametrize("layer", LAYERS[:-1])
def test_references_point_down(layer):
    above = [other for other in folders_above(layer) if other in LAYERS]
    theirs = {symbol for other in above for _, symbol in symbols(other, "--defined-only")}
    assert [pair for pair in symbols(layer, "--undefined-only") if pair[1] in theirs] == []


def test_core_includes_no_tool():
    assert [
        (name, header)
        for name, header in INCLUDES
        if header.startswith("emu/tools/") and not name.startswith(("emu/tools/", "cli/"))
    ] == []


def test_core_reaches_tools_only_through_the_observer():
    of_tools = {
        symbol
        for member, symbol in symbols("emu", "--defined-only")
        if member.startswith("tools_") and not symbol.startswith("emu_observer")
    }
    assert of_tools
    assert [
        (member, symbol)
        for member, symbol in symbols("emu", "--undefined-only")
        if symbol in of_tools and not member.startswith("tools_")
    ] == []


def test_lane_ir_knows_no_processor():
    assert [
        (name, header)
        for name, header in INCLUDES
        if name.startswith(("jit/lower/", "jit/lanes/", "jit/passes/")) and "x86" in header
    ] == []


def test_only_the_back_end_uses_llvm():
    uses = re.compile(r'\bLLVM[A-Z]|#\s*include ["<](jit/)?llvm')
    users = {str(PurePath(name).parent) for name, text in SOURCES.items() if uses.search(text)}
    assert users == {"jit/llvm"}


def test_x86_has_its_own_files():
    assert [
        (name, found[0])
        for name, text in SOURCES.items()
        if not name.startswith("base/x86/") and PurePath(name).stem != "x86"
        for found in re.finditer(X86, re.sub(PORTABLE_ASM, "", text))
    ] == []
