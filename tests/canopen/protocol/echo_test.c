/* A node that is set up to send and receive on one identifier does not answer itself. */
#include <criterion/criterion.h>

#include "support/node_rig.h"

static const struct weft_entry channels[] = {
    RIG_ENTRY(0x1201, 1, WEFT_U32, 0x80000000),
    RIG_ENTRY(0x1201, 2, WEFT_U32, 0x80000000),
    RIG_ENTRY(0x1202, 1, WEFT_U32, 0x80000000),
    RIG_ENTRY(0x1202, 2, WEFT_U32, 0x80000000),
};

static void set_up(void)
{
    rig_boot(channels, sizeof channels / sizeof *channels);
    rig_hear("000#0105");
    rig_forget();
}

TestSuite(echo, .init = set_up, .fini = rig_close);

Test(echo, its_emergency_is_no_rpdo)
{
    rig_map(0x1400, 0x085, 255, (uint32_t[]){0x20000210, 0});
    rig_hear("085#01");
    ASSERT_SENT("085#1082110100000000");
    cr_assert_eq(rig_get(0x2000, 2), 0);
}

Test(echo, nor_is_its_sdo_answer)
{
    rig_map(0x1400, 0x681, 255, (uint32_t[]){0x20000210, 0});
    rig_write(0x1201, 1, 0x680);
    rig_write(0x1201, 2, 0x681);
    rig_hear("680#4000100000000000");
    ASSERT_SENT("681#4300100000000000");
    cr_assert_eq(rig_get(0x2000, 2), 0);
}

Test(echo, its_tpdo_is_no_sync_but_its_sync_is)
{
    rig_map(0x1800, 0x080, 255, (uint32_t[]){0x20000210, 0});
    rig_forget();
    rig_set(0x2000, 2, 7);
    rig_wait_ms(0);
    ASSERT_SENT("080#0700");
    ASSERT_TOLD("");
    rig_write(0x1006, 0, 1000);
    rig_write(0x1005, 0, 0x40000080);
    rig_wait_ms(1);
    ASSERT_TOLD("sync 0");
}

Test(echo, two_crossed_sdo_channels_do_not_talk_to_each_other)
{
    for (uint8_t i = 0; i < 2; i++) {
        rig_write(0x1201 + i, 1, 0x680 + i);
        rig_write(0x1201 + i, 2, 0x681 - i);
    }
    rig_hear("680#4000100000000000");
    ASSERT_SENT("681#4300100000000000");
}
