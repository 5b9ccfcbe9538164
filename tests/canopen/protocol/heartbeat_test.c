/* Error control: heartbeat producer and consumer, node guarding and life guarding. */
#include <errno.h>

#include <criterion/criterion.h>

#include "support/node_rig.h"

static void boot(void)
{
    rig_boot(NULL, 0);
}

TestSuite(heartbeat, .init = boot, .fini = rig_close);

Test(heartbeat, it_begins_with_the_write_and_keeps_its_period)
{
    rig_write(0x1017, 0, 100);
    ASSERT_SENT("705#7F");
    rig_wait_ms(99);
    ASSERT_SENT("");
    rig_wait_ms(101);
    ASSERT_SENT("705#7F 705#7F");
    rig_set(0x1017, 0, 0);
    rig_wait_ms(1000);
    ASSERT_SENT("");
}

Test(heartbeat, a_change_of_state_shows_at_once)
{
    rig_write(0x1017, 0, 100);
    rig_wait_ms(30);
    rig_hear("000#0105");
    rig_hear("000#0205");
    rig_wait_ms(100);
    ASSERT_SENT("705#7F 705#05 705#04 705#04");
}

Test(heartbeat, a_consumer_waits_for_the_first_and_then_reports_silence)
{
    rig_write(0x1016, 1, 0x00070064);
    rig_hear("000#0105");
    rig_wait_ms(1000);
    rig_hear("707#05");
    rig_wait_ms(99);
    ASSERT_SENT("");
    ASSERT_TOLD("operational, node 7 operational");
    rig_wait_ms(1000);
    ASSERT_SENT("085#3081110700000000");
    ASSERT_TOLD("pre-operational, node 7 unknown");
    rig_hear("707#00");
    rig_hear("707#7F");
    ASSERT_SENT("085#0000000000000000");
    ASSERT_TOLD("node 7 boot-up, node 7 pre-operational");
}

Test(heartbeat, the_error_lasts_until_every_producer_is_back)
{
    rig_write(0x1016, 1, 0x0007000A);
    rig_write(0x1016, 2, 0x00080014);
    rig_hear("707#05");
    rig_hear("708#05");
    rig_wait_ms(20);
    ASSERT_SENT("085#3081110700000000 085#3081110800000000");
    rig_hear("707#05");
    ASSERT_SENT("");
    rig_write(0x1016, 2, 0);
    ASSERT_SENT("085#0000000000000000");
}

Test(heartbeat, the_emergency_leaves_before_the_node_stops)
{
    rig_write(0x1029, 1, 2);
    rig_write(0x1016, 1, 0x0007000A);
    rig_hear("707#05");
    rig_wait_ms(10);
    ASSERT_SENT("085#3081110700000000");
    cr_assert_eq(weft_node_state(rig.node), WEFT_STOPPED);
}

Test(heartbeat, a_producer_is_watched_by_one_entry_only)
{
    rig_write(0x1016, 1, 0x00070064);
    cr_assert_eq(rig_try(0x1016, 2, 0x000700C8), WEFT_ABORT_PARAMETER);
    rig_write(0x1016, 2, 0x00070000);
    rig_write(0x1016, 1, 0x000700C8);
}

Test(heartbeat, guarding_answers_toggle_from_zero_after_each_reset)
{
    rig_hear("705#R1");
    rig_hear("705#R1");
    rig_hear("000#0205");
    rig_hear("705#R");
    ASSERT_SENT("705#7F 705#FF 705#04");
    rig_hear("000#8205");
    rig_hear("705#R1");
    ASSERT_SENT("705#00 705#7F");
}

Test(heartbeat, life_guarding_begins_with_the_first_request)
{
    rig_write(0x100C, 0, 100);
    rig_write(0x100D, 0, 3);
    rig_hear("000#0105");
    rig_wait_ms(1000);
    rig_hear("705#R1");
    rig_wait_ms(299);
    ASSERT_SENT("705#05");
    rig_wait_ms(1);
    ASSERT_SENT("085#3081110000000000");
    rig_hear("705#R1");
    ASSERT_SENT("705#FF 085#0000000000000000");
}

Test(heartbeat, a_heartbeat_takes_the_place_of_guarding)
{
    rig_write(0x100C, 0, 10);
    rig_write(0x100D, 0, 1);
    rig_hear("705#R1");
    rig_write(0x1017, 0, 1000);
    rig_forget();
    rig_hear("705#R1");
    rig_wait_ms(500);
    ASSERT_SENT("");
}
