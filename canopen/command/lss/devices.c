#include "devices.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include <weft/clock.h>
#include <weft/nmt.h>

#include "../command.h"
#include "../progress.h"
#include "../session.h"

enum { SCAN_TIMEOUT_MS = 50, SLOWEST_FACTOR = 16, SELECTION_ATTEMPTS = 3 };

const char none_found[] =
    "no device without a node-ID was found; one with a node-ID needs its whole --address";

/* A number, "*", or 0x and hex digits of which each "?" is unknown. */
static bool parse_part(const char *text, uint32_t *value, uint32_t *known)
{
    *value = 0;
    *known = strcmp(text, "*") != 0 ? UINT32_MAX : 0;
    size_t digits = strncasecmp(text, "0x", 2) ? 0 : strspn(text + 2, "0123456789abcdefABCDEF?");
    if (!*known)
        return true;
    if (!digits || digits > 8 || text[2 + digits])
        return parse_number("each part of --address", text, 0, UINT32_MAX, value);
    for (text += 2; *text; text++) {
        *value = *value << 4 | (uint32_t)strtoul((char[]){*text, '\0'}, NULL, 16);
        *known = *known << 4 | (*text == '?' ? 0x0 : 0xF);
    }
    return true;
}

bool parse_address(const char *text, struct weft_lss_request *pattern)
{
    for (size_t part = 0; part < WEFT_LSS_PARTS; part++) {
        char word[ADDRESS_TEXT];
        size_t length = strcspn(text, ":");
        if (text[length] != (part == WEFT_LSS_SERIAL ? '\0' : ':') || length >= sizeof word)
            return reject("--address must be VENDOR:PRODUCT:REVISION:SERIAL");
        snprintf(word, sizeof word, "%.*s", (int)length, text);
        if (!parse_part(word, &pattern->address[part], &pattern->known[part]))
            return false;
        text += length + 1;
    }
    return true;
}

const char *format_address(const uint32_t *address, char text[ADDRESS_TEXT])
{
    snprintf(text, ADDRESS_TEXT, "0x%08" PRIX32 ":0x%08" PRIX32 ":0x%08" PRIX32 ":0x%08" PRIX32,
             address[0], address[1], address[2], address[3]);
    return text;
}

static void on_done(struct weft_lss_request *request)
{
    session_finish(request->arg);
}

static void show_search(void *arg)
{
    const int64_t *since_ns = arg;
    if (*since_ns)
        progress(0, 0, "searching for %d s", (int)((weft_now_ns() - *since_ns) / WEFT_SECOND));
}

int perform(struct job *job, struct weft_lss_request *request)
{
    atomic_bool done = false;
    int64_t since_ns = request->list ? weft_now_ns() : 0;
    request->on_done = on_done;
    request->arg = &done;
    int result = weft_lss_submit(job->lss, request);
    enum session_event event =
        result < 0 ? SESSION_DONE : session_wait_showing(&done, show_search, &since_ns);
    if (event != SESSION_DONE) {
        weft_lss_cancel(job->lss, request);
        session_fail(event);
        result = -ECANCELED;
    }
    request->arg = NULL;
    return result < 0 ? result : request->status;
}

int release_all(struct job *job)
{
    return perform(job, &(struct weft_lss_request){.service = WEFT_LSS_SWITCH_GLOBAL,
                                                   .value = WEFT_LSS_WAITING});
}

int explain(const struct weft_lss_request *request, int result, const char *what)
{
    if (result == 0 || result == -ECANCELED)
        return result == 0 ? EXIT_DONE : EXIT_FAILED;
    if (result != -EREMOTEIO)
        return fail(EXIT_FAILED, "no answer to the request to %s; %s", what,
                    session_advice("check --address, and that the device supports LSS"));
    if (request->error == UNSUPPORTED || request->error == STORAGE_FAILED)
        return fail(EXIT_FAILED, "the device refused to %s: %s", what,
                    request->error == UNSUPPORTED ? "it does not support that"
                                                  : "its storage failed");
    return fail(EXIT_FAILED, "the device refused to %s: error %u, vendor's error %u", what,
                request->error, request->vendor_error);
}

static uint32_t search_timeout_ms(const struct job *job)
{
    return job->timeout_ms ? job->timeout_ms : SCAN_TIMEOUT_MS;
}

int search(struct job *job)
{
    struct weft_lss_request request = job->pattern;
    request.service = WEFT_LSS_LIST_UNCONFIGURED;
    request.timeout_ms = search_timeout_ms(job);
    request.listen_ms = SLOWEST_FACTOR * request.timeout_ms;
    request.list = &job->found;
    int result = perform(job, &request);
    job->timeout_ms = request.timeout_ms;
    return result;
}

/* A device that has lost the first release would stay out of the search. */
int find_all(struct job *job)
{
    int result = release_all(job) < 0 ? -ECANCELED : search(job);
    if (result == -EPROTO)
        warning("one device answers every search and may hide others; give it a node-ID first");
    if (result == -EIO)
        return fail(EXIT_FAILED, "the search has missed an answer; %s",
                    session_advice("a slow device or a busy bus needs a longer --timeout"));
    return result == -ECANCELED ? EXIT_FAILED : EXIT_DONE;
}

static int fail_for_crowd(void)
{
    return fail(EXIT_FAILED, "no fastscan was answered, and several devices have LSS; connect the "
                             "one alone, or give its whole --address");
}

