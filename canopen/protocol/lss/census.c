/*
 * WEFT_LSS_LIST_UNCONFIGURED, as a series of other services. First come fastscans: each leaves the
 * device that it finds in configuration mode, and so out of the next. Then each device is selected
 * alone and asked for its node-ID, because some (Lely's) take part in a fastscan although they have
 * one. That selection is a fastscan too, since running devices of a product without serial numbers
 * have the same address, and would all follow a selective switch.
 */
#include <errno.h>

#include "canopen/protocol/lss/services.h"

static int begin_step(struct lss_dialogue *dialogue, struct lss_census *census,
                      enum weft_lss_service service, const uint32_t *address)
{
    census->step = (struct weft_lss_request){.service = service, .timeout_ms = census->timeout_ms};
    if (service == WEFT_LSS_INQUIRE_NODE_ID)
        census->step.listen_ms = census->timeout_ms;
    memcpy(census->step.address, address, sizeof census->step.address);
    memcpy(census->step.known, census->request->known, sizeof census->step.known);
    weft__lss_dialogue_begin(dialogue, &census->step);
    return LSS_GOES_ON;
}

static int search(struct lss_dialogue *dialogue, struct lss_census *census)
{
    return begin_step(dialogue, census, WEFT_LSS_FASTSCAN, census->request->address);
}

static int release_all(struct lss_dialogue *dialogue, struct lss_census *census)
{
    return begin_step(dialogue, census, WEFT_LSS_SWITCH_GLOBAL, census->request->address);
}

static int select_next(struct lss_dialogue *dialogue, struct lss_census *census)
{
    if (census->checked == census->found)
        return census->status;
    begin_step(dialogue, census, WEFT_LSS_FASTSCAN,
               census->request->list->devices[census->checked].address);
    memset(census->step.known, 0xFF, sizeof census->step.known);
    return LSS_GOES_ON;
}

static int end_searches(struct lss_dialogue *dialogue, struct lss_census *census, int status)
{
    census->status = status;
    census->searched = true;
    return release_all(dialogue, census);
}

static int on_found(struct lss_dialogue *dialogue, struct lss_census *census)
{
    struct weft_lss_list *list = census->request->list;
    const uint32_t *address = census->step.address;
    size_t size = sizeof census->step.address;
    if (census->found && !memcmp(list->devices[census->found - 1].address, address, size))
        return end_searches(dialogue, census, -EPROTO);
    if (census->found == WEFT_LSS_MAX_DEVICES)
        return end_searches(dialogue, census, -ENOSPC);
    memcpy(list->devices[census->found++].address, address, size);
    census->missed = false;
    return search(dialogue, census);
}

/*
 * Any device matches a part of which nothing is known, so a search that ends there has missed an
 * answer. One lost frame must not hide a second device either, so the last search is made twice,
 * and for a caller that waits for late answers so is the only one.
 */
static int on_none_found(struct lss_dialogue *dialogue, struct lss_census *census, bool was_opening)
{
    if (!was_opening && !census->request->known[dialogue->part])
        return end_searches(dialogue, census, -EIO);
    if (!census->found && !census->request->listen_ms)
        return 0;
    if (census->missed)
        return end_searches(dialogue, census, 0);
    census->missed = true;
    return search(dialogue, census);
}

/* One that does not tell its node-ID is taken at its word, since it has answered the fastscan. */
static int on_node_id(struct lss_dialogue *dialogue, struct lss_census *census, int status)
{
    struct weft_lss_list *list = census->request->list;
    struct weft_lss_device *device = &list->devices[census->checked++];
    device->has_twin |= census->step.answers > 1;
    if (status == 0 && census->step.value > 0 && census->step.value <= WEFT_MAX_NODE_ID)
        list->configured++;
    else
        list->devices[list->count++] = *device;
    return release_all(dialogue, census);
}

void weft__lss_census_begin(struct lss_dialogue *dialogue, struct lss_census *census,
                            struct weft_lss_request *request, uint32_t timeout_ms)
{
    *census = (struct lss_census){.request = request, .timeout_ms = timeout_ms};
    request->list->count = 0;
    request->list->configured = 0;
    search(dialogue, census);
}

int weft__lss_census_listen(struct lss_dialogue *dialogue, struct lss_census *census, int status)
{
    census->status = status;
    census->is_listening = true;
    begin_step(dialogue, census, WEFT_LSS_IDENTIFY_UNCONFIGURED, census->request->address);
    census->step.timeout_ms = census->request->listen_ms;
    return LSS_GOES_ON;
}

int weft__lss_census_continue(struct lss_dialogue *dialogue, struct lss_census *census,
                              const uint8_t *answer)
{
    bool was_opening = dialogue->opening;
    int status = weft__lss_dialogue_continue(dialogue, answer);
    struct weft_lss_device *device = census->request->list->devices + census->checked;
    if (status == LSS_GOES_ON)
        return status;
    if (census->step.service == WEFT_LSS_SWITCH_GLOBAL)
        return select_next(dialogue, census);
    if (census->step.service == WEFT_LSS_INQUIRE_NODE_ID)
        return on_node_id(dialogue, census, status);
    if (!census->searched)
        return status == 0 ? on_found(dialogue, census)
                           : on_none_found(dialogue, census, was_opening);
    if (status < 0) {
        census->found = census->checked;
        return end_searches(dialogue, census, -EIO);
    }
    device->has_twin = census->step.answers > 1;
    return begin_step(dialogue, census, WEFT_LSS_INQUIRE_NODE_ID, device->address);
}
