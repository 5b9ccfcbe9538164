#include <criterion/criterion.h>
#include <string.h>

#include <weft/plan.h>

#include "support/scratch_network.h"

static struct weft_plan *plan;

static void end(void)
{
    weft_plan_close(plan);
    scratch_network_end();
}

TestSuite(master_dcf, .init = scratch_network_begin, .fini = end);

#define VALUE(name, value) "[" name "]\nDataType=7\nAccessType=rw\nDefaultValue=" value "\n"
#define ARRAY(index, count, values)                                                                \
    "[" index "]\nObjectType=8\nDataType=7\nAccessType=rw\nCompactSubObj=" count "\n[" index       \
    "Value]\n" values "\n"

/* clang-format off */
#define MASTER(cob_id) \
    "[DeviceInfo]\n[DeviceComissioning]\nNodeID=1\nBaudrate=500\n" \
    VALUE("1005", "0x40000080") VALUE("1006", "20000") VALUE("1F80", "0x43") \
    ARRAY("1016", "127", "1=0x00050096") \
    ARRAY("1F81", "127", "5=0x030D\n6=0x00640211") \
    ARRAY("1F85", "127", "5=0x360") \
    ARRAY("1400", "5", "1=" cob_id "\n2=1\n5=90") \
    ARRAY("1600", "1", "1=0x20000110") \
    "[2000]\nObjectType=9\n" \
    "[2000sub1]\nParameterName=axis: Statusword\nDataType=6\nAccessType=rww\nPDOMapping=1\n"
#define REMOTE VALUE("5800", "0x305") ARRAY("5A00", "1", "1=0x60410010")
#define BIN "[1F22]\nObjectType=8\n[1F22sub5]\nDataType=15\nAccessType=ro\nUploadFile=/elsewhere/axis.bin\n"
/* clang-format on */

static const struct weft_node_plan *load(const char *text)
{
    cr_assert_eq(weft_plan_open(scratch_network_load("master.dcf", text)->buses, &plan, NULL), 0);
    return weft_plan_node(plan, 5);
}

Test(master_dcf, it_gives_the_master_and_its_nodes)
{
    const struct weft_bus_config *bus = scratch_network_load("master.dcf", MASTER("0x185"))->buses;
    const struct weft_master_config *master = &bus->master;
    cr_assert(master->id == 1 && master->bit_rate == 500000 && master->sync_period_us == 20000);
    cr_assert(master->start_all_nodes && master->stop_all_nodes && !master->manual_start);
    cr_assert(bus->node_count == 2 && bus->nodes[0].mandatory && !bus->nodes[0].skip_boot);
    cr_assert(bus->nodes[1].id == 6 && bus->nodes[1].skip_boot && bus->nodes[1].skip_reset);
    cr_assert_str_eq(bus->nodes->name, "axis");
}

Test(master_dcf, nodes_are_watched_as_it_says_and_get_no_other_writes)
{
    scratch_network_put("master.bin", "\1\0\0\0\x88\x1F\5\4\0\0\0\7\0\0\0", 15);
    const struct weft_node_plan *node = load(MASTER("0x185"));
    cr_assert(node->identity[WEFT_VENDOR_ID] == 0x360 && node->identity[WEFT_SERIAL_NUMBER] == 7);
    cr_assert(node->timeout_ms == 150 && !node->setting_count && node->config->trust_pdos);
    cr_assert(weft_plan_node(plan, 6)->guard_ms == 100);
    cr_assert(weft_plan_node(plan, 6)->timeout_ms == 200);
}

Test(master_dcf, remote_mappings_name_the_nodes_own_objects)
{
    const struct weft_node_plan *node = load(MASTER("0x1A0") REMOTE);
    cr_assert(node->pdo_count == 1 && node->pdos->index == 0x1802 && node->pdos->cob_id == 0x1A0);
    cr_assert(node->pdos->mapping[0] == 0x60410010 && node->pdos->master_timer_ms == 90);
    cr_assert_str_eq(weft_dict_find(node->config->dict, 0x6041, 0)->name, "Statusword");
}

Test(master_dcf, so_does_a_bin_file_beside_it)
{
    static const char bin[] = "\3\0\0\0"
                              "\x17\x10\0\2\0\0\0\x32\0"
                              "\1\x1A\1\4\0\0\0\x10\0\x41\x60"
                              "\1\x18\1\4\0\0\0\xA0\1\0\0";
    scratch_network_put("axis.bin", bin, sizeof bin - 1);
    const struct weft_node_plan *node = load(MASTER("0x1A0") BIN);
    cr_assert(node->config->write_count == 3 && node->timeout_ms == 150);
    cr_assert(node->pdos->index == 0x1801 && node->pdos->mapping[0] == 0x60410010);
}

Test(master_dcf, without_either_objects_go_by_the_masters_indices)
{
    const struct weft_node_plan *node = load(MASTER("0x285"));
    cr_assert(node->pdos->index == 0x1801 && node->pdos->mapping[0] == 0x20000110);
}

Test(master_dcf, what_cannot_be_known_is_refused)
{
    cr_assert(strstr(scratch_network_refuse("master.dcf", MASTER("0x1A0")), "dcfgen -r"));
    cr_assert(strstr(scratch_network_refuse("master.dcf", MASTER("0x185") BIN), "axis.bin"));
    cr_assert(strstr(scratch_network_refuse("x.eds", "[DeviceInfo]\n" VALUE("1000", "0")),
                     "a device, not a master"));
}

#define HELD(index, value)                                                                         \
    "[" index "]\nObjectType=8\n[" index "sub5]\nDataType=15\nAccessType=ro\n" value "\n"

Test(master_dcf, a_configuration_that_would_not_be_written_is_refused)
{
    static const char *const texts[] = {
        MASTER("0x185") HELD("1F22", "ParameterValue=01000000171000020000003200"),
        MASTER("0x185") HELD("1F20", "UploadFile=axis.dcf"),
    };
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        cr_assert(strstr(scratch_network_refuse("master.dcf", texts[i]), "UploadFile of 1F22"));
    cr_assert_eq(load(MASTER("0x185") HELD("1F22", "DefaultValue=00000000"))->config->write_count,
                 0);
}
