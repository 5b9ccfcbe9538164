/*
 * A CAN channel: sends one frame and prints it when the bus confirms it. Give an address such as
 * can0, or none for a virtual bus.
 *
 * Prints: sent 123#CAFE
 */
#include <stdio.h>

#include <weft/can.h>

static struct weft_loop *loop;
static struct weft_can *can;

static void on_state(void *arg, enum weft_can_state state)
{
    (void)arg;
    printf("the bus is %s\n", weft_can_state_name(state));
    if (state == WEFT_CAN_UP)
        weft_can_send(can, &(struct weft_frame){.id = 0x123, .len = 2, .data = {0xCA, 0xFE}}, 1);
}

static void on_frames(void *arg, const struct weft_frame *frames, size_t count)
{
    (void)arg;
    for (const struct weft_frame *frame = frames; frame < frames + count; frame++) {
        bool own = frame->flags & WEFT_FRAME_OWN;
        printf("%s %03X#", own ? "sent" : "received", frame->id & WEFT_ID_MASK);
        for (int i = 0; i < frame->len; i++)
            printf("%02X", frame->data[i]);
        printf("\n");
        if (own)
            weft_loop_stop(loop);
    }
}

int main(int argc, char **argv)
{
    struct weft_can_options options = {.address = argc > 1 ? argv[1] : "virtual:example",
                                       .on_state = on_state,
                                       .on_frames = on_frames,
                                       .confirm = true};
    struct weft_error error;
    struct weft_strand *strand = NULL;
    int failed = weft_loop_open(NULL, &loop, &error) || weft_strand_open(loop, &strand, &error) ||
                 weft_can_open(strand, &options, &can, &error) || weft_loop_run(loop, &error);
    if (failed)
        fprintf(stderr, "%s\n", error.message);
    weft_can_close(can);
    weft_strand_close(strand);
    weft_loop_close(loop);
    return failed;
}
