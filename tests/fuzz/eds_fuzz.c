/* An EDS either is refused in words, or makes a node, a plan and a DCF that loads the same again.
 */
#include <stdio.h>

#include <weft/dcf.h>
#include <weft/node.h>
#include <weft/plan.h>

#include "fuzz/fuzz.h"

static void run_node(struct weft_dict *dict)
{
    struct fuzz_core core;
    struct weft_node *node;
    fuzz_core_open(&core);
    if (weft_node_open(core.core, &(struct weft_node_options){.dict = dict, .id = 2}, &node,
                       NULL) == 0) {
        CHECK(weft_node_start(node) == 0);
        weft_node_command(node, WEFT_NMT_START);
        weft_core_run(core.core, &(struct weft_frame){.id = 0x80}, 1, 0);
        fuzz_core_wait(&core, WEFT_SECOND);
        weft_node_close(node);
    }
    weft_core_close(core.core);
}

static void make_plan(struct weft_dict *dict)
{
    struct weft_node_config node = {"node", 2, .dict = dict};
    struct weft_bus_config bus = {.master = {.id = 1}, .nodes = &node, .node_count = 1};
    struct weft_plan *plan;
    if (weft_plan_open(&bus, &plan, NULL) == 0)
        weft_plan_close(plan);
}

static void write_and_load(const struct weft_dict *dict)
{
    const char *path = fuzz_path("again.dcf");
    FILE *file = fopen(path, "w");
    CHECK(file);
    int status = weft_dcf_write(dict, NULL, file, NULL);
    bool small = ftell(file) < WEFT_DICT_MAX_FILE_SIZE;
    fclose(file);
    if (status < 0 || !small)
        return;
    struct weft_dict *again;
    CHECK(weft_dict_load(path, &again, NULL) == 0);
    size_t count;
    const struct weft_entry *entries = weft_dict_entries(dict, &count);
    for (const struct weft_entry *entry = entries; entry < entries + count; entry++) {
        const struct weft_entry *twin = weft_dict_find(again, entry->index, entry->sub);
        CHECK(twin && twin->type == entry->type && twin->access == entry->access);
        CHECK(!entry->size || !entry->initial.present ||
              weft_constant_raw(&twin->initial, 5) == weft_constant_raw(&entry->initial, 5));
    }
    weft_dict_close(again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct weft_error error = {""};
    struct weft_dict *dict;
    if (weft_dict_load(fuzz_file("input.eds", data, size), &dict, &error) < 0) {
        fuzz_check_text(error.message);
        return 0;
    }
    for (size_t i = 0; weft_dict_warning(dict, i); i++)
        fuzz_check_text(weft_dict_warning(dict, i));
    run_node(dict);
    make_plan(dict);
    write_and_load(dict);
    weft_dict_close(dict);
    return 0;
}
