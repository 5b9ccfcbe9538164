/* A view of a master with two drives, which send 182 and 183, and receive 202 and 203. */
#ifndef TESTS_CANOPEN_IMAGE_IMAGE_FIXTURE_H
#define TESTS_CANOPEN_IMAGE_IMAGE_FIXTURE_H

#include <criterion/criterion.h>

#include <weft/view.h>

#include "support/master_rig.h"

static struct master_rig line;
static struct weft_view *view;
static struct weft_var position, target, controlword;
static struct weft_pdo_config pdo;

static inline void set_up(void)
{
    master_rig_open(&line, 2);
    line.bus.master.sync_period_us = 10000;
    line.bus.master.heartbeat_ms = 100;
    line.nodes[0].heartbeat_ms = (struct weft_setting)WEFT_SET(100);
    line.nodes[0].monitors_master = true;
    pdo = (struct weft_pdo_config){.number = 1};
}

static inline void tear_down(void)
{
    master_rig_close(&line);
}

static inline void run(void)
{
    master_rig_power_all(&line);
    master_rig_start(&line);
    cr_assert_eq(weft_view_open(line.master, &view, NULL), 0);
    cr_assert_eq(weft_view_input(view, 2, "Position actual value", &position, NULL), 0);
    cr_assert_eq(weft_view_output(view, 2, "607A:00", &target, NULL), 0);
    cr_assert_eq(weft_view_output(view, 2, "Controlword", &controlword, NULL), 0);
    master_rig_events(&line);
    master_rig_frames(&line, "");
}

static inline void run_with_rpdo(void)
{
    line.nodes[0].rpdos = &pdo;
    line.nodes[0].rpdo_count = 1;
    run();
}

static inline void run_with_tpdo(void)
{
    line.nodes[0].tpdos = &pdo;
    line.nodes[0].tpdo_count = 1;
    run();
}

static inline void commit(int64_t control, int64_t value)
{
    cr_assert_eq(weft_view_set(view, &controlword, control), 0);
    cr_assert_eq(weft_view_set(view, &target, value), 0);
    weft_view_commit(view);
}

static inline const char *outputs_within(int64_t duration_ms)
{
    master_rig_wait_ms(&line, duration_ms);
    return master_rig_frames(&line, "202 302");
}

static inline int next_cycle(void)
{
    master_rig_wait_ms(&line, 10);
    return weft_view_wait(view, 0);
}

#endif
