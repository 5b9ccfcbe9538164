/*
 * Program download (CiA 302-3): stop, clear, download, wait for the flash, verify, start. On the
 * way a node may boot up at any time, and may leave a stop or a start unanswered.
 */
#include <errno.h>

#include "canopen/master/boot.h"

enum { CONTROL_STOP = 0, CONTROL_START = 1, CONTROL_CLEAR = 3 };
enum { FLASH_BUSY = 0x01, FLASH_ERROR = 0xFE };
enum { SLOW_MS = 60000, POLL_MS = 100, MAX_BOOT_UPS = 8 };

static boot_fn on_boot_up, clear;

/* Names the stage to go on with if the node boots up. */
static void expect_boot_up(struct boot *boot, boot_fn *stage)
{
    boot->download.stage = stage;
    boot->on_boot_up = on_boot_up;
}

static void on_boot_up(struct boot *boot)
{
    if (++boot->download.boot_ups > MAX_BOOT_UPS)
        weft__boot_fail(boot, (struct weft_boot_result){0}, "it keeps restarting");
    else
        boot->download.stage(boot);
}

/* A failure of the flash itself may come when a part of it has been cleared. */
static void on_controlled(struct boot *boot)
{
    if (weft__boot_was_refused(boot) && boot->request.abort != WEFT_ABORT_HARDWARE)
        boot->program = boot->download.before;
    boot->download.then(boot);
}

/* Writes 1F51:01. A node need not answer, so it is taken to hold `program` unless it refuses. */
static void control(struct boot *boot, uint8_t command, enum weft_program program, boot_fn *then)
{
    boot->download.before = boot->program;
    boot->download.then = then;
    if (boot->program != WEFT_PROGRAM_NONE)
        boot->program = program;
    weft__boot_write_number(boot, WEFT_INDEX_PROGRAM_CONTROL, 1, 1, command,
                            command == CONTROL_CLEAR ? SLOW_MS : 0, on_controlled);
}

static void start_polling(struct boot *boot)
{
    boot->download.until_ns = weft__core_now(boot->core) + SLOW_MS * WEFT_MS;
}

static void poll_again(struct boot *boot, const char *advice)
{
    if (weft__core_now(boot->core) < boot->download.until_ns)
        weft__boot_wait(boot, POLL_MS * WEFT_MS, boot->download.stage);
    else
        weft__boot_fail(boot, weft__boot_refusal(boot), advice);
}

static void on_program_state(struct boot *boot)
{
    if (boot->request.status == 0 && weft__boot_value(boot, 1) == CONTROL_START) {
        boot->program = WEFT_PROGRAM_NEW;
        weft__boot_next(boot);
    } else {
        poll_again(boot, "it did not report the new program as started");
    }
}

static void poll_program(struct boot *boot)
{
    expect_boot_up(boot, poll_program);
    weft__boot_read(boot, WEFT_INDEX_PROGRAM_CONTROL, 1, on_program_state);
}

/* A node confirms before it resets, so it is given time to do that before the next stage. */
static void await_reset(struct boot *boot)
{
    weft__boot_wait(boot, boot->timeout_ms * WEFT_MS, boot->download.stage);
}

static void on_started(struct boot *boot)
{
    if (boot->request.status == -ETIMEDOUT || !weft__boot_failed(boot))
        await_reset(boot);
}

bool weft__boot_is_wrong_version(struct boot *boot, uint32_t version)
{
    uint32_t expected = boot->plan->config->software_version;
    if (version == expected || (boot->download.may_be_unverified && (!version || !expected)))
        return false;
    weft__boot_fail(boot, weft__boot_mismatch(boot, expected, version),
                    "after the download it reports another version than `software_version`");
    return true;
}

static void on_verified(struct boot *boot)
{
    boot->download.version = boot->request.status == 0 ? weft__boot_value(boot, 4) : 0;
    if ((!boot->download.may_be_unverified && weft__boot_failed(boot)) ||
        weft__boot_is_wrong_version(boot, boot->download.version))
        return;
    start_polling(boot);
    expect_boot_up(boot, poll_program);
    control(boot, CONTROL_START, WEFT_PROGRAM_NEW_STOPPED, on_started);
}

static void verify(struct boot *boot)
{
    weft__boot_read(boot, WEFT_INDEX_PROGRAM_ID, 1, on_verified);
}

/* Silence on 1F57 comes from a node that is writing its flash, or that ignores what it lacks. */
static void on_sign_of_life(struct boot *boot)
{
    if (boot->request.status == 0 && ++boot->download.ignored_polls == MAX_ATTEMPTS)
        verify(boot);
    else
        poll_again(boot, "it did not answer after the download");
}

static uint32_t flash_status(const struct boot *boot)
{
    return boot->request.status == 0 ? weft__boot_value(boot, 4) : 0;
}

