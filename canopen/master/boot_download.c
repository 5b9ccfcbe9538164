/*
 * Program download (CiA 302-3): stop, clear, download, wait for the flash, verify, start. On the
 * way a node may boot up at any time, and may leave a stop or a start unanswered.
 */
#include <errno.h>

#include "canopen/master/master.h"

enum { CONTROL_STOP = 0, CONTROL_START = 1, CONTROL_CLEAR = 3 };
enum { FLASH_BUSY = 0x01, FLASH_ERROR = 0xFE };
enum { SLOW_MS = 60000, POLL_MS = 100, MAX_BOOT_UPS = 8 };

static boot_fn on_boot_up;

/* Names the stage to go on with if the node boots up. */
static void expect_boot_up(struct slave *slave, boot_fn *stage)
{
    slave->boot.download.stage = stage;
    slave->boot.on_boot_up = on_boot_up;
}

static void on_boot_up(struct slave *slave)
{
    if (++slave->boot.download.boot_ups > MAX_BOOT_UPS)
        weft__boot_fail(slave, (struct weft_boot_result){0}, "it keeps restarting");
    else
        slave->boot.download.stage(slave);
}

static void start_polling(struct slave *slave)
{
    slave->boot.download.until_ns = weft__core_now(slave->master->core) + SLOW_MS * WEFT_MS;
}

static void poll_again(struct slave *slave, const char *advice)
{
    if (weft__core_now(slave->master->core) < slave->boot.download.until_ns)
        weft__boot_wait(slave, POLL_MS * WEFT_MS, slave->boot.download.stage);
    else
        weft__boot_fail(slave, weft__boot_refusal(slave), advice);
}

static void on_program_state(struct slave *slave)
{
    if (slave->boot.request.status == 0 && weft__boot_value(slave, 1) == CONTROL_START)
        weft__boot_next(slave);
    else
        poll_again(slave, "the new program did not start");
}

static void poll_program(struct slave *slave)
{
    expect_boot_up(slave, poll_program);
    weft__boot_read(slave, WEFT_INDEX_PROGRAM_CONTROL, 1, on_program_state);
}

/* A node confirms before it resets, so it is given time to do that before the next stage. */
static void await_reset(struct slave *slave)
{
    weft__boot_wait(slave, weft__boot_timeout_ms(slave) * WEFT_MS, slave->boot.download.stage);
}

static void on_started(struct slave *slave)
{
    if (slave->boot.request.status == -ETIMEDOUT || !weft__boot_failed(slave))
        await_reset(slave);
}

static void on_verified(struct slave *slave)
{
    uint32_t expected = slave->plan->config->software_version;
    if (weft__boot_failed(slave))
        return;
    if (weft__boot_value(slave, 4) != expected) {
        weft__boot_fail(slave, weft__boot_mismatch(slave, expected, weft__boot_value(slave, 4)),
                        "`software_file` does not hold `software_version`");
        return;
    }
    start_polling(slave);
    expect_boot_up(slave, poll_program);
    weft__boot_write_number(slave, WEFT_INDEX_PROGRAM_CONTROL, 1, 1, CONTROL_START, 0, on_started);
}

static void on_flash_status(struct slave *slave)
{
    int status = slave->boot.request.status;
    uint32_t flash = status == 0 ? weft__boot_value(slave, 4) : 0;
    if (status == -ETIMEDOUT || flash & FLASH_BUSY)
        poll_again(slave, "its flash stayed busy");
    else if (flash & FLASH_ERROR)
        weft__boot_fail(slave, weft__boot_mismatch(slave, 0, flash), "it rejected the program");
    else
        weft__boot_read(slave, WEFT_INDEX_PROGRAM_ID, 1, on_verified);
}

static void poll_flash(struct slave *slave)
{
    expect_boot_up(slave, poll_flash);
    weft__boot_read(slave, WEFT_INDEX_FLASH_STATUS, 1, on_flash_status);
}

static void on_downloaded(struct slave *slave)
{
    if (weft__boot_failed(slave))
        return;
    start_polling(slave);
    poll_flash(slave);
}

static void on_cleared(struct slave *slave)
{
    const struct weft_node_config *config = slave->plan->config;
    struct weft_write program = {WEFT_INDEX_PROGRAM, 1, config->software, config->software_size};
    if (!weft__boot_failed(slave))
        weft__boot_write(slave, &program, SLOW_MS, on_downloaded);
}

static void clear(struct slave *slave)
{
    expect_boot_up(slave, clear);
    weft__boot_write_number(slave, WEFT_INDEX_PROGRAM_CONTROL, 1, 1, CONTROL_CLEAR, SLOW_MS,
                            on_cleared);
}

static void on_version(struct slave *slave)
{
    const struct weft_node_config *config = slave->plan->config;
    int status = slave->boot.request.status;
    uint32_t actual = weft__boot_value(slave, 4);
    struct weft_boot_result result =
        status < 0 ? weft__boot_refusal(slave)
                   : weft__boot_mismatch(slave, config->software_version, actual);
    if (status == 0 && actual == config->software_version) {
        weft__boot_next(slave);
    } else if (status == -ETIMEDOUT) {
        weft__boot_failed(slave);
    } else if (!config->software || slave->boot.was_running) {
        result.status = 'H';
        weft__boot_fail(slave, result,
                        config->software ? "it is running and may not be reset for an update"
                                         : "give `software_file` to have it updated");
    } else {
        slave->boot.download = (struct download){0};
        expect_boot_up(slave, clear);
        /* A node without a program refuses to stop it; whether that matters shows next. */
        weft__boot_write_number(slave, WEFT_INDEX_PROGRAM_CONTROL, 1, 1, CONTROL_STOP, 0,
                                await_reset);
    }
}

void weft__boot_update_software(struct slave *slave)
{
    const struct weft_node_config *config = slave->plan->config;
    if (config->software_version)
        weft__boot_read(slave, WEFT_INDEX_PROGRAM_ID, 1, on_version);
    else if (config->software)
        weft__boot_fail(slave, (struct weft_boot_result){.status = 'G'},
                        "`software_file` needs a `software_version` to compare with 1F56:01");
    else
        weft__boot_next(slave);
}
