/* Channels on a loop that is not running, where each step happens on the test's own thread. */
#include <criterion/criterion.h>
#include <errno.h>
#include <linux/can.h>
#include <linux/can/error.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include <weft/alloc.h>
#include <weft/can_model.h>

#include "support/check.h"

static struct weft_loop *loop;
static struct weft_strand *strand;
static struct weft_can *can;
static int pair[2];
static char address[16];

static void begin(void)
{
    cr_assert_eq(weft_loop_open(&(struct weft_loop_options){.threads = 1}, &loop, NULL), 0);
    cr_assert_eq(weft_strand_open(loop, &strand, NULL), 0);
    cr_assert_eq(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair), 0);
    snprintf(address, sizeof address, "fd:%d", pair[0]);
}

static void finish(void)
{
    weft_can_close(can);
    weft_strand_close(strand);
    weft_loop_close(loop);
    close(pair[0]);
    close(pair[1]);
}

static char story[256];

static void tell(const char *what, size_t count)
{
    size_t length = strlen(story);
    snprintf(story + length, sizeof story - length, "%s*%zu ", what, count);
}

static void on_frames(void *arg, const struct weft_frame *frames, size_t count)
{
    (void)arg;
    tell("frames", count);
    weft_can_send(can, frames, 1);
}

static void on_state(void *arg, enum weft_can_state state)
{
    (void)arg;
    tell(weft_can_state_name(state), 1);
}

static int read_once(void *arg)
{
    return weft_can_read(arg);
}

Test(stopped, a_read_gives_one_batch_with_states_in_their_place_and_writes_the_answers)
{
    leaks_begin();
    begin();
    struct weft_can_options options = {address, .on_frames = on_frames, .on_state = on_state};
    cr_assert_eq(weft_can_open(strand, &options, &can, NULL), 0);
    struct can_frame passive = {CAN_ERR_FLAG | CAN_ERR_CRTL, .len = 8,
                                .data = {0, CAN_ERR_CRTL_TX_PASSIVE}};
    for (uint32_t i = 0; i < 70; i++)
        send(pair[1], i == 10 ? &passive : &(struct can_frame){.can_id = i}, CAN_MTU, 0);

    cr_assert_eq(weft_strand_call(strand, read_once, can), true);
    cr_assert_str_eq(story, "up*1 frames*10 error-passive*1 frames*53 ");
    struct can_frame answers[2];
    for (int i = 0; i < 2; i++)
        cr_assert_eq(recv(pair[1], &answers[i], CAN_MTU, MSG_DONTWAIT), CAN_MTU);
    cr_assert(answers[0].can_id == 0 && answers[1].can_id == 11);
    cr_assert_eq(weft_strand_call(strand, read_once, can), false);
    cr_assert(strstr(story, "frames*53 frames*6 "));
    finish();
    leaks_end();
}

static long outstanding;
static long allocations_left;

static void *scarce_allocate(size_t alignment, size_t size)
{
    if (allocations_left-- == 0)
        return NULL;
    outstanding++;
    return aligned_alloc(alignment, size);
}

static void scarce_release(void *memory)
{
    outstanding--;
    free(memory);
}

static int use_everything(void)
{
    struct weft_can *other = NULL;
    struct weft_can_model *model = NULL;
    struct weft_can_options delayed = {address, .max_rx_delay_us = 100};
    int result = weft_can_open(strand, &delayed, &can, NULL);
    if (result == 0)
        result = weft_can_model_open(
            strand, &(struct weft_can_model_options){.address = "virtual:a"}, &model, NULL);
    if (result == 0)
        result =
            weft_can_open(strand, &(struct weft_can_options){.address = "virtual:a"}, &other, NULL);
    if (result == 0)
        result = weft_can_send(other, &(struct weft_frame){0}, 1);
    weft_can_close(other);
    weft_can_model_close(model);
    return result;
}

Test(stopped, whichever_allocation_fails_the_error_says_so_and_nothing_is_left)
{
    leaks_begin();
    weft_set_allocator(scarce_allocate, scarce_release);
    bool one_failed = true;
    for (long allowed = 0; one_failed; allowed++) {
        allocations_left = -1;
        begin();
        allocations_left = allowed;
        int result = use_everything();
        one_failed = allocations_left < 0;
        cr_assert(result == 0 || (one_failed && (result == -ENOMEM || result == -ENOBUFS)));
        finish();
        cr_assert_eq(outstanding, 0, "after %ld allocations", allowed);
    }
    leaks_end();
}
