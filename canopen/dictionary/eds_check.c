/* Warnings where an EDS's lists and counts disagree with the objects that it describes. */
#include "canopen/dictionary/eds.h"

static void check_list(struct eds *eds, struct eds_section list, uint8_t *listed)
{
    unsigned count = 0;
    for (size_t i = 0; i < list.count; i++) {
        const struct eds_key *key = &list.keys[i];
        if (weft__eds_key_number(key) < 0)
            continue;
        count++;
        struct weft_constant number = weft__eds_constant(eds, key, WEFT_U16);
        uint16_t index = (uint16_t)number.raw;
        if (!number.present)
            continue;
        if (listed[index / 8] >> index % 8 & 1)
            weft__eds_warn(eds, key->line, "%04X is listed twice", index);
        else if (!weft_dict_find(eds->dict, index, 0))
            weft__eds_warn(eds, key->line, "%04X is listed but has no section; it is left out",
                           index);
        listed[index / 8] |= (uint8_t)(1U << index % 8);
    }
    const struct eds_key *key = weft__eds_key(list, "SupportedObjects");
    struct weft_constant stated = weft__eds_constant(eds, key, WEFT_U16);
    if (key && stated.present && stated.raw != count)
        weft__eds_warn(eds, key->line, "SupportedObjects=%.20s, but the list has %u", key->value,
                       count);
}

static void check_lists(struct eds *eds)
{
    uint8_t listed[(UINT16_MAX + 1) / 8] = {0};
    bool any = false;
    for (uint32_t id = SECTION_MANDATORY; id <= SECTION_MANUFACTURER; id++) {
        struct eds_section list = weft__eds_section(eds, id);
        check_list(eds, list, listed);
        any |= list.line > 0;
    }
    for (size_t i = 0; any && i < eds->dict->object_count; i++) {
        uint16_t index = eds->dict->objects[i].index;
        struct eds_section section =
            weft__eds_section(eds, weft__eds_object_section(index, PART_OBJECT));
        uint32_t line = section.is_added ? 0 : section.line;
        if (line && index >= WEFT_INDEX_DEVICE_TYPE && !(listed[index / 8] >> index % 8 & 1))
            weft__eds_warn(eds, line, "%04X is in no object list; it is used all the same", index);
    }
}

static void check_pdo_count(struct eds *eds, uint16_t first, const char *name)
{
    unsigned count = weft__dict_pdo_count(eds->dict, first);
    const struct eds_key *key = weft__eds_key(weft__eds_section(eds, SECTION_DEVICE_INFO), name);
    struct weft_constant stated = weft__eds_constant(eds, key, WEFT_U16);
    if (key && stated.present && stated.raw != count)
        weft__eds_warn(eds, key->line, "%s=%.20s, but the file describes %u",
                       eds->is_xml ? key->spelling : name, key->value, count);
}

void weft__eds_check(struct eds *eds)
{
    check_lists(eds);
    check_pdo_count(eds, WEFT_INDEX_RPDO, "NrOfRXPDO");
    check_pdo_count(eds, WEFT_INDEX_TPDO, "NrOfTXPDO");
}
