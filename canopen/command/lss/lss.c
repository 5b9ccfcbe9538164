/* `weft lss`: finds devices that have no node-ID, and gives one device a node-ID and bit rate. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <weft/lss.h>
#include <weft/nmt.h>
#include <weft/sdo.h>

#include "../command.h"
#include "../output.h"
#include "../progress.h"
#include "../session.h"
#include "devices.h"

enum { ANSWER_TIMEOUT_MS = 1000, STORE_TIMEOUT_MS = 5000, PROBE_TIMEOUT_MS = 250 };
enum { MAX_TIMEOUT_MS = 60000 };

/* CiA 305's table 0, by index. */
static const uint32_t kbit_rates[] = {1000, 800, 500, 250, 125, 100, 50, 20, 10};
enum { BIT_RATES = sizeof kbit_rates / sizeof *kbit_rates };

static json_t *address_json(const uint32_t *address)
{
    return need(json_pack("{sI sI sI sI}", "vendor_id", (json_int_t)address[0], "product_code",
                          (json_int_t)address[1], "revision_number", (json_int_t)address[2],
                          "serial_number", (json_int_t)address[3]));
}

static int scan(struct job *job)
{
    int status = find_all(job);
    progress_clear();
    for (size_t i = 0; i < job->found.count; i++) {
        char text[ADDRESS_TEXT];
        const struct weft_lss_device *device = &job->found.devices[i];
        if (job->json)
            print_json(address_json(device->address));
        else
            puts(format_address(device->address, text));
        if (device->has_twin)
            warning("several devices have the address %s", format_address(device->address, text));
    }
    if (status == EXIT_DONE && !job->found.count)
        warning("%s", session_advice(none_found));
    return status;
}

static int command_device(struct job *job, enum weft_lss_service service, unsigned value,
                          const char *what)
{
    struct weft_lss_request request = {.service = service, .value = (uint16_t)value};
    return explain(&request, perform(job, &request), what);
}

static void on_probed(struct weft_sdo_request *request)
{
    session_finish(request->arg);
}

/* Only silence shows that nobody has the node-ID. */
static int probe_node_id(struct job *job, bool *is_silent)
{
    struct weft_sdo_options options = {
        .node_id = (uint8_t)job->node_id,
        .timeout_ms = job->timeout_ms > PROBE_TIMEOUT_MS ? job->timeout_ms : PROBE_TIMEOUT_MS};
    uint32_t value;
    atomic_bool done = false;
    struct weft_sdo_request request = {.index = WEFT_INDEX_DEVICE_TYPE,
                                       .data = &value,
                                       .capacity = sizeof value,
                                       .on_done = on_probed,
                                       .arg = &done};
    struct weft_sdo *sdo;
    struct weft_error error;
    if (weft_sdo_open(job->core, &options, &sdo, &error) < 0)
        return fail(EXIT_FAILED, "%s", error.message);
    int result = weft_sdo_submit(sdo, &request);
    enum session_event event = result < 0 ? SESSION_DONE : session_wait(&done, WEFT_NEVER);
    weft_sdo_close(sdo);
    if (result < 0)
        return fail(EXIT_FAILED, "cannot ask for node %u: %s", options.node_id, strerror(-result));
    if (event != SESSION_DONE)
        return session_fail(event);
    *is_silent = request.status == -ETIMEDOUT;
    return EXIT_DONE;
}

/* A device should boot up when it is released. Lely's wait for a reset of node 255 instead. */
static int bring_up(struct job *job)
{
    const struct weft_frame reset = {WEFT_COB_NMT, .len = 2,
                                     .data = {WEFT_NMT_RESET_COMM, WEFT_UNCONFIGURED}};
    bool is_silent = false;
    int status = release_all(job) < 0 ? EXIT_FAILED : probe_node_id(job, &is_silent);
    if (is_silent)
        weft_core_send(job->core, &reset);
    return status;
}

static int check_node_id(struct job *job)
{
    if (job->found.count && job->old_id > 0 && job->old_id <= WEFT_MAX_NODE_ID)
        return fail(EXIT_FAILED, "the device that was found is node %u already", job->old_id);
    bool is_free = job->old_id == job->node_id || job->node_id == WEFT_UNCONFIGURED;
    int status = is_free ? EXIT_DONE : probe_node_id(job, &is_free);
    if (status == EXIT_DONE && !is_free)
        return fail(EXIT_FAILED, "node-ID %u is in use on this bus; choose another", job->node_id);
    return status;
}

static unsigned bit_rate_index(uint32_t kbit_rate)
{
    unsigned index = 0;
    while (index < BIT_RATES && kbit_rates[index] != kbit_rate)
        index++;
    return index;
}

static int store(struct job *job)
{
    struct weft_lss_request request = {
        .service = WEFT_LSS_STORE,
        .timeout_ms = job->timeout_ms > STORE_TIMEOUT_MS ? job->timeout_ms : STORE_TIMEOUT_MS};
    int result = perform(job, &request);
    if (result != -EREMOTEIO || request.error != UNSUPPORTED || job->kbit_rate)
        return explain(&request, result, "store its settings");
    job->no_store = true;
    warning("the device cannot store its node-ID, and will lose it when it is switched off");
    return EXIT_DONE;
}

static void print_outcome(const struct job *job, bool needs_reset)
{
    char text[ADDRESS_TEXT];
    progress_clear();
    printf("%s:", format_address(job->pattern.address, text));
    if (job->node_id)
        printf(" node-ID %" PRIu32 "%s,", job->node_id, needs_reset ? " after its next reset" : "");
    if (job->kbit_rate)
        printf(" %" PRIu32 " kbit/s after its next power-on,", job->kbit_rate);
    puts(job->no_store ? " not stored" : " stored");
}

