/* The boot of a node, and each status letter that the checks of it can end in. */
#include <criterion/criterion.h>
#include <string.h>

#include "support/plant.h"

static struct plant plant;

static void set_up(void)
{
    plant_open(&plant, 1);
}

static void tear_down(void)
{
    plant_close(&plant);
}

/* As the example drive would, for a node that the test plays frame by frame. */
static void answer_identity_check(void)
{
    wire_hear(&plant.wire, "582#4300100092010200");
    wire_hear(&plant.wire, "582#4318100154464557");
    wire_hear(&plant.wire, "582#4318100202040000");
    wire_hear(&plant.wire, "582#4318100300000100");
}

TestSuite(boot, .init = set_up, .fini = tear_down);

Test(boot, a_node_that_matches_is_reset_read_and_started_without_a_write)
{
    plant_power_all(&plant);
    plant_start(&plant);
    cr_assert_str_eq(plant_frames(&plant, "000 701 702 602"),
                     "701#00 000#8200 702#00 602#4000100000000000 602#4018100100000000 "
                     "602#4018100200000000 602#4018100300000000 "
                     "602#4000140100000000 602#4000140200000000 602#4000160000000000 "
                     "602#4000160100000000 602#4000160200000000 "
                     "602#4000180100000000 602#4000180200000000 602#40001A0000000000 "
                     "602#40001A0100000000 602#40001A0200000000 000#0102");
    cr_assert_str_eq(plant_events(&plant), "boot:2:ok ready");
    cr_assert_eq(plant_state(&plant, 2), WEFT_OPERATIONAL);
}

Test(boot, a_silent_node_does_not_hold_up_the_others)
{
    plant.bus.node_count = 3;
    plant_power_on(&plant, 4, NULL, 0);
    plant_start(&plant);
    cr_assert_eq(plant_state(&plant, 4), WEFT_OPERATIONAL);
    plant_wait_ms(&plant, 1250);
    const char *events = plant_events(&plant);
    cr_assert(strstr(events, "boot:2:B") && strstr(events, "boot:3:B") && strstr(events, "ready"));
}

Test(boot, a_node_that_is_not_configured_gets_a)
{
    plant_power_all(&plant);
    plant_start(&plant);
    plant_events(&plant);
    plant_power_on(&plant, 9, NULL, 0);
    cr_assert_str_eq(plant_events(&plant), "boot:9:A");
    cr_assert_eq(plant_state(&plant, 9), WEFT_PRE_OPERATIONAL);
}

Test(boot, a_node_that_never_appears_gets_b_once_and_is_retried)
{
    plant_start(&plant);
    plant_wait_ms(&plant, 10000);
    cr_assert_str_eq(plant_events(&plant), "boot:2:B ready");
    cr_assert_eq(plant.boot.index, 0x1000);
    cr_assert_eq(plant.boot.abort, WEFT_ABORT_TIMEOUT);
    plant_frames(&plant, "");
    plant_wait_ms(&plant, 2000);
    cr_assert_str_eq(plant_frames(&plant, "000 602"),
                     "000#8002 602#4000100000000000 602#8000100000000405", "it may be stopped");
    plant_power_all(&plant);
    cr_assert_str_eq(plant_events(&plant), "boot:2:ok");
}

Test(boot, a_node_found_without_a_boot_up_message_is_reset_first)
{
    plant_start(&plant);
    plant_wait_ms(&plant, 2300);
    plant_frames(&plant, "");
    answer_identity_check();
    cr_assert_str_eq(plant_frames(&plant, "000"), "000#8202");
}

static void expect_identity_failure(struct patch patch, char status, uint32_t expected)
{
    plant_power_on(&plant, 2, &patch, 1);
    plant_start(&plant);
    plant_wait_ms(&plant, 5000);
    char events[] = "boot:2:? ready";
    *strchr(events, '?') = status;
    cr_assert_str_eq(plant_events(&plant), events);
    cr_assert(plant.boot.index == patch.index && plant.boot.sub == patch.sub &&
              plant.boot.compared);
    cr_assert(plant.boot.expected == expected && plant.boot.actual == patch.value);
    cr_assert_eq(plant_state(&plant, 2), WEFT_PRE_OPERATIONAL);
}

