/* What a boot saves in a node, and what it does if the node loses a value unheard. */
#include <criterion/criterion.h>
#include <string.h>

#include <weft/view.h>

#include "support/file_rig.h"

TestSuite(saving, .init = file_rig_open, .fini = file_rig_close);

#define NODE(keys)                                                                                 \
    "master: {node_id: 1}\na: {node_id: 5, dcf: a.dcf, heartbeat_consumer: false, " keys "}\n"
#define SPEED "{index: 0x6081, value: 5}, "
#define LABEL "{index: 0x2000, value: left}, "
#define SAVE "{index: 0x1010, sub_index: 1, value: 0x65766173}"
#define SAVED "5/1010:01=65766173"

static void commission(const char *sections)
{
    file_rig_put("a.dcf", sections);
    file_rig_factory(5, "a.dcf");
}

static void command(enum weft_nmt_command command)
{
    weft_node_command(files.wire.devices[5]->node, command);
}

static bool next_boot_saves(void)
{
    *files.writes = *files.said = '\0';
    WIRE_RIG_AWAIT(strstr(files.said, "5 boot: booted") && file_rig_runs(5), 5 * WEFT_SECOND);
    return strstr(files.writes, SAVED);
}

Test(saving, a_node_that_keeps_restarting_saves_once)
{
    commission(VALUE("1800sub2", "2"));
    file_rig_run(NODE("heartbeat_producer: 100, sdo: [" SPEED LABEL SAVE "]"));
    cr_assert(strstr(files.writes, SAVED));
    for (int i = 0; i < 4; i++) {
        command(i % 2 ? WEFT_NMT_RESET : WEFT_NMT_PREOP);
        cr_assert_not(next_boot_saves());
        cr_assert(strstr(files.writes, "5/6081:00=5"), "the list itself is still written");
    }
}

Test(saving, it_saves_again_if_any_value_had_to_change)
{
    const char *const networks[] = {NODE("sdo: [" SPEED SAVE "]"),
                                    NODE("heartbeat_producer: 100, sdo: [" SAVE "]"),
                                    NODE("tpdo: {1: {transmission: 2}}, sdo: [" SAVE "]")};
    for (size_t i = 0; i < sizeof networks / sizeof *networks; i++) {
        commission("");
        file_rig_run(networks[i]);
        file_rig_factory(5, "a.dcf");
        cr_assert(next_boot_saves(), "%s", networks[i]);
    }
}

Test(saving, a_first_boot_saves_values_that_the_node_holds_but_may_not_have_saved)
{
    commission("");
    file_rig_run(NODE("sdo: [" SPEED "]"));
    file_rig_run(NODE("sdo: [" SPEED SAVE "]"));
    command(WEFT_NMT_RESET);
    cr_assert_eq(file_rig_get(5, 0x6081, 0), 5);
}

#define RESTORED(list) NODE("configuration_date: 7, restore_configuration: 1, sdo: [" list "]")

Test(saving, a_line_that_is_taken_out_of_a_stamped_list_is_undone_by_the_restore)
{
    commission("");
    int64_t from_the_factory = file_rig_get(5, 0x6081, 0);
    file_rig_run(RESTORED(SPEED LABEL SAVE));
    file_rig_run(RESTORED(SPEED LABEL SAVE));
    cr_assert_str_eq(files.writes, "");
    file_rig_run(RESTORED(LABEL SAVE));
    cr_assert_eq(file_rig_get(5, 0x6081, 0), from_the_factory);
}

Test(saving, a_node_that_another_master_has_stamped_is_not_restored)
{
    commission(DEFAULT("1020sub1", "7") DEFAULT("6081", "5"));
    file_rig_run(RESTORED(SPEED SAVE));
    cr_assert_str_eq(files.writes, "");
}

static bool (*watch_frame)(void *arg, struct wire_station *sender, struct weft_frame *frame);
static enum { CONFIGURING, RESTARTING, RESTARTED } mishap;

/* The node restarts when it is first guarded, and that boot-up message is lost. */
static bool restart_unheard(void *arg, struct wire_station *sender, struct weft_frame *frame)
{
    if (mishap == CONFIGURING && frame->id == (0x705 | WEFT_ID_REMOTE)) {
        mishap = RESTARTING;
        file_rig_factory(5, "a.dcf");
    } else if (mishap == RESTARTING && frame->id == 0x705 && frame->data[0] == WEFT_BOOT_UP) {
        mishap = RESTARTED;
        return false;
    }
    return watch_frame(arg, sender, frame);
}

