/* cuLink*: gathers the PTX of its inputs into a cubin that has nothing else (ptx/cubin.h). The
 * units are linked again when that is loaded. */
#include "emu/device/handle.h"
#include "emu/device/module.h"
#include "emu/device/verify.h"
#include "ptx/cubin.h"
#include "runtime/driver/api.h"
#include "runtime/driver/jit_options.h"

#include <stdlib.h>
#include <string.h>

struct link {
    struct jit_options options;
    struct ptx_bundle bundle;
    void *image; /* once complete */
};

static enum status find(CUlinkState handle, struct link **link)
{
    *link = emu_handle_find(EMU_HANDLE_LINK, handle);
    return *link ? ST_OK : refuse(ST_INVALID_HANDLE, "%p is not a link", (void *)handle);
}

enum status impl_cuLinkCreate(struct call *call, unsigned count, const CUjit_option *options,
                              void **values, CUlinkState *handle)
{
    REQUIRE(handle);
    struct jit_options read;
    TRY(jit_options_read(&read, count, options, values));
    struct link *link = calloc(1, sizeof *link);
    if (!link || !(*handle = emu_handle_create(EMU_HANDLE_LINK, link))) {
        free(link);
        return ST_NO_MEMORY;
    }
    link->options = read;
    return ST_OK;
}

enum status impl_cuLinkDestroy(struct call *call, CUlinkState handle)
{
    struct link *link = NULL;
    TRY(find(handle, &link));
    emu_handle_release(handle);
    free(link->bundle.data);
    free(link->image);
    free(link);
    return ST_OK;
}

static enum status fail(const struct link *link, enum status status, const char *what,
                        const struct ptx_error *error)
{
    jit_options_answer(&link->options, error->text);
    if (error->status == PTX_UNSUPPORTED)
        emu_lacked_code = true;
    return report(error->status == PTX_NO_MEMORY ? ST_NO_MEMORY : status, "cannot link %s: %s",
                  what, error->text);
}

static bool check_text(struct elf_bytes input, struct ptx_error *error)
{
    const char *text = (const char *)input.data;
    size_t length = strnlen(text, input.size);
    struct ptx_module *module = ptx_module_parse(&text, &length, 1, error);
    bool ok = module && ptx_module_check(module, error);
    if (module)
        ptx_module_release(module);
    return ok;
}

static enum status add(struct link *link, CUjitInputType type, struct elf_bytes input,
                       const char *name)
{
    if (type == CU_JIT_INPUT_NVVM) {
        emu_lacked_code = true;
        return report(ST_NOT_SUPPORTED, "CU_JIT_INPUT_NVVM is not supported; use nvJitLink");
    }
    if (type > CU_JIT_INPUT_NVVM)
        return refuse(ST_INVALID_VALUE, "there is no type of input %d", type);
    struct ptx_error error = {0};
    if (type == CU_JIT_INPUT_PTX && !check_text(input, &error))
        return fail(link, ST_INVALID_PTX, name, &error);
    if (type == CU_JIT_INPUT_CUBIN &&
        (input.size < SELFMAG || memcmp(input.data, ELFMAG, SELFMAG) != 0))
        return refuse(ST_INVALID_IMAGE, "%s is not a cubin", name);
    size_t before = link->bundle.size;
    if (!ptx_bundle_add(&link->bundle, input.data, input.size, &error))
        return fail(link, ST_INVALID_IMAGE, name, &error);
    if (link->bundle.size > before || type == CU_JIT_INPUT_LIBRARY)
        return ST_OK;
    ptx_error_set(&error, PTX_UNSUPPORTED, "it has no PTX; rebuild it under `hostwarp build`");
    return fail(link, ST_NO_KERNEL_IMAGE, name, &error);
}

enum status impl_cuLinkAddData(struct call *call, CUlinkState handle, CUjitInputType type,
                               const void *data, size_t size, const char *name, unsigned count,
                               const CUjit_option *options, void **values)
{
    struct link *link = NULL;
    struct jit_options hints;
    TRY(find(handle, &link));
    REQUIRE(data && size);
    TRY(jit_options_read(&hints, count, options, values));
    return add(link, type, (struct elf_bytes){data, size}, name ? name : "an input");
}

enum status impl_cuLinkAddFile(struct call *call, CUlinkState handle, CUjitInputType type,
                               const char *path, unsigned count, const CUjit_option *options,
                               void **values)
{
    REQUIRE(path);
    struct elf_bytes file;
    if (!elf_map(path, &file))
        return refuse(ST_FILE_NOT_FOUND, "cannot read %s", path);
    enum status status =
        impl_cuLinkAddData(call, handle, type, file.data, file.size, path, count, options, values);
    elf_unmap(file);
    return status;
}

/* What does not suit the card is reported when the image is loaded. */
static bool check_image(const void *image, size_t size, struct ptx_error *error)
{
    struct emu_device *device = NULL;
    struct ptx_fatbin_choice choice;
    emu_device_find(0, &device);
    struct ptx_module *module =
        ptx_image_load(image, size, device->card.capability, &choice, error);
    bool ok = module ? emu_verify_module(module, device->card.capability, error)
                     : choice.outcome != PTX_FATBIN_FAILED;
    if (module)
        ptx_module_release(module);
    return ok;
}

enum status impl_cuLinkComplete(struct call *call, CUlinkState handle, void **image, size_t *size)
{
    REQUIRE(image);
    struct link *link = NULL;
    TRY(find(handle, &link));
    size_t image_size = 0;
    free(link->image);
    if (!(link->image = ptx_cubin_attach((struct elf_bytes){0}, &link->bundle, &image_size)))
        return ST_NO_MEMORY;
    struct ptx_error error = {0};
    if (!check_image(link->image, image_size, &error))
        return fail(link, ST_UNKNOWN, "the inputs", &error);
    jit_options_answer(&link->options, "");
    *image = link->image;
    if (size)
        *size = image_size;
    return ST_OK;
}
