#include <criterion/criterion.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include <weft/plan.h>

#include "support/scratch_network.h"

static struct weft_plan *plan;

static void end(void)
{
    weft_plan_close(plan);
    scratch_network_end();
}

TestSuite(plan, .init = scratch_network_begin, .fini = end);

#define MASTER "master: {node_id: 1, sync_period: 10000, heartbeat_producer: 100}\n"
#define WATCHED "dcf: drive.eds, heartbeat_producer: 50, heartbeat_consumer: true"
#define NODE(keys) MASTER "a: {node_id: 2, " WATCHED ", " keys "}\n"
#define ENTRY(name, type, access, value)                                                           \
    "[" name "]\nDataType=" #type "\nAccessType=" access "\nDefaultValue=" value "\nPDOMapping="   \
    "1\n"
#define TPDO(n, access, cob_id, word)                                                              \
    "[180" n "]\nObjectType=9\n" ENTRY("180" n "sub1", 7, access, cob_id)                          \
        ENTRY("180" n "sub2", 5, "rw", "255") "[1A0" n "]\nObjectType=9\n" ENTRY(                  \
            "1A0" n "sub0", 5, "rw", "1") ENTRY("1A0" n "sub1", 7, "rw", word)
#define RPDO(n, transmission, cob_id)                                                              \
    "[140" n "]\nObjectType=9\n" ENTRY("140" n "sub1", 7, "rw", cob_id)                            \
        ENTRY("140" n "sub2", 5, "rw", transmission) "[160" n "]\nObjectType=9\n" ENTRY(           \
            "160" n "sub0", 5, "rw", "1") ENTRY("160" n "sub1", 7, "rw", "0x20010010")
#define DEVICE "[DeviceInfo]\n" ENTRY("1000", 7, "ro", "0") ENTRY("2000", 6, "ro", "0")

static void put_eds(const char *text)
{
    scratch_network_put("x.eds", text, strlen(text));
}

static const struct weft_node_plan *open_plan(const char *text)
{
    weft_plan_close(plan);
    cr_assert_eq(weft_plan_open(scratch_network_load("n.yml", text)->buses, &plan, NULL), 0);
    return weft_plan_node(plan, 2);
}

static const struct weft_pdo_plan *pdo(uint8_t node_id, uint16_t index)
{
    const struct weft_node_plan *node = weft_plan_node(plan, node_id);
    for (size_t i = 0; i < node->pdo_count; i++)
        if (node->pdos[i].index == index)
            return &node->pdos[i];
    return NULL;
}

static bool warns(const char *words)
{
    for (size_t i = 0; weft_plan_warning(plan, i); i++)
        if (strstr(weft_plan_warning(plan, i), words))
            return true;
    return false;
}

static void is_refused(const char *text, const char *cause)
{
    const char *message = scratch_network_refuse("n.yml", text);
    cr_assert(strstr(message, cause), "%s", message);
}

Test(plan, identity_comes_from_the_eds_unless_it_is_given)
{
    const uint32_t *identity = open_plan(NODE("revision_number: 0, serial_number: 77"))->identity;
    const uint32_t expected[] = {0x20192, 0x57454654, 0x402, 0, 77};
    cr_assert_arr_eq(identity, expected, sizeof expected);
}

Test(plan, heartbeats_go_both_ways)
{
    const struct weft_node_plan *node = open_plan(NODE("heartbeat_multiplier: 1.5"));
    cr_assert(node->timeout_ms == 75 && !node->guard_ms && node->setting_count == 2);
    cr_assert(node->settings[0].index == 0x1016 && node->settings[0].sub == 1);
    cr_assert_arr_eq(node->settings[0].data, "\x2C\1\1\0", 4);
    cr_assert(node->settings[1].index == 0x1017 && node->settings[1].data[0] == 50);
    cr_assert_null(weft_plan_warning(plan, 0));
}

#define CONSUMER(sub, value) "{index: 0x1016, sub_index: " #sub ", value: " #value "}"

