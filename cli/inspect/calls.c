/* Finds which CUDA runtime a file has, and which of its functions the file calls. */
#include "base/debug.h"
#include "cli/inspect/survey.h"
#include "runtime/entry/copy.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define SONAME_STEM "libcudart.so."

static const struct known_call {
    const char *name;
    enum abi abis;
    bool missing;
} known_calls[] = {
#define EXPORT(name, abis, missing) {#name, abis, missing},
#include "runtime/entry/names.h"
};

static const struct known_call *find_call(const char *name, enum abi abi)
{
    for (size_t i = 0; i < COUNT_OF(known_calls); i++) {
        if (known_calls[i].abis & abi && strcmp(known_calls[i].name, name) == 0)
            return &known_calls[i];
    }
    return NULL;
}

static void note_call(const struct subject *subject, const char *name, enum abi abi)
{
    const struct known_call *call = find_call(name, abi);
    if (name[0] != '_') /* the others are nvcc's own glue */
        json_add_once(json_member(subject->findings, "calls"), name);
    if (!call || call->missing)
        subject_lacks_call(subject, name);
}

/* A library of the program's may have a cudaName of its own; those of the runtime are known. */
static bool note_imports(const struct subject *subject, enum abi abi, bool unknown_too)
{
    bool found = false;
    struct elf_symbols symbols = elf_symbols(&subject->file, SHT_DYNSYM);
    for (size_t i = 0; i < symbols.count; i++) {
        const char *name = elf_symbol_name(&symbols, &symbols.items[i]);
        if (symbols.items[i].st_shndx != SHN_UNDEF || !copy_is_runtime_name(name))
            continue;
        if (find_call(name, abi) ||
            (unknown_too && text_starts_with(elf_needed_for(&subject->file, i), SONAME_STEM))) {
            note_call(subject, name, abi);
            found = true;
        }
    }
    return found;
}

struct function {
    Elf64_Addr address;
    const char *name;
    bool called;
};

static int by_address(const void *a, const void *b)
{
    Elf64_Addr x = ((const struct function *)a)->address, y = ((const struct function *)b)->address;
    return (x > y) - (x < y);
}

/* Whether the two bytes end a call, a jump or a `lea` whose 32-bit displacement comes next. */
static bool precedes_displacement(const uint8_t *bytes)
{
    return bytes[1] == 0xe8 || bytes[1] == 0xe9 || (bytes[0] == 0x0f && bytes[1] >> 4 == 8) ||
           (bytes[0] == 0x8d && (bytes[1] & 0xc7) == 5);
}

/* A static runtime is linked in whole, so its symbols say nothing of what is used. This looks
 * through the host code outside the runtime for references to them. It decodes no instructions:
 * other bytes are most unlikely to hit a function's first byte. */
static void note_references(const struct subject *subject, const struct cudart_copy *copy)
{
    struct function *functions = must_have(calloc(copy->symbols.count, sizeof(*functions)));
    size_t count = 0;
    Elf64_Addr start = UINT64_MAX, end = 0;
    for (size_t i = 0; i < copy->symbols.count; i++) {
        const Elf64_Sym *symbol = &copy->symbols.items[i];
        const char *name = elf_symbol_name(&copy->symbols, symbol);
        if (!elf_defines_function(symbol) || !copy_is_runtime_name(name))
            continue;
        functions[count++] = (struct function){symbol->st_value, name, false};
        if (find_call(name, copy->abi)) {
            start = MIN(start, symbol->st_value);
            end = MAX(end, symbol->st_value + symbol->st_size);
        }
    }
    qsort(functions, count, sizeof(*functions), by_address);

    struct elf_bytes code = elf_section(&subject->file, ".text");
    Elf64_Addr base = elf_section_address(&subject->file, ".text");
    for (size_t at = 2; at + 4 <= code.size; at++) {
        if (!precedes_displacement(code.data + at - 2) || (base + at >= start && base + at < end))
            continue;
        int32_t displacement = 0;
        memcpy(&displacement, code.data + at, sizeof displacement);
        struct function target = {.address = base + at + 4 + (Elf64_Addr)displacement};
        struct function *found = bsearch(&target, functions, count, sizeof target, by_address);
        if (found && target.address >= start && target.address < end)
            found->called = true;
    }
    for (size_t i = 0; i < count; i++) {
        if (functions[i].called)
            note_call(subject, functions[i].name, copy->abi);
    }
    free(functions);
}

/* The major version of the shared runtime that the file needs, or 0. */
static int needed_version(const struct elf_file *file)
{
    const char *name = NULL;
    for (size_t i = 0; (name = elf_needed(file, i)); i++) {
        if (text_starts_with(name, SONAME_STEM))
            return (int)strtol(name + strlen(SONAME_STEM), NULL, 10);
    }
    return 0;
}

static void note_runtime(const struct subject *subject, const char *linkage, int version)
{
    cJSON_AddStringToObject(subject->findings, "runtime", linkage);
    if (version)
        cJSON_AddNumberToObject(subject->findings, "cuda", version);
    else
        cJSON_AddNullToObject(subject->findings, "cuda");
}

bool survey_calls(const struct subject *subject)
{
    cJSON_AddArrayToObject(subject->findings, "calls");
    cJSON_AddArrayToObject(subject->findings, "unsupported_calls");
    struct cudart_copy copy = copy_find(&subject->file);
    int version = needed_version(&subject->file);
    if (copy_obstacle(copy.kind)) {
        note_runtime(subject, "static", 0);
        subject_problem(subject, "%s", copy_obstacle(copy.kind));
    } else if (copy.kind != COPY_NONE) {
        note_runtime(subject, "static", ABI_FIRST_VERSION + __builtin_ctz(copy.abi));
        note_references(subject, &copy);
    } else if (version >= ABI_FIRST_VERSION && version < ABI_FIRST_VERSION + ABI_COUNT) {
        note_runtime(subject, "shared", version);
        note_imports(subject, (enum abi)(1 << (version - ABI_FIRST_VERSION)), true);
    } else if (version) {
        note_runtime(subject, "shared", version);
        subject_problem(subject, "needs CUDA %d; rebuild it with CUDA 11, 12 or 13", version);
    } else {
        note_runtime(subject, "none", 0); /* it may use that of the program that loads it */
        return note_imports(subject, ABI_ALL, false);
    }
    return true;
}