Test(saving, a_guarded_node_that_restarts_unheard_in_its_boot_is_configured_before_its_start)
{
    static const struct {
        const char *dcf, *network;
        uint16_t index;
        uint8_t sub;
    } cases[] = {
        {"", NODE("guard_time: 5"), 0x100C, 0},
        {DEFAULT("100C", "5") VALUE("6081", "5"), NODE(""), 0x6081, 0},
        {DEFAULT("100C", "5"), NODE("tpdo: {1: {transmission: 5}}"), 0x1800, 2},
        {DEFAULT("100C", "5"), NODE("sdo: [" LABEL SPEED "]"), 0x6081, 0},
    };
    watch_frame = files.wire.on_frame;
    files.wire.on_frame = restart_unheard;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        mishap = RESTARTED;
        commission(cases[i].dcf);
        wire_rig_wait(10 * WEFT_MS);
        weft_master_close(files.wire.master);
        files.wire.master = NULL;
        wire_rig_wait(10 * WEFT_MS);
        mishap = CONFIGURING;
        file_rig_run(cases[i].network);
        cr_assert(mishap == RESTARTED && file_rig_runs(5), "%zu: %s", i, files.said);
        cr_assert_eq(file_rig_get(5, cases[i].index, cases[i].sub), 5, "%zu", i);
        ASSERT_SAID("has its old value again");
    }
}

Test(saving, one_that_does_so_while_it_waits_for_its_start_gets_no_output_and_is_booted_again)
{
    struct weft_view *view;
    struct weft_var target, controlword;
    commission("");
    file_rig_run(NODE("start: false, guard_time: 100, rpdo: {1: {transmission: 255}}"));
    cr_assert_eq(weft_view_open(files.wire.master, &view, NULL), 0);
    cr_assert_eq(weft_view_output(view, 5, "607A", &target, NULL), 0);
    cr_assert_eq(weft_view_output(view, 5, "6040", &controlword, NULL), 0);
    weft_view_unsupervise(view);
    cr_assert(!weft_view_set(view, &target, 1) && !weft_view_set(view, &controlword, 15));
    weft_view_commit(view);
    files.dropped = 0x705;
    file_rig_factory(5, "a.dcf");
    wire_rig_wait(WEFT_MS);
    files.dropped = 0;
    cr_assert_eq(weft_master_command(files.wire.master, WEFT_NMT_START, 5), 0);
    wire_rig_wait(WEFT_SECOND);
    ASSERT_SAID("100C:00 has its old value after its start");
    cr_assert(file_rig_runs(5) && file_rig_get(5, 0x100C, 0) == 100);
    cr_assert_eq(files.sent[0x205], 0);
}

static weft_abort read_zero(void *arg, struct weft_object_call *call)
{
    (void)arg;
    cr_assert_eq(weft_node_set(call->node, call->entry, 0), 0);
    return 0;
}

Test(saving, a_value_that_the_node_always_puts_back_does_not_keep_it_from_running)
{
    commission(DEFAULT("6081", "0"));
    file_rig_handle(5, 0x6081, 0, (struct weft_handler){.on_read = read_zero});
    file_rig_run(NODE("sdo: [" SPEED "]"));
    cr_assert(file_rig_runs(5));
    ASSERT_SAID("6081:00 has its old value again");
    *files.writes = '\0';
    command(WEFT_NMT_RESET);
    wire_rig_wait(WEFT_SECOND);
    cr_assert(file_rig_runs(5));
    cr_assert_str_eq(files.writes, "5/6081:00=5");
}

Test(saving, a_command_that_clears_itself_is_not_taken_for_a_restart_and_repeated)
{
    commission(VARIABLE("2F00", "Set zero", 5, "rw", "0"));
    file_rig_handle(5, 0x2F00, 0, (struct weft_handler){.on_read = read_zero});
    file_rig_run(NODE("sdo: [{index: 0x2F00, value: 1}]"));
    cr_assert_str_eq(files.writes, "5/2F00:00=1");
}
