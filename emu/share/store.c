/* No offset is used twice: the file is sparse, and 63 bits do not run out. */
#include "emu/share/store.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum { PAGE = 4096 };

static int store = -1;
static off_t store_size;

enum status emu_store_take(size_t size, int *file, off_t *offset)
{
    if (store < 0 && (store = memfd_create("hostwarp", MFD_CLOEXEC)) < 0)
        return report(ST_NO_MEMORY, "cannot create a file for mapped memory (see ulimit -n): %m");
    /* A hole follows each piece, so that a search for the end of its data stops there. */
    off_t end = store_size + (off_t)size + PAGE;
    if (ftruncate(store, end) != 0)
        return ST_NO_MEMORY;
    *file = store;
    *offset = store_size;
    store_size = end;
    return ST_OK;
}

void emu_store_give_back(off_t offset, size_t size)
{
    fallocate(store, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, (off_t)size);
}

enum status emu_store_copy(off_t offset, size_t size, int file)
{
    off_t end = offset + (off_t)size, from = offset;
    while ((from = lseek(store, from, SEEK_DATA)) >= 0 && from < end) {
        off_t to = from - offset, hole = lseek(store, from, SEEK_HOLE);
        if (copy_file_range(store, &from, file, &to, (size_t)(MIN(hole, end) - from), 0) <= 0)
            break;
    }
    if (from >= end || (from < 0 && errno == ENXIO))
        return ST_OK;
    return report(ST_NO_MEMORY, "cannot move memory into a file to share it: %m");
}
