/* A DCF's values, and a configuration stamp, against devices that come from the factory. */
#include <criterion/criterion.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>

#include <weft/plan.h>

#include "support/file_rig.h"

TestSuite(parameters, .init = file_rig_open, .fini = file_rig_close);

#define MASTER "master: {node_id: 1, sync_period: 10000, on_exit: none}\n"
#define NODE(keys) MASTER "a: {node_id: 5, dcf: a.dcf, heartbeat_consumer: false, " keys "}\n"
#define LIMIT VARIABLE("3001", "Current limit", 7, "rww", "15000")
#define SPEED VARIABLE("3002", "Speed", 3, "rw", "0")

static void commission(const char *sections)
{
    file_rig_put("a.dcf", sections);
    file_rig_factory(5, "a.dcf");
}

Test(parameters, only_what_differs_is_written_and_each_change_is_an_event)
{
    commission(VALUE("6081", "7") DEFAULT("6081", "7") LIMIT VALUE("3001", "4760"));
    file_rig_run(NODE(""));
    cr_assert_str_eq(files.writes, "5/3001:00=1298");
    ASSERT_SAID("5 parameter: 3001:00 (Current limit) changed from 15000 to 4760\n5 boot: booted");
    struct weft_parameter_change change = files.parameter.parameter;
    cr_assert(files.parameter.code == WEFT_CODE_CHANGED && change.index == 0x3001);
    cr_assert(change.type == WEFT_U32 && change.found == 15000 && change.wanted == 4760);
    file_rig_run(NODE(""));
    cr_assert_str_eq(files.writes, "");
    ASSERT_NOT_SAID("parameter");
}

Test(parameters, a_file_is_a_dcf_by_its_name_or_its_commissioning_section)
{
    file_rig_device(5, LIMIT);
    file_rig_put("a.eds", LIMIT VALUE("3001", "4760") DEFAULT("6081", "99"));
    file_rig_run(MASTER "a: {node_id: 5, dcf: a.eds, heartbeat_consumer: false}");
    cr_assert_str_eq(files.writes, "");
    file_rig_put("a.eds",
                 LIMIT VALUE("3001", "4760") DEFAULT("6081", "99") "[DeviceComissioning]\n");
    file_rig_run(MASTER "a: {node_id: 5, dcf: a.eds, heartbeat_consumer: false}");
    cr_assert_str_eq(files.writes, "5/3001:00=1298");
}

Test(parameters, the_serial_number_is_expected_only_if_the_network_file_names_it)
{
    file_rig_device(5, DEFAULT("1018sub4", "8"));
    file_rig_put("a.dcf", VALUE("1018sub4", "7"));
    file_rig_run(NODE(""));
    ASSERT_SAID("5 boot: booted");
    file_rig_run(NODE("serial_number: 7"));
    ASSERT_SAID("(status O) at 1018:04: expected 0x00000007, found 0x00000008");
}

Test(parameters, strings_and_reals_and_long_numbers_are_written_too)
{
    commission(VALUE("2000", "the left wheel") VARIABLE("3003", "Gain", 8, "rw", "1") VALUE(
        "3003", "0.5") VARIABLE("3004", "Count", 0x15, "rw", "0") VALUE("3004", "-5000000000"));
    file_rig_run(NODE(""));
    ASSERT_SAID("changed from 'unnamed axis' to 'the left wheel'");
    ASSERT_SAID("(Gain) changed from 1 to 0.5");
    cr_assert_eq(file_rig_get(5, 0x3004, 0), -5000000000);
    file_rig_run(NODE(""));
    ASSERT_NOT_SAID("parameter");
}

Test(parameters, commands_setpoints_addresses_and_refused_entries_are_never_written)
{
    commission(
        VALUE("1010sub1", "0x65766173") VALUE("1008", "other") "[1008]\nAccessType=rw\n" VARIABLE(
            "1F51", "Program control", 5, "rw", "1") VALUE("1F51", "3") VALUE("6040", "15")
            VALUE("60FF", "100") VALUE("1600sub2", "0x60810020") VALUE("6081", "1300")
                VARIABLE("3005", "Node-ID", 5, "rw", "5") VALUE("3005", "2")
                    VARIABLE("3006", "CAN bit rate", 5, "rw", "0") VALUE("3006", "3")
                        VARIABLE("3007", "Test", 5, "rw", "0")
                            VALUE("3007", "1") "ObjFlags=1\n" VARIABLE("3008", "Key", 5, "wo", "0")
                                VALUE("3008", "1") VARIABLE("3009", "RS232 bit rate", 5, "rw", "0")
                                    VALUE("3009", "1"));
    file_rig_run(NODE(""));
    cr_assert_str_eq(files.writes, "5/3009:00=1 5/1400:01=80000205 5/1600:00=0 5/1600:01=60400010 "
                                   "5/1600:02=60810020 5/1600:00=2 5/1400:01=205");
}

