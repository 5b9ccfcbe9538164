/* The boot of a node, and each status letter that the checks of it can end in. */
#include <criterion/criterion.h>
#include <string.h>

#include "support/master_rig.h"

static struct master_rig line;

static void set_up(void)
{
    master_rig_open(&line, 1);
}

static void tear_down(void)
{
    master_rig_close(&line);
}

/* As the example drive would, for a node that the test plays frame by frame. */
static void answer_identity_check(void)
{
    wire_hear(&line.wire, "582#4300100092010200");
    wire_hear(&line.wire, "582#4318100154464557");
    wire_hear(&line.wire, "582#4318100202040000");
    wire_hear(&line.wire, "582#4318100300000100");
}

TestSuite(boot, .init = set_up, .fini = tear_down);

Test(boot, a_node_that_matches_is_reset_read_and_started_without_a_write)
{
    master_rig_power_all(&line);
    master_rig_start(&line);
    cr_assert_str_eq(master_rig_frames(&line, "000 701 702 602"),
                     "701#00 000#8202 702#00 602#4000100000000000 602#4018100100000000 "
                     "602#4018100200000000 602#4018100300000000 "
                     "602#4000140100000000 602#4000140200000000 602#4000160000000000 "
                     "602#4000160100000000 602#4000160200000000 "
                     "602#4000180100000000 602#4000180200000000 602#40001A0000000000 "
                     "602#40001A0100000000 602#40001A0200000000 000#0102");
    cr_assert_str_eq(master_rig_events(&line), "boot:2:ok ready");
    cr_assert_eq(master_rig_state(&line, 2), WEFT_OPERATIONAL);
}

Test(boot, a_silent_node_does_not_hold_up_the_others)
{
    line.bus.node_count = 3;
    master_rig_power_on(&line, 4, NULL, 0);
    master_rig_start(&line);
    cr_assert_eq(master_rig_state(&line, 4), WEFT_OPERATIONAL);
    master_rig_wait_ms(&line, 1250);
    const char *events = master_rig_events(&line);
    cr_assert(strstr(events, "boot:2:B") && strstr(events, "boot:3:B") && strstr(events, "ready"));
}

Test(boot, a_node_that_is_not_configured_gets_a)
{
    master_rig_power_all(&line);
    master_rig_start(&line);
    master_rig_events(&line);
    master_rig_power_on(&line, 9, NULL, 0);
    cr_assert_str_eq(master_rig_events(&line), "boot:9:A");
    cr_assert_eq(master_rig_state(&line, 9), WEFT_PRE_OPERATIONAL);
}

Test(boot, a_node_that_never_appears_gets_b_once_and_is_retried)
{
    master_rig_start(&line);
    master_rig_wait_ms(&line, 10000);
    cr_assert_str_eq(master_rig_events(&line), "boot:2:B ready");
    cr_assert_eq(line.boot.index, 0x1000);
    cr_assert_eq(line.boot.abort, WEFT_ABORT_TIMEOUT);
    master_rig_frames(&line, "");
    master_rig_wait_ms(&line, 2000);
    cr_assert_str_eq(master_rig_frames(&line, "000 602"),
                     "000#8002 602#4000100000000000 602#8000100000000405", "it may be stopped");
    master_rig_power_all(&line);
    cr_assert_str_eq(master_rig_events(&line), "boot:2:ok");
}

Test(boot, a_node_found_without_a_boot_up_message_is_reset_first)
{
    master_rig_start(&line);
    master_rig_wait_ms(&line, 2300);
    master_rig_frames(&line, "");
    answer_identity_check();
    cr_assert_str_eq(master_rig_frames(&line, "000"), "000#8202");
}

static void expect_identity_failure(struct patch patch, char status, uint32_t expected)
{
    master_rig_power_on(&line, 2, &patch, 1);
    master_rig_start(&line);
    master_rig_wait_ms(&line, 5000);
    char events[] = "boot:2:? ready";
    *strchr(events, '?') = status;
    cr_assert_str_eq(master_rig_events(&line), events);
    cr_assert(line.boot.index == patch.index && line.boot.sub == patch.sub && line.boot.compared);
    cr_assert(line.boot.expected == expected && line.boot.actual == patch.value);
    cr_assert_eq(master_rig_state(&line, 2), WEFT_PRE_OPERATIONAL);
}

Test(boot, another_device_type_gets_c)
{
    expect_identity_failure((struct patch){0x1000, .value = 0x191}, 'C', 0x20192);
}

