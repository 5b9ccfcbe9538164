#include <linux/can/error.h>
#include <string.h>
#include <unistd.h>

#include <criterion/criterion.h>

#include "support/peer.h"
#include "support/site.h"

TestSuite(nmt, .init = site_open, .fini = site_close);

static void expect(const char *request, const char *answer)
{
    site_expect(site.client, request, answer);
}

static int connect_listener(void)
{
    int listener = site_connect();
    site_expect(listener, "set notices 1", "OK");
    return listener;
}

Test(nmt, commands_reach_the_named_node_of_the_named_network)
{
    static const char *const requests[] = {"2 2 stop",         "2 stop",  "1 3 preop",
                                           "4 preoperational", "0 start", "99 reset node",
                                           "99 reset comm"};
    for (size_t i = 0; i < sizeof requests / sizeof *requests; i++)
        expect(requests[i], "OK");
    cr_assert_str_eq(site_frames(0), "0202 8003 8004 0100 8163 8263");
}

Test(nmt, a_restart_is_told_with_its_boot_unless_that_is_disabled)
{
    int listener = connect_listener();
    expect("2 3 reset node", "OK");
    site_await_line(listener, "2 3 BOOT_UP");
    site_await_line(listener, "2 3 USER BOOT OK");
    site_expect(listener, "2 3 r 0x1001 0 u8", "0");
    site_expect(listener, "boot_up_indication Disable", "OK");
    site_send("763#00");
    cr_assert(strstr(site_line(listener), "1 99 USER BOOT A ("));
    close(listener);
}

Test(nmt, an_emergency_is_told_to_a_client_that_has_said_nothing)
{
    int listener = peer_connect(weft_gateway_address(site.gateway));
    close(site_connect()); /* So the listener, which came first, has been accepted. */
    site_send("084#3081110102030405");
    cr_assert_str_eq(site_line(listener), "1 4 EMCY 8130 11 1 2 3 4 5");
    close(listener);
}

Test(nmt, a_heartbeat_is_watched_on_request)
{
    int listener = connect_listener();
    expect("99 enable heartbeat 10", "OK");
    expect("99 disable guarding", "OK");
    site_send("763#7F");
    site_await_line(listener, "1 99 ERRORx PREO");
    site_await_line(listener, "1 99 ERROR 203 (heartbeat lost)");
    close(listener);
}

Test(nmt, guarding_polls_until_it_is_disabled)
{
    int listener = connect_listener();
    expect("99 enable guarding 5 2", "OK");
    site_await_line(listener, "1 99 ERROR 200 (guarding lost)");
    expect("99 disable guarding", "OK");
    cr_assert_eq(endpoint_frame(site.wire).id, 0x763 | WEFT_ID_REMOTE);
    site_frames(0);
    expect("set sdo_timeout 20", "OK");
    expect("99 r 0x1000 0", "ERROR:0x05040000 #");
    cr_assert_str_eq(site_frames(0x763 | WEFT_ID_REMOTE), "");
    close(listener);
}

Test(nmt, the_masters_own_heartbeat_can_be_set)
{
    expect("set heartbeat 20", "OK");
    expect("1 r 0x1017 0 u16", "20");
    while (endpoint_frame(site.wire).id != 0x701)
        ;
}

Test(nmt, bus_off_is_told_and_nothing_is_said_to_be_sent_meanwhile)
{
    int listener = connect_listener();
    endpoint_send(site.wire, (struct weft_frame){.id = WEFT_ID_ERROR | CAN_ERR_BUSOFF, .len = 8});
    site_await_line(listener, "1 0 ERROR 301 (the bus is bus-off)");
    expect("2 stop", "ERROR:301 #");
    expect("2 r 0x1000 0", "ERROR:301 #");
    close(listener);
}
