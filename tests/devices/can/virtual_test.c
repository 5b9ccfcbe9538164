#include <criterion/criterion.h>
#include <errno.h>
#include <semaphore.h>
#include <stdlib.h>

#include <weft/alloc.h>
#include <weft/can_model.h>
#include <weft/clock.h>

#include "support/check.h"
#include "support/endpoint.h"

static struct endpoint *a, *b;
static struct weft_can_model *model;
static struct endpoint *host; /* Lends its strand to the model. */

static void begin(void)
{
    endpoint_stage_start();
    a = endpoint_open("virtual:bus");
    b = endpoint_open("virtual:bus");
    host = endpoint_open("virtual:another");
}

static void finish(void)
{
    weft_can_model_close(model);
    endpoint_close(host);
    endpoint_close(b);
    endpoint_close(a);
    stage_close();
}

TestSuite(virtual, .init = begin, .fini = finish);

static void open_model(uint32_t bit_rate, int64_t (*on_frame)(void *, struct weft_frame *))
{
    struct weft_can_model_options options = {"virtual:bus", bit_rate, on_frame, NULL};
    cr_assert_eq(weft_can_model_open(host->strand, &options, &model, NULL), 0);
}

Test(virtual, a_frame_reaches_the_other_channels_of_its_bus_only)
{
    endpoint_send(a, (struct weft_frame){1, 64, WEFT_FRAME_FD | WEFT_FRAME_BULK, .data[63] = 7});
    struct weft_frame frame = endpoint_frame(b);
    cr_assert(frame.id == 1 && frame.flags == WEFT_FRAME_FD && frame.data[63] == 7);
    endpoint_send(b, (struct weft_frame){.id = 2});
    cr_assert_eq(endpoint_frame(a).id, 2);
    cr_assert_eq(endpoint_stats(host).rx_frames, 0);
}

Test(virtual, a_lone_channel_only_counts_until_another_joins)
{
    size_t allocations = allocations_made();
    endpoint_stream(host, (struct weft_frame){.id = 1}, 100000);
    cr_assert_eq(endpoint_send(host, (struct weft_frame){.len = 9}), -EMSGSIZE);
    cr_assert_eq(allocations_made(), allocations);
    struct weft_can_stats stats = endpoint_stats(host);
    cr_assert(stats.tx_frames == 100000 && stats.bits == 11100000 && weft_can_lost(&stats) == 1);

    struct endpoint *late = endpoint_open("virtual:another");
    endpoint_stream(host, (struct weft_frame){.id = 2}, 3);
    endpoint_expect_stream(late, 2, 3);
    endpoint_close(late);
}

Test(virtual, a_reader_that_has_stalled_loses_frames_and_the_bus_goes_on)
{
    struct endpoint *stalled = endpoint_open("virtual:bus");
    endpoint_pause(stalled);
    endpoint_stream(a, (struct weft_frame){.id = 1}, 5000);
    endpoint_expect_stream(b, 1, 5000);
    endpoint_resume(stalled);
    endpoint_expect_stream(stalled, 1, 4096);
    cr_assert_eq(endpoint_stats(stalled).rx_overflow, 5000 - 4096);
    endpoint_close(stalled);
}

/* Waited for in turn, they would hold the bus up for longer than the test waits for a frame. */
Test(virtual, readers_that_stall_together_are_waited_for_together)
{
    enum { READERS = 40 };
    struct weft_can *readers[READERS];
    struct weft_can_options options = {.address = "virtual:bus"};
    for (int i = 0; i < READERS; i++)
        cr_assert_eq(weft_can_open(host->strand, &options, &readers[i], NULL), 0);
    endpoint_pause(host);
    endpoint_stream(a, (struct weft_frame){.id = 1}, 5000);
    endpoint_expect_stream(b, 1, 5000);
    endpoint_resume(host);
    for (int i = 0; i < READERS; i++)
        weft_can_close(readers[i]);
}

static struct weft_can *closing;
static sem_t closed;

static void close_on_frames(void *arg, const struct weft_frame *frames, size_t count)
{
    (void)arg;
    weft_can_send(closing, frames, count > 0);
    weft_can_close(closing);
    sem_post(&closed);
}

static void close_on_state(void *arg, enum weft_can_state state)
{
    close_on_frames(arg, &(struct weft_frame){.id = state}, 1);
}

