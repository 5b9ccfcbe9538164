/* An SDO client that gives way to other clients. They and its node, 1, are played by the test. */
#include <errno.h>

#include <criterion/criterion.h>

#include <weft/sdo.h>

#include "support/sdo_rig.h"

static struct weft_sdo *sdo;
static struct weft_sdo_request request;
static char buffer[4];
static int done;

static void close_client(void)
{
    weft_sdo_close(sdo);
    rig_close();
}

TestSuite(others, .init = sdo_rig_prepare, .fini = close_client);

static void on_done(struct weft_sdo_request *ended)
{
    (void)ended;
    done++;
}

static void open_client(void)
{
    weft_sdo_close(sdo);
    struct weft_sdo_options options = {.node_id = 1, .gives_way = true};
    cr_assert_eq(weft_sdo_open(rig.wire.core, &options, &sdo, NULL), 0);
}

static void submit_read(void)
{
    request = (struct weft_sdo_request){0x6041, .data = buffer, .capacity = sizeof buffer,
                                        .on_done = on_done};
    done = 0;
    cr_assert_eq(weft_sdo_submit(sdo, &request), 0);
}

Test(others, a_request_begins_a_pause_after_the_end_of_another_clients_transfer)
{
    static const char *const transfers[][8] = {
        {"601#40", "581#43"},
        {"601#23", "581#60"},
        {"601#40", "581#80"},
        {"601#40", "581#41", "601#60", "581#00", "601#70", "581#11"},
        {"601#21", "581#60", "601#00", "581#20", "601#11", "581#30"},
        {"601#C6", "581#A4", "601#01", "601#A1", "581#A2", "601#C1", "581#A1"},
        {"601#A4", "581#C6", "601#A3", "581#01", "581#C2", "601#A2", "581#C1", "601#A1"},
        {"581#43", "601#80"}, /* It has begun before the client. */
    };
    for (size_t i = 0; i < sizeof transfers / sizeof *transfers; i++) {
        open_client();
        submit_read();
        rig_wait_ms(19);
        for (size_t j = 0; j < 8 && transfers[i][j]; j++) {
            rig_wait_ms(j ? 200 : 0);
            wire_hear(&rig.wire, transfers[i][j]);
        }
        rig_wait_ms(19);
        ASSERT_SENT("");
        rig_wait_ms(1);
        ASSERT_SENT("601#4041600000000000");
        wire_hear(&rig.wire, "581#4B41600037020000");
        cr_assert(done == 1 && request.status == 0);
        submit_read(); /* Its own transfer calls for no pause. */
        ASSERT_SENT("601#4041600000000000");
        wire_hear(&rig.wire, "581#4B41600037020000");
    }
}

Test(others, a_request_does_not_wait_for_ever)
{
    open_client();
    submit_read();
    for (int segment = 0; !done && segment < 100; segment++) { /* A long download. */
        wire_hear(&rig.wire, "601#00");
        rig_wait_ms(500);
    }
    ASSERT_SENT("");
    cr_assert_eq(request.status, -EBUSY);
    submit_read();
    rig_wait_ms(1000); /* Its client has gone. */
    ASSERT_SENT("601#4041600000000000");
    wire_hear(&rig.wire, "581#4B41600037020000");

    wire_hear(&rig.wire, "601#40");
    submit_read();
    int polls = 0;
    for (; polls < 1000 && !*wire_sent(&rig.wire); polls++) {
        wire_hear(&rig.wire, "601#40");
        rig_wait_ms(10);
        wire_hear(&rig.wire, "581#43");
    }
    cr_assert(polls > 250 && polls < 310, "%d", polls);
}

Test(others, a_request_that_waits_is_cancelled_without_a_frame)
{
    open_client();
    submit_read();
    cr_assert_eq(weft_sdo_cancel(sdo, &request), 0);
    rig_wait_ms(20000);
    ASSERT_SENT("");
    cr_assert(done == 1 && request.status == -ECANCELED);
}
