/* Store and restore, with a real file and worker and the frames in virtual time. */
#include <errno.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <criterion/criterion.h>

#include "support/sdo_rig.h"

enum { SAVE = 0x65766173, LOAD = 0x64616F6C };

/* Every later version must open this file. Never change these bytes. */
static const char version_1[] =
    "\x57\x45\x46\x54\x53\x54\x4F\x52\x01\x00\x00\x00\x57\x00\x00\x00" /* header */
    "\x00\x00\x00\x00\x0A\x00\x02\x00\x00\x00\x05\x02"                 /* LSS: node 5, 500 kbit/s */
    "\x14\x10\x00\x01\x07\x00\x04\x00\x00\x00\x80\x00\x00\x80"         /* 1014: plus node-ID */
    "\x00\x20\x01\x00\x06\x00\x02\x00\x00\x00\x01\x02"                 /* 2000:01 as UNSIGNED16 */
    "\x00\x20\x02\x00\x06\x00\x02\x00\x00\x00\xE8\x03"                 /* 2000:02 = 1000 */
    "\x00\x21\x00\x00\x09\x00\x04\x00\x00\x00\x6C\x65\x66\x74"         /* 2100 = "left" */
    "\x04\x21\x00\x00\x03\x00\x02\x00\x00\x00\x09\x00"                 /* 2104 = 9 */
    "\xFF\x2F\x00\x00\x05\x00\x01\x00\x00\x00\x2A"                     /* 2FFF = 42 */
    "\xBF\x4F\xB9\x95";                                                /* CRC-32 */
enum { VERSION_1_SIZE = sizeof version_1 - 1 };

static char folder[] = "/tmp/weft-store-XXXXXX";
static char path[64];
static char logged[1024];
static sem_t worker_reached;
static sem_t may_sync;
static bool hold_sync;
static int sync_error;
static int syncs;

/* Stands in for the C library's, so that a test can hold up or fail the disk. */
int fsync(int fd)
{
    syncs++;
    if (hold_sync) {
        sem_post(&worker_reached);
        sem_wait(&may_sync);
    }
    errno = sync_error;
    return sync_error ? -1 : (int)syscall(SYS_fsync, fd);
}

static void on_log(void *arg, enum weft_log_level level, const char *message)
{
    (void)arg;
    size_t used = strlen(logged);
    if (level <= WEFT_LOG_WARNING)
        snprintf(logged + used, sizeof logged - used, "%s\n", message + strlen(path));
}

