/* What an entry is for, by CiA 301, the device profiles and vendors' names. */
#ifndef WEFT_CANOPEN_DICTIONARY_ROLES_H
#define WEFT_CANOPEN_DICTIONARY_ROLES_H

#include <weft/dict.h>

enum role {
    ROLE_PARAMETER,
    ROLE_IDENTITY,
    ROLE_COMMAND,         /* Writing it makes the node do something, such as save or erase. */
    ROLE_SETPOINT,        /* A profile's control word, target or output. */
    ROLE_ADDRESS,         /* A vendor's object for the node-ID or the CAN bit rate. */
    ROLE_CALIBRATION,     /* It is true of one unit only, as a home offset is. */
    ROLE_VENDOR_SETPOINT, /* A control word, target or trigger that only its name gives away. */
    ROLE_MAYBE_SETPOINT,  /* A vendor's entry that its file lets pass for an output or a command. */
    ROLE_PRESET, /* Writing it calibrates the unit, by where it stands or what it measures then. */
    ROLE_MEASURED, /* The node sets it itself, whatever access its file allows. */
};

enum role weft__role_of(const struct weft_dict *dict, const struct weft_entry *entry);

/* Whether an entry of ROLE_PARAMETER is known to set a drive up, rather than to command it. */
bool weft__is_drive_setting(const struct weft_dict *dict, const struct weft_entry *entry);

#endif
