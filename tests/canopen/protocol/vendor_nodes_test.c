/* Nodes made from the files that vendors ship. */
#include <glob.h>
#include <string.h>

#include <criterion/criterion.h>

#include "support/node_rig.h"

#define INVALID 0x80000000U

static bool is_writable(uint16_t index, uint8_t sub)
{
    const struct weft_entry *entry = weft_dict_find(rig.options.dict, index, sub);
    return entry && entry->access != WEFT_RO && entry->access != WEFT_CONST;
}

/* A mapping entry for the first value that a PDO in this direction may carry, or 0. */
static uint32_t first_mappable(bool transmit)
{
    size_t count;
    const struct weft_entry *entries = weft_dict_entries(rig.options.dict, &count);
    for (const struct weft_entry *entry = entries; entry < entries + count; entry++)
        if (entry->index >= 0x2000 && entry->mappable && entry->size &&
            (transmit ? entry->access != WEFT_WO : is_writable(entry->index, entry->sub)))
            return (uint32_t)entry->index << 16 | (uint32_t)entry->sub << 8 | entry->size * 8U;
    return 0;
}

static void write_if_allowed(const char *path, uint16_t index, uint8_t sub, uint32_t value)
{
    weft_abort abort = is_writable(index, sub) ? rig_try(index, sub, value) : 0;
    cr_expect_eq(abort, 0, "%s: %04X:%02X = %08X gives %08X", path, index, sub, value, abort);
}

/* Takes each step that the file allows, and returns whether the PDO has become synchronous. */
static bool remap(const char *path, uint16_t index, uint32_t id)
{
    uint16_t mapping = index + 0x200;
    if (!weft_dict_find(rig.options.dict, index, 1) ||
        !weft_dict_find(rig.options.dict, mapping, 0))
        return false;
    uint32_t value = is_writable(mapping, 1) ? first_mappable(index >= 0x1800) : 0;
    uint32_t cob_id = (uint32_t)rig_get(index, 1);
    uint32_t count = value ? 1 : (uint32_t)rig_get(mapping, 0);
    write_if_allowed(path, index, 1, cob_id | INVALID);
    write_if_allowed(path, index, 2, 1);
    write_if_allowed(path, mapping, 0, 0);
    write_if_allowed(path, mapping, 1, value);
    write_if_allowed(path, mapping, 0, count);
    write_if_allowed(path, index, 1, (cob_id & 0x40000000) | id);
    return count > 0 && is_writable(index, 2);
}

static bool boots_and_remaps(const char *path)
{
    rig_open();
    cr_assert_eq(weft_node_start(rig.node), 0);
    cr_assert_eq(strncmp(wire_sent(&rig.wire), "705#00", 6), 0, "%s", path);
    rig_hear("000#0105");
    rig_hear("080#");
    rig_wait_ms(100);
    cr_assert_eq(weft_node_state(rig.node), WEFT_OPERATIONAL, "%s", path);
    rig_hear("000#8005");
    bool remapped = remap(path, 0x1800, 0x185);
    for (uint16_t i = 0; i < 4; i++) {
        remap(path, 0x1400 + i, 0x205 + 0x100U * i);
        remap(path, 0x1801 + i, 0x186 + i);
    }
    rig_hear("000#0105");
    rig_forget();
    rig_hear("080#");
    cr_expect(!remapped || strstr(wire_sent(&rig.wire), "185#"), "%s", path);
    return remapped;
}

Test(vendor_nodes, each_boots_and_may_be_remapped_as_far_as_its_rights_go)
{
    glob_t files;
    if (glob(WEFT_SOURCE_DIR "/../shared/eds/*.[ed][dc][sf]", 0, NULL, &files) != 0)
        cr_skip_test("the vendors' files are absent");
    size_t booted = 0;
    size_t remapped = 0;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        rig_prepare(NULL, 0);
        weft_dict_close(rig.options.dict);
        rig.options.dict = NULL;
        if (weft_dict_load(files.gl_pathv[i], &rig.options.dict, NULL) == 0) {
            remapped += boots_and_remaps(files.gl_pathv[i]);
            booted++;
        }
        rig_close();
    }
    cr_assert_geq(booted, 56);
    cr_assert_geq(remapped, 40);
    globfree(&files);
}