Test(plan, the_master_is_not_watched_through_an_entry_that_is_overwritten)
{
    const struct weft_node_plan *node = open_plan(NODE("sdo: [" CONSUMER(1, 0) "]"));
    cr_assert(node->settings[0].index == 0x1016 && node->settings[0].sub == 2);
    cr_assert_null(weft_plan_warning(plan, 0));
    node = open_plan(NODE("sdo: [" CONSUMER(1, 0) ", " CONSUMER(2, 0) "]"));
    cr_assert(node->setting_count == 1 && warns("does not monitor the master"));
    node = open_plan(NODE("sdo: [" CONSUMER(1, 0x10000) "]"));
    cr_assert(node->setting_count == 1 && warns("does not monitor the master"));
    cr_assert(warns("heartbeat_consumer needs a free entry in 1016"));
}

Test(plan, the_master_is_not_watched_through_an_entry_that_is_fixed_at_no_time)
{
    put_eds(DEVICE "[1016]\nObjectType=8\n" ENTRY("1016sub1", 7, "ro", "0x10000"));
    open_plan(MASTER "a: {node_id: 2, dcf: x.eds, heartbeat_consumer: true}\n");
    cr_assert(warns("heartbeat_consumer needs a free entry in 1016"));
}

Test(plan, guarding_counts_as_monitoring_both_ways)
{
    const struct weft_node_plan *node =
        open_plan(MASTER "a: {node_id: 2, dcf: drive.eds, guard_time: 40, life_time_factor: 2}");
    cr_assert(node->guard_ms == 40 && node->timeout_ms == 120 && node->setting_count == 2);
    cr_assert_null(weft_plan_warning(plan, 0));
}

Test(plan, a_node_with_outputs_and_no_1017_is_guarded_or_else_pointed_to_guarding)
{
    put_eds(DEVICE ENTRY("2001", 6, "rw", "0") ENTRY("1400sub1", 7, "rw", "$NODEID+0x200")
                ENTRY("1600sub0", 5, "rw", "1") ENTRY("1600sub1", 7, "rw", "0x20010010"));
    const struct weft_node_plan *node = open_plan(MASTER "a: {node_id: 2, dcf: x.eds}\n");
    cr_assert(node->unasked_heartbeat_ms == 0 && node->unasked_guard_ms == 300);
    open_plan(MASTER "a: {node_id: 2, dcf: x.eds, heartbeat_consumer: false}\n");
    cr_assert(warns("set its guard_time"));
}

Test(plan, like_nodes_share_their_warnings)
{
    open_plan(MASTER "a: {node_id: '2-33,40', dcf: drive.eds, heartbeat_consumer: false}\n");
    cr_assert(warns("n.yml:2: nodes 2-33, 40: has outputs but does not monitor the master"));
    cr_assert(warns("nodes 2-33, 40: has outputs but is not monitored"));
    cr_assert(warns("do not fit") == false && !weft_plan_warning(plan, 2));
    weft_plan_remove(plan, 3);
    cr_assert(warns("nodes 2, 4-33, 40: "));
}

Test(plan, the_load_counts_every_periodic_frame_with_its_stuff_bits)
{
    open_plan(
        NODE("tpdo: {1: {transmission: 2}, 2: {event_timer: 5, mapping: [{index: 0x6061}]}}"));
    double bits = 55 * 100 + 65 * 10 + 65 * 20 + 115 * 100 + 115 * 50 + 65 * 200;
    cr_assert_float_eq(weft_plan_bus_load(plan), bits / 1e6, 1e-9);
    open_plan(MASTER "a: {node_id: 2-45, " WATCHED "}\n");
    cr_assert(warns("take up to 10175 us at 1000 kbit/s and do not fit sync_period"));
}

static double bits_per_second(const char *file)
{
    open_plan(file);
    return weft_plan_bus_load(plan) * 1e6;
}

