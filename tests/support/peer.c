#include "support/peer.h"

#include <errno.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "devices/stream/address.h"
#include "support/check.h"

enum { PATIENCE_S = 60, MAX_TEXT = 16384 };

int peer_connect(const char *address)
{
    struct address parsed;
    CHECK(weft__address_parse(address, &parsed, NULL) == 0 && parsed.count > 0);
    const struct endpoint *endpoint = &parsed.endpoints[0];
    int fd = socket(endpoint->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct timeval patience = {.tv_sec = PATIENCE_S};
    CHECK(fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0);
    CHECK(connect(fd, &endpoint->any, endpoint->size) == 0);
    return fd;
}

void peer_send(int fd, const char *text)
{
    peer_send_bytes(fd, text, strlen(text));
}

void peer_send_bytes(int fd, const void *data, size_t size)
{
    CHECK(send(fd, data, size, MSG_NOSIGNAL) == (ssize_t)size);
}

const char *peer_read_until(int fd, char last)
{
    static _Thread_local char text[MAX_TEXT];
    size_t length = 0;
    for (const char *found = NULL; !found;) {
        char *next = text + length;
        ssize_t count = recv(fd, next, MAX_TEXT - 1 - length, MSG_PEEK);
        CHECK(count >= 0 || errno == ECONNRESET);
        if (count <= 0)
            break;
        found = memchr(next, last, (size_t)count);
        count = found ? found + 1 - next : count;
        CHECK(recv(fd, next, (size_t)count, 0) == count);
        length += (size_t)count;
    }
    text[length] = '\0';
    return text;
}

bool peer_sees_end(int fd)
{
    return peer_read_until(fd, '\n')[0] == '\0';
}

void peer_abort(int fd)
{
    struct linger none = {.l_onoff = 1};
    CHECK(setsockopt(fd, SOL_SOCKET, SO_LINGER, &none, sizeof none) == 0 && close(fd) == 0);
}

void await(sem_t *semaphore)
{
    struct timespec deadline = {.tv_sec = time(NULL) + PATIENCE_S};
    CHECK(sem_timedwait(semaphore, &deadline) == 0);
}
