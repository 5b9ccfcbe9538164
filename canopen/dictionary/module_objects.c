/*
 * The objects that a device's modules bring, added as the sections that a DCF would have for them.
 *
 *   [MxFixedIIII]            the object, once, if any module of type x is there
 *   [MxSubExtIIII], Count=2  two more sub-indices for each such module, in order of slots
 *   Count=0;4                four bits for each, in a sub-index that modules share until it is full
 *   ObjExtend=128            after sub-index 128 comes the next index
 *
 * An EDS's ordinary sub-indices of such an object come before the modules'. In a file with
 * [ConnectedModules] they are the modules' own, and no other modules can be named.
 */
#include <errno.h>
#include <string.h>

#include "canopen/dictionary/modules.h"

enum { LAST_SUB = 254, INDEX_COUNT = UINT16_MAX + 1 };

/* What the modules so far have made of one index. */
struct place {
    uint32_t line;     /* Of the [MxSubExtIIII] that first extended it, or 0. */
    uint16_t overflow; /* How many indices further on its new sub-indices now go. */
    uint8_t last_sub;
    uint8_t free_bits; /* In the last sub-index that modules share. */
    bool is_fixed;
};

struct rack {
    struct eds *eds;
    struct place *places; /* By index. */
    bool listed;
    size_t slot;
    struct weft_error *error;
};

/* A [MxSubExtIIII]. */
struct extension {
    struct eds_section section;
    uint16_t index;
    unsigned limit; /* ObjExtend. */
    const char *name;
};

static struct eds_section ordinary(const struct eds *eds, uint16_t index, unsigned part)
{
    return weft__eds_section(eds, weft__eds_object_section(index, part));
}

/* The lowest index from `from` on for which a type of module has a section, or -1. */
static int32_t next_index(const struct eds *eds, uint16_t type, int32_t from)
{
    uint64_t id = weft__eds_next_section(
        eds, weft__eds_module_section(type, weft__eds_object_section((uint32_t)from, 0)));
    return id >> MODULE_SHIFT == type ? weft__eds_index_of(id) : -1;
}

static struct eds_section module_part(const struct eds *eds, uint16_t type, int32_t index,
                                      unsigned part)
{
    return weft__eds_section(
        eds, weft__eds_module_section(type, weft__eds_object_section((uint32_t)index, part)));
}

static uint8_t last_ordinary_sub(struct eds *eds, uint16_t index)
{
    unsigned sub = UINT8_MAX;
    unsigned compact =
        (unsigned)weft__eds_number(eds, ordinary(eds, index, PART_OBJECT), "CompactSubObj", WEFT_U8)
            .raw;
    while (sub > compact && !ordinary(eds, index, PART_SUB + sub).line)
        sub--;
    return (uint8_t)sub;
}

static bool is_written_out(const struct eds *eds, uint16_t type)
{
    for (int32_t index = -1; (index = next_index(eds, type, index + 1)) >= 0;)
        if (module_part(eds, type, index, PART_EXTENSION).line &&
            ordinary(eds, (uint16_t)index, PART_SUB + 1).line)
            return true;
    return false;
}

/* A DCF that Weft has written describes no type's objects. */
bool weft__modules_are_written_out(const struct eds *eds)
{
    const struct weft_dict_info *info = &eds->dict->info;
    uint8_t seen[(UINT16_MAX + 1) / 8] = {0};
    for (size_t i = 0; i < info->module_count; i++) {
        uint16_t type = info->modules[i]->number;
        if (!(seen[type / 8] >> type % 8 & 1) && is_written_out(eds, type))
            return true;
        seen[type / 8] |= (uint8_t)(1U << type % 8);
    }
    for (size_t i = 0; i < info->module_type_count; i++)
        if (next_index(eds, info->module_types[i].number, 0) >= 0)
            return false;
    return true;
}

/* Adds a key, or for the name "" the heading, unless the file has it. */
static void offer(struct eds *eds, uint32_t id, uint32_t line, const char *name, const char *value)
{
    struct eds_section own = weft__eds_section(eds, id);
    if (*name ? !weft__eds_key(own, name) : !own.line)
        weft__eds_add(eds, (struct eds_key){id, line, .name = name, .value = value});
}

static void offer_all(struct eds *eds, uint32_t id, struct eds_section from)
{
    offer(eds, id, from.line, "", "");
    for (size_t i = 0; i < from.count && !eds->dict->status; i++)
        offer(eds, id, from.keys[i].line, from.keys[i].name, from.keys[i].value);
}

