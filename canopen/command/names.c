#include "names.h"

#include <linux/can/error.h>
#include <stddef.h>

#include <weft/nmt.h>

const struct name nmt_commands[] = {
    {WEFT_NMT_START, "start"},           {WEFT_NMT_STOP, "stop"},
    {WEFT_NMT_PREOP, "preop"},           {WEFT_NMT_RESET, "reset"},
    {WEFT_NMT_RESET_COMM, "reset-comm"}, {0, NULL},
};

const struct name lss_commands[] = {
    {0x04, "switch-global"},
    {0x11, "set-node-id"},
    {0x13, "set-bit-timing"},
    {0x15, "activate-bit-timing"},
    {0x17, "store"},
    {0x40, "select-vendor"},
    {0x41, "select-product"},
    {0x42, "select-revision"},
    {0x43, "select-serial"},
    {0x44, "selected"},
    {0x46, "identify-vendor"},
    {0x47, "identify-product"},
    {0x48, "identify-revision-low"},
    {0x49, "identify-revision-high"},
    {0x4A, "identify-serial-low"},
    {0x4B, "identify-serial-high"},
    {0x4C, "identify-unconfigured"},
    {0x4F, "identified"},
    {0x50, "identified-unconfigured"},
    {0x51, "fastscan"},
    {0x5A, "inquire-vendor"},
    {0x5B, "inquire-product"},
    {0x5C, "inquire-revision"},
    {0x5D, "inquire-serial"},
    {0x5E, "inquire-node-id"},
    {0, NULL},
};

/* The gravest first. */
const struct name error_frame_classes[] = {
    {CAN_ERR_BUSOFF, "bus-off"},           {CAN_ERR_RESTARTED, "restarted"},
    {CAN_ERR_ACK, "no-acknowledge"},       {CAN_ERR_TRX, "transceiver"},
    {CAN_ERR_CRTL, "controller"},          {CAN_ERR_PROT, "protocol"},
    {CAN_ERR_BUSERROR, "bus-error"},       {CAN_ERR_TX_TIMEOUT, "transmit-timeout"},
    {CAN_ERR_LOSTARB, "lost-arbitration"}, {0, NULL},
};

static const struct name emergencies[] = {
    {0x0000, "error reset"},
    {0x1000, "generic error"},
    {0x2000, "current"},
    {0x2100, "input current"},
    {0x2200, "current inside the device"},
    {0x2300, "output current"},
    {0x3000, "voltage"},
    {0x3100, "mains voltage"},
    {0x3200, "voltage inside the device"},
    {0x3300, "output voltage"},
    {0x4000, "temperature"},
    {0x4100, "ambient temperature"},
    {0x4200, "device temperature"},
    {0x5000, "hardware"},
    {0x6000, "software"},
    {0x6100, "internal software"},
    {0x6200, "user software"},
    {0x6300, "data set"},
    {0x7000, "additional modules"},
    {0x8000, "monitoring"},
    {0x8100, "communication"},
    {0x8110, "CAN overrun"},
    {0x8120, "CAN error-passive"},
    {0x8130, "heartbeat or life guard error"},
    {0x8140, "recovered from bus-off"},
    {0x8150, "CAN identifier collision"},
    {0x8200, "protocol error"},
    {0x8210, "PDO too short"},
    {0x8220, "PDO too long"},
    {0x8230, "MPDO destination unavailable"},
    {0x8240, "unexpected SYNC length"},
    {0x8250, "RPDO timeout"},
    {0x9000, "external error"},
    {0xF000, "additional functions"},
    {0xFF00, "device-specific"},
    {0, NULL},
};

const char *name_of(const struct name *table, uint32_t code)
{
    while (table->text && table->code != code)
        table++;
    return table->text;
}

const char *emergency_name(uint16_t code)
{
    const char *name = name_of(emergencies, code);
    if (!name)
        name = name_of(emergencies, code & 0xFF00U);
    return name || code < 0x1000 ? name : name_of(emergencies, code & 0xF000U);
}