static void print_outcome_json(const struct job *job, bool needs_reset)
{
    json_t *json = address_json(job->pattern.address);
    if (job->node_id) {
        set_json(json, "node", json_integer(job->node_id));
        set_json(json, "needs_reset", json_boolean(needs_reset));
    }
    if (job->kbit_rate)
        set_json(json, "bit_rate", json_integer(job->kbit_rate * 1000));
    set_json(json, "stored", json_boolean(!job->no_store));
    print_json(json);
}

/* The node-ID comes after the bit rate, because a device takes it up even if a later step fails. */
static int set(struct job *job)
{
    int status = select_device(job);
    unsigned old_id = job->node_id ? job->old_id : 0;
    if (status == EXIT_DONE && job->node_id)
        status = check_node_id(job);
    if (status == EXIT_DONE && job->kbit_rate)
        status = command_device(job, WEFT_LSS_SET_BIT_TIMING, bit_rate_index(job->kbit_rate),
                                "take the bit rate");
    if (status == EXIT_DONE && job->node_id)
        status = command_device(job, WEFT_LSS_SET_NODE_ID, job->node_id, "take the node-ID");
    if (status == EXIT_DONE && !job->no_store)
        status = store(job);
    if (status != EXIT_DONE)
        return status;
    bool needs_reset = old_id && old_id != job->node_id && old_id != WEFT_UNCONFIGURED;
    (job->json ? print_outcome_json : print_outcome)(job, needs_reset);
    return old_id == WEFT_UNCONFIGURED && job->node_id != old_id ? bring_up(job) : EXIT_DONE;
}

static int visit(struct job *job, uint32_t pause_us, int (*action)(struct job *job))
{
    struct weft_lss_options options = {
        .timeout_ms = job->timeout_ms > ANSWER_TIMEOUT_MS ? job->timeout_ms : ANSWER_TIMEOUT_MS,
        .pause_us = pause_us};
    struct weft_error error;
    if (weft_lss_open(job->core, &options, &job->lss, &error) < 0)
        return fail(EXIT_FAILED, "%s", error.message);
    int status = release_all(job) < 0 ? EXIT_FAILED : action(job);
    if (release_all(job) < 0)
        status = EXIT_FAILED;
    weft_lss_close(job->lss);
    return status;
}

static const char *misuse(const struct job *job, const char *action)
{
    if (!strcmp(action, "scan"))
        return job->node_id || job->kbit_rate || job->no_store ? "'scan' changes nothing; use 'set'"
                                                               : NULL;
    if (strcmp(action, "set") != 0)
        return "'scan' or 'set' must follow the bus";
    if (!job->node_id && !job->kbit_rate)
        return "'set' needs --node-id or --bit-rate";
    if (job->node_id > WEFT_MAX_NODE_ID && job->node_id != WEFT_UNCONFIGURED)
        return "--node-id must be 1 to 127, or 255 to take it away";
    if (job->kbit_rate && bit_rate_index(job->kbit_rate) == BIT_RATES)
        return "--bit-rate must be 10, 20, 50, 100, 125, 250, 500, 800 or 1000 (kbit/s)";
    return job->kbit_rate && job->no_store ? "a bit rate takes effect only if it is stored" : NULL;
}

static int run(char **arguments)
{
    struct job job = {0};
    const char *address = NULL;
    uint32_t pause_ms = 0;
    const struct command_option options[] = {
        {"address", .text = &address},
        {"node-id", .number = &job.node_id, .least = 1, .most = WEFT_UNCONFIGURED},
        {"bit-rate", .number = &job.kbit_rate, .least = 1, .most = UINT32_MAX},
        {"no-store", .flag = &job.no_store},
        {"timeout", .number = &job.timeout_ms, .least = 1, .most = MAX_TIMEOUT_MS},
        {"pause", .number = &pause_ms, .most = MAX_TIMEOUT_MS},
        {"json", .flag = &job.json},
        {0}};
    if (!take_options(arguments, options) || !check_operands(arguments, "BUS scan|set") ||
        (address && !parse_address(address, &job.pattern)))
        return EXIT_USAGE;
    const char *wrong = misuse(&job, arguments[1]);
    if (wrong)
        return fail_usage("%s", wrong);
    int status = session_open_core((struct weft_bus_options){.address = arguments[0]}, &job.core);
    if (status == EXIT_DONE)
        status = visit(&job, pause_ms * 1000, strcmp(arguments[1], "set") != 0 ? scan : set);
    session_close();
    return status;
}

const struct command lss_command = {
    .name = "lss",
    .summary = "Find unconfigured devices and set their node-ID and bit rate",
    .help = "Usage: weft lss BUS scan [--address ADDRESS] [--json]\n"
            "       weft lss BUS set [--address ADDRESS] [--node-id N] [--bit-rate KBIT]\n"
            "\n"
            "'scan' lists the addresses of devices that have no node-ID, in some 7 s each.\n"
            "'set' configures the device at ADDRESS, or else the only one without a node-ID.\n"
            "That may lack fastscan if no other device on the bus has LSS.\n"
            "\n"
            "  --address A      VENDOR:PRODUCT:REVISION:SERIAL, as in object 1018. A part may\n"
            "                   be *, and a hex digit ?; only those are searched for\n"
            "  --node-id N      1 to 127, or 255 to take the node-ID away\n"
            "  --bit-rate KBIT  Used from the device's next power-on\n"
            "  --no-store       Keep the node-ID only until the device is switched off\n"
            "  --timeout MS     How long a search first waits for each bit (default: 50)\n"
            "  --pause MS       The least time between two frames, for slow devices\n"
            "  --json           Print one JSON object per device\n"
            "\n"
            "Example:\n"
            "  weft lss can0 set --node-id 5 --bit-rate 500\n",
    .run = run,
};
