/* Channels on several threads: one order under overload, and joining and leaving under traffic. */
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include <weft/can_model.h>

#include "support/check.h"
#include "support/endpoint.h"

enum { CHANNELS = 4 };

/* Each sends more than all the queues hold, so all are full at once. */
static void all_see_one_order(uint32_t frames_each)
{
    struct endpoint *ends[CHANNELS];
    for (int i = 0; i < CHANNELS; i++)
        ends[i] = endpoint_open_with((struct weft_can_options){"virtual:bus", .confirm = true});
    for (uint32_t i = 0; i < CHANNELS; i++)
        endpoint_stream(ends[i], (struct weft_frame){.id = i}, frames_each);
    for (int i = 0; i < 20; i++)
        endpoint_close(endpoint_open("virtual:bus"));

    uint32_t next[CHANNELS] = {0};
    for (uint32_t n = 0; n < CHANNELS * frames_each; n++) {
        uint32_t sender = 0;
        for (uint32_t i = 0; i < CHANNELS; i++) {
            struct weft_frame frame = endpoint_frame(ends[i]);
            if (i == 0)
                sender = frame.id;
            CHECK(frame.id == sender && frame_number(frame) == next[sender]);
            CHECK(frame.flags == (i == sender ? WEFT_FRAME_OWN : 0));
        }
        next[sender]++;
    }
    for (int i = 0; i < CHANNELS; i++) {
        struct weft_can_stats stats = endpoint_stats(ends[i]);
        CHECK(weft_can_lost(&stats) == 0);
        endpoint_close(ends[i]);
    }
}

static void all_see_one_order_through_a_model(void)
{
    struct weft_strand *strand;
    struct weft_can_model *model;
    struct weft_can_model_options options = {.address = "virtual:bus", .bit_rate = 50000000};
    CHECK(weft_strand_open(stage.loop, &strand, NULL) == 0);
    CHECK(weft_can_model_open(strand, &options, &model, NULL) == 0);
    all_see_one_order(5000);
    weft_can_model_close(model);
    weft_strand_close(strand);
}

static struct endpoint *open_delayed(int fd, uint32_t delay_us)
{
    char address[16];
    snprintf(address, sizeof address, "fd:%d", fd);
    struct endpoint *end =
        endpoint_open_with((struct weft_can_options){address, .max_rx_delay_us = delay_us});
    close(fd);
    return end;
}

/* A lost tick would leave a channel unarmed for good. */
static void sockets_with_different_delays_share_a_tick(void)
{
    struct endpoint *ends[CHANNELS];
    for (uint32_t i = 0; i < CHANNELS; i += 2) {
        int pair[2];
        CHECK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair) == 0);
        ends[i] = open_delayed(pair[0], 50 + 100 * i);
        ends[i + 1] = open_delayed(pair[1], 100 + 100 * i);
    }
    for (uint32_t round = 0; round < 30; round++) {
        uint32_t count = round % 10 ? round % 3 + 1 : 500;
        for (uint32_t i = 0; i < CHANNELS; i++)
            endpoint_stream(ends[i], (struct weft_frame){.id = i}, count);
        for (uint32_t i = 0; i < CHANNELS; i++)
            endpoint_expect_stream(ends[i], i ^ 1, count);
    }
    for (int i = 0; i < CHANNELS; i++)
        endpoint_close(ends[i]);
}

int main(void)
{
    endpoint_stage_start();
    all_see_one_order(20000);
    all_see_one_order_through_a_model();
    for (int i = 0; i < 5; i++)
        sockets_with_different_delays_share_a_tick();
    stage_close();
    return 0;
}
