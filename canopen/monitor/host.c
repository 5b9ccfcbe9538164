#include "host.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { MAPPED_AT = 12, LOOPBACK_NET = 127 }; /* An IPv4 address is kept as ::ffff:a.b.c.d. */

void weft__host_of(const char *text, char host[HOST_SIZE])
{
    bool bracketed = *text == '[';
    const char *name = text + bracketed;
    size_t length = strcspn(name, bracketed ? "]" : ":");
    const char *port = name + length + (bracketed && name[length]);
    bool valid = length < HOST_SIZE && (!bracketed || name[length]) &&
                 (!*port || (*port == ':' && !port[1 + strspn(port + 1, "0123456789")]));
    snprintf(host, HOST_SIZE, "%.*s", valid ? (int)length : 0, name);
}

static struct in6_addr mapped(struct in_addr address)
{
    struct in6_addr wide = {.s6_addr = {[MAPPED_AT - 2] = 0xFF, 0xFF}};
    memcpy(&wide.s6_addr[MAPPED_AT], &address, sizeof address);
    return wide;
}

static bool parse_address(const char *host, struct in6_addr *address)
{
    struct in_addr narrow;
    if (inet_pton(AF_INET, host, &narrow) != 1)
        return inet_pton(AF_INET6, host, address) == 1;
    *address = mapped(narrow);
    return true;
}

/* A Unix socket counts as loopback. */
static struct in6_addr local_address(int fd)
{
    union {
        struct sockaddr any;
        struct sockaddr_in narrow;
        struct sockaddr_in6 wide;
    } local = {0};
    getsockname(fd, &local.any, &(socklen_t){sizeof local});
    if (local.any.sa_family == AF_INET)
        return mapped(local.narrow.sin_addr);
    return local.any.sa_family == AF_INET6 ? local.wide.sin6_addr : in6addr_loopback;
}

static bool is_loopback(const struct in6_addr *address)
{
    return IN6_IS_ADDR_LOOPBACK(address) ||
           (IN6_IS_ADDR_V4MAPPED(address) && address->s6_addr[MAPPED_AT] == LOOPBACK_NET);
}

static bool is_machine_name(const char *host)
{
    char name[HOST_SIZE] = "";
    gethostname(name, sizeof name - 1);
    size_t length = strlen(name);
    return length > 0 && strncasecmp(host, name, length) == 0 &&
           (!host[length] || strcasecmp(host + length, ".local") == 0);
}

/* The port is not compared, and loopback is always its own, since a tunnel changes both. */
bool weft__host_is_own(const char *header, const char *own, int fd)
{
    char host[HOST_SIZE];
    weft__host_of(header ? header : "", host);
    if (*host && (strcasecmp(host, "localhost") == 0 || strcasecmp(host, own) == 0))
        return true;
    struct in6_addr local = local_address(fd);
    struct in6_addr named;
    if (parse_address(host, &named))
        return is_loopback(&named) || memcmp(&named, &local, sizeof named) == 0;
    return !is_loopback(&local) && is_machine_name(host);
}
