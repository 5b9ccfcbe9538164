/* A program download by a tool, beside a master whose machine runs on a wire of 50 kbit/s. */
#include <criterion/criterion.h>
#include <errno.h>
#include <string.h>

#include <weft/flash.h>

#include "support/wire_rig.h"

enum { TARGET = 2, VERSION = 0x200 };

#define PATIENCE_NS (100 * WEFT_SECOND)

static struct wire_rig rig;
static struct wire_station *tool;
static struct weft_dict *dict;
static uint8_t program[3000];
static unsigned others_disturbed;
static unsigned frames_to_pass; /* Until one of the target's answers is lost. */
static bool ignores_1f57;
static int64_t erase_ns; /* For which the target is deaf, or else busy, after it has confirmed. */
static bool erases_deaf;
static int64_t erased_ns;

static void on_event(void *arg, const struct weft_event *event)
{
    (void)arg;
    others_disturbed += event->node_id > TARGET;
}

/* Makes the target's answers those of a boot loader that erases in the background. */
static void play_erasing(struct weft_frame *frame, unsigned index)
{
    static const uint8_t refusal[] = {0x80, 0x50, 0x1F, 1, 0x22, 0, 0, 0x08};
    if (frame->id == 0x600 + TARGET && index == 0x1F51 && frame->data[4] == 3)
        erased_ns = wire_rig_now() + erase_ns;
    if (frame->id != 0x580 + TARGET || wire_rig_now() >= erased_ns)
        return;
    if (erases_deaf)
        rig.devices[TARGET]->deaf_until_ns = erased_ns;
    if (index == 0x1F50)
        memcpy(frame->data, refusal, sizeof refusal);
    else if (index == 0x1F57)
        frame->data[4] = 1;
}

static bool on_frame(void *arg, struct wire_station *sender, struct weft_frame *frame)
{
    (void)arg;
    (void)sender;
    unsigned index = frame->data[1] | (unsigned)frame->data[2] << 8;
    play_erasing(frame, index);
    if (ignores_1f57 && frame->id == 0x580 + TARGET && index == 0x1F57)
        return false;
    return frame->id != 0x580 + TARGET || !frames_to_pass || --frames_to_pass;
}

static void power_target(void)
{
    static const struct weft_entry entries[] = {
        {0x1000, 0, .type = WEFT_U32, .name = ""},
        {0x1017, 0, .type = WEFT_U16, .name = ""},
        {0x1F50, 1, .type = WEFT_DOMAIN, .access = WEFT_WO, .name = ""},
        {0x1F51, 1, .type = WEFT_U8, .name = ""},
        {0x1F56, 1, .type = WEFT_U32, .name = ""},
        {0x1F57, 1, .type = WEFT_U32, .name = ""},
    };
    cr_assert_eq(weft_dict_open(entries, sizeof entries / sizeof *entries, &dict, NULL), 0);
    rig.nodes[0].dict = dict;
    rig.nodes[0].software = program; /* Only for the simulated device. */
    rig.nodes[0].software_size = sizeof program;
    rig.nodes[0].software_version = VERSION;
    wire_rig_simulate(&rig, TARGET, NULL);
    rig.nodes[0].software = NULL;
    rig.nodes[0].software_version = 0;
}

static void set_up(void)
{
    wire_rig_open(&rig, 50000, 3);
    rig.on_event = on_event;
    rig.on_frame = on_frame;
    rig.bus.master.sync_period_us = 30000;
    for (size_t i = 0; i < 3; i++)
        rig.nodes[i].heartbeat_ms = (struct weft_setting)WEFT_SET(100);
    wire_rig_power_all(&rig);
    power_target();
    tool = wire_rig_join(&rig);
    wire_rig_start(&rig);
    WIRE_RIG_AWAIT(wire_rig_operational(&rig) == 3, PATIENCE_NS);
    wire_rig_wait(WEFT_SECOND);
    others_disturbed = 0;
}

static void tear_down(void)
{
    weft_master_close(rig.master);
    rig.master = NULL;
    weft_dict_close(dict);
    wire_rig_close(&rig);
}

TestSuite(flash, .init = set_up, .fini = tear_down);

