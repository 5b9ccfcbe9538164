#include "rival.h"

#include <stdlib.h>

#include <weft/can.h>
#include <weft/plan.h>

#include "../command.h"

/* A master with another file may have Weft's default heartbeat. */
enum { LEAST_PERIOD_MS = 300, MARGIN_MS = 100 };
enum { IDS = 0x800 };

struct ear {
    struct service *service;
    struct weft_can *can;
    const char *signs[IDS]; /* What a frame with each identifier is, if only a master sends it. */
    _Atomic(const char *) heard;
};

static const char *sign_of(const struct ear *ear, uint32_t id)
{
    uint32_t guarded = (id ^ WEFT_ID_REMOTE) - WEFT_COB_HEARTBEAT;
    return id < IDS ? ear->signs[id] : guarded <= WEFT_MAX_NODE_ID ? "node guarding" : NULL;
}

static void on_frames(void *arg, const struct weft_frame *frames, size_t count)
{
    struct ear *ear = arg;
    for (size_t i = 0; i < count && !atomic_load(&ear->heard); i++) {
        const char *sign = sign_of(ear, frames[i].id);
        ear->heard = sign;
        if (sign)
            sem_post(&ear->service->wake);
    }
}

static int64_t longer(int64_t first, int64_t second)
{
    return first > second ? first : second;
}

/* Returns the longest pause between those signs that a master of this bus gives regularly. */
static int64_t list_signs(struct ear *ear, const struct weft_bus_config *bus,
                          const struct weft_plan *plan)
{
    int64_t period_ms = longer(weft_plan_heartbeat_ms(plan), LEAST_PERIOD_MS);
    ear->signs[WEFT_COB_NMT] = "an NMT command";
    if (bus->master.sync_period_us)
        ear->signs[WEFT_COB_SYNC] = "a SYNC";
    if (bus->master.id)
        ear->signs[WEFT_COB_HEARTBEAT + bus->master.id] = "a heartbeat with the master's node-ID";
    for (size_t i = 0; i < bus->node_count; i++) {
        const struct weft_node_plan *node = weft_plan_node(plan, bus->nodes[i].id);
        ear->signs[WEFT_COB_SDO_REQUEST + bus->nodes[i].id] = "an SDO request";
        period_ms = longer(period_ms, node->guard_ms);
        for (const struct weft_pdo_plan *pdo = node->pdos; pdo < node->pdos + node->pdo_count;
             pdo++) {
            uint32_t id = pdo->cob_id & ~WEFT_COB_BIT_30;
            if (!weft_is_tpdo(pdo->index) && !pdo->producer && id < IDS)
                ear->signs[id] = "a node's RPDO";
        }
    }
    return longer(period_ms * WEFT_MS, bus->master.sync_period_us * WEFT_US * 2);
}

static int open_ear(struct ear *ear, const struct weft_bus_config *bus, const char *address,
                    int64_t *pause_ns)
{
    struct weft_error error;
    struct weft_plan *plan;
    int result = weft_plan_open(bus, &plan, &error);
    if (result)
        return fail_to_open(result, &error);
    *pause_ns = longer(*pause_ns, list_signs(ear, bus, plan));
    weft_plan_close(plan);
    struct weft_can_options options = {address ? address : bus->address, on_frames, .arg = ear,
                                       .no_ring = true};
    result = weft_can_open(ear->service->strand, &options, &ear->can, &error);
    return result ? fail_to_open(result, &error) : EXIT_DONE;
}

int refuse_rival(struct service *service, const struct weft_config *config, const char *address)
{
    struct ear *ears = need(calloc(config->bus_count, sizeof *ears));
    int64_t pause_ns = 0;
    int status = EXIT_DONE;
    for (size_t i = 0; !status && i < config->bus_count; i++) {
        ears[i].service = service;
        status = open_ear(&ears[i], &config->buses[i], address, &pause_ns);
    }
    int64_t end_ns = weft_now_ns() + pause_ns + MARGIN_MS * WEFT_MS;
    while (!status && weft_now_ns() < end_ns) {
        service_sleep(service, end_ns);
        status = service->stopping ? fail(EXIT_FAILED, "interrupted") : EXIT_DONE;
        for (size_t i = 0; !status && i < config->bus_count; i++) {
            const char *heard = ears[i].heard;
            if (heard)
                status =
                    fail(EXIT_FAILED, "%s carries %s, so another master runs it; end that first",
                         config->buses[i].name, heard);
        }
    }
    for (size_t i = 0; i < config->bus_count; i++)
        weft_can_close(ears[i].can);
    free(ears);
    return status;
}