static void on_flash_status(struct boot *boot)
{
    uint32_t flash = flash_status(boot);
    if (flash & FLASH_ERROR && !(flash & FLASH_BUSY))
        boot->program = WEFT_PROGRAM_NONE;
    if (boot->request.status == -ETIMEDOUT)
        weft__boot_read(boot, WEFT_INDEX_PROGRAM_CONTROL, 1, on_sign_of_life);
    else if (flash & FLASH_BUSY)
        poll_again(boot, "its flash stayed busy");
    else if (flash & FLASH_ERROR)
        weft__boot_fail(boot, weft__boot_mismatch(boot, 0, flash), "it rejected the program");
    else
        verify(boot);
}

static void poll_flash(struct boot *boot)
{
    expect_boot_up(boot, poll_flash);
    weft__boot_read(boot, WEFT_INDEX_FLASH_STATUS, 1, on_flash_status);
}

static void on_downloaded(struct boot *boot)
{
    if (weft__boot_failed(boot))
        return;
    boot->program = WEFT_PROGRAM_NEW_STOPPED;
    start_polling(boot);
    poll_flash(boot);
}

static void send_program(struct boot *boot, boot_fn *then)
{
    const struct weft_node_config *config = boot->plan->config;
    struct weft_write program = {WEFT_INDEX_PROGRAM, 1, config->software, config->software_size};
    expect_boot_up(boot, clear);
    weft__boot_write(boot, &program, SLOW_MS, then);
}

static void on_erase_status(struct boot *boot)
{
    if (flash_status(boot) & FLASH_BUSY)
        poll_again(boot, "its flash stayed busy after it was cleared");
    else
        send_program(boot, on_downloaded);
}

static void poll_erase(struct boot *boot)
{
    expect_boot_up(boot, poll_erase);
    weft__boot_read(boot, WEFT_INDEX_FLASH_STATUS, 1, on_erase_status);
}

/*
 * Some nodes confirm the command to clear at once, and refuse the program until 1F57 shows that the
 * flash is erased. It is not polled beforehand, since a node may show it busy until the program
 * comes.
 */
static void on_first_download(struct boot *boot)
{
    if (weft__boot_was_refused(boot) && !boot->written) {
        start_polling(boot);
        poll_erase(boot);
    } else {
        on_downloaded(boot);
    }
}

static void download(struct boot *boot)
{
    send_program(boot, on_first_download);
}

/* A node may be deaf while it erases. If its confirmation is lost, the download shows the truth. */
static void on_cleared(struct boot *boot)
{
    if (boot->request.status == -ETIMEDOUT || !weft__boot_failed(boot))
        weft__boot_await_hearing(boot, FLASH_TIMEOUT_MS, download);
}

static void clear(struct boot *boot)
{
    expect_boot_up(boot, clear);
    control(boot, CONTROL_CLEAR, WEFT_PROGRAM_NONE, on_cleared);
}

static bool is_missing(const struct boot *boot)
{
    return boot->request.abort == WEFT_ABORT_NO_OBJECT || boot->request.abort == WEFT_ABORT_NO_SUB;
}

static void refuse_update(struct boot *boot)
{
    bool is_about_program = boot->download.unreadable.index == WEFT_INDEX_PROGRAM;
    boot->download.unreadable.status = 'H';
    weft__boot_fail(boot, boot->download.unreadable,
                    is_about_program
                        ? "it cannot take a program, so nothing has been cleared"
                        : "an update could not be verified, so nothing has been cleared");
}

/* A boot-up of the old program that came after the refusal would begin the update again. */
static void await_old_program(struct boot *boot)
{
    if (boot->download.boot_ups)
        weft__boot_wait(boot, FLASH_TIMEOUT_MS * WEFT_MS, refuse_update);
    else
        await_reset(boot);
}

/* The boot loader's last answer rules an update out. */
static void restart_old_program(struct boot *boot)
{
    boot->download.unreadable = weft__boot_refusal(boot);
    expect_boot_up(boot, refuse_update);
    control(boot, CONTROL_START, WEFT_PROGRAM_OLD, await_old_program);
}

static void on_program_count(struct boot *boot)
{
    if (boot->request.status == 0 || boot->request.abort == WEFT_ABORT_NO_SUB)
        clear(boot);
    else
        restart_old_program(boot);
}

static void on_write_tried(struct boot *boot)
{
    if (boot->request.abort == WEFT_ABORT_READ_ONLY)
        restart_old_program(boot);
    else
        clear(boot);
}