Test(plan, the_load_counts_an_event_driven_output_in_every_cycle_within_its_inhibit_time)
{
    double without = bits_per_second(NODE("rpdo: {1: {enabled: false}}"));
    cr_assert_float_eq(bits_per_second(NODE("rpdo: {1: {transmission: 255}}")) - without, 115 * 100,
                       0.1);
    cr_assert_float_eq(bits_per_second(NODE("rpdo: {1: {transmission: 255, inhibit_time: 500}}")) -
                           without,
                       115 * 20, 0.1);
}

Test(plan, the_load_counts_an_output_of_the_eds_that_is_set_along_with_a_synchronous_one)
{
    put_eds(DEVICE ENTRY("2001", 6, "rww", "0") RPDO("0", "1", "0x202"));
    double alone = bits_per_second(MASTER "a: {node_id: 2, dcf: x.eds}\n");
    put_eds(DEVICE ENTRY("2001", 6, "rww", "0") RPDO("0", "1", "0x202") RPDO("1", "255", "0x302"));
    cr_assert_float_eq(bits_per_second(MASTER "a: {node_id: 2, dcf: x.eds}\n") - alone, 75 * 100,
                       0.1);
}

Test(plan, auto_changes_only_the_identifier_and_the_valid_bit)
{
    put_eds(DEVICE TPDO("0", "rw", "0xC0000123", "0x20000010")
                TPDO("4", "rw", "0x80000000", "0x20000010"));
    open_plan(MASTER "a: {node_id: 2-3, dcf: x.eds, tpdo: {1: {cob_id: auto}, 5: {cob_id: auto}}}\n"
                     "b: {node_id: 4, dcf: x.eds, tpdo: {1: {cob_id: 0x680}}}\n");
    cr_assert(pdo(2, 0x1800)->cob_id == 0x40000182 && pdo(2, 0x1800)->cob_id_mask == 0xBFFFFFFF);
    cr_assert(pdo(2, 0x1804)->cob_id == 0x681 && pdo(3, 0x1804)->cob_id == 0x682);
    cr_assert(pdo(4, 0x1800)->cob_id_mask == 0xBFFFFFFF && !pdo(4, 0x1804));
    is_refused(MASTER "a: {node_id: 2-127, dcf: x.eds, tpdo: {5: {cob_id: auto}}}\n", "used up");
}

Test(plan, timers_go_to_the_side_that_their_names_say)
{
    open_plan(NODE("tpdo: {1: {event_timer: 1, event_deadline: 2, inhibit_time: 3}},"
                   "rpdo: {1: {event_timer: 4, event_deadline: 5, inhibit_time: 6}}"));
    const struct weft_pdo_plan *input = pdo(2, 0x1800);
    const struct weft_pdo_plan *output = pdo(2, 0x1400);
    cr_assert(input->timer_ms.value == 1 && input->master_timer_ms == 2);
    cr_assert(input->inhibit_100us.value == 3 && !output->inhibit_100us.set);
    cr_assert(output->timer_ms.value == 5 && output->master_timer_ms == 4);
    cr_assert_eq(output->master_inhibit_100us, 6);
}

Test(plan, what_sdo_writes_is_part_of_the_plan)
{
    const struct weft_node_plan *node =
        open_plan(NODE("sdo: [{index: 0x1A00, value: 0}, {index: 0x1A00, sub_index: 1, value: "
                       "0x606C0020}, {index: 0x1A00, value: 1}, {index: 0x1017, value: 200}]"));
    cr_assert(pdo(2, 0x1800)->mapping_count == 1 && pdo(2, 0x1800)->mapping[0] == 0x606C0020);
    cr_assert_eq(node->timeout_ms, 600);
}

