/* Program download, to a device whose boot loader is written with the node's callbacks. */
#include <criterion/criterion.h>
#include <errno.h>
#include <string.h>

#include "support/master_rig.h"

enum { OLD = 0x100, NEW = 0x200, BUSY = 1, BAD_FORMAT = 4 << 1 };

static struct master_rig line;
static uint8_t program[3000];
static struct {
    char log[32];   /* s: stop, c: clear, d: download, g: go. */
    int busy_polls; /* How often the flash is busy after the download. */
    int64_t flash_result;
    int64_t version;
    bool silent_stop;
    bool received;
    weft_abort unreadable;        /* The answer for 1F56 while no program has been received, */
    bool unreadable_when_stopped; /* or only in the boot loader. */
} loader;

static void note(char step)
{
    loader.log[strlen(loader.log)] = step;
}

static weft_abort on_control(void *arg, struct weft_object_call *call)
{
    (void)arg;
    note("sg?c"[call->value]);
    if (call->value != 3)
        weft_node_command(call->node, WEFT_NMT_RESET_COMM);
    return call->value == 0 && loader.silent_stop ? WEFT_LATER : 0;
}

static weft_abort on_program(void *arg, struct weft_object_call *call)
{
    (void)arg;
    note('d');
    loader.received = call->size == sizeof program && memcmp(call->data, program, call->size) == 0;
    return 0;
}

static weft_abort on_read(void *arg, struct weft_object_call *call)
{
    (void)arg;
    bool stopped = *loader.log && loader.log[strlen(loader.log) - 1] != 'g';
    if (loader.unreadable && !loader.received && (stopped || !loader.unreadable_when_stopped))
        return loader.unreadable;
    int64_t value = loader.received ? loader.version : OLD;
    if (call->entry->index == 0x1F57)
        value = loader.busy_polls-- > 0 ? BUSY : loader.flash_result;
    return weft_node_set(call->node, call->entry, value) == 0 ? 0 : WEFT_ABORT_GENERAL;
}

static void set_up(void)
{
    static const struct patch objects[] = {{0x1F50, 1, .type = WEFT_DOMAIN},
                                           {0x1F51, 1, 1, .type = WEFT_U8},
                                           {0x1F56, 1, .type = WEFT_U32},
                                           {0x1F57, 1, .type = WEFT_U32}};
    for (size_t i = 0; i < sizeof program; i++)
        program[i] = (uint8_t)(i * 7);
    loader.version = NEW;
    master_rig_open(&line, 1);
    line.nodes[0].software_version = NEW;
    line.nodes[0].software = program;
    line.nodes[0].software_size = sizeof program;
    master_rig_power_on(&line, 2, objects, 4);
    struct weft_node *node = line.devices[2];
    weft_node_handle(node, 0x1F50, 1, &(struct weft_handler){.on_write = on_program});
    weft_node_handle(node, 0x1F51, 1, &(struct weft_handler){.on_write = on_control});
    weft_node_handle(node, 0x1F56, 1, &(struct weft_handler){.on_read = on_read});
    weft_node_handle(node, 0x1F57, 1, &(struct weft_handler){.on_read = on_read});
}

static void tear_down(void)
{
    master_rig_close(&line);
}

static const char *boot(void)
{
    master_rig_start(&line);
    master_rig_wait_ms(&line, 70000);
    return master_rig_events(&line);
}

TestSuite(download, .init = set_up, .fini = tear_down);

Test(download, an_old_program_is_replaced_through_boot_ups_and_slow_flash)
{
    loader.busy_polls = 200;
    cr_assert_str_eq(boot(), "boot:2:ok ready");
    cr_assert_str_eq(loader.log, "scdg");
    cr_assert(loader.received && master_rig_state(&line, 2) == WEFT_OPERATIONAL);
}

Test(download, an_unanswered_stop_is_expected)
{
    loader.silent_stop = true;
    cr_assert_str_eq(boot(), "boot:2:ok ready");
    cr_assert_str_eq(loader.log, "scdg");
}

Test(download, an_update_that_cannot_be_verified_is_refused_before_anything_is_done)
{
    loader.unreadable = WEFT_ABORT_GENERAL;
    cr_assert_str_eq(boot(), "boot:2:H ready");
    cr_assert_str_eq(loader.log, "");
    cr_assert(strstr(line.message.message, "1F56:01") && strstr(line.message.message, "verified"));
}

Test(download, a_program_is_started_again_if_its_boot_loader_cannot_verify)
{
    loader.unreadable = WEFT_ABORT_NO_OBJECT;
    loader.unreadable_when_stopped = true;
    cr_assert_str_eq(boot(), "boot:2:H ready");
    cr_assert_str_eq(loader.log, "sg");
}

