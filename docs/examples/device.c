/*
 * A drive made from an EDS, which moves towards its target with every SYNC. Given a bus, as in
 * `example-device can0`, it obeys the master there; without one it plays that part itself. It ends
 * when it has reached a target.
 *
 * Prints: reached 1000
 */
#include <stdio.h>

#include <weft/bus.h>
#include <weft/objects.h>

enum { NODE_ID = 2, STEP = 100 };

static struct weft_loop *loop;
static const struct weft_entry *target, *position;

static void on_state(void *arg, struct weft_node *node, enum weft_nmt_state state)
{
    (void)arg;
    printf("node %u is %s\n", weft_node_id(node), weft_nmt_state_name(state));
}

/* The EDS maps the target into an RPDO, which has just been applied, and the position into a TPDO.
 */
static void on_sync(void *arg, struct weft_node *node, uint8_t counter)
{
    (void)arg, (void)counter;
    int64_t goal = weft_node_get(node, target);
    int64_t left = goal - weft_node_get(node, position);
    if (left == 0 || weft_node_state(node) != WEFT_OPERATIONAL)
        return;
    int64_t step = left > STEP ? STEP : left < -STEP ? -STEP : left;
    weft_node_set(node, position, goal - left + step);
    if (step == left) {
        printf("reached %lld\n", (long long)goal);
        weft_loop_stop(loop);
    }
}

/* Has the node produce SYNC every millisecond, starts it, and sends it a target of 1000. */
static int play_master(struct weft_core *core, struct weft_node *node)
{
    struct weft_frame rpdo = {.id = 0x200 + NODE_ID, .len = 6, .data = {0x0F, 0, 0xE8, 0x03}};
    return weft_node_set(node, weft_dict_find(weft_node_dict(node), 0x1006, 0), 1000) ||
           weft_node_set(node, weft_dict_find(weft_node_dict(node), 0x1005, 0), 0x40000080) ||
           weft_nmt_send(core, WEFT_NMT_START, NODE_ID) || weft_core_send(core, &rpdo);
}

int main(int argc, char **argv)
{
    struct weft_error error = {"cannot start the node"};
    struct weft_bus_options bus_options = {.address = argc > 1 ? argv[1] : "virtual:example"};
    struct weft_node_options options = {.id = NODE_ID, .on_state = on_state, .on_sync = on_sync};
    struct weft_bus *bus = NULL;
    struct weft_node *node = NULL;
    int failed =
        weft_dict_load("drive.eds", &options.dict, &error) ||
        weft_dict_lookup(options.dict, "Target position", &target, &error) ||
        weft_dict_lookup(options.dict, "Position actual value", &position, &error) ||
        weft_loop_open(NULL, &loop, &error) || weft_bus_open(loop, &bus_options, &bus, &error) ||
        weft_node_open(weft_bus_core(bus, 0), &options, &node, &error) || weft_node_start(node) ||
        (argc == 1 && play_master(weft_bus_core(bus, 0), node)) || weft_loop_run(loop, &error);
    if (failed)
        fprintf(stderr, "%s\n", error.message);
    weft_node_close(node);
    weft_bus_close(bus);
    weft_loop_close(loop);
    weft_dict_close(options.dict);
    return failed;
}
