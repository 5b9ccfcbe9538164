/* How a run has ended: its summary, and whether it counts as failed. */
#include <inttypes.h>
#include <stdio.h>

#include "../command.h"
#include "../output.h"
#include "run.h"
#include "timing.h"

/* H, "another software version", is a failed update only if there was a program to download. */
void note_boot(struct run *run, const struct weft_event *event)
{
    size_t number = bus_number(run->config, event->bus);
    const struct weft_bus_config *bus = &run->config->buses[number];
    char status = event->boot.status;
    if (!status || status == 'L')
        run->failed_updates[number][event->node_id] = 0;
    for (size_t i = 0; (status == 'G' || status == 'H' || status == 'I') && i < bus->node_count;
         i++)
        if (bus->nodes[i].id == event->node_id && (status != 'H' || bus->nodes[i].software))
            run->failed_updates[number][event->node_id] = status;
}

void print_summary(const struct run *run)
{
    const struct totals *totals = &run->last->totals;
    double rate = (double)(totals->rx_frames + totals->tx_frames) / run->last->seconds;
    for (size_t i = 0; run->timed && i < run->config->bus_count; i++)
        print_timing(run->config->buses[i].name, &run->timings[i], run->json);
    if (run->json)
        print_timed_json(
            json_pack("{ss,sI,sI,sI,sI,sI,sI}", "event", "summary", "nodes",
                      (json_int_t)totals->nodes, "operational", (json_int_t)totals->operational,
                      "rx_frames", (json_int_t)totals->rx_frames, "tx_frames",
                      (json_int_t)totals->tx_frames, "rx_pdos", (json_int_t)totals->rx_pdos,
                      "dropped", (json_int_t)totals->dropped),
            weft_now_ns());
    else
        printf("%u of %u nodes operational, %.0f frames/s, %" PRIu64 " PDOs received, %" PRIu64
               " frames dropped\n",
               totals->operational, totals->nodes, rate, totals->rx_pdos, totals->dropped);
}

static int blame_updates(const struct run *run)
{
    int status = EXIT_DONE;
    for (size_t i = 0; i < run->config->bus_count; i++)
        for (unsigned id = 1; id <= WEFT_MAX_NODE_ID; id++)
            if (run->failed_updates[i][id])
                status =
                    fail(EXIT_FAILED, "%s node %u: its firmware was not updated (boot status %c)",
                         run->config->buses[i].name, id, run->failed_updates[i][id]);
    return status;
}

int verdict(const struct run *run)
{
    int status = blame_updates(run);
    if (atomic_load(&run->failed))
        return fail(EXIT_FAILED, "%s", run->failure.message);
    for (size_t i = 0; i < run->config->bus_count; i++) {
        const struct weft_bus_config *bus = &run->config->buses[i];
        const struct weft_master_status *master = &run->last->buses[i].master;
        for (size_t node = 0; !master->ready && node < bus->node_count; node++)
            if (bus->nodes[node].mandatory && !master->node[bus->nodes[node].id].booted)
                return fail(EXIT_FAILED, "%s: the mandatory node %u did not boot", bus->name,
                            bus->nodes[node].id);
    }
    return status;
}
