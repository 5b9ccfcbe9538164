/* The rounds in which spares are looked for and given a node-ID. */
#include "canopen/master/replacement.h"

#include <errno.h>

#include "canopen/master/master.h"
#include "canopen/protocol/lss/master.h"
#include "canopen/wire/frame_bits.h"

#define BOOT_UP_NS (500 * WEFT_MS)
#define ROUND_PAUSE_NS WEFT_SECOND
#define LONG_PAUSE_NS (5 * WEFT_SECOND) /* After a whole search, or another master's request. */

enum { DEVICE_MS = 50, LONGEST_CYCLE_MS = 100, SLOW_DOUBLINGS = 2, MAX_DOUBLINGS = 4 };
enum { ANSWER_MS = 1000, STORE_MS = 5000 }; /* For requests that the selected spare must answer. */
enum { FRAME_GAP_US = 5000 }; /* Some devices miss LSS frames that follow each other closely. */

/* Asking */

static void wait_then(struct replacement *replacement, int64_t due_ns, replacement_fn *then)
{
    replacement->then = then;
    weft__core_at(replacement->master->core, &replacement->pause, due_ns);
}

/* Ends the round. */
static void pause_for(struct replacement *replacement, int64_t duration_ns)
{
    wait_then(replacement, weft__core_now(replacement->master->core) + duration_ns, NULL);
}

/* LSS frames have the lowest priority, so they may have to wait for all of a cycle's PDOs. */
static uint32_t timeout_ms(const struct replacement *replacement)
{
    struct weft_master *master = replacement->master;
    uint32_t bit_rate = weft_core_bit_rate(master->core);
    uint32_t cycle_ms =
        weft__budget_is_paced(master->core) ? master->config->sync_period_us / 1000 : 0;
    uint32_t frames_ms = bit_rate ? 4 * weft__frame_bits(false, 8) * 1000 / bit_rate : 0;
    return (DEVICE_MS + frames_ms + (cycle_ms < LONGEST_CYCLE_MS ? cycle_ms : LONGEST_CYCLE_MS))
           << replacement->doublings;
}

static void be_more_patient(struct replacement *replacement)
{
    if (replacement->doublings == MAX_DOUBLINGS || ++replacement->doublings != SLOW_DOUBLINGS)
        return;
    struct weft_event event = {WEFT_EVENT_WARNING, .node_id = replacement->leader,
                               .code = WEFT_CODE_BACKING_OFF};
    weft__report(replacement->master, event,
                 "LSS answers come late or get lost, so the search for its spare may take minutes");
}

static void on_answer(struct weft_lss_request *request)
{
    struct replacement *replacement = request->arg;
    if (replacement->then)
        replacement->then(replacement, request->status);
}

static void ask(struct replacement *replacement, struct weft_lss_request request,
                replacement_fn *then)
{
    request.timeout_ms += timeout_ms(replacement);
    request.on_done = on_answer;
    request.arg = replacement;
    replacement->request = request;
    replacement->then = then;
    if (weft_lss_submit(replacement->lss, &replacement->request) < 0)
        replacement->then = NULL; /* The loop has been shut down. */
}

static void release_all(struct replacement *replacement, replacement_fn *then)
{
    ask(replacement, (struct weft_lss_request){WEFT_LSS_SWITCH_GLOBAL, .value = WEFT_LSS_WAITING},
        then);
}

/* Giving a node-ID */

static void place_next(struct replacement *replacement);

static void on_released(struct replacement *replacement, int status)
{
    (void)status;
    replacement->spare++;
    place_next(replacement);
}

static void give_up(struct replacement *replacement, int status, const char *what)
{
    if (status == -ETIMEDOUT)
        be_more_patient(replacement);
    weft__spare_report_failure(replacement, status, what);
    release_all(replacement, on_released);
}

/* A device should boot up when it is released. Lely's wait for a reset of node 255 instead. */
static void reset_if_silent(struct replacement *replacement, int status)
{
    struct weft_master *master = replacement->master;
    if (weft__slave_wants_spare(master->slaves[replacement->node_id]) &&
        !weft__commands_reset_unconfigured(master))
        wait_then(replacement, master->pause.due_ns + 1, reset_if_silent);
    else
        on_released(replacement, status);
}

static void await_boot_up(struct replacement *replacement, int status)
{
    (void)status;
    wait_then(replacement, weft__core_now(replacement->master->core) + BOOT_UP_NS, reset_if_silent);
}

static void on_stored(struct replacement *replacement, int status)
{
    weft__spare_report_success(replacement, status == 0);
    release_all(replacement, await_boot_up);
}

static void on_node_id_set(struct replacement *replacement, int status)
{
    if (status < 0)
        give_up(replacement, status, "the node-ID");
    else
        ask(replacement, (struct weft_lss_request){WEFT_LSS_STORE, .timeout_ms = STORE_MS},
            on_stored);
}