/* 1F50:01 is mostly write-only. After an answer that does not show it to exist, 1F50:00 decides. */
static void on_program_probed(struct boot *boot)
{
    weft_abort abort = boot->request.abort;
    if (is_missing(boot))
        restart_old_program(boot);
    else if (abort == WEFT_ABORT_WRITE_ONLY)
        clear(boot);
    else if (boot->request.status == 0 || boot->request.status == -EMSGSIZE ||
             abort == WEFT_ABORT_NO_DATA || abort == WEFT_ABORT_STATE)
        weft__boot_try_write(boot, WEFT_INDEX_PROGRAM, 1, on_write_tried);
    else
        weft__boot_read(boot, WEFT_INDEX_PROGRAM, 0, on_program_count);
}

static void probe_program(struct boot *boot)
{
    weft__boot_read(boot, WEFT_INDEX_PROGRAM, 1, on_program_probed);
}

static void on_loader_version(struct boot *boot)
{
    bool has_no_program = boot->download.unreadable.abort;
    if (boot->request.status == 0 ||
        (has_no_program && boot->request.status != -ETIMEDOUT && !is_missing(boot)))
        probe_program(boot);
    else
        restart_old_program(boot);
}

static void ask_loader(struct boot *boot)
{
    if (boot->download.may_be_unverified)
        probe_program(boot);
    else
        weft__boot_read(boot, WEFT_INDEX_PROGRAM_ID, 1, on_loader_version);
}

/* It is the boot loader that takes the program and verifies it, and its dictionary may be another.
 */
static void check_loader(struct boot *boot)
{
    expect_boot_up(boot, check_loader);
    weft__boot_await_hearing(boot, FLASH_TIMEOUT_MS, ask_loader);
}

enum weft_program weft__boot_program_found(const struct boot *boot)
{
    uint32_t state = weft__boot_value(boot, 1);
    if (state == CONTROL_CLEAR)
        return WEFT_PROGRAM_NONE;
    return state == CONTROL_STOP ? WEFT_PROGRAM_OLD_STOPPED : WEFT_PROGRAM_OLD;
}

/* A boot loader whose flash is empty may also call its program stopped. */
static bool has_program(const struct boot *boot)
{
    uint32_t state = weft__boot_value(boot, 1);
    return state != CONTROL_CLEAR &&
           !(state == CONTROL_STOP && boot->download.unreadable.abort == WEFT_ABORT_NO_DATA);
}

/* Only a node that has no program to lose may be unable to tell its version. */
static void on_program_control(struct boot *boot)
{
    if (weft__boot_was_refused(boot)) {
        boot->download.unreadable = weft__boot_refusal(boot);
        refuse_update(boot);
    } else if (weft__boot_failed(boot)) {
        return;
    } else if (boot->download.unreadable.abort && has_program(boot)) {
        refuse_update(boot);
    } else {
        expect_boot_up(boot, check_loader);
        /* A node without a program refuses to stop it; whether that matters shows next. */
        control(boot, CONTROL_STOP, WEFT_PROGRAM_OLD_STOPPED, await_reset);
    }
}

static void begin_update(struct boot *boot)
{
    weft__boot_read(boot, WEFT_INDEX_PROGRAM_CONTROL, 1, on_program_control);
}

static void on_version(struct boot *boot)
{
    const struct weft_node_config *config = boot->plan->config;
    int status = boot->request.status;
    uint32_t actual = weft__boot_value(boot, 4);
    struct weft_boot_result result =
        status < 0 ? weft__boot_refusal(boot)
                   : weft__boot_mismatch(boot, config->software_version, actual);
    if (status == 0 && actual == config->software_version) {
        weft__boot_next(boot);
    } else if (status == -ETIMEDOUT) {
        weft__boot_failed(boot);
    } else if (!config->software || boot->was_running) {
        result.status = 'H';
        weft__boot_fail(boot, result,
                        config->software ? "it is running and may not be reset for an update"
                        : status < 0     ? "the version could not be read"
                                         : "give `software_file` to have it updated");
    } else {
        boot->download = (struct download){0};
        if (status < 0)
            boot->download.unreadable = result;
        if (is_missing(boot))
            refuse_update(boot);
        else
            weft__boot_await_download(boot, begin_update);
    }
}

void weft__boot_download(struct boot *boot)
{
    boot->download = (struct download){.may_be_unverified = true};
    begin_update(boot);
}

void weft__boot_give_up(struct boot *boot)
{
    if (boot->downloading)
        weft__boot_fail(boot, (struct weft_boot_result){0},
                        "the master was shut down first, so the node may have no program");
}

void weft__boot_update_software(struct boot *boot)
{
    const struct weft_node_config *config = boot->plan->config;
    if (config->software_version)
        weft__boot_read(boot, WEFT_INDEX_PROGRAM_ID, 1, on_version);
    else if (config->software)
        weft__boot_fail(boot, (struct weft_boot_result){.status = 'G'},
                        "`software_file` needs a `software_version` to compare with 1F56:01");
    else
        weft__boot_next(boot);
}
