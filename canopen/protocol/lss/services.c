#include "canopen/protocol/lss/services.h"

#include <errno.h>

static int ask(struct lss_dialogue *dialogue, unsigned command, uint64_t argument, unsigned answer)
{
    dialogue->question = (struct lss_question){command, 1, {argument}, .answer = answer};
    return LSS_GOES_ON;
}

static int ask_to_select(struct lss_dialogue *dialogue)
{
    ask(dialogue, LSS_SELECT, 0, LSS_SELECTED);
    for (unsigned part = 0; part < WEFT_LSS_PARTS; part++)
        dialogue->question.arguments[part] = dialogue->request->address[part];
    dialogue->question.count = WEFT_LSS_PARTS;
    return LSS_GOES_ON;
}

static int ask_to_identify(struct lss_dialogue *dialogue)
{
    const uint32_t *address = dialogue->request->address;
    dialogue->question = (struct lss_question){LSS_IDENTIFY,
                                               LSS_IDENTIFY_FRAMES,
                                               {address[WEFT_LSS_VENDOR], address[WEFT_LSS_PRODUCT],
                                                address[WEFT_LSS_REVISION], dialogue->asked[0],
                                                address[WEFT_LSS_SERIAL], dialogue->asked[1]},
                                               .answer = LSS_IDENTIFIED};
    return LSS_GOES_ON;
}

static int ask_for_part(struct lss_dialogue *dialogue, unsigned part)
{
    dialogue->part = part;
    return ask(dialogue, LSS_INQUIRE + part, 0, LSS_INQUIRE + part);
}

static int ask_to_scan(struct lss_dialogue *dialogue, uint32_t value, uint64_t bit, uint64_t next)
{
    uint64_t rest = value | bit << 32 | (uint64_t)dialogue->part << 40 | next << 48;
    return ask(dialogue, LSS_FASTSCAN, rest, LSS_IDENTIFIED);
}

/* Asks whether the highest of the `open` bits is 0 or, if none is left, confirms the part. */
static int scan_bits(struct lss_dialogue *dialogue, uint32_t open)
{
    unsigned part = dialogue->part;
    uint32_t *value = &dialogue->request->address[part];
    open &= ~dialogue->request->known[part];
    *value &= ~open;
    dialogue->bit = 0;
    if (!open)
        return ask_to_scan(dialogue, *value, 0, (part + 1) % WEFT_LSS_PARTS);
    unsigned highest = 31 - (unsigned)__builtin_clz(open);
    dialogue->bit = 1U << highest;
    return ask_to_scan(dialogue, *value, highest, part);
}

static int continue_fastscan(struct lss_dialogue *dialogue, bool answered)
{
    if (dialogue->bit) {
        if (!answered)
            dialogue->request->address[dialogue->part] |= dialogue->bit;
        return scan_bits(dialogue, dialogue->bit - 1);
    }
    if (!answered)
        return -ETIMEDOUT;
    if (!dialogue->opening && ++dialogue->part == WEFT_LSS_PARTS)
        return 0;
    return scan_bits(dialogue, UINT32_MAX);
}

/* Halves the range of revisions, then that of serial numbers, and selects what is left. */
static int continue_slowscan(struct lss_dialogue *dialogue, bool answered)
{
    if (dialogue->question.answer == LSS_SELECTED || (dialogue->opening && !answered))
        return answered ? 0 : -ETIMEDOUT;
    uint32_t *low = &dialogue->request->address[WEFT_LSS_REVISION];
    unsigned part = dialogue->part;
    if (answered)
        dialogue->high[part] = dialogue->asked[part];
    else
        low[part] = dialogue->asked[part] + 1;
    memcpy(dialogue->asked, dialogue->high, sizeof dialogue->asked);
    part = low[0] == dialogue->high[0];
    if (low[part] == dialogue->high[part])
        return ask_to_select(dialogue);
    dialogue->part = part;
    dialogue->asked[part] = low[part] + (dialogue->high[part] - low[part]) / 2;
    return ask_to_identify(dialogue);
}

bool weft__lss_request_is_valid(const struct weft_lss_request *request)
{
    switch (request->service) {
    case WEFT_LSS_SWITCH_GLOBAL:
        return request->value <= WEFT_LSS_CONFIGURATION;
    case WEFT_LSS_SET_NODE_ID:
        return weft__node_id_is_allowed(request->value);
    case WEFT_LSS_SET_BIT_TIMING:
        return request->value <= UINT8_MAX;
    case WEFT_LSS_INQUIRE_PART:
        return request->value < WEFT_LSS_PARTS;
    case WEFT_LSS_IDENTIFY:
    case WEFT_LSS_SLOWSCAN:
        return request->address[WEFT_LSS_REVISION] <= request->revision_high &&
               request->address[WEFT_LSS_SERIAL] <= request->serial_high;
    case WEFT_LSS_LIST_UNCONFIGURED:
        return request->list;
    default:
        return (unsigned)request->service <= WEFT_LSS_SLOWSCAN;
    }
}