Test(boot, another_vendor_gets_d)
{
    expect_identity_failure((struct patch){0x1018, 1, .value = 0x26C}, 'D', 0x57454654);
    cr_assert_str_eq(line.message.message,
                     "identity check failed (status D) at 1018:01: expected 0x57454654, found "
                     "0x0000026C; it is from another vendor than its EDS says; check the node-ID");
}

Test(boot, another_product_gets_m)
{
    expect_identity_failure((struct patch){0x1018, 2, .value = 7}, 'M', 0x402);
}

Test(boot, another_revision_gets_n_and_the_remedy)
{
    expect_identity_failure((struct patch){0x1018, 3, .value = 0x20000}, 'N', 0x10000);
    cr_assert(strstr(line.message.message, "revision_number: 0"));
}

Test(boot, another_serial_number_gets_o)
{
    line.nodes[0].serial_number = (struct weft_setting)WEFT_SET(77);
    expect_identity_failure((struct patch){0x1018, 4, .value = 78}, 'O', 77);
}

Test(boot, an_expected_value_of_zero_is_not_checked)
{
    line.nodes[0].revision_number = (struct weft_setting)WEFT_SET(0);
    master_rig_power_on(&line, 2, &(struct patch){0x1018, 3, .value = 0x20000}, 1);
    master_rig_start(&line);
    cr_assert_str_eq(master_rig_events(&line), "boot:2:ok ready");
}

Test(boot, a_node_that_may_not_be_reset_and_does_not_send_its_heartbeat_gets_e)
{
    line.nodes[0].skip_reset = true;
    line.nodes[0].heartbeat_ms = (struct weft_setting)WEFT_SET(100);
    master_rig_start(&line);
    answer_identity_check();
    master_rig_wait_ms(&line, 300);
    wire_hear(&line.wire, "582#4B17100064000000");
    cr_assert_str_eq(master_rig_events(&line), "boot:2:E ready");
    cr_assert_str_eq(master_rig_frames(&line, "000"), "000#8002", "it is not left running");
}

Test(boot, a_node_that_may_not_be_reset_and_ignores_guarding_gets_f)
{
    line.nodes[0].skip_reset = true;
    master_rig_start(&line);
    answer_identity_check();
    cr_assert_str_eq(master_rig_frames(&line, "702"), "702#R1");
    master_rig_wait_ms(&line, 1000);
    cr_assert_str_eq(master_rig_events(&line), "boot:2:F ready");
}

Test(boot, a_node_that_may_not_be_reset_and_is_running_gets_l_and_is_left_alone)
{
    static const struct weft_write write = {0x6081, 0, (const uint8_t *)"\1\0\0", 4};
    line.nodes[0].skip_reset = true;
    line.nodes[0].heartbeat_ms = (struct weft_setting)WEFT_SET(100);
    line.nodes[0].writes = &write;
    line.nodes[0].write_count = 1;
    master_rig_power_on(&line, 2, &(struct patch){0x1017, .value = 100}, 1);
    weft_node_command(line.devices[2], WEFT_NMT_START);
    master_rig_start(&line);
    master_rig_wait_ms(&line, 300);
    cr_assert_str_eq(master_rig_events(&line), "parameter:2 boot:2:L ready");
    cr_assert_str_eq(master_rig_frames(&line, "000"), "");
    cr_assert_eq(master_rig_get(&line, 2, 0x6081, 0), 1000);
}

Test(boot, a_node_that_may_not_be_reset_while_running_is_reset_when_it_is_not)
{
    line.nodes[0].skip_reset = true;
    master_rig_power_all(&line);
    master_rig_start(&line);
    cr_assert_str_eq(master_rig_frames(&line, "000"), "000#8202 000#0102");
    cr_assert_str_eq(master_rig_events(&line), "boot:2:ok ready");
}

Test(boot, a_refused_write_gets_j_with_the_abort_code_in_words)
{
    static const struct weft_write write = {0x6060, 0, (const uint8_t *)"\11", 1};
    line.nodes[0].writes = &write;
    line.nodes[0].write_count = 1;
    master_rig_power_on(&line, 2, &(struct patch){0x6060, .value = 3, WEFT_RO}, 1);
    master_rig_start(&line);
    cr_assert_str_eq(master_rig_events(&line), "boot:2:J ready");
    cr_assert(line.boot.index == 0x6060 && line.boot.expected == 9 && line.boot.actual == 3);
    cr_assert(strstr(line.message.message, weft_abort_text(WEFT_ABORT_READ_ONLY)));
    master_rig_power_on(&line, 2, &(struct patch){0x6060, .value = 9, WEFT_RO}, 1);
    cr_assert_str_eq(master_rig_events(&line), "boot:2:ok",
                     "a fixed value that is right is no fault");
}

