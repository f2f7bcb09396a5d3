/* The compiler's entry point: its stages, and what they tell the device. */
#include "jit/emit/emitter.h"

#include <stdlib.h>

enum {
    SPARE_STACK = 16 << 10,
    LARGEST_FRAMES = 4 << 20,
    /* A frame holds 32 lanes, and more values than a GPU's would. */
    STACK_GROWTH = 256,
    LARGEST_RECURSION = 64 << 20,
};

static uint64_t at_most(uint64_t x, uint64_t limit)
{
    return x < limit ? x : limit;
}

static struct jit_facts facts_of(const struct ir_program *program, uint64_t frames)
{
    uint64_t stack = SPARE_STACK + at_most(frames, LARGEST_FRAMES);
    if (program->recursive)
        stack += at_most((uint64_t)program->spec->stack_bytes * STACK_GROWTH, LARGEST_RECURSION);
    return (struct jit_facts){.straight = program->straight,
                              .local_stride = program->local_stride,
                              .local_bytes = program->alloca_room ? program->local_stride
                                                                  : program->frame_room,
                              .native_stack = (uint32_t)stack,
                              .polls = program->polls,
                              .overlaps = program->overlaps};
}

static bool build(struct ir_program *program, const struct jit_target *target, LLVMModuleRef module,
                  LLVMBuilderRef llvm, struct jit_facts *facts)
{
    jmp_buf on_failure;
    program->arena->on_failure = &on_failure;
    ptx_error_set(program->error, PTX_NO_MEMORY, "out of memory while compiling");
    if (setjmp(on_failure)) {
        program->arena->on_failure = NULL;
        return false;
    }
    ir_build(program);
    *facts = facts_of(program, emit_program(program, target, module, llvm));
    *program->error = (struct ptx_error){0};
    program->arena->on_failure = NULL;
    return true;
}

/* Without a handler, LLVM ends the process on an error in its back end. */
static void note_diagnostic(LLVMDiagnosticInfoRef info, void *error)
{
    if (LLVMGetDiagInfoSeverity(info) != LLVMDSError)
        return;
    char *text = LLVMGetDiagInfoDescription(info);
    ptx_error_set(error, PTX_UNSUPPORTED, "a fault in hostwarp: LLVM says: %s", text);
    LLVMDisposeMessage(text);
}

__attribute__((visibility("default"))) jit_compile_function hostwarp_jit_compile;

bool hostwarp_jit_compile(const struct ptx_kernel *kernel, const struct jit_spec *spec,
                          const char *cpu, struct jit_object *object, struct ptx_error *error)
{
    struct jit_target target;
    *object = (struct jit_object){0};
    if (!target_open(&target, cpu, error))
        return false;
    LLVMContextRef context = LLVMContextCreate();
    LLVMContextSetDiagnosticHandler(context, note_diagnostic, error);
    LLVMModuleRef module = LLVMModuleCreateWithNameInContext("kernel", context);
    LLVMBuilderRef llvm = LLVMCreateBuilderInContext(context);

    struct arena arena = {0};
    struct ir_program program = {.arena = &arena,
                                 .kernel = kernel,
                                 .spec = spec,
                                 .error = error,
                                 .rounds_cheaply = target.avx512};
    bool done = build(&program, &target, module, llvm, &object->facts);
    arena_release(&arena);
    done = done && target_compile(&target, module, kernel->entry->name, spec, object, error);
    if (done && error->status != PTX_OK) {
        free(object->bytes);
        done = false;
    }

    LLVMDisposeBuilder(llvm);
    LLVMDisposeModule(module);
    LLVMContextDispose(context);
    target_close(&target);
    return done;
}
