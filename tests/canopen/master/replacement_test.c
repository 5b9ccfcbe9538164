/* A missing node with `lss: true`, and spares that wait for a node-ID, on a wire of 50 kbit/s. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

#include "support/axis_rig.h"

enum { SPARE = 100, OTHER_SPARE }; /* The rig's places for them. */
enum { LSS_REQUEST = 0x7E5, SET_NODE_ID = 0x11, FASTSCAN = 0x51, INQUIRE_NODE_ID = 0x5E };

#define PATIENCE_NS (60 * WEFT_SECOND)

static struct wire_rig rig;
static char events[512];
static struct weft_error message;
static unsigned requests[256]; /* By LSS command. */
static unsigned request_count;
static unsigned losses, slowdowns;
static unsigned answer_to_lose;
static unsigned unconfigured_resets;
static bool deaf_to_release;

/* A device whose LSS answers are held back, by a slow main loop or a gateway. */
static struct {
    const struct wire_station *station;
    int64_t delay_ns;
    struct {
        int64_t due_ns;
        char text[24];
    } answers[64];
    unsigned held, sent;
} slow;

/* Node 2 as one of Lely's, which answer a fastscan while they run. */
static struct {
    bool is_played;
    unsigned inquiries_to_miss;
} running;

static void on_event(void *arg, const struct weft_event *event)
{
    (void)arg;
    losses += event->kind == WEFT_EVENT_LOST;
    slowdowns += event->code == WEFT_CODE_BACKING_OFF;
    if (event->kind != WEFT_EVENT_LSS)
        return;
    size_t used = strlen(events);
    snprintf(events + used, sizeof events - used, "%s%u:%s", used ? " " : "", event->node_id,
             weft_event_code_name(event->code));
    weft_error_set(&message, "%s", event->message);
}

static void hold_back(const struct weft_frame *frame)
{
    unsigned at = slow.held++ % 64;
    slow.answers[at].due_ns = wire_rig_now() + slow.delay_ns;
    snprintf(slow.answers[at].text, sizeof slow.answers[at].text, "7E4#%02X%02X000000000000",
             frame->data[0], frame->data[1]);
}

static bool on_frame(void *arg, struct wire_station *sender, struct weft_frame *frame)
{
    (void)arg;
    for (; slow.sent < slow.held && slow.answers[slow.sent % 64].due_ns <= wire_rig_now();
         slow.sent++)
        wire_rig_send(&rig, slow.answers[slow.sent % 64].text);
    if (frame->id == LSS_REQUEST - 1 && sender == slow.station) {
        hold_back(frame);
        return false;
    }
    if (frame->id == LSS_REQUEST - 1 && frame->data[0] == INQUIRE_NODE_ID && running.is_played) {
        frame->data[1] = 2;
        return !running.inquiries_to_miss || !running.inquiries_to_miss--;
    }
    if (frame->id == LSS_REQUEST && sender == rig.master_station) {
        requests[frame->data[0]]++;
        request_count++;
    }
    unconfigured_resets += frame->id == 0 && frame->data[1] == WEFT_UNCONFIGURED;
    if (deaf_to_release && frame->id == LSS_REQUEST && requests[SET_NODE_ID] && frame->data[0] == 4)
        return false;
    return frame->id != LSS_REQUEST - 1 || !answer_to_lose || --answer_to_lose;
}

static void open_rig(void)
{
    wire_rig_open(&rig, 50000, 3);
    rig.on_event = on_event;
    rig.on_frame = on_frame;
    rig.bus.master.sync_period_us = 30000;
    for (size_t i = 0; i < 3; i++) {
        rig.nodes[i].lss = true;
        rig.nodes[i].heartbeat_ms = (struct weft_setting)WEFT_SET(100);
    }
}

static void close_rig(void)
{
    wire_rig_close(&rig);
}

TestSuite(replacement, .init = open_rig, .fini = close_rig);

