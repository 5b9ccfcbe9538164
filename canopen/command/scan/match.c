#include "match.h"

#include <inttypes.h>
#include <strings.h>

#include <weft/alloc.h>

#include "../command.h"
#include "../output.h"

enum { TRIAL_SYNC_US = 10000 };

/* How well a file suits a device. The last is a match, and FIT_NO_IDENTITY if it has no rival. */
enum fit { FIT_NONE, FIT_NO_PRODUCT, FIT_NO_IDENTITY, FIT_OTHER_TYPE, FIT_PRODUCT };

/* 1018 counts, as it does in a boot. The rest of the file is asked only where that is silent. */
static bool agrees(const struct description *file, const struct device *device, size_t field)
{
    uint32_t actual = device->identity[field];
    return actual == file->identity[field] ||
           (!file->identity[field] && actual == file->listed[field]);
}

static bool is_named_alike(const struct description *file, const struct device *device)
{
    char *name = safe_text(device->name);
    bool alike = device->told_name && *name && !strcasecmp(name, file->device_name);
    weft_free(name);
    return alike;
}

/* Numbers that are 0 or missing tell no products apart, so the name must stand in for them. */
static enum fit fit_of(const struct description *file, const struct device *device)
{
    const uint32_t *actual = device->identity;
    bool is_same = agrees(file, device, WEFT_PRODUCT_CODE);
    bool has_product = file->identity[WEFT_PRODUCT_CODE] || file->listed[WEFT_PRODUCT_CODE];
    bool has_type = !file->identity[WEFT_DEVICE_TYPE] || agrees(file, device, WEFT_DEVICE_TYPE) ||
                    device->id == WEFT_UNCONFIGURED;
    if (!agrees(file, device, WEFT_VENDOR_ID) || (has_product && !is_same))
        return FIT_NONE;
    if ((is_same && (actual[WEFT_VENDOR_ID] || actual[WEFT_PRODUCT_CODE])) ||
        is_named_alike(file, device))
        return has_type ? FIT_PRODUCT : FIT_OTHER_TYPE;
    if (actual[WEFT_VENDOR_ID])
        return has_type ? FIT_NO_PRODUCT : FIT_NONE;
    bool has_answered = device->told[WEFT_DEVICE_TYPE] || device->told[WEFT_VENDOR_ID];
    return has_answered && is_same && agrees(file, device, WEFT_DEVICE_TYPE) && !*device->name
               ? FIT_NO_IDENTITY
               : FIT_NONE;
}

/*
 * Among files that fit alike, the highest rank is taken. CiA 301 gives a revision a major half,
 * which changes with the device's CANopen behaviour, and a minor one. A DCF is one unit's, so it
 * yields to an EDS. An older file lists nothing that the device lacks, so it beats a newer one.
 */
static uint64_t rank_of(const struct description *file, const struct device *device)
{
    uint32_t actual = device->identity[WEFT_REVISION_NUMBER];
    uint32_t described = file->identity[WEFT_REVISION_NUMBER];
    bool is_exact = agrees(file, device, WEFT_REVISION_NUMBER);
    const bool merits[] = {!device->identity[WEFT_PRODUCT_CODE] && is_named_alike(file, device),
                           is_exact || !described,
                           !described || described >> 16 == actual >> 16,
                           !file->is_dcf,
                           is_exact,
                           is_named_alike(file, device),
                           agrees(file, device, WEFT_DEVICE_TYPE),
                           file->is_dcf && agrees(file, device, WEFT_SERIAL_NUMBER),
                           described <= actual};
    uint64_t rank = fit_of(file, device);
    for (size_t i = 0; i < sizeof merits / sizeof *merits; i++)
        rank = rank << 1 | merits[i];
    return rank << 32 | ~(described <= actual ? actual - described : described - actual);
}

struct choice {
    struct description *best;
    const struct description *equal; /* One of those with the same rank. */
    size_t equals;
    size_t candidates; /* Of any rank. */
};

static struct choice choose(struct catalog *catalog, const struct device *device)
{
    struct choice choice = {0};
    uint64_t highest = 0;
    for (size_t i = 0; i < catalog->count; i++) {
        struct description *file = &catalog->files[i];
        if (fit_of(file, device) == FIT_NONE)
            continue;
        uint64_t rank = rank_of(file, device);
        choice.candidates++;
        if (rank > highest) {
            highest = rank;
            choice = (struct choice){.best = file, .candidates = choice.candidates};
        } else if (rank == highest && !choice.equals++) {
            choice.equal = file;
        }
    }
    return choice;
}

static void note_doubts(struct match *match, const struct device *device, struct choice choice)
{
    const struct description *file = choice.best;
    if (fit_of(file, device) == FIT_NO_IDENTITY)
        weft_error_set(&match->note, "%s is taken as the only file that has no identity either",
                       file->name);
    else if (match->other_revision)
        weft_error_set(&match->note,
                       "the revision is 0x%08" PRIX32
                       ", and the nearest file, %s, is for 0x%08" PRIX32,
                       device->identity[WEFT_REVISION_NUMBER], file->name,
                       file->identity[WEFT_REVISION_NUMBER]);
    else if (choice.equals > 1)
        weft_error_set(&match->note, "%s is taken, but %s and %zu more fit as well", file->name,
                       choice.equal->name, choice.equals - 1);
    else if (choice.equals)
        weft_error_set(&match->note, "%s is taken, but %s fits as well", file->name,
                       choice.equal->name);
}

