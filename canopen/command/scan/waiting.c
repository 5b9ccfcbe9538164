/* The part of a scan that finds the devices which wait for LSS to give them a node-ID. */
#include "../command.h"
#include "../lss/devices.h"
#include "../session.h"
#include "survey.h"

enum {
    SEARCH_TIMEOUT_SHARE = 20
}; /* A search waits for each bit, so only for a part of the time. */

static bool is_same_product(const struct device *one, const struct device *other)
{
    return one->identity[WEFT_VENDOR_ID] == other->identity[WEFT_VENDOR_ID] &&
           one->identity[WEFT_PRODUCT_CODE] == other->identity[WEFT_PRODUCT_CODE];
}

/* A fastscan for a whole address takes five frames, and takes what it finds out of the next. */
static int find_by_address(struct job *job, const struct device *node)
{
    struct weft_lss_request request = {WEFT_LSS_FASTSCAN, .timeout_ms = job->timeout_ms};
    memcpy(request.address, node->identity + WEFT_VENDOR_ID, sizeof request.address);
    memset(request.known, 0xFF, sizeof request.known);
    return perform(job, &request);
}

/*
 * Some devices (Lely's) take part in a fastscan although they have a node-ID, and each would cost
 * the search seconds. One node of each product shows whether its kind does. False if interrupted.
 */
static bool set_nodes_aside(struct job *job, const struct survey *survey)
{
    bool takes_part[WEFT_MAX_NODE_ID] = {false};
    for (size_t i = 0; i < survey->count; i++) {
        const struct device *node = &survey->devices[i];
        size_t first = 0;
        while (!is_same_product(&survey->devices[first], node))
            first++;
        int result = first == i || takes_part[first] ? find_by_address(job, node) : -ETIMEDOUT;
        struct weft_lss_request inquiry = {.service = WEFT_LSS_INQUIRE_NODE_ID};
        if (result == 0 && first == i)
            result = perform(job, &inquiry);
        if (result == -ECANCELED)
            return false;
        if (inquiry.value == WEFT_UNCONFIGURED) /* A spare has the same address as the node. */
            return release_all(job) == 0;
        takes_part[i] = result == 0;
    }
    return true;
}

/* A search that goes wrong does not spoil the rest of the scan. */
static int list_devices(struct job *job, struct survey *survey)
{
    int result = set_nodes_aside(job, survey) ? search(job) : -ECANCELED;
    int status = release_all(job) < 0 || result == -ECANCELED ? EXIT_FAILED : EXIT_DONE;
    if (result < 0 && result != -ECANCELED)
        warning("the search for devices without a node-ID is incomplete; see 'weft lss %s scan'",
                survey->address);
    for (size_t i = 0; i < job->found.count; i++) {
        struct device *device = &survey->devices[survey->count++];
        *device = (struct device){WEFT_UNCONFIGURED, WEFT_STATE_UNKNOWN,
                                  .told = {false, true, true, true, true}};
        memcpy(device->identity + WEFT_VENDOR_ID, job->found.devices[i].address,
               sizeof job->found.devices[i].address);
    }
    survey->others_wait &= !job->found.count;
    return status;
}

/* The question whether any device waits changes nothing, but not every device answers it. */
static int ask_all_devices(struct job *job, struct survey *survey)
{
    int result =
        perform(job, &(struct weft_lss_request){.service = WEFT_LSS_IDENTIFY_UNCONFIGURED});
    survey->others_wait = result == 0;
    return result == -ECANCELED ? EXIT_FAILED : EXIT_DONE;
}

static int with_lss(struct survey *survey, struct weft_core *core,
                    int (*action)(struct job *job, struct survey *survey))
{
    struct job job = {.timeout_ms = (survey->timeout_ms - 1) / SEARCH_TIMEOUT_SHARE + 1};
    struct weft_lss_options options = {.timeout_ms = 2 * job.timeout_ms};
    struct weft_error error;
    if (weft_lss_open(core, &options, &job.lss, &error) < 0)
        return fail(EXIT_FAILED, "%s", error.message);
    int status = action(&job, survey);
    weft_lss_close(job.lss);
    return status;
}

int ask_who_waits(struct survey *survey, struct weft_core *core)
{
    return with_lss(survey, core, ask_all_devices);
}

int list_who_waits(struct survey *survey, struct weft_core *core)
{
    return with_lss(survey, core, list_devices);
}
