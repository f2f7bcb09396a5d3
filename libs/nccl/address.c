#include "libs/nccl/address.h"

#include "base/debug.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *setting(const char *name)
{
    const char *text = getenv(name);
    return text && *text ? text : NULL;
}

static long number_in(const char *name)
{
    return strtol(setting(name) ?: "0", NULL, 10);
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool parse_ipv4(const char *address, struct in_addr *parsed)
{
    char host[HOST_SIZE];
    snprintf(host, sizeof host, "%.*s", (int)strcspn(address, ":"), address);
    return inet_pton(AF_INET, host, parsed) == 1;
}

bool address_is_loopback(const char *address)
{
    struct in_addr parsed;
    if (parse_ipv4(address, &parsed))
        return ntohl(parsed.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return starts_with(address, "[::1]") || starts_with(address, "localhost:") ||
           strcmp(address, "localhost") == 0 || strcmp(address, "::1") == 0;
}

static bool launcher_has_several_nodes(void)
{
    /* The ranks in all and on this node, from torchrun, Open MPI and MPICH. */
    static const char *const sizes[][2] = {{"WORLD_SIZE", "LOCAL_WORLD_SIZE"},
                                           {"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"},
                                           {"PMI_SIZE", "MPI_LOCALNRANKS"}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        if (number_in(sizes[i][1]) > 0 && number_in(sizes[i][0]) > number_in(sizes[i][1]))
            return true;
    }
    return number_in("SLURM_STEP_NUM_NODES") > 1;
}

/* The list holds the starts of names. "=" before it asks for whole names, and "^" negates it. */
static bool is_listed(const char *name, const char *list)
{
    bool negates = *list == '^';
    list += negates;
    bool is_exact = *list == '=';
    list += is_exact;
    for (size_t length; *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (length && strncmp(name, list, length) == 0 && (!is_exact || !name[length]))
            return !negates;
    }
    return negates;
}

static in_addr_t ipv4_of(const struct sockaddr *address)
{
    return ((const struct sockaddr_in *)address)->sin_addr.s_addr;
}

static const struct in6_addr *ipv6_of(const struct sockaddr *address)
{
    return &((const struct sockaddr_in6 *)address)->sin6_addr;
}

/* The higher the better; 0 for one that must not be used. `root` is another rank's host. */
static int merit(const struct ifaddrs *interface, const char *names, const char *root)
{
    const struct sockaddr *address = interface->ifa_addr;
    if (!address || !(interface->ifa_flags & IFF_UP))
        return 0;
    bool is_ipv4 = address->sa_family == AF_INET;
    if (!is_ipv4 && (address->sa_family != AF_INET6 || IN6_IS_ADDR_LINKLOCAL(ipv6_of(address))))
        return 0;
    const char *family = setting("NCCL_SOCKET_FAMILY");
    if (family && strcmp(family, is_ipv4 ? "AF_INET6" : "AF_INET") == 0)
        return 0;
    bool is_loopback = interface->ifa_flags & IFF_LOOPBACK;
    if (names ? !is_listed(interface->ifa_name, names) : is_loopback)
        return 0;
    struct in_addr other;
    bool is_near = is_ipv4 && root && parse_ipv4(root, &other) && interface->ifa_netmask &&
                   !((other.s_addr ^ ipv4_of(address)) & ipv4_of(interface->ifa_netmask));
    bool is_bridge = is_listed(interface->ifa_name, "docker,virbr,br-");
    return 1 + is_ipv4 + 2 * !is_bridge + 4 * !is_loopback + 8 * is_near;
}

static void spell(char host[HOST_SIZE], const struct sockaddr *address)
{
    char text[INET6_ADDRSTRLEN];
    if (address->sa_family == AF_INET)
        inet_ntop(AF_INET, &(struct in_addr){ipv4_of(address)}, host, HOST_SIZE);
    else if (inet_ntop(AF_INET6, ipv6_of(address), text, sizeof text))
        snprintf(host, HOST_SIZE, "[%s]", text);
}

bool address_choose(char host[HOST_SIZE])
{
    const char *names = setting("NCCL_SOCKET_IFNAME"), *fixed = setting("NCCL_COMM_ID");
    const char *root = fixed ?: setting("MASTER_ADDR");
    bool spans_machines = fixed || launcher_has_several_nodes();
    if (!names && (!spans_machines || (root && address_is_loopback(root)))) {
        snprintf(host, HOST_SIZE, "127.0.0.1");
        return true;
    }
    struct ifaddrs *all = NULL;
    if (getifaddrs(&all) != 0)
        return false;
    int best = 0;
    for (const struct ifaddrs *each = all; each; each = each->ifa_next) {
        int own = merit(each, names, root);
        if (own > best) {
            best = own;
            spell(host, each->ifa_addr);
        }
    }
    freeifaddrs(all);
    return best > 0;
}
