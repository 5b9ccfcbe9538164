/* What a master shows to those who only look on. */
#include <weft/inspect.h>

#include "canopen/master/listener.h"
#include "canopen/master/master.h"

enum weft_health weft_node_health(const struct weft_node_status *node)
{
    if (!node->assigned)
        return WEFT_HEALTH_NONE;
    if (node->lost)
        return WEFT_HEALTH_LOST;
    if (!node->booted && node->boot_status && node->boot_status != 'B')
        return WEFT_HEALTH_FAILED;
    if (node->state == WEFT_OPERATIONAL && node->booted)
        return WEFT_HEALTH_OPERATIONAL;
    if (node->state == WEFT_STATE_UNKNOWN)
        return WEFT_HEALTH_ABSENT;
    return node->state == WEFT_STOPPED ? WEFT_HEALTH_STOPPED : WEFT_HEALTH_PRE_OPERATIONAL;
}

void weft__master_replanned(struct weft_master *master)
{
    static atomic_uint_least64_t versions;
    master->plan_version = ++versions;
}

const struct weft_plan *weft_master_plan(const struct weft_master *master, uint64_t *version)
{
    *version = master->plan_version;
    return master->plan;
}

void weft_master_peek_timing(const struct weft_master *master, struct weft_timing *timing)
{
    weft__image_peek_timing(master->image, timing);
}

struct weft_node_identity weft_master_identity(const struct weft_master *master, uint8_t node_id)
{
    const struct slave *slave = node_id <= WEFT_MAX_NODE_ID ? master->slaves[node_id] : NULL;
    return slave ? slave->boot.identity : (struct weft_node_identity){0};
}

size_t weft_master_pdos(const struct weft_master *master, struct weft_pdo_status *pdos,
                        size_t capacity)
{
    struct pdo_list list = {pdos, capacity, 0};
    weft__image_list_pdos(master->image, &list);
    return list.count;
}

struct listen_call {
    struct weft_master *master;
    struct listener listener;
};

static int listen_on_strand(void *arg)
{
    const struct listen_call *call = arg;
    call->master->listener = call->listener;
    return 0;
}

void weft__master_listen(struct weft_master *master, struct listener listener)
{
    weft_core_call(master->core, listen_on_strand, &(struct listen_call){master, listener});
}