Test(parameters, calibration_is_reported_once_and_left)
{
    commission(VARIABLE("607C", "Home offset", 4, "rw", "0") VALUE("607C", "-12")
                   VARIABLE("3012", "SSI commutation offset value", 7, "rw", "0") VALUE("3012", "9")
                       LIMIT VALUE("3001", "1"));
    file_rig_run(NODE(""));
    cr_assert_str_eq(files.writes, "5/3001:00=1");
    ASSERT_SAID("3012:00 (SSI commutation offset value) is 0, not 9, and is left so");
    ASSERT_SAID("to 1\n5 parameter: 3012:00");
    ASSERT_SAID("is 0, not -12, and is left so: it is calibration\n5 boot: booted");
    cr_assert(files.parameter.code == WEFT_CODE_CALIBRATION && file_rig_runs(5));
}

Test(parameters, a_vendors_homing_distance_is_written_but_not_its_commands_or_its_sensors_offset)
{
    commission(VARIABLE("3001", "Home offset move distance", 4, "rw", "0") VALUE("3001", "7")
                   VARIABLE("3002", "Save all Parameters", 7, "rw", "0") VALUE("3002", "1")
                       VARIABLE("3003", "Reboot command", 7, "rw", "0") VALUE("3003", "1")
                           VARIABLE("3004", "PHI_E_Offset", 3, "rw", "0") VALUE("3004", "9"));
    file_rig_run(NODE(""));
    cr_assert_str_eq(files.writes, "5/3001:00=7");
}

Test(parameters, the_choice_of_a_commutation_sensor_is_written_but_no_boot_mode_or_reference)
{
    commission(VARIABLE("3001", "Actual commutation angle source", 5, "rw", "0") VALUE("3001", "7")
                   VARIABLE("3002", "Enter Boot Mode", 7, "rw", "0") VALUE("3002", "1") VARIABLE(
                       "3003", "External online reference", 7, "rw", "0") VALUE("3003", "1")
                       VARIABLE("3004", "Write digital outputs", 7, "rw", "0") VALUE("3004", "1"));
    file_rig_run(NODE(""));
    cr_assert_str_eq(files.writes, "5/3001:00=7");
}

Test(parameters, a_process_output_is_left_and_reported_unless_it_is_named_as_a_setting)
{
    commission(VARIABLE("3001", "Ventil", 5, "rww", "0")
                   VALUE("3001", "7") "PDOMapping=1\n" VARIABLE("3002", "Valve gain", 5, "rww", "0")
                       VALUE("3002", "8") "PDOMapping=1\n" VARIABLE("3003", "ErrReset", 5, "rw",
                                                                    "0") VALUE("3003", "1"));
    file_rig_run(NODE(""));
    cr_assert_str_eq(files.writes, "5/3002:00=8");
    ASSERT_SAID("3001:00 (Ventil) is 0, not 7, and is left so: it may be a setpoint");
    cr_assert(files.parameter.code == WEFT_CODE_MAYBE_SETPOINT && file_rig_runs(5));
    file_rig_run(NODE("parameters: {include: [Ventil]}"));
    cr_assert_str_eq(files.writes, "5/3001:00=7");
}

Test(parameters, a_plain_entry_that_a_pdo_could_carry_is_written_unless_it_is_named_as_an_output)
{
    commission(VARIABLE("3001", "Strom", 6, "rw", "0") VALUE(
        "3001", "4000") "PDOMapping=1\n" VARIABLE("3002", "Digital Out", 5, "rw", "0")
                   VALUE("3002", "8") "PDOMapping=1\n");
    file_rig_run(NODE(""));
    cr_assert_str_eq(files.writes, "5/3001:00=FA0");
    ASSERT_SAID("3002:00 (Digital Out) is 0, not 8, and is left so");
}

Test(parameters, the_presets_of_an_encoders_channels_are_calibration)
{
    commission(VARIABLE("6FFF", "Type of the second logical device", 7, "ro",
                        "406") "[6810]\nParameterName=Presets\nObjectType=8\n" VARIABLE("6810sub0",
                                                                                        "Count", 5,
                                                                                        "ro", "1")
                   VARIABLE("6810sub1", "Preset", 7, "rw", "0") VALUE("6810sub1", "7"));
    file_rig_run(NODE(""));
    ASSERT_SAID("6810:01 (Preset) is 0, not 7, and is left so: it is calibration");
}

