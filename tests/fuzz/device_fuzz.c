/* Frames into a device. Whatever they were, a reset must bring it back. */
#include <weft/objects.h>

#include "fuzz/fuzz.h"

static struct fuzz_core core;
static struct weft_node *node;

static void act(unsigned action, const uint8_t *data)
{
    size_t count;
    const struct weft_entry *entries = weft_dict_entries(fuzz_drive(), &count);
    uint16_t code = (uint16_t)(data[0] | data[1] << 8);
    if (action == 0)
        weft_node_set(node, &entries[data[0] % count],
                      (int64_t)(data[1] | data[2] << 8) << data[3] % 32);
    else if (action == 1)
        weft_node_raise(node, &(struct weft_emcy){code, .error_register = data[2]});
    else if (action == 2)
        weft_node_clear(node, code);
    else if (action == 3)
        weft_core_set_link(core.core, data[0] % (WEFT_CAN_BUS_OFF + 1));
    else if (action == 4)
        weft_node_trigger(node, data[0] % 4U);
    else if (action == 5)
        weft_node_send_mpdo(node, data[2] % 4U,
                            &(struct weft_mpdo){code, data[3], data[4], data[5]});
    else
        weft_node_send_time(node, code * WEFT_SECOND * 86400);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint32_t ids[] = {0x602,
                                   0x000,
                                   0x080,
                                   0x202,
                                   0x302,
                                   0x7E5,
                                   0x701,
                                   0x703,
                                   0x100,
                                   0x083,
                                   0x182 | WEFT_ID_REMOTE,
                                   0x282 | WEFT_ID_REMOTE,
                                   0x702 | WEFT_ID_REMOTE,
                                   0x202 | WEFT_ID_EXTENDED,
                                   0x603,
                                   0x602};
    fuzz_core_open(&core);
    struct weft_node_options options = {.dict = fuzz_drive(), .id = 2};
    CHECK(weft_node_open(core.core, &options, &node, NULL) == 0 && weft_node_start(node) == 0);
    fuzz_play(&core, data, size, ids, sizeof ids / sizeof *ids, act);
    weft_core_set_link(core.core, WEFT_CAN_UP);
    CHECK(weft_node_command(node, WEFT_NMT_RESET) == 0);
    fuzz_core_wait(&core, WEFT_MS);
    CHECK(weft_node_state(node) == WEFT_PRE_OPERATIONAL || weft_node_id(node) == WEFT_UNCONFIGURED);
    weft_node_close(node);
    weft_core_close(core.core);
    return 0;
}