Test(download, also_if_its_boot_loader_has_the_version_and_will_not_tell_it)
{
    loader.unreadable = WEFT_ABORT_WRITE_ONLY;
    loader.unreadable_when_stopped = true;
    cr_assert_str_eq(boot(), "boot:2:H ready");
    cr_assert_str_eq(loader.log, "sg");
}

static weft_abort refuse_as_missing(void *arg, struct weft_object_call *call)
{
    (void)arg;
    (void)call;
    return WEFT_ABORT_NO_OBJECT;
}

Test(download, a_node_that_cannot_take_a_program_keeps_its_own)
{
    weft_node_handle(line.devices[2], 0x1F50, 1,
                     &(struct weft_handler){.on_read = refuse_as_missing});
    cr_assert_str_eq(boot(), "boot:2:H ready");
    cr_assert_str_eq(loader.log, "sg");
    cr_assert_eq(line.boot.index, 0x1F50);
}

Test(download, a_node_whose_1f50_is_read_only_keeps_its_program)
{
    static const struct patch objects[] = {{0x1F50, 1, .type = WEFT_DOMAIN, .access = WEFT_RO},
                                           {0x1F51, 1, 1, .type = WEFT_U8},
                                           {0x1F56, 1, .type = WEFT_U32}};
    master_rig_power_on(&line, 2, objects, 3);
    weft_node_handle(line.devices[2], 0x1F51, 1, &(struct weft_handler){.on_write = on_control});
    cr_assert_str_eq(boot(), "boot:2:H ready");
    cr_assert_str_eq(loader.log, "sg");
}

Test(download, a_running_program_that_has_no_data_for_its_version_is_kept)
{
    loader.unreadable = WEFT_ABORT_NO_DATA;
    cr_assert_str_eq(boot(), "boot:2:H ready");
    cr_assert_str_eq(loader.log, "");
}

Test(download, a_shutdown_that_cuts_an_update_short_is_its_failure)
{
    loader.busy_polls = 100000;
    master_rig_start(&line);
    master_rig_wait_ms(&line, 5000);
    cr_assert_eq(weft_master_shutdown(line.master, NULL), 0);
    master_rig_wait_ms(&line, 100);
    cr_assert_str_eq(master_rig_events(&line), "boot:2:I");
}

static weft_abort tell_of_no_program(void *arg, struct weft_object_call *call)
{
    (void)arg;
    weft_node_set(call->node, call->entry, loader.received ? 1 : 3);
    return 0;
}

Test(download, a_node_without_a_program_need_not_know_its_version)
{
    loader.unreadable = WEFT_ABORT_STATE;
    weft_node_handle(line.devices[2], 0x1F51, 1,
                     &(struct weft_handler){.on_read = tell_of_no_program, .on_write = on_control});
    cr_assert_str_eq(boot(), "boot:2:ok ready");
    cr_assert_str_eq(loader.log, "scdg");
}

Test(download, an_empty_program_is_a_mistake)
{
    struct weft_master_options options = {.config = &line.bus};
    line.nodes[0].software_size = 0;
    cr_assert_eq(weft_master_open(line.wire.core, &options, &line.master, NULL), -EINVAL);
}

Test(download, the_right_version_is_left_alone)
{
    line.nodes[0].software_version = OLD;
    cr_assert_str_eq(boot(), "boot:2:ok ready");
    cr_assert_str_eq(loader.log, "");
}

Test(download, a_program_without_a_version_gets_g)
{
    line.nodes[0].software_version = 0;
    cr_assert_str_eq(boot(), "boot:2:G ready");
}

Test(download, a_wrong_version_without_a_program_gets_h)
{
    line.nodes[0].software = NULL;
    line.nodes[0].software_size = 0;
    cr_assert_str_eq(boot(), "boot:2:H ready");
    cr_assert(line.boot.index == 0x1F56 && line.boot.expected == NEW && line.boot.actual == OLD);
}

Test(download, a_rejected_program_gets_i_and_is_not_started)
{
    loader.flash_result = BAD_FORMAT;
    cr_assert_str_eq(boot(), "boot:2:I ready");
    cr_assert(line.boot.index == 0x1F57 && line.boot.actual == BAD_FORMAT);
    cr_assert_str_eq(loader.log, "scd");
}

Test(download, a_flash_that_stays_busy_gets_i)
{
    loader.busy_polls = 100000;
    cr_assert_str_eq(boot(), "boot:2:I ready");
}

Test(download, a_program_of_another_version_gets_i)
{
    loader.version = NEW + 1;
    cr_assert_str_eq(boot(), "boot:2:I ready");
    cr_assert_str_eq(loader.log, "scd");
}
