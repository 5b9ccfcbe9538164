/*
 * A line is what `candump -lx` writes, where T marks a sent frame and R a received one:
 *
 *   (1700000000.000100) line1 605#4018100100000000 T      also 705#R1 and, for FD, 185##1AABB
 */
#include "canopen/recorder/recording.h"

#include <errno.h>
#include <stdlib.h>

#include "canopen/recorder/wall_clock.h"

enum { LINE_SIZE = 256 };

struct entry {
    const struct slot *slot;
    const struct clip *clip;
};

static char *put_hex(char *at, uint32_t number, int digits)
{
    while (digits-- > 0)
        *at++ = "0123456789ABCDEF"[number >> 4 * digits & 0xF];
    return at;
}

static char *put_frame(char *at, const struct slot *slot)
{
    bool wide = slot->id & (WEFT_ID_EXTENDED | WEFT_ID_ERROR);
    at = put_hex(at, slot->id & (WEFT_ID_MASK | WEFT_ID_ERROR), wide ? 8 : 3);
    *at++ = '#';
    if (slot->id & WEFT_ID_REMOTE) {
        *at++ = 'R';
        return put_hex(at, slot->len, slot->len > 0);
    }
    if (slot->flags & WEFT_FRAME_FD) {
        *at++ = '#';
        at = put_hex(at, slot->flags & (WEFT_FRAME_BRS | WEFT_FRAME_ESI), 1);
    }
    for (size_t i = 0; i < slot->len; i++)
        at = put_hex(at, slot[i / sizeof slot->data].data[i % sizeof slot->data], 2);
    return at;
}

/* Returns its length. */
static size_t format_line(const struct recording *recording, size_t index, char line[LINE_SIZE])
{
    const struct entry *entry = &recording->entries[index];
    int64_t time_ns = entry->slot->time_ns + recording->wall_ahead_ns;
    lldiv_t seconds = lldiv(time_ns > 0 ? time_ns / WEFT_US : 0, WEFT_SECOND / WEFT_US);
    char *at = line + snprintf(line, LINE_SIZE, "(%010lld.%06lld) %s ", seconds.quot, seconds.rem,
                               entry->clip->label);
    at = put_frame(at, entry->slot);
    *at++ = ' ';
    *at++ = entry->slot->flags & WEFT_FRAME_OWN ? 'T' : 'R';
    *at++ = '\n';
    return (size_t)(at - line);
}

/*
 * A history is in the order in which the bus's strand met the frames. That is not the wire's if
 * frames were sent while others waited in the kernel. Frames of one moment keep their order.
 */
static int by_time(const void *left, const void *right)
{
    const struct slot *a = ((const struct entry *)left)->slot;
    const struct slot *b = ((const struct entry *)right)->slot;
    if (a->time_ns != b->time_ns)
        return a->time_ns < b->time_ns ? -1 : 1;
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

/*
 * Chooses the frames to write of the buses with a fault, or of the others. Their span grows from
 * the fault outwards, by the nearer neighbour each time. Returns whether it takes them all.
 */
static bool choose(struct recording *recording, bool has_fault, uint64_t max_bytes)
{
    const struct entry *entries = recording->entries;
    int64_t fault_ns = recording->fault_ns;
    size_t first = 0;
    while (first < recording->count && entries[first].slot->time_ns < fault_ns)
        first++;
    size_t end = first;
    while (first > 0 || end < recording->count) {
        bool earlier =
            end == recording->count || (first > 0 && fault_ns - entries[first - 1].slot->time_ns <=
                                                         entries[end].slot->time_ns - fault_ns);
        char line[LINE_SIZE];
        size_t next = earlier ? first - 1 : end;
        size_t length =
            entries[next].clip->has_fault == has_fault ? format_line(recording, next, line) : 0;
        if (recording->bytes + length > max_bytes)
            break;
        recording->bytes += length;
        first -= earlier;
        end += !earlier;
    }
    recording->written[has_fault] = (struct span){first, end};
    return end - first == recording->count;
}

int weft__recording_arrange(struct recording *recording, uint64_t max_bytes)
{
    recording->entries = weft_alloc(recording->slots * sizeof *recording->entries);
    if (!recording->entries)
        return -ENOMEM;
    for (const struct clip *clip = recording->clips; clip; clip = clip->next) {
        const struct excerpt *excerpt = &clip->excerpt;
        for (size_t at = 0; at < excerpt->count; at += slots_for(excerpt->slots[at].len))
            recording->entries[recording->count++] = (struct entry){&excerpt->slots[at], clip};
    }
    qsort(recording->entries, recording->count, sizeof *recording->entries, by_time);
    recording->wall_ahead_ns = weft__wall_ahead_ns(weft_now_ns());
    recording->is_shortened = !choose(recording, true, max_bytes);
    uint64_t with_bystanders = recording->bytes + bystanders_bytes(max_bytes);
    choose(recording, false, with_bystanders < max_bytes ? with_bystanders : max_bytes);
    return 0;
}

int weft__recording_print(const struct recording *recording, FILE *file)
{
    for (size_t i = 0; i < recording->count; i++) {
        struct span written = recording->written[recording->entries[i].clip->has_fault];
        if (i < written.first || i >= written.end)
            continue;
        char line[LINE_SIZE];
        size_t length = format_line(recording, i, line);
        if (fwrite(line, 1, length, file) < length)
            return -errno;
    }
    return 0;
}
