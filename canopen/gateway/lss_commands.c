/* The layer setting services. A command's variant is its enum weft_lss_service. */
#include <errno.h>
#include <inttypes.h>

#include "canopen/gateway/scan.h"
#include "canopen/wire/lss_frame.h"

#define ADDRESS_FORMAT "0x%08" PRIX32 " 0x%08" PRIX32 " 0x%08" PRIX32 " 0x%08" PRIX32

enum {
    PART_MATCH = 2, /* A MODE of lss_allnodes: this part of the address is known, not searched. */
    FIRST_NEW_ID = 2,
};

static uint32_t scan_part(struct request *request)
{
    return weft__scan_number(request, "a part of an LSS address", 0, UINT32_MAX);
}

static void scan_value(struct request *request, const char *what, uint32_t low, uint32_t high)
{
    request->lss.request.value = (uint16_t)weft__scan_number(request, what, low, high);
}

static void parse_mode(struct request *request)
{
    scan_value(request, "a mode", WEFT_LSS_WAITING, WEFT_LSS_CONFIGURATION);
}

static void parse_address(struct request *request)
{
    for (size_t i = 0; i < WEFT_LSS_PARTS; i++)
        request->lss.request.address[i] = scan_part(request);
}

static void parse_node_id(struct request *request)
{
    scan_value(request, "a node-ID", 1, WEFT_UNCONFIGURED);
    uint16_t id = request->lss.request.value;
    if (id > WEFT_MAX_NODE_ID && id != WEFT_UNCONFIGURED)
        weft__request_fail(request, ERROR_LSS_NODE_ID, "node-IDs are 1 to 127, and 255 for none");
}

static void parse_bit_timing(struct request *request)
{
    request->lss.request.table = (uint8_t)weft__scan_number(request, "a table", 0, UINT8_MAX);
    scan_value(request, "an index", 0, UINT8_MAX);
}

static void parse_delay(struct request *request)
{
    scan_value(request, "a delay in ms", 0, UINT16_MAX);
}

static void parse_inquiry(struct request *request)
{
    struct weft_lss_request *lss = &request->lss.request;
    if (weft__scan_at_end(request))
        return;
    scan_value(request, "a part", 0, UINT8_MAX);
    lss->service = WEFT_LSS_INQUIRE_PART;
    if (lss->value >= LSS_INQUIRE) /* Some clients name the part by its command byte. */
        lss->value -= LSS_INQUIRE;
    if (lss->value >= WEFT_LSS_PARTS)
        weft__request_fail(request, ERROR_SYNTAX, "the parts are 0 to 3, or 0x5A to 0x5D");
}

static void parse_ranges(struct request *request)
{
    struct weft_lss_request *lss = &request->lss.request;
    lss->address[WEFT_LSS_VENDOR] = scan_part(request);
    lss->address[WEFT_LSS_PRODUCT] = scan_part(request);
    lss->address[WEFT_LSS_REVISION] = scan_part(request);
    lss->revision_high = scan_part(request);
    lss->address[WEFT_LSS_SERIAL] = scan_part(request);
    lss->serial_high = scan_part(request);
}

/* One number is a timeout; eight are a value and a mask of known bits for each part. */
static void parse_fastscan(struct request *request)
{
    struct weft_lss_request *lss = &request->lss.request;
    uint32_t first = weft__scan_at_end(request) ? 0 : scan_part(request);
    if (weft__scan_at_end(request)) {
        if (first > UINT16_MAX)
            weft__request_fail(request, ERROR_SYNTAX, "the timeout is at most %d ms", UINT16_MAX);
        lss->timeout_ms = first;
        return;
    }
    for (size_t i = 0; i < WEFT_LSS_PARTS; i++) {
        lss->address[i] = i == 0 ? first : scan_part(request);
        lss->known[i] = scan_part(request);
    }
}

static void parse_all_nodes(struct request *request)
{
    struct lss_job *job = &request->lss;
    job->next_id = FIRST_NEW_ID;
    job->store = true;
    if (!weft__scan_at_end(request))
        job->request.timeout_ms = weft__scan_number(request, "a timeout in ms", 0, UINT16_MAX);
    if (weft__scan_at_end(request))
        return;
    job->next_id = weft__scan_number(request, "the first node-ID", 1, WEFT_MAX_NODE_ID);
    job->store = weft__scan_number(request, "whether to store", 0, 1);
    if (weft__scan_at_end(request))
        return;
    for (size_t i = 0; i < WEFT_LSS_PARTS; i++) {
        bool given = weft__scan_number(request, "a mode", 0, PART_MATCH) == PART_MATCH;
        job->request.known[i] = given ? UINT32_MAX : 0;
        job->request.address[i] = scan_part(request);
    }
}

