/* Counts each node's frames, and looks for signs of trouble among them. */
#include <stdlib.h>
#include <time.h>

#include <weft/alloc.h>
#include <weft/clock.h>

#include "../command.h"
#include "summary_tally.h"

/* A node has this many lines of a kind of finding, and one more for all the rest. */
enum { DETAILS_PER_KIND = 8 };

/* A request that is this old at the end of the log is taken as unanswered. */
#define ANSWER_WITHIN_NS WEFT_SECOND

struct summary *summary_open(const char *bus, const struct weft_bus_config *config)
{
    struct summary *summary = need(calloc(1, sizeof *summary));
    summary->bus = bus;
    summary->config = config;
    return summary;
}

void summary_close(struct summary *summary)
{
    for (size_t id = 0; summary && id <= WEFT_MAX_NODE_ID; id++) {
        struct node_tally *node = summary->nodes[id];
        for (size_t i = 0; node && i < node->finding_count; i++)
            free(node->findings[i].meaning);
        weft_free(node ? node->findings : NULL);
        free(node);
    }
    free(summary);
}

static struct node_tally *node_of(struct summary *summary, uint8_t id)
{
    if (!summary->nodes[id])
        summary->nodes[id] = need(calloc(1, sizeof **summary->nodes));
    return summary->nodes[id];
}

static bool has_details_of(const struct finding *a, const struct finding *b)
{
    return a->code == b->code && a->troubles == b->troubles && a->by_client == b->by_client &&
           a->object.index == b->object.index && a->object.sub == b->object.sub;
}

static void note(struct summary *summary, struct finding seen, const char *meaning)
{
    struct node_tally *node = node_of(summary, seen.node_id);
    node->found[seen.kind] += seen.kind != FOUND_EMCY || seen.code;
    size_t of_kind = 0;
    for (size_t i = 0; i < node->finding_count; i++) {
        struct finding *known = &node->findings[i];
        of_kind += known->kind == seen.kind;
        if (known->kind != seen.kind || !(known->is_rest || has_details_of(known, &seen)))
            continue;
        known->count++;
        known->last_ns = seen.first.time_ns;
        if (llabs(seen.longest_ns) > llabs(known->longest_ns))
            known->longest_ns = seen.longest_ns;
        return;
    }
    seen.is_rest = of_kind == DETAILS_PER_KIND;
    seen.meaning = meaning && !seen.is_rest ? need(strdup(meaning)) : NULL;
    seen.count = 1;
    seen.last_ns = seen.first.time_ns;
    seen.frame = summary->frames;
    node->findings = need(
        weft_grow(node->findings, &node->finding_capacity, node->finding_count + 1, sizeof seen));
    node->findings[node->finding_count++] = seen;
}

/* The frame at hand is the finding. */
static void note_now(struct summary *summary, struct finding seen, const char *meaning)
{
    seen.first = summary->now;
    note(summary, seen, meaning);
}

/* Heartbeats and SYNC */

static void note_pause(struct summary *summary, uint8_t id, enum finding_kind kind,
                       struct moment last_beat, int64_t length_ns)
{
    if (pulse_has_gap(&summary->nodes[id]->pulse, length_ns))
        note(summary, (struct finding){kind, id, .first = last_beat, .longest_ns = length_ns},
             NULL);
}

/* A beat that tells of a new state may come at once, and so says nothing of the period. */
static void take_beat(struct summary *summary, uint8_t id, bool is_regular)
{
    struct pulse *pulse = &node_of(summary, id)->pulse;
    int64_t interval_ns = pulse->is_running ? summary->now.elapsed_ns - pulse->last.elapsed_ns : 0;
    note_pause(summary, id, FOUND_GAP, pulse->last, interval_ns);
    if (interval_ns > 0 && is_regular) {
        pulse_learn(pulse, interval_ns);
        if (pulse->learnt == 1)
            pulse->first = pulse->last;
        if (pulse->learnt == 3) /* The first had nothing to be compared with until now. */
            note_pause(summary, id, FOUND_GAP, pulse->first, pulse->intervals_ns[0]);
    }
    if (interval_ns > pulse->longest_ns)
        pulse->longest_ns = interval_ns;
    pulse->is_running = summary->now.time_ns >= 0;
    pulse->last = summary->now;
}

static void take_heartbeat(struct summary *summary, const struct weft_record *record)
{
    struct node_tally *node = node_of(summary, record->node_id);
    const char *state = weft_nmt_state_name(record->heartbeat.state);
    bool boots = record->heartbeat.state == WEFT_BOOT_UP;
    take_beat(summary, record->node_id, !boots && state == node->state);
    node->state = state;
    node->guard.is_waiting = false;
    if (boots) {
        node->pulse.is_running = false; /* It may have no heartbeat until it is configured. */
        uint64_t troubles = node->found[FOUND_GAP] + node->found[FOUND_EMCY];
        note_now(summary, (struct finding){FOUND_BOOT_UP, record->node_id, .troubles = troubles},
                 NULL);
    }
}

/* Requests */

static void give_up(struct summary *summary, uint8_t id, enum finding_kind kind,
                    struct request *request)
{
    if (request->is_waiting)
        note(summary, (struct finding){kind, id, .object = request->object, .first = request->made},
             NULL);
    request->is_waiting = false;
}

static void await_answer(const struct summary *summary, struct request *request)
{
    request->is_waiting = true;
    request->made = summary->now;
}