Test(boot, another_device_type_gets_c)
{
    expect_identity_failure((struct patch){0x1000, .value = 0x191}, 'C', 0x20192);
}

Test(boot, another_vendor_gets_d)
{
    expect_identity_failure((struct patch){0x1018, 1, .value = 0x26C}, 'D', 0x57454654);
    cr_assert_str_eq(plant.message.message,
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
    cr_assert(strstr(plant.message.message, "revision_number: 0"));
}

Test(boot, another_serial_number_gets_o)
{
    plant.nodes[0].serial_number = (struct weft_setting)WEFT_SET(77);
    expect_identity_failure((struct patch){0x1018, 4, .value = 78}, 'O', 77);
}

Test(boot, an_expected_value_of_zero_is_not_checked)
{
    plant.nodes[0].revision_number = (struct weft_setting)WEFT_SET(0);
    plant_power_on(&plant, 2, &(struct patch){0x1018, 3, .value = 0x20000}, 1);
    plant_start(&plant);
    cr_assert_str_eq(plant_events(&plant), "boot:2:ok ready");
}

Test(boot, a_node_that_may_not_be_reset_and_does_not_send_its_heartbeat_gets_e)
{
    plant.nodes[0].skip_reset = true;
    plant.nodes[0].heartbeat_ms = (struct weft_setting)WEFT_SET(100);
    plant_start(&plant);
    answer_identity_check();
    plant_wait_ms(&plant, 300);
    wire_hear(&plant.wire, "582#4B17100064000000");
    cr_assert_str_eq(plant_events(&plant), "boot:2:E ready");
    cr_assert_str_eq(plant_frames(&plant, "000"), "");
}

Test(boot, a_node_that_may_not_be_reset_and_ignores_guarding_gets_f)
{
    plant.nodes[0].skip_reset = true;
    plant_start(&plant);
    answer_identity_check();
    cr_assert_str_eq(plant_frames(&plant, "702"), "702#R1");
    plant_wait_ms(&plant, 1000);
    cr_assert_str_eq(plant_events(&plant), "boot:2:F ready");
}

Test(boot, a_node_that_may_not_be_reset_and_is_running_gets_l_and_is_left_alone)
{
    static const struct weft_write write = {0x6081, 0, (const uint8_t *)"\1\0\0", 4};
    plant.nodes[0].skip_reset = true;
    plant.nodes[0].heartbeat_ms = (struct weft_setting)WEFT_SET(100);
    plant.nodes[0].writes = &write;
    plant.nodes[0].write_count = 1;
    plant_power_on(&plant, 2, &(struct patch){0x1017, .value = 100}, 1);
    weft_node_command(plant.devices[2], WEFT_NMT_START);
    plant_start(&plant);
    plant_wait_ms(&plant, 300);
    cr_assert_str_eq(plant_events(&plant), "boot:2:L ready");
    cr_assert_str_eq(plant_frames(&plant, "000"), "");
    cr_assert_eq(plant_get(&plant, 2, 0x6081, 0), 1000);
}

Test(boot, a_node_that_may_not_be_reset_while_running_is_reset_when_it_is_not)
{
    plant.nodes[0].skip_reset = true;
    plant_power_all(&plant);
    plant_start(&plant);
    cr_assert_str_eq(plant_frames(&plant, "000"), "000#8202 000#0102");
    cr_assert_str_eq(plant_events(&plant), "boot:2:ok ready");
}

Test(boot, a_refused_write_gets_j_with_the_abort_code_in_words)
{
    static const struct weft_write write = {0x6060, 0, (const uint8_t *)"\11", 1};
    plant.nodes[0].writes = &write;
    plant.nodes[0].write_count = 1;
    plant_power_on(&plant, 2, &(struct patch){0x6060, .value = 3, WEFT_RO}, 1);
    plant_start(&plant);
    cr_assert_str_eq(plant_events(&plant), "boot:2:J ready");
    cr_assert(plant.boot.index == 0x6060 && plant.boot.expected == 9 && plant.boot.actual == 3);
    cr_assert(strstr(plant.message.message, weft_abort_text(WEFT_ABORT_READ_ONLY)));
    plant_power_on(&plant, 2, &(struct patch){0x6060, .value = 9, WEFT_RO}, 1);
    cr_assert_str_eq(plant_events(&plant), "boot:2:ok", "a fixed value that is right is no fault");
}

Test(boot, a_node_whose_heartbeat_does_not_come_gets_k_and_is_not_started)
{
    plant.nodes[0].heartbeat_ms = (struct weft_setting)WEFT_SET(100);
    plant.nodes[0].trust_pdos = true;
    plant_start(&plant);
    wire_hear(&plant.wire, "702#00");
    answer_identity_check();
    wire_hear(&plant.wire, "582#4B17100064000000");
    plant_wait_ms(&plant, 299);
    cr_assert_str_eq(plant_events(&plant), "");
    plant_wait_ms(&plant, 1);
    cr_assert_str_eq(plant_events(&plant), "boot:2:K ready");
    cr_assert_str_eq(plant_frames(&plant, "000"), "000#8200");
}

Test(boot, heartbeats_are_set_up_both_ways)
{
    plant.bus.master.heartbeat_ms = 50;
    plant.nodes[0].heartbeat_ms = (struct weft_setting)WEFT_SET(100);
    plant.nodes[0].monitors_master = true;
    plant_power_all(&plant);
    plant_start(&plant);
    cr_assert_eq(plant_get(&plant, 2, 0x1016, 1), 0x10096);
    cr_assert_eq(plant_get(&plant, 2, 0x1017, 0), 100);
    cr_assert_eq(plant_state(&plant, 2), WEFT_OPERATIONAL);
}

Test(boot, the_configuration_is_stamped_and_not_repeated_while_the_stamp_holds)
{
    static const struct weft_write write = {0x6081, 0, (const uint8_t *)"\5\0\0", 4};
    static const struct patch stamped[] = {{0x1020, 1, .value = 0x11}, {0x1020, 2, .value = 0x22}};
    plant.nodes[0].configuration_date = 0x11;
    plant.nodes[0].configuration_time = 0x22;
    plant.nodes[0].writes = &write;
    plant.nodes[0].write_count = 1;
    plant_power_on(&plant, 2, stamped, 1);
    plant_start(&plant);
    cr_assert_str_eq(plant_writes(&plant, 2), "6081:00=5 1020:01=11 1020:02=22");
    plant_power_on(&plant, 2, stamped, 2);
    cr_assert_str_eq(plant_writes(&plant, 2), "");
    cr_assert_eq(plant_state(&plant, 2), WEFT_OPERATIONAL);
}

Test(boot, defaults_are_restored_and_the_node_is_reset_before_it_is_configured)
{
    plant.nodes[0].restore_sub = 1;
    plant.nodes[0].trust_pdos = true;
    plant_start(&plant);
    wire_hear(&plant.wire, "702#00");
    wire_hear(&plant.wire, "582#4300100092010200");
    wire_hear(&plant.wire, "582#4318100154464557");
    wire_hear(&plant.wire, "582#4318100202040000");
    plant_frames(&plant, "");
    wire_hear(&plant.wire, "582#4318100300000100");
    wire_hear(&plant.wire, "582#6011100100000000");
    cr_assert_str_eq(plant_frames(&plant, "000 602"), "602#231110016C6F6164 000#8102");
    plant_wait_ms(&plant, 3000);
    wire_hear(&plant.wire, "702#00");
    cr_assert_str_eq(plant_frames(&plant, "000 602"), "000#0102");
}

Test(boot, a_node_with_boot_false_is_started_and_received_but_never_asked)
{
    plant.nodes[0].skip_boot = true;
    plant_start(&plant);
    plant_wait_ms(&plant, 1000);
    cr_assert_str_eq(plant_events(&plant), "ready", "nothing says yet that it is there");
    wire_hear(&plant.wire, "182#010203040506");
    struct weft_master_status status;
    weft_master_status(plant.master, &status);
    cr_assert(status.rx_pdos == 1 && status.operational == 1);
    cr_assert_str_eq(plant_events(&plant), "boot:2:ok");
    cr_assert_str_eq(plant_frames(&plant, "000 602"), "000#8200 000#0102");
}

Test(boot, a_mandatory_node_with_boot_false_must_give_a_sign_of_life)
{
    plant.nodes[0].skip_boot = true;
    plant.nodes[0].mandatory = true;
    plant.bus.master.boot_time_ms = 2000;
    plant_start(&plant);
    plant_wait_ms(&plant, 2000);
    cr_assert_str_eq(plant_events(&plant), "failed:2");
    plant_power_all(&plant);
    plant_events(&plant);
    plant_start(&plant);
    cr_assert_str_eq(plant_events(&plant), "boot:2:ok ready");
    cr_assert_eq(plant_state(&plant, 2), WEFT_OPERATIONAL);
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
    plant.nodes[0].writes = &velocity;
    plant.nodes[0].write_count = 1;
    plant_power_all(&plant);
    weft_node_handle(plant.devices[2], 0x6081, 0,
                     &(struct weft_handler){.on_write = answer_with, .arg = answer});
    plant_start(&plant);
}

Test(boot, a_write_that_is_never_answered_is_repeated_ever_more_rarely)
{
    static weft_abort answer = WEFT_LATER;
    run_with_answer(&answer);
    plant_wait_ms(&plant, 60000);
    cr_assert_eq(writes_seen, 3);
    cr_assert_str_eq(plant_events(&plant), "boot:2:J ready warning:2");
    plant_wait_ms(&plant, 3600000);
    cr_assert_eq(writes_seen, 8, "after 1, 2, 4, 8 and 16 minutes");
    answer = 0;
    plant_wait_ms(&plant, 600000);
    cr_assert_str_eq(plant_events(&plant), "boot:2:ok");
}

Test(boot, a_half_configured_node_is_not_left_running)
{
    static weft_abort answer = WEFT_LATER;
    plant.nodes[0].skip_reset = true;
    run_with_answer(&answer);
    answer = 0;
    weft_node_command(plant.devices[2], WEFT_NMT_START);
    plant_wait_ms(&plant, 3000);
    cr_assert_str_eq(plant_events(&plant), "boot:2:J ready boot:2:ok");
    cr_assert_eq(plant_get(&plant, 2, 0x6081, 0), 5);
}

Test(boot, a_retry_that_fails_in_another_way_is_reported)
{
    static weft_abort answer = WEFT_LATER;
    run_with_answer(&answer);
    answer = WEFT_ABORT_VALUE;
    plant_wait_ms(&plant, 60000);
    cr_assert_str_eq(plant_events(&plant), "boot:2:J ready boot:2:J");
    cr_assert_eq(plant.boot.abort, WEFT_ABORT_VALUE);
}

static weft_abort refuse_while_operational(void *arg, struct weft_object_call *call)
{
    (void)arg;
    return weft_node_state(call->node) == WEFT_OPERATIONAL ? WEFT_ABORT_STATE : 0;
}

Test(boot, a_node_that_starts_by_itself_is_held_back_to_be_configured)
{
    plant.nodes[0].writes = &velocity;
    plant.nodes[0].write_count = 1;
    plant_power_on(&plant, 2, &(struct patch){0x1F80, .type = WEFT_U32}, 1);
    weft_node_handle(plant.devices[2], 0x6081, 0,
                     &(struct weft_handler){.on_write = refuse_while_operational});
    plant_start(&plant);
    plant_wait_ms(&plant, 2000);
    cr_assert_str_eq(plant_events(&plant), "boot:2:J ready boot:2:ok");
    cr_assert(plant_get(&plant, 2, 0x6081, 0) == 5 && plant_state(&plant, 2) == WEFT_OPERATIONAL);
}

Test(boot, the_stamp_is_written_before_the_order_to_store)
{
    const struct weft_write writes[] = {velocity, save};
    plant.nodes[0].configuration_date = 0x11;
    plant.nodes[0].writes = writes;
    plant.nodes[0].write_count = 2;
    plant_power_all(&plant);
    plant_start(&plant);
    cr_assert_str_eq(plant_writes(&plant, 2), "6081:00=5 1020:01=11 1020:02=0 1010:01=65766173");
    weft_master_shutdown(plant.master, NULL);
}
