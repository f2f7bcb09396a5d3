/* A library's instance in one context: its variables and its kernels. */
#include "emu/device/module.h"

#include "emu/device/registers.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_CARVEOUT = -1 };

enum { CONSTANT_GAP = 4096 };

static uint64_t align_up(uint64_t value, uint64_t align)
{
    return align ? (value + align - 1) / align * align : value;
}

/* Zeroed memory that lives until its owner frees it, whatever becomes of the context. */
static enum status allocate(struct emu_context *context, enum emu_memory_kind kind, uint64_t size,
                            uint32_t align, struct emu_allocation **allocation)
{
    size += align > EMU_HEAP_ALIGN ? align : 0;
    TRY(emu_memory_alloc(context, kind, size ? size : 1, allocation));
    emu_context_disown(&(*allocation)->resource);
    emu_heap_clear(&(*allocation)->block);
    (*allocation)->internal = true;
    return ST_OK;
}

static enum status place_constants(struct emu_module *module)
{
    const struct ptx_module *ptx = module->library->ptx;
    uint64_t size = 0;
    uint32_t align = 0;
    for (uint32_t i = 0; i < ptx->variable_count; i++) {
        const struct ptx_variable *variable = ptx->variables[i];
        if (variable->space != PTX_CONST)
            continue;
        module->variables[i] = align_up(size, variable->align);
        size = module->variables[i] + variable->size + (emu_heap_is_spread() ? CONSTANT_GAP : 0);
        align = variable->align > align ? variable->align : align;
    }
    if (!size)
        return ST_OK;
    TRY(allocate(module->context, EMU_MEMORY_DEVICE, size, align, &module->constants));
    for (uint32_t i = 0; i < ptx->variable_count; i++)
        if (ptx->variables[i]->space == PTX_CONST)
            module->variables[i] += align_up((uintptr_t)module->constants->base, align);
    return ST_OK;
}

static enum status place_globals(struct emu_module *module)
{
    const struct emu_library *library = module->library;
    for (uint32_t i = 0; i < library->ptx->variable_count; i++) {
        const struct ptx_variable *variable = library->ptx->variables[i];
        if (variable->space != PTX_GLOBAL || variable->undefined)
            continue;
        struct emu_allocation **home =
            variable->managed ? &library->managed[i] : &module->allocations[i];
        if (!*home)
            TRY(allocate(module->context,
                         variable->managed ? EMU_MEMORY_MANAGED : EMU_MEMORY_DEVICE, variable->size,
                         variable->align, home));
        module->variables[i] = align_up((uintptr_t)(*home)->base, variable->align);
    }
    return ST_OK;
}

static void initialize(const struct emu_module *module, const struct ptx_variable *variable)
{
    uint8_t *bytes = (uint8_t *)module->variables[variable->index];
    if (variable->init_size)
        memcpy(bytes, variable->init, variable->init_size);
    for (uint32_t i = 0; i < variable->reloc_count; i++) {
        const struct ptx_reloc *reloc = &variable->relocs[i];
        uint64_t address = reloc->variable
                               ? module->variables[reloc->variable->index]
                               : module->library->function_base +
                                     (uint64_t)JIT_FUNCTION_STRIDE * reloc->function->index;
        address = (address + (uint64_t)reloc->addend) >> 8 * reloc->first_byte;
        memcpy(bytes + reloc->offset, &address, reloc->size);
    }
}

static enum status populate(struct emu_module *module)
{
    struct emu_library *library = module->library;
    const struct ptx_module *ptx = library->ptx;
    size_t count = ptx->variable_count + 1;
    if (!library->managed)
        library->managed = (struct emu_allocation **)calloc(count, sizeof(void *));
    module->variables = calloc(count, sizeof *module->variables);
    module->allocations = (struct emu_allocation **)calloc(count, sizeof(void *));
    module->kernels = (struct emu_kernel **)calloc(ptx->function_count + 1, sizeof(void *));
    if (!library->managed || !module->variables || !module->allocations || !module->kernels)
        return ST_NO_MEMORY;
    TRY(place_constants(module));
    TRY(place_globals(module));
    for (uint32_t i = 0; i < ptx->variable_count; i++)
        if (module->variables[i] && !(ptx->variables[i]->managed && library->managed_ready))
            initialize(module, ptx->variables[i]);
    library->managed_ready = true;
    return ST_OK;
}

static void destroy_resource(struct emu_resource *resource)
{
    emu_module_unload(EMU_CONTAINER(resource, struct emu_module, resource));
}

enum status emu_module_get(struct emu_library *library, struct emu_context *context,
                           struct emu_module **result)
{
    for (*result = LIST_FIRST(&library->modules); *result; *result = LIST_NEXT(*result, link))
        if ((*result)->context == context)
            return ST_OK;
    if (!context->active)
        return refuse(ST_CONTEXT_DESTROYED, "another thread has reset the device");
    struct emu_module *module = malloc(sizeof *module);
    if (!module)
        return ST_NO_MEMORY;
    *module = (struct emu_module){.references = 1, .library = library, .context = context};
    emu_library_retain(library);
    enum status status = populate(module);
    if (status != ST_OK) {
        emu_module_release(module);
        return status;
    }
    LIST_INSERT_HEAD(&library->modules, module, link);
    emu_context_own(context, &module->resource, destroy_resource);
    *result = module;
    return ST_OK;
}

