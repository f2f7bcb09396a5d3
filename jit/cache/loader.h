/* Makes a compiled object runnable, without LLVM. */
#ifndef HOSTWARP_JIT_CACHE_LOADER_H
#define HOSTWARP_JIT_CACHE_LOADER_H

#include "base/elf_file.h"
#include "ptx/module.h"

struct jit_image {
    uint8_t *base; /* the machine code comes first */
    size_t size, text_size;
    size_t *offsets; /* of each of the object's sections that it holds */
    uintptr_t entry; /* of JIT_ENTRY_SYMBOL */
};

/* Gives the address of a symbol that the object does not define, or 0. */
typedef uintptr_t jit_resolver(const void *context, const char *name);

/* `object` is a relocatable ELF file for this CPU, position-independent and of the small code
 * model. It is not needed afterwards. No page is ever both writable and executable. */
bool jit_image_load(struct jit_image *image, struct elf_bytes object, jit_resolver *resolve,
                    const void *context, struct ptx_error *error);
/* Does nothing to a zeroed image, or to one whose loading failed. */
void jit_image_release(struct jit_image *image);

#endif