static void prepare(void)
{
    cr_assert(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/node.store", folder);
    sem_init(&worker_reached, 0, 0);
    sem_init(&may_sync, 0, 0);
    weft_set_log(on_log, NULL);
    sdo_rig_prepare();
    rig.options.store_path = path;
    cr_assert_eq(weft_worker_open(&rig.options.worker, NULL), 0);
}

static void clean_up(void)
{
    weft_worker_close(rig.options.worker);
    rig_close();
    unlink(path);
    cr_assert_eq(rmdir(folder), 0, "a temporary file is left");
}

TestSuite(store, .init = prepare, .fini = clean_up);

static void tell_reached(struct weft_task *task)
{
    (void)task;
    sem_post(&worker_reached);
}

static void wait_for_worker(void)
{
    static struct weft_task task = {.run = tell_reached};
    weft_worker_post(rig.options.worker, &task);
    sem_wait(&worker_reached);
}

static void order(uint16_t index, uint8_t sub)
{
    char frame[32];
    snprintf(frame, sizeof frame, "605#23%02X10%02X%s", index & 0xFF, sub,
             index == 0x1010 ? "73617665" : "6C6F6164");
    rig_forget();
    rig_hear(frame);
    wait_for_worker();
    snprintf(frame, sizeof frame, "585#60%02X10%02X00000000", index & 0xFF, sub);
    ASSERT_SENT(frame);
}

static void power_cycle(void)
{
    weft_node_close(rig.node);
    sdo_rig_start();
}

static void write_file(const void *bytes, size_t size)
{
    FILE *file = fopen(path, "wb");
    cr_assert(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

static bool file_holds(const void *bytes, size_t size)
{
    static uint8_t content[8192];
    FILE *file = fopen(path, "rb");
    cr_assert(file);
    size_t length = fread(content, 1, sizeof content, file);
    fclose(file);
    return memmem(content, length, bytes, size) != NULL;
}

Test(store, saved_values_are_those_after_a_reset_and_a_restart)
{
    sdo_rig_start();
    cr_assert_eq(rig_get(0x1010, 1), 1);
    rig_write(0x2000, 2, 0x1234);
    rig_set(0x2102, 0, 1);
    weft_node_set_bytes(rig.node, rig_entry(0x2100, 0), "saved", 5);
    order(0x1010, 1);
    cr_assert_eq(rig_get(0x1010, 1), 1);
    rig_write(0x2000, 2, 1);
    rig_hear("000#8205");
    cr_assert_eq(rig_get(0x2000, 2), 1);
    rig_hear("000#8105");
    cr_assert_eq(rig_get(0x2000, 2), 0x1234);
    power_cycle();
    cr_assert_eq(rig_get(0x2000, 2), 0x1234);
    cr_assert_eq(rig_get(0x2102, 0), 0x1234, "a read-only value is no parameter");
    ASSERT_TEXT(0x2100, "saved");
    cr_assert_str_eq(logged, "");
}

static void assert_groups(int64_t communication, int64_t profile, int64_t manufacturer)
{
    cr_assert_eq(rig_get(0x100D, 0), communication);
    cr_assert_eq(rig_get(0x6000, 0), profile);
    cr_assert_eq(rig_get(0x2000, 1), manufacturer);
}

Test(store, each_sub_index_saves_and_restores_its_own_group)
{
    sdo_rig_start();
    for (uint8_t sub = 2; sub <= 4; sub++) {
        rig_write(0x100D, 0, sub);
        rig_write(0x6000, 0, sub);
        rig_write(0x2000, 1, sub);
        order(0x1010, sub);
    }
    power_cycle();
    order(0x1011, 3);
    assert_groups(2, 3, 4);
    rig_hear("000#8105");
    assert_groups(2, 0, 4);
    order(0x1011, 1);
    power_cycle();
    assert_groups(0, 0, 0);
}

Test(store, predefined_identifiers_follow_a_new_node_id_and_transient_values_are_left_out)
{
    sdo_rig_start();
    rig_write(0x1014, 0, 0x80000085);
    rig_write(0x2105, 0, 0x150);
    rig_write(0x6000, 0, 1);
    weft_node_handle(rig.node, 0x6000, 0, &(struct weft_handler){.transient = true});
    order(0x1010, 1);
    rig.options.id = 9;
    power_cycle();
    cr_assert_eq(rig_get(0x1014, 0), 0x80000089);
    cr_assert_eq(rig_get(0x2105, 0), 0x150);
    cr_assert_eq(rig_get(0x6000, 0), 0);
}

Test(store, a_wrong_signature_or_no_file_is_refused)
{
    sdo_rig_start();
    cr_assert_eq(rig_try(0x1010, 1, LOAD), WEFT_ABORT_STORE);
    cr_assert_eq(rig_try(0x1011, 1, SAVE), WEFT_ABORT_STORE);
    rig.options.store_path = NULL;
    power_cycle();
    cr_assert_eq(rig_get(0x1010, 1), 0);
    cr_assert_eq(rig_try(0x1010, 1, SAVE), WEFT_ABORT_STORE);
    cr_assert_eq(rig_try(0x1011, 1, LOAD), 0);
}

Test(store, it_confirms_only_after_the_file_and_its_folder_are_synced)
{
    sdo_rig_start();
    hold_sync = true;
    rig_hear("605#2310100173617665");
    for (int i = 0; i < 2; i++) {
        sem_wait(&worker_reached);
        rig_wait_ms(10000);
        ASSERT_SENT("");
        cr_assert_eq(access(path, F_OK), i == 0 ? -1 : 0);
        sem_post(&may_sync);
    }
    wait_for_worker();
    ASSERT_SENT("585#6010100100000000");
    cr_assert_eq(syncs, 2);
}

Test(store, a_second_order_is_refused_meanwhile_and_the_node_may_close)
{
    sdo_rig_start();
    rig_write(0x2000, 1, 7);
    hold_sync = true;
    rig_hear("605#2310100173617665");
    sem_wait(&worker_reached);
    cr_assert_eq(rig_try(0x1011, 1, LOAD), WEFT_ABORT_STATE);
    weft_node_close(rig.node);
    hold_sync = false;
    sem_post(&may_sync);
    wait_for_worker();
    sdo_rig_start();
    cr_assert_eq(rig_get(0x2000, 1), 7);
}

Test(store, a_failing_disk_is_reported_and_leaves_the_old_values)
{
    sdo_rig_start();
    rig_write(0x2000, 1, 7);
    order(0x1010, 1);
    rig_write(0x2000, 1, 8);
    sync_error = ENOSPC;
    rig_hear("605#2310100173617665");
    wait_for_worker();
    ASSERT_SENT("585#8010100100000606");
    cr_assert_str_eq(logged, ": cannot write the store file: No space left on device\n");
    rig_hear("000#8105");
    cr_assert_eq(rig_get(0x2000, 1), 7);
    power_cycle();
    cr_assert_eq(rig_get(0x2000, 1), 7);
}

Test(store, a_version_1_file_opens_and_what_no_longer_fits_is_reported_and_kept)
{
    write_file(version_1, VERSION_1_SIZE);
    sdo_rig_start();
    cr_assert_eq(rig_get(0x1014, 0), 0x80000085);
    cr_assert_eq(rig_get(0x2000, 2), 1000);
    ASSERT_TEXT(0x2100, "left");
    cr_assert(rig_get(0x2000, 1) == 0 && rig_get(0x2104, 0) == 0);
    cr_assert_str_eq(logged, ": the stored value of 2000:01 is not used, because the entry has "
                             "another type; it stays in the file\n"
                             ": the stored value of 2104:00 is not used, because it is outside the "
                             "entry's limits; the next save replaces it\n"
                             ": the stored value of 2FFF:00 is not used, because the dictionary "
                             "has no such entry; it stays in the file\n");
    order(0x1010, 1);
    cr_assert(file_holds("\x00\x20\x01\x00\x06\x00\x02\x00\x00\x00\x01\x02", 12));
    cr_assert(file_holds("\xFF\x2F\x00\x00\x05\x00\x01\x00\x00\x00\x2A", 11));
    cr_assert(file_holds("\x00\x00\x00\x00\x0A\x00\x02\x00\x00\x00\x05\x02", 12));
}

static int try_open(struct weft_error *error)
{
    return weft_node_open(rig.wire.core, &rig.options, &rig.node, error);
}

Test(store, any_damage_is_reported_and_the_file_is_kept)
{
    struct weft_error error;
    for (size_t i = 0; i < VERSION_1_SIZE; i++) {
        write_file(version_1, i);
        cr_assert_eq(try_open(&error), -EBADMSG);
        uint8_t damaged[VERSION_1_SIZE];
        memcpy(damaged, version_1, sizeof damaged);
        damaged[i] ^= (uint8_t)(1U << i % 8);
        write_file(damaged, sizeof damaged);
        cr_assert_eq(try_open(&error), -EBADMSG);
        cr_assert(file_holds(damaged, sizeof damaged));
    }
    cr_assert(strstr(error.message, path) && strstr(error.message, "its checksum is wrong"));
}

Test(store, a_file_that_cannot_be_used_says_why)
{
    struct weft_error error;
    write_file("WEFTSTOR\2\0\0\0\0\0\0\0\xE8\x4B\x9D\xA2", 20);
    cr_assert_eq(try_open(&error), -ENOTSUP);
    cr_assert(strstr(error.message, "store format 2"));
    write_file("WEFTSTOR\1\0\0\0\1\0\0\0\0\xF9\x0D\x9C\x78", 21);
    cr_assert_eq(try_open(&error), -EBADMSG);
    cr_assert(strstr(error.message, "a record is cut short"));
    rig.options.store_path = folder;
    cr_assert_eq(try_open(&error), -EISDIR);
    unlink(path);
    char missing[sizeof path + 8];
    snprintf(missing, sizeof missing, "%s/below", path);
    rig.options.store_path = missing;
    cr_assert_eq(try_open(&error), -ENOENT);
}

Test(store, what_a_valid_rpdo_maps_is_not_stored)
{
    sdo_rig_start();
    rig_map(0x1400, 0x205, 255, (const uint32_t[]){0x20000210, 0});
    rig_map(0x1401, 0x80000305, 255, (const uint32_t[]){0x20000320, 0});
    rig_map(0x1800, 0x185, 255, (const uint32_t[]){0x20000108, 0});
    for (uint8_t sub = 1; sub <= 3; sub++)
        rig_write(0x2000, sub, 7);
    order(0x1010, 1);
    power_cycle();
    cr_assert_eq(rig_get(0x1400, 1), 0x205);
    cr_assert_eq(rig_get(0x2000, 1), 7);
    cr_assert_eq(rig_get(0x2000, 2), 0);
    cr_assert_eq(rig_get(0x2000, 3), 7);
}

static const uint32_t setpoint[] = {0x60000020, 0};

static void assert_powers_on_with(int64_t value)
{
    rig_hear("000#8105");
    cr_assert_eq(rig_get(0x6000, 0), value);
    power_cycle();
    cr_assert_eq(rig_get(0x6000, 0), value);
}

Test(store, a_value_saved_before_an_rpdo_came_to_map_it_is_not_used)
{
    sdo_rig_start();
    rig_write(0x6000, 0, 15);
    rig_write(0x2000, 1, 7);
    order(0x1010, 1);
    rig_map(0x1400, 0x205, 255, setpoint);
    order(0x1010, 2);
    assert_powers_on_with(0);
    cr_assert_eq(rig_get(0x2000, 1), 7);
    rig_write(0x6000, 0, 3);
    rig_hear("000#8205");
    cr_assert_eq(rig_get(0x6000, 0), 3);
}

Test(store, a_mapping_that_is_not_saved_costs_no_saved_value)
{
    sdo_rig_start();
    rig_write(0x6000, 0, 7);
    order(0x1010, 1);
    rig_map(0x1400, 0x205, 255, setpoint);
    rig_hear("000#0105");
    rig_hear("205#0F000000");
    assert_powers_on_with(7);
}

static void receive_setpoint_and_unmap(void)
{
    rig_map(0x1400, 0x205, 255, setpoint);
    rig_hear("000#0105");
    rig_hear("205#0F000000");
    rig_hear("000#8205");
    cr_assert_eq(rig_get(0x6000, 0), 15);
}

Test(store, what_an_rpdo_has_left_behind_is_not_stored)
{
    sdo_rig_start();
    receive_setpoint_and_unmap();
    order(0x1010, 1);
    assert_powers_on_with(0);
}

Test(store, what_an_mpdo_has_written_is_not_stored)
{
    sdo_rig_start();
    rig_write(0x1600, 0, 255);
    rig_write(0x1400, 1, 0x205);
    rig_hear("000#0105");
    rig_hear("205#850060000F000000");
    cr_assert_eq(rig_get(0x6000, 0), 15);
    order(0x1010, 1);
    assert_powers_on_with(0);
}

Test(store, an_sdo_write_or_a_reset_makes_it_a_parameter_again)
{
    sdo_rig_start();
    receive_setpoint_and_unmap();
    rig_write(0x6000, 0, 7);
    order(0x1010, 1);
    assert_powers_on_with(7);
    receive_setpoint_and_unmap();
    rig_hear("000#8105");
    order(0x1010, 1);
    assert_powers_on_with(7);
}

Test(store, a_value_saved_before_its_handler_said_transient_is_not_used)
{
    const struct weft_handler transient = {.transient = true};
    sdo_rig_start();
    rig_write(0x6000, 0, 15);
    rig_write(0x2000, 1, 15);
    weft_node_set_bytes(rig.node, rig_entry(0x2100, 0), "go", 2);
    order(0x1010, 1);
    weft_node_close(rig.node);
    rig_open();
    rig_set(0x2000, 1, 3);
    cr_assert_eq(weft_node_handle(rig.node, 0x6000, 0, &transient), 0);
    cr_assert_eq(weft_node_handle(rig.node, 0x2000, WEFT_EVERY_SUB, &transient), 0);
    cr_assert_eq(weft_node_handle(rig.node, 0x2100, 0, &transient), 0);
    cr_assert_eq(weft_node_start(rig.node), 0);
    cr_assert_eq(rig_get(0x6000, 0), 0);
    cr_assert_eq(rig_get(0x2000, 1), 3);
    ASSERT_TEXT(0x2100, "123456789");
    rig_hear("000#8105");
    cr_assert_eq(rig_get(0x6000, 0), 0);
}

#define RWW(index, sub, kind)                                                                      \
    {                                                                                              \
        (index), (sub), .type = (kind), .access = WEFT_RWW                                         \
    }

static void use_dictionary(const struct weft_entry *entries, size_t count)
{
    weft_dict_close(rig.options.dict);
    cr_assert_eq(weft_dict_open(entries, count, &rig.options.dict, NULL), 0);
    sdo_rig_start();
}

/* Saves 7 in each entry from the third on, of which the first `kept` must come back. */
static void assert_save_keeps(const struct weft_entry *entries, size_t count, size_t kept)
{
    use_dictionary(entries, count);
    for (size_t i = 2; i < count; i++)
        rig_write(entries[i].index, entries[i].sub, 7);
    order(0x1010, 1);
    power_cycle();
    for (size_t i = 2; i < count; i++)
        cr_assert_eq(rig_get(entries[i].index, entries[i].sub), i < 2 + kept ? 7 : 0, "%04X:%02X",
                     entries[i].index, entries[i].sub);
}

Test(store, a_drive_keeps_its_rww_parameters_and_drops_the_targets_of_every_axis)
{
    const struct weft_entry entries[] = {
        RIG_ENTRY(0x1000, 0, WEFT_U32, 0), RIG_ENTRY(0x1010, 1, WEFT_U32, 0),
        RWW(0x3001, 1, WEFT_U32),          RWW(0x6081, 0, WEFT_U32),
        RWW(0x607C, 0, WEFT_I32),          RWW(0x60FE, 2, WEFT_U32),
        RWW(0x6410, 1, WEFT_U16),          RIG_ENTRY(0x6040, 0, WEFT_U16, 0),
        RWW(0x6071, 0, WEFT_I16),          RWW(0x607A, 0, WEFT_I32),
        RWW(0x60C1, 1, WEFT_I32),          RWW(0x60FE, 1, WEFT_U32),
        RWW(0x60FF, 0, WEFT_I32),          RWW(0x6840, 0, WEFT_U16),
        RWW(0x68FF, 0, WEFT_I32),
    };
    assert_save_keeps(entries, sizeof entries / sizeof *entries, 5);
}

Test(store, a_saved_sum_does_not_wrap_round_with_a_higher_node_id)
{
    const struct weft_entry entries[] = {
        RIG_ENTRY(0x1000, 0, WEFT_U32, 0),
        RIG_ENTRY(0x1010, 1, WEFT_U32, 0),
        {0x2000, 0, .type = WEFT_U8, .access = WEFT_RW, .default_value = {true, true, .raw = 0xF0}},
    };
    use_dictionary(entries, 3);
    order(0x1010, 1);
    rig.options.id = 0x20;
    power_cycle();
    cr_assert_eq(rig_get(0x2000, 0), 0);
}

Test(store, an_io_module_keeps_its_error_values_and_drops_its_outputs)
{
    const struct weft_entry entries[] = {
        RIG_ENTRY(0x1000, 0, WEFT_U32, 0xF0191),
        RIG_ENTRY(0x1010, 1, WEFT_U32, 0),
        RWW(0x6207, 1, WEFT_U8),
        RWW(0x6444, 1, WEFT_I32),
        RIG_ENTRY(0x6200, 1, WEFT_U8, 0),
        RWW(0x6411, 1, WEFT_I16),
    };
    assert_save_keeps(entries, sizeof entries / sizeof *entries, 2);
}

Test(store, an_encoder_keeps_what_other_profiles_call_outputs)
{
    const struct weft_entry entries[] = {
        RIG_ENTRY(0x1000, 0, WEFT_U32, 0x20196),
        RIG_ENTRY(0x1010, 1, WEFT_U32, 0),
        RWW(0x6200, 0, WEFT_U16),
        RWW(0x6320, 1, WEFT_I32),
    };
    assert_save_keeps(entries, sizeof entries / sizeof *entries, 2);
}

Test(store, a_file_that_weft_0_1_0_saved_opens_whole)
{
    static const char released[] =
        "\x57\x45\x46\x54\x53\x54\x4F\x52\x01\x00\x00\x00\x5C\x00\x00\x00\x14\x10\x00\x01\x07\x00"
        "\x04\x00\x00\x00\x80\x00\x00\x80\x17\x10\x00\x00\x06\x00\x02\x00\x00\x00\xF4\x01\x00\x20"
        "\x02\x00\x06\x00\x02\x00\x00\x00\x34\x12\x00\x21\x00\x00\x09\x00\x04\x00\x00\x00\x6C\x65"
        "\x66\x74\x04\x21\x00\x00\x03\x00\x02\x00\x00\x00\xFC\xFF\x06\x21\x00\x00\x08\x00\x04\x00"
        "\x00\x00\x00\x00\x00\x3F\x00\x60\x00\x00\x07\x00\x04\x00\x00\x00\x98\x12\x00\x00\x23\xAB"
        "\xF6\x20";
    write_file(released, sizeof released - 1);
    rig.options.id = 9;
    sdo_rig_start();
    cr_assert_eq(rig_get(0x1014, 0), 0x80000089);
    cr_assert_eq(rig_get(0x1017, 0), 500);
    cr_assert_eq(rig_get(0x2000, 2), 0x1234);
    ASSERT_TEXT(0x2100, "left");
    cr_assert_eq(rig_get(0x2104, 0), -4);
    cr_assert(weft_node_get_real(rig.node, rig_entry(0x2106, 0)) == 0.5);
    cr_assert_eq(rig_get(0x6000, 0), 4760);
    cr_assert_str_eq(logged, "");
}

Test(store, a_controlword_that_an_earlier_version_saved_is_not_used)
{
    const struct weft_entry entries[] = {RIG_ENTRY(0x6040, 0, WEFT_U16, 0)};
    static const char saved[] = "WEFTSTOR\x01\x00\x00\x00\x0C\x00\x00\x00"
                                "\x40\x60\x00\x00\x06\x00\x02\x00\x00\x00\x0F\x00\x68\x8F\x21\x5A";
    write_file(saved, sizeof saved - 1);
    use_dictionary(entries, 1);
    cr_assert_eq(rig_get(0x6040, 0), 0);
    cr_assert_str_eq(logged, ": the stored value of 6040:00 is not used, because the entry is a "
                             "setpoint; the next save replaces it\n");
}

Test(store, a_second_node_on_one_file_is_refused_by_any_of_its_names)
{
    struct weft_error error;
    struct weft_node *second;
    struct weft_node_options options = rig.options;
    sdo_rig_start();
    cr_assert_eq(weft_node_open(rig.wire.core, &options, &second, &error), -EBUSY);
    cr_assert(strstr(error.message, path) && strstr(error.message, "in use"));
    order(0x1010, 1);
    char other[sizeof path];
    snprintf(other, sizeof other, "%s/other", folder);
    options.store_path = other;
    cr_assert_eq(symlink(path, other), 0);
    cr_assert_eq(weft_node_open(rig.wire.core, &options, &second, NULL), -EBUSY);
    unlink(other);
    cr_assert_eq(weft_node_open(rig.wire.core, &options, &second, NULL), 0, "another file");
    weft_node_close(second);
}

Test(store, the_file_is_free_once_its_node_has_closed_and_its_last_save_is_written)
{
    sdo_rig_start();
    hold_sync = true;
    rig_hear("605#2310100173617665");
    sem_wait(&worker_reached);
    weft_node_close(rig.node);
    cr_assert_eq(try_open(NULL), -EBUSY);
    hold_sync = false;
    sem_post(&may_sync);
    wait_for_worker();
    sdo_rig_start();
    rig_hear("605#2310100173617665");
    wait_for_worker();
    power_cycle();
}

Test(store, values_are_judged_by_the_node_id_that_lss_has_stored)
{
    sdo_rig_start();
    rig_write(0x2105, 0, 0x150);
    order(0x1010, 1);
    rig_hear("7E5#0401000000000000");
    rig_hear("7E5#1700000000000000");
    wait_for_worker();
    rig.options.id = WEFT_UNCONFIGURED;
    power_cycle();
    cr_assert_eq(rig_get(0x2105, 0), 0x150);
    cr_assert_str_eq(logged, "");
}

Test(store_in_memory, it_lasts_through_resets_and_leaves_out_setpoints, .fini = rig_close)
{
    const struct weft_entry entries[] = {
        RIG_ENTRY(0x1010, 1, WEFT_U32, 0),
        RIG_ENTRY(0x1011, 1, WEFT_U32, 0),
        {0x6040, 0, .type = WEFT_U16, .access = WEFT_RWW},
    };
    rig_prepare(entries, 3);
    rig.options.store_in_memory = true;
    sdo_rig_start();
    rig_write(0x2000, 1, 7);
    rig_write(0x6040, 0, 15);
    rig_write(0x1010, 1, SAVE);
    rig_write(0x2000, 1, 8);
    rig_hear("000#8105");
    cr_assert_eq(rig_get(0x2000, 1), 7);
    cr_assert_eq(rig_get(0x6040, 0), 0);
    rig_write(0x1011, 1, LOAD);
    rig_hear("000#8105");
    cr_assert_eq(rig_get(0x2000, 1), 0);
}
