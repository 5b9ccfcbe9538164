/*
 * A Bloom filter of the names that a bus's axes, their nodes and their groups have had. With it a
 * search by name waits only for the strands of the buses that may have a match.
 */
#include <ctype.h>
#include <stdio.h>

#include "canopen/image/state.h"

struct name_key {
    unsigned word;
    uint64_t bits;
};

/* A name has the same key with "BUS:" before it and with ".CHANNEL" after it. */
static struct name_key key_of(const char *name)
{
    const char *colon = strrchr(name, ':');
    name = colon ? colon + 1 : name;
    size_t length = strlen(name);
    while (length >= 2 && name[length - 2] == '.' && isdigit((unsigned char)name[length - 1]))
        length -= 2;
    uint64_t hash = 0;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ hash >> 32 ^ (unsigned char)name[i]) * UINT64_C(0x9E3779B97F4A7C15);
    struct name_key key = {(unsigned)(hash >> 58) % NAME_WORDS, 0};
    for (unsigned shift = 40; shift < 58; shift += 6)
        key.bits |= UINT64_C(1) << (hash >> shift & 63);
    return key;
}

static void add(struct image *image, const char *name)
{
    if (!name)
        return;
    struct name_key key = key_of(name);
    image->names[key.word] |= key.bits;
}

void weft__names_add(const struct image_node *node)
{
    if (node->plan->axis_count == 0)
        return;
    char id[sizeof "255"];
    snprintf(id, sizeof id, "%u", node->id);
    add(node->image, id);
    add(node->image, node->plan->config->name);
    for (size_t i = 0; i < node->plan->axis_count; i++) {
        add(node->image, node->plan->axes[i].config->name);
        add(node->image, node->plan->axes[i].config->group);
    }
}

bool weft__names_may_have(struct weft_view *view, const char *name)
{
    struct image *image = weft__view_enter(view);
    if (!image)
        return false;
    struct name_key key = key_of(name);
    bool found = (image->names[key.word] & key.bits) == key.bits;
    weft__view_leave(view);
    return found;
}
