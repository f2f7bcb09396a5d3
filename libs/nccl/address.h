/* Where a process listens for other ranks. */
#ifndef HOSTWARP_LIBS_NCCL_ADDRESS_H
#define HOSTWARP_LIBS_NCCL_ADDRESS_H

#include <stdbool.h>

/* Room for "[IPv6]" or "IPv4", and for that or a name with ":PORT". */
enum { HOST_SIZE = 48, ADDRESS_SIZE = 96 };

/* Chooses loopback, unless the user or the launcher speaks of other machines. False if they do,
 * and no interface fits. */
bool address_choose(char host[HOST_SIZE]);
/* For a host with or without a port. */
bool address_is_loopback(const char *address);

#endif