Test(virtual, a_channel_may_close_in_its_callbacks_and_what_it_sent_still_goes)
{
    sem_init(&closed, 0, 0);
    struct weft_can_options options = {.address = "virtual:bus", .on_state = close_on_state};
    cr_assert_eq(weft_can_open(host->strand, &options, &closing, NULL), 0);
    cr_assert_eq(endpoint_frame(a).id, WEFT_CAN_UP);
    sem_wait(&closed);

    options = (struct weft_can_options){.address = "virtual:bus", .on_frames = close_on_frames};
    cr_assert_eq(weft_can_open(host->strand, &options, &closing, NULL), 0);
    endpoint_stream(a, (struct weft_frame){.id = 0x123}, 200);
    cr_assert_eq(endpoint_frame(a).id, 0x123);
    sem_wait(&closed);
}

Test(virtual, a_model_limits_the_rate_and_gives_the_load)
{
    struct weft_can_stats before = endpoint_stats(b);
    cr_assert_lt(weft_can_bus_load(&before, &before, WEFT_SECOND), 0);
    open_model(1000000, NULL);
    int64_t start_ns = weft_now_ns();
    endpoint_stream(a, (struct weft_frame){.id = 1}, 1000);
    endpoint_expect_stream(b, 1, 1000);
    cr_assert_geq(weft_now_ns() - start_ns, 111 * WEFT_MS);
    struct weft_can_stats after = endpoint_stats(b);
    cr_assert_float_eq(weft_can_bus_load(&before, &after, 222 * WEFT_MS), 0.5, 1e-9);
}

Test(virtual, the_load_counts_the_data_of_can_fd_at_its_own_rate)
{
    struct weft_frame frame = {.id = 1, .len = 64, .flags = WEFT_FRAME_FD};
    endpoint_send(a, frame);
    frame.flags |= WEFT_FRAME_BRS;
    endpoint_send(a, frame);
    ENDPOINT_AWAIT(b, rx_frames, 2);
    for (int i = 0; i < 2; i++) {
        struct weft_can_stats stats = endpoint_stats(i ? a : b);
        stats.bit_rate = 1000000;
        stats.data_bit_rate = 2000000;
        cr_assert_float_eq(weft_can_bus_load(&(struct weft_can_stats){0}, &stats, WEFT_MS),
                           (574 + 36 + 538 / 2.0) / 1000, 1e-9);
    }
}

Test(virtual, the_lowest_identifier_wins_when_the_bus_comes_free)
{
    uint32_t winning_order[] = {WEFT_ID_EXTENDED | 0x0FF << 18, 0x100, WEFT_ID_REMOTE | 0x100,
                                WEFT_ID_EXTENDED | 0x100 << 18, 0x101};
    int sending_order[] = {4, 2, 3, 0, 1};
    struct endpoint *senders[5];
    for (int i = 0; i < 5; i++)
        senders[i] = endpoint_open("virtual:bus");
    open_model(1, NULL); /* The first frame holds the bus for longer than the test may take. */
    endpoint_send(a, (struct weft_frame){0x7FF, 64, .flags = WEFT_FRAME_FD});
    ENDPOINT_AWAIT(a, tx_frames, 1);
    for (int i = 0; i < 5; i++) {
        endpoint_send(senders[i], (struct weft_frame){.id = winning_order[sending_order[i]]});
        ENDPOINT_AWAIT(senders[i], tx_frames, 1);
    }
    weft_can_model_close(model);
    model = NULL;
    cr_assert_eq(endpoint_frame(b).id, 0x7FF);
    for (int i = 0; i < 5; i++)
        cr_assert_eq(endpoint_frame(b).id, winning_order[i]);
    for (int i = 0; i < 5; i++)
        endpoint_close(senders[i]);
}

static struct weft_can *open_many_senders(void)
{
    struct weft_can *many;
    struct weft_can_options options = {.address = "virtual:bus", .many_senders = true};
    cr_assert_eq(weft_can_open(host->strand, &options, &many, NULL), 0);
    return many;
}

static struct weft_can_stats stats_of(const struct weft_can *can)
{
    struct weft_can_stats stats;
    weft_can_stats(can, &stats);
    return stats;
}

Test(virtual, the_frames_of_many_senders_arbitrate_among_themselves)
{
    enum { SENDERS = 100 };
    struct weft_can *many = open_many_senders();
    open_model(1, NULL); /* The first frame holds the bus for longer than the test may take. */
    endpoint_send(a, (struct weft_frame){0x7FF, 64, .flags = WEFT_FRAME_FD});
    ENDPOINT_AWAIT(a, tx_frames, 1);
    for (uint32_t id = SENDERS; id > 0; id--)
        cr_assert_eq(weft_can_send(many, &(struct weft_frame){.id = id}, 1), 0);
    AWAIT(stats_of(many).tx_frames == SENDERS);
    weft_can_model_close(model);
    model = NULL;
    cr_assert_eq(endpoint_frame(b).id, 0x7FF);
    for (uint32_t id = 1; id <= SENDERS; id++)
        cr_assert_eq(endpoint_frame(b).id, id);
    weft_can_close(many);
}

