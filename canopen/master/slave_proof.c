/*
 * A guarded node that restarts unheard while it waits for its start answers as before, whereas a
 * heartbeat would have ceased. So after each start the boot's witness is read, before any output.
 */
#include "canopen/master/master.h"
#include "canopen/master/slave_steps.h"
#include "canopen/wire/bytes.h"

/* The application may have put back any value but a communication parameter. */
static bool needs_proof(const struct slave *slave)
{
    const struct witness *witness = &slave->boot.witness;
    return slave->watch.guard_ms && witness->size && !slave->boot.reverted &&
           witness->object.index < WEFT_INDEX_MANUFACTURER;
}

static void on_answer(struct weft_sdo_request *request)
{
    struct slave *slave = request->arg;
    struct proof *proof = &slave->proof;
    const struct witness *witness = &slave->boot.witness;
    if (proof->state != PROOF_ASKED)
        return;
    bool holds = request->status == 0 && weft__load(proof->data, witness->size) != witness->before;
    proof->state = holds ? PROOF_GIVEN : PROOF_NONE;
    if (holds || (request->status < 0 && ++proof->attempts < MAX_ATTEMPTS)) {
        weft__slave_publish(slave);
        return;
    }
    weft__report(slave->master, (struct weft_event){WEFT_EVENT_WARNING, .node_id = slave->id},
                 "%04X:%02X %s after its start, so it is booted again", request->index,
                 request->sub, request->status < 0 ? "cannot be read" : "has its old value");
    weft__boot_note_reset(&slave->boot);
    weft__slave_heal(slave);
}

bool weft__slave_is_proven(struct slave *slave, bool runs)
{
    struct proof *proof = &slave->proof;
    if (!runs) {
        bool was_asked = proof->state == PROOF_ASKED;
        proof->state = PROOF_NONE;
        proof->attempts = 0;
        if (was_asked)
            weft_sdo_cancel(slave->boot.sdo, &proof->request);
    } else if (proof->state == PROOF_NONE) {
        struct weft_object object = slave->boot.witness.object;
        proof->request = (struct weft_sdo_request){.index = object.index,
                                                   .sub = object.sub,
                                                   .timeout_ms = slave->boot.timeout_ms,
                                                   .data = proof->data,
                                                   .capacity = sizeof proof->data,
                                                   .on_done = on_answer,
                                                   .arg = slave};
        bool asks = needs_proof(slave) && weft_sdo_submit(slave->boot.sdo, &proof->request) == 0;
        proof->state = asks ? PROOF_ASKED : PROOF_GIVEN;
    }
    return proof->state == PROOF_GIVEN;
}
