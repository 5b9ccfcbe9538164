/* The steps of a boot that write the node's configuration, except for its PDOs. */
#include <errno.h>

#include "canopen/config/planner.h"
#include "canopen/dictionary/roles.h"
#include "canopen/master/boot.h"
#include "canopen/wire/bytes.h"

enum { RESTORE_COMMUNICATION = 2 }; /* The sub-index of 1011. */

static uint32_t stamp_part(const struct boot *boot)
{
    return boot->item == 0 ? boot->plan->config->configuration_date : boot->plan->stamp_time;
}

static bool has_stamp(const struct boot *boot)
{
    return boot->plan->config->configuration_date || boot->plan->config->configuration_time;
}

/* What has side effects is not repeated on a node that is running or configured already. */
static bool is_settled(const struct boot *boot)
{
    return boot->was_running || boot->current;
}

/* Whether one of the `writes` gives an entry the value that it can be read to have in the end. */
static bool is_lasting(const struct boot *boot, const struct weft_write *write)
{
    return weft__plan_effect(boot->plan, write) == EFFECT_KEPT &&
           weft__plan_write(boot->plan->config, write->index, write->sub) == write;
}

/* All of them if none is an order to save. The stamp follows these, so that it is saved too. */
static size_t writes_before_last_save(const struct weft_node_config *config)
{
    for (size_t i = config->write_count; i-- > 0;) {
        if (config->writes[i].index == WEFT_INDEX_STORE)
            return i;
    }
    return config->write_count;
}

static boot_fn compare_next_object;

static void on_object_compared(struct boot *boot)
{
    const struct weft_write *write = &boot->plan->config->writes[boot->item++];
    if (weft__boot_holds(boot, write)) {
        compare_next_object(boot);
        return;
    }
    boot->saved = false;
    if (!boot->was_running) {
        weft__boot_next(boot);
        return;
    }
    if (boot->request.status == 0 || boot->request.status == -EMSGSIZE)
        weft__boot_report_left(boot, write);
    compare_next_object(boot);
}

static void compare_next_object(struct boot *boot)
{
    for (; boot->item < boot->end; boot->item++) {
        const struct weft_write *write = &boot->plan->config->writes[boot->item];
        if (is_lasting(boot, write)) {
            weft__boot_compare(boot, write, weft__boot_optional(boot, on_object_compared));
            return;
        }
    }
    boot->current = has_stamp(boot);
    weft__boot_next(boot);
}

static void compare_objects(struct boot *boot, size_t count)
{
    boot->item = 0;
    boot->end = count;
    compare_next_object(boot);
}

/*
 * The `writes` may have been edited without a new stamp, so the node must also hold their values.
 * Another master writes the time as the configuration gives it.
 */
static void on_stamp_read(struct boot *boot)
{
    const struct weft_node_config *config = boot->plan->config;
    uint32_t found = weft__boot_value(boot, 4);
    bool matches = found == stamp_part(boot) || (boot->item && found == config->configuration_time);
    if (boot->request.status < 0 || !matches)
        weft__boot_next(boot);
    else if (boot->item++ == 0)
        weft__boot_read(boot, WEFT_INDEX_CONFIGURATION_STAMP, 2, on_stamp_read);
    else
        compare_objects(boot, config->write_count);
}

/* The `writes` are compared to report what a running node lacks, or to spare another its flash. */
void weft__boot_check_configuration(struct boot *boot)
{
    const struct weft_node_config *config = boot->plan->config;
    size_t saved_count = writes_before_last_save(config);
    if (boot->was_running)
        compare_objects(boot, config->write_count);
    else if (has_stamp(boot) && boot->history != HISTORY_STAMPING)
        weft__boot_read(boot, WEFT_INDEX_CONFIGURATION_STAMP, 1, on_stamp_read);
    else if (!has_stamp(boot) && boot->saved && saved_count < config->write_count)
        compare_objects(boot, saved_count);
    else
        weft__boot_next(boot);
}

static void on_no_boot_up(struct boot *boot)
{
    weft__boot_fail(boot, (struct weft_boot_result){.abort = WEFT_ABORT_TIMEOUT},
                    "it did not boot up after the reset");
}

static void await_hearing(struct boot *boot)
{
    boot->on_boot_up = weft__boot_next;
    weft__boot_await_hearing(boot, FLASH_TIMEOUT_MS, weft__boot_next);
}

/* A node that sends no boot-up message can only be given time. */
static void await_boot_up(struct boot *boot)
{
    if (boot->sends_boot_up)
        weft__boot_wait(boot, FLASH_TIMEOUT_MS * WEFT_MS, on_no_boot_up);
    else
        weft__boot_wait(boot, WEFT_SECOND, await_hearing);
    boot->on_boot_up = weft__boot_next;
}

static void on_restored(struct boot *boot)
{
    bool all = boot->plan->config->restore_sub != RESTORE_COMMUNICATION;
    if (weft__boot_failed(boot))
        return;
    boot->on_boot_up = on_restored; /* Some devices restart without being told to. */
    weft__boot_command(boot, all ? WEFT_NMT_RESET : WEFT_NMT_RESET_COMM, await_boot_up);
}

void weft__boot_restore(struct boot *boot)
{
    uint8_t sub = boot->plan->config->restore_sub;
    if (sub && !is_settled(boot))
        weft__boot_write_number(boot, WEFT_INDEX_RESTORE, sub, 4, WEFT_SIGNATURE_LOAD,
                                FLASH_TIMEOUT_MS, on_restored);
    else
        weft__boot_next(boot);
}

