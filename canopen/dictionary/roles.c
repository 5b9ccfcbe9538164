#include "canopen/dictionary/roles.h"

#include <ctype.h>
#include <string.h>

#include <weft/indices.h>

enum {
    ANY_PROFILE = 0,
    PROFILE_IO = 401,
    PROFILE_DRIVE = 402,
    PROFILE_ENCODER = 406,
    PROFILE_END = 0xA000,
    LOGICAL_DEVICE_SIZE = 0x800, /* The second axis has its controlword at 6840. */
    INDEX_CONTROLWORD = 0x6040,
    INDEX_LOGICAL_TYPE = 0x67FF,
    NAME_SIZE = 256,
};

/* Which entries of an object a rule is about. */
enum part { WHOLE, VARIABLE, MEMBERS, FIRST_MEMBER };

static const struct rule {
    uint16_t first;
    uint16_t last;
    enum part part;
    unsigned profile;
    enum role role;
} rules[] = {
    {0x1000, 0x1000, WHOLE, ANY_PROFILE, ROLE_IDENTITY}, /* Device type. */
    {0x1003, 0x1003, WHOLE, ANY_PROFILE, ROLE_COMMAND},  /* Clears the error history. */
    {0x1008, 0x100A, WHOLE, ANY_PROFILE, ROLE_IDENTITY}, /* Name and versions. */
    {0x1010, 0x1011, WHOLE, ANY_PROFILE, ROLE_COMMAND},  /* Save and restore. */
    {0x1018, 0x1018, WHOLE, ANY_PROFILE, ROLE_IDENTITY},
    {0x1023, 0x1026, WHOLE, ANY_PROFILE, ROLE_COMMAND},       /* Operating system commands. */
    {0x1200, 0x1200, WHOLE, ANY_PROFILE, ROLE_ADDRESS},       /* The default SDO server. */
    {0x1F50, 0x1F57, WHOLE, ANY_PROFILE, ROLE_COMMAND},       /* Program download. */
    {0x1F82, 0x1F82, WHOLE, ANY_PROFILE, ROLE_COMMAND},       /* Request NMT. */
    {0x6003, 0x6003, VARIABLE, ANY_PROFILE, ROLE_PRESET},     /* An encoder's preset, */
    {0x6010, 0x6010, MEMBERS, PROFILE_ENCODER, ROLE_PRESET},  /* those of its channels, */
    {0x6509, 0x6509, VARIABLE, PROFILE_ENCODER, ROLE_PRESET}, /* and the offset that it has made. */
    {0x607C, 0x607C, VARIABLE, ANY_PROFILE, ROLE_CALIBRATION}, /* Home offset. */
    {0x6040, 0x6040, VARIABLE, PROFILE_DRIVE, ROLE_SETPOINT},  /* Controlword. */
    {0x6042, 0x6042, VARIABLE, PROFILE_DRIVE, ROLE_SETPOINT},  /* Target velocity of vl mode. */
    {0x6071, 0x6071, VARIABLE, PROFILE_DRIVE, ROLE_SETPOINT},  /* Target torque. */
    {0x607A, 0x607A, VARIABLE, PROFILE_DRIVE, ROLE_SETPOINT},  /* Target position. */
    {0x60B0, 0x60B2, VARIABLE, PROFILE_DRIVE, ROLE_SETPOINT},  /* Offsets added to the targets. */
    {0x60C1, 0x60C1, MEMBERS, PROFILE_DRIVE, ROLE_SETPOINT},   /* Interpolation data. */
    {0x60FE, 0x60FE, FIRST_MEMBER, PROFILE_DRIVE, ROLE_SETPOINT}, /* Outputs; 02 is their mask. */
    {0x60FF, 0x60FF, VARIABLE, PROFILE_DRIVE, ROLE_SETPOINT},     /* Target velocity. */
    {0x6200, 0x6200, MEMBERS, PROFILE_IO, ROLE_SETPOINT},     /* Digital outputs, 8 at a time, */
    {0x6220, 0x6227, MEMBERS, PROFILE_IO, ROLE_SETPOINT},     /* singly, */
    {0x6300, 0x6300, MEMBERS, PROFILE_IO, ROLE_SETPOINT},     /* 16 */
    {0x6320, 0x6320, MEMBERS, PROFILE_IO, ROLE_SETPOINT},     /* and 32 at a time. */
    {0x6410, 0x6414, MEMBERS, PROFILE_IO, ROLE_SETPOINT},     /* Analog outputs. */
    {0x1001, 0x1002, WHOLE, ANY_PROFILE, ROLE_MEASURED},      /* Error and status registers. */
    {0x1013, 0x1013, WHOLE, ANY_PROFILE, ROLE_MEASURED},      /* Time stamp. */
    {0x603F, 0x603F, VARIABLE, PROFILE_DRIVE, ROLE_MEASURED}, /* Error code. */
    {0x6041, 0x6041, VARIABLE, PROFILE_DRIVE, ROLE_MEASURED}, /* Statusword. */
    {0x6043, 0x6044, VARIABLE, PROFILE_DRIVE, ROLE_MEASURED}, /* Velocities of vl mode. */
    {0x6061, 0x6064, VARIABLE, PROFILE_DRIVE, ROLE_MEASURED}, /* Mode display and positions. */
    {0x6069, 0x6069, VARIABLE, PROFILE_DRIVE, ROLE_MEASURED}, /* Velocities. */
    {0x606B, 0x606C, VARIABLE, PROFILE_DRIVE, ROLE_MEASURED},
    {0x6074, 0x6074, VARIABLE, PROFILE_DRIVE, ROLE_MEASURED}, /* Torques, current and voltage. */
    {0x6077, 0x6079, VARIABLE, PROFILE_DRIVE, ROLE_MEASURED},
    {0x60F4, 0x60F4, VARIABLE, PROFILE_DRIVE, ROLE_MEASURED}, /* Following error. */
    {0x60FD, 0x60FD, VARIABLE, PROFILE_DRIVE, ROLE_MEASURED}, /* Inputs. */
    {0x6000, 0x6000, MEMBERS, PROFILE_IO, ROLE_MEASURED},     /* Digital inputs. */
    {0x6020, 0x6027, MEMBERS, PROFILE_IO, ROLE_MEASURED},
    {0x6100, 0x6100, MEMBERS, PROFILE_IO, ROLE_MEASURED},
    {0x6120, 0x6120, MEMBERS, PROFILE_IO, ROLE_MEASURED},
    {0x6400, 0x6404, MEMBERS, PROFILE_IO, ROLE_MEASURED}, /* Analog inputs. */
};

