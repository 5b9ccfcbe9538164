#include "canopen/protocol/budget.h"

#include "canopen/protocol/core.h"
#include "canopen/wire/frame_bits.h"

enum {
    ASSUMED_BIT_RATE = 125000,
    LOWEST_BIT_RATE = 10000,
    HIGHEST_BIT_RATE = 1000000,
    FRAME_BITS = 125, /* Eight bytes, with the stuff bits that SDO's many zeros bring. */
};

#define BURST_NS (10 * WEFT_MS)    /* The longest that a block may keep heartbeats waiting. */
#define BACKLOG_NS (200 * WEFT_MS) /* Well within any SDO server's timeout. */
#define WINDOW_NS (250 * WEFT_MS)  /* The load is the mean over one to two of these. */

uint32_t weft_core_bit_rate(const struct weft_core *core)
{
    const struct shared_wire *wire = core->budget.wire;
    uint32_t bit_rate = wire->bit_rate;
    return bit_rate || wire->kind == WIRE_INSTANT ? bit_rate : wire->file_bit_rate;
}

void weft_core_set_bit_rate(struct weft_core *core, uint32_t bit_rate)
{
    core->budget.wire->bit_rate = bit_rate;
    core->budget.wire->kind = WIRE_REAL;
}

void weft__budget_plan(struct weft_core *core, uint32_t bit_rate, double cyclic_bits)
{
    core->budget.wire->file_bit_rate = bit_rate;
    core->budget.wire->planned_bits = cyclic_bits < UINT32_MAX ? (uint32_t)cyclic_bits : UINT32_MAX;
}

/* The lowest rate at which a wire carries these frames in this time. */
static int64_t bit_rate_of(unsigned frames, int64_t took_ns)
{
    return frames * WEFT_SECOND * FRAME_BITS / (took_ns > 0 ? took_ns : 1);
}

bool weft__budget_assume(struct weft_core *core, int64_t round_trip_ns)
{
    int64_t bit_rate = bit_rate_of(2, round_trip_ns);
    if (!weft__budget_is_paced(core) || weft_core_bit_rate(core) || bit_rate > HIGHEST_BIT_RATE)
        return false;
    core->budget.wire->file_bit_rate =
        bit_rate > LOWEST_BIT_RATE ? (uint32_t)bit_rate : LOWEST_BIT_RATE;
    return true;
}

void weft__budget_forget_assumption(struct weft_core *core)
{
    core->budget.wire->file_bit_rate = 0;
}

/* Measuring the load */

/* Answers cannot be told apart by client, so another program's request counts for two frames.
 */
static unsigned load_of(const struct weft_frame *frame)
{
    uint32_t service = frame->id & ~(uint32_t)WEFT_MAX_NODE_ID;
    if (service == WEFT_COB_SDO_RESPONSE || frame->id == WEFT_COB_LSS_RESPONSE ||
        frame->flags & WEFT_FRAME_BULK)
        return 0;
    unsigned bits = weft__frame_bits(frame->id & WEFT_ID_EXTENDED, frame->len);
    return service == WEFT_COB_SDO_REQUEST || frame->id == WEFT_COB_LSS_REQUEST ? 2 * bits : bits;
}

void weft__budget_hear(struct weft_core *core, const struct weft_frame *frames, size_t count)
{
    struct budget *budget = &core->budget;
    uint32_t heard = atomic_load_explicit(&budget->own.heard_bits, memory_order_relaxed);
    int64_t age_ns = core->now_ns - budget->recent_since_ns;
    if (age_ns >= WINDOW_NS) {
        bool went_on = age_ns < 2 * WINDOW_NS;
        budget->own.heard_since_ns = went_on ? budget->recent_since_ns : core->now_ns;
        heard = went_on ? budget->recent_bits : 0;
        budget->recent_since_ns = core->now_ns;
        budget->recent_bits = 0;
    }
    uint32_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits += load_of(&frames[i]);
    budget->recent_bits += bits;
    atomic_store_explicit(&budget->own.heard_bits, heard + bits, memory_order_relaxed);
}

