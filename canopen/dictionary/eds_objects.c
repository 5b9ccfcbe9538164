/* The objects of an EDS: those with sections of their own, and the compact forms. */
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "canopen/dictionary/eds.h"

enum { SUB_COUNT = 256, NAME_SIZE = 256 };

/* An object while it is being read. */
struct object {
    uint16_t index;
    enum weft_object_code code;
    const char *name;
    struct eds_section section;
    struct eds_section subs[SUB_COUNT];
    unsigned sub_count;
    /* By sub-index, from [xxxxName], [xxxxValue] and [xxxxDenotation]. */
    const struct eds_key *listed[PART_DENOTATIONS + 1][SUB_COUNT];
};

static void read_type(struct eds *eds, const struct object *object, struct eds_section section,
                      struct weft_entry *entry)
{
    const struct eds_key *key = weft__eds_key(section, "DataType");
    if (!key && entry->sub && object->code == WEFT_OBJECT_ARRAY)
        key = weft__eds_key(object->section, "DataType");
    const struct weft_type_info *type = weft__eds_type(eds, key);
    bool is_count = !entry->sub && object->sub_count;
    entry->type = type ? type->type : is_count ? WEFT_U8 : WEFT_DOMAIN;
    if (!type && (key || object->code != WEFT_OBJECT_DOMAIN))
        weft__eds_warn(eds, key ? key->line : section.line,
                       "%04X:%02X has %s DataType%s%.20s; it is taken as %s", entry->index,
                       entry->sub, key ? "the unknown" : "no", key ? " " : "",
                       key ? key->value : "", weft_type_info(entry->type)->name);
}

static void read_access(struct eds *eds, const struct object *object, struct eds_section section,
                        struct weft_entry *entry)
{
    const struct eds_key *key = weft__eds_key(section, "AccessType");
    const char *text = key ? key->value : "";
    size_t length = strcspn(text, " \t;#");
    for (entry->access = WEFT_RW; entry->access <= WEFT_CONST; entry->access++) {
        const char *name = weft_access_name(entry->access);
        if (strlen(name) == length && !strncasecmp(text, name, length))
            return;
    }
    entry->access = WEFT_RW;
    if (!key && object->code == WEFT_OBJECT_DOMAIN)
        return;
    if (strcasecmp(text, "r/w") != 0)
        entry->access = strcasecmp(text, "w") != 0 ? WEFT_RO : WEFT_WO;
    weft__eds_warn(eds, key ? key->line : section.line,
                   "%04X:%02X has %s AccessType%s%.20s; it is taken as %s", entry->index,
                   entry->sub, key ? "the unknown" : "no", key ? " " : "", text,
                   weft_access_name(entry->access));
}

static void read_limits(struct eds *eds, struct eds_section section, struct weft_entry *entry)
{
    const struct eds_key *low = weft__eds_key(section, "LowLimit");
    const struct eds_key *high = weft__eds_key(section, "HighLimit");
    const struct weft_type_info *type = weft_type_info(entry->type);
    if (!low && !high)
        return;
    uint32_t line = (low ? low : high)->line;
    if (type->kind == WEFT_BYTES || type->kind == WEFT_TIME) {
        weft__eds_warn(eds, line, "%04X:%02X has limits, which %s cannot have; they are ignored",
                       entry->index, entry->sub, type->name);
        return;
    }
    entry->low = weft__eds_constant(eds, low, entry->type);
    entry->high = weft__eds_constant(eds, high, entry->type);
    if (entry->low.present && entry->high.present &&
        weft_raw_less(entry->type, weft_constant_raw(&entry->high, 1),
                      weft_constant_raw(&entry->low, 1))) {
        weft__eds_warn(eds, line, "%04X:%02X has LowLimit above HighLimit as %s; both are ignored",
                       entry->index, entry->sub, type->name);
        entry->low = entry->high = (struct weft_constant){0};
    }
}