Test(boot, a_node_whose_heartbeat_does_not_come_gets_k_and_is_not_started)
{
    line.nodes[0].heartbeat_ms = (struct weft_setting)WEFT_SET(100);
    line.nodes[0].trust_pdos = true;
    master_rig_start(&line);
    wire_hear(&line.wire, "702#00");
    answer_identity_check();
    wire_hear(&line.wire, "582#4B17100064000000");
    master_rig_wait_ms(&line, 299);
    cr_assert_str_eq(master_rig_events(&line), "");
    master_rig_wait_ms(&line, 1);
    cr_assert_str_eq(master_rig_events(&line), "boot:2:K ready");
    cr_assert_str_eq(master_rig_frames(&line, "000"), "000#8202 000#8002");
}

Test(boot, heartbeats_are_set_up_both_ways)
{
    line.bus.master.heartbeat_ms = 50;
    line.nodes[0].heartbeat_ms = (struct weft_setting)WEFT_SET(100);
    line.nodes[0].monitors_master = true;
    master_rig_power_all(&line);
    master_rig_start(&line);
    cr_assert_eq(master_rig_get(&line, 2, 0x1016, 1), 0x10096);
    cr_assert_eq(master_rig_get(&line, 2, 0x1017, 0), 100);
    cr_assert_eq(master_rig_state(&line, 2), WEFT_OPERATIONAL);
}

Test(boot, the_configuration_is_stamped_and_not_repeated_while_the_stamp_holds)
{
    static const struct weft_write write = {0x6081, 0, (const uint8_t *)"\5\0\0", 4};
    static const struct patch stamped[] = {
        {0x1020, 1, .value = 0x11}, {0x1020, 2, .value = 0x22}, {0x6081, 0, .value = 5}};
    line.nodes[0].configuration_date = 0x11;
    line.nodes[0].configuration_time = 0x22;
    line.nodes[0].writes = &write;
    line.nodes[0].write_count = 1;
    master_rig_power_on(&line, 2, stamped, 1);
    master_rig_start(&line);
    cr_assert_str_eq(master_rig_writes(&line, 2), "6081:00=5 1020:01=11 1020:02=22");
    master_rig_power_on(&line, 2, stamped, 3);
    cr_assert_str_eq(master_rig_writes(&line, 2), "");
    cr_assert_eq(master_rig_state(&line, 2), WEFT_OPERATIONAL);
}

Test(boot, defaults_are_restored_and_the_node_is_reset_before_it_is_configured)
{
    line.nodes[0].restore_sub = 1;
    line.nodes[0].trust_pdos = true;
    master_rig_start(&line);
    wire_hear(&line.wire, "702#00");
    wire_hear(&line.wire, "582#4300100092010200");
    wire_hear(&line.wire, "582#4318100154464557");
    wire_hear(&line.wire, "582#4318100202040000");
    master_rig_frames(&line, "");
    wire_hear(&line.wire, "582#4318100300000100");
    wire_hear(&line.wire, "582#6011100100000000");
    cr_assert_str_eq(master_rig_frames(&line, "000 602"), "000#8002 602#231110016C6F6164 000#8102");
    master_rig_wait_ms(&line, 3000);
    wire_hear(&line.wire, "702#00");
    wire_hear(&line.wire, "582#4300100092010200");
    cr_assert_str_eq(master_rig_frames(&line, "000 602"), "602#4000100000000000 000#0102");
}

Test(boot, a_node_with_boot_false_is_started_and_received_but_never_asked)
{
    line.nodes[0].skip_boot = true;
    master_rig_start(&line);
    master_rig_wait_ms(&line, 1000);
    cr_assert_str_eq(master_rig_events(&line), "ready", "nothing says yet that it is there");
    wire_hear(&line.wire, "182#010203040506");
    struct weft_master_status status;
    weft_master_status(line.master, &status);
    cr_assert(status.rx_pdos == 1 && status.operational == 1);
    cr_assert_str_eq(master_rig_events(&line), "boot:2:ok");
    cr_assert_str_eq(master_rig_frames(&line, "000 602"), "000#8202 000#0102");
}

