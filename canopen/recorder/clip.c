/* How a recording gathers the frames of its buses, in bounded memory however many those are. */
#include <errno.h>
#include <string.h>

#include "canopen/recorder/recording.h"

/* About what a short frame takes in a file. */
enum { LINE_BYTES = 32 };

struct clip *weft__recording_add_clip(struct recording *recording, const char label[LABEL_SIZE],
                                      int64_t from_ns)
{
    struct clip *clip = weft_alloc(sizeof *clip);
    if (!clip)
        return NULL;
    memcpy(clip->label, label, LABEL_SIZE);
    clip->excerpt.from_ns = from_ns;
    clip->next = recording->clips;
    return recording->clips = clip;
}

void weft__clip_give_fault(struct clip *clip, struct recording *recording, int64_t from_ns)
{
    if (!clip->has_fault && clip->excerpt.has_gap) {
        recording->slots -= clip->excerpt.count;
        weft_free(clip->excerpt.slots);
        clip->excerpt = (struct excerpt){.from_ns = from_ns};
    }
    clip->has_fault = true;
}

/*
 * A bystander gets an equal share of their room for the time before the fault, and as much again.
 * What is several times too much for a file grows no further, except by buses that get a fault.
 */
void weft__clip_extend(struct clip *clip, struct recording *recording,
                       const struct history *history, size_t buses, uint64_t max_bytes)
{
    struct excerpt *excerpt = &clip->excerpt;
    size_t before = excerpt->count;
    uint64_t share = bystanders_bytes(max_bytes) / LINE_BYTES / buses;
    if (clip->has_fault && (before == 0 || recording->slots < 4 * max_bytes / sizeof(struct slot)))
        weft__history_copy(history, UINT64_MAX, excerpt);
    else if (!clip->has_fault && before < 2 * share)
        weft__history_copy(history, share, excerpt);
    else if (!clip->has_fault)
        excerpt->has_gap = true;
    recording->slots += excerpt->count - before;
}

int weft__recording_copy(const struct recording *recording, struct recording *copy)
{
    *copy = *recording;
    copy->clips = NULL;
    for (const struct clip *clip = recording->clips; clip; clip = clip->next) {
        size_t size = clip->excerpt.count * sizeof(struct slot);
        if (size == 0)
            continue;
        struct clip *twin = weft_alloc(sizeof *twin);
        struct slot *slots = twin ? weft_alloc(size) : NULL;
        if (!slots) {
            weft_free(twin);
            weft__recording_release(copy);
            return -ENOMEM;
        }
        *twin = *clip;
        twin->excerpt.slots = memcpy(slots, clip->excerpt.slots, size);
        twin->next = copy->clips;
        copy->clips = twin;
    }
    return 0;
}

void weft__recording_release(struct recording *recording)
{
    for (struct clip *clip; (clip = recording->clips);) {
        recording->clips = clip->next;
        weft_free(clip->excerpt.slots);
        weft_free(clip);
    }
    weft_free(recording->entries);
}
