/* Node guarding that the network file has not asked for, in place of heartbeats. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

#include "support/file_rig.h"

TestSuite(guarding, .init = file_rig_open, .fini = file_rig_close);

#define NETWORK "master: {node_id: 1}\na: {node_id: 5, dcf: a.eds}\n"
#define LIFE_GUARDED "5/100C:00=12C 5/100D:00=4"

/* Writes a.eds, the example drive without the object whose sections begin with `header`. */
static void describe_without(const char *header)
{
    char text[256];
    bool skips = false;
    FILE *from = fopen("drive.eds", "re");
    FILE *to = fopen("a.eds", "we");
    cr_assert(from && to);
    while (fgets(text, sizeof text, from)) {
        if (*text == '[')
            skips = strncmp(text, header, strlen(header)) == 0;
        cr_assert(skips || fputs(text, to) >= 0);
    }
    cr_assert(fclose(from) == 0 && fclose(to) == 0);
}

static void assert_runs_on(void)
{
    wire_rig_wait(10 * WEFT_SECOND);
    ASSERT_NOT_SAID("lost");
    ASSERT_NOT_SAID("emcy");
    cr_assert(file_rig_runs(5), "%s", files.said);
}

static void assert_is_missed(void)
{
    assert_runs_on();
    wire_rig_power_off(&files.wire, 5);
    WIRE_RIG_AWAIT(strstr(files.said, "5 lost"), 1001 * WEFT_MS);
}

Test(guarding, a_node_that_refuses_a_heartbeat_is_missed_all_the_same)
{
    file_rig_put("a.eds", "");
    file_rig_device(5, "");
    file_rig_handle(5, 0x1017, 0, (struct weft_handler){.on_write = file_rig_refuse});
    file_rig_run(NETWORK);
    assert_is_missed();
}

Test(guarding, so_is_one_without_1017_whose_own_short_life_time_is_kept)
{
    describe_without("[1017");
    file_rig_device(5, DEFAULT("100C", "50") DEFAULT("100D", "2"));
    file_rig_run(NETWORK);
    ASSERT_NOT_SAID("unnoticed");
    assert_is_missed();
}

static void run_without_1016(const char *device)
{
    describe_without("[1016");
    file_rig_device(5, device);
    file_rig_run(NETWORK);
}

Test(guarding, a_node_without_1016_misses_the_master)
{
    run_without_1016("");
    cr_assert_str_eq(files.writes, LIFE_GUARDED);
    ASSERT_NOT_SAID("keeps");
    assert_runs_on();
    wire_rig_plug(files.wire.master_station, false);
    WIRE_RIG_AWAIT(!file_rig_runs(5), 1201 * WEFT_MS);
}

Test(guarding, but_not_after_an_orderly_end)
{
    struct weft_future *ended;
    run_without_1016("");
    cr_assert_eq(weft_master_shutdown(files.wire.master, &ended), 0);
    wire_rig_wait(3 * WEFT_SECOND);
    weft_future_close(ended);
    cr_assert_str_eq(files.writes, LIFE_GUARDED " 5/100D:00=0");
    cr_assert_eq(file_rig_get(5, 0x1001, 0), 0);
}

Test(guarding, a_heartbeat_that_it_has_or_is_given_later_takes_the_place_of_guarding)
{
    run_without_1016(DEFAULT("1017", "100"));
    ASSERT_SAID("its heartbeat rules out node guarding, so it keeps its outputs");
    cr_assert_str_eq(files.writes, "");
    assert_is_missed();
    run_without_1016("");
    file_rig_set(5, 0x1017, 0, 100);
    assert_is_missed();
}

static bool lose_remote_frames(void *arg, struct wire_station *sender, struct weft_frame *frame)
{
    (void)arg, (void)sender;
    return !(frame->id & WEFT_ID_REMOTE);
}

Test(guarding, one_that_does_not_answer_it_gets_a_heartbeat_and_no_life_time)
{
    files.wire.on_frame = lose_remote_frames;
    run_without_1016("");
    ASSERT_SAID("it does not answer node guarding, so it keeps its outputs");
    cr_assert(file_rig_get(5, 0x1017, 0) == 300 && file_rig_get(5, 0x100D, 0) == 0);
    assert_is_missed();
}

Test(guarding, a_life_time_of_its_own_does_not_run_out_in_operation_or_after_an_orderly_end)
{
    const char *const devices[] = {DEFAULT("100C", "100") DEFAULT("100D", "3"),
                                   DEFAULT("100C", "100") DEFAULT("100D", "1")};
    for (size_t i = 0; i < sizeof devices / sizeof *devices; i++) {
        run_without_1016(devices[i]);
        assert_runs_on();
        cr_assert_eq(weft_master_shutdown(files.wire.master, NULL), 0);
        wire_rig_wait(3 * WEFT_SECOND);
        cr_assert_eq(file_rig_get(5, 0x1001, 0), 0, "%zu: %s", i, files.writes);
    }
}

Test(guarding, a_drive_that_is_removed_is_guarded_for_as_long_as_it_brakes)
{
    enum { QUICK_STOP_ACTIVE = 0x0217 };
    describe_without("[1016");
    file_rig_device(5, "");
    file_rig_run("master: {node_id: 1}\na: {node_id: 5, dcf: a.eds, axis: {mode: pp}}\n");
    wire_rig_wait(WEFT_SECOND);
    file_rig_set(5, 0x6041, 0, QUICK_STOP_ACTIVE);
    cr_assert_eq(weft_master_remove(files.wire.master, 5), 0);
    wire_rig_wait(3 * WEFT_SECOND);
    cr_assert(file_rig_get(5, 0x100D, 0) == 0 && file_rig_get(5, 0x1001, 0) == 0);
    ASSERT_NOT_SAID("emcy");
    *files.said = '\0';
    file_rig_set(5, 0x100D, 0, 4);
    wire_rig_wait(WEFT_SECOND);
    wire_rig_plug(files.wire.master_station, false);
    wire_rig_wait(3 * WEFT_SECOND);
    cr_assert_eq(file_rig_get(5, 0x1001, 0), 0, "no request has begun its life guarding again");
}