static replacement_fn on_node_id_told;

/* It waits for a second answer too: that of a running device which has missed its release. */
static void inquire_node_id(struct replacement *replacement)
{
    replacement->inquiries++;
    ask(replacement,
        (struct weft_lss_request){WEFT_LSS_INQUIRE_NODE_ID, .timeout_ms = ANSWER_MS,
                                  .listen_ms = 4 * timeout_ms(replacement)},
        on_node_id_told);
}

/*
 * The search may have missed the answer by which a running device tells its node-ID, so only a
 * repeated silence means that the device lacks the service. Nodes may have come and gone since the
 * spare's place was chosen.
 */
static void on_node_id_told(struct replacement *replacement, int status)
{
    const struct slave *place =
        weft__spare_place(replacement, &replacement->spares.devices[replacement->spare]);
    uint16_t told = replacement->request.value;
    if (!place || place->id != replacement->node_id || replacement->request.answers > 1 ||
        (status == 0 && told > 0 && told <= WEFT_MAX_NODE_ID))
        release_all(replacement, on_released);
    else if (status < 0 && replacement->inquiries < MAX_ATTEMPTS)
        inquire_node_id(replacement);
    else
        ask(replacement,
            (struct weft_lss_request){WEFT_LSS_SET_NODE_ID, .value = place->id,
                                      .timeout_ms = ANSWER_MS},
            on_node_id_set);
}

static void on_selected(struct replacement *replacement, int status)
{
    replacement->inquiries = 0;
    if (status < 0)
        give_up(replacement, status, "its selection");
    else if (replacement->request.answers > 1)
        release_all(replacement, on_released);
    else
        inquire_node_id(replacement);
}

/* By fastscan, which running devices with the same address do not follow. */
static void select_if_silent(struct replacement *replacement, int status)
{
    struct weft_lss_request request = {.service = WEFT_LSS_FASTSCAN};
    memset(request.known, 0xFF, sizeof request.known);
    memcpy(request.address, replacement->spares.devices[replacement->spare].address,
           sizeof request.address);
    if (status == -ETIMEDOUT)
        ask(replacement, request, on_selected);
    else
        on_released(replacement, 0);
}

static void on_probed(struct weft_sdo_request *probe)
{
    struct replacement *replacement = probe->arg;
    if (replacement->then)
        replacement->then(replacement, probe->status);
}

/* The boot may not have asked for a while, and never asks a node with `boot: false`. */
static void probe(struct replacement *replacement, const struct slave *slave)
{
    replacement->node_id = slave->id;
    replacement->then = select_if_silent;
    replacement->probe = (struct weft_sdo_request){
        WEFT_INDEX_DEVICE_TYPE,      .timeout_ms = slave->boot.timeout_ms,
        .data = replacement->probed, .capacity = sizeof replacement->probed,
        .on_done = on_probed,        .arg = replacement};
    if (weft_sdo_submit(slave->boot.sdo, &replacement->probe) < 0)
        pause_for(replacement, LONG_PAUSE_NS);
}

static void place_next(struct replacement *replacement)
{
    for (; replacement->spare < replacement->spares.count; replacement->spare++) {
        const struct slave *place =
            weft__spare_place(replacement, &replacement->spares.devices[replacement->spare]);
        if (place) {
            probe(replacement, place);
            return;
        }
    }
    pause_for(replacement, replacement->spares.count ? LONG_PAUSE_NS : ROUND_PAUSE_NS);
}

/* A round */

static void on_listed(struct replacement *replacement, int status)
{
    struct weft_lss_list *spares = &replacement->spares;
    if (weft__lss_was_hasty(replacement->lss, status)) {
        be_more_patient(replacement); /* An answer came late or never, and may hide a spare. */
        pause_for(replacement, ROUND_PAUSE_NS);
        return;
    }
    if (status < 0 && spares->count) /* It may hide others. */
        spares->devices[spares->count - 1].has_twin = true;
    replacement->found_nobody = !spares->count && !replacement->somebody_waits;
    FOR_EACH_ASSIGNED (slave, replacement->master) {
        if (!weft__spares_are_for(replacement, slave))
            continue;
        replacement->vacancies[slave->id].has_running_peers = spares->configured > 0;
        if (replacement->found_nobody)
            replacement->vacancies[slave->id].said = 0;
        else
            weft__spares_explain(replacement, slave);
    }
    replacement->spare = 0;
    place_next(replacement);
}

static void list_spares(struct replacement *replacement, int status)
{
    (void)status;
    ask(replacement,
        (struct weft_lss_request){WEFT_LSS_LIST_UNCONFIGURED,
                                  .address = {replacement->vendor_id, replacement->product_code},
                                  .known = {UINT32_MAX, UINT32_MAX}, .list = &replacement->spares},
        on_listed);
}

