#include <limits.h>

#include "canopen/master/boot.h"
#include "canopen/wire/sdo_frame.h"

/* Two equal answers may start at the same moment, and are then one frame on the wire. */
enum { DOUBLE_ANSWERS = 6, SINGLE_ANSWERS = 2 };

#define SECOND_ANSWER_NS (100 * WEFT_MS)

/* Only the first frame of a transfer and its answer count, since blocks do not come in pairs. */
static void on_request(struct receiver *receiver, const struct weft_frame *frame)
{
    struct twins *twins = WEFT_CONTAINER_OF(receiver, struct twins, requests);
    unsigned command = frame->data[0] & SDO_COMMAND_MASK;
    if (frame->len > 0 && (command == SDO_UPLOAD || command == SDO_DOWNLOAD))
        twins->owed = twins->owed ? 2 : 1;
    else if (frame->len > 0 && command == SDO_BLOCK_RECEIVE)
        twins->owed = UINT_MAX; /* The node's segments can look like any answer. */
}

static void begin_series(struct boot *boot, boot_fn *then)
{
    struct twins *twins = &boot->twins;
    twins->then = then;
    twins->reads = 0;
    twins->surplus = 0;
    weft__core_at(boot->core, &twins->pause, weft__core_now(boot->core));
}

/* The answer may be to the first request that was heard, so the other device may be that slow. */
void weft__twins_suspect(struct boot *boot)
{
    struct twins *twins = &boot->twins;
    int64_t lag_ns = weft__core_now(boot->core) - twins->since_ns;
    if (lag_ns > boot->timeout_ms * WEFT_MS)
        lag_ns = boot->timeout_ms * WEFT_MS;
    if (!twins->patience_ns)
        twins->patience_ns = lag_ns > SECOND_ANSWER_NS ? lag_ns : SECOND_ANSWER_NS;
}

static void on_answer(struct receiver *receiver, const struct weft_frame *frame)
{
    struct boot *boot = WEFT_CONTAINER_OF(receiver, struct boot, twins.answers);
    struct twins *twins = &boot->twins;
    unsigned command = frame->data[0] & SDO_COMMAND_MASK;
    if (frame->len == 0 ||
        (command != SDO_UPLOAD && command != SDO_DOWNLOAD_TAKEN && command != SDO_ABORT))
        return;
    if (twins->owed > 0) {
        twins->owed--;
        return;
    }
    if (command == SDO_ABORT) /* A server may also end a transfer unasked. */
        return;
    weft__twins_suspect(boot);
    twins->surplus++;
    if (twins->afterwards && !twins->then)
        begin_series(boot, weft__twins_watch);
    else if (weft_deadline_is_set(&twins->pause))
        weft__core_at(boot->core, &twins->pause, weft__core_now(boot->core));
}

static void on_read(struct weft_sdo_request *request)
{
    struct boot *boot = request->arg;
    struct twins *twins = &boot->twins;
    int64_t pause_ns = twins->surplus < twins->reads ? twins->patience_ns : 0;
    if (twins->then)
        weft__core_at(boot->core, &twins->pause, weft__core_now(boot->core) + pause_ns);
}

static void go_on(struct weft_deadline *deadline)
{
    struct boot *boot = WEFT_CONTAINER_OF(deadline, struct boot, twins.pause);
    struct twins *twins = &boot->twins;
    if (twins->surplus >= DOUBLE_ANSWERS && twins->reads >= DOUBLE_ANSWERS) {
        weft__boot_fail_as_duplicate(boot);
    } else if (twins->reads >= twins->surplus + SINGLE_ANSWERS) {
        boot_fn *then = twins->then;
        twins->then = NULL;
        twins->patience_ns = 0;
        then(boot);
    } else {
        twins->reads++;
        twins->read =
            (struct weft_sdo_request){WEFT_INDEX_DEVICE_TYPE, .timeout_ms = boot->timeout_ms,
                                      .data = twins->data,    .capacity = sizeof twins->data,
                                      .on_done = on_read,     .arg = boot};
        if (weft_sdo_submit(boot->sdo, &twins->read) < 0)
            weft__boot_end(boot, BOOT_INTERRUPTED);
    }
}

void weft__twins_rule_out(struct boot *boot, boot_fn *then)
{
    if (boot->twins.patience_ns)
        begin_series(boot, then);
    else
        then(boot);
}

static void listen(struct boot *boot, bool afterwards)
{
    struct twins *twins = &boot->twins;
    uint8_t id = boot->plan->config->id;
    twins->requests.on_frame = on_request;
    twins->answers.on_frame = on_answer;
    twins->pause.on_expire = go_on;
    twins->afterwards = afterwards;
    weft__core_listen(boot->core, &twins->requests, WEFT_COB_SDO_REQUEST + id);
    weft__core_listen(boot->core, &twins->answers, WEFT_COB_SDO_RESPONSE + id);
}

void weft__twins_listen(struct boot *boot)
{
    boot->twins.owed = 0;
    if (boot->step == 0)
        boot->twins.since_ns = weft__core_now(boot->core);
    listen(boot, false);
}

void weft__twins_check(struct boot *boot, boot_fn *then)
{
    weft__twins_listen(boot);
    weft__twins_suspect(boot);
    begin_series(boot, then);
}

void weft__twins_watch(struct boot *boot)
{
    listen(boot, true);
    if (boot->twins.patience_ns)
        begin_series(boot, weft__twins_watch);
}

void weft__twins_stop(struct boot *boot)
{
    struct twins *twins = &boot->twins;
    weft__core_unlisten(boot->core, &twins->requests);
    weft__core_unlisten(boot->core, &twins->answers);
    if (!twins->then)
        return;
    twins->then = NULL;
    weft__core_at(boot->core, &twins->pause, WEFT_NEVER);
    weft_sdo_cancel(boot->sdo, &twins->read);
}
