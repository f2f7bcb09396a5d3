/* DWARF for a debugger, from the program's places.
 *
 * One line may have code in many places, and gdb breaks at only one of them in each lexical block.
 * So every place is a block of its own, with the variables that say whose turn it is. */
#include "base/demangle.h"
#include "jit/llvm/backend.h"

#include <llvm-c/DebugInfo.h>
#include <stdlib.h>
#include <string.h>

enum { DWARF_VERSION = 4, DWARF_UNSIGNED = 7, WORD_BITS = 32, AXES = 3 };
enum { VARIABLE_BLOCK, VARIABLE_THREAD, VARIABLE_LANES, VARIABLE_COUNT };
static const char *const variable_names[] = {"blockIdx", "threadIdx", "lanes"};

struct inlined {
    const char *symbol;
    LLVMMetadataRef subprogram;
};

struct lines {
    LLVMDIBuilderRef dwarf;
    LLVMMetadataRef types[VARIABLE_COUNT];
    LLVMMetadataRef *locations; /* by place, once its `line` has been built */
    struct inlined *inlined;
    uint32_t inlined_count;
    /* The function in hand. */
    LLVMMetadataRef subprogram;
    LLVMValueRef variables[VARIABLE_COUNT];
};

static LLVMMetadataRef file_of(struct lines *lines, const struct lane_place *place)
{
    return LLVMDIBuilderCreateFile(lines->dwarf, place->file, strlen(place->file), "", 0);
}

/* Going back from `end`, the place just after the first of `stops` that is not within brackets. */
static const char *back_to(const char *name, const char *end, const char *stops)
{
    for (int depth = 0; end > name; end--) {
        depth += (end[-1] == ')' || end[-1] == '>') - (end[-1] == '(' || end[-1] == '<');
        if (depth == 0 && strchr(stops, end[-1]))
            break;
    }
    return end;
}

/* What qualifies the part of the name that begins at `start`. To gdb, a namespace does for a class.
 */
static LLVMMetadataRef scope_before(struct lines *lines, const char *name, const char *start)
{
    if (start - name < 2 || start[-1] != ':')
        return NULL;
    const char *end = start - strlen("::");
    start = back_to(name, end, ": ");
    return LLVMDIBuilderCreateNameSpace(lines->dwarf, scope_before(lines, name, start), start,
                                        (size_t)(end - start), false);
}

/* Of `void space::kernel<T>(int)`, the name is `kernel<T>`. */
static LLVMMetadataRef describe_function(struct lines *lines, const char *symbol,
                                         const struct lane_place *place)
{
    LLVMMetadataRef file = file_of(lines, place);
    LLVMMetadataRef type =
        LLVMDIBuilderCreateSubroutineType(lines->dwarf, file, NULL, 0, LLVMDIFlagZero);
    char *readable = demangle(symbol);
    const char *name = readable ? readable : symbol;
    const char *parameters = back_to(name, name + strlen(name), "(");
    const char *end = parameters > name ? parameters - 1 : name + strlen(name);
    const char *start = back_to(name, end, ": ");
    LLVMMetadataRef function = LLVMDIBuilderCreateFunction(
        lines->dwarf, scope_before(lines, name, start), start, (size_t)(end - start), symbol,
        strlen(symbol), file, place->line, type, false, true, place->line, LLVMDIFlagZero, true);
    free(readable);
    return function;
}

/* The function whose source has this line: the one in hand, or one that nvcc has inlined. */
static LLVMMetadataRef function_of(struct backend *b, const struct lane_place *place)
{
    struct lines *lines = b->lines;
    if (!place->caller)
        return lines->subprogram;
    for (uint32_t i = 0; i < lines->inlined_count; i++)
        if (strcmp(lines->inlined[i].symbol, place->function) == 0)
            return lines->inlined[i].subprogram;
    struct inlined inlined = {place->function, describe_function(lines, place->function, place)};
    ARENA_PUSH(b->arena, lines->inlined, lines->inlined_count, inlined);
    return inlined.subprogram;
}

static LLVMMetadataRef locate(struct backend *b, const struct lane_place *place,
                              LLVMMetadataRef scope)
{
    const struct lane_place *call = &b->program->places[place->caller];
    LLVMMetadataRef caller = NULL;
    if (place->caller)
        caller = locate(b, call,
                        LLVMDIBuilderCreateLexicalBlockFile(b->lines->dwarf, function_of(b, call),
                                                            file_of(b->lines, call), 0));
    return LLVMDIBuilderCreateDebugLocation(b->context, place->line, place->column, scope, caller);
}

static void locate_nowhere(struct backend *b)
{
    LLVMSetCurrentDebugLocation2(b->llvm, locate(b, &(struct lane_place){0}, b->lines->subprogram));
}

void lines_locate(struct backend *b, const struct lane_insn *insn)
{
    if (b->lines && b->lines->locations[insn->place])
        LLVMSetCurrentDebugLocation2(b->llvm, b->lines->locations[insn->place]);
    else if (b->lines)
        locate_nowhere(b);
}

