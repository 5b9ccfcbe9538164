/* The master as a member of the bus: a small node for its heartbeat and identity. */
#include <weft/node.h>
#include <weft/objects.h>

#include "canopen/master/master.h"
#include "canopen/protocol/node/node.h"

static struct weft_entry entry(uint16_t index, uint8_t sub, enum weft_type type, uint32_t value,
                               const char *name)
{
    return (struct weft_entry){
        .index = index,
        .sub = sub,
        .type = type,
        .access = WEFT_RO,
        .name = name,
        .default_value = {.present = true, .raw = value},
    };
}

/* Object 1F80. */
static uint32_t startup_bits(const struct weft_master_config *config)
{
    return STARTUP_MASTER | (uint32_t)config->start_all_nodes << 1 |
           (uint32_t)config->manual_start << 2 | (uint32_t)config->manual_start_nodes << 3 |
           (uint32_t)config->reset_all_nodes << 4 | (uint32_t)config->stop_all_nodes << 6;
}

int weft__self_open(struct weft_master *master, struct weft_error *error)
{
    const struct weft_master_config *config = master->config;
    master->state = WEFT_BOOT_UP;
    if (!config->id)
        return 0;
    const struct weft_entry entries[] = {
        entry(WEFT_INDEX_DEVICE_TYPE, 0, WEFT_U32, 0, "Device type"),
        entry(WEFT_INDEX_ERROR_REGISTER, 0, WEFT_U8, 0, "Error register"),
        entry(WEFT_INDEX_SYNC_PERIOD, 0, WEFT_U32, config->sync_period_us,
              "Communication cycle period"),
        entry(WEFT_INDEX_SYNC_WINDOW, 0, WEFT_U32, config->sync_window_us,
              "Synchronous window length"),
        entry(WEFT_INDEX_TIME_COB_ID, 0, WEFT_U32,
              config->time_cob_id ? config->time_cob_id : WEFT_COB_TIME, "COB-ID TIME"),
        entry(WEFT_INDEX_EMCY_COB_ID, 0, WEFT_U32, WEFT_COB_EMCY + config->id, "COB-ID EMCY"),
        entry(WEFT_INDEX_EMCY_INHIBIT, 0, WEFT_U16, config->emcy_inhibit_100us,
              "Inhibit time EMCY"),
        entry(WEFT_INDEX_HEARTBEAT, 0, WEFT_U16, weft_plan_heartbeat_ms(master->plan),
              "Producer heartbeat time"),
        entry(WEFT_INDEX_IDENTITY, 1, WEFT_U32, config->vendor_id, "Vendor-ID"),
        entry(WEFT_INDEX_IDENTITY, 2, WEFT_U32, config->product_code, "Product code"),
        entry(WEFT_INDEX_IDENTITY, 3, WEFT_U32, config->revision_number, "Revision number"),
        entry(WEFT_INDEX_IDENTITY, 4, WEFT_U32, config->serial_number, "Serial number"),
        entry(WEFT_INDEX_SYNC_OVERFLOW, 0, WEFT_U8, config->sync_overflow,
              "Synchronous counter overflow value"),
        entry(WEFT_INDEX_ERROR_BEHAVIOR, 1, WEFT_U8, config->error_behavior, "Communication error"),
        entry(WEFT_INDEX_STARTUP, 0, WEFT_U32, startup_bits(config), "NMT startup"),
    };
    struct weft_node_options options = {.id = config->id, .managed = true};
    int status = weft_dict_open(entries, sizeof entries / sizeof *entries, &options.dict, error);
    if (status == 0)
        status = weft_node_open(master->core, &options, &master->node, error);
    weft_dict_close(options.dict);
    return status;
}

void weft__self_enter(struct weft_master *master, enum weft_nmt_state state)
{
    enum weft_nmt_state before = master->state;
    master->state = state;
    if (master->node) {
        if (before == WEFT_BOOT_UP)
            weft_node_start(master->node);
        weft_node_command(master->node, state == WEFT_OPERATIONAL ? WEFT_NMT_START
                                        : state == WEFT_STOPPED   ? WEFT_NMT_STOP
                                                                  : WEFT_NMT_PREOP);
    }
    weft__image_set_state(master->image, state);
}

/* The heartbeat tells the nodes that somebody is in control, so it stops when nobody is. */
void weft__self_beat(struct weft_master *master)
{
    if (!master->node)
        return;
    bool silent = weft__master_abandons(master, WEFT_ALL_NODES) || master->phase == PHASE_ENDED;
    weft_node_set(master->node,
                  weft_dict_find(weft_node_dict(master->node), WEFT_INDEX_HEARTBEAT, 0),
                  silent ? 0 : weft_plan_heartbeat_ms(master->plan));
}

/*
 * A heartbeat consumer watches the master only from the first heartbeat after its 1016 was written,
 * so one goes between a boot and the start. It serves all nodes that have booted since the last.
 */
void weft__self_greet(struct weft_master *master)
{
    if (!master->owes_heartbeat || master->stalled || !master->node)
        return;
    master->owes_heartbeat = false;
    weft__heartbeat_send(master->node);
}