static void note_no_match(struct match *match, const struct device *device)
{
    const uint32_t *actual = device->identity;
    const struct description *near = match->near;
    if (near && fit_of(near, device) == FIT_OTHER_TYPE)
        weft_error_set(&match->note,
                       "%s is for this product, but for device type 0x%08" PRIX32
                       " and not 0x%08" PRIX32,
                       near->name, near->identity[WEFT_DEVICE_TYPE], actual[WEFT_DEVICE_TYPE]);
    else if (device->state == WEFT_STOPPED && !device->told[WEFT_VENDOR_ID])
        weft_error_set(&match->note,
                       "a stopped node answers no SDO; use 'weft nmt BUS NODE preop'");
    else if (!device->told[WEFT_DEVICE_TYPE] && !device->told[WEFT_VENDOR_ID])
        weft_error_set(&match->note, "1000 and 1018 could not be read; the wire may be overloaded");
    else if (!actual[WEFT_VENDOR_ID] && !actual[WEFT_PRODUCT_CODE])
        weft_error_set(&match->note, "there is neither a vendor-ID nor a product code to go by%s%s",
                       near ? "; one file that may suit is " : "", near ? near->name : "");
    else
        weft_error_set(&match->note,
                       "no file is for vendor 0x%08" PRIX32 ", product 0x%08" PRIX32 "%s%s%s",
                       actual[WEFT_VENDOR_ID], actual[WEFT_PRODUCT_CODE], near ? "; " : "",
                       near ? near->name : "", near ? " names no product, and may suit" : "");
}

/* As many of the node's axes as the planner takes, which also knows their first mode. */
static void find_axes(struct match *match, struct weft_node_config node, uint8_t master_id)
{
    struct weft_axis_config axes[WEFT_402_MAX_AXES] = {0};
    struct weft_bus_config bus = {
        .master = {master_id, .sync_period_us = TRIAL_SYNC_US}, .nodes = &node, .node_count = 1};
    node.axes = axes;
    for (uint8_t channel = 0; channel < WEFT_402_MAX_AXES; channel++) {
        struct weft_plan *plan;
        axes[channel].channel = channel;
        node.axis_count = channel + 1U;
        if (weft_plan_open(&bus, &plan, NULL) < 0)
            return;
        match->axis_count = node.axis_count;
        match->mode = weft_plan_node(plan, node.id)->axes->mode;
        weft_plan_close(plan);
    }
}

uint8_t free_master_id(const struct survey *survey)
{
    bool taken[WEFT_UNCONFIGURED + 1] = {false};
    for (size_t i = 0; i < survey->count; i++)
        taken[survey->devices[i].id] = true;
    uint8_t id = taken[1] ? WEFT_MAX_NODE_ID : 1;
    while (taken[id])
        id--;
    return id;
}

static struct description *match_device(struct match *match, const struct device *device,
                                        struct catalog *catalog)
{
    struct choice choice = choose(catalog, device);
    enum fit fit = choice.best ? fit_of(choice.best, device) : FIT_NONE;
    if (fit != FIT_PRODUCT && (fit != FIT_NO_IDENTITY || choice.candidates > 1)) {
        match->near = choice.best;
        note_no_match(match, device);
        return NULL;
    }
    match->file = choice.best;
    match->other_revision = match->file->identity[WEFT_REVISION_NUMBER] &&
                            !agrees(match->file, device, WEFT_REVISION_NUMBER);
    note_doubts(match, device, choice);
    return choice.best;
}

/* A node is written only if the planner takes it beside the others, so that the file loads. */
struct match *match_devices(const struct survey *survey, struct catalog *catalog)
{
    struct match *matches = need(weft_alloc((survey->count + 1) * sizeof *matches));
    struct weft_node_config *nodes = need(weft_alloc((survey->count + 1) * sizeof *nodes));
    struct weft_bus_config bus = {.master.id = free_master_id(survey)};
    struct weft_plan *plan = NULL;
    weft_plan_open(&bus, &plan, NULL);
    need(plan);
    for (size_t i = 0; i < survey->count; i++) {
        const struct device *device = &survey->devices[i];
        struct match *match = &matches[i];
        struct description *file = match_device(match, device, catalog);
        if (device->is_duplicated)
            weft_error_set(&match->note, "two devices have this node-ID");
        if (!file || device->is_duplicated || device->id == WEFT_UNCONFIGURED ||
            (!file->dict && weft_dict_load(file->path, &file->dict, &match->note) < 0))
            continue;
        const struct weft_dict_info *info = weft_dict_info(file->dict);
        match->lacks_modules = info->module_types && !info->modules;
        if (match->lacks_modules && !*match->note.message)
            weft_error_set(&match->note, "%s is modular, so list what is plugged in as `modules`",
                           file->name);
        nodes[i] = (struct weft_node_config){file->name, device->id, file->dict,
                                             .skip_parameters = file->is_dcf};
        match->runs = weft_plan_add(plan, &nodes[i], &match->note) == 0;
        if (match->runs)
            find_axes(match, nodes[i], bus.master.id);
    }
    weft_plan_close(plan);
    weft_free(nodes);
    return matches;
}