static void run_machine(void)
{
    wire_rig_power_all(&rig);
    wire_rig_start(&rig);
    WIRE_RIG_AWAIT(wire_rig_operational(&rig) == 3, PATIENCE_NS);
}

static struct weft_node *plug_in(uint8_t place, uint8_t sub, uint32_t value)
{
    struct weft_node_options options = {.id = WEFT_UNCONFIGURED, .store_in_memory = true};
    struct weft_node *spare = wire_rig_power_on(&rig, place, &options);
    cr_assert_eq(weft_node_set(spare, weft_dict_find(rig.dict, 0x1018, sub), value), 0);
    return spare;
}

static void expect_nothing_changed(const char *said)
{
    wire_rig_wait(PATIENCE_NS);
    cr_assert_str_eq(events, said);
    cr_assert_eq(requests[SET_NODE_ID], 0);
}

Test(replacement, the_one_spare_takes_the_place_of_the_one_missing_node_while_the_others_run)
{
    run_machine();
    wire_rig_wait(5 * WEFT_SECOND);
    cr_assert_eq(request_count, 0);

    wire_rig_power_off(&rig, 3);
    wire_rig_wait(10 * WEFT_SECOND);
    cr_assert(request_count > 0 && request_count <= 20);
    struct weft_node *spare = plug_in(SPARE, 4, 0xC0FFEE);
    WIRE_RIG_AWAIT(weft_node_state(spare) == WEFT_OPERATIONAL, 15 * WEFT_SECOND);
    cr_assert_eq(weft_node_id(spare), 3);
    cr_assert_str_eq(events, "3:assigned");
    cr_assert(strstr(message.message, "0x00C0FFEE has taken the node-ID and stored it"));
    cr_assert_eq(losses, 1);

    request_count = 0;
    wire_rig_wait(10 * WEFT_SECOND);
    cr_assert_eq(request_count, 0);
    cr_assert_eq(unconfigured_resets, 0);
    cr_assert_eq(weft_node_power_off(spare), 0);
    cr_assert_eq(weft_node_start(spare), 0);
    cr_assert_eq(weft_node_id(spare), 3);
}

Test(replacement, a_spare_that_does_not_boot_up_by_itself_is_reset_as_node_255)
{
    deaf_to_release = true;
    run_machine();
    wire_rig_power_off(&rig, 3);
    plug_in(SPARE, 4, 7);
    WIRE_RIG_AWAIT(*events, PATIENCE_NS);
    wire_rig_wait(WEFT_SECOND);
    cr_assert_eq(unconfigured_resets, 1);
}

Test(replacement, running_nodes_with_the_spares_address_keep_their_ids)
{
    run_machine();
    wire_rig_power_off(&rig, 3);
    struct weft_node *spare = plug_in(SPARE, 4, 1);
    WIRE_RIG_AWAIT(weft_node_id(spare) == 3, PATIENCE_NS);
    cr_assert_eq(weft_master_command(rig.master, WEFT_NMT_RESET, WEFT_ALL_NODES), 0);
    wire_rig_wait(5 * WEFT_SECOND);
    cr_assert(weft_node_id(rig.devices[2]->node) == 2 && weft_node_id(rig.devices[4]->node) == 4);
}

Test(replacement, a_node_without_the_key_is_not_looked_for)
{
    rig.nodes[1].lss = false;
    run_machine();
    wire_rig_power_off(&rig, 3);
    plug_in(SPARE, 4, 7);
    expect_nothing_changed("");
    cr_assert_eq(request_count, 0);
}

Test(replacement, two_spares_change_nothing_until_one_is_taken_away)
{
    run_machine();
    wire_rig_power_off(&rig, 3);
    struct weft_node *spare = plug_in(SPARE, 4, 7);
    plug_in(OTHER_SPARE, 4, 8);
    expect_nothing_changed("3:ambiguous");
    cr_assert(strstr(message.message, "1 node is missing and 2 devices wait"));
    wire_rig_power_off(&rig, OTHER_SPARE);
    WIRE_RIG_AWAIT(weft_node_id(spare) == 3, PATIENCE_NS);
}