void emu_module_unload(struct emu_module *module)
{
    module->unloaded = true;
    emu_context_disown(&module->resource);
    LIST_REMOVE(module, link);
    emu_module_release(module);
}

void emu_module_retain(struct emu_module *module)
{
    module->references++;
}

void emu_module_release(struct emu_module *module)
{
    if (--module->references)
        return;
    const struct ptx_module *ptx = module->library->ptx;
    for (uint32_t i = 0; module->allocations && i < ptx->variable_count; i++)
        if (module->allocations[i])
            emu_memory_free(module->allocations[i]);
    if (module->constants)
        emu_memory_free(module->constants);
    for (uint32_t i = 0; module->kernels && i < ptx->function_count; i++)
        free(module->kernels[i]);
    free((void *)module->kernels);
    free((void *)module->allocations);
    free(module->variables);
    emu_library_release(module->library);
    free(module);
}

enum status emu_module_variable(const struct emu_module *module, const char *name, void **address,
                                size_t *size)
{
    const struct ptx_variable *variable = ptx_find_variable(module->library->ptx, name);
    if (!variable || !module->variables[variable->index])
        return refuse(ST_NOT_FOUND, "the module has no variable %s", name);
    *address = (void *)module->variables[variable->index];
    *size = variable->size;
    return ST_OK;
}

enum status emu_kernel_failure(struct emu_kernel *kernel, const struct ptx_error *error)
{
    if (!kernel->failure_reported)
        failure_report("cannot run %s: %s", kernel->entry->name, error->text);
    kernel->failure_reported = true;
    return error->status == PTX_NO_MEMORY     ? ST_NO_MEMORY
           : error->status == PTX_UNSUPPORTED ? ST_NOT_SUPPORTED
                                              : ST_INVALID_PTX;
}

struct emu_kernel_settings emu_kernel_defaults(const struct emu_kernel *kernel)
{
    const int *card = kernel->module->context->device->card.attributes;
    uint32_t most = (uint32_t)card[cudaDevAttrMaxSharedMemoryPerBlock];
    uint32_t taken = kernel->ptx->static_shared;
    struct emu_kernel_settings settings = {.max_dynamic_shared = most > taken ? most - taken : 0,
                                           .carveout = DEFAULT_CARVEOUT};
    memcpy(settings.cluster_dim, kernel->entry->cluster_dim, sizeof settings.cluster_dim);
    return settings;
}

/* Host code picks kernels by the card, and a test of __CUDA_ARCH__ may have left those without a
 * body in PTX for another. The cubin's count of registers tells whether the card's own has one. */
static bool is_hollow(const struct emu_library *library, const struct ptx_function *entry)
{
    enum { REGISTERS_OF_NOTHING = 4 };
    if (!library->has_other_target)
        return false;
    for (const struct ptx_insn *insn = entry->insns; insn < entry->insns + entry->insn_count;
         insn++)
        if (insn->op != OP_RET && insn->op != OP_EXIT && insn->op != OP_MOV &&
            (insn->op != OP_LD || insn->space != PTX_PARAM))
            return false;
    uint8_t registers = library->registers[entry->index];
    return registers ? registers > REGISTERS_OF_NOTHING : entry->param_count > 0;
}

static enum status prepare(struct emu_kernel *kernel)
{
    struct ptx_error error = {0};
    const struct emu_library *library = kernel->module->library;
    kernel->ptx = jit_kernel_prepare(library->jit, kernel->entry, &error);
    if (kernel->ptx && is_hollow(library, kernel->entry)) {
        kernel->ptx = NULL;
        ptx_error_set(&error, PTX_UNSUPPORTED,
                      "it has a body only in machine code, and none in the PTX for compute_%u; "
                      "choose a card for that PTX with --device",
                      library->ptx->units->target);
    }
    if (!kernel->ptx)
        return emu_kernel_failure(kernel, &error);
    emu_registers_init(kernel);
    kernel->settings = emu_kernel_defaults(kernel);
    return ST_OK;
}

enum status emu_module_kernel(struct emu_module *module, const struct ptx_function *entry,
                              struct emu_kernel **result)
{
    struct emu_kernel **kernel = &module->kernels[entry->index];
    if (!*kernel) {
        if (!(*kernel = malloc(sizeof **kernel)))
            return ST_NO_MEMORY;
        **kernel = (struct emu_kernel){.module = module, .entry = entry, .brief_blocks = 1};
    }
    if (!(*kernel)->ptx)
        TRY(prepare(*kernel));
    *result = *kernel;
    return ST_OK;
}

enum status emu_module_kernel_at(struct emu_module *module, uint64_t address,
                                 struct emu_kernel **kernel)
{
    const struct ptx_module *ptx = module->library->ptx;
    uint64_t offset = address - module->library->function_base;
    uint64_t index = offset / JIT_FUNCTION_STRIDE;
    if (offset % JIT_FUNCTION_STRIDE || index >= ptx->function_count ||
        !ptx->functions[index]->is_kernel || !ptx->functions[index]->defined)
        return refuse(ST_INVALID_FUNCTION, "%#lx is not a kernel's address", address);
    return emu_module_kernel(module, ptx->functions[index], kernel);
}
