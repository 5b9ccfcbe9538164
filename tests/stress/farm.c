/* The test's side of a farm: its interfaces and processes, and waiting for them. */
#include "stress/farm.h"

#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/check.h"
#include "support/works.h"

enum { PATIENCE_S = 120, POLL_MS = 20 };

pid_t farm_flood(unsigned bus, const char *id)
{
    struct link_name name = link_name(bus);
    const char *args[] = {"cangen", name.text, "-g", "0",  "-i", "-I",
                          id,       "-L",      "8",  "-D", "i",  NULL};
    pid_t flood;
    CHECK(posix_spawnp(&flood, args[0], NULL, NULL, (char **)args, environ) == 0);
    return flood;
}

void farm_end_process(pid_t child)
{
    int status;
    CHECK(kill(child, SIGKILL) == 0 && waitpid(child, &status, 0) == child);
    CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

void farm_spawn(struct farm *farm, unsigned process)
{
    fflush(NULL);
    pid_t pid = fork();
    CHECK(pid >= 0);
    if (pid == 0) {
        CHECK(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0);
        farm_process_run(farm, process);
    }
    farm->processes[process].pid = pid;
}

void farm_kill(struct farm *farm, unsigned process)
{
    farm_end_process(farm->processes[process].pid);
    farm->processes[process] = (struct farm_process){0};
    for (unsigned bus = process - 1; bus < farm->options.buses; bus += FARM_DEVICE_PROCESSES) {
        farm->buses[bus].device_end = (struct farm_end){0};
        for (unsigned i = 0; i < farm->options.devices; i++)
            farm->buses[bus].devices[i].operational = false;
    }
}

static void describe_end(const char *name, const struct farm_end *end)
{
    fprintf(stderr, "  %s: produced %llu, written %llu, heard %llu, lost", name, end->produced,
            end->written, end->heard);
    for (int cause = 0; cause < CAUSES; cause++)
        fprintf(stderr, " %llu", end->lost[cause]);
    fputc('\n', stderr);
}

static _Noreturn void give_up(const struct farm *farm, const char *what, unsigned number)
{
    const struct farm_bus *bus = &farm->buses[number];
    fprintf(stderr, LINK_PREFIX "%u: waited %d s in vain for %s\n", number, PATIENCE_S, what);
    describe_end("master", &bus->master_end);
    describe_end("devices", &bus->device_end);
    for (unsigned i = 0; i < farm->options.devices; i++) {
        const struct farm_device *device = &bus->devices[i];
        fprintf(stderr, "  node %u: operational %d, alive %d, input %u of %u, output %u of %u\n",
                FARM_FIRST_ID + i, device->operational, device->alive, device->inputs.received,
                device->inputs.sent, device->outputs.received, device->outputs.sent);
    }
    exit(EXIT_FAILURE);
}

void farm_await(struct farm *farm, const char *what,
                bool (*holds)(const struct farm *farm, unsigned bus))
{
    int64_t deadline_ns = weft_now_ns() + PATIENCE_S * WEFT_SECOND;
    for (;;) {
        unsigned bus = 0;
        while (bus < farm->options.buses && holds(farm, bus))
            bus++;
        if (bus == farm->options.buses)
            return;
        bool a_process_has_died = waitpid(-1, NULL, WNOHANG) > 0;
        CHECK(!a_process_has_died);
        if (weft_now_ns() > deadline_ns)
            give_up(farm, what, bus);
        works_pause_ms(POLL_MS);
    }
}

/* The numbers that had been sent when the wait for traffic began. */
static struct mark {
    unsigned input;
    unsigned output;
} marks[FARM_MAX_BUSES][FARM_MAX_DEVICES];

static bool has_new_traffic(const struct farm *farm, unsigned bus)
{
    for (unsigned i = 0; i < farm->options.devices; i++) {
        const struct farm_device *device = &farm->buses[bus].devices[i];
        if (!device->operational || !device->alive ||
            device->inputs.received <= marks[bus][i].input ||
            device->outputs.received <= marks[bus][i].output)
            return false;
    }
    return true;
}

void farm_await_traffic(struct farm *farm)
{
    for (unsigned bus = 0; bus < farm->options.buses; bus++) {
        for (unsigned i = 0; i < farm->options.devices; i++) {
            const struct farm_device *device = &farm->buses[bus].devices[i];
            marks[bus][i] = (struct mark){device->inputs.sent, device->outputs.sent};
        }
    }
    farm_await(farm, "every device to be operational and exchange PDOs", has_new_traffic);
}

static bool is_in_phase(const struct farm *farm, unsigned bus)
{
    return farm->processes[FARM_MASTERS].phase == farm->phase &&
           farm->processes[1 + bus % FARM_DEVICE_PROCESSES].phase == farm->phase;
}

static void enter(struct farm *farm, enum farm_phase phase)
{
    farm->phase = phase;
    farm_await(farm, "its processes", is_in_phase);
}

struct farm *farm_open(const struct farm_options *options)
{
    struct rlimit files;
    CHECK(getrlimit(RLIMIT_NOFILE, &files) == 0);
    files.rlim_cur = files.rlim_max;
    CHECK(setrlimit(RLIMIT_NOFILE, &files) == 0);
    CHECK(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0); /* Else resident memory moves by 2 MiB. */
    links_isolate();
    for (unsigned bus = 0; bus < options->buses; bus++)
        link_add(bus);
    struct farm *farm =
        mmap(NULL, sizeof *farm, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(farm != MAP_FAILED);
    farm->options = *options;
    for (unsigned process = 0; process < FARM_PROCESSES; process++)
        farm_spawn(farm, process);
    enter(farm, FARM_OPEN);
    enter(farm, FARM_RUNNING);
    farm_await_traffic(farm);
    return farm;
}

void farm_silence(struct farm *farm)
{
    enter(farm, FARM_SILENT);
}

void farm_close(struct farm *farm)
{
    farm->phase = FARM_CLOSED;
    for (unsigned process = 0; process < FARM_PROCESSES; process++) {
        int status;
        CHECK(waitpid(farm->processes[process].pid, &status, 0) > 0 && status == 0);
    }
    CHECK(munmap(farm, sizeof *farm) == 0);
}
