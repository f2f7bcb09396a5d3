/* The stages of one compilation: reading, building, LLVM's passes and its code generator. */
#include "jit/llvm/compile.h"

#include "jit/llvm/backend.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* nvcc has optimized the kernel already. These passes only tidy what the lowering adds. */
#define PASSES                                                                \
    "function(mem2reg,early-cse,simplifycfg,instcombine<no-verify-fixpoint>," \
    "loop(loop-unroll-full),loop-mssa(licm),"                                 \
    "early-cse,simplifycfg,adce)"

void backend_fail(struct backend *b, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    b->error->status = PTX_UNSUPPORTED;
    (void)vsnprintf(b->error->text, sizeof b->error->text, format, args);
    va_end(args);
    longjmp(*b->arena->on_failure, 1);
}

static bool asks_for(const struct jit_request *request, enum debug_flag flag)
{
    return request->debug >> flag & 1;
}

static bool build(struct backend *b, const struct jit_request *request, const char *text)
{
    struct arena *arena = b->arena;
    struct lane_program program = {.arena = arena};
    jmp_buf on_failure;
    if (!lane_parse(&program, text, b->error))
        return false;
    arena->on_failure = &on_failure;
    ptx_error_set(b->error, PTX_NO_MEMORY, "out of memory while compiling");
    if (setjmp(on_failure) == 0) {
        const struct lane_insn *culprit;
        const char *fault =
            asks_for(request, DEBUG_VALIDATE) ? lane_validate(&program, &culprit) : NULL;
        if (fault)
            backend_fail(b, "a fault in hostwarp: after reading the lane IR, %s", fault);
        b->program = &program;
        build_program(b);
        *b->error = (struct ptx_error){0};
    }
    b->program = NULL;
    arena->on_failure = NULL;
    return b->error->status == PTX_OK;
}

static bool report(struct ptx_error *error, const char *stage, char *message)
{
    ptx_error_set(error, PTX_UNSUPPORTED, "a fault in hostwarp: %s: %s", stage, message);
    LLVMDisposeMessage(message);
    return false;
}

/* Without a handler, LLVM ends the process on an error in its code generator. */
static void note_diagnostic(LLVMDiagnosticInfoRef info, void *error)
{
    if (LLVMGetDiagInfoSeverity(info) == LLVMDSError)
        report(error, "LLVM says", LLVMGetDiagInfoDescription(info));
}

static bool verify(LLVMModuleRef module, struct ptx_error *error)
{
    char *message = NULL;
    if (LLVMVerifyModule(module, LLVMReturnStatusAction, &message))
        return report(error, "the LLVM IR is not valid", message);
    LLVMDisposeMessage(message);
    return true;
}

static bool optimize(LLVMTargetMachineRef machine, LLVMModuleRef module, struct ptx_error *error)
{
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef failure = LLVMRunPasses(module, PASSES, machine, options);
    LLVMDisposePassBuilderOptions(options);
    if (!failure)
        return true;
    char *message = LLVMGetErrorMessage(failure);
    ptx_error_set(error, PTX_UNSUPPORTED, "this LLVM refuses our passes: %s", message);
    LLVMDisposeErrorMessage(message);
    return false;
}

static void print_assembly(LLVMTargetMachineRef machine, LLVMModuleRef module)
{
    LLVMModuleRef copy = LLVMCloneModule(module);
    LLVMMemoryBufferRef text;
    char *message = NULL;
    if (!LLVMTargetMachineEmitToMemoryBuffer(machine, copy, LLVMAssemblyFile, &message, &text)) {
        (void)fwrite(LLVMGetBufferStart(text), 1, LLVMGetBufferSize(text), stderr);
        LLVMDisposeMemoryBuffer(text);
    }
    LLVMDisposeMessage(message);
    LLVMDisposeModule(copy);
}

static bool generate(LLVMTargetMachineRef machine, LLVMModuleRef module, struct jit_object *object,
                     struct ptx_error *error)
{
    LLVMMemoryBufferRef buffer;
    char *message = NULL;
    if (LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMObjectFile, &message, &buffer))
        return report(error, "LLVM made no code", message);
    object->size = LLVMGetBufferSize(buffer);
    object->bytes = error->status == PTX_OK ? malloc(object->size) : NULL;
    if (object->bytes)
        memcpy(object->bytes, LLVMGetBufferStart(buffer), object->size);
    else if (error->status == PTX_OK)
        ptx_error_set(error, PTX_NO_MEMORY, "out of memory while compiling");
    LLVMDisposeMemoryBuffer(buffer);
    return object->bytes;
}

static bool finish(const struct jit_request *request, LLVMTargetMachineRef machine,
                   LLVMModuleRef module, struct jit_object *object, struct ptx_error *error)
{
    if (asks_for(request, DEBUG_VALIDATE) && !verify(module, error))
        return false;
    if (!asks_for(request, DEBUG_NO_LLVM_PASSES) && !optimize(machine, module, error))
        return false;
    if (asks_for(request, DEBUG_LLVM))
        LLVMDumpModule(module);
    if (asks_for(request, DEBUG_ASM))
        print_assembly(machine, module);
    return generate(machine, module, object, error);
}

static void aim_at(LLVMTargetMachineRef machine, LLVMModuleRef module)
{
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine);
    char *triple = LLVMGetTargetMachineTriple(machine);
    LLVMSetTarget(module, triple);
    LLVMSetModuleDataLayout(module, layout);
    LLVMDisposeMessage(triple);
    LLVMDisposeTargetData(layout);
}

bool llvm_compile(const struct jit_request *request, const char *text, struct jit_object *object,
                  struct ptx_error *error)
{
    LLVMTargetMachineRef machine = x86_open(&request->target, error);
    if (!machine)
        return false;
    struct arena arena = {0};
    LLVMContextRef context = LLVMContextCreate();
    struct backend b = {.context = context,
                        .module = LLVMModuleCreateWithNameInContext("kernel", context),
                        .llvm = LLVMCreateBuilderInContext(context),
                        .arena = &arena,
                        .error = error,
                        .target = &request->target,
                        .resumable = request->resumable};
    LLVMContextSetDiagnosticHandler(context, note_diagnostic, error);
    aim_at(machine, b.module);
    bool done = build(&b, request, text);
    arena_release(&arena);
    done = done && finish(request, machine, b.module, object, error);
    LLVMDisposeBuilder(b.llvm);
    LLVMDisposeModule(b.module);
    LLVMContextDispose(context);
    LLVMDisposeTargetMachine(machine);
    return done;
}