static void explain_failure(struct request *request)
{
    const struct weft_lss_request *lss = &request->lss.request;
    uint8_t refusal = lss->status == -EREMOTEIO ? lss->error : 0;
    if (lss->status == -ETIMEDOUT)
        weft__request_fail(request, ERROR_TIMEOUT, "no device answered");
    else if (lss->status == -EINVAL)
        weft__request_fail(request, ERROR_SYNTAX, "a value is out of range, or a range is empty");
    else if (lss->status != -EREMOTEIO)
        weft__request_check(request, lss->status);
    else if (refusal == LSS_UNSUPPORTED && lss->service == WEFT_LSS_SET_NODE_ID)
        weft__request_fail(request, ERROR_LSS_NODE_ID, "the device does not take this node-ID");
    else if (refusal == LSS_UNSUPPORTED && lss->service == WEFT_LSS_SET_BIT_TIMING)
        weft__request_fail(request, ERROR_LSS_BIT_RATE, "the device does not take this bit rate");
    else if (refusal == LSS_UNSUPPORTED)
        weft__request_fail(request, ERROR_LSS_STORE, "the device cannot store its settings");
    else if (refusal == LSS_STORAGE_FAILED)
        weft__request_fail(request, ERROR_LSS_MEDIUM, "the device's storage failed");
    else
        weft__request_fail(request, ERROR_LSS, "the device refused with error %u, its own code %u",
                           refusal, lss->vendor_error);
}

static bool selects(const struct weft_lss_request *lss)
{
    return lss->service == WEFT_LSS_SWITCH_GLOBAL || lss->service == WEFT_LSS_SWITCH_SELECTIVE ||
           lss->service == WEFT_LSS_FASTSCAN || lss->service == WEFT_LSS_SLOWSCAN;
}

static void on_done(struct weft_lss_request *lss)
{
    struct request *request = lss->arg;
    bool released = lss->service == WEFT_LSS_SWITCH_GLOBAL && lss->value == WEFT_LSS_WAITING;
    bool selected_none = selects(lss) && lss->status < 0 && !request->lss.had_turn;
    if ((released || selected_none) && request->net->lss_client == request->client)
        request->net->lss_client = 0;
    explain_failure(request);
    weft__request_done(request);
}

static void submit(struct request *request, void (*then)(struct weft_lss_request *lss))
{
    struct weft_lss_request *lss = &request->lss.request;
    lss->on_done = then;
    lss->arg = request;
    int status = weft_lss_submit(request->net->lss, lss);
    if (status < 0) {
        lss->status = status;
        on_done(lss);
    }
}

/* Commands go to whichever device is selected, so one client must not select under another. */
static bool take_turn(struct request *request)
{
    struct net *net = request->net;
    struct weft_lss_request *lss = &request->lss.request;
    if (!lss->service)
        lss->service = request->command->variant;
    if (!lss->timeout_ms)
        lss->timeout_ms = request->settings->chosen[SET_COMMAND_TIMEOUT_MS];
    if (net->lss_client && net->lss_client != request->client) {
        weft__request_fail(request, ERROR_STATE, "another client has selected a device with LSS");
        weft__request_done(request);
        return false;
    }
    if (!weft__request_needs_link(request))
        return false;
    request->lss.had_turn = net->lss_client == request->client;
    if (selects(lss))
        net->lss_client = request->client;
    return true;
}

static void on_released(struct weft_lss_request *lss)
{
    struct request *request = lss->arg;
    if (lss->status < 0) {
        on_done(lss);
        return;
    }
    *lss = request->lss.scan;
    submit(request, on_done);
}

/* Puts the request aside, and first switches all devices to the waiting state. */
static void release_all(struct request *request, void (*then)(struct weft_lss_request *lss))
{
    request->lss.scan = request->lss.request;
    request->lss.request.service = WEFT_LSS_SWITCH_GLOBAL;
    request->lss.request.value = WEFT_LSS_WAITING;
    submit(request, then);
}

/*
 * A device stays selected when its client leaves, since a script may connect for each command. So
 * a client's first selection releases it, or the commands that follow would configure both.
 */
static void run_service(struct request *request)
{
    if (!take_turn(request))
        return;
    const struct weft_lss_request *lss = &request->lss.request;
    if (selects(lss) && lss->service != WEFT_LSS_SWITCH_GLOBAL && !request->lss.had_turn)
        release_all(request, on_released);
    else
        submit(request, on_done);
}

/* Returns whether there is a node-ID left that nobody on the bus is known to have. */
static bool find_free_id(struct request *request)
{
    struct weft_master *master = request->net->master;
    struct weft_master_status status;
    weft_master_status(master, &status);
    unsigned *id = &request->lss.next_id;
    while (*id <= WEFT_MAX_NODE_ID &&
           (*id == weft_master_config(master)->master.id || status.node[*id].booted ||
            status.node[*id].state != WEFT_STATE_UNKNOWN))
        ++*id;
    return *id <= WEFT_MAX_NODE_ID;
}

static void on_all_nodes_step(struct weft_lss_request *lss);

static void next_step(struct request *request, enum weft_lss_service service, unsigned value)
{
    request->lss.request.service = service;
    request->lss.request.value = (uint16_t)value;
    submit(request, on_all_nodes_step);
}

