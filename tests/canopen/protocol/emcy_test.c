/* EMCY producer and consumer, the error register and the history. */
#include <errno.h>

#include <criterion/criterion.h>

#include "support/node_rig.h"

static void boot(void)
{
    rig_boot(NULL, 0);
}

TestSuite(emcy, .init = boot, .fini = rig_close);

static int raise_error(uint16_t code, uint8_t error_register)
{
    return weft_node_raise(rig.node, &(struct weft_emcy){code, error_register, {1, 2, 3, 4, 5}});
}

Test(emcy, the_register_is_that_of_all_active_errors)
{
    raise_error(0x2310, 0x02);
    raise_error(0x4210, 0x08);
    raise_error(0x4210, 0x08);
    ASSERT_SENT("085#1023030102030405 085#10420B0102030405");
    cr_assert_eq(rig_get(0x1001, 0), 0x0B);
    cr_assert_eq(weft_node_clear(rig.node, 0x2310), 0);
    cr_assert_eq(weft_node_clear(rig.node, 0x2310), -ENOENT);
    cr_assert_eq(weft_node_clear(rig.node, 0x4210), 0);
    ASSERT_SENT("085#0000090000000000 085#0000000000000000");
    cr_assert_eq(rig_get(0x1001, 0), 0);
    cr_assert_eq(raise_error(0, 0), -EINVAL);
}

Test(emcy, the_history_keeps_the_newest_until_zero_is_written)
{
    for (uint16_t code = 0x1001; code <= 0x1003; code++)
        raise_error(code, 0);
    cr_assert_eq(rig_get(0x1003, 0), 2);
    cr_assert_eq(rig_get(0x1003, 1), 0x02011003);
    cr_assert_eq(rig_get(0x1003, 2), 0x02011002);
    cr_assert_eq(rig_try(0x1003, 0, 2), WEFT_ABORT_VALUE);
    rig_write(0x1003, 0, 0);
    cr_assert_eq(rig_get(0x1003, 1), 0);
}

Test(emcy, the_inhibit_time_delays_and_loses_nothing)
{
    rig_write(0x1015, 0, 100);
    raise_error(0x1000, 0);
    weft_node_clear(rig.node, 0x1000);
    raise_error(0x5000, 0);
    rig_wait_ms(9);
    ASSERT_SENT("085#0010010102030405");
    rig_wait_ms(1);
    ASSERT_SENT("085#0000000000000000");
    rig_wait_ms(10);
    ASSERT_SENT("085#0050010102030405");
}

Test(emcy, a_stopped_node_reports_later_and_a_full_queue_keeps_the_newest)
{
    rig_hear("000#0205");
    for (unsigned i = 0; i < 100; i++) {
        raise_error(0x1000, 0);
        weft_node_clear(rig.node, 0x1000);
    }
    raise_error(0x5000, 0);
    ASSERT_SENT("");
    rig_hear("000#8005");
    const char *sent = wire_sent(&rig.wire);
    cr_assert_str_eq(sent + 31 * sizeof "085#0000000000000000", "085#0050010102030405");
}

Test(emcy, its_identifier_changes_only_while_invalid)
{
    cr_assert_eq(rig_try(0x1014, 0, 0x99), WEFT_ABORT_VALUE);
    rig_write(0x1014, 0, 0x80000085);
    raise_error(0x1000, 0);
    rig_write(0x1014, 0, 0x99);
    raise_error(0x5000, 0);
    ASSERT_SENT("099#0050010102030405");
}

Test(emcy, only_a_reset_of_the_node_ends_the_errors_of_the_application)
{
    raise_error(0x2310, 0x02);
    rig_hear("080#01");
    rig_forget();
    rig_hear("000#8205");
    cr_assert_eq(rig_get(0x1001, 0), 0x03);
    rig_hear("000#8105");
    cr_assert_eq(rig_get(0x1001, 0), 0);
    ASSERT_SENT("705#00 705#00");
}

Test(emcy, the_application_cannot_crowd_out_the_errors_of_the_services)
{
    for (unsigned i = 0; i < WEFT_MAX_ACTIVE_ERRORS; i++)
        cr_assert_eq(raise_error((uint16_t)(0xFF00 + i), 0), 0);
    cr_assert_eq(raise_error(0x1000, 0), -ENOSPC);
    rig_forget();
    rig_hear("080#01");
    ASSERT_SENT("085#4082110100000000");
}

Test(emcy, a_consumer_hears_the_nodes_that_it_lists)
{
    rig_hear("087#1023030102030405");
    rig_write(0x1028, 7, 0x87);
    rig_hear("087#10");
    ASSERT_TOLD("");
    rig_hear("087#1023030102030405");
    rig_hear("087#1042");
    ASSERT_TOLD("emcy 7 2310 03 05, emcy 7 4210 00 00");
}