/* Vendors' objects have no fixed indices. These are parts of their names, as `squeeze` leaves them.
 */
static const char *const address_words[] = {"nodeid", "nodeaddr", "nodenumber", "canaddr",
                                            "baud",   "bitrate",  "bittiming",  NULL};
static const char *const other_interfaces[] = {"rs232", "rs485", "uart", "serial", "modbus", NULL};
static const char *const calibration_words[] = {
    "homeoffset",       "homingoffset",      "absolutehome",          "absolutepositionoffset",
    "calibration",      "commutationoffset", "commutationangle",      "encoderoffset",
    "encoderalignment", "phieoffset",        "encodersettingsoffset", NULL};
static const char *const command_words[] = {
    "saveall", "storeall", "restoreall", "restoredefault", "rebootcommand", "enterbootmode", NULL};
/* How far homing travels, and which sensor gives the commutation angle, hold for a spare too. */
static const char *const design_words[] = {"distance", "source", NULL};
/* These must end the name, since a "target position window" is a parameter. */
static const char *const setpoint_endings[] = {
    "controlword",         "targetposition",  "targetvelocity",
    "targettorque",        "targetvoltage",   "modesettingvalue",
    "demandvalue",         "fastreference",   "setactualposition",
    "actualmotorposition", "pdicommand",      "macrocommand",
    "firmwarecommand",     "nanojcontrol",    "resetdevice",
    "startbraketest",      "onlinereference", NULL};
static const char *const measured_endings[] = {"statusword", "actualvalue", NULL};
/* Calibration that the node carries out when it is written to, from what it measures then. */
static const char *const preset_words[] = {"presetvalue", "presetposition", "setzero",
                                           "autozero",    "autotare",       "autocalib",
                                           "calibrate",   "startcalib",     NULL};
static const char *const preset_endings[] = {"preset", "sethomeposition", "calibrationstart",
                                             "teachin", NULL};
static const char *const order_endings[] = {"command", "cmd", "reset", NULL};
static const char *const process_words[] = {"output",  "digitalout",  "target", "control",
                                            "command", "feedforward", NULL};
/* Vendors let RPDOs map gains and limits too. A word that is missing here errs on the safe side. */
static const char *const setting_words[] = {
    "param",        "config",  "setting",    "motordata", "gain",       "limit",    "threshold",
    "window",       "time",    "delay",      "polarity",  "mask",       "invert",   "routing",
    "select",       "factor",  "resolution", "filter",    "protection", "feedback", "homing",
    "homeposition", "stepper", "function",   "source",    "modeof",     NULL};

static bool is_part(const struct weft_dict_object *object, uint8_t sub, enum part part)
{
    switch (part) {
    case VARIABLE:
        return object->entry_count == 1;
    case MEMBERS:
        return sub > 0;
    case FIRST_MEMBER:
        return sub == 1;
    default:
        return true;
    }
}

/* Of the logical device at 6000 + `offset`. Many files of drives give no device type, or a wrong
 * one. */
static unsigned profile_of(const struct weft_dict *dict, unsigned offset)
{
    const struct weft_entry *control =
        weft_dict_find(dict, (uint16_t)(INDEX_CONTROLWORD + offset), 0);
    if (control && control->size == sizeof(uint16_t))
        return PROFILE_DRIVE;
    const struct weft_entry *type =
        weft_dict_find(dict, (uint16_t)(INDEX_LOGICAL_TYPE + offset), 0);
    if (!type || !type->size || !(uint16_t)type->initial.raw)
        type = weft_dict_find(dict, WEFT_INDEX_DEVICE_TYPE, 0);
    return type && type->size ? (uint16_t)type->initial.raw : 0;
}