Test(parameters, the_network_file_wins_and_may_leave_values_out)
{
    commission(LIMIT VALUE("3001", "1") SPEED VALUE("3002", "2") VALUE("1017", "50")
                   VALUE("1800sub2", "3"));
    file_rig_run(NODE("parameters: ignore"));
    cr_assert_str_eq(files.writes, "");
    file_rig_run(NODE("parameters: {except: [current limit, '3002:00', 0x1800, {index: 0x1017}]}"));
    cr_assert_str_eq(files.writes, "");
    file_rig_run(NODE("heartbeat_producer: 80, tpdo: {1: {transmission: 1}},"
                      "sdo: [{index: 0x3001, value: 9}]"));
    cr_assert_str_eq(files.writes, "5/1017:00=50 5/3002:00=2 5/3001:00=9");
    cr_assert(strstr(scratch_network_refuse("n.yml", NODE("parameters: {except: [0x3FFF]}")),
                     "n.yml:2: object 3FFF:00 is not in"));
    cr_assert(strstr(scratch_network_refuse("n.yml", NODE("parameters: false")), "'ignore' or"));
}

Test(parameters, predefined_identifiers_follow_the_node_id_and_others_do_not)
{
    commission("[DeviceComissioning]\nNodeID=2\n" VALUE("1014", "0x82") VALUE("1400sub1", "0x202")
                   VALUE("1800sub1", "0x1A3") VALUE("1801sub1", "0x382") VALUE("1A01sub0", "1")
                       VALUE("1A01sub1", "0x60610008") VALUE("1801sub5", "20"));
    file_rig_run(NODE(""));
    cr_assert(file_rig_get(5, 0x1014, 0) == 0x85 && file_rig_get(5, 0x1400, 1) == 0x205);
    cr_assert(file_rig_get(5, 0x1800, 1) == 0x1A3 && file_rig_get(5, 0x1801, 1) == 0x385);
    ASSERT_SAID("changed from 0x00000185 to 0x000001A3");
    ASSERT_SAID("1801:05 (Event timer) changed from 0 to 20");
    cr_assert(files.sent[0x1A3] && files.sent[0x385]);
}

Test(parameters, a_dcf_switches_pdos_off_and_moves_the_emcy)
{
    commission("[DeviceComissioning]\nNodeID=5\n" VALUE("1400sub1", "$NODEID+0x80000200")
                   VALUE("1A00sub0", "0") VALUE("1014", "0xF0"));
    file_rig_run(NODE(""));
    cr_assert_str_eq(files.writes,
                     "5/1014:00=80000085 5/1014:00=F0 5/1400:01=80000205 5/1800:01=80000185");
}

Test(parameters, a_value_that_is_refused_fails_the_boot)
{
    commission(LIMIT VALUE("3001", "4760"));
    file_rig_handle(5, 0x3001, 0, (struct weft_handler){.on_write = file_rig_refuse});
    file_rig_run(NODE(""));
    ASSERT_SAID("parameter set-up failed (status J) at 3001:00");
    cr_assert(!file_rig_runs(5));
}

static weft_abort round_down(void *arg, struct weft_object_call *call)
{
    (void)arg;
    file_rig_set(5, call->entry->index, 0, file_rig_get(5, call->entry->index, 0) / 100 * 100);
    return 0;
}

Test(parameters, so_does_one_that_is_confirmed_and_not_kept)
{
    commission(LIMIT VALUE("3001", "4760"));
    file_rig_handle(5, 0x3001, 0, (struct weft_handler){.on_read = round_down});
    file_rig_run(NODE(""));
    ASSERT_SAID("at 3001:00: expected 0x00001298, found 0x0000125C");
    ASSERT_NOT_SAID("changed");
    cr_assert(!file_rig_runs(5));
}

static weft_abort within_speed(void *arg, struct weft_object_call *call)
{
    (void)arg;
    return call->value > file_rig_get(5, 0x3002, 0) ? WEFT_ABORT_TOO_HIGH : 0;
}

static weft_abort reset_limit(void *arg, struct weft_object_call *call)
{
    (void)arg, (void)call;
    file_rig_set(5, 0x3001, 0, 15000);
    return 0;
}

Test(parameters, values_that_depend_on_later_ones_get_there)
{
    commission(LIMIT VALUE("3001", "10") SPEED VALUE("3002", "20"));
    file_rig_handle(5, 0x3001, 0, (struct weft_handler){.on_write = within_speed});
    file_rig_run(NODE(""));
    cr_assert(file_rig_get(5, 0x3001, 0) == 10 && file_rig_runs(5));
    file_rig_factory(5, "a.dcf");
    file_rig_handle(5, 0x3002, 0, (struct weft_handler){.on_write = reset_limit});
    file_rig_run(NODE(""));
    cr_assert(file_rig_get(5, 0x3001, 0) == 10 && file_rig_runs(5));
}

Test(parameters, the_sync_counter_is_set_before_the_sync_period)
{
    commission(VALUE("1006", "10000") VALUE("1019", "4"));
    file_rig_run(NODE(""));
    cr_assert_str_eq(files.writes, "5/1019:00=4 5/1006:00=2710");
}

