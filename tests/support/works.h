/* Buses of example drives on a running loop, for tests that need real threads. */
#ifndef TESTS_SUPPORT_WORKS_H
#define TESTS_SUPPORT_WORKS_H

#include <weft/network.h>

enum { WORKS_FIRST = 2, WORKS_NODES = 126 };

struct works {
    struct weft_loop *loop;
    struct weft_dict *dict;
    struct weft_node_config nodes[WORKS_NODES];
    struct weft_bus_config
        bus; /* A master (node 1) and the nodes, with timeouts that no load reaches. */
};

/* Opening starts the count of memory and descriptors; closing checks that none is left. */
void works_open(struct works *works, size_t node_count, uint32_t sync_period_us);
void works_close(struct works *works);

/* Waits until `count` of the master's nodes are operational. */
void works_await(struct weft_master *master, unsigned count);

void works_pause_ms(int64_t duration_ms);

#endif
