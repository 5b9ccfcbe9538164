/*
 * Sleeping through a cycle's inputs. Nobody needs a synchronous input before the last has come, so
 * the channel is told not to wake for the others: they are quiet. One more wakes the loop shortly
 * before, so that what has gathered is read while the rest is on the wire. Which inputs these two
 * are is learnt, since neither identifiers nor node-IDs tell.
 *
 * The bus dozes only while the cycle cannot end by a quiet input, and its shard reads before any
 * deadline. So a wrong guess costs wake-ups, and delays no cycle.
 */
#include "canopen/image/state.h"

enum {
    REVIEW_CYCLES = 16,  /* The kernel's filter is changed no more often than this. */
    CUES_TO_RING = 3,    /* An input that was one of the two in so many of those is not quiet. */
    TAIL_SHARE = 8,      /* Of a cycle's inputs, one in so many is left to read at its end. */
    UNREAD_FRAMES = 200, /* That may gather in a socket, whose buffer takes at least 278. */
    SHORTEST_FRAME_BITS = 47 + 3,
    FASTEST_BIT_RATE = 1000000,
};

/* Whether the image alone takes this input, and only for a cycle's snapshot. */
static bool can_wait(const struct input *input)
{
    return weft__pdo_is_cyclic(input->transmission) && !input->on_pdo &&
           !input->node->condition.tells_life && weft__is_linked(&input->receiver.link) &&
           weft__core_listeners(input->image->core, input->receiver.id) == 1;
}

/* A view that reads without waiting wants the latest inputs at any time. */
static bool all_views_wait(const struct image *image)
{
    FOR_EACH_VIEW_OF (view, image) {
        if (!view->cycle->waits)
            return false;
    }
    return true;
}

static size_t choose_inputs(struct image *image, uint32_t *ids)
{
    size_t count = 0;
    bool wanted = all_views_wait(image);
    FOR_EACH_NODE (node, image) {
        for (struct input *input = node->inputs; input < node->inputs + node->input_count;
             input++) {
            input->quiet = wanted && count < UNREAD_FRAMES && input->receiver.id < STANDARD_IDS &&
                           input->cues < CUES_TO_RING && can_wait(input);
            input->cues = 0;
            if (input->quiet)
                ids[count++] = input->receiver.id;
        }
    }
    return count;
}

/* The kernel shows the master's own frames to the bell like any others. */
static size_t add_own_frames(const struct image *image, uint32_t *ids, size_t count)
{
    for (unsigned slot = 0; slot < image->output_slots; slot++) {
        const struct output *output = image->outputs[slot];
        if (output && output->set && output->id < STANDARD_IDS &&
            weft__core_listeners(image->core, output->id) == 0)
            ids[count++] = output->id;
    }
    if (image->sends_sync)
        ids[count++] = WEFT_COB_SYNC;
    return count;
}

/* From here on an input's time is the kernel's, and no longer that of the batch that brings it. */
static void begin_stamping(struct image *image)
{
    image->doze.stamped = true;
    FOR_EACH_NODE (node, image) {
        for (unsigned i = 0; i < node->input_count; i++)
            node->inputs[i].timed = true;
    }
}

/* How long the wire needs to bring as many frames as may gather. */
static int64_t nap_ns(const struct image *image)
{
    uint32_t bit_rate = weft_core_bit_rate(image->core);
    return WEFT_SECOND * UNREAD_FRAMES * SHORTEST_FRAME_BITS /
           (bit_rate ? bit_rate : FASTEST_BIT_RATE);
}

/* The shard has just read the socket, as before any deadline. */
static void on_nap(struct weft_deadline *nap)
{
    struct image *image = WEFT_CONTAINER_OF(nap, struct image, doze.nap);
    if (image->core->quiet.dozing && image->awaited > 0)
        weft__core_at(image->core, nap, image->core->now_ns + nap_ns(image));
    else
        weft__core_doze(image->core, false);
}

/* Of several masters on one core, the first to ask decides. */
static bool is_in_charge(const struct image *image)
{
    return image->core->quiet.owner == image;
}

/* The doze outlasts the cycle's end, so that the echoes of the last outputs wake nobody either. */
void weft__doze_begin_cycle(struct image *image)
{
    struct weft_core *core = image->core;
    struct doze *doze = &image->doze;
    if (!is_in_charge(image))
        return;
    doze->cue = 1 + image->awaited / TAIL_SHARE;
    doze->loud = 0;
    FOR_EACH_NODE (node, image) {
        for (unsigned i = 0; i < node->input_count; i++)
            doze->loud += node->inputs[i].awaited && !node->inputs[i].quiet;
    }
    bool dozes = core->quiet.holds && (doze->loud > 0 || image->awaited == 0);
    core->quiet.reads_first = image->clock != NULL; /* Its SYNC comes by no deadline. */
    weft__core_doze(core, dozes);
    weft__core_at(core, &doze->nap, dozes ? core->now_ns + nap_ns(image) : WEFT_NEVER);
}

void weft__doze_stop_awaiting(struct input *input)
{
    struct image *image = input->image;
    if (is_in_charge(image) && !input->quiet && --image->doze.loud == 0 && image->awaited > 0)
        weft__core_doze(image->core, false);
}

/* The first review makes nothing quiet. It starts the kernel's timestamps, which takes a while. */
static void review(struct weft_deadline *deadline)
{
    struct image *image = WEFT_CONTAINER_OF(deadline, struct image, doze.review);
    struct weft_core *core = image->core;
    uint32_t ids[UNREAD_FRAMES + WEFT_MAX_PDOS + 1];
    image->doze.reviewed = image->cycles;
    size_t count = choose_inputs(image, ids);
    if (is_in_charge(image)) {
        weft__core_set_quiet(core, ids, count > 0 ? add_own_frames(image, ids, count) : 0);
        weft__doze_begin_cycle(image);
    } else if (count > 0 && !core->quiet.owner && weft__core_set_quiet(core, NULL, 0)) {
        core->quiet.owner = image;
        begin_stamping(image);
    }
}

/* A review may call into the kernel, so it comes after the control thread has been woken. */
void weft__doze_end_cycle(struct image *image)
{
    if (image->core->quiet.set && !image->finished &&
        image->cycles - image->doze.reviewed >= REVIEW_CYCLES)
        weft__core_at(image->core, &image->doze.review, weft__core_now(image->core));
}

void weft__doze_cancel(struct image *image)
{
    if (!is_in_charge(image))
        return;
    image->core->quiet.holds = false;
    weft__core_doze(image->core, false);
    weft__core_at(image->core, &image->doze.nap, WEFT_NEVER);
}

void weft__doze_finish(struct image *image)
{
    weft__core_at(image->core, &image->doze.review, WEFT_NEVER);
    if (!is_in_charge(image))
        return;
    weft__doze_cancel(image);
    weft__core_set_quiet(image->core, NULL, 0);
    image->core->quiet.owner = NULL;
}

void weft__doze_init(struct image *image)
{
    image->doze.nap.on_expire = on_nap;
    image->doze.review.on_expire = review;
}
