#include "subjects.h"
#include "workload.h"

#ifdef HAVE_LELY
#define LELY(subject) subject
#else
#define LELY(subject) NULL
#endif

#ifdef HAVE_LIBUV
#define LIBUV(subject) subject
#else
#define LIBUV(subject) NULL
#endif

#ifdef HAVE_LIBEVENT
#define LIBEVENT(subject) subject
#else
#define LIBEVENT(subject) NULL
#endif

const struct workload workloads[] = {
    {
        .name = "tasks",
        .summary = "1,024 tasks that post themselves again",
        .op = "task",
        .notes = {"signals_per_1000"},
        .shapes = {{1, 0}, {2, 0}},
        .subjects = {{"weft", tasks_weft, OURS},
                     {"floor", tasks_floor, 0},
                     {"lely", LELY(tasks_lely), 0}},
    },
    {
        .name = "strands",
        .summary = "1,024 tasks that post themselves again, through 64 strands",
        .op = "task",
        .notes = {"signals_per_1000"},
        .shapes = {{1, 0}, {2, 0}},
        .subjects = {{"weft", strands_weft, OURS}, {"lely", LELY(strands_lely), 0}},
    },
    {
        .name = "chain",
        .summary = "100 bytes circle 1,000 socket pairs; one-shot and edge-triggered",
        .op = "read",
        .shapes = {{1, 0}, {2, 0}},
        .subjects = {{"weft", chain_weft, OURS},
                     {"floor", chain_floor, 0},
                     {"weft-edge", chain_weft, OURS | VARIANT},
                     {"floor-edge", chain_floor, VARIANT},
                     {"libevent", LIBEVENT(chain_libevent), ONE_THREAD},
                     {"libuv", LIBUV(chain_libuv), ONE_THREAD},
                     {"lely", LELY(chain_lely), 0}},
    },
    {
        .name = "wake",
        .summary = "a post from outside to a sleeping thread; the rate is 1 / mean latency",
        .op = "post",
        .shapes = {{1, 0}},
        .subjects = {{"weft", wake_weft, OURS},
                     {"weft-spin", wake_weft, OURS | VARIANT},
                     {"floor", wake_floor, ONE_THREAD},
                     {"libevent", LIBEVENT(wake_libevent), ONE_THREAD},
                     {"libuv", LIBUV(wake_libuv), ONE_THREAD},
                     {"lely", LELY(wake_lely), ONE_THREAD}},
    },
};

const size_t workload_count = sizeof workloads / sizeof *workloads;