/* A client that gets no answer aborts the transfer, or begins another. */
static void take_sdo(struct summary *summary, const struct weft_record *record)
{
    const struct weft_sdo_record *sdo = &record->sdo;
    struct node_tally *node = node_of(summary, record->node_id);
    if (!sdo->from_client)
        node->sdo.is_waiting = false;
    if (sdo->phase == WEFT_SDO_PHASE_REQUEST || sdo->phase == WEFT_SDO_PHASE_ABORT)
        give_up(summary, record->node_id, FOUND_UNANSWERED, &node->sdo);
    if (sdo->phase <= WEFT_SDO_PHASE_ABORT) {
        node->in_transfer = sdo->phase == WEFT_SDO_PHASE_REQUEST;
        node->sdo = (struct request){.object = sdo->object};
    }
    if (sdo->from_client && node->in_transfer)
        await_answer(summary, &node->sdo);
    if (sdo->phase == WEFT_SDO_PHASE_ABORT)
        note_now(summary,
                 (struct finding){FOUND_ABORT, record->node_id, .by_client = sdo->from_client,
                                  .object = sdo->object, .code = sdo->abort},
                 record->meaning);
    if (sdo->phase == WEFT_SDO_PHASE_DONE && sdo->write &&
        sdo->object.index == WEFT_INDEX_HEARTBEAT)
        node->pulse = (struct pulse){.longest_ns = node->pulse.longest_ns}; /* A new period. */
}

/* Frames */

static bool is_from_node(const struct weft_frame *frame, const struct weft_record *record)
{
    return record->service == WEFT_RECORD_HEARTBEAT || record->service == WEFT_RECORD_EMCY ||
           (record->service == WEFT_RECORD_TPDO && !(frame->id & WEFT_ID_REMOTE)) ||
           (record->service == WEFT_RECORD_SDO && !record->sdo.from_client);
}

static void take_record(struct summary *summary, const struct weft_frame *frame,
                        const struct weft_record *record)
{
    uint8_t id = record->node_id;
    struct node_tally *node = node_of(summary, id);
    node->frames++;
    node->by_service[record->service]++;
    node->was_heard |= is_from_node(frame, record);
    if (record->service == WEFT_RECORD_HEARTBEAT) {
        take_heartbeat(summary, record);
    } else if (record->service == WEFT_RECORD_SYNC) {
        take_beat(summary, 0, true);
    } else if (record->service == WEFT_RECORD_SDO) {
        take_sdo(summary, record);
    } else if (record->service == WEFT_RECORD_GUARD) {
        give_up(summary, id, FOUND_UNGUARDED, &node->guard);
        await_answer(summary, &node->guard);
    } else if (record->service == WEFT_RECORD_EMCY) {
        note_now(summary, (struct finding){FOUND_EMCY, id, .code = record->emcy.code},
                 record->meaning);
    } else if (record->service == WEFT_RECORD_NMT && record->command != WEFT_NMT_START) {
        note_now(summary, (struct finding){FOUND_NMT, id, .code = record->command},
                 record->meaning);
    } else if (record->service == WEFT_RECORD_ERROR) {
        note_now(summary, (struct finding){FOUND_ERROR_FRAME, .code = frame->id & WEFT_ID_MASK},
                 record->meaning);
    }
}

static void pass_time(struct summary *summary, int64_t time_ns)
{
    int64_t jump_ns = time_ns < 0 ? 0 : timeline_advance(&summary->timeline, time_ns);
    summary->now = (struct moment){time_ns, summary->timeline.elapsed_ns};
    if (jump_ns)
        note_now(summary, (struct finding){FOUND_JUMP, .code = jump_ns > 0, .longest_ns = jump_ns},
                 NULL);
}

void summary_add(struct summary *summary, const struct weft_frame *frame,
                 const struct weft_record *record)
{
    summary->frames++;
    pass_time(summary, frame->time_ns);
    if (frame->time_ns >= 0)
        timeline_count(&summary->timeline, weft_can_frame_bits(frame));
    summary->is_filtered |= !record;
    if (record)
        take_record(summary, frame, record);
}

void summary_end_now(struct summary *summary)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    pass_time(summary, now.tv_sec * WEFT_SECOND + now.tv_nsec);
}

/* The end */

static void conclude_node(struct summary *summary, uint8_t id)
{
    struct node_tally *node = summary->nodes[id];
    int64_t end_ns = summary->timeline.elapsed_ns;
    if (node->pulse.is_running)
        note_pause(summary, id, FOUND_SILENT, node->pulse.last,
                   end_ns - node->pulse.last.elapsed_ns);
    bool is_old = end_ns - node->sdo.made.elapsed_ns >= ANSWER_WITHIN_NS;
    give_up(summary, id, is_old ? FOUND_UNANSWERED : FOUND_OPEN, &node->sdo);
    if (end_ns - node->guard.made.elapsed_ns >= ANSWER_WITHIN_NS)
        give_up(summary, id, FOUND_UNGUARDED, &node->guard);
}

void summary_conclude(struct summary *summary)
{
    for (uint8_t id = 0; id <= WEFT_MAX_NODE_ID; id++)
        if (summary->nodes[id])
            conclude_node(summary, id);
    const struct weft_bus_config *config = summary->is_filtered ? NULL : summary->config;
    for (size_t i = 0; config && i < config->node_count; i++)
        if (!node_of(summary, config->nodes[i].id)->was_heard)
            note(summary, (struct finding){FOUND_ABSENT, config->nodes[i].id, .first.time_ns = -1},
                 NULL);
}
