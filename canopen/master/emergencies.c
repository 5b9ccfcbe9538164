/* The EMCY messages of a node, which are counted and reported whatever its state. */
#include "canopen/master/master.h"
#include "canopen/wire/node_frames.h"

static void on_emcy(struct receiver *receiver, const struct weft_frame *frame)
{
    struct slave *slave = WEFT_CONTAINER_OF(receiver, struct slave, emergencies.receiver);
    if (frame->len < 2)
        return;
    struct weft_emcy emcy = weft__emcy_decode(frame);
    slave->emergencies.count += emcy.code != 0;
    slave->emergencies.last = emcy;
    slave->emergencies.last_ns = weft__core_now(slave->master->core);
    const char *name = emcy.code ? weft_emcy_name(emcy.code) : NULL;
    weft__report(slave->master,
                 (struct weft_event){WEFT_EVENT_EMCY, .node_id = slave->id, .emcy = emcy},
                 "%s %04X%s%s%s, register %02X, data %02X %02X %02X %02X %02X",
                 emcy.code ? "emergency" : "error reset", emcy.code, name ? " (" : "",
                 name ? name : "", name ? ")" : "", emcy.error_register, emcy.data[0], emcy.data[1],
                 emcy.data[2], emcy.data[3], emcy.data[4]);
}

void weft__emergencies_listen(struct slave *slave)
{
    uint32_t cob_id = slave->plan ? slave->plan->emcy_cob_id : WEFT_COB_INVALID;
    if (cob_id & WEFT_COB_INVALID)
        cob_id = WEFT_COB_EMCY + slave->id; /* Many devices send it although their EDS says not. */
    slave->emergencies.receiver.on_frame = on_emcy;
    weft__core_listen(slave->master->core, &slave->emergencies.receiver, weft_cob_frame_id(cob_id));
}
