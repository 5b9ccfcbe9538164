/* Kills a process that stores again and again, and finds whole values, none older than confirmed.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/check.h"
#include "support/sdo_rig.h"

enum { DOMAIN_SIZE = 20000, CHUNK = 4096, SET_MOMENTS = 40, RANDOM_MOMENTS = 40 };

static char path[64];
static int steps_left; /* Until the process kills itself; 0 for never. */

static void step(void)
{
    if (steps_left > 0 && --steps_left == 0)
        kill(getpid(), SIGKILL);
}

/* These stand in for the C library's. A kill cannot tell whether the disk was synced. */
ssize_t write(int fd, const void *buf, size_t n)
{
    step();
    return syscall(SYS_write, fd, buf, n < CHUNK ? n : CHUNK);
}

int fsync(int fd)
{
    step();
    return fd < 0 ? -1 : 0;
}

static void open_node(void)
{
    sdo_rig_prepare();
    rig.options.store_path = path;
    CHECK(weft_worker_open(&rig.options.worker, NULL) == 0);
    sdo_rig_start();
}

static void store_generation(int64_t generation)
{
    static uint8_t domain[DOMAIN_SIZE];
    memset(domain, (uint8_t)generation, sizeof domain);
    rig_set(0x2000, 3, generation);
    CHECK(weft_node_set_bytes(rig.node, rig_entry(0x2101, 0), domain, sizeof domain) == 0);
    rig_set(0x6000, 0, generation);
    rig_hear("605#2310100173617665");
    weft_worker_close(rig.options.worker);
    CHECK(strcmp(wire_sent(&rig.wire), "585#6010100100000000") == 0);
}

_Noreturn static void store_until_killed(volatile int64_t *confirmed)
{
    for (;;) {
        open_node();
        int64_t generation = rig_get(0x6000, 0) + 1;
        store_generation(generation);
        *confirmed = generation;
        rig_close();
    }
}

static int64_t stored_generation(void)
{
    open_node();
    int64_t generation = rig_get(0x6000, 0);
    CHECK(rig_get(0x2000, 3) == generation);
    size_t size;
    const uint8_t *domain = weft_node_get_bytes(rig.node, rig_entry(0x2101, 0), &size);
    CHECK(size == (generation ? DOMAIN_SIZE : 0));
    for (size_t i = 0; i < size; i++)
        CHECK(domain[i] == (uint8_t)generation);
    weft_worker_close(rig.options.worker);
    rig_close();
    return generation;
}

int main(void)
{
    char folder[] = "/tmp/weft-store-XXXXXX";
    CHECK(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/node.store", folder);
    volatile int64_t *confirmed =
        mmap(NULL, sizeof *confirmed, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(confirmed != MAP_FAILED);
    unsigned seed = 1;
    int found[2] = {0}; /* The old values; the new. */
    for (int moment = 1; moment <= SET_MOMENTS + RANDOM_MOMENTS; moment++) {
        pid_t child = fork();
        CHECK(child >= 0);
        if (child == 0) {
            steps_left = moment <= SET_MOMENTS ? moment : 0;
            store_until_killed(confirmed);
        }
        if (moment > SET_MOMENTS) {
            usleep((useconds_t)rand_r(&seed) % 10000);
            kill(child, SIGKILL);
        }
        int status;
        CHECK(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
        CHECK(WTERMSIG(status) == SIGKILL);
        int64_t ahead = stored_generation() - *confirmed;
        CHECK(ahead == 0 || ahead == 1);
        found[ahead]++;
        *confirmed += ahead;
    }
    CHECK(found[0] > 0 && found[1] > 0);

    open_node();
    store_generation(*confirmed + 1); /* It takes over whatever temporary file is left. */
    rig_close();
    CHECK(unlink(path) == 0 && rmdir(folder) == 0);
    return 0;
}