/* All devices are in configuration mode, so each inquiry is answered by all that have LSS. */
static int inquire_of_all(struct job *job, struct weft_lss_request *inquiry)
{
    inquiry->listen_ms = 2 * search_timeout_ms(job);
    int result = perform(job, inquiry);
    if (result == -ETIMEDOUT)
        return fail(EXIT_FAILED, "%s", session_advice(none_found));
    return result < 0 ? EXIT_FAILED : inquiry->answers > 1 ? fail_for_crowd() : EXIT_DONE;
}

/*
 * Without fastscan, a device can be asked for its address only by switching all to configuration
 * mode. A running machine is spared that unless some device says that it waits for a node-ID.
 */
static int find_lone_device(struct job *job)
{
    struct weft_lss_request request = {WEFT_LSS_IDENTIFY_UNCONFIGURED,
                                       .timeout_ms = 4 * search_timeout_ms(job)};
    int result = perform(job, &request);
    if (result == -ETIMEDOUT && session_frames_heard())
        return fail(EXIT_FAILED, "%s", session_advice(none_found));
    request = (struct weft_lss_request){WEFT_LSS_SWITCH_GLOBAL, .value = WEFT_LSS_CONFIGURATION};
    if (result == -ECANCELED || perform(job, &request) < 0)
        return EXIT_FAILED;
    request.service = WEFT_LSS_INQUIRE_PART;
    for (request.value = 0; request.value < WEFT_LSS_PARTS; request.value++) {
        unsigned part = request.value;
        if (inquire_of_all(job, &request) != EXIT_DONE)
            return EXIT_FAILED;
        if ((request.address[part] ^ job->pattern.address[part]) & job->pattern.known[part])
            return fail(EXIT_FAILED, "%s", none_found);
    }
    request.service = WEFT_LSS_INQUIRE_NODE_ID;
    if (inquire_of_all(job, &request) != EXIT_DONE)
        return EXIT_FAILED;
    char text[ADDRESS_TEXT];
    if (request.value > 0 && request.value <= WEFT_MAX_NODE_ID)
        return fail(EXIT_FAILED,
                    "the only device has a node-ID already, %u; to change that, add --address %s",
                    request.value, format_address(request.address, text));
    memcpy(job->pattern.address, request.address, sizeof request.address);
    return release_all(job) < 0 ? EXIT_FAILED : EXIT_DONE;
}

static int fail_for_twins(const struct job *job)
{
    char text[ADDRESS_TEXT];
    return fail(EXIT_FAILED, "several devices have the address %s; connect one at a time",
                format_address(job->pattern.address, text));
}

/*
 * A device that has lost its release is still in configuration mode, and would take the settings
 * too. It shows itself by answering an inquiry. Twins, which both confirm the selection, are left
 * to the caller.
 */
static int ask_to_select(struct job *job, enum weft_lss_service service)
{
    struct weft_lss_request *request = &job->pattern;
    request->service = service;
    request->timeout_ms = service == WEFT_LSS_FASTSCAN ? search_timeout_ms(job) : 0;
    request->listen_ms = 2 * search_timeout_ms(job);
    memset(request->known, 0xFF, sizeof request->known);
    int result = 0;
    for (unsigned attempt = 0; attempt < SELECTION_ATTEMPTS && result != -ECANCELED; attempt++) {
        if (attempt && release_all(job) < 0)
            return EXIT_FAILED;
        if ((result = perform(job, request)) < 0)
            continue;
        struct weft_lss_request inquiry = {WEFT_LSS_INQUIRE_NODE_ID,
                                           .listen_ms = request->listen_ms};
        if (request->answers == 1 && perform(job, &inquiry) == -ECANCELED)
            return EXIT_FAILED;
        job->old_id = inquiry.value;
        if (inquiry.answers <= 1)
            return EXIT_DONE;
    }
    return result < 0 ? explain(request, result, "select the device")
                      : fail(EXIT_FAILED, "a second device stays in configuration mode, or has "
                                          "the same address; switch it off");
}

/* By fastscan, which running devices with the same address do not follow. */
static int select_found_device(struct job *job)
{
    if (job->found.count > 1)
        return fail(EXIT_FAILED,
                    "%zu devices have no node-ID; list them with 'weft lss BUS scan' "
                    "and choose one with --address",
                    job->found.count);
    memcpy(job->pattern.address, job->found.devices[0].address, sizeof job->pattern.address);
    if (job->found.devices[0].has_twin)
        return fail_for_twins(job);
    int status = ask_to_select(job, WEFT_LSS_FASTSCAN);
    return status == EXIT_DONE && job->pattern.answers > 1 ? fail_for_twins(job) : status;
}

/* Of several devices with this address, one that has no node-ID can still be told apart. */
static int select_by_address(struct job *job)
{
    int status = ask_to_select(job, WEFT_LSS_SWITCH_SELECTIVE);
    if (status != EXIT_DONE || job->pattern.answers == 1)
        return status;
    if (find_all(job) != EXIT_DONE)
        return EXIT_FAILED;
    return job->found.count ? select_found_device(job) : fail_for_twins(job);
}

int select_device(struct job *job)
{
    const uint32_t *known = job->pattern.known;
    if ((known[0] & known[1] & known[2] & known[3]) == UINT32_MAX)
        return select_by_address(job);
    if (find_all(job) != EXIT_DONE)
        return EXIT_FAILED;
    if (job->found.count)
        return select_found_device(job);
    return find_lone_device(job) == EXIT_DONE ? select_by_address(job) : EXIT_FAILED;
}
