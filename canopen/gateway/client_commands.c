/* Commands that touch no bus: a client's own settings, and information. */
#include <inttypes.h>

#include "canopen/gateway/lines.h"
#include "canopen/gateway/scan.h"

enum setting {
    SET_NETWORK,
    SET_NODE,
    SET_SDO_TIMEOUT,
    SET_SDO_BLOCK,
    SET_COMMAND_TIMEOUT,
    SET_COMMAND_SIZE,
    SET_NOTICES,
    SET_BOOT_UP_NOTICES,
};

static void parse_number(struct request *request)
{
    request->numbers[0] = weft__scan_number(request, "a number", 0, UINT32_MAX);
}

static void parse_timeout(struct request *request)
{
    request->numbers[0] = weft__scan_number(request, "a time in ms", 0, UINT16_MAX);
}

static void parse_switch(struct request *request)
{
    if (weft__scan_match(request, "e[nable]"))
        request->numbers[0] = 1;
    else if (!weft__scan_match(request, "d[isable]"))
        request->numbers[0] = weft__scan_number(request, "a number", 0, 1);
}

static void apply_setting(struct request *request)
{
    struct settings *settings = request->settings;
    uint32_t number = request->numbers[0];
    size_t nets = request->gateway->net_count;
    switch ((enum setting)request->command->variant) {
    case SET_NETWORK:
        if (number < 1 || number > nets)
            weft__request_fail(request, ERROR_NET, "the networks are 1 to %zu", nets);
        else
            settings->net = number;
        break;
    case SET_NODE:
        if (number < 1 || number > WEFT_MAX_NODE_ID) {
            weft__request_fail(request, ERROR_NODE, "node-IDs are 1 to %d", WEFT_MAX_NODE_ID);
        } else {
            settings->node = (uint8_t)number;
            settings->node_net = request->net;
        }
        break;
    case SET_SDO_TIMEOUT:
        settings->sdo_timeout_ms = number;
        break;
    case SET_SDO_BLOCK:
        settings->sdo_block = number;
        break;
    case SET_COMMAND_TIMEOUT:
        settings->command_timeout_ms = number;
        break;
    case SET_COMMAND_SIZE:
        if (number > MAX_LINE)
            weft__request_fail(request, ERROR_MEMORY, "a line has at most %d bytes", MAX_LINE);
        break;
    case SET_NOTICES:
        settings->no_notices = !number;
        break;
    case SET_BOOT_UP_NOTICES:
        settings->no_boot_up_notices = !number;
        break;
    }
}

/* The master's identity, gateway class 3 (a manager), and the versions of CiA 309-1 and 309-3. */
static void print_version(struct request *request)
{
    const struct weft_master_config *master = &weft_master_config(request->net->master)->master;
    weft__request_print(request, "%" PRIu32 " %" PRIu32 " %" PRIu32 ".%" PRIu32 " %" PRIu32,
                        master->vendor_id, master->product_code, master->revision_number >> 16,
                        master->revision_number & UINT16_MAX, master->serial_number);
    weft__request_print(request, " 3 2.0 2.1");
}

static void skip_topic(struct request *request)
{
    if (!weft__scan_at_end(request))
        weft__scan_word(request, "a topic");
}

static void print_help(struct request *request)
{
    weft__request_remark(request, "A request is a number in brackets, then one of:");
    weft__request_list_commands(request);
    weft__request_remark(request, "TYPE: b, i8 to i64, u8 to u64, x8 to x64, r32, r64, t and td "
                                  "(DAYS MS), vs (\"text\"), os, us and d (base64), hex (bytes)");
    weft__request_remark(request, "WHEN: event, rtr, or sync0 to sync240");
}

static void refuse_link_change(struct request *request)
{
    weft__request_fail(
        request, ERROR_UNSUPPORTED,
        "the interface sets the bit rate, and the network file the master's node-ID");
}

const struct command weft__client_commands[] = {
    {"set ne[twork]", "NET", .parse = parse_number, .finish = apply_setting, SET_NETWORK},
    {"set no[de]", "NODE", SCOPE_ANY_NET, .parse = parse_number, .finish = apply_setting, SET_NODE},
    {"set sdo_t[imeout]", "MS", .parse = parse_timeout, .finish = apply_setting, SET_SDO_TIMEOUT},
    {"set sdo_b[lock]", "0|1", .parse = parse_switch, .finish = apply_setting, SET_SDO_BLOCK},
    {"set command_t[imeout]", "MS", .parse = parse_timeout, .finish = apply_setting,
     SET_COMMAND_TIMEOUT},
    {"set command_s[ize]", "BYTES", .parse = parse_number, .finish = apply_setting,
     SET_COMMAND_SIZE},
    {"set notices", "0|1", .parse = parse_switch, .finish = apply_setting, SET_NOTICES},
    {"boot[_up_indication]", "Enable|Disable", .parse = parse_switch, .finish = apply_setting,
     SET_BOOT_UP_NOTICES},
    {"inf[o] v[ersion]", "", SCOPE_NET, .finish = print_version},
    {"help", "", .parse = skip_topic, .finish = print_help},
    {"ini[t]", .parse = refuse_link_change},
    {"set i[d]", .parse = refuse_link_change},
    {0},
};
