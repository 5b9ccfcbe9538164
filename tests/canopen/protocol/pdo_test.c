/* When PDOs go out and take effect. */
#include <errno.h>

#include <criterion/criterion.h>

#include "support/node_rig.h"

static const uint32_t one_byte[] = {0x20000108, 0};
static const uint32_t three_bytes[] = {0x20000108, 0x20000210, 0};

static void boot(void)
{
    rig_boot(NULL, 0);
    rig_set(0x2000, 1, 0x11);
}

TestSuite(pdo, .init = boot, .fini = rig_close);

static void start(void)
{
    rig_hear("000#0105");
}

/* One character for each of the SYNCs with these counters: whether the TPDO answered it. */
static const char *answers_to(const char *counters)
{
    static char answers[16];
    size_t i = 0;
    for (; counters[i]; i++) {
        rig_hear(counters[i] == '-' ? "080#" : (char[]){'0', '8', '0', '#', '0', counters[i], 0});
        answers[i] = *wire_sent(&rig.wire) ? 'x' : '.';
    }
    answers[i] = '\0';
    return answers;
}

Test(pdo, they_run_in_the_operational_state_only)
{
    rig_map(0x1800, 0x185, 1, three_bytes);
    rig_map(0x1400, 0x205, 255, three_bytes);
    rig_hear("205#010203");
    rig_hear("080#");
    start();
    rig_hear("080#");
    rig_hear("205#040506");
    rig_hear("080#");
    rig_hear("000#8005");
    rig_hear("080#");
    ASSERT_SENT("185#110000 185#040506");
}

Test(pdo, a_cyclic_one_answers_every_nth_sync)
{
    rig_map(0x1800, 0x185, 3, one_byte);
    start();
    cr_assert_str_eq(answers_to("-------"), "..x..x.");
}

Test(pdo, the_start_value_picks_the_first_sync)
{
    rig_write(0x1019, 0, 4);
    rig_write(0x1800, 6, 2);
    rig_map(0x1800, 0x185, 2, one_byte);
    start();
    cr_assert_str_eq(answers_to("34123412"), "...x.x.x");
}

Test(pdo, an_acyclic_one_answers_the_sync_after_an_event)
{
    rig_map(0x1800, 0x185, 0, one_byte);
    start();
    cr_assert_str_eq(answers_to("--"), "x.");
    rig_set(0x2000, 1, 0x22);
    ASSERT_SENT("");
    cr_assert_str_eq(answers_to("--"), "x.");
    cr_assert_eq(weft_node_trigger(rig.node, 1), 0);
    cr_assert_str_eq(answers_to("--"), "x.");
}

Test(pdo, changes_made_together_leave_in_one_frame)
{
    rig_map(0x1800, 0x185, 254, three_bytes);
    cr_assert_eq(weft_node_trigger(rig.node, 1), -ENOTCONN);
    start();
    ASSERT_SENT("185#110000");
    rig_set(0x2000, 1, 0x11);
    rig_set(0x2000, 3, 7);
    ASSERT_SENT("");
    rig_set(0x2000, 1, 0x22);
    rig_set(0x2000, 2, 0x4433);
    ASSERT_SENT("185#223344");
    rig_write(0x2000, 1, 0x55);
    cr_assert_eq(weft_node_trigger(rig.node, 1), 0);
    ASSERT_SENT("185#553344 185#553344");
    cr_assert_eq(weft_node_trigger(rig.node, 3), -ENOTCONN);
}

Test(pdo, an_rpdo_or_an_error_is_a_change_too)
{
    rig_map(0x1800, 0x185, 255, (uint32_t[]){0x20000108, 0x10010008, 0});
    rig_map(0x1400, 0x205, 255, one_byte);
    start();
    rig_hear("205#22");
    weft_node_raise(rig.node, &(struct weft_emcy){.code = 0x1000});
    ASSERT_SENT("185#1100 185#2200 085#0010010000000000 185#2201");
}

Test(pdo, the_inhibit_time_holds_back_all_but_the_last_value)
{
    rig_write(0x1800, 3, 100);
    rig_map(0x1800, 0x185, 255, one_byte);
    start();
    for (int64_t value = 1; value <= 3; value++) {
        rig_set(0x2000, 1, value);
        rig_wait_ms(3);
    }
    ASSERT_SENT("185#11");
    rig_wait_ms(1);
    ASSERT_SENT("185#03");
    rig_wait_ms(100);
    ASSERT_SENT("");
}

