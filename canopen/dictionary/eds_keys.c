/* The keys of a description, sorted by section and name. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <weft/alloc.h>

#include "canopen/dictionary/eds.h"
#include "canopen/wire/text.h"

void *weft__eds_take(struct eds *eds, size_t size)
{
    void *memory = eds->dict->status ? NULL : weft__arena_take(&eds->arena, size);
    if (!memory && !eds->dict->status)
        eds->dict->status = -ENOMEM;
    return memory;
}

const char *weft__eds_print(struct eds *eds, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *text = weft__eds_take(eds, size);
    if (!text)
        return "";
    va_start(args, format);
    vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}

bool weft__eds_spend(struct eds *eds, size_t keys, size_t bytes)
{
    eds->spent_keys += keys;
    eds->spent_bytes += bytes;
    if (!eds->dict->status && weft__eds_is_overspent(eds))
        eds->dict->status = -EFBIG;
    return !eds->dict->status;
}

static bool make_room(struct eds *eds, struct eds_keys *list, size_t more)
{
    struct eds_key *items =
        weft_grow(list->items, &list->capacity, list->count + more, sizeof *items);
    if (items)
        list->items = items;
    else
        eds->dict->status = -ENOMEM;
    return items;
}

void weft__eds_add(struct eds *eds, struct eds_key key)
{
    if (eds->dict->status || !weft__eds_spend(eds, 1, strlen(key.name) + strlen(key.value)) ||
        !make_room(eds, &eds->added, 1))
        return;
    key.order = (uint32_t)eds->spent_keys;
    key.spelling = key.spelling ? key.spelling : key.name;
    eds->added.items[eds->added.count++] = key;
}

static int by_name(const void *a, const void *b)
{
    const struct eds_key *left = a;
    const struct eds_key *right = b;
    if (left->section != right->section)
        return left->section < right->section ? -1 : 1;
    return strcasecmp(left->name, right->name);
}

static int by_name_and_order(const void *a, const void *b)
{
    int order = by_name(a, b);
    return order
               ? order
               : (int)((const struct eds_key *)a)->order - (int)((const struct eds_key *)b)->order;
}

void weft__eds_warn_twice(struct eds *eds, const struct eds_key *earlier,
                          const struct eds_key *later)
{
    if (strcmp(earlier->value, later->value) != 0)
        weft__eds_warn(eds, later->line, "%.40s is given twice; it replaces the one on line %u",
                       later->spelling, earlier->line);
}

static void keep_last_of_each(struct eds *eds)
{
    size_t kept = 0;
    for (const struct eds_key *key = eds->keys.items; key < eds->keys.items + eds->keys.count;
         key++) {
        const struct eds_key *next = key + 1;
        if (next == eds->keys.items + eds->keys.count || by_name(key, next))
            eds->keys.items[kept++] = *key;
        else if (!*key->name)
            weft__eds_warn(eds, next->line,
                           eds->is_xml
                               ? "%s is defined twice; its attributes replace those from line %u"
                               : "[%s] is defined twice; its keys replace those from line %u",
                           next->value, key->line);
        else if (key->heading_line && key->heading_line == next->heading_line)
            weft__eds_warn_twice(eds, key, next);
    }
    eds->keys.count = kept;
}

void weft__eds_sort(struct eds *eds)
{
    struct eds_keys *added = &eds->added;
    if (eds->dict->status || !added->count || !make_room(eds, added, eds->keys.count))
        return;
    if (eds->keys.count)
        memcpy(added->items + added->count, eds->keys.items,
               eds->keys.count * sizeof *added->items);
    added->count += eds->keys.count;
    weft_free(eds->keys.items);
    eds->keys = *added;
    *added = (struct eds_keys){0};
    qsort(eds->keys.items, eds->keys.count, sizeof *added->items, by_name_and_order);
    keep_last_of_each(eds);
}

static size_t keys_below(const struct eds *eds, uint64_t section)
{
    size_t low = 0;
    size_t count = eds->keys.count;
    while (count) {
        size_t half = count / 2;
        bool below = eds->keys.items[low + half].section < section;
        low += below ? half + 1 : 0;
        count = below ? count - half - 1 : half;
    }
    return low;
}

struct eds_section weft__eds_section(const struct eds *eds, uint64_t id)
{
    size_t heading = keys_below(eds, id);
    if (heading == eds->keys.count || eds->keys.items[heading].section != id)
        return (struct eds_section){0};
    return (struct eds_section){.keys = &eds->keys.items[heading + 1],
                                .count = keys_below(eds, id + 1) - heading - 1,
                                .line = eds->keys.items[heading].line,
                                .is_added = !eds->keys.items[heading].heading_line};
}

uint64_t weft__eds_next_section(const struct eds *eds, uint64_t from)
{
    size_t at = keys_below(eds, from);
    return at < eds->keys.count ? eds->keys.items[at].section : UINT64_MAX;
}

int32_t weft__eds_next_index(const struct eds *eds, uint32_t from)
{
    uint64_t id = weft__eds_next_section(eds, weft__eds_object_section(from, PART_OBJECT));
    return id <= UINT32_MAX ? weft__eds_index_of(id) : -1;
}

const struct eds_key *weft__eds_key(struct eds_section section, const char *name)
{
    if (!section.count)
        return NULL;
    struct eds_key wanted = {.section = section.keys->section, .name = name};
    const struct eds_key *key = bsearch(&wanted, section.keys, section.count, sizeof *key, by_name);
    return key && *key->value ? key : NULL;
}

int32_t weft__eds_key_number(const struct eds_key *key)
{
    const char *text = key->name;
    struct integer number;
    if (weft__scan_integer(&text, false, &number) < 0 || *text || number.negative)
        return -1;
    return number.magnitude <= UINT16_MAX ? (int32_t)number.magnitude : -1;
}
