/*
 * A core gives each frame to its sender too, as a CAN controller does not. A node that is set up to
 * send and receive on one identifier would answer itself for ever, so it ignores local frames
 * there.
 */
#include "canopen/protocol/node/node.h"

bool weft__node_sends_on(const struct weft_node *node, uint32_t id)
{
    for (size_t i = 0; i < node->pdos.count; i++) {
        const struct pdo *pdo = &node->pdos.all[i];
        if (pdo->active && pdo->id == id && weft_is_tpdo(pdo->index))
            return true;
    }
    uint32_t emcy = weft__emcy_cob_id(node);
    return (weft__cob_is_active(emcy) && weft_cob_frame_id(emcy) == id) ||
           weft__objects_answer_on(&node->objects, id);
}

void weft__node_find_echoes(struct weft_node *node)
{
    node->sync.echoes = weft__node_sends_on(node, node->sync.receiver.id);
    for (size_t i = 0; i < node->pdos.count; i++) {
        struct pdo *pdo = &node->pdos.all[i];
        if (pdo->active && !weft_is_tpdo(pdo->index))
            pdo->echoes = weft__node_sends_on(node, pdo->id);
    }
}