void weft__lss_dialogue_begin(struct lss_dialogue *dialogue, struct weft_lss_request *request)
{
    *dialogue = (struct lss_dialogue){
        .request = request,
        .opening = true,
        .asked = {request->revision_high, request->serial_high},
        .high = {request->revision_high, request->serial_high},
    };
    uint64_t value = request->value;
    switch (request->service) {
    case WEFT_LSS_SWITCH_GLOBAL:
        ask(dialogue, LSS_SWITCH_GLOBAL, value, 0);
        break;
    case WEFT_LSS_SWITCH_SELECTIVE:
        ask_to_select(dialogue);
        break;
    case WEFT_LSS_SET_NODE_ID:
        ask(dialogue, LSS_SET_NODE_ID, value, LSS_SET_NODE_ID);
        break;
    case WEFT_LSS_SET_BIT_TIMING:
        ask(dialogue, LSS_SET_BIT_TIMING, request->table | value << 8, LSS_SET_BIT_TIMING);
        break;
    case WEFT_LSS_ACTIVATE_BIT_TIMING:
        ask(dialogue, LSS_ACTIVATE_BIT_TIMING, value, 0);
        dialogue->question.silence_ms = 2U * request->value;
        break;
    case WEFT_LSS_STORE:
        ask(dialogue, LSS_STORE, 0, LSS_STORE);
        break;
    case WEFT_LSS_INQUIRE_ADDRESS:
        ask_for_part(dialogue, WEFT_LSS_VENDOR);
        break;
    case WEFT_LSS_INQUIRE_PART:
        ask_for_part(dialogue, request->value);
        break;
    case WEFT_LSS_INQUIRE_NODE_ID:
        ask(dialogue, LSS_INQUIRE_NODE_ID, 0, LSS_INQUIRE_NODE_ID);
        break;
    case WEFT_LSS_IDENTIFY:
    case WEFT_LSS_SLOWSCAN:
        ask_to_identify(dialogue);
        break;
    case WEFT_LSS_IDENTIFY_UNCONFIGURED:
        ask(dialogue, LSS_IDENTIFY_UNCONFIGURED, 0, LSS_IDENTIFIED_UNCONFIGURED);
        break;
    case WEFT_LSS_FASTSCAN:
        ask_to_scan(dialogue, 0, LSS_FASTSCAN_RESET, 0);
        break;
    case WEFT_LSS_LIST_UNCONFIGURED: /* Its steps are the other services. */
        break;
    }
}

static int take_answer(struct lss_dialogue *dialogue, const uint8_t *answer)
{
    struct weft_lss_request *request = dialogue->request;
    switch (request->service) {
    case WEFT_LSS_SET_NODE_ID:
    case WEFT_LSS_SET_BIT_TIMING:
    case WEFT_LSS_STORE:
        request->error = answer[1];
        request->vendor_error = answer[2];
        return request->error ? -EREMOTEIO : 0;
    case WEFT_LSS_INQUIRE_ADDRESS:
    case WEFT_LSS_INQUIRE_PART:
        request->address[dialogue->part] = (uint32_t)weft__load(answer + 1, 4);
        if (request->service == WEFT_LSS_INQUIRE_PART || dialogue->part == WEFT_LSS_SERIAL)
            return 0;
        return ask_for_part(dialogue, dialogue->part + 1);
    case WEFT_LSS_INQUIRE_NODE_ID:
        request->value = answer[1];
        return 0;
    default:
        return 0;
    }
}

int weft__lss_dialogue_continue(struct lss_dialogue *dialogue, const uint8_t *answer)
{
    int status;
    if (dialogue->request->service == WEFT_LSS_FASTSCAN)
        status = continue_fastscan(dialogue, answer);
    else if (dialogue->request->service == WEFT_LSS_SLOWSCAN)
        status = continue_slowscan(dialogue, answer);
    else if (answer)
        status = take_answer(dialogue, answer);
    else
        status = dialogue->question.answer ? -ETIMEDOUT : 0;
    dialogue->opening = false;
    return status;
}