/* For each device: fastscan, set the node-ID, store, and release it. */
static void on_all_nodes_step(struct weft_lss_request *lss)
{
    struct request *request = lss->arg;
    struct lss_job *job = &request->lss;
    const uint32_t *address = lss->address;
    if (lss->status == -ECANCELED) {
        on_done(lss);
    } else if (lss->status < 0 || (lss->service == WEFT_LSS_FASTSCAN && !find_free_id(request))) {
        if (lss->status == 0)
            weft__request_fail(request, ERROR_LSS_NODE_ID, "no node-ID is left");
        if (lss->service != WEFT_LSS_FASTSCAN || lss->status != -ETIMEDOUT)
            explain_failure(request);
        weft__request_remark(request, "Found %u nodes, search finished.", job->found);
        *lss = (struct weft_lss_request){WEFT_LSS_SWITCH_GLOBAL, .value = WEFT_LSS_WAITING};
        submit(request, on_done);
    } else if (lss->service == WEFT_LSS_FASTSCAN) {
        next_step(request, WEFT_LSS_SET_NODE_ID, job->next_id);
    } else if (lss->service == WEFT_LSS_SWITCH_GLOBAL) {
        *lss = job->scan;
        next_step(request, WEFT_LSS_FASTSCAN, 0);
    } else if (lss->service == WEFT_LSS_STORE) {
        next_step(request, WEFT_LSS_SWITCH_GLOBAL, WEFT_LSS_WAITING);
    } else {
        weft__request_remark(request, "Node-ID %u assigned to: " ADDRESS_FORMAT, job->next_id++,
                             address[0], address[1], address[2], address[3]);
        job->found++;
        next_step(request, job->store ? WEFT_LSS_STORE : WEFT_LSS_SWITCH_GLOBAL, WEFT_LSS_WAITING);
    }
}

static void run_all_nodes(struct request *request)
{
    if (take_turn(request))
        release_all(request, on_all_nodes_step);
}

static void print_result(struct request *request)
{
    const struct weft_lss_request *lss = &request->lss.request;
    const uint32_t *address = lss->address;
    if (lss->service == WEFT_LSS_INQUIRE_NODE_ID)
        weft__request_print(request, "0x%02X", lss->value);
    else if (lss->service == WEFT_LSS_INQUIRE_PART)
        weft__request_print(request, "0x%08" PRIX32, address[lss->value]);
    else
        weft__request_print(request, ADDRESS_FORMAT, address[0], address[1], address[2],
                            address[3]);
}

#define RANGES "VENDOR PRODUCT REVISION_LOW REVISION_HIGH SERIAL_LOW SERIAL_HIGH"

const struct command weft__lss_commands[] = {
    {"lss_switch_g[lob]", "0|1", SCOPE_NET, parse_mode, run_service,
     .variant = WEFT_LSS_SWITCH_GLOBAL},
    {"lss_switch_s[el]", "VENDOR PRODUCT REVISION SERIAL", SCOPE_NET, parse_address, run_service,
     .variant = WEFT_LSS_SWITCH_SELECTIVE},
    {"lss_se[t_node]", "NODE", SCOPE_NET, parse_node_id, run_service,
     .variant = WEFT_LSS_SET_NODE_ID},
    {"lss_c[onf_bitrate]", "TABLE INDEX", SCOPE_NET, parse_bit_timing, run_service,
     .variant = WEFT_LSS_SET_BIT_TIMING},
    {"lss_ac[tivate_bitrate]", "MS", SCOPE_NET, parse_delay, run_service,
     .variant = WEFT_LSS_ACTIVATE_BIT_TIMING},
    {"lss_st[ore]", "", SCOPE_NET, NULL, run_service, .variant = WEFT_LSS_STORE},
    {"lss_inq[uire_addr]", "[PART]", SCOPE_NET, parse_inquiry, run_service, print_result,
     .variant = WEFT_LSS_INQUIRE_ADDRESS},
    {"lss_g[et_node]", "", SCOPE_NET, NULL, run_service, print_result,
     .variant = WEFT_LSS_INQUIRE_NODE_ID},
    {"lss_identi[ty]", RANGES, SCOPE_NET, parse_ranges, run_service, .variant = WEFT_LSS_IDENTIFY},
    {"lss_ident_[nonconf]", "", SCOPE_NET, NULL, run_service,
     .variant = WEFT_LSS_IDENTIFY_UNCONFIGURED},
    {"_lss_f[astscan]", "[MS | {VALUE MASK}x4]", SCOPE_NET, parse_fastscan, run_service,
     print_result, .variant = WEFT_LSS_FASTSCAN},
    {"_lss_s[lowscan]", RANGES, SCOPE_NET, parse_ranges, run_service, print_result,
     .variant = WEFT_LSS_SLOWSCAN},
    {"lss_allnodes", "[MS [FIRST_ID STORE [{MODE VALUE}x4]]]", SCOPE_NET, parse_all_nodes,
     run_all_nodes, .variant = WEFT_LSS_FASTSCAN},
    {0},
};