/* Appends the letters and digits of `name` in lower case: "Node-ID" and "Node_Id" become one. */
static void squeeze(char text[NAME_SIZE], const char *name)
{
    size_t length = strlen(text);
    for (; name && *name && length < NAME_SIZE - 1; name++)
        if (isalnum((unsigned char)*name))
            text[length++] = (char)(*name | ('a' ^ 'A'));
    text[length] = '\0';
}

static bool has_any(const char *text, const char *const *words)
{
    while (*words && !strstr(text, *words))
        words++;
    return *words;
}

static bool ends_with(const char *text, const char *word)
{
    size_t length = strlen(text);
    return strlen(word) <= length && !strcmp(text + length - strlen(word), word);
}

static bool ends_with_any(const char *text, const char *const *words)
{
    while (*words && !ends_with(text, *words))
        words++;
    return *words;
}

/*
 * A file does not tell commands and outputs from parameters, but it says what an RPDO can carry.
 * Such an entry is in doubt if its access is that of a process output (rww) or it is named like
 * one, unless it is named as a setting. `name` is the object's and the entry's.
 */
static bool may_be_setpoint(const struct weft_dict_object *object, const struct weft_entry *entry,
                            const char *name)
{
    char own[NAME_SIZE] = "";
    char whole[NAME_SIZE] = "";
    squeeze(own, entry->name);
    squeeze(whole, object->name);
    if (ends_with_any(own, order_endings) || ends_with_any(whole, order_endings))
        return true;
    if (has_any(own, setting_words))
        return false;
    if (!entry->mappable || entry->access == WEFT_RWR)
        return ends_with(whole, "outputs") && strstr(own, "output");
    if (has_any(name, setting_words))
        return strstr(own, "output") || strstr(own, "target");
    return entry->access == WEFT_RWW || has_any(name, process_words);
}

static bool is_named_as_preset(const char *name)
{
    return has_any(name, preset_words) || ends_with_any(name, preset_endings);
}

static enum role role_by_name(const struct weft_dict_object *object, const struct weft_entry *entry)
{
    char name[NAME_SIZE] = "";
    squeeze(name, object->name);
    if (object->entry_count > 1)
        squeeze(name, entry->name);
    bool is_count = !entry->sub && object->entry_count > 1;
    if (entry->index >= WEFT_INDEX_PROFILE) /* Inclinometers and transducers have presets too. */
        return !is_count && is_named_as_preset(name) ? ROLE_PRESET : ROLE_PARAMETER;
    if (has_any(name, address_words) && (strstr(name, "can") || !has_any(name, other_interfaces)))
        return ROLE_ADDRESS;
    if (has_any(name, command_words))
        return ROLE_COMMAND;
    if (ends_with_any(name, setpoint_endings))
        return ROLE_VENDOR_SETPOINT;
    if (ends_with_any(name, measured_endings))
        return ROLE_MEASURED;
    if (!is_count && is_named_as_preset(name))
        return ROLE_PRESET;
    if (!is_count && may_be_setpoint(object, entry, name))
        return ROLE_MAYBE_SETPOINT;
    return has_any(name, calibration_words) && !has_any(name, design_words) ? ROLE_CALIBRATION
                                                                            : ROLE_PARAMETER;
}

/* From an index to the same object of the first logical device. */
static unsigned offset_of(uint16_t index)
{
    bool in_profile = index >= WEFT_INDEX_PROFILE && index < PROFILE_END;
    return in_profile ? (index - (unsigned)WEFT_INDEX_PROFILE) & ~(LOGICAL_DEVICE_SIZE - 1U) : 0;
}

/* The rules have all of CiA 402's setpoints. Nanotec's submode chooses open or closed loop. */
bool weft__is_drive_setting(const struct weft_dict *dict, const struct weft_entry *entry)
{
    unsigned offset = offset_of(entry->index);
    char name[NAME_SIZE] = "";
    squeeze(name, entry->name);
    if (profile_of(dict, offset) != PROFILE_DRIVE)
        return false;
    return (entry->index >= WEFT_INDEX_PROFILE && entry->index < PROFILE_END) ||
           strstr(name, "submodeselect");
}

enum role weft__role_of(const struct weft_dict *dict, const struct weft_entry *entry)
{
    const struct weft_dict_object *object = weft_dict_find_object(dict, entry->index);
    if (entry->index >= WEFT_INDEX_MANUFACTURER && entry->index < WEFT_INDEX_PROFILE)
        return role_by_name(object, entry);
    unsigned offset = offset_of(entry->index);
    unsigned index = entry->index - offset;
    for (const struct rule *rule = rules; rule < rules + sizeof rules / sizeof *rules; rule++) {
        if (index >= rule->first && index <= rule->last &&
            is_part(object, entry->sub, rule->part) &&
            (rule->profile == ANY_PROFILE || rule->profile == profile_of(dict, offset)))
            return rule->role;
    }
    return entry->index >= WEFT_INDEX_PROFILE ? role_by_name(object, entry) : ROLE_PARAMETER;
}
