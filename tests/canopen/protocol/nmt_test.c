/* A node's life: opening, NMT commands, resets, self-start and bus-off. */
#include <errno.h>

#include <criterion/criterion.h>

#include "support/node_rig.h"

TestSuite(nmt, .fini = rig_close);

static const struct weft_entry self_starting[] = {RIG_ENTRY(0x1F80, 0, WEFT_U32, 0x08)};

Test(nmt, a_node_is_silent_until_it_starts)
{
    rig_prepare(NULL, 0);
    rig_open();
    rig_set(0x1017, 0, 10);
    rig_hear("000#0100");
    rig_hear("605#4000100000000000");
    rig_wait_ms(50);
    ASSERT_SENT("");
    cr_assert_eq(weft_node_command(rig.node, WEFT_NMT_START), -ENOTCONN);
    cr_assert_eq(weft_node_command(rig.node, WEFT_NMT_RESET), -ENOTCONN);
    cr_assert_eq(weft_node_start(rig.node), 0);
    cr_assert_eq(weft_node_start(rig.node), -EALREADY);
    rig_wait_ms(10);
    ASSERT_SENT("705#00 705#7F");
    ASSERT_TOLD("pre-operational");
}

Test(nmt, bad_options_are_refused_in_words)
{
    rig_prepare(NULL, 0);
    struct weft_error error;
    rig.options.id = 128;
    cr_assert_eq(weft_node_open(rig.wire.core, &rig.options, &rig.node, &error), -EINVAL);
    cr_assert_str_eq(error.message, "node-ID 128 is not allowed: use 1 to 127, or 255 for LSS");
    cr_assert_eq(weft_node_open(rig.wire.core, NULL, &rig.node, &error), -EINVAL);
    cr_assert_null(rig.node);
}

Test(nmt, commands_for_it_or_for_all_are_obeyed)
{
    rig_boot(NULL, 0);
    const char *frames[] = {"000#0106", "000#01",   "000#0705", "000#0105",
                            "000#0105", "000#0200", "000#8005"};
    for (size_t i = 0; i < sizeof frames / sizeof *frames; i++)
        rig_hear(frames[i]);
    ASSERT_TOLD("operational, stopped, pre-operational");
    cr_assert_eq(weft_node_command(rig.node, 7), -EINVAL);
}

Test(nmt, a_stopped_node_serves_neither_sdo_nor_sync)
{
    rig_boot(NULL, 0);
    rig_hear("000#0205");
    rig_hear("605#4000100000000000");
    rig_hear("080#");
    ASSERT_SENT("");
    ASSERT_TOLD("stopped");
    rig_hear("000#8005");
    rig_hear("605#4000100000000000");
    ASSERT_SENT("585#4300100000000000");
}

Test(nmt, each_reset_restores_its_own_objects)
{
    rig_boot(NULL, 0);
    rig_write(0x1017, 0, 100);
    rig_set(0x2000, 1, 7);
    rig_forget();
    rig_hear("000#8205");
    rig_wait_ms(500);
    ASSERT_SENT("705#00");
    ASSERT_TOLD("reset 82, pre-operational");
    cr_assert_eq(rig_get(0x1017, 0), 0);
    cr_assert_eq(rig_get(0x2000, 1), 7);
    rig_hear("000#8100");
    ASSERT_SENT("705#00");
    ASSERT_TOLD("reset 81, pre-operational");
    cr_assert_eq(rig_get(0x2000, 1), 0);
}

Test(nmt, startup_bit_2_says_whether_it_waits_for_the_master)
{
    rig_prepare(NULL, 0);
    const struct {
        uint32_t startup;
        enum weft_nmt_state state;
    } cases[] = {
        {0x08, WEFT_OPERATIONAL}, {0x04, WEFT_PRE_OPERATIONAL}, {0x01, WEFT_PRE_OPERATIONAL}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        rig_close();
        rig_boot(&(struct weft_entry)RIG_ENTRY(0x1F80, 0, WEFT_U32, cases[i].startup), 1);
        cr_assert_eq(weft_node_state(rig.node), cases[i].state);
    }
}

Test(nmt, a_managed_node_obeys_its_owner_alone)
{
    rig_prepare(self_starting, 1);
    rig.options.managed = true;
    rig_open();
    weft_node_start(rig.node);
    rig_hear("000#8100");
    rig_hear("7E5#0401000000000000");
    rig_hear("7E5#5E00000000000000");
    ASSERT_SENT("705#00");
    ASSERT_TOLD("pre-operational");
    cr_assert_eq(weft_node_command(rig.node, WEFT_NMT_START), 0);
    ASSERT_TOLD("operational");
}