Test(replacement, two_spares_with_one_address_change_nothing)
{
    run_machine();
    wire_rig_power_off(&rig, 3);
    plug_in(SPARE, 4, 7);
    plug_in(OTHER_SPARE, 4, 7);
    expect_nothing_changed("3:ambiguous");
}

Test(replacement, a_second_missing_node_changes_nothing_even_without_the_key)
{
    rig.nodes[2].lss = false;
    run_machine();
    wire_rig_power_off(&rig, 3);
    wire_rig_power_off(&rig, 4);
    struct weft_node *spare = plug_in(SPARE, 4, 7);
    expect_nothing_changed("3:ambiguous");
    wire_rig_power_on(&rig, 4, NULL);
    WIRE_RIG_AWAIT(weft_node_id(spare) == 3, PATIENCE_NS);
}

Test(replacement, serial_numbers_in_the_file_tell_several_spares_apart)
{
    rig.nodes[0].serial_number = (struct weft_setting)WEFT_SET(8);
    rig.nodes[1].serial_number = (struct weft_setting)WEFT_SET(7);
    struct weft_node *seven = plug_in(SPARE, 4, 7);
    struct weft_node *eight = plug_in(OTHER_SPARE, 4, 8);
    wire_rig_start(&rig);
    WIRE_RIG_AWAIT(weft_node_id(eight) == 2 && weft_node_id(seven) == 3, PATIENCE_NS);
}

Test(replacement, another_product_or_revision_is_named_and_left_alone)
{
    run_machine();
    wire_rig_power_off(&rig, 3);
    plug_in(SPARE, 2, 0x401);
    expect_nothing_changed("3:no-match");
    cr_assert(strstr(message.message, "another product"));
    plug_in(SPARE, 3, 0x20000);
    expect_nothing_changed("3:no-match 3:no-match");
    cr_assert(strstr(message.message, "`revision_number`"));
}

Test(replacement, a_silent_node_that_is_not_booted_keeps_its_id_if_it_answers)
{
    rig.nodes[0] = (struct weft_node_config){"sensor", 2, rig.dict, .skip_boot = true, .lss = true};
    rig.bus.master.manual_start_nodes = true;
    rig.nodes[0].skip_reset = true;
    wire_rig_power_all(&rig);
    struct weft_node *spare = plug_in(SPARE, 4, 7);
    wire_rig_wait(WEFT_SECOND);
    wire_rig_start(&rig);
    expect_nothing_changed("");
    wire_rig_power_off(&rig, 2);
    WIRE_RIG_AWAIT(weft_node_id(spare) == 2, PATIENCE_NS);
}

Test(replacement, no_single_lost_answer_hides_the_second_spare)
{
    rig.bus.node_count = 1;
    rig.bus.master.sync_period_us = 0;
    plug_in(SPARE, 4, 0xFFFFFFFC);
    plug_in(OTHER_SPARE, 4, 0xFFFFFFFE);
    for (unsigned answer = 1; answer < 125; answer++) {
        answer_to_lose = answer;
        events[0] = '\0';
        wire_rig_start(&rig);
        WIRE_RIG_AWAIT(*events, PATIENCE_NS);
        cr_assert_str_eq(events, "2:ambiguous", "after losing answer %u: %s", answer, events);
        weft_master_close(rig.master);
        rig.master = NULL;
    }
}

static struct weft_node *plug_in_slow(uint8_t place, uint32_t serial_number, int64_t delay_ns)
{
    struct weft_node *spare = plug_in(place, 4, serial_number);
    slow.station = rig.devices[place];
    slow.delay_ns = delay_ns;
    return spare;
}