/* How long the budget takes to pay for one frame. An overloaded wire still gives a twentieth. */
static int64_t frame_ns(struct weft_core *core, int64_t now_ns)
{
    const struct shared_wire *wire = core->budget.wire;
    int64_t span_ns = now_ns - wire->heard_since_ns;
    int64_t load = wire->heard_bits * WEFT_SECOND / (span_ns > BURST_NS ? span_ns : BURST_NS);
    if (load < wire->planned_bits)
        load = wire->planned_bits;
    int64_t rate = weft_core_bit_rate(core);
    if (!rate)
        rate = load > ASSUMED_BIT_RATE ? load : ASSUMED_BIT_RATE;
    int64_t rest = rate - load > rate / 10 ? rate - load : rate / 10;
    return 2 * WEFT_SECOND * FRAME_BITS / (rest > 0 ? rest : 1);
}

void weft__budget_measure(struct weft_core *core, struct claim *claim, unsigned frames)
{
    if (!claim->frames) /* It has never needed a turn. */
        return;
    int64_t bit_rate = bit_rate_of(frames, weft__core_now(core) - claim->since_ns);
    if (bit_rate > claim->bit_rate)
        claim->bit_rate = bit_rate < UINT32_MAX ? (uint32_t)bit_rate : UINT32_MAX;
}

/* A slow answer may be the node's or a network's doing, so it does not lower the assumed rate. */
static int64_t measured_bit_rate(const struct claim *claim)
{
    return claim->bit_rate > ASSUMED_BIT_RATE ? claim->bit_rate : ASSUMED_BIT_RATE;
}

unsigned weft__budget_burst(const struct weft_core *core, const struct claim *claim, unsigned most)
{
    int64_t bit_rate = weft_core_bit_rate(core);
    if (!bit_rate && (!claim->frames || claim->bit_rate > HIGHEST_BIT_RATE))
        return most;
    int64_t frames =
        (bit_rate ? bit_rate : measured_bit_rate(claim)) * BURST_NS / WEFT_SECOND / FRAME_BITS;
    return frames > most ? most : frames < 2 ? 2 : (unsigned)frames;
}

bool weft__budget_is_congested(struct weft_core *core)
{
    unsigned frames = 0;
    LIST_EACH (claim, &core->budget.fresh, struct claim, link)
        frames += claim->frames;
    return frames * frame_ns(core, weft__core_now(core)) > BACKLOG_NS;
}

/* Giving turns */

/*
 * Returns when a turn for these frames begins. A core reserves one turn at a time, so the cores of
 * a bus take them in rotation. A delay of up to four frames is made up for; idle time is not saved.
 */
static int64_t reserve(struct weft_core *core, unsigned frames)
{
    struct budget *budget = &core->budget;
    int64_t now_ns = weft__core_now(core);
    int64_t each_ns = frame_ns(core, now_ns);
    int64_t start_ns;
    if (!weft_core_bit_rate(core)) {
        start_ns = budget->free_ns > now_ns ? budget->free_ns : now_ns;
        budget->free_ns = start_ns + frames * each_ns;
        return start_ns;
    }
    int64_t earliest_ns = now_ns - 4 * each_ns;
    int64_t free_ns = budget->wire->free_ns;
    do {
        start_ns = free_ns > earliest_ns ? free_ns : now_ns;
    } while (!atomic_compare_exchange_weak(&budget->wire->free_ns, &free_ns,
                                           start_ns + frames * each_ns));
    return start_ns;
}

/* Moves a claim into one of the budget's lists or, with NULL, out of them. */
static void place(struct budget *budget, struct claim *claim, struct list *list)
{
    if (claim->list == &budget->begun)
        budget->begun_frames -= claim->frames;
    if (claim->list)
        weft__list_remove(claim->list, &claim->link);
    claim->list = list;
    if (list)
        weft__list_append(list, &claim->link);
    if (list == &budget->begun)
        budget->begun_frames += claim->frames;
}

