/* Words for the codes that a decoder meets. */
#include <linux/can/error.h>
#include <stdio.h>
#include <string.h>

#include <weft/alloc.h>

#include "canopen/trace/decoder.h"
#include "canopen/wire/lss_frame.h"

/* A table ends with a NULL text. */
struct name {
    uint32_t code;
    const char *text;
};

static const struct name lss_commands[] = {
    {LSS_SWITCH_GLOBAL, "switch-global"},
    {LSS_SET_NODE_ID, "set-node-id"},
    {LSS_SET_BIT_TIMING, "set-bit-timing"},
    {LSS_ACTIVATE_BIT_TIMING, "activate-bit-timing"},
    {LSS_STORE, "store"},
    {LSS_SELECT, "select-vendor"},
    {LSS_SELECT + 1, "select-product"},
    {LSS_SELECT + 2, "select-revision"},
    {LSS_SELECT + 3, "select-serial"},
    {LSS_SELECTED, "selected"},
    {LSS_IDENTIFY, "identify-vendor"},
    {LSS_IDENTIFY + 1, "identify-product"},
    {LSS_IDENTIFY + 2, "identify-revision-low"},
    {LSS_IDENTIFY + 3, "identify-revision-high"},
    {LSS_IDENTIFY + 4, "identify-serial-low"},
    {LSS_IDENTIFY + 5, "identify-serial-high"},
    {LSS_IDENTIFY_UNCONFIGURED, "identify-unconfigured"},
    {LSS_IDENTIFIED, "identified"},
    {LSS_IDENTIFIED_UNCONFIGURED, "identified-unconfigured"},
    {LSS_FASTSCAN, "fastscan"},
    {LSS_INQUIRE, "inquire-vendor"},
    {LSS_INQUIRE + 1, "inquire-product"},
    {LSS_INQUIRE + 2, "inquire-revision"},
    {LSS_INQUIRE + 3, "inquire-serial"},
    {LSS_INQUIRE_NODE_ID, "inquire-node-id"},
    {0, NULL},
};

/* By the bits of an error frame's identifier, the gravest first. */
static const struct name error_frame_classes[] = {
    {CAN_ERR_BUSOFF, "bus-off"},           {CAN_ERR_RESTARTED, "restarted"},
    {CAN_ERR_ACK, "no-acknowledge"},       {CAN_ERR_TRX, "transceiver"},
    {CAN_ERR_CRTL, "controller"},          {CAN_ERR_PROT, "protocol"},
    {CAN_ERR_BUSERROR, "bus-error"},       {CAN_ERR_TX_TIMEOUT, "transmit-timeout"},
    {CAN_ERR_LOSTARB, "lost-arbitration"}, {0, NULL},
};

static const char *name_of(const struct name *table, uint32_t code)
{
    while (table->text && table->code != code)
        table++;
    return table->text;
}

const char *weft__lss_command_name(uint8_t command)
{
    return name_of(lss_commands, command);
}

const char *weft__error_frame_class(uint32_t id)
{
    const struct name *row = error_frame_classes;
    while (row->text && !(id & row->code))
        row++;
    return row->text;
}

const char *weft_record_name(enum weft_record_kind service)
{
    static const char *const names[] = {"unknown", "nmt", "sync",      "time",  "emcy", "tpdo",
                                        "rpdo",    "sdo", "heartbeat", "guard", "lss",  "error"};
    return names[service <= WEFT_RECORD_ERROR ? service : WEFT_RECORD_UNKNOWN];
}

char *weft_entry_name(const struct weft_dict *dict, const struct weft_entry *entry)
{
    const char *object = entry->sub ? weft_dict_find_object(dict, entry->index)->name : "";
    if (entry->denotation || !*object || !*entry->name)
        return weft_strdup(entry->denotation ? entry->denotation : entry->name);
    size_t size = strlen(object) + strlen(entry->name) + sizeof ".";
    char *name = weft_alloc(size);
    if (name)
        snprintf(name, size, "%s.%s", object, entry->name);
    return name;
}
