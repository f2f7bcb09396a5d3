/* Whole reads and writes. */
#ifndef HOSTWARP_BASE_IO_H
#define HOSTWARP_BASE_IO_H

#include <stdbool.h>
#include <stddef.h>

/* These return false on an error, or if the data ends early. */
bool io_read_all(int file, void *bytes, size_t size);
bool io_write_all(int file, const void *bytes, size_t size);

#endif
