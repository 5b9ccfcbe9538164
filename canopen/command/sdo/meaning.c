#include "meaning.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <weft/axis.h>
#include <weft/indices.h>
#include <weft/nmt.h>

enum { DRIVE_PROFILE = 402, END_OF_SDO_CHANNELS = 0x1300 };
enum { END_OF_AXES = WEFT_INDEX_PROFILE + WEFT_402_MAX_AXES * WEFT_402_AXIS_STEP };

static WEFT_PRINTF(2, 3) void say(struct meaning *meaning, const char *format, ...)
{
    char part[sizeof meaning->text];
    va_list args;
    va_start(args, format);
    vsnprintf(part, sizeof part, format, args);
    va_end(args);
    size_t used = strlen(meaning->text);
    snprintf(meaning->text + used, sizeof meaning->text - used, "%s%s", used ? ", " : "", part);
}

static void say_bits(struct meaning *meaning, uint32_t value, const char *const names[16])
{
    for (unsigned bit = 0; bit < 16; bit++)
        if (value >> bit & 1 && names[bit])
            say(meaning, "%s", names[bit]);
}

static void say_error_code(struct meaning *meaning, uint32_t code)
{
    const char *name = (uint16_t)code ? weft_emcy_name((uint16_t)code) : NULL;
    if (name)
        say(meaning, "%s", name);
}

static void say_identifier(struct meaning *meaning, uint32_t cob_id)
{
    uint32_t id = weft_cob_frame_id(cob_id) & WEFT_ID_MASK;
    say(meaning, cob_id & WEFT_COB_EXTENDED ? "29-bit identifier 0x%08X" : "identifier 0x%03X", id);
}

static void say_cob_id(struct meaning *meaning, uint32_t cob_id)
{
    say_identifier(meaning, cob_id);
    say(meaning, cob_id & WEFT_COB_INVALID ? "disabled" : "enabled");
}

static void say_mapped(struct meaning *meaning, const struct weft_dict *dict, uint32_t word)
{
    struct weft_mapped mapped = weft_mapped_by(word);
    const struct weft_entry *entry = dict ? weft_dict_find(dict, mapped.index, mapped.sub) : NULL;
    if (!word)
        say(meaning, "empty");
    else if (weft_type_info(mapped.index))
        say(meaning, "gap of %u bits", mapped.bits);
    else
        say(meaning, "%04X:%02X%s%.160s, %u bits", mapped.index, mapped.sub, entry ? " " : "",
            entry ? entry->name : "", mapped.bits);
}

static void say_transmission(struct meaning *meaning, uint16_t index, uint32_t type)
{
    if (type <= WEFT_PDO_SYNC_MAX && !weft_is_tpdo(index))
        say(meaning, "acts at the next SYNC");
    else if (type == WEFT_PDO_SYNC_ACYCLIC)
        say(meaning, "at the SYNC after an event");
    else if (type <= WEFT_PDO_SYNC_MAX)
        say(meaning, type == 1 ? "at every SYNC" : "every %u SYNCs", type);
    else if (type >= WEFT_PDO_EVENT_VENDOR)
        say(meaning, "event-driven");
    else
        say(meaning, type >= WEFT_PDO_RTR_SYNC && weft_is_tpdo(index) ? "on request" : "reserved");
}

/* Each of these three returns whether the number is a pattern of bits. */

static bool explain_pdo(struct meaning *meaning, const struct weft_dict *dict, uint16_t index,
                        uint8_t sub, uint32_t value)
{
    if (index & WEFT_PDO_TO_MAPPING) {
        if (sub)
            say_mapped(meaning, dict, value);
        return sub;
    }
    if (sub == WEFT_SUB_COB_ID)
        say_cob_id(meaning, value);
    if (sub == WEFT_SUB_COB_ID && weft_is_tpdo(index) && value & WEFT_COB_BIT_30)
        say(meaning, "no RTR");
    if (sub == WEFT_SUB_TRANSMISSION)
        say_transmission(meaning, index, value);
    return sub == WEFT_SUB_COB_ID;
}

