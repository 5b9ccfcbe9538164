/* Other people's EDS and network files, with nothing added but `axis`. */
#include <criterion/criterion.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "support/axis_rig.h"

#define SHARED WEFT_SOURCE_DIR "/../shared/"

static void need_files(void)
{
    if (access(SHARED "eds", R_OK) != 0)
        cr_skip_test(SHARED "eds is absent");
}

TestSuite(vendors, .fini = axis_rig_close);

/* Returns why it has not moved, or "". */
static const char *move(struct weft_axis *axis)
{
    weft_axis_enable(axis);
    const char *why = axis_rig_finish(axis);
    if (*why)
        return why;
    int64_t before = weft_axis_status(axis).counts;
    double unit = strcmp(servos.config->buses[0].nodes[0].name, "x") == 0 ? 1 : 0.001;
    if (weft_axis_move_by(axis, 500 * unit) == 0) {
        why = axis_rig_finish(axis);
        return *why || weft_axis_status(axis).counts == before + 500 ? why : "it is elsewhere";
    }
    cr_assert(weft_axis_jog(axis, -400) == 0 || weft_axis_set_torque(axis, -100) == 0);
    axis_rig_run_ms(3000);
    bool moves = weft_axis_status(axis).counts < before && weft_axis_velocity(axis) < 0;
    weft_axis_halt(axis);
    return *(why = axis_rig_finish(axis)) || moves ? why : "it has not moved";
}

/* Counts a mode as moved or refused. A refusal names an object. */
static void try_mode(const char *path, enum weft_402_mode mode, unsigned *moved)
{
    const char *why =
        axis_rig_try("master: {node_id: 1}\nx: {node_id: 2, dcf: %s, axis: {mode: %s}}", path,
                     weft_mode_name(mode));
    if (why) {
        cr_expect(strstr(why, "the object 60"), "%s: %s", path, why);
    } else {
        why = move(axis_rig_start("x"));
        cr_expect(!*why || strstr(why, "6502 does not list"), "%s, mode %d: %s", path, mode, why);
        *moved += !*why;
    }
    axis_rig_close();
}

Test(vendors, every_drive_moves_in_each_mode_that_it_has_or_is_refused_by_an_object)
{
    need_files();
    glob_t files;
    cr_assert_eq(glob(SHARED "eds/*.[ed][dc][sf]", 0, NULL, &files), 0);
    char unmoved[500] = "";
    for (char **path = files.gl_pathv; *path; path++) {
        struct weft_dict *dict;
        if (weft_dict_load(*path, &dict, NULL))
            continue;
        bool is_drive = weft_dict_find(dict, 0x6040, 0) && weft_dict_find(dict, 0x6041, 0);
        weft_dict_close(dict);
        unsigned moved = 0;
        for (enum weft_402_mode mode = WEFT_MODE_PP; is_drive && mode <= WEFT_MODE_CST; mode++) {
            if (*weft_mode_name(mode) && mode != WEFT_MODE_HM)
                try_mode(*path, mode, &moved);
        }
        if (is_drive && !moved)
            snprintf(unmoved + strlen(unmoved), sizeof unmoved - strlen(unmoved), "%s ",
                     strrchr(*path, '/') + 1);
    }
    globfree(&files);
    /* These map no controlword, or no target, by their EDS. */
    cr_assert_str_eq(unmoved,
                     "animatics-cog.eds faulhaber-cc.eds faulhaber-mclm.eds "
                     "pathos-stepper.eds zltech-zlac8030l.eds ",
                     "%s", unmoved);
}

static void move_channels(const char *file, const char *axes, unsigned count)
{
    need_files();
    cr_assert_null(axis_rig_try(
        "master: {node_id: 1}\nx: {node_id: 2, dcf: " SHARED "eds/%s, axis: %s}", file, axes));
    axis_rig_start("x.0");
    for (unsigned channel = 0; channel < count; channel++) {
        struct weft_axis *axis;
        cr_assert_eq(
            weft_axis_open(servos.cycle, (char[]){'2', '.', (char)('0' + channel), 0}, &axis, NULL),
            0);
        cr_assert_str_eq(move(axis), "");
    }
}

Test(vendors, six_axes_of_one_node_move_each_by_itself)
{
    move_channels("trinamic-tmcm6214.eds", "[&a {mode: csp}, *a, {mode: pv}, *a, {mode: pp}, *a]",
                  6);
    cr_assert(axis_rig_get(0x6064, 0) == 500 && axis_rig_get(0x8864, 0) == 500);
}

Test(vendors, three_axes_share_four_small_pdos_and_an_unsigned_target_takes_a_negative_value)
{
    move_channels("roboteq-v80beta.eds", "[&a {mode: pv}, *a, *a]", 3);
}

Test(vendors, the_network_files_of_ros2_canopen_give_axes_in_its_units)
{
    need_files();
    static const char *const cases[][2] = {{SHARED "networks/cia402/bus.yml", "cia402_device_1"},
                                           {SHARED "networks/robot_control/bus.yml", "joint_1"},
                                           {SHARED "networks/robot_control/bus.yml", "joint_2"}};
    for (size_t i = 0; i < 3; i++) {
        axis_rig_close();
        axis_rig_load(cases[i][0]);
        struct weft_axis *axis = axis_rig_start(cases[i][1]);
        cr_assert_str_eq(move(axis), "");
        cr_assert_float_eq(weft_axis_position(axis), 0.5, 1e-9);
        cr_assert_eq(weft_axis_set_mode(axis, WEFT_MODE_CSP) == 0,
                     (axis_rig_get(0x6502, 0) & 0x80) != 0);
        weft_axis_move_to(axis, -0.25);
        cr_assert_str_eq(axis_rig_finish(axis), "");
        cr_assert_eq(weft_axis_status(axis).counts, -250);
    }
}

/* The EPOS4 says rpm in 60A9, and vl counts in rpm anyway. */
Test(vendors, a_drive_in_rpm_is_sent_no_velocity_in_counts)
{
    need_files();
    static const struct {
        const char *file, *keys;
        bool refused;
    } cases[] = {
        {"maxon-epos4-50-5", "mode: pv, counts_per_unit: 4096}", true},
        {"maxon-epos4-50-5", "mode: pp, counts_per_unit: 4096, speed: 2}", true},
        {"maxon-epos4-50-5", "mode: pp}, sdo: [{index: 0x6081, value: 0}]", true},
        {"nanotec-cl3", "mode: vl, counts_per_unit: 4096}", true},
        {"maxon-epos4-50-5", "mode: pv, counts_per_unit: 4096, velocity_scale: 60}", false},
        {"maxon-epos4-50-5", "mode: pp, counts_per_unit: 4096}", false},
        {"maxon-epos4-50-5", "mode: csp, counts_per_unit: 4096, speed: 2}", false},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++, axis_rig_close()) {
        const char *why = axis_rig_try("master: {node_id: 1}\nx: {node_id: 2, dcf: " SHARED
                                       "eds/%s.eds, axis: {%s}",
                                       cases[i].file, cases[i].keys);
        cr_assert_null(why, "%s", why);
        struct weft_axis *axis = axis_rig_start("x");
        weft_axis_enable(axis);
        why = axis_rig_finish(axis);
        cr_assert(cases[i].refused ? strstr(why, "a velocity_scale") != NULL : !*why, "%zu: %s", i,
                  why);
        cr_assert_leq(axis_rig_get(0x6081, 0), 1000);
    }
}
