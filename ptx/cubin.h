/* Cubins that carry their PTX, and gathering that PTX from a linker's inputs.
 *
 * A cubin holds only machine code. We add a section to it with one fat-binary container for each
 * unit that went in. A GPU's driver ignores the section. */
#ifndef HOSTWARP_PTX_CUBIN_H
#define HOSTWARP_PTX_CUBIN_H

#include "base/elf_file.h"
#include "ptx/fatbin.h"

#define PTX_CUBIN_SECTION ".hostwarp.ptx"

/* Containers, one after the other. Start with zeros, and free `data` at the end. */
struct ptx_bundle {
    uint8_t *data;
    size_t size;
};

/* Adds the PTX in a text, a fat binary, a cubin, a host object or an archive. One that has none
 * adds nothing, and is no error. */
bool ptx_bundle_add(struct ptx_bundle *bundle, const void *input, size_t size,
                    struct ptx_error *error);

/* A copy of `cubin` that carries the bundle, from malloc. With no cubin, it is an ELF file that has
 * no code. NULL if the cubin is damaged or memory has run out. */
void *ptx_cubin_attach(struct elf_bytes cubin, const struct ptx_bundle *bundle, size_t *size);

/* Opens a copy, since neither a cubin nor its section headers need be aligned. The caller frees
 * file->bytes.data, whatever the result. */
bool ptx_cubin_open(struct elf_file *file, struct elf_bytes bytes);
/* Whether it is a cubin, and has no such section. */
bool ptx_cubin_lacks_ptx(struct elf_bytes bytes);

/* The size of an ELF file in the program's memory, whose headers have to be trusted. */
size_t ptx_cubin_size(const void *cubin);
/* 90 for sm_90, or 0 if it is too short to say. */
uint32_t ptx_cubin_target(const void *image, size_t size);
/* The target of the PTX that the cubin was made from, or 0 if it does not say. */
uint32_t ptx_cubin_source_target(struct elf_bytes cubin);

#endif
