/* Changes which function one loaded object calls for an import. Its code stays as it is. */
#ifndef HOSTWARP_RUNTIME_ENTRY_REBIND_H
#define HOSTWARP_RUNTIME_ENTRY_REBIND_H

#include <link.h>
#include <stdbool.h>

/* These set errno if they fail. The first finds only the slots that are bound already. */
bool rebind_address(const struct dl_phdr_info *object, uintptr_t from, uintptr_t to);
bool rebind_name(const struct dl_phdr_info *object, const char *name, uintptr_t to);

/* The table that dlsym and lazy binding read. */
Elf64_Sym *rebind_loaded_symbols(const struct dl_phdr_info *object);

#endif
