/* The LSS master: the timing of its frames, and its life. */
#include "canopen/protocol/lss/master.h"

#include <errno.h>

#include <weft/alloc.h>

#include "canopen/protocol/lss/services.h"
#include "canopen/protocol/requests.h"
#include "canopen/wire/period.h"

enum { DEFAULT_TIMEOUT_MS = 100 };

struct weft_lss {
    struct weft_core *core;
    struct weft_lss_options options;
    struct receiver receiver;
    struct weft_deadline timer; /* The next frame, or the end of the wait for an answer. */
    struct weft_requests requests;
    struct claim claim;
    struct lss_dialogue dialogue;
    struct lss_census census; /* Its `request` is NULL unless the dialogue is one of its steps. */
    unsigned sent;            /* Frames of the question. */
    bool may_have_selected;   /* A device, since all were last switched to waiting. */
    bool missed_device;       /* See weft__lss_was_hasty(). */
    uint8_t frame_flags;
    uint8_t answer[8];
    int64_t paused_until_ns;
    int64_t sent_ns; /* Of the last frame. */
};

static struct weft_lss_request *request_of(struct weft_queued *queued)
{
    return WEFT_CONTAINER_OF(queued, struct weft_lss_request, queued);
}

static uint32_t timeout_ms_of(const struct weft_lss *lss, const struct weft_lss_request *request)
{
    return request->timeout_ms ? request->timeout_ms : lss->options.timeout_ms;
}

static void put_question(struct weft_lss *lss)
{
    lss->sent = 0;
    lss->dialogue.request->answers = 0;
    weft__core_at(lss->core, &lss->timer, lss->paused_until_ns);
}

static void proceed(struct weft_requests *queue, struct weft_queued *first)
{
    struct weft_lss *lss = WEFT_CONTAINER_OF(queue, struct weft_lss, requests);
    queue->serving = first;
    if (!first) {
        weft__core_at(lss->core, &lss->timer, WEFT_NEVER);
        return;
    }
    struct weft_lss_request *request = request_of(first);
    lss->census.request = NULL;
    if (request->service == WEFT_LSS_LIST_UNCONFIGURED)
        weft__lss_census_begin(&lss->dialogue, &lss->census, request, timeout_ms_of(lss, request));
    else
        weft__lss_dialogue_begin(&lss->dialogue, request);
    put_question(lss);
}

static void done(struct weft_queued *queued, int status)
{
    struct weft_lss_request *request = request_of(queued);
    request->status = status;
    if (request->on_done)
        request->on_done(request);
}

static void release(struct weft_requests *queue)
{
    struct weft_lss *lss = WEFT_CONTAINER_OF(queue, struct weft_lss, requests);
    weft__core_unlisten(lss->core, &lss->receiver);
    weft_free(lss);
}

static void end_question(struct weft_lss *lss, bool given_up)
{
    weft__budget_release(lss->core, &lss->claim);
    if (given_up && lss->sent > 0)
        weft__core_withdraw(lss->core, WEFT_COB_LSS_REQUEST);
}

static void abandon(struct weft_requests *queue)
{
    end_question(WEFT_CONTAINER_OF(queue, struct weft_lss, requests), true);
}

static int continue_census(struct weft_lss *lss, const uint8_t *answer)
{
    struct lss_census *census = &lss->census;
    struct weft_lss_request *request = census->request;
    if (!census->is_listening) {
        int status = weft__lss_census_continue(&lss->dialogue, census, answer);
        return status == LSS_GOES_ON || !request->listen_ms
                   ? status
                   : weft__lss_census_listen(&lss->dialogue, census, status);
    }
    if (!weft__lss_was_hasty(lss, census->status))
        return census->status;
    if (census->timeout_ms > request->listen_ms / 2)
        return -EIO;
    request->timeout_ms = 2 * census->timeout_ms;
    weft__lss_census_begin(&lss->dialogue, census, request, request->timeout_ms);
    return LSS_GOES_ON;
}

static void conclude_question(struct weft_lss *lss)
{
    const uint8_t *answer = lss->dialogue.request->answers ? lss->answer : NULL;
    end_question(lss, lss->dialogue.question.answer && !answer);
    int status = lss->census.request ? continue_census(lss, answer)
                                     : weft__lss_dialogue_continue(&lss->dialogue, answer);
    if (status == LSS_GOES_ON)
        put_question(lss);
    else
        weft__requests_finish(&lss->requests, status);
}

static struct weft_frame *send(struct weft_lss *lss, unsigned command, uint64_t argument)
{
    struct weft_frame *frame =
        weft__core_frame(lss->core, WEFT_COB_LSS_REQUEST, 8, WEFT_FRAME_BULK | lss->frame_flags);
    weft__lss_encode(frame, command, argument);
    if (command == LSS_SWITCH_GLOBAL)
        lss->may_have_selected = argument == WEFT_LSS_CONFIGURATION;
    else if (command == LSS_SELECT + WEFT_LSS_SERIAL ||
             (command == LSS_FASTSCAN && lss->dialogue.part == WEFT_LSS_SERIAL))
        lss->may_have_selected = true;
    return frame;
}