static void add_fixed_object(struct rack *rack, uint16_t type, uint16_t index)
{
    struct eds *eds = rack->eds;
    struct place *place = &rack->places[index];
    if (place->is_fixed)
        return;
    uint64_t first = weft__eds_module_section(type, weft__eds_object_section(index, PART_OBJECT));
    for (uint64_t id = weft__eds_next_section(eds, first); id < first + (1U << PART_BITS);
         id = weft__eds_next_section(eds, id + 1)) {
        if (id - first == PART_EXTENSION)
            continue;
        offer_all(eds, (uint32_t)id, weft__eds_section(eds, id));
        place->is_fixed = true;
        place->last_sub = id - first >= PART_SUB ? (uint8_t)(id - first - PART_SUB) : 0;
    }
}

static void check_list(struct eds *eds, uint16_t type, uint32_t list_id, unsigned part,
                       const char *stem)
{
    struct eds_section list = weft__eds_section(eds, weft__eds_module_section(type, list_id));
    for (size_t i = 0; i < list.count; i++) {
        const struct eds_key *key = weft__eds_key_number(&list.keys[i]) < 0 ? NULL : &list.keys[i];
        struct weft_constant number = weft__eds_constant(eds, key, WEFT_U16);
        uint16_t index = (uint16_t)number.raw;
        if (key && number.present && !module_part(eds, type, index, part).line &&
            !ordinary(eds, index, PART_OBJECT).line)
            weft__dict_warn(eds->dict, DICT_MODULES, key->line,
                            "%04X is listed but has no section [M%u%s%X]; it is left out", index,
                            type, stem, index);
    }
}

/* Each exists once, however many modules bring it. */
static void add_fixed_objects(struct rack *rack)
{
    struct eds *eds = rack->eds;
    const struct weft_dict_info *info = &eds->dict->info;
    bool *done = weft__eds_take(eds, info->module_type_count);
    for (size_t slot = 0; done && slot < info->module_count; slot++) {
        const struct weft_module *type = info->modules[slot];
        if (done[type - info->module_types])
            continue;
        done[type - info->module_types] = true;
        check_list(eds, type->number, SECTION_FIXED_LIST, PART_OBJECT, "Fixed");
        check_list(eds, type->number, SECTION_EXTENSION_LIST, PART_EXTENSION, "SubExt");
        for (int32_t index = -1; (index = next_index(eds, type->number, index + 1)) >= 0;)
            add_fixed_object(rack, type->number, (uint16_t)index);
    }
}

/* The place of `index`, made an ARRAY when it is first extended. */
static struct place *open_place(struct rack *rack, const struct extension *extension,
                                uint16_t index)
{
    struct eds *eds = rack->eds;
    struct place *place = &rack->places[index];
    if (place->line)
        return place;
    place->line = extension->section.line;
    if (!rack->listed)
        place->last_sub = last_ordinary_sub(eds, index);
    uint32_t id = weft__eds_object_section(index, PART_OBJECT);
    offer(eds, id, place->line, "", "");
    offer(eds, id, place->line, "ObjectType", "8");
    offer(eds, id, place->line, "ParameterName",
          weft__eds_print(eds, "\"%.240s\"", extension->name));
    return place;
}

static int add_member(struct rack *rack, const struct extension *extension)
{
    struct eds *eds = rack->eds;
    struct place *first = open_place(rack, extension, extension->index);
    unsigned limit = extension->limit && extension->limit < LAST_SUB ? extension->limit : LAST_SUB;
    uint16_t index = (uint16_t)(extension->index + first->overflow);
    for (; open_place(rack, extension, index)->last_sub >= limit; index++, first->overflow++) {
        if (!extension->limit || index == UINT16_MAX)
            return WEFT_FAIL(rack->error, -EINVAL,
                             "%s:%u: %04X has no sub-index left for the module in slot %zu",
                             eds->dict->info.path, extension->section.line, index, rack->slot + 1);
        if (!weft__eds_spend(eds, 1, 0))
            return 0;
    }
    unsigned sub = ++rack->places[index].last_sub;
    uint32_t id = weft__eds_object_section(index, PART_SUB + sub);
    offer_all(eds, id, extension->section);
    offer(eds, id, extension->section.line, "ParameterName",
          weft__eds_print(eds, "\"%.240s %u\"", extension->name, sub));
    return 0;
}