Test(parameters, nothing_is_written_to_a_node_that_is_left_running)
{
    commission(LIMIT VALUE("3001", "4760") VALUE("1800sub2", "2") DEFAULT("1017", "500"));
    weft_node_command(files.wire.devices[5]->node, WEFT_NMT_START);
    file_rig_run(NODE("reset_communication: false, heartbeat_producer: 100,"
                      "sdo: [{index: 0x6081, value: 1}]"));
    wire_rig_wait(5 * WEFT_SECOND);
    ASSERT_SAID("is 15000, not 4760, and is left so: the node is running");
    ASSERT_SAID("6081:00 (Profile velocity) is 1000, not 1, and is left so");
    ASSERT_SAID("TPDO 1 is left unused: 1800:02 is 0x1, not 0x2");
    ASSERT_NOT_SAID("lost");
    cr_assert(!*files.writes && !files.sent[0] && file_rig_runs(5), "%s", files.writes);
}

#define STAMPED(value, more)                                                                       \
    NODE("configuration_date: 7, sdo: [{index: 0x6081, value: 0}, {index: 0x6081, value: " #value  \
         "}, " more "{index: 0x1010, sub_index: 1, value: 0x65766173}]")

Test(parameters, an_edited_sdo_list_is_written_although_the_stamp_is_the_same)
{
    commission(VARIABLE("3008", "Key", 5, "wo", "0"));
    file_rig_run(STAMPED(1, ""));
    file_rig_run(STAMPED(1, ""));
    cr_assert_str_eq(files.writes, "");
    file_rig_run(STAMPED(2, ""));
    cr_assert_str_eq(files.writes, "5/6081:00=0 5/6081:00=2 5/1020:01=7 5/1020:02=0 "
                                   "5/1010:01=65766173");
    file_rig_run(STAMPED(2, "{index: 0x3008, value: 3}, {index: 0x607A, value: 4}, "));
    cr_assert_str_eq(files.writes, "5/3008:00=3 5/607A:00=4");
}

/* Returns how many values the boot had to change. */
static unsigned assert_commissioned(const char *path)
{
    char network[512];
    snprintf(network, sizeof network, MASTER "a: {node_id: 5, dcf: '%s'}", path);
    file_rig_factory(5, path);
    file_rig_run(network);
    cr_assert(file_rig_runs(5), "%s: %s", path, files.said);
    struct weft_plan *plan;
    cr_assert_eq(weft_plan_open(files.config->buses, &plan, NULL), 0);
    const struct weft_node_plan *node = weft_plan_node(plan, 5);
    for (size_t i = 0; i < node->parameter_count; i++) {
        struct weft_write wanted = node->parameters[i].value;
        struct weft_node *device = files.wire.devices[5]->node;
        size_t size;
        const void *held = weft_node_get_bytes(
            device, weft_dict_find(weft_node_dict(device), wanted.index, wanted.sub), &size);
        /* Bit 30 of a PDO's COB-ID stays as the device has it. */
        bool cob_id = node->parameters[i].use == WEFT_PARAMETER_IN_PDO && wanted.sub == 1 &&
                      !(wanted.index & WEFT_PDO_TO_MAPPING);
        if (node->parameters[i].use <= WEFT_PARAMETER_IN_PDO && wanted.index != 0x1016)
            cr_expect(size == wanted.size && memcmp(held, wanted.data, size - cob_id) == 0,
                      "%s: %04X:%02X", path, wanted.index, wanted.sub);
    }
    weft_plan_close(plan);
    unsigned changes = 0;
    for (const char *at = files.said; (at = strstr(at, "changed from")); at++)
        changes++;
    return changes;
}

#define VENDORS WEFT_SOURCE_DIR "/../shared/eds/"

Test(parameters, every_vendors_dcf_commissions_a_device_from_the_factory)
{
    glob_t found;
    if (glob(VENDORS "*.dcf", 0, NULL, &found) != 0)
        cr_skip_test("the vendors' files are absent");
    size_t tried = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct weft_dict *dict;
        if (weft_dict_load(found.gl_pathv[i], &dict, NULL) == 0) {
            assert_commissioned(found.gl_pathv[i]);
            tried++;
        }
        weft_dict_close(dict);
    }
    globfree(&found);
    cr_assert_geq(tried, 10);
    cr_assert_gt(assert_commissioned(VENDORS "maxon-epos4-50-15.dcf"), 50);
    cr_assert(file_rig_get(5, 0x3001, 1) == 4760 && file_rig_get(5, 0x3001, 2) == 9520);
    cr_assert(file_rig_get(5, 0x2001, 0) == 0 && file_rig_get(5, 0x6076, 0) == 0);
}