static void break_block(struct backend *b)
{
    LLVMBasicBlockRef next = llvm_block(b);
    llvm_keep_apart(b, next);
    LLVMBuildBr(b->llvm, next);
    LLVMPositionBuilderAtEnd(b->llvm, next);
}

void lines_stop(struct backend *b, const struct lane_insn *insn)
{
    struct lines *lines = b->lines;
    if (!lines)
        return;
    for (unsigned i = 0; i < insn->src_count; i++) {
        LLVMValueRef word = llvm_offset(b, lines->variables[i / AXES], i % AXES * WORD_BITS / 8);
        LLVMSetVolatile(llvm_store(b, integer_of(b, insn->src[i]), word, sizeof(uint32_t)), true);
    }
    break_block(b);

    const struct lane_place *place = &b->program->places[insn->place];
    LLVMMetadataRef file = file_of(lines, place);
    LLVMMetadataRef scope = LLVMDIBuilderCreateLexicalBlock(lines->dwarf, function_of(b, place),
                                                            file, place->line, place->column);
    LLVMMetadataRef location = lines->locations[insn->place] = locate(b, place, scope);
    LLVMSetCurrentDebugLocation2(b->llvm, location);
    for (unsigned i = 0; i < VARIABLE_COUNT; i++) {
        LLVMMetadataRef variable = LLVMDIBuilderCreateAutoVariable(
            lines->dwarf, scope, variable_names[i], strlen(variable_names[i]), file, place->line,
            lines->types[i], false, LLVMDIFlagZero, 0);
        LLVMDIBuilderInsertDeclareRecordAtEnd(lines->dwarf, lines->variables[i], variable,
                                              LLVMDIBuilderCreateExpression(lines->dwarf, NULL, 0),
                                              location, LLVMGetInsertBlock(b->llvm));
    }
    /* Something to stop at, even if nothing is left of the line. A block of its own keeps it first:
     * gdb 13 gets some vector instructions wrong when it steps over a breakpoint on them. */
    x86_nop(b);
    break_block(b);
}

void lines_begin_function(struct backend *b)
{
    struct lines *lines = b->lines;
    if (!lines)
        return;
    lines->subprogram =
        describe_function(lines, b->func->name, &b->program->places[b->func->place]);
    LLVMSetSubprogram(b->function, lines->subprogram);
    locate_nowhere(b);
    for (unsigned i = 0; i < VARIABLE_COUNT; i++)
        lines->variables[i] = llvm_memory(b, AXES * sizeof(uint32_t));
}

static void describe_types(struct lines *lines)
{
    LLVMMetadataRef word = LLVMDIBuilderCreateBasicType(
        lines->dwarf, "unsigned int", strlen("unsigned int"), WORD_BITS, DWARF_UNSIGNED, 0);
    LLVMMetadataRef axes[AXES];
    for (uint64_t i = 0; i < AXES; i++)
        axes[i] = LLVMDIBuilderCreateMemberType(lines->dwarf, NULL, &"xyz"[i], 1, NULL, 0,
                                                WORD_BITS, 0, i * WORD_BITS, 0, word);
    lines->types[VARIABLE_LANES] = word;
    lines->types[VARIABLE_BLOCK] = lines->types[VARIABLE_THREAD] = LLVMDIBuilderCreateStructType(
        lines->dwarf, NULL, "uint3", strlen("uint3"), NULL, 0, (uint64_t)AXES * WORD_BITS, 0, 0,
        NULL, axes, AXES, 0, NULL, "", 0);
}

static void add_module_flag(struct backend *b, const char *name, unsigned value)
{
    LLVMAddModuleFlag(b->module, LLVMModuleFlagBehaviorWarning, name, strlen(name),
                      LLVMValueAsMetadata(llvm_number(b, LANE_I32, value)));
}

void lines_begin(struct backend *b)
{
    const struct lane_program *program = b->program;
    if (!program->place_count)
        return;
    struct lines *lines = b->lines = ARENA_NEW(b->arena, struct lines, 1);
    lines->locations = ARENA_NEW(b->arena, LLVMMetadataRef, program->place_count);
    lines->dwarf = LLVMCreateDIBuilder(b->module);
    LLVMDIBuilderCreateCompileUnit(lines->dwarf, LLVMDWARFSourceLanguageC_plus_plus,
                                   file_of(lines, &program->places[program->funcs[0]->place]),
                                   "hostwarp", strlen("hostwarp"), true, "", 0, 0, "", 0,
                                   LLVMDWARFEmissionFull, 0, false, false, "", 0, "", 0);
    add_module_flag(b, "Dwarf Version", DWARF_VERSION);
    add_module_flag(b, "Debug Info Version", LLVMDebugMetadataVersion());
    describe_types(lines);
}

void lines_end(struct backend *b)
{
    if (!b->lines)
        return;
    LLVMDIBuilderFinalize(b->lines->dwarf);
    LLVMDisposeDIBuilder(b->lines->dwarf);
}