Test(plan, mistakes_are_caught)
{
    is_refused(NODE("tpdo: {1: {mapping: [{index: 0x6064}, {index: 0x606C}, {index: 0x6061}]}}"),
               "72 bits are mapped");
    is_refused(NODE("tpdo: {1: {mapping: [{index: 0x1017}]}}"), "PDOMapping=0");
    is_refused(NODE("tpdo: {1: {mapping: [{index: 0x2000}]}}"), "string");
    is_refused(NODE("tpdo: {1: {mapping: [{index: 0x6042}]}}"), "6042:00 is not in");
    is_refused(NODE("rpdo: {1: {mapping: [{index: 0x6041}]}}"), "read-only");
    is_refused(NODE("rpdo: {1: {transmission: 252}}"), "reserved");
    is_refused(NODE("tpdo: {1: {cob_id: 0x602}}"), "restricted");
    is_refused(NODE("tpdo: {1: {cob_id: 0}}"), "NMT");
    is_refused(NODE("tpdo: {1: {cob_id: 0x1234}}"), "more than 11 bits");
    is_refused(NODE("tpdo: {1: {cob_id: 0x80}}"), "SYNC");
    is_refused(NODE("tpdo: {1: {cob_id: 0x82}}"), "EMCY of node 2");
    is_refused(MASTER "a: {node_id: 2-3, " WATCHED ", tpdo: {1: {cob_id: 0x20001234}}}\n",
               "node 3 (a), TPDO 1: two transmitters on identifier 0x1234");
    is_refused("master: {node_id: 1, heartbeat_producer: 30000}\na: {node_id: 2, " WATCHED "}\n",
               "within 65535");
    is_refused("master: {heartbeat_producer: 100}\n", "needs a node_id");
}

Test(plan, a_faulty_default_is_left_unused_with_a_warning)
{
    put_eds(DEVICE TPDO("0", "rw", "0x181", "0x20010010") TPDO("4", "rw", "0x280", "0x20000010")
                TPDO("5", "rw", "0x180", "0x20000010"));
    open_plan(MASTER "a: {node_id: 2, dcf: x.eds}\n"
                     "b: {node_id: 3, " WATCHED ", tpdo: {1: {cob_id: 0x280}}}\n");
    cr_assert(!pdo(2, 0x1800) && warns("TPDO 1: left unused: cannot map 2001:00"));
    cr_assert(pdo(2, 0x1804)->cob_id >> 31 && warns("TPDO 5: left unused"));
    cr_assert(pdo(2, 0x1805)->cob_id >> 31 && warns("restricted"));
    cr_assert_eq(pdo(3, 0x1800)->cob_id, 0x280);
    is_refused(MASTER "a: {node_id: 2, dcf: x.eds, tpdo: {1: {}}}\n", "cannot map 2001:00");
}

#define RPDO_OF(word)                                                                              \
    DEVICE ENTRY("1017", 6, "rw", "0") ENTRY("2001", 8, "rw", "0") ENTRY(                          \
        "2002", 6, "rw", "0") "[1400]\nObjectType=9\n" ENTRY("1400sub1", 7, "rw", "0x202")         \
        ENTRY("1400sub2", 5, "rw", "255") "[1600]\nObjectType=9\n" ENTRY("1600sub0", 5, "rw", "1") \
            ENTRY("1600sub1", 7, "rw", word)

Test(plan, a_mapping_that_a_node_would_refuse_is_a_mistake)
{
    static const char file[] = MASTER "a: {node_id: 2, dcf: x.eds, rpdo: {1: {}}}\n";
    put_eds(RPDO_OF("0x10170010"));
    is_refused(file, "cannot map 1017:00, which is a communication object");
    put_eds(RPDO_OF("0x20010010"));
    is_refused(file, "cannot map 2001:00, which has another length");
    put_eds(RPDO_OF("0x20020008"));
    open_plan(file);
    cr_assert_eq(pdo(2, 0x1400)->mapping_count, 1);
}

