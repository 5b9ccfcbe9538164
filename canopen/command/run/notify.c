#include "notify.h"

#include <stdio.h>
#include <stdlib.h>

#include <weft/alloc.h>

#include "../command.h"
#include "../output.h"

#ifdef WEFT_HAS_SYSTEMD
#include <systemd/sd-daemon.h>

static void tell(const char *state)
{
    sd_notify(false, state);
}

void notifier_init(struct notifier *notifier)
{
    uint64_t watchdog_us = 0;
    *notifier = (struct notifier){.is_wanted = getenv("NOTIFY_SOCKET")};
    if (sd_watchdog_enabled(false, &watchdog_us) > 0)
        notifier->watchdog_ns =
            watchdog_us < WEFT_NEVER / WEFT_US ? (int64_t)watchdog_us * WEFT_US : WEFT_NEVER;
}
#else
static void tell(const char *state)
{
    (void)state;
}

void notifier_init(struct notifier *notifier)
{
    *notifier = (struct notifier){0};
    if (getenv("NOTIFY_SOCKET"))
        warning("this build has no libsystemd, so it cannot notify; use Type=exec and no watchdog, "
                "or build it with libsystemd-dev installed");
}
#endif

#define WHILE_STARTING_NS (100 * WEFT_MS)
#define WHILE_RUNNING_NS WEFT_SECOND

enum { TROUBLES_NAMED = 4, FEEDINGS_PER_TIMEOUT = 4 };

static void name_trouble(struct weft_error *text, unsigned *count, const char *bus, unsigned id,
                         const char *trouble)
{
    if (++*count > TROUBLES_NAMED)
        return;
    if (id)
        weft_error_set(text, "%s; %.40s node %u %s", text->message, bus, id, trouble);
    else
        weft_error_set(text, "%s; %.40s is %s", text->message, bus, trouble);
}

/* Names the links in trouble, or else the nodes: first those that the bus cannot start without. */
static void name_troubles(struct weft_error *text, unsigned *count,
                          const struct weft_bus_config *bus,
                          const struct weft_master_status *master, bool mandatory)
{
    if (master->link != WEFT_CAN_UP && mandatory)
        name_trouble(text, count, bus->name, 0, weft_can_state_name(master->link));
    for (size_t i = 0; master->link == WEFT_CAN_UP && i < bus->node_count; i++) {
        const struct weft_node_status *node = &master->node[bus->nodes[i].id];
        if (bus->nodes[i].mandatory == mandatory && (node->lost || !node->booted))
            name_trouble(text, count, bus->name, bus->nodes[i].id,
                         node->lost ? "is lost" : "has not booted");
    }
}

static void describe(struct weft_error *text, bool is_ready, const struct weft_config *config,
                     const struct snapshot *snapshot)
{
    weft_error_set(text, "STATUS=%s%u of %u nodes operational",
                   is_ready ? "" : "Starting: ", snapshot->totals.operational,
                   snapshot->totals.nodes);
    unsigned count = 0;
    for (int mandatory = 1; mandatory >= 0; mandatory--)
        for (size_t i = 0; i < config->bus_count; i++)
            name_troubles(text, &count, &config->buses[i], &snapshot->buses[i].master, mandatory);
    if (count > TROUBLES_NAMED)
        weft_error_set(text, "%s; and %u more", text->message, count - TROUBLES_NAMED);
}

int64_t notifier_update(struct notifier *notifier, const struct weft_config *config,
                        const struct snapshot *snapshot)
{
    bool was_ready = notifier->is_ready;
    size_t ready = 0;
    for (size_t i = 0; i < config->bus_count; i++)
        ready += snapshot->buses[i].master.ready;
    notifier->is_ready |= ready == config->bus_count;
    struct weft_error status;
    describe(&status, notifier->is_ready, config, snapshot);
    if (strcmp(status.message, notifier->status.message) != 0) {
        notifier->status = status;
        char *safe = safe_text(status.message); /* A line break would begin another assignment. */
        tell(safe);
        weft_free(safe);
    }
    if (notifier->is_ready && !was_ready)
        tell("READY=1");
    if (notifier->watchdog_ns)
        tell("WATCHDOG=1");
    int64_t pause_ns = notifier->is_ready ? WHILE_RUNNING_NS : WHILE_STARTING_NS;
    int64_t feeding_ns = notifier->watchdog_ns / FEEDINGS_PER_TIMEOUT;
    return feeding_ns && feeding_ns < pause_ns ? feeding_ns : pause_ns;
}

void notifier_stop(const struct notifier *notifier)
{
    if (notifier->is_wanted)
        tell("STOPPING=1\nSTATUS=Shutting down");
}