Test(pdo, an_inhibit_time_that_has_been_reset_holds_nothing_back)
{
    rig_write(0x1800, 3, 60000);
    rig_map(0x1800, 0x185, 255, one_byte);
    start();
    ASSERT_SENT("185#11");
    rig_hear("000#8205");
    rig_map(0x1800, 0x185, 255, one_byte);
    rig_forget();
    rig_hear("000#0105");
    ASSERT_SENT("185#11");
}

Test(pdo, the_event_timer_runs_from_the_last_frame)
{
    rig_map(0x1800, 0x185, 255, one_byte);
    start();
    rig_write(0x1800, 5, 50);
    rig_wait_ms(70);
    rig_set(0x2000, 1, 0x22);
    rig_wait_ms(49);
    ASSERT_SENT("185#11 185#11 185#22");
    rig_wait_ms(1);
    rig_write(0x1800, 5, 0);
    rig_wait_ms(500);
    ASSERT_SENT("185#22");
}

Test(pdo, the_event_timer_respects_the_inhibit_time)
{
    rig_write(0x1800, 3, 200);
    rig_write(0x1800, 5, 5);
    rig_map(0x1800, 0x185, 255, one_byte);
    start();
    rig_wait_ms(59);
    ASSERT_SENT("185#11 185#11 185#11");
}

Test(pdo, a_remote_request_gets_the_value_of_the_sync_or_of_now)
{
    rig_map(0x1800, 0x185, 252, one_byte);
    rig_map(0x1801, 0x285, 253, one_byte);
    start();
    rig_hear("185#R1");
    rig_hear("080#");
    rig_set(0x2000, 1, 0x22);
    ASSERT_SENT("");
    rig_hear("185#R1");
    rig_hear("285#R1");
    ASSERT_SENT("185#11 285#22");
}

Test(pdo, bit_30_forbids_remote_requests)
{
    rig_map(0x1800, 0x185, 255, one_byte);
    rig_map(0x1801, 0x40000285, 255, one_byte);
    start();
    rig_forget();
    rig_hear("185#R1");
    rig_hear("285#R1");
    ASSERT_SENT("185#11");
}

Test(pdo, identifiers_may_have_29_bits)
{
    rig_map(0x1400, 0x20000205, 255, one_byte);
    rig_map(0x1800, 0x3ABCDEF0, 253, one_byte);
    start();
    rig_hear("00000205#22");
    rig_hear("205#33");
    rig_hear("1ABCDEF0#R1");
    ASSERT_SENT("1ABCDEF0#22");
}

Test(pdo, a_synchronous_rpdo_takes_effect_after_the_next_sync_has_sampled)
{
    rig_map(0x1400, 0x205, 1, one_byte);
    rig_map(0x1800, 0x185, 1, one_byte);
    start();
    rig_hear("205#22");
    rig_hear("205#33");
    cr_assert_eq(rig_get(0x2000, 1), 0x11);
    rig_hear("080#");
    cr_assert_eq(rig_get(0x2000, 1), 0x33);
    rig_set(0x2000, 1, 0x44);
    rig_hear("080#");
    ASSERT_SENT("185#11 185#44");
    cr_assert_eq(rig_get(0x2000, 1), 0x44);
}

Test(pdo, a_setpoint_from_before_a_stop_is_dropped)
{
    rig_map(0x1400, 0x205, 1, one_byte);
    start();
    rig_hear("205#22");
    rig_hear("000#8005");
    start();
    rig_hear("080#");
    cr_assert_eq(rig_get(0x2000, 1), 0x11);
}

Test(pdo, a_synchronous_rpdo_after_the_window_is_dropped)
{
    rig_write(0x1007, 0, 2000);
    rig_map(0x1400, 0x205, 1, one_byte);
    start();
    rig_hear("080#");
    rig_wait_ms(2);
    rig_hear("205#22");
    rig_wait_ms(1);
    rig_hear("205#33");
    rig_hear("080#");
    cr_assert_eq(rig_get(0x2000, 1), 0x22);
}

Test(pdo, a_short_rpdo_is_reported_and_a_long_one_taken)
{
    rig_map(0x1401, 0x305, 255, three_bytes);
    start();
    rig_hear("305#2233");
    rig_hear("305#");
    ASSERT_SENT("085#1082110200000000");
    cr_assert_eq(rig_get(0x2000, 1), 0x11);
    rig_hear("305#22334455");
    ASSERT_SENT("085#0000000000000000");
    cr_assert_eq(rig_get(0x2000, 2), 0x4433);
    cr_assert_eq(rig_get(0x2000, 3), 0);
}

Test(pdo, the_receive_deadline_runs_from_the_first_rpdo)
{
    rig_write(0x1400, 5, 20);
    rig_map(0x1400, 0x205, 255, one_byte);
    start();
    rig_wait_ms(100);
    rig_hear("205#22");
    rig_wait_ms(19);
    ASSERT_SENT("");
    rig_wait_ms(100);
    ASSERT_SENT("085#5082110100000000");
    rig_hear("205#22");
    ASSERT_SENT("085#0000000000000000");
}

