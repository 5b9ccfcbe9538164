#include "devices/stream/address.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "devices/device.h"

#define UNIX_PREFIX "unix:"
#define LOOPBACK "127.0.0.1"

/* A peer that has vanished is noticed after ten seconds of silence. */
enum { KEEPALIVE_IDLE_S = 5, KEEPALIVE_INTERVAL_S = 1, KEEPALIVE_PROBES = 5 };

static void keep_family(struct address *address, const struct addrinfo *found, int family)
{
    for (; found && address->count < MAX_ENDPOINTS; found = found->ai_next) {
        if (found->ai_family != family)
            continue;
        struct endpoint *endpoint = &address->endpoints[address->count++];
        memcpy(&endpoint->internet, found->ai_addr, found->ai_addrlen);
        endpoint->size = found->ai_addrlen;
    }
}

/* Returns what getaddrinfo() does. */
static int resolve(struct address *address, const char *host, int flags)
{
    struct addrinfo hints = {.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    int result = getaddrinfo(host, address->port, &hints, &found);
    if (result != 0)
        return result;
    keep_family(address, found, AF_INET);
    keep_family(address, found, AF_INET6);
    freeaddrinfo(found);
    return address->count > 0 ? 0 : EAI_FAMILY;
}

static int parse_path(const char *path, struct address *address, struct weft_error *error)
{
    struct endpoint *endpoint = &address->endpoints[0];
    size_t length = strlen(path);
    if (length == 0 || length >= sizeof endpoint->local.sun_path)
        return WEFT_FAIL(error, -EINVAL, "the path in 'unix:%s' must have 1 to %zu bytes", path,
                         sizeof endpoint->local.sun_path - 1);
    endpoint->local.sun_family = AF_UNIX;
    memcpy(endpoint->local.sun_path, path, length);
    endpoint->size = sizeof endpoint->local;
    address->count = 1;
    return 0;
}

static bool parse_port(const char *port, struct address *address)
{
    size_t length = strlen(port);
    if (length == 0 || length >= sizeof address->port || strspn(port, "0123456789") != length)
        return false;
    memcpy(address->port, port, length);
    return strtoul(port, NULL, 10) <= UINT16_MAX;
}

static bool parse_host(const char *host, size_t length, struct address *address)
{
    if (length > 2 && host[0] == '[' && host[length - 1] == ']') {
        host++;
        length -= 2;
    } else if (memchr(host, ':', length)) {
        return false;
    }
    if (length == 0 || length >= sizeof address->host)
        return false;
    memcpy(address->host, host, length);
    return true;
}

int weft__address_parse(const char *text, struct address *address, struct weft_error *error)
{
    *address = (struct address){0};
    if (!text)
        return WEFT_FAIL(error, -EINVAL, "no address: give PORT, HOST:PORT or unix:PATH");
    if (strncmp(text, UNIX_PREFIX, strlen(UNIX_PREFIX)) == 0)
        return parse_path(text + strlen(UNIX_PREFIX), address, error);
    const char *colon = strrchr(text, ':');
    bool has_host = colon ? parse_host(text, (size_t)(colon - text), address)
                          : parse_host(LOOPBACK, strlen(LOOPBACK), address);
    if (!has_host || !parse_port(colon ? colon + 1 : text, address))
        return WEFT_FAIL(error, -EINVAL,
                         "'%s' is not an address: give PORT (up to 65535), HOST:PORT or unix:PATH",
                         text);
    resolve(address, address->host, AI_NUMERICHOST);
    return 0;
}

int weft__address_look_up(struct address *address, struct weft_error *error)
{
    /* No host means loopback. So does "localhost" (RFC 6761), also without an /etc/hosts. */
    int result = resolve(address, strcasecmp(address->host, "localhost") ? address->host : NULL, 0);
    if (result != 0)
        return WEFT_FAIL(error, -EHOSTUNREACH, "cannot find the host '%s': %s", address->host,
                         gai_strerror(result));
    return 0;
}

void weft__endpoint_format(const struct endpoint *endpoint, char text[MAX_ADDRESS_TEXT])
{
    if (endpoint->any.sa_family == AF_UNIX) {
        snprintf(text, MAX_ADDRESS_TEXT, UNIX_PREFIX "%s", endpoint->local.sun_path);
        return;
    }
    char host[MAX_ADDRESS_TEXT / 2] = "";
    char port[sizeof "65535"] = "";
    getnameinfo(&endpoint->any, endpoint->size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(text, MAX_ADDRESS_TEXT, endpoint->any.sa_family == AF_INET6 ? "[%s]:%s" : "%s:%s",
             host, port);
}

int weft__endpoint_socket(const struct endpoint *endpoint)
{
    int fd = socket(endpoint->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    if (endpoint->any.sa_family != AF_UNIX) {
        weft__socket_set(fd, SOL_SOCKET, SO_REUSEADDR, 1);
        weft__socket_set(fd, IPPROTO_TCP, TCP_NODELAY, 1);
        weft__socket_set(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
        weft__socket_set(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_S);
        weft__socket_set(fd, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_S);
        weft__socket_set(fd, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);
    }
    return fd;
}
