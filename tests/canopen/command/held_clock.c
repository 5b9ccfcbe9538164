/* Preloaded into a program: its monotonic clock is the nanoseconds in the file $HELD_CLOCK. */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { SECOND_NS = 1000000000 };

static _Atomic int64_t *held_ns;

__attribute__((constructor)) static void map_clock(void)
{
    const char *path = getenv("HELD_CLOCK");
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        abort();
    held_ns = mmap(NULL, sizeof *held_ns, PROT_READ, MAP_SHARED, fd, 0);
    close(fd);
}

__attribute__((visibility("default"))) int clock_gettime(clockid_t id, struct timespec *tp)
{
    if (id != CLOCK_MONOTONIC || !held_ns)
        return (int)syscall(SYS_clock_gettime, id, tp);
    int64_t now_ns = *held_ns;
    *tp = (struct timespec){(time_t)(now_ns / SECOND_NS), (long)(now_ns % SECOND_NS)};
    return 0;
}
