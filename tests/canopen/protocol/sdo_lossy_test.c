/* Client and server on two cores, joined by a bus with a short queue that loses frames. */
#include <errno.h>
#include <stdlib.h>

#include <criterion/criterion.h>

#include <weft/alloc.h>
#include <weft/objects.h>
#include <weft/sdo.h>

#include "support/check.h"

enum { QUEUE = 256, MAX_SIZE = 3 * WEFT_PIECE_SIZE, KEPT = 0x2000, STREAMED = 0x2001 };

struct end {
    struct weft_core *core;
    struct weft_frame queue[QUEUE];
    size_t count;
    size_t longest;
};

struct value {
    uint8_t bytes[MAX_SIZE];
    size_t size;
};

static struct end client_end, server_end;
static struct weft_dict *dict;
static struct weft_node *node;
static struct weft_sdo *sdo;
static int64_t now_ns;
static unsigned seed;
static size_t queue_limit;
static size_t loss_per_10000;
static size_t lost;

static struct value streamed; /* The application's own copy, replaced by a last piece. */
static struct value incoming;
static struct weft_object_call unanswered;

static size_t random_below(size_t bound)
{
    return (size_t)rand_r(&seed) % bound;
}

static void send_frames(void *arg, const struct weft_frame *frames, size_t count)
{
    struct end *end = arg;
    CHECK(end->count + count <= QUEUE);
    memcpy(end->queue + end->count, frames, count * sizeof *frames);
    end->count += count;
    if (end->count > end->longest)
        end->longest = end->count;
}

static size_t room(void *arg)
{
    const struct end *end = arg;
    return end->count < queue_limit ? queue_limit - end->count : 0;
}

static weft_abort now_or_later(const struct weft_object_call *call)
{
    if (random_below(2))
        return 0;
    unanswered = *call;
    return WEFT_LATER;
}

static weft_abort read_piece(void *arg, struct weft_object_call *call)
{
    const struct value *value = arg;
    if (call->size > value->size - call->offset)
        call->size = value->size - call->offset;
    if (call->offset == 0 && random_below(2))
        call->total = value->size;
    memcpy(call->data, value->bytes + call->offset, call->size);
    return now_or_later(call);
}

static weft_abort write_piece(void *arg, struct weft_object_call *call)
{
    cr_assert(call->offset == 0 || call->offset == incoming.size);
    cr_assert(call->last ? call->size <= WEFT_PIECE_SIZE : call->size == WEFT_PIECE_SIZE);
    memcpy(incoming.bytes + call->offset, call->data, call->size);
    incoming.size = call->offset + call->size;
    if (call->last)
        *(struct value *)arg = incoming;
    return now_or_later(call);
}

static void open_end(struct end *end)
{
    struct weft_core_options options = {.send = send_frames, .room = room, .arg = end};
    cr_assert_eq(weft_core_open(&options, &end->core, NULL), 0);
}

static void open_both(void)
{
    leaks_begin();
    open_end(&client_end);
    open_end(&server_end);
    const struct weft_entry entries[] = {{KEPT, 0, .type = WEFT_DOMAIN, .name = "Kept"},
                                         {STREAMED, 0, .type = WEFT_DOMAIN, .name = "Streamed"}};
    cr_assert_eq(weft_dict_open(entries, 2, &dict, NULL), 0);
    struct weft_node_options options = {.dict = dict, .id = 1};
    cr_assert_eq(weft_node_open(server_end.core, &options, &node, NULL), 0);
    struct weft_handler handler = {read_piece, write_piece, .arg = &streamed, .stream = true};
    cr_assert_eq(weft_node_handle(node, STREAMED, 0, &handler), 0);
    cr_assert_eq(weft_node_start(node), 0);
    struct weft_sdo_options channel = {.node_id = 1};
    cr_assert_eq(weft_sdo_open(client_end.core, &channel, &sdo, NULL), 0);
}

static void close_both(void)
{
    weft_sdo_close(sdo);
    weft_node_close(node);
    weft_dict_close(dict);
    weft_core_close(client_end.core);
    weft_core_close(server_end.core);
    leaks_end();
}

TestSuite(lossy, .init = open_both, .fini = close_both);

static int64_t carry(struct end *from, struct end *to)
{
    size_t kept = 0;
    for (size_t i = 0; i < from->count; i++) {
        if (random_below(10000) >= loss_per_10000)
            from->queue[kept++] = from->queue[i];
    }
    lost += from->count - kept;
    from->count = 0;
    return weft_core_run(to->core, from->queue, kept, now_ns);
}

