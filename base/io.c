#include "base/io.h"

#include <errno.h>
#include <unistd.h>

bool io_read_all(int file, void *bytes, size_t size)
{
    for (ssize_t count = 0; size > 0; size -= (size_t)count, bytes = (char *)bytes + count)
        if ((count = TEMP_FAILURE_RETRY(read(file, bytes, size))) <= 0)
            return false;
    return true;
}

bool io_write_all(int file, const void *bytes, size_t size)
{
    for (ssize_t count = 0; size > 0; size -= (size_t)count, bytes = (const char *)bytes + count)
        if ((count = TEMP_FAILURE_RETRY(write(file, bytes, size))) <= 0)
            return false;
    return true;
}
