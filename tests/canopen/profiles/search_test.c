/* Finding axes by name among many buses. The loop never runs, so a search runs what it waits for.
 */
#include <criterion/criterion.h>
#include <stdio.h>

#include <weft/axis.h>
#include <weft/network.h>

#include "support/axis_rig.h"

enum { BUSES = 40, NODES = 5, NAME_SIZE = 16 };

static struct line {
    char name[NAME_SIZE], group[NAME_SIZE];
    char node_names[NODES][NAME_SIZE], axis_names[NODES][NAME_SIZE];
    struct weft_axis_config axes[NODES];
    struct weft_node_config nodes[NODES];
    struct weft_task marker;
} lines[BUSES];
static struct weft_bus_config buses[BUSES];
static const struct weft_config config = {.buses = buses, .bus_count = BUSES};
static struct weft_dict *dict;
static struct weft_loop *loop;
static struct weft_network *network;
static struct weft_cycle *cycle;
static unsigned entered;

static void describe(unsigned bus)
{
    struct line *line = &lines[bus];
    snprintf(line->name, NAME_SIZE, "line%u", bus);
    snprintf(line->group, NAME_SIZE, "pair%u", bus / 2);
    for (unsigned i = 0; i < NODES; i++) {
        snprintf(line->node_names[i], NAME_SIZE, "servo%u", bus * NODES + i);
        snprintf(line->axis_names[i], NAME_SIZE, "belt%u", bus * NODES + i);
        line->axes[i] =
            (struct weft_axis_config){line->axis_names[i], .group = i ? NULL : line->group};
        line->nodes[i] = (struct weft_node_config){line->node_names[i], (uint8_t)(i + 2), dict,
                                                   .axes = &line->axes[i], .axis_count = 1};
    }
    buses[bus] = (struct weft_bus_config){line->name, .master = {1, .sync_period_us = 10000},
                                          .nodes = line->nodes, .node_count = NODES};
}

static void set_up(void)
{
    cr_assert_eq(weft_dict_load(SERVO, &dict, NULL), 0);
    for (unsigned bus = 0; bus < BUSES; bus++)
        describe(bus);
    cr_assert_eq(weft_loop_open(NULL, &loop, NULL), 0);
    struct weft_network_options options = {&config, .simulate = true};
    cr_assert_eq(weft_network_open(loop, &options, &network, NULL), 0);
    cr_assert_eq(weft_cycle_open(network, NULL, &cycle, NULL), 0);
}

static void tear_down(void)
{
    weft_network_close(network);
    weft_loop_close(loop);
    weft_dict_close(dict);
}

TestSuite(search, .init = set_up, .fini = tear_down);

static void count_entry(struct weft_task *task)
{
    (void)task;
    entered++;
}

static struct weft_strand *strand_of(const struct line *line)
{
    return weft_bus_strand(weft_network_bus(network, line->name), 0);
}

static void mark_strands(void)
{
    for (struct line *line = lines; line < lines + BUSES; line++) {
        line->marker = (struct weft_task){.run = count_entry};
        weft_strand_post(strand_of(line), &line->marker);
    }
}

static const char *open_axis(const char *name)
{
    struct weft_axis *axis;
    struct weft_error error;
    cr_assert_eq(weft_axis_open(cycle, name, &axis, &error), 0, "%s", error.message);
    return weft_axis_name(axis);
}

Test(search, it_waits_only_for_the_buses_that_have_the_name)
{
    mark_strands();
    cr_assert_str_eq(open_axis("belt51"), "belt51");
    cr_assert_str_eq(open_axis("servo52.0"), "belt52");
    cr_assert_str_eq(open_axis("line10:belt53"), "belt53");
    cr_assert_eq(entered, 1);
    struct weft_group *group;
    cr_assert_eq(weft_group_open(cycle, (const char *[]){"pair3", "belt101"}, 2, &group, NULL), 0);
    cr_assert_str_eq(weft_axis_name(weft_group_axis(group, 1)), "belt35");
    cr_assert_eq(entered, 4);
}

Test(search, it_finds_a_node_that_is_added_later_by_names_with_dots)
{
    static const struct weft_axis_config axis = {.name = "wrist.2"};
    static struct weft_node_config node = {"m.1", 99, .axes = &axis, .axis_count = 1};
    node.dict = dict;
    cr_assert_eq(weft_master_add(weft_network_master(network, "line7"), &node, NULL), 0);
    static const char *const names[] = {"wrist.2", "99", "99.0", "m.1", "line7:m.1.0", "line7:99"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        cr_assert_str_eq(open_axis(names[i]), axis.name);
}
