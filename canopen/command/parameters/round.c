/* One round of visits to a machine's nodes. The main thread begins them, and reports each end. */
#include <stdio.h>

#include "../output.h"
#include "../progress.h"
#include "../session.h"
#include "machine.h"

/* Enough to fill a wire's budget although devices take time to answer. */
enum { MAX_BUSY_VISITS = 8 };

/* A node that has not answered by then may be absent, and leaves its place to another. */
#define SILENCE_NS (50 * WEFT_MS)

struct round {
    struct machine *machine;
    enum weft_visit_purpose purpose;
    int (*report)(struct member *member, void *arg);
    void *arg;
    size_t reported;
    int status;
};

static int connect_ways(struct machine *machine)
{
    int status = EXIT_DONE;
    machine->connected = true;
    for (size_t i = 0; status == EXIT_DONE && i < machine->count; i++) {
        struct way *way = machine->members[i].way;
        if (!way->core)
            status = machine->gateway
                         ? session_add_gateway(machine->gateway, way->network, &way->core)
                         : session_add_bus(way->address, way->bit_rate, &way->core);
    }
    return status;
}

static json_t *changed_value(const struct weft_entry *entry, uint64_t raw)
{
    return entry->size ? json_raw(entry->type, raw) : json_null();
}

static void on_event(void *arg, const struct weft_event *event)
{
    struct member *member = arg;
    const struct weft_parameter_change *change = &event->parameter;
    if (event->kind != WEFT_EVENT_PARAMETER) {
        warning("%s: %s", member->label, event->message);
        return;
    }
    const struct weft_entry *entry =
        weft_dict_find(member->config.dict, change->index, change->sub);
    json_t *json = entry_json(member->config.dict, entry);
    set_json(json, "from", changed_value(entry, change->found));
    set_json(json, "to", changed_value(entry, change->wanted));
    set_json(json, "message", json_text(event->message));
    append_json(member->changes, json);
}

static void on_done(void *arg, const struct weft_error *failure)
{
    struct member *member = arg;
    struct machine *machine = member->machine;
    if (failure)
        member->failure = *failure;
    member->done = true;
    session_finish(&machine->news);
}

static void begin(const struct round *round, struct member *member)
{
    struct weft_visit_options options = {round->purpose, member->node, on_event, on_done, member};
    struct weft_error error;
    member->since_ns = weft_now_ns();
    if (weft_visit_open(member->way->core, &options, &member->visit, &error) < 0)
        on_done(member, &error);
}

/* Begins what there is room for, and returns how many of the machine's entries are done. */
static size_t admit(const struct round *round)
{
    struct member *members = round->machine->members;
    struct member *end = members + round->machine->count;
    size_t done = 0;
    for (struct member *member = members; member < end; member++)
        member->way->busy = 0;
    for (struct member *member = members; member < end; member++) {
        if (!member->since_ns && member->way->busy < MAX_BUSY_VISITS)
            begin(round, member);
        else if (member->since_ns && !member->done)
            weft_visit_status(member->visit, &member->status);
        if (member->since_ns && !member->done)
            member->way->busy +=
                member->status.done || weft_now_ns() - member->since_ns < SILENCE_NS;
        done += member->done ? member->node->parameter_count : member->status.done;
    }
    return done;
}

static void end_visit(struct member *member)
{
    weft_visit_close(member->visit);
    member->visit = NULL;
}

static void report_next(struct round *round)
{
    struct member *member = &round->machine->members[round->reported++];
    if (member->visit)
        weft_visit_status(member->visit, &member->status);
    progress_clear();
    int status = round->report(member, round->arg);
    round->status = status > round->status ? status : round->status;
    end_visit(member);
    json_decref(member->changes);
}

/* On the way's strand, so that no visit goes on between telling its status and closing. */
static int cut_short(void *arg)
{
    struct member *member = arg;
    if (member->done)
        return 0;
    if (member->visit)
        weft_visit_status(member->visit, &member->status);
    weft_error_set(&member->failure, member->visit ? "it was cut short" : "it was not begun");
    end_visit(member);
    return 0;
}

int machine_visit(struct machine *machine, enum weft_visit_purpose purpose, const char *verb,
                  int (*report)(struct member *member, void *arg), void *arg)
{
    struct round round = {machine, purpose, report, arg, .status = connect_ways(machine)};
    if (round.status != EXIT_DONE)
        return round.status;
    size_t total = 0;
    for (size_t i = 0; i < machine->count; i++) {
        struct member *member = &machine->members[i];
        member->status = (struct weft_visit_status){0};
        member->since_ns = 0;
        member->done = false;
        member->changes = need(json_array());
        total += member->node->parameter_count;
    }
    enum session_event event = SESSION_DONE;
    while (round.reported < machine->count && event <= SESSION_DEADLINE) {
        machine->news = false;
        progress(admit(&round), total, "%s %s", verb, machine->members[round.reported].label);
        bool is_due = machine->members[round.reported].done;
        if (is_due)
            report_next(&round);
        event =
            session_wait(is_due ? NULL : &machine->news, weft_now_ns() + (is_due ? 0 : SILENCE_NS));
    }
    bool has_succeeded = round.reported == machine->count && round.status == EXIT_DONE;
    if (event <= SESSION_DEADLINE || (event == SESSION_LINK_LOST && has_succeeded))
        return round.status;
    for (size_t i = round.reported; i < machine->count; i++)
        weft_core_call(machine->members[i].way->core, cut_short, &machine->members[i]);
    while (round.reported < machine->count)
        report_next(&round);
    return session_fail(event);
}