Test(replacement, a_spare_whose_every_answer_is_late_is_waited_for)
{
    run_machine();
    wire_rig_power_off(&rig, 3);
    struct weft_node *spare = plug_in_slow(SPARE, 7, 250 * WEFT_MS);
    WIRE_RIG_AWAIT(weft_node_id(spare) == 3, 3 * PATIENCE_NS);
    cr_assert_str_eq(events, "3:assigned");
    cr_assert_eq(slowdowns, 1);
}

Test(replacement, a_slow_second_spare_is_not_overlooked)
{
    run_machine();
    wire_rig_power_off(&rig, 3);
    plug_in(SPARE, 4, 0);
    plug_in_slow(OTHER_SPARE, 0xFFFFFFFF, 250 * WEFT_MS);
    wire_rig_wait(4 * PATIENCE_NS);
    expect_nothing_changed("3:ambiguous");
}

Test(replacement, a_running_device_whose_node_id_goes_unheard_twice_is_not_renumbered)
{
    run_machine();
    wire_rig_power_off(&rig, 3);
    running.is_played = true;
    running.inquiries_to_miss = 2;
    plug_in(SPARE, 4, 7);
    wire_rig_wait(PATIENCE_NS);
    cr_assert_eq(requests[SET_NODE_ID], 0);
}

Test(replacement, the_master_gives_way_to_another_lss_master)
{
    run_machine();
    wire_rig_power_off(&rig, 3);
    struct weft_node *spare = plug_in(SPARE, 4, 7);
    WIRE_RIG_AWAIT(requests[FASTSCAN] == 20, PATIENCE_NS);
    for (unsigned i = 0; i < 10; i++) {
        wire_rig_send(&rig, "7E5#4C00000000000000");
        wire_rig_wait(2 * WEFT_SECOND);
    }
    cr_assert_eq(requests[FASTSCAN], 20);
    WIRE_RIG_AWAIT(weft_node_id(spare) == 3, PATIENCE_NS);
}

Test(replacement, a_shutdown_leaves_no_spare_selected)
{
    run_machine();
    wire_rig_power_off(&rig, 3);
    struct weft_node *spare = plug_in(SPARE, 4, 7);
    WIRE_RIG_AWAIT(requests[FASTSCAN] == 70, PATIENCE_NS);
    cr_assert_eq(weft_master_shutdown(rig.master, NULL), 0);
    wire_rig_wait(WEFT_SECOND);
    wire_rig_send(&rig, "7E5#1109000000000000");
    wire_rig_send(&rig, "7E5#0400000000000000");
    wire_rig_wait(WEFT_SECOND);
    cr_assert_eq(weft_node_id(spare), WEFT_UNCONFIGURED);
}

Test(replaced_axis, is_disabled_and_not_homed, .fini = axis_rig_close)
{
    axis_rig_servo("lss: true, axis: {mode: pp}");
    struct weft_axis *axis = axis_rig_start("2");
    weft_axis_enable(axis);
    cr_assert_str_eq(axis_rig_finish(axis), "");
    weft_axis_home(axis);
    cr_assert_str_eq(axis_rig_finish(axis), "");
    cr_assert(weft_axis_status(axis).homed);

    struct wire_rig *wire = servos.wires;
    wire_rig_power_off(wire, 2);
    AXIS_RIG_UNTIL(wire_rig_operational(wire) == 0);
    struct weft_sim_options options = weft_sim_options_of(wire->bus.nodes);
    options.id = WEFT_UNCONFIGURED;
    struct weft_sim **spare = &servos.sims[0][2];
    cr_assert_eq(weft_sim_open(wire->devices[2]->core, &options, spare, NULL), 0);
    wire->devices[2]->sim = *spare;
    cr_assert_eq(weft_sim_power(*spare, true), 0);
    AXIS_RIG_UNTIL(wire_rig_operational(wire) == 1);
    axis_rig_run_ms(500);
    cr_assert(!weft_axis_status(axis).homed);
    cr_assert_neq(axis_rig_state(), WEFT_402_ENABLED);
}
