#include "faults/inject.h"

#include <errno.h>
#include <fcntl.h>
#include <libmnl/libmnl.h>
#include <locale.h>
#include <netdb.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/timerfd.h>

#include <weft/clock.h>

static atomic_long countdown;
static _Atomic int64_t shortage_ns;
static _Atomic int64_t shortage_end_ns;
static const char *_Atomic first_failed;
static _Thread_local bool is_spared;

void inject_begin(long nth, int64_t duration_ns)
{
    first_failed = NULL;
    shortage_ns = duration_ns;
    countdown = nth;
}

void inject_end(void)
{
    countdown = 0;
    shortage_end_ns = 0;
}

const char *injected(void)
{
    return first_failed;
}

void inject_spare(bool spared)
{
    is_spared = spared;
}

static bool fails(const char *name, int cause)
{
    if (is_spared)
        return false;
    if (--countdown == 0) {
        first_failed = name;
        shortage_end_ns = weft_now_ns() + shortage_ns;
    } else if (!first_failed || weft_now_ns() >= shortage_end_ns) {
        return false;
    }
    errno = cause;
    return true;
}

static bool is_file(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

/* tests.cmake finds the names to wrap by the lines that begin with these macros. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)
#define FAILS_AS(name, type, parameters, body)                                                     \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        body;                                                                                      \
    }
#define FAILS_IF(name, condition, cause, failure, type, parameters, ...)                           \
    FAILS_AS(name, type, parameters,                                                               \
             return (condition) && fails(#name, cause) ? (failure) : __real_##name(__VA_ARGS__))
#define FAILS(name, cause, ...) FAILS_IF(name, true, cause, -1, int, __VA_ARGS__)

// clang-format off
FAILS_IF(aligned_alloc, true, ENOMEM, NULL, void *, (size_t a, size_t b), a, b)
FAILS_IF(malloc, true, ENOMEM, NULL, void *, (size_t a), a)
FAILS_IF(realloc, true, ENOMEM, NULL, void *, (void *a, size_t b), a, b)
FAILS_IF(strdup, true, ENOMEM, NULL, char *, (const char *a), a)
FAILS_IF(newlocale, true, ENOMEM, NULL, locale_t, (int a, const char *b, locale_t c), a, b, c)
FAILS_IF(mmap, true, ENOMEM, MAP_FAILED, void *,
         (void *a, size_t b, int c, int d, int e, long f), a, b, c, d, e, f)
FAILS(mprotect, ENOMEM, (void *a, size_t b, int c), a, b, c)
FAILS_IF(pthread_create, true, 0, EAGAIN, int,
         (pthread_t *a, const pthread_attr_t *b, void *(*c)(void *), void *d), a, b, c, d)

/* Removing a watch needs no resource. */
FAILS(epoll_create1, EMFILE, (int a), a)
FAILS_IF(epoll_ctl, b != EPOLL_CTL_DEL, ENOSPC, -1, int,
         (int a, int b, int c, struct epoll_event *d), a, b, c, d)
FAILS(timerfd_create, EMFILE, (int a, int b), a, b)
FAILS(timerfd_settime, ENOMEM, (int a, int b, const void *c, void *d), a, b, c, d)
FAILS(pipe2, EMFILE, (int *a, int b), a, b)
FAILS_IF(fcntl, b == F_DUPFD_CLOEXEC, EMFILE, -1, int, (int a, int b, long c), a, b, c)

FAILS_IF(getaddrinfo, true, ENOMEM, EAI_MEMORY, int,
         (const char *a, const char *b, const void *c, void *d), a, b, c, d)
FAILS(socket, EMFILE, (int a, int b, int c), a, b, c)
FAILS(setsockopt, ENOMEM, (int a, int b, int c, const void *d, socklen_t e), a, b, c, d, e)
FAILS(bind, ENOMEM, (int a, const void *b, socklen_t c), a, b, c)
FAILS(getsockname, ENOBUFS, (int a, void *b, socklen_t *c), a, b, c)
FAILS(listen, ENOMEM, (int a, int b), a, b)
FAILS(accept4, EMFILE, (int a, void *b, socklen_t *c, int d), a, b, c, d)
FAILS(connect, EADDRNOTAVAIL, (int a, const void *b, socklen_t c), a, b, c)
FAILS_IF(send, true, ENOBUFS, -1, ssize_t, (int a, const void *b, size_t c, int d), a, b, c, d)
FAILS_IF(recv, true, ENOMEM, -1, ssize_t, (int a, void *b, size_t c, int d), a, b, c, d)
FAILS(sendmmsg, ENOBUFS, (int a, void *b, unsigned c, int d), a, b, c, d)
FAILS(recvmmsg, ENOMEM, (int a, void *b, unsigned c, int d, void *e), a, b, c, d, e)

FAILS_IF(mnl_socket_open2, true, EMFILE, NULL, struct mnl_socket *, (int a, int b), a, b)
FAILS(mnl_socket_bind, ENOMEM, (struct mnl_socket *a, unsigned b, pid_t c), a, b, c)
FAILS_IF(mnl_socket_sendto, true, ENOBUFS, -1, ssize_t,
         (const struct mnl_socket *a, const void *b, size_t c), a, b, c)
FAILS_IF(mnl_socket_recvfrom, true, ENOBUFS, -1, ssize_t,
         (const struct mnl_socket *a, void *b, size_t c), a, b, c)

FAILS_IF(fopen, true, EMFILE, NULL, FILE *, (const char *a, const char *b), a, b)
FAILS_IF(realpath, true, ENOMEM, NULL, char *, (const char *a, char *b), a, b)
FAILS(open, EMFILE, (const char *a, int b, mode_t c), a, b, c)
FAILS(stat, ENOMEM, (const char *a, void *b), a, b)
FAILS_IF(read, is_file(a), EIO, -1, ssize_t, (int a, void *b, size_t c), a, b, c)
FAILS_IF(write, is_file(a), ENOSPC, -1, ssize_t, (int a, const void *b, size_t c), a, b, c)
FAILS(fchmod, EIO, (int a, mode_t b), a, b)
FAILS(rename, ENOSPC, (const char *a, const char *b), a, b)
/* The files are scratch, and the real call would take most of the test's time. */
FAILS_AS(fsync, int, (int a), (void)a; return fails("fsync", ENOSPC) ? -1 : 0)
// clang-format on
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)