static void on_done(struct weft_sdo_request *request)
{
    *(bool *)request->arg = true;
}

/* The next request follows at once, whatever the last has left on the bus and in the server. */
static int run(struct weft_sdo_request *request)
{
    bool done = false;
    request->on_done = on_done;
    request->arg = &done;
    cr_assert_eq(weft_sdo_submit(sdo, request), 0);
    while (!done) {
        if (unanswered.node) {
            struct weft_object_call call = unanswered;
            unanswered.node = NULL;
            cr_assert_eq(weft_node_answer(&call, 0), 0);
        }
        bool quiet = client_end.count == 0;
        int64_t server_ns = carry(&client_end, &server_end);
        quiet &= server_end.count == 0;
        int64_t client_ns = carry(&server_end, &client_end);
        if (quiet && !done && client_end.count == 0 && !unanswered.node)
            now_ns = client_ns < server_ns ? client_ns : server_ns;
    }
    return request->status;
}

static bool holds(uint16_t index, const void *bytes, size_t size)
{
    size_t held_size = streamed.size;
    const void *held = index == STREAMED
                           ? streamed.bytes
                           : weft_node_get_bytes(node, weft_dict_find(dict, index, 0), &held_size);
    return held_size == size && memcmp(held, bytes, size) == 0;
}

/* Most are at or next to a boundary of frames, segments, blocks or pieces. */
static size_t random_size(void)
{
    static const size_t units[] = {1, 7, 889, WEFT_PIECE_SIZE};
    size_t size = units[random_below(4)] * random_below(6) + random_below(3);
    return size > 0 && size <= MAX_SIZE && random_below(4) ? size - 1 : random_below(MAX_SIZE);
}

/* Returns whether it succeeded; it must never be wrong. */
static bool transfer_something(void)
{
    static struct value old[2], new;
    struct weft_sdo_request request = {.index = random_below(2) ? KEPT : STREAMED,
                                       .write = random_below(2),
                                       .block = random_below(3),
                                       .threshold = (uint8_t)(random_below(2) * 20)};
    if (!request.write) {
        if (run(&request))
            return false;
        cr_assert(holds(request.index, request.data, request.size));
        weft_free(request.data);
        return true;
    }
    new.size = random_size();
    for (size_t i = 0; i < new.size; i++)
        new.bytes[i] = (uint8_t)random_below(256);
    request.data = new.bytes;
    request.size = new.size;
    int status = run(&request);
    struct value *before = &old[request.index - KEPT];
    if (holds(request.index, new.bytes, new.size)) /* Perhaps only the confirmation was lost. */
        *before = new;
    else
        cr_assert(status != 0 && holds(request.index, before->bytes, before->size));
    return status == 0;
}

Test(lossy, without_loss_every_transfer_succeeds_within_the_room_that_the_queue_has)
{
    seed = 1;
    queue_limit = 10;
    for (int i = 0; i < 400; i++)
        cr_assert(transfer_something(), "transfer %d", i);
    cr_assert_eq(client_end.longest, 10);
    cr_assert_eq(server_end.longest, 10);
}

Test(lossy, with_loss_a_transfer_is_right_or_fails)
{
    size_t failed = 0;
    size_t repaired = 0;
    seed = 2;
    for (int i = 0; i < 1500; i++) {
        queue_limit = 1 + random_below(200);
        loss_per_10000 = random_below(2) ? random_below(30) : random_below(500);
        size_t lost_before = lost;
        bool succeeded = transfer_something();
        failed += !succeeded;
        repaired += succeeded && lost > lost_before;
    }
    cr_assert(failed > 100 && repaired > 100, "%zu failed, %zu repaired", failed, repaired);
}

Test(lossy, a_boot_up_message_cannot_pass_the_confirmation_of_a_write_that_caused_it)
{
    seed = 3;
    struct weft_frame write = {0x601, 8, .data = {0x2F, 0x01, 0x20, 0x00, 0x41}};
    weft_core_run(server_end.core, &write, 1, 0);
    if (unanswered.node)
        cr_assert_eq(weft_node_answer(&unanswered, 0), 0);
    weft_core_run(server_end.core, NULL, 0, 0);
    const struct weft_frame *confirmation = &server_end.queue[server_end.count - 1];
    cr_assert(confirmation->id == 0x581 && confirmation->flags & WEFT_FRAME_URGENT);
}