/* Runs an update to its end, or for so many frames of the bus. */
static struct weft_flash_status update(uint32_t version, uint64_t frames)
{
    struct weft_flash_options options = {TARGET, program, sizeof program,
                                         .software_version = version};
    struct weft_flash *flash;
    struct weft_flash_status status;
    uint64_t first = rig.frames;
    cr_assert_eq(weft_flash_open(tool->core, &options, &flash, NULL), 0);
    WIRE_RIG_AWAIT(weft_flash_status(flash, &status) < 0 || status.result != -EINPROGRESS ||
                       rig.frames - first == frames,
                   PATIENCE_NS);
    weft_flash_cancel(flash);
    weft_flash_status(flash, &status);
    weft_flash_close(flash);
    return status;
}

static int64_t target_has(uint16_t index)
{
    int64_t value;
    wire_rig_wait(WEFT_SECOND);
    cr_assert_eq(weft_sim_get(rig.devices[TARGET]->sim, index, 1, &value), 0);
    return value;
}

Test(flash, the_others_run_on_and_the_master_takes_the_node_back)
{
    weft_core_set_bit_rate(tool->core, 0); /* Its adapter does not tell. */
    struct weft_flash_status status = update(0, UINT64_MAX);
    cr_assert_eq(status.result, 0, "%s", status.error.message);
    cr_assert(status.holds == WEFT_PROGRAM_NEW && status.new_version == VERSION);
    cr_assert_eq(weft_nmt_send(tool->core, WEFT_NMT_RESET, TARGET), 0);
    wire_rig_wait(3 * WEFT_SECOND);
    cr_assert_eq(wire_rig_operational(&rig), 3);
    cr_assert_eq(others_disturbed, 0);
}

Test(flash, wherever_it_is_cut_short_it_tells_what_the_node_holds_and_can_be_run_again)
{
    enum { RUNNING = 1, CLEARED = 3 }; /* In 1F51:01. */
    unsigned seen = 0;
    for (uint64_t frames = 1; !(seen & 1U << WEFT_PROGRAM_NEW); frames += 1 + frames / 40) {
        enum weft_program holds = update(0, frames).holds;
        int64_t control = target_has(0x1F51);
        seen |= 1U << holds;
        /* A request that was on its way may not have arrived, so the report is the worse case. */
        if (holds == WEFT_PROGRAM_OLD || holds == WEFT_PROGRAM_NEW)
            cr_assert_eq(control, RUNNING);
        if (control == CLEARED)
            cr_assert_eq(holds, WEFT_PROGRAM_NONE);
        cr_assert_eq(update(VERSION, UINT64_MAX).result, 0);
        wire_rig_wait(WEFT_SECOND);
    }
    cr_assert_eq(seen, 0x1F);
}

Test(flash, no_lost_answer_leaves_the_node_without_a_program)
{
    for (unsigned answer = 1; !frames_to_pass; answer++) {
        frames_to_pass = answer;
        struct weft_flash_status status = update(0, UINT64_MAX);
        cr_assert_neq(status.holds, WEFT_PROGRAM_NONE, "answer %u: %s", answer,
                      status.error.message);
        wire_rig_wait(3 * WEFT_SECOND);
    }
}

static void expect_update(void)
{
    weft_master_close(rig.master);
    rig.master = NULL;
    struct weft_flash_status status = update(VERSION, UINT64_MAX);
    cr_assert_eq(status.result, 0, "%s", status.error.message);
}

Test(flash, a_node_may_refuse_the_program_until_it_has_erased)
{
    erase_ns = 3 * WEFT_SECOND;
    expect_update();
}

Test(flash, a_node_may_be_deaf_while_it_erases)
{
    erase_ns = 3 * WEFT_SECOND;
    erases_deaf = true;
    expect_update();
}

Test(flash, a_node_may_ignore_requests_for_a_1f57_that_it_lacks)
{
    ignores_1f57 = true;
    expect_update();
}

Test(flash, a_program_of_another_version_is_not_started)
{
    struct weft_flash_status status = update(VERSION + 1, UINT64_MAX);
    cr_assert(status.result == -EIO && status.holds == WEFT_PROGRAM_NEW_STOPPED);
    cr_assert_eq(target_has(0x1F51), 0);
}