static void on_timer(struct weft_deadline *timer)
{
    struct weft_lss *lss = WEFT_CONTAINER_OF(timer, struct weft_lss, timer);
    const struct lss_question *question = &lss->dialogue.question;
    if (lss->sent == question->count) {
        conclude_question(lss);
        return;
    }
    bool is_answered = question->answer && lss->sent + 1 == question->count;
    if (!weft__budget_claim(lss->core, &lss->claim, 1 + is_answered, lss->sent > 0))
        return;
    int64_t timeout_ns = timeout_ms_of(lss, lss->dialogue.request) * WEFT_MS;
    int64_t wait_ns =
        question->answer || question->silence_ms ? question->silence_ms * WEFT_MS + timeout_ns : 0;
    int64_t now_ns = lss->core->now_ns;
    send(lss, question->command + lss->sent, question->arguments[lss->sent])->lifetime_ms =
        weft__period_lifetime_ms(timeout_ns);
    lss->sent_ns = now_ns;
    lss->paused_until_ns = now_ns + lss->options.pause_us * WEFT_US;
    weft__core_at(lss->core, timer,
                  ++lss->sent < question->count ? lss->paused_until_ns : now_ns + wait_ns);
}

static void on_turn(struct claim *claim)
{
    on_timer(&WEFT_CONTAINER_OF(claim, struct weft_lss, claim)->timer);
}

static bool is_identification(unsigned command)
{
    return command == LSS_IDENTIFIED || command == LSS_IDENTIFIED_UNCONFIGURED;
}

static void on_frame(struct receiver *receiver, const struct weft_frame *frame)
{
    struct weft_lss *lss = WEFT_CONTAINER_OF(receiver, struct weft_lss, receiver);
    const struct lss_question *question = &lss->dialogue.question;
    if (frame->len < 8)
        return;
    if (!lss->requests.serving || lss->sent < question->count || !question->answer ||
        frame->data[0] != question->answer) {
        lss->missed_device |= is_identification(frame->data[0]);
        return;
    }
    struct weft_lss_request *request = lss->dialogue.request;
    /* Of several answers the highest counts, so a device without a node-ID is not overheard. */
    if (request->answers++ == 0 || frame->data[1] > lss->answer[1])
        memcpy(lss->answer, frame->data, sizeof lss->answer);
    /* Several devices may identify themselves, so for those the whole timeout is waited for. */
    if (is_identification(question->answer))
        return;
    if (request->listen_ms)
        weft__core_at(lss->core, &lss->timer, lss->sent_ns + request->listen_ms * WEFT_MS);
    else
        conclude_question(lss);
}

struct weft_requests *weft__lss_requests(struct weft_lss *lss)
{
    return &lss->requests;
}

int weft__lss_prepare(struct weft_lss_request *request)
{
    request->error = 0;
    request->vendor_error = 0;
    return weft__lss_request_is_valid(request) ? 0 : -EINVAL;
}

int weft_lss_submit(struct weft_lss *lss, struct weft_lss_request *request)
{
    int status = weft__lss_prepare(request);
    return status ? status : weft__requests_submit(&lss->requests, &request->queued);
}

int weft_lss_run(struct weft_lss *lss, struct weft_lss_request *request)
{
    int status = weft__lss_prepare(request);
    return request->status = status ? status : weft__requests_run(&lss->requests, &request->queued);
}

int weft_lss_cancel(struct weft_lss *lss, struct weft_lss_request *request)
{
    return weft__requests_cancel(&lss->requests, &request->queued);
}

void weft__lss_mark_frames(struct weft_lss *lss, uint8_t flags)
{
    lss->frame_flags = flags;
}

bool weft__lss_was_hasty(struct weft_lss *lss, int status)
{
    bool missed = lss->missed_device;
    lss->missed_device = false;
    return missed || status == -EIO;
}

void weft__lss_cancel_and_release(struct weft_lss *lss, struct weft_lss_request *request)
{
    weft_lss_cancel(lss, request);
    if (lss->may_have_selected)
        send(lss, LSS_SWITCH_GLOBAL, WEFT_LSS_WAITING);
}

static int listen_on_strand(void *arg)
{
    static const struct requests_role role = {proceed, abandon, done, release};
    struct weft_lss *lss = arg;
    weft__requests_open(&lss->requests, lss->core, &role);
    weft__core_listen(lss->core, &lss->receiver, WEFT_COB_LSS_RESPONSE);
    return 0;
}

int weft_lss_open(struct weft_core *core, const struct weft_lss_options *options,
                  struct weft_lss **lss, struct weft_error *error)
{
    *lss = NULL;
    struct weft_lss *made = weft_alloc(sizeof *made);
    if (!made)
        return WEFT_NO_MEMORY(error);
    made->core = core;
    if (options)
        made->options = *options;
    if (!made->options.timeout_ms)
        made->options.timeout_ms = DEFAULT_TIMEOUT_MS;
    made->receiver.on_frame = on_frame;
    made->timer.on_expire = on_timer;
    made->claim.resume = on_turn;
    int status = weft_core_call(core, listen_on_strand, made);
    if (status < 0) {
        weft_free(made);
        return WEFT_FAIL(error, status,
                         "open the LSS master on its core's strand or from an application thread");
    }
    *lss = made;
    return 0;
}

void weft_lss_close(struct weft_lss *lss)
{
    if (lss)
        weft__requests_close(&lss->requests);
}
