#include "runtime/entry/overwrite.h"

#include <sys/mman.h>
#include <unistd.h>

static int protection_at(const struct dl_phdr_info *object, uintptr_t address, uintptr_t page_size)
{
    int protection = PROT_READ;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_GNU_RELRO && start <= address && address < (end & -page_size))
            return PROT_READ;
        if (segment->p_type == PT_LOAD && start <= address && address < end)
            protection |= (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                          (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

bool overwrite_word(const struct dl_phdr_info *object, uintptr_t address, uintptr_t value)
{
    uintptr_t page_size = (uintptr_t)getpagesize();
    void *page = (void *)(address & -page_size);
    int protection = protection_at(object, address, page_size);
    if (mprotect(page, page_size, protection | PROT_WRITE) != 0)
        return false;
    *(uintptr_t *)address = value;
    return mprotect(page, page_size, protection) == 0;
}
