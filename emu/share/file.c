#include "emu/share/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SEALS = F_SEAL_GROW | F_SEAL_SHRINK };

enum status emu_file_create(size_t size, int *file)
{
    *file = memfd_create("hostwarp", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (*file < 0)
        return report(ST_NO_MEMORY, "cannot export memory or an event, each of which takes a file "
                                    "descriptor (see ulimit -n): %m");
    if (ftruncate(*file, (off_t)size) == 0 && fcntl(*file, F_ADD_SEALS, SEALS) == 0)
        return ST_OK;
    close(*file);
    return ST_NO_MEMORY;
}

bool emu_file_measure(int file, size_t *size)
{
    struct stat about;
    if (fcntl(file, F_GET_SEALS) != SEALS || fstat(file, &about) != 0)
        return false;
    *size = (size_t)about.st_size;
    return true;
}

enum status emu_file_describe(int file, struct emu_ticket *ticket)
{
    struct stat about;
    if (fstat(file, &about) != 0)
        return report(ST_OPERATING_SYSTEM, "the program has closed descriptor %d of ours", file);
    ticket->process = getpid();
    ticket->descriptor = file;
    ticket->inode = about.st_ino;
    return ST_OK;
}

/* The descriptor's number may have been used again, and opening another kind of file can block. */
static enum status open_ticket(const struct emu_ticket *ticket, int *file)
{
    char path[64];
    struct stat about;
    (void)snprintf(path, sizeof path, "/proc/%d/fd/%d", ticket->process, ticket->descriptor);
    if (stat(path, &about) != 0 && errno == EACCES)
        return report(ST_OPERATING_SYSTEM, "cannot open what process %d shares: %s: %m",
                      ticket->process, path);
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode) || about.st_ino != ticket->inode ||
        (*file = open(path, O_RDWR | O_CLOEXEC)) < 0)
        return refuse(ST_INVALID_VALUE, "process %d no longer shares this", ticket->process);
    return ST_OK;
}

enum status emu_file_map(const struct emu_ticket *ticket, enum emu_ticket_kind kind, void **address)
{
    if (ticket->kind != kind)
        return refuse(ST_INVALID_VALUE, "the handle was not exported for this call");
    if (ticket->process == getpid())
        return refuse(ST_INVALID_CONTEXT, "a process cannot open its own handle");
    int file = -1;
    TRY(open_ticket(ticket, &file));
    size_t size = 0, skipped = ticket->offset % (size_t)getpagesize();
    bool fits = emu_file_measure(file, &size) && ticket->size && ticket->offset < size &&
                ticket->size <= size - ticket->offset;
    char *start = fits ? mmap(NULL, skipped + ticket->size, PROT_READ | PROT_WRITE, MAP_SHARED,
                              file, (off_t)(ticket->offset - skipped))
                       : MAP_FAILED;
    close(file);
    if (start == MAP_FAILED)
        return fits ? ST_NO_MEMORY : refuse(ST_INVALID_VALUE, "the handle is damaged");
    *address = start + skipped;
    return ST_OK;
}

void emu_file_unmap(void *address, size_t size)
{
    size_t skipped = (uintptr_t)address % (size_t)getpagesize();
    munmap((char *)address - skipped, skipped + size);
}