static struct weft_entry read_entry(struct eds *eds, const struct object *object,
                                    struct eds_section section, uint8_t sub)
{
    struct weft_entry entry = {.index = object->index, .sub = sub, .line = section.line};
    entry.name = section.keys == object->section.keys
                     ? object->name
                     : weft__eds_text(eds, weft__eds_key(section, "ParameterName"));
    read_type(eds, object, section, &entry);
    read_access(eds, object, section, &entry);
    read_limits(eds, section, &entry);
    entry.mappable = weft__eds_number(eds, section, "PDOMapping", WEFT_U8).raw;
    const struct eds_key *flags = weft__eds_key(section, "ObjFlags");
    if (!flags)
        flags = weft__eds_key(object->section, "ObjFlags");
    entry.flags = (uint8_t)weft__eds_constant(eds, flags, WEFT_U32).raw;
    entry.default_value = weft__eds_number(eds, section, "DefaultValue", entry.type);
    entry.value = weft__eds_number(eds, section, "ParameterValue", entry.type);
    const struct eds_key *denotation = weft__eds_key(section, "Denotation");
    entry.denotation = denotation ? weft__eds_text(eds, denotation) : NULL;
    entry.upload_file = weft__eds_path(eds, weft__eds_key(section, "UploadFile"));
    entry.download_file = weft__eds_path(eds, weft__eds_key(section, "DownloadFile"));
    return entry;
}

/* Adds an entry, with what the object's lists say of it. */
static void add_member(struct eds *eds, const struct object *object, struct weft_entry entry)
{
    const struct eds_key *name = object->listed[PART_NAMES][entry.sub];
    const struct eds_key *denotation = object->listed[PART_DENOTATIONS][entry.sub];
    struct weft_constant value =
        weft__eds_constant(eds, object->listed[PART_VALUES][entry.sub], entry.type);
    if (name)
        entry.name = weft__eds_text(eds, name);
    if (denotation)
        entry.denotation = weft__eds_text(eds, denotation);
    if (value.present)
        entry.value = value;
    weft__dict_add_entry(eds->dict, &entry);
}

/* "1", "01" and "0x1" are one key. */
static void list_key(struct eds *eds, const struct eds_key **place, const struct eds_key *key)
{
    const struct eds_key *other = *place;
    if (!other || other->line < key->line)
        *place = key;
    if (other)
        weft__eds_warn_twice(eds, *place == key ? other : key, *place);
}

/* The first `implied` sub-indices exist without sections of their own. */
static void read_lists(struct eds *eds, struct object *object, unsigned implied)
{
    for (unsigned part = PART_NAMES; part <= PART_DENOTATIONS; part++) {
        struct eds_section list =
            weft__eds_section(eds, weft__eds_object_section(object->index, part));
        for (size_t i = 0; i < list.count; i++) {
            const struct eds_key *key = &list.keys[i];
            int32_t sub = weft__eds_key_number(key);
            if (sub >= 0 && sub < SUB_COUNT && ((unsigned)sub < implied || object->subs[sub].line))
                list_key(eds, &object->listed[part][sub], key);
            else if (strcasecmp(key->name, "NrOfEntries") != 0)
                weft__eds_warn(eds, key->line,
                               "object %04X has no sub-index '%.20s'; it is ignored", object->index,
                               key->name);
        }
    }
}

static struct weft_entry count_entry(uint16_t index, unsigned count, uint32_t line)
{
    bool in_use = weft__counts_in_use(index);
    return (struct weft_entry){.index = index,
                               .type = WEFT_U8,
                               .access = in_use ? WEFT_RW : WEFT_RO,
                               .name = "NrOfObjects",
                               .default_value = {.present = !in_use, .raw = in_use ? 0 : count},
                               .line = line};
}

static const char *numbered_name(struct eds *eds, const char *stem, unsigned sub)
{
    char name[NAME_SIZE];
    char original[NAME_SIZE];
    if (snprintf(name, sizeof name, "%s%u", stem, sub) >= NAME_SIZE)
        return stem;
    snprintf(original, sizeof original, "%s%u", weft__dict_original(stem), sub);
    return weft__dict_keep_name(eds->dict, name, original);
}