static void on_setting_written(struct boot *boot)
{
    if (weft__boot_failed(boot))
        return;
    boot->item++;
    weft__boot_write_settings(boot);
}

static void on_setting_read(struct boot *boot)
{
    const struct weft_write *write = &boot->plan->settings[boot->item];
    if (weft__boot_holds(boot, write) || boot->request.status == -ETIMEDOUT) {
        on_setting_written(boot);
    } else if (!weft__boot_leaves_running(boot)) {
        if (boot->request.status == 0)
            weft__boot_note_change(boot, (struct weft_object){write->index, write->sub},
                                   write->size, weft__boot_value(boot, write->size));
        weft__boot_write(boot, write, 0, on_setting_written);
    } else if (!weft__boot_failed(boot)) {
        weft__boot_report_left(boot, write);
        weft__boot_note_heartbeat(boot, write->index, weft__boot_value(boot, write->size));
        on_setting_written(boot);
    }
}

void weft__boot_write_settings(struct boot *boot)
{
    if (boot->item == boot->plan->setting_count) {
        weft__boot_next(boot);
        return;
    }
    const struct weft_write *write = &boot->plan->settings[boot->item];
    weft__boot_read(boot, write->index, write->sub, on_setting_read);
}

static boot_fn on_object_written;

/* A node that is configured already still gets what it cannot keep or show. */
static bool is_needless(const struct boot *boot, const struct weft_write *write)
{
    if (boot->current)
        return weft__plan_effect(boot->plan, write) != EFFECT_UNSEEN;
    return boot->skips_save && write->index == WEFT_INDEX_STORE;
}

/*
 * The `writes` are not read first, so a restart is taken to bring back the default. What may be a
 * command or a preset shows nothing, since it may clear itself.
 */
static void note_write(struct boot *boot, const struct weft_write *write)
{
    const struct weft_node_config *config = boot->plan->config;
    const struct weft_entry *entry = weft_dict_find(config->dict, write->index, write->sub);
    if (boot->witness.size || !entry->size || !is_lasting(boot, write))
        return;
    enum role role = weft__role_of(config->dict, entry);
    if (role != ROLE_PARAMETER && role != ROLE_CALIBRATION)
        return;
    uint64_t before =
        weft_constant_raw(&entry->default_value, config->id) & weft__mask(entry->size * 8U);
    if (before != weft__load(write->data, write->size))
        weft__boot_note_change(boot, (struct weft_object){write->index, write->sub}, entry->size,
                               (uint32_t)before);
}

static void write_next_object(struct boot *boot)
{
    const struct weft_write *writes = boot->plan->config->writes;
    while (boot->item < boot->end && is_needless(boot, &writes[boot->item]))
        boot->item++;
    if (boot->item == boot->end || boot->was_running) {
        weft__boot_next(boot);
        return;
    }
    const struct weft_write *write = &writes[boot->item++];
    bool flash = write->index == WEFT_INDEX_STORE || write->index == WEFT_INDEX_RESTORE;
    bool quick = !flash || boot->timeout_ms > FLASH_TIMEOUT_MS;
    note_write(boot, write);
    weft__boot_write(boot, write, quick ? 0 : FLASH_TIMEOUT_MS, on_object_written);
}

/* A fixed value that is already the right one is no fault. */
static void on_fixed_object_read(struct boot *boot)
{
    const struct weft_write *write = &boot->plan->config->writes[boot->item - 1];
    if (weft__boot_holds(boot, write)) {
        write_next_object(boot);
        return;
    }
    struct weft_boot_result result = weft__boot_difference(boot, write);
    result.abort = WEFT_ABORT_READ_ONLY;
    weft__boot_fail(boot, result, NULL);
}

static void on_object_written(struct boot *boot)
{
    if (boot->request.abort == WEFT_ABORT_READ_ONLY)
        weft__boot_compare(boot, &boot->plan->config->writes[boot->item - 1], on_fixed_object_read);
    else if (!weft__boot_failed(boot))
        write_next_object(boot);
}

void weft__boot_write_objects(struct boot *boot)
{
    boot->skips_save = boot->saved && !has_stamp(boot);
    boot->end = writes_before_last_save(boot->plan->config);
    write_next_object(boot);
}

void weft__boot_write_rest(struct boot *boot)
{
    boot->item = writes_before_last_save(boot->plan->config);
    boot->end = boot->plan->config->write_count;
    write_next_object(boot);
}

static void on_stamp_written(struct boot *boot)
{
    if (weft__boot_failed(boot))
        return;
    boot->item++;
    weft__boot_stamp(boot);
}

void weft__boot_stamp(struct boot *boot)
{
    if (boot->item < 2 && has_stamp(boot) && !is_settled(boot)) {
        boot->history = HISTORY_STAMPING;
        weft__boot_write_number(boot, WEFT_INDEX_CONFIGURATION_STAMP, (uint8_t)(boot->item + 1), 4,
                                stamp_part(boot), 0, on_stamp_written);
        return;
    }
    if (boot->history == HISTORY_STAMPING)
        boot->history = HISTORY_PARTIAL;
    weft__boot_next(boot);
}

void weft__boot_configured(struct boot *boot, int status)
{
    if (status >= 0) {
        weft__boot_next(boot);
        return;
    }
    struct weft_boot_result result = {0};
    if (status == -ETIMEDOUT || status == -ECANCELED)
        result.abort = status == -ETIMEDOUT ? WEFT_ABORT_TIMEOUT : WEFT_ABORT_STATE;
    weft__boot_fail(boot, result, strerror(-status));
}