Test(boot, a_mandatory_node_with_boot_false_must_give_a_sign_of_life)
{
    line.nodes[0].skip_boot = true;
    line.nodes[0].mandatory = true;
    line.bus.master.boot_time_ms = 2000;
    master_rig_start(&line);
    master_rig_wait_ms(&line, 2000);
    cr_assert_str_eq(master_rig_events(&line), "failed:2");
    master_rig_power_all(&line);
    master_rig_events(&line);
    master_rig_start(&line);
    cr_assert_str_eq(master_rig_events(&line), "boot:2:ok ready");
    cr_assert_eq(master_rig_state(&line, 2), WEFT_OPERATIONAL);
}

static const struct weft_write save = {0x1010, 1, (const uint8_t *)"save", 4};
static const struct weft_write velocity = {0x6081, 0, (const uint8_t *)"\5\0\0", 4};
static int writes_seen;

static weft_abort answer_with(void *arg, struct weft_object_call *call)
{
    (void)call;
    writes_seen++;
    return *(weft_abort *)arg;
}

static void run_with_answer(weft_abort *answer)
{
    line.nodes[0].writes = &velocity;
    line.nodes[0].write_count = 1;
    master_rig_power_all(&line);
    weft_node_handle(line.devices[2], 0x6081, 0,
                     &(struct weft_handler){.on_write = answer_with, .arg = answer});
    master_rig_start(&line);
}

Test(boot, a_write_that_is_never_answered_is_repeated_ever_more_rarely)
{
    static weft_abort answer = WEFT_LATER;
    run_with_answer(&answer);
    master_rig_wait_ms(&line, 60000);
    cr_assert_eq(writes_seen, 3);
    cr_assert_str_eq(master_rig_events(&line), "boot:2:J ready warning:2");
    master_rig_wait_ms(&line, 3600000);
    cr_assert_eq(writes_seen, 8, "after 1, 2, 4, 8 and 16 minutes");
    answer = 0;
    master_rig_wait_ms(&line, 600000);
    cr_assert_str_eq(master_rig_events(&line), "boot:2:ok");
}

Test(boot, a_half_configured_node_is_not_left_running)
{
    static weft_abort answer = WEFT_LATER;
    line.nodes[0].skip_reset = true;
    run_with_answer(&answer);
    answer = 0;
    weft_node_command(line.devices[2], WEFT_NMT_START);
    master_rig_wait_ms(&line, 3000);
    cr_assert_str_eq(master_rig_events(&line), "boot:2:J ready boot:2:ok");
    cr_assert_eq(master_rig_get(&line, 2, 0x6081, 0), 5);
}

Test(boot, a_retry_that_fails_in_another_way_is_reported)
{
    static weft_abort answer = WEFT_LATER;
    run_with_answer(&answer);
    answer = WEFT_ABORT_VALUE;
    master_rig_wait_ms(&line, 60000);
    cr_assert_str_eq(master_rig_events(&line), "boot:2:J ready boot:2:J");
    cr_assert_eq(line.boot.abort, WEFT_ABORT_VALUE);
}

static weft_abort refuse_while_operational(void *arg, struct weft_object_call *call)
{
    (void)arg;
    return weft_node_state(call->node) == WEFT_OPERATIONAL ? WEFT_ABORT_STATE : 0;
}

Test(boot, a_node_that_starts_by_itself_is_held_back_to_be_configured)
{
    line.nodes[0].writes = &velocity;
    line.nodes[0].write_count = 1;
    master_rig_power_on(&line, 2, &(struct patch){0x1F80, .type = WEFT_U32}, 1);
    weft_node_handle(line.devices[2], 0x6081, 0,
                     &(struct weft_handler){.on_write = refuse_while_operational});
    master_rig_start(&line);
    master_rig_wait_ms(&line, 2000);
    cr_assert_str_eq(master_rig_events(&line), "boot:2:ok ready");
    cr_assert(master_rig_get(&line, 2, 0x6081, 0) == 5 &&
              master_rig_state(&line, 2) == WEFT_OPERATIONAL);
}

Test(boot, the_stamp_is_written_before_the_order_to_store)
{
    const struct weft_write writes[] = {velocity, save};
    line.nodes[0].configuration_date = 0x11;
    line.nodes[0].writes = writes;
    line.nodes[0].write_count = 2;
    master_rig_power_all(&line);
    master_rig_start(&line);
    cr_assert_str_eq(master_rig_writes(&line, 2),
                     "6081:00=5 1020:01=11 1020:02=0 1010:01=65766173");
    weft_master_shutdown(line.master, NULL);
}