static void read_members(struct eds *eds, struct object *object, unsigned compact_count)
{
    read_lists(eds, object, compact_count ? compact_count + 1 : 0);
    struct weft_entry pattern = {0};
    if (compact_count)
        pattern = read_entry(eds, object, object->section, 1);
    for (unsigned sub = 0; sub < SUB_COUNT; sub++) {
        if (object->subs[sub].line) {
            add_member(eds, object, read_entry(eds, object, object->subs[sub], (uint8_t)sub));
        } else if (compact_count && !sub) {
            add_member(eds, object, count_entry(object->index, compact_count, pattern.line));
        } else if (compact_count && sub <= compact_count) {
            pattern.sub = (uint8_t)sub;
            pattern.name = numbered_name(eds, object->name, sub);
            add_member(eds, object, pattern);
        }
    }
}

/* What the object is shows in its sections; ObjectType has a say only where it agrees. */
static void read_code(struct eds *eds, struct object *object, bool has_members)
{
    struct weft_constant code = weft__eds_number(eds, object->section, "ObjectType", WEFT_U8);
    bool is_simple = code.raw == WEFT_OBJECT_VAR || code.raw == WEFT_OBJECT_DOMAIN ||
                     code.raw == WEFT_OBJECT_DEFTYPE;

    object->code = has_members ? WEFT_OBJECT_RECORD : WEFT_OBJECT_VAR;
    if (weft__has_members((enum weft_object_code)code.raw) || (is_simple && !has_members))
        object->code = (enum weft_object_code)code.raw;
    else if (code.present)
        weft__eds_warn(eds, object->section.line,
                       "%04X cannot have ObjectType %u; it is taken as %s", object->index,
                       (unsigned)code.raw, has_members ? "a RECORD" : "a VAR");
}

static void check_sub_number(struct eds *eds, const struct object *object)
{
    const struct eds_key *key = weft__eds_key(object->section, "SubNumber");
    struct weft_constant stated = weft__eds_constant(eds, key, WEFT_U16);
    if (!object->sub_count)
        weft__eds_warn(eds, object->section.line, "%04X is an ARRAY or RECORD without sub-indices",
                       object->index);
    else if (key && stated.present && stated.raw != object->sub_count)
        weft__eds_warn(eds, key->line, "%04X has %s=%.20s, but %u sub-indices; all are used",
                       object->index, eds->is_xml ? key->spelling : "SubNumber", key->value,
                       object->sub_count);
}

static void read_object(struct eds *eds, uint16_t index)
{
    struct object object = {.index = index};
    object.section = weft__eds_section(eds, weft__eds_object_section(index, PART_OBJECT));
    uint32_t first_line = 0;
    for (unsigned sub = SUB_COUNT; sub-- > 0;) {
        object.subs[sub] = weft__eds_section(eds, weft__eds_object_section(index, PART_SUB + sub));
        object.sub_count += object.subs[sub].line > 0;
        first_line = object.subs[sub].line ? object.subs[sub].line : first_line;
    }
    if (!object.section.line && !object.sub_count) {
        read_lists(eds, &object, 0); /* To warn of each of their keys. */
        return;
    }
    if (!object.section.line)
        weft__eds_warn(eds, first_line, "%04X has sub-indices but no section of its own", index);
    unsigned compact =
        (unsigned)weft__eds_number(eds, object.section, "CompactSubObj", WEFT_U8).raw;
    object.name = weft__eds_text(eds, weft__eds_key(object.section, "ParameterName"));
    read_code(eds, &object, compact || object.sub_count);
    uint32_t line = object.section.line ? object.section.line : first_line;
    weft__dict_add_object(eds->dict,
                          (struct weft_dict_object){index, object.code, object.name, .line = line});
    if (!weft__has_members(object.code)) {
        read_lists(eds, &object, 1);
        add_member(eds, &object, read_entry(eds, &object, object.section, 0));
        return;
    }
    if (!compact)
        check_sub_number(eds, &object);
    read_members(eds, &object, compact);
}

static bool has_object(const struct eds *eds, unsigned index)
{
    return weft__eds_next_index(eds, index) == (int32_t)index;
}