Test(pdo, a_node_does_not_take_its_own_tpdo_for_an_rpdo)
{
    rig_map(0x1400, 0x185, 255, (uint32_t[]){0x20000210, 0});
    rig_map(0x1800, 0x185, 255, three_bytes);
    start();
    ASSERT_SENT("185#110000");
    rig_write(0x1800, 1, 0x80000185);
    weft_core_send(rig.wire.core, &(struct weft_frame){.id = 0x185, .len = 2, .data = {1, 2}});
    rig_wait_ms(0);
    cr_assert_eq(rig_get(0x2000, 2), 0x0201);
}

Test(pdo, a_tpdo_on_the_identifier_of_sync_does_not_set_itself_off)
{
    rig_map(0x1800, 0x080, 1, one_byte);
    start();
    rig_hear("080#");
    ASSERT_SENT("");
}

static uint16_t lifetimes_ms[0x800];

static void note_lifetimes(void *arg, const struct weft_frame *frames, size_t count)
{
    (void)arg;
    for (size_t i = 0; i < count; i++)
        lifetimes_ms[frames[i].id] = frames[i].lifetime_ms;
}

Test(pdo, frames_that_a_later_one_replaces_have_a_lifetime)
{
    weft_node_close(rig.node);
    weft_core_close(rig.wire.core);
    weft_core_open(&(struct weft_core_options){.send = note_lifetimes}, &rig.wire.core, NULL);
    rig_open();
    for (uint16_t i = 0; i < 2; i++) {
        rig_set(0x1A00 + i, 1, 0x20000108);
        rig_set(0x1A00 + i, 0, 1);
        rig_set(0x1800 + i, 1, 0x185 + 0x100 * i);
    }
    rig_set(0x1800, 2, 2);
    rig_set(0x1006, 0, 9500);
    rig_set(0x1005, 0, 0x40000080);
    weft_node_start(rig.node);
    start();
    rig_wait_ms(19);
    cr_assert_eq(lifetimes_ms[0x080], 10);
    cr_assert_eq(lifetimes_ms[0x185], 19);
    cr_assert_eq(lifetimes_ms[0x285], 0);
    rig_set(0x1007, 0, 3000);
    rig_wait_ms(19);
    cr_assert_eq(lifetimes_ms[0x185], 3);
}

static void boot_with_limits(void)
{
    struct weft_entry limited = RIG_ENTRY(0x2000, 4, WEFT_I16, 0);
    limited.low = (struct weft_constant){.present = true, .raw = (uint16_t)-5};
    limited.high = (struct weft_constant){.present = true, .raw = 5};
    rig_boot(&limited, 1);
}

TestSuite(pdo_limits, .init = boot_with_limits, .fini = rig_close);

static void count_call(void *arg, struct weft_node *node, const struct weft_entry *entry)
{
    (void)node;
    ((int *)arg)[entry->sub]++;
}

Test(pdo_limits, a_value_beyond_them_is_refused_and_reported_and_the_others_are_taken)
{
    int calls[7] = {0};
    weft_node_handle(rig.node, 0x2000, WEFT_EVERY_SUB,
                     &(struct weft_handler){.on_received = count_call, .arg = calls});
    rig_map(0x1400, 0x205, 255, (const uint32_t[]){0x20000108, 0x20000410, 0});
    start();
    rig_hear("205#01FBFF");
    rig_hear("205#02FAFF");
    rig_hear("205#030600");
    cr_assert(rig_get(0x2000, 1) == 3 && rig_get(0x2000, 4) == -5);
    cr_assert(calls[1] == 3 && calls[4] == 1);
    ASSERT_SENT("085#0082110100000000");
    rig_hear("205#040500");
    cr_assert_eq(rig_get(0x2000, 4), 5);
    ASSERT_SENT("085#0000000000000000");
}

Test(pdo_limits, they_hold_for_synchronous_and_multiplexed_ones_too)
{
    rig_map(0x1400, 0x205, 1, (const uint32_t[]){0x20000410, 0});
    rig_write(0x1601, 0, 255);
    rig_write(0x1401, 1, 0x305);
    start();
    rig_hear("305#85002004FDFFFFFF");
    rig_hear("305#8500200406000000");
    rig_hear("205#0600");
    rig_hear("080#");
    cr_assert_eq(rig_get(0x2000, 4), -3);
    ASSERT_SENT("085#0082110200000000 085#0082110100000000");
}
