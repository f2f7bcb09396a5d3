/* Recognises a copy of NVIDIA's CUDA runtime in an ELF file, from its symbol tables. */
#ifndef HOSTWARP_RUNTIME_ENTRY_COPY_H
#define HOSTWARP_RUNTIME_ENTRY_COPY_H

#include "base/elf_file.h"
#include "runtime/exports.h"

enum copy_kind {
    COPY_NONE,
    COPY_STATIC,   /* linked in, with the names of its functions */
    COPY_SHARED,   /* the file is a libcudart.so */
    COPY_STRIPPED, /* linked in, without names: out of our reach */
    COPY_TOO_OLD,  /* before CUDA 11 */
};

struct cudart_copy {
    enum copy_kind kind;
    enum abi abi;               /* for COPY_STATIC and COPY_SHARED */
    struct elf_symbols symbols; /* the table that names its functions */
};

/* For a file without CUDA this mostly reads only the dynamic symbols. */
struct cudart_copy copy_find(const struct elf_file *file);

/* Why a copy of this kind cannot be taken over and what to do, to follow the file's name. NULL if
 * it can be. */
const char *copy_obstacle(enum copy_kind kind);

/* Whether the name has the form of a runtime function's: cudaName or __cudaName. */
bool copy_is_runtime_name(const char *name);

#endif