/* Bit N of `mask` stands for sub-index N + 1. */
static void add_compact_communication(struct eds *eds, uint16_t index, unsigned mask, uint32_t line)
{
    static const struct weft_entry parameters[] = {
        {.sub = 1, .type = WEFT_U32, .name = "COB-ID"},
        {.sub = 2, .type = WEFT_U8, .name = "Transmission type"},
        {.sub = 3, .type = WEFT_U16, .name = "Inhibit time"},
        {.sub = 4, .type = WEFT_U8, .name = "Compatibility entry"},
        {.sub = 5, .type = WEFT_U16, .name = "Event timer"},
        {.sub = 6, .type = WEFT_U8, .name = "SYNC start value"},
    };
    const char *name =
        weft_is_tpdo(index) ? "TPDO communication parameter" : "RPDO communication parameter";
    weft__dict_add_object(eds->dict,
                          (struct weft_dict_object){index, WEFT_OBJECT_RECORD, .name = name});
    struct weft_entry entry = count_entry(index, 0, line);
    entry.default_value.present = false;
    weft__dict_add_entry(eds->dict, &entry);
    for (size_t i = 0; i < sizeof parameters / sizeof *parameters; i++) {
        entry = parameters[i];
        entry.index = index;
        entry.line = line;
        if (mask >> i & 1)
            weft__dict_add_entry(eds->dict, &entry);
    }
}

static void add_compact_mapping(struct eds *eds, uint16_t index, uint32_t line)
{
    const char *name = weft_is_tpdo(index) ? "TPDO mapping parameter" : "RPDO mapping parameter";
    weft__dict_add_object(eds->dict,
                          (struct weft_dict_object){index, WEFT_OBJECT_RECORD, .name = name});
    struct weft_entry entry = count_entry(index, 0, line);
    weft__dict_add_entry(eds->dict, &entry);
    entry.type = WEFT_U32;
    for (entry.sub = 1; entry.sub <= WEFT_PDO_BITS; entry.sub++) {
        entry.name = numbered_name(eds, "Application object ", entry.sub);
        weft__dict_add_entry(eds->dict, &entry);
    }
}

/* With CompactPDO, PDOs that [DeviceInfo] counts but no section describes take the free places. */
static void read_pdos(struct eds *eds, uint16_t first, const char *count_key)
{
    struct eds_section info = weft__eds_section(eds, SECTION_DEVICE_INFO);
    unsigned mask = (unsigned)weft__eds_number(eds, info, "CompactPDO", WEFT_U8).raw;
    int missing = mask ? (int)weft__eds_number(eds, info, count_key, WEFT_U16).raw : 0;
    for (unsigned number = 0; number < WEFT_PDO_COUNT; number++)
        missing -= has_object(eds, first + number);
    bool implied[WEFT_PDO_COUNT] = {false};
    for (unsigned offset = 0; offset < 2 * WEFT_PDO_COUNT; offset++) {
        uint16_t index = (uint16_t)(first + offset);
        if (has_object(eds, index)) {
            read_object(eds, index);
        } else if (offset < WEFT_PDO_COUNT && missing-- > 0) {
            implied[offset] = true;
            add_compact_communication(eds, index, mask, info.line);
        } else if (offset >= WEFT_PDO_COUNT && implied[offset - WEFT_PDO_COUNT]) {
            add_compact_mapping(eds, index, info.line);
        }
    }
}

static void read_range(struct eds *eds, uint32_t first, int32_t last)
{
    for (int32_t index = weft__eds_next_index(eds, first);
         index >= 0 && index <= last && !eds->dict->status;
         index = weft__eds_next_index(eds, (uint32_t)index + 1))
        read_object(eds, (uint16_t)index);
}

void weft__eds_read_objects(struct eds *eds)
{
    read_range(eds, 0, WEFT_INDEX_RPDO - 1);
    read_pdos(eds, WEFT_INDEX_RPDO, "NrOfRXPDO");
    read_pdos(eds, WEFT_INDEX_TPDO, "NrOfTXPDO");
    read_range(eds, WEFT_INDEX_PDO_END, UINT16_MAX);
}
