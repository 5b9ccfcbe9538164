/*
 * Runs a scenario again and again, with its first allocation or system call failing, then its
 * second, and so on: each once alone, and once with all others that follow within a moment.
 */
#include "faults/sweep.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <weft/clock.h>

#include "support/scratch_network.h"

enum {
    PATIENCE_S = 60,
    CLEAN_RUNS =
        3, /* With threads the number of calls varies, so one that ends short is not all. */
};
#define SHORTAGE_NS (500 * WEFT_US)

static const struct scenario {
    const char *name;
    void (*run)(void);
} scenarios[] = {
    {"loop", loop_scenario},
    {"futures", futures_scenario},
    {"virtual", virtual_scenario},
    {"inherited", inherited_scenario},
    {"socketcan", socketcan_scenario},
    {"socketcand", socketcand_scenario},
    {"eds", eds_scenario},
    {"xdd", xdd_scenario},
    {"network-file", network_file_scenario},
    {"master-dcf", master_dcf_scenario},
    {"sdo", sdo_scenario},
    {"lss", lss_scenario},
    {"store", store_scenario},
    {"network", network_scenario},
    {"wired-network", wired_network_scenario},
    {"recorder", recorder_scenario},
    {"gateway", gateway_scenario},
};

struct weft_error why;
struct weft_loop *loop;
struct weft_strand *strand;
static long nth;

bool succeeded(int status, bool in_words, const char *call)
{
    if (status >= 0)
        return true;
    if (!injected() || (in_words && !why.message[0])) {
        fprintf(stderr, "%s gave %d, '%s'\n", call, status, why.message);
        abort();
    }
    return false;
}

void doze(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 100 * WEFT_US}, NULL);
}

bool open_loop(void)
{
    return OPENED(weft_loop_open(&(struct weft_loop_options){.threads = 2}, &loop, &why)) &&
           OPENED(weft_loop_start(loop, &why)) && OPENED(weft_strand_open(loop, &strand, &why));
}

/* The program is lost by now, so it matters little that printing is unsafe here. */
static void on_fatal_signal(int number)
{
    // NOLINTBEGIN(bugprone-signal-handler,cert-sig30-c)
    fprintf(stderr, "%s after call %ld, %s, failed\n", number == SIGALRM ? "a hang" : "a fault",
            nth, injected() ? injected() : "which never");
    // NOLINTEND(bugprone-signal-handler,cert-sig30-c)
    _exit(EXIT_FAILURE);
}

/* Returns whether the scenario made enough calls for one to fail. */
static bool run_once(const struct scenario *scenario, int64_t shortage_ns)
{
    alarm(PATIENCE_S);
    leaks_begin();
    inject_begin(nth, shortage_ns);
    scenario->run();
    weft_strand_close(strand);
    weft_loop_close(loop);
    strand = NULL;
    loop = NULL;
    inject_end();
    AWAIT(allocations_open() == 0); /* A thread that looks up a name may outlive its owner. */
    leaks_end();
    return injected() != NULL;
}

static void sweep(const struct scenario *scenario)
{
    long failed = 0;
    nth = 1;
    for (int clean = 0; clean < CLEAN_RUNS; nth++) {
        bool reached = run_once(scenario, 0);
        reached |= run_once(scenario, SHORTAGE_NS);
        clean = reached ? 0 : clean + 1;
        failed += reached;
    }
    CHECK(failed > 0);
    printf("%s: %ld calls failed in turn\n", scenario->name, failed);
}

int main(int argc, char **argv)
{
    signal(SIGABRT, on_fatal_signal);
    signal(SIGALRM, on_fatal_signal);
    scratch_network_begin();
    bool found = false;
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++) {
        if (argc == 2 && strcmp(argv[1], scenarios[i].name) == 0) {
            sweep(&scenarios[i]);
            found = true;
        }
    }
    scratch_network_end();
    return found ? EXIT_SUCCESS : EXIT_FAILURE;
}
