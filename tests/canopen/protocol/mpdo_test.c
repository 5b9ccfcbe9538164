/* Multiplexed PDOs in both address modes. */
#include <errno.h>

#include <criterion/criterion.h>

#include "support/node_rig.h"

enum { SOURCE = 254, DESTINATION = 255 };

static void boot(void)
{
    const struct weft_entry lists[] = {
        RIG_ENTRY(0x1FA0, 1, WEFT_U32, 0x02200002),         /* 2000:02 and 03 */
        RIG_ENTRY(0x1FD0, 1, WEFT_U64, 0x0220000160000807), /* 6000:08 and 09 of node 7 */
    };
    rig_boot(lists, 2);
}

TestSuite(mpdo, .init = boot, .fini = rig_close);

static void multiplex(uint16_t index, uint32_t cob_id, uint8_t mode)
{
    rig_write(index + 0x200, 0, mode);
    rig_write(index, 1, cob_id);
    rig_hear("000#0105");
}

Test(mpdo, a_destination_takes_what_is_for_it_or_for_all)
{
    multiplex(0x1400, 0x205, DESTINATION);
    rig_hear("205#8500200234120000");
    rig_hear("205#8000200378563412");
    rig_hear("205#8600200101000000");
    rig_hear("205#0500200101000000");
    cr_assert_eq(rig_get(0x2000, 1), 0);
    cr_assert_eq(rig_get(0x2000, 2), 0x1234);
    cr_assert_eq(rig_get(0x2000, 3), 0x12345678);
    ASSERT_SENT("");
}

Test(mpdo, a_destination_reports_an_object_that_it_cannot_take)
{
    multiplex(0x1400, 0x205, DESTINATION);
    rig_hear("205#8500300001000000");
    rig_hear("205#8500200601000000");
    rig_hear("205#8500200101000000");
    ASSERT_SENT("085#3082110030000000 085#3082110020000000 085#0000000000000000");
}

Test(mpdo, the_dispatcher_list_says_where_the_values_of_a_source_go)
{
    multiplex(0x1400, 0x187, SOURCE);
    const char *frames[] = {"187#0700600811000000", "187#0700600922330000", "187#0700600A44000000",
                            "187#0700600744000000", "187#0800600844000000"};
    for (size_t i = 0; i < sizeof frames / sizeof *frames; i++)
        rig_hear(frames[i]);
    cr_assert_eq(rig_get(0x2000, 1), 0x11);
    cr_assert_eq(rig_get(0x2000, 2), 0x3322);
    cr_assert_eq(rig_get(0x2000, 3), 0);
    ASSERT_SENT("");
}

Test(mpdo, a_producer_addresses_a_destination_outside_its_inhibit_time)
{
    struct weft_mpdo mpdo = {.index = 0x6200, .sub = 1, .node_id = 7, .value = 0xABCD};
    cr_assert_eq(weft_node_send_mpdo(rig.node, 1, &mpdo), -ENOTCONN);
    rig_write(0x1800, 3, 10);
    multiplex(0x1800, 0x185, DESTINATION);
    cr_assert_eq(weft_node_send_mpdo(rig.node, 1, &mpdo), 0);
    cr_assert_eq(weft_node_send_mpdo(rig.node, 1, &mpdo), -EAGAIN);
    rig_wait_ms(1);
    mpdo.node_id = 128;
    cr_assert_eq(weft_node_send_mpdo(rig.node, 1, &mpdo), -EINVAL);
    mpdo.node_id = WEFT_ALL_NODES;
    cr_assert_eq(weft_node_send_mpdo(rig.node, 1, &mpdo), 0);
    ASSERT_SENT("185#87006201CDAB0000 185#80006201CDAB0000");
}

Test(mpdo, a_source_sends_what_its_scanner_list_names)
{
    multiplex(0x1800, 0x185, SOURCE);
    rig_set(0x2000, 3, 0x12345678);
    struct weft_mpdo mpdo = {.index = 0x2000, .sub = 3};
    cr_assert_eq(weft_node_send_mpdo(rig.node, 1, &mpdo), 0);
    mpdo.sub = 4;
    cr_assert_eq(weft_node_send_mpdo(rig.node, 1, &mpdo), -EINVAL);
    ASSERT_SENT("185#0500200378563412");
}
