/* What ELF files for this processor have that those for others lack. */
#ifndef HOSTWARP_BASE_X86_ELF_H
#define HOSTWARP_BASE_X86_ELF_H

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

#define ELF_MACHINE EM_X86_64
#define ELF_MACHINE_NAME "x86-64"
#define ELF_DYNAMIC_LOADER "/lib64/ld-linux-x86-64.so.2"

static inline bool elf_is_unwind_table(const Elf64_Shdr *section)
{
    return section->sh_type == SHT_X86_64_UNWIND;
}

/* Whether the dynamic loader stores a symbol's address at the place of such a relocation. */
static inline bool elf_stores_address(uint32_t type)
{
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
}

/* What a relocation in an object file stores, before its addend is added. */
struct elf_relocation {
    enum {
        ELF_UNKNOWN_RELOCATION,
        ELF_ADDRESS,         /* of the symbol */
        ELF_DISTANCE,        /* from the place to the symbol, or to a jump to it */
        ELF_DISTANCE_TO_GOT, /* from the place to a word that holds the symbol's address */
    } kind;
    unsigned bytes;
};

static inline struct elf_relocation elf_relocation_of(uint32_t type)
{
    switch (type) {
    case R_X86_64_64:
        return (struct elf_relocation){ELF_ADDRESS, 8};
    case R_X86_64_PC64:
        return (struct elf_relocation){ELF_DISTANCE, 8};
    case R_X86_64_PC32:
    case R_X86_64_PLT32:
        return (struct elf_relocation){ELF_DISTANCE, 4};
    case R_X86_64_GOTPCREL:
    case R_X86_64_GOTPCRELX:
    case R_X86_64_REX_GOTPCRELX:
        return (struct elf_relocation){ELF_DISTANCE_TO_GOT, 4};
    default:
        return (struct elf_relocation){ELF_UNKNOWN_RELOCATION, 4};
    }
}

#endif