static struct claim *first_of(const struct list *list)
{
    return LIST_ITEM(list->first, struct claim, link);
}

/*
 * Begun transfers and new requests take turns, each in order of arrival. But nothing new begins
 * while the begun ones queue for so long that their nodes might give up.
 */
static void plan_turn(struct weft_core *core)
{
    struct budget *budget = &core->budget;
    if (weft_deadline_is_set(&budget->turn) || !(budget->fresh.first || budget->begun.first))
        return;
    budget->begun_went_last =
        budget->begun.first &&
        (!budget->begun_went_last || !budget->fresh.first ||
         budget->begun_frames * frame_ns(core, weft__core_now(core)) > BACKLOG_NS);
    struct claim *claim = first_of(budget->begun_went_last ? &budget->begun : &budget->fresh);
    place(budget, claim, &budget->next);
    weft__core_at(core, &budget->turn, reserve(core, claim->frames));
}

static void grant(struct weft_core *core, struct claim *claim)
{
    struct budget *budget = &core->budget;
    place(budget, claim, NULL);
    budget->holder = claim;
    claim->since_ns = weft__core_now(core);
    claim->unanswered = false;
    weft__core_at(core, &budget->turn, WEFT_NEVER);
    plan_turn(core);
}

static void on_turn(struct weft_deadline *turn)
{
    struct weft_core *core = WEFT_CONTAINER_OF(turn, struct weft_core, budget.turn);
    struct claim *claim = first_of(&core->budget.next);
    if (!claim) { /* It has been released meanwhile. */
        plan_turn(core);
        return;
    }
    grant(core, claim);
    claim->granted = true;
    claim->resume(claim);
}

/*
 * Ends a turn early on a wire of unknown rate. The wire then rests for as long as the turn took,
 * unless that was too short for any real wire. Without an answer, that time is reckoned.
 */
static void end_turn(struct weft_core *core, const struct claim *claim)
{
    struct budget *budget = &core->budget;
    int64_t took_ns = claim->unanswered
                          ? claim->frames * WEFT_SECOND * FRAME_BITS / measured_bit_rate(claim)
                          : weft__core_now(core) - claim->since_ns;
    int64_t least_ns = claim->frames * (WEFT_SECOND / HIGHEST_BIT_RATE) * FRAME_BITS;
    int64_t free_ns = claim->since_ns + took_ns + (took_ns >= least_ns ? took_ns : 0);
    struct claim *next = first_of(&budget->next);
    if (free_ns >= (next ? budget->turn.due_ns : budget->free_ns))
        return;
    budget->free_ns = free_ns;
    weft__core_at(core, &budget->turn, next ? reserve(core, next->frames) : WEFT_NEVER);
    plan_turn(core);
}

void weft__budget_release(struct weft_core *core, struct claim *claim)
{
    struct budget *budget = &core->budget;
    place(budget, claim, NULL);
    claim->granted = false;
    if (budget->holder != claim)
        return;
    budget->holder = NULL;
    if (!weft_core_bit_rate(core))
        end_turn(core, claim);
}

bool weft__budget_claim(struct weft_core *core, struct claim *claim, unsigned frames, bool begun)
{
    struct budget *budget = &core->budget;
    if (claim->granted || !weft__budget_is_paced(core)) {
        claim->granted = false;
        return true;
    }
    weft__budget_release(core, claim);
    claim->frames = frames;
    place(budget, claim, begun ? &budget->begun : &budget->fresh);
    plan_turn(core);
    if (claim->list != &budget->next || budget->turn.due_ns > weft__core_now(core))
        return false;
    grant(core, claim);
    return true;
}

void weft__budget_init(struct weft_core *core)
{
    core->budget.wire = &core->budget.own;
    core->budget.turn.on_expire = on_turn;
}