static bool explain_communication(struct meaning *meaning, uint16_t index, uint8_t sub,
                                  uint32_t value)
{
    static const char *const errors[16] = {"generic",       "current", "voltage", "temperature",
                                           "communication", "profile", "bit 6",   "vendor's"};
    bool is_sdo_channel = index >= WEFT_INDEX_SDO_SERVER && index < END_OF_SDO_CHANNELS;
    if (index == WEFT_INDEX_EMCY_COB_ID || (index == WEFT_INDEX_EMCY_CONSUMERS && sub) ||
        (is_sdo_channel && (sub == 1 || sub == 2))) {
        say_cob_id(meaning, value);
        return true;
    }
    switch (index) {
    case WEFT_INDEX_DEVICE_TYPE:
        if ((uint16_t)value)
            say(meaning, "CiA %u", (uint16_t)value);
        return true;
    case WEFT_INDEX_ERROR_REGISTER:
        say_bits(meaning, value, errors);
        return true;
    case WEFT_INDEX_ERROR_HISTORY:
        say_error_code(meaning, sub ? value : 0);
        return sub;
    case WEFT_INDEX_SYNC_COB_ID:
    case WEFT_INDEX_TIME_COB_ID:
        say_identifier(meaning, value);
        if (value & WEFT_COB_BIT_30)
            say(meaning, "producer");
        if (value & WEFT_COB_INVALID && index == WEFT_INDEX_TIME_COB_ID)
            say(meaning, "consumer");
        return true;
    case WEFT_INDEX_HEARTBEAT_CONSUMERS:
        if (sub && (uint8_t)(value >> 16) && (uint16_t)value)
            say(meaning, "node %u, %u ms", (uint8_t)(value >> 16), (uint16_t)value);
        return sub;
    default:
        return index == WEFT_INDEX_IDENTITY && sub;
    }
}

static bool explain_drive(struct meaning *meaning, unsigned index, uint32_t value)
{
    /* What bits 12 and 13 say depends on the mode, and 8, 14 and 15 are the vendor's. */
    static const char *const status[16] = {
        [4] = "voltage enabled", [7] = "warning",       [8] = "bit 8",   [9] = "remote",
        [10] = "target reached", [11] = "limit active", [12] = "bit 12", [13] = "bit 13",
        [14] = "bit 14",         [15] = "bit 15"};
    switch (index) {
    case WEFT_402_STATUSWORD:
        say(meaning, "%s", weft_axis_state_name(weft_402_state_of((uint16_t)value)));
        say_bits(meaning, value, status);
        return true;
    case WEFT_402_ERROR_CODE:
        say_error_code(meaning, value);
        return true;
    case WEFT_402_MODE:
    case WEFT_402_MODE_DISPLAY:
        say(meaning, "%s", weft_mode_name((enum weft_402_mode)(int8_t)value));
        return false;
    case WEFT_402_SUPPORTED_MODES:
        for (int mode = WEFT_MODE_PP; mode <= WEFT_MODE_CST; mode++)
            if (value & weft_402_mode_bit(mode) && *weft_mode_name(mode))
                say(meaning, "%s", weft_mode_name(mode));
        return true;
    default:
        return index == WEFT_402_CONTROLWORD;
    }
}

/* A file may leave the profile out, and a drive with terminals may name only theirs. */
static bool may_be_drive(const struct weft_dict *dict)
{
    if (!dict || weft_dict_find(dict, WEFT_402_MODE, 0))
        return true;
    const struct weft_entry *type = weft_dict_find(dict, WEFT_INDEX_DEVICE_TYPE, 0);
    return type && (uint16_t)type->initial.raw == DRIVE_PROFILE;
}

struct meaning meaning_of(const struct weft_dict *dict, uint16_t index, uint8_t sub, uint32_t value)
{
    struct meaning meaning = {0};
    if (index >= WEFT_INDEX_RPDO && index < WEFT_INDEX_PDO_END)
        meaning.is_bits = explain_pdo(&meaning, dict, index, sub, value);
    else if (index < WEFT_INDEX_MANUFACTURER)
        meaning.is_bits = explain_communication(&meaning, index, sub, value);
    else if (index >= WEFT_INDEX_PROFILE && index < END_OF_AXES && !sub && may_be_drive(dict))
        meaning.is_bits =
            explain_drive(&meaning, WEFT_INDEX_PROFILE + index % WEFT_402_AXIS_STEP, value);
    return meaning;
}