Test(nmt, bus_off_applies_the_error_behaviour_and_is_reported_afterwards)
{
    rig_boot(NULL, 0);
    const char *told[] = {"pre-operational", "", "stopped"};
    for (uint32_t behaviour = 0; behaviour < 3; behaviour++) {
        rig_hear("000#0105");
        rig_write(0x1029, 1, behaviour);
        rig_forget();
        weft_core_set_link(rig.wire.core, WEFT_CAN_BUS_OFF);
        weft_core_set_link(rig.wire.core, WEFT_CAN_DOWN);
        ASSERT_SENT("");
        weft_core_set_link(rig.wire.core, WEFT_CAN_UP);
        ASSERT_TOLD(told[behaviour]);
        rig_hear("000#8005");
        ASSERT_SENT("085#4081110000000000 085#0000000000000000");
    }
    cr_assert_eq(rig_try(0x1029, 1, 3), WEFT_ABORT_VALUE);
}

Test(nmt, a_self_starting_node_resumes_after_bus_off_unless_it_was_commanded)
{
    rig_boot(self_starting, 1);
    weft_core_set_link(rig.wire.core, WEFT_CAN_BUS_OFF);
    weft_core_set_link(rig.wire.core, WEFT_CAN_UP);
    ASSERT_TOLD("pre-operational, operational");
    weft_core_set_link(rig.wire.core, WEFT_CAN_BUS_OFF);
    weft_node_command(rig.node, WEFT_NMT_PREOP);
    weft_core_set_link(rig.wire.core, WEFT_CAN_UP);
    ASSERT_TOLD("pre-operational");
}

static weft_abort reset_on_write(void *arg, struct weft_object_call *call)
{
    (void)arg;
    cr_assert_eq(weft_node_command(call->node, WEFT_NMT_RESET), 0);
    return 0;
}

Test(nmt, a_write_that_resets_the_node_is_confirmed_first)
{
    rig_boot(NULL, 0);
    weft_node_handle(rig.node, 0x2000, 1, &(struct weft_handler){.on_write = reset_on_write});
    rig_hear("605#2F00200101000000");
    ASSERT_SENT("585#6000200100000000 705#00");
}

static unsigned callbacks_left;
static bool closes;

static void interfere(void)
{
    if (--callbacks_left > 0)
        return;
    rig.on_told = NULL;
    if (closes) {
        weft_node_close(rig.node);
        rig.node = NULL;
    } else {
        cr_assert_eq(weft_node_command(rig.node, WEFT_NMT_RESET), 0);
    }
}

static void on_received(void *arg, struct weft_node *node, const struct weft_entry *entry)
{
    (void)arg, (void)entry;
    cr_assert_eq(node, rig.node);
    if (rig.on_told)
        rig.on_told();
}

static void cause_every_callback(void)
{
    const char *frames[] = {"000#8205",
                            "205#010203",
                            "080#",
                            "100#000000000000",
                            "087#0010",
                            "707#05",
                            "7E5#0401000000000000",
                            "7E5#1300020000000000",
                            "7E5#1501000000000000"};
    weft_node_handle(rig.node, 0x2000, WEFT_EVERY_SUB,
                     &(struct weft_handler){.on_received = on_received});
    weft_node_start(rig.node);
    for (size_t i = 0; i < sizeof frames / sizeof *frames; i++) {
        rig_hear(frames[i]);
        if (i == 5)
            rig_wait_ms(20);
    }
    rig_wait_ms(20);
    if (rig.node)
        weft_node_command(rig.node, WEFT_NMT_START);
    weft_core_set_link(rig.wire.core, WEFT_CAN_BUS_OFF);
    weft_core_set_link(rig.wire.core, WEFT_CAN_UP);
}

Test(nmt, any_callback_may_close_or_reset_the_node)
{
    const struct weft_entry busy[] = {
        RIG_ENTRY(0x1F80, 0, WEFT_U32, 0),          RIG_ENTRY(0x1012, 0, WEFT_U32, 0x80000100),
        RIG_ENTRY(0x1016, 1, WEFT_U32, 0x0007000A), RIG_ENTRY(0x1017, 0, WEFT_U16, 5),
        RIG_ENTRY(0x1028, 7, WEFT_U32, 0x87),       RIG_ENTRY(0x1400, 1, WEFT_U32, 0x205),
        RIG_ENTRY(0x1400, 2, WEFT_U8, 1),           RIG_ENTRY(0x1600, 0, WEFT_U8, 2),
        RIG_ENTRY(0x1600, 1, WEFT_U32, 0x20000108), RIG_ENTRY(0x1600, 2, WEFT_U32, 0x20000210),
    };
    enum { CALLBACKS = 17 };
    rig_prepare(NULL, 0);
    for (unsigned turn = 0; turn < 2 * CALLBACKS; turn++) {
        rig_close();
        rig_prepare(busy, sizeof busy / sizeof *busy);
        rig_open();
        closes = turn % 2;
        callbacks_left = turn / 2 + 1;
        rig.on_told = interfere;
        cause_every_callback();
        cr_assert_eq(callbacks_left, 0, "turn %u: %s", turn, rig.told);
        rig_forget();
        rig_wait_ms(5);
        ASSERT_SENT(closes ? "" : "705#05");
    }
}
