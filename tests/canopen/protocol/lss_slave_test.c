/* A node's side of LSS. Its address is 11, 22, 33, 80000045. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <criterion/criterion.h>

#include "support/node_rig.h"

#define CONFIGURATION_MODE "7E5#0401000000000000"
#define WAITING_MODE "7E5#0400000000000000"

TestSuite(lss_slave, .fini = rig_close);

static const char *answer_to(const char *frame)
{
    rig_hear(frame);
    return wire_sent(&rig.wire);
}

static void start_unconfigured(void)
{
    rig_prepare(NULL, 0);
    rig.options.id = WEFT_UNCONFIGURED;
    rig_open();
    weft_node_start(rig.node);
}

Test(lss_slave, only_its_whole_address_in_order_selects_it)
{
    rig_boot(NULL, 0);
    cr_assert_str_eq(answer_to("7E5#5E00000000000000"), "");
    rig_hear("7E5#4011000000000000");
    rig_hear("7E5#4233000000000000");
    cr_assert_str_eq(answer_to("7E5#4345000080000000"), "");
    rig_hear("7E5#4011000000000000");
    rig_hear("7E5#4122000000000000");
    rig_hear("7E5#4233000000000000");
    cr_assert_str_eq(answer_to("7E5#4345000080000000"), "7E4#4400000000000000");
    cr_assert_str_eq(answer_to("7E5#5A00000000000000"), "7E4#5A11000000000000");
    cr_assert_str_eq(answer_to("7E5#5D00000000000000"), "7E4#5D45000080000000");
    cr_assert_str_eq(answer_to("7E5#5E00000000000000"), "7E4#5E05000000000000");
    cr_assert_str_eq(answer_to("7E5#5E"), "");
}

Test(lss_slave, a_new_node_id_takes_effect_with_the_next_reset)
{
    rig_boot(NULL, 0);
    rig_hear(CONFIGURATION_MODE);
    cr_assert_str_eq(answer_to("7E5#1180000000000000"), "7E4#1101000000000000");
    cr_assert_str_eq(answer_to("7E5#1109000000000000"), "7E4#1100000000000000");
    cr_assert_str_eq(answer_to(WAITING_MODE), "");
    cr_assert_eq(weft_node_id(rig.node), 5);
    cr_assert_str_eq(answer_to("000#8205"), "709#00");
    cr_assert_str_eq(answer_to("609#4000100000000000"), "589#4300100000000000");
}

Test(lss_slave, an_unconfigured_node_boots_once_it_has_a_node_id)
{
    start_unconfigured();
    cr_assert_str_eq(answer_to("000#0100"), "");
    cr_assert_str_eq(answer_to("7E5#4C00000000000000"), "7E4#5000000000000000");
    rig_hear(CONFIGURATION_MODE);
    cr_assert_str_eq(answer_to("7E5#1109000000000000"), "7E4#1100000000000000");
    cr_assert_str_eq(answer_to(WAITING_MODE), "709#00");
    cr_assert_str_eq(answer_to("7E5#4C00000000000000"), "");
    ASSERT_TOLD("boot-up, reset 82, pre-operational");
}

Test(lss_slave, it_is_silent_for_one_delay_on_each_side_of_a_new_bit_rate)
{
    rig_boot(&(struct weft_entry)RIG_ENTRY(0x1017, 0, WEFT_U16, 10), 1);
    rig_hear(CONFIGURATION_MODE);
    cr_assert_str_eq(answer_to("7E5#1300050000000000"), "7E4#1301000000000000");
    cr_assert_str_eq(answer_to("7E5#1380020000000000"), "7E4#1301000000000000");
    cr_assert_str_eq(answer_to("7E5#1300020000000000"), "7E4#1300000000000000");
    rig_hear("7E5#1564000000000000");
    rig_wait_ms(99);
    ASSERT_TOLD("");
    rig_wait_ms(1);
    ASSERT_TOLD("bit rate 500000");
    rig_wait_ms(99);
    cr_assert_str_eq(answer_to("605#4000100000000000"), "");
    rig_wait_ms(11);
    ASSERT_SENT("705#7F");
}

Test(lss_slave, a_late_switch_does_not_prolong_the_silence)
{
    rig_boot(NULL, 0);
    rig_hear(CONFIGURATION_MODE);
    rig_hear("7E5#1300020000000000");
    rig_hear("7E5#1564000000000000");
    rig_forget();
    rig.wire.now_ns = 150 * WEFT_MS;
    rig_wait_ms(50);
    cr_assert_str_eq(answer_to("7E5#5E00000000000000"), "7E4#5E05000000000000");
}

Test(lss_slave, what_it_cannot_do_it_refuses)
{
    rig_prepare(NULL, 0);
    rig.options.on_bit_rate = NULL;
    rig_open();
    weft_node_start(rig.node);
    rig_hear(CONFIGURATION_MODE);
    rig_forget();
    cr_assert_str_eq(answer_to("7E5#1300020000000000"), "7E4#1301000000000000");
    cr_assert_str_eq(answer_to("7E5#1700000000000000"), "7E4#1701000000000000");
}

Test(lss_slave, stored_settings_hold_at_the_next_start)
{
    char folder[] = "/tmp/weft-lss-XXXXXX";
    char path[64];
    cr_assert(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/store", folder);
    rig_prepare(NULL, 0);
    rig.options.store_path = path;
    cr_assert_eq(weft_worker_open(&rig.options.worker, NULL), 0);
    rig_open();
    weft_node_start(rig.node);
    rig_hear(CONFIGURATION_MODE);
    rig_hear("7E5#1109000000000000");
    rig_hear("7E5#1300030000000000");
    rig_forget();
    const char *answer = answer_to("7E5#1700000000000000");
    for (; !*answer; answer = wire_sent(&rig.wire))
        sched_yield();
    cr_assert_str_eq(answer, "7E4#1700000000000000");

    weft_node_close(rig.node);
    rig_open();
    weft_node_start(rig.node);
    ASSERT_SENT("709#00");
    ASSERT_TOLD("bit rate 250000, pre-operational");
    weft_node_close(rig.node);
    rig.node = NULL;
    weft_worker_close(rig.options.worker);
    cr_assert(unlink(path) == 0 && rmdir(folder) == 0);
}

Test(lss_slave, it_identifies_itself_within_the_ranges)
{
    rig_boot(NULL, 0);
    const char *serials_up_to[] = {"7E5#4B44000080000000", "7E5#4B45000080000000"};
    for (size_t i = 0; i < 2; i++) {
        rig_hear("7E5#4611000000000000");
        rig_hear("7E5#4722000000000000");
        rig_hear("7E5#4833000000000000");
        rig_hear("7E5#4940000000000000");
        rig_hear("7E5#4A00000000000000");
        cr_assert_str_eq(answer_to(serials_up_to[i]), i ? "7E4#4F00000000000000" : "");
    }
}

Test(lss_slave, fastscan_compares_the_upper_bits_of_one_part_after_another)
{
    const char *yes = "7E4#4F00000000000000";
    start_unconfigured();
    cr_assert_str_eq(answer_to("7E5#5100000000800000"), yes);
    cr_assert_str_eq(answer_to("7E5#5100000000050000"), yes);
    cr_assert_str_eq(answer_to("7E5#5100000000040000"), "");
    cr_assert_str_eq(answer_to("7E5#5111000000200000"), "");
    cr_assert_str_eq(answer_to("7E5#5111000000000004"), "");
    cr_assert_str_eq(answer_to("7E5#5122000000000102"), "");
    cr_assert_str_eq(answer_to("7E5#5111000000000001"), yes);
    cr_assert_str_eq(answer_to("7E5#5122000000000102"), yes);
    cr_assert_str_eq(answer_to("7E5#5133000000000203"), yes);
    cr_assert_str_eq(answer_to("7E5#5E00000000000000"), "");
    cr_assert_str_eq(answer_to("7E5#5145000080000300"), yes);
    cr_assert_str_eq(answer_to("7E5#5E00000000000000"), "7E4#5EFF000000000000");
}

Test(lss_slave, a_configured_node_stays_out_of_fastscan)
{
    rig_boot(NULL, 0);
    cr_assert_str_eq(answer_to("7E5#5100000000800000"), "");
}