/*
 * Not every device answers this question (CANopenNode's do not), so silence still leads to a
 * fastscan. Those that answer a fastscan while they run do, and are then left in peace. A spare
 * that some tool has left in configuration mode is released, so that it takes part.
 */
static void on_identified(struct replacement *replacement, int status)
{
    replacement->somebody_waits = status == 0;
    if (replacement->somebody_waits)
        release_all(replacement, list_spares);
    else if (replacement->vacancies[replacement->leader].has_running_peers)
        pause_for(replacement, ROUND_PAUSE_NS);
    else
        list_spares(replacement, 0);
}

/* Takes up the product of this node, unless a node with a lower ID stands for that. */
static bool lead_with(struct replacement *replacement, const struct slave *slave)
{
    if (!weft__slave_wants_spare(slave))
        return false;
    replacement->leader = slave->id;
    replacement->vendor_id = slave->plan->identity[WEFT_VENDOR_ID];
    replacement->product_code = slave->plan->identity[WEFT_PRODUCT_CODE];
    for (unsigned id = 1; id < slave->id; id++) {
        if (weft__spares_are_for(replacement, replacement->master->slaves[id]))
            return false;
    }
    return true;
}

/* The products of the missing nodes take turns. With none, no further round is planned. */
static void begin_round(struct replacement *replacement)
{
    unsigned last = replacement->leader;
    if (weft__lss_was_hasty(replacement->lss, 0))
        be_more_patient(replacement);
    else if (replacement->found_nobody)
        replacement->doublings = 0;
    replacement->found_nobody = false;
    for (unsigned i = 0; i < WEFT_MAX_NODE_ID; i++) {
        if (lead_with(replacement,
                      replacement->master->slaves[(last + i) % WEFT_MAX_NODE_ID + 1])) {
            ask(replacement, (struct weft_lss_request){.service = WEFT_LSS_IDENTIFY_UNCONFIGURED},
                on_identified);
            return;
        }
    }
    replacement->doublings = 0;
}

static void on_pause_over(struct weft_deadline *pause)
{
    struct replacement *replacement = WEFT_CONTAINER_OF(pause, struct replacement, pause);
    if (replacement->then)
        replacement->then(replacement, 0);
    else
        begin_round(replacement);
}

static void abandon_round(struct replacement *replacement)
{
    replacement_fn *then = replacement->then;
    replacement->then = NULL;
    if (then == select_if_silent)
        weft_sdo_cancel(replacement->master->clients[replacement->node_id], &replacement->probe);
    else if (then)
        weft__lss_cancel_and_release(replacement->lss, &replacement->request);
}

/* Two masters would configure each other's devices, so this one gives way. */
static void on_request(struct receiver *receiver, const struct weft_frame *frame)
{
    struct replacement *replacement = WEFT_CONTAINER_OF(receiver, struct replacement, requests);
    if (frame->flags & FRAME_FROM_MASTER)
        return;
    abandon_round(replacement);
    pause_for(replacement, LONG_PAUSE_NS);
}

static struct replacement *open_replacement(struct weft_master *master)
{
    struct replacement *replacement = weft_alloc(sizeof *replacement);
    struct weft_lss_options options = {.pause_us = FRAME_GAP_US};
    if (!replacement || weft_lss_open(master->core, &options, &replacement->lss, NULL) < 0) {
        weft_free(replacement);
        master->lost_calls++;
        return NULL;
    }
    weft__lss_mark_frames(replacement->lss, FRAME_FROM_MASTER);
    replacement->master = master;
    replacement->pause.on_expire = on_pause_over;
    replacement->requests.on_frame = on_request;
    weft__core_listen(master->core, &replacement->requests, WEFT_COB_LSS_REQUEST);
    return replacement;
}

void weft__replacement_consider(struct slave *slave)
{
    struct weft_master *master = slave->master;
    if (!master->replacement && weft__slave_wants_spare(slave))
        master->replacement = open_replacement(master);
    struct replacement *replacement = master->replacement;
    if (!replacement)
        return;
    if (!weft__slave_is_unheard(slave))
        replacement->vacancies[slave->id] = (struct vacancy){0};
    else if (weft__slave_wants_spare(slave) && !replacement->then &&
             !weft_deadline_is_set(&replacement->pause))
        pause_for(replacement, ROUND_PAUSE_NS);
}

void weft__replacement_close(struct weft_master *master)
{
    struct replacement *replacement = master->replacement;
    if (!replacement)
        return;
    master->replacement = NULL;
    abandon_round(replacement);
    weft__core_at(master->core, &replacement->pause, WEFT_NEVER);
    weft__core_unlisten(master->core, &replacement->requests);
    weft_lss_close(replacement->lss);
    weft_free(replacement);
}