/* For "Count=0;4": how many sub-indices it takes to hold 4 more bits. */
static unsigned pack(struct eds *eds, const struct extension *extension, struct place *place,
                     unsigned bits)
{
    const struct weft_type_info *type =
        weft__eds_type(eds, weft__eds_key(extension->section, "DataType"));
    unsigned width = type && type->bits ? type->bits : 8;
    unsigned count = bits > place->free_bits ? (bits - place->free_bits + width - 1) / width : 0;
    place->free_bits = (uint8_t)(place->free_bits + count * width - bits);
    return count;
}

static int extend(struct rack *rack, struct eds_section section, uint16_t index)
{
    struct eds *eds = rack->eds;
    const struct eds_key *key = weft__eds_key(section, "Count");
    unsigned count = (unsigned)weft__eds_constant(eds, key, WEFT_U8).raw;
    struct eds_key rest = key ? *key : (struct eds_key){.value = ""};
    bool is_packed = !count && rest.value[strspn(rest.value, "0x \t")] == ';';
    rest.value = is_packed ? strchr(rest.value, ';') + 1 : "";
    unsigned bits = (unsigned)weft__eds_constant(eds, &rest, WEFT_U8).raw;
    if (!count && !bits)
        return WEFT_FAIL(
            rack->error, -EINVAL,
            "%s:%u: Count must be the module's sub-indices, such as 2, or its bits, such as 0;4",
            eds->dict->info.path, key ? key->line : section.line);
    struct extension extension = {
        section, index, (unsigned)weft__eds_number(eds, section, "ObjExtend", WEFT_U8).raw,
        weft__eds_unquoted(eds, weft__eds_key(section, "ParameterName"))};
    if (bits)
        count = pack(eds, &extension, &rack->places[index], bits);
    int result = 0;
    while (count-- && result == 0 && !eds->dict->status)
        result = add_member(rack, &extension);
    return result;
}

static int extend_for_slot(struct rack *rack)
{
    struct eds *eds = rack->eds;
    uint16_t type = eds->dict->info.modules[rack->slot]->number;
    int result = 0;
    for (int32_t index = -1; result == 0 && (index = next_index(eds, type, index + 1)) >= 0;) {
        struct eds_section section = module_part(eds, type, index, PART_EXTENSION);
        size_t bytes = 0;
        for (size_t i = 0; i < section.count; i++)
            bytes += strlen(section.keys[i].name) + strlen(section.keys[i].value);
        if (!weft__eds_spend(eds, 1, bytes)) /* It is read again for each slot. */
            break;
        if (section.line)
            result = extend(rack, section, (uint16_t)index);
    }
    return result;
}

/* Sub-index 0 and SubNumber count what the modules have added, too. */
static void count_members(struct eds *eds, uint16_t index, const struct place *place)
{
    uint32_t id = weft__eds_object_section(index, PART_SUB);
    uint8_t own = last_ordinary_sub(eds, index);
    offer(eds, id, place->line, "", "");
    offer(eds, id, place->line, "ParameterName", "Number of entries");
    offer(eds, id, place->line, "DataType", "5");
    offer(eds, id, place->line, "AccessType", "ro");
    if (own >= place->last_sub)
        return;
    weft__eds_add(eds, (struct eds_key){id, place->line, .name = "DefaultValue",
                                        .value = weft__eds_print(eds, "%u", place->last_sub)});
    weft__eds_add(eds, (struct eds_key){weft__eds_object_section(index, PART_OBJECT), place->line,
                                        .name = "SubNumber", .value = ""});
}

int weft__modules_add_objects(struct eds *eds, bool listed, struct weft_error *error)
{
    struct rack rack = {eds, weft__eds_take(eds, INDEX_COUNT * sizeof *rack.places), listed,
                        .error = error};
    if (!rack.places)
        return 0;
    add_fixed_objects(&rack);
    weft__eds_sort(eds);
    for (; rack.slot < eds->dict->info.module_count && !eds->dict->status; rack.slot++) {
        int result = extend_for_slot(&rack);
        if (result < 0)
            return result;
    }
    for (uint32_t index = 0; index < INDEX_COUNT && !eds->dict->status; index++)
        if (rack.places[index].line)
            count_members(eds, (uint16_t)index, &rack.places[index]);
    weft__eds_sort(eds);
    return 0;
}