static int send_three(void *many)
{
    struct weft_frame frames[] = {{.id = 2, .lifetime_ms = 1}, {.id = 3}, {.id = 1}};
    return weft_can_send(many, frames, 3);
}

Test(virtual, a_frame_of_many_senders_expires_while_it_loses_the_arbitration)
{
    struct weft_can *many = open_many_senders();
    open_model(10000, NULL); /* A frame takes 5 ms. */
    cr_assert_eq(weft_strand_call(host->strand, send_three, many), 0);
    cr_assert_eq(endpoint_frame(b).id, 1);
    cr_assert_eq(endpoint_frame(b).id, 3);
    endpoint_send(b, (struct weft_frame){.id = 4});
    AWAIT(stats_of(many).rx_frames == 1);
    cr_assert_eq(stats_of(many).tx_expired, 1);
    weft_can_close(many);
}

Test(virtual, the_last_frames_of_a_closed_channel_keep_their_order_through_a_model)
{
    open_model(50000, NULL);
    struct endpoint *leaving = endpoint_open("virtual:bus");
    endpoint_stream(leaving, (struct weft_frame){.id = 1}, 9);
    ENDPOINT_AWAIT(leaving, tx_frames, 9);
    endpoint_close(leaving);
    endpoint_expect_stream(b, 1, 9);
}

static int64_t meddle(void *arg, struct weft_frame *frame)
{
    (void)arg;
    if (frame->id == 3)
        frame->data[0] ^= 0xFF;
    if (frame->id == 9) {
        weft_can_model_close(model);
        model = NULL;
    }
    if (frame->id == 1)
        return WEFT_CAN_DROP;
    return frame->id == 2 ? 20 * WEFT_MS : WEFT_CAN_PASS;
}

Test(virtual, a_model_drops_delays_and_corrupts_chosen_frames)
{
    open_model(0, meddle);
    int64_t start_ns = weft_now_ns();
    weft_can_send(a->can, (struct weft_frame[]){{.id = 1}, {.id = 2}, {3, .len = 1}, {.id = 4}}, 4);
    struct weft_frame damaged = endpoint_frame(b);
    cr_assert(damaged.id == 3 && damaged.data[0] == 0xFF);
    cr_assert_eq(endpoint_frame(b).id, 4);
    cr_assert_eq(endpoint_frame(b).id, 2);
    cr_assert_geq(weft_now_ns() - start_ns, 20 * WEFT_MS);
}

Test(virtual, a_model_may_close_in_its_callback_and_nothing_is_lost)
{
    open_model(0, meddle);
    endpoint_stream(a, (struct weft_frame){.id = 9}, 100);
    endpoint_expect_stream(b, 9, 100);
    endpoint_stats(host); /* The callback has returned after this. */
    cr_assert_null(model);
}

Test(virtual, only_a_virtual_bus_has_a_model_and_only_one)
{
    open_model(0, NULL);
    struct weft_can_model *second;
    struct weft_can_model_options options = {.address = "virtual:bus"};
    cr_assert_eq(weft_can_model_open(a->strand, &options, &second, NULL), -EEXIST);
    options.address = "can0";
    cr_assert_eq(weft_can_model_open(a->strand, &options, &second, NULL), -EINVAL);
}

static atomic_bool short_of_memory;

static void *scarce_allocate(size_t alignment, size_t size)
{
    return short_of_memory ? NULL : aligned_alloc(alignment, size);
}

/* AddressSanitizer finds what this leaks. */
Test(virtual_shortage, last_frames_that_cannot_be_kept_are_counted_on_a_quiet_bus)
{
    weft_set_allocator(scarce_allocate, free);
    CHECK(weft_loop_open(&(struct weft_loop_options){.threads = 1}, &stage.loop, NULL) == 0);
    CHECK(weft_loop_start(stage.loop, NULL) == 0);
    a = endpoint_open("virtual:bus");
    host = endpoint_open("virtual:bus");
    open_model(1, NULL); /* The first frame holds the bus for longer than the test may take. */
    endpoint_stream(a, (struct weft_frame){1, 64, .flags = WEFT_FRAME_FD}, 9);
    ENDPOINT_AWAIT(a, tx_frames, 9);
    short_of_memory = true;
    endpoint_close(a);
    short_of_memory = false;
    cr_assert_eq(ENDPOINT_AWAIT(host, rx_overflow, 1), 8);
    weft_can_model_close(model);
    endpoint_close(host);
    weft_loop_close(stage.loop);
}