Test(plan, rpdos_of_several_nodes_may_be_given_one_identifier)
{
    open_plan(MASTER "a: {node_id: 2-4, " WATCHED
                     ", rpdo: {1: {cob_id: 0x300, transmission: 1}}}\n");
    cr_assert(!pdo(2, 0x1400)->shares_with && pdo(3, 0x1400)->shares_with &&
              pdo(4, 0x1400)->shares_with);
    cr_assert(strstr(weft_plan_warning(plan, 0), "shares identifier 0x300"));
    is_refused(NODE("rpdo: {1: {cob_id: 0x300}, 2: {cob_id: 0x300, mapping: [Controlword]}}"),
               "two transmitters");
}

Test(plan, a_collision_that_cannot_be_switched_off_is_a_mistake)
{
    put_eds(DEVICE TPDO("4", "ro", "0x181", "0x20000010"));
    is_refused(MASTER "a: {node_id: 2-3, dcf: x.eds}\n", "two transmitters on identifier 0x181");
}

Test(plan, there_is_one_sync_producer)
{
    put_eds(DEVICE ENTRY("1005", 7, "rw", "0x40000080") ENTRY("1006", 7, "rw", "1000"));
    const struct weft_node_plan *node = open_plan(MASTER "a: {node_id: 2, dcf: x.eds}\n");
    cr_assert(node->setting_count == 1 && warns("second SYNC producer"));
    cr_assert_arr_eq(node->settings->data, "\x80\0\0\0", 4);
    cr_assert_eq(open_plan("master: {}\na: {node_id: 2, dcf: x.eds}\n")->setting_count, 0);
    is_refused(MASTER "a: {node_id: 2, dcf: x.eds, boot: false}\n", "produces SYNC too");
}

Test(plan, a_node_that_is_not_booted_is_received_but_not_written_to)
{
    const struct weft_node_plan *node =
        open_plan(NODE("boot: false, tpdo: {1: {cob_id: 0x1A0}}, rpdo: {1: {enabled: false}}"));
    cr_assert(!node->setting_count && node->pdo_count == 1 && node->pdos->cob_id == 0x1A0);
    cr_assert_eq(node->timeout_ms, 150);
}

Test(plan, a_refused_node_leaves_the_plan_as_it_was)
{
    struct weft_pdo_config tpdo = {.number = 1, .cob_id = WEFT_SET(0x182)};
    struct weft_node_config extra = {
        .id = 3, .dict = open_plan(NODE(""))->config->dict, .tpdos = &tpdo, .tpdo_count = 1};
    double load = weft_plan_bus_load(plan);
    struct weft_error error;
    cr_assert_eq(weft_plan_add(plan, &extra, &error), -EINVAL);
    cr_assert(strstr(error.message, "node 3, TPDO 1: two transmitters"), "%s", error.message);
    cr_assert(!weft_plan_node(plan, 3) && !weft_plan_warning(plan, 0));
    cr_assert_eq(weft_plan_bus_load(plan), load);

    weft_plan_remove(plan, 2);
    cr_assert_eq(weft_plan_add(plan, &extra, &error), 0);
    cr_assert_eq(weft_plan_add(plan, &extra, &error), -EINVAL);
    cr_assert_eq(pdo(3, 0x1800)->cob_id, 0x182);
}

Test(plan, a_value_that_the_node_id_takes_past_its_type_is_not_written)
{
    static const char *const values[] = {"ParameterValue=$NODEID+0xFD\n", "ParameterValue=0xFE\n"};
    for (size_t i = 0; i < 2; i++) {
        char text[512];
        snprintf(text, sizeof text,
                 DEVICE "[DeviceComissioning]\nNodeID=1\n" ENTRY(
                     "2001", 5, "rw", "$NODEID+0xFD") "ParameterName=Limit\n%s",
                 values[i]);
        put_eds(text);
        const struct weft_node_plan *node = open_plan(MASTER "a: {node_id: 2, dcf: x.eds}\n");
        cr_assert_eq(*(const uint8_t *)node->parameters[0].value.data, 0xFF);
        const char *why = scratch_network_refuse("m.yml", MASTER "a: {node_id: 3, dcf: x.eds}\n");
        cr_assert(strstr(why, "2001:00 does not fit UNSIGNED8"), "%s", why);
    }
}
