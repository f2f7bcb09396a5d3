/* Preloaded, this makes forks and name lookups so slow that they overlap, unless something keeps
 * them apart. A child says so if it was forked during a lookup. */
#include <dlfcn.h>
#include <netdb.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static atomic_int lookups;

int getaddrinfo(const char *name, const char *service, const struct addrinfo *req,
                struct addrinfo **pai)
{
    __typeof__(&getaddrinfo) real = (__typeof__(real))dlsym(RTLD_NEXT, "getaddrinfo");
    lookups++;
    int result = real(name, service, req, pai);
    usleep(200000);
    lookups--;
    return result;
}

pid_t fork(void)
{
    __typeof__(&fork) real = (__typeof__(real))dlsym(RTLD_NEXT, "fork");
    usleep(100000);
    pid_t child = real();
    if (!child && atomic_exchange(&lookups, 0))
        puts("forked during a lookup");
    return child;
}
