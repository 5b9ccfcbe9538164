#include "canopen/protocol/sdo/others.h"

#include <errno.h>

#include "canopen/protocol/sdo/client.h"
#include "canopen/wire/frame_bits.h"

#define STALL_NS WEFT_SECOND           /* A transfer that is silent for this long has been left. */
#define PAUSE_NS (20 * WEFT_MS)        /* A boot's transfers follow each other more closely, */
#define CROWDED_NS (3 * WEFT_SECOND)   /* but a client that polls may never pause for so long. */
#define PATIENCE_NS (10 * WEFT_SECOND) /* For one request. */

enum { ROUND_FRAMES = 32 }; /* Between two turns of a node, while eight share half of the wire. */
enum { UNHEARD = 0xFF };    /* In place of a command byte. */

#define CLIENT_OF(pointer, member) WEFT_CONTAINER_OF(pointer, struct weft_sdo, others.member)

static int64_t pause_ns(struct weft_core *core)
{
    uint32_t bit_rate = weft__budget_is_paced(core) ? weft_core_bit_rate(core) : 0;
    return PAUSE_NS +
           (bit_rate ? WEFT_SECOND * ROUND_FRAMES * weft__frame_bits(false, 8) / bit_rate : 0);
}

/* A block's segments look like any command, so neither of these two bytes tells that alone. */
static bool response_ends_transfer(unsigned request, unsigned response)
{
    unsigned answer = response & SDO_COMMAND_MASK;
    switch (request & SDO_COMMAND_MASK) {
    case SDO_UPLOAD:
        return answer == SDO_UPLOAD && response & SDO_EXPEDITED;
    case SDO_NEXT_SEGMENT:
        return answer == SDO_SEGMENT && response & SDO_LAST;
    case SDO_DOWNLOAD:
        return answer == SDO_DOWNLOAD_TAKEN && request & SDO_EXPEDITED;
    case SDO_SEGMENT:
        return answer == SDO_SEGMENT_TAKEN && request & SDO_LAST;
    case SDO_BLOCK_SEND:
        return response == SDO_BLOCK_FINISHED;
    default:
        return false;
    }
}

/* On a channel that is never at rest, the end of a transfer has to do. */
static int64_t free_from_ns(const struct other_clients *others)
{
    bool is_crowded = others->free_ns - others->in_use_ns >= CROWDED_NS;
    return is_crowded && !others->is_open ? others->in_use_ns : others->free_ns;
}

static void plan_wait(struct weft_sdo *sdo)
{
    struct other_clients *others = &sdo->others;
    int64_t due_ns = free_from_ns(others);
    weft__core_at(sdo->transfer.core, &others->wait,
                  due_ns < others->give_up_ns ? due_ns : others->give_up_ns);
}

static void note_frame(struct weft_sdo *sdo, bool ends_transfer)
{
    struct other_clients *others = &sdo->others;
    int64_t now_ns = weft__core_now(sdo->transfer.core);
    if (now_ns > others->free_ns)
        others->in_use_ns = now_ns;
    others->is_open = !ends_transfer;
    others->free_ns = now_ns + (ends_transfer ? pause_ns(sdo->transfer.core) : STALL_NS);
    if (others->give_up_ns)
        plan_wait(sdo);
}

static void on_request(struct receiver *receiver, const struct weft_frame *frame)
{
    struct weft_sdo *sdo = CLIENT_OF(receiver, requests);
    if (frame->flags & WEFT_FRAME_OWN || !frame->len)
        return;
    uint8_t request = sdo->others.request = frame->data[0];
    bool has_all_blocks = (sdo->others.response & SDO_BLOCK_SENDER_MASK) == SDO_BLOCK_END;
    note_frame(sdo, request == SDO_ABORT || (request == SDO_BLOCK_FINISHED && has_all_blocks));
}

static void on_response(struct receiver *receiver, const struct weft_frame *frame)
{
    struct weft_sdo *sdo = CLIENT_OF(receiver, responses);
    if (!sdo->others.is_open || !frame->len)
        return;
    uint8_t response = sdo->others.response = frame->data[0];
    note_frame(sdo, response == SDO_ABORT || response_ends_transfer(sdo->others.request, response));
}

static bool is_free(struct weft_sdo *sdo)
{
    return weft__core_now(sdo->transfer.core) >= free_from_ns(&sdo->others);
}

static void on_waited(struct weft_deadline *wait)
{
    struct weft_sdo *sdo = CLIENT_OF(wait, wait);
    if (is_free(sdo) || weft__core_now(sdo->transfer.core) < sdo->others.give_up_ns) {
        weft__sdo_begin(&sdo->transfer);
        return;
    }
    weft__sdo_stop_giving_way(sdo);
    weft__sdo_finish(sdo, -EBUSY, 0);
}

bool weft__sdo_gives_way(struct weft_sdo *sdo)
{
    struct transfer *transfer = &sdo->transfer;
    if (is_free(sdo)) {
        sdo->others.is_open = false;
        weft__sdo_stop_giving_way(sdo);
        return false;
    }
    if (!sdo->others.give_up_ns)
        sdo->others.give_up_ns = weft__core_now(transfer->core) + PATIENCE_NS;
    weft__budget_release(transfer->core, &transfer->claim);
    weft__core_at(transfer->core, &transfer->deadline, WEFT_NEVER);
    plan_wait(sdo);
    return true;
}

void weft__sdo_stop_giving_way(struct weft_sdo *sdo)
{
    sdo->others.give_up_ns = 0;
    weft__core_at(sdo->transfer.core, &sdo->others.wait, WEFT_NEVER);
}

/* A transfer may have begun before this client, so it listens for one pause first. */
void weft__sdo_follow_others(struct weft_sdo *sdo, uint32_t response_id)
{
    struct weft_core *core = sdo->transfer.core;
    int64_t now_ns = weft__core_now(core);
    sdo->others = (struct other_clients){.is_followed = true,
                                         .is_open = true,
                                         .request = UNHEARD,
                                         .free_ns = now_ns + pause_ns(core),
                                         .in_use_ns = now_ns,
                                         .requests.on_frame = on_request,
                                         .responses.on_frame = on_response,
                                         .wait.on_expire = on_waited};
    weft__core_listen(core, &sdo->others.requests, sdo->transfer.send_id);
    weft__core_listen(core, &sdo->others.responses, response_id);
}

void weft__sdo_unfollow_others(struct weft_sdo *sdo)
{
    weft__core_unlisten(sdo->transfer.core, &sdo->others.requests);
    weft__core_unlisten(sdo->transfer.core, &sdo->others.responses);
}
