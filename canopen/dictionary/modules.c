/* The types of module that a device takes, and which of them is in each slot. */
#include "canopen/dictionary/modules.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A name that a type goes by. */
struct label {
    const char *text;
    const struct weft_module *type; /* NULL if several have the name. */
};

struct catalog {
    struct label *labels; /* In order, each once. */
    size_t count;
};

/* The lowest type above `type` that has any section, or 0. */
static uint16_t next_type(const struct eds *eds, uint16_t type)
{
    uint64_t section = weft__eds_next_section(eds, weft__eds_module_section(type + 1U, 0));
    return section == UINT64_MAX ? 0 : (uint16_t)(section >> MODULE_SHIFT);
}

static void read_types(struct eds *eds)
{
    size_t count = 0;
    for (uint16_t number = 0; (number = next_type(eds, number));)
        count++;
    struct weft_module *type = count ? weft__dict_take(eds->dict, count * sizeof *type) : NULL;
    if (!type)
        return;
    eds->dict->info.module_types = type;
    eds->dict->info.module_type_count = count;
    for (uint16_t number = 0; (number = next_type(eds, number)); type++) {
        struct eds_section info =
            weft__eds_section(eds, weft__eds_module_section(number, SECTION_MODULE_INFO));
        *type =
            (struct weft_module){number, weft__eds_text(eds, weft__eds_key(info, "ProductName")),
                                 weft__eds_text(eds, weft__eds_key(info, "OrderCode"))};
    }
}

static int by_number(const void *a, const void *b)
{
    return ((const struct weft_module *)a)->number - ((const struct weft_module *)b)->number;
}

static const struct weft_module *type_numbered(const struct weft_dict_info *info, int32_t number)
{
    struct weft_module wanted = {.number = (uint16_t)number};
    return number > 0 && info->module_types
               ? bsearch(&wanted, info->module_types, info->module_type_count, sizeof wanted,
                         by_number)
               : NULL;
}

static int by_text(const void *a, const void *b)
{
    return strcasecmp(((const struct label *)a)->text, ((const struct label *)b)->text);
}

static struct catalog catalog_of(struct eds *eds)
{
    const struct weft_dict_info *info = &eds->dict->info;
    size_t count = 2 * info->module_type_count;
    struct label *labels = weft__eds_take(eds, count * sizeof *labels);
    struct catalog catalog = {labels, 0};
    if (!labels)
        return catalog;
    for (size_t i = 0; i < count; i++) {
        const struct weft_module *type = &info->module_types[i / 2];
        labels[i] = (struct label){i % 2 ? type->order_code : type->name, type};
    }
    qsort(labels, count, sizeof *labels, by_text);
    for (size_t i = 0; i < count; i++) {
        struct label *last = catalog.count ? &labels[catalog.count - 1] : NULL;
        if (last && by_text(last, &labels[i]) == 0)
            last->type = last->type == labels[i].type ? last->type : NULL;
        else if (*labels[i].text)
            labels[catalog.count++] = labels[i];
    }
    return catalog;
}

static int find_named(struct eds *eds, const struct module_names *given,
                      const struct weft_module **slots, struct weft_error *error)
{
    const struct weft_dict_info *info = &eds->dict->info;
    struct catalog catalog = catalog_of(eds);
    for (size_t i = 0; catalog.labels && i < given->count; i++) {
        struct label wanted = {.text = given->names[i]};
        slots[i] =
            type_numbered(info, weft__eds_key_number(&(struct eds_key){.name = wanted.text}));
        if (slots[i])
            continue;
        const struct label *label =
            bsearch(&wanted, catalog.labels, catalog.count, sizeof wanted, by_text);
        if (!label || !label->type)
            return WEFT_FAIL(
                error, -EINVAL,
                "%s: %s '%.60s' (slot %zu); `weft eds` lists their numbers and names", info->path,
                label ? "several modules are called" : "there is no module", wanted.text, i + 1);
        slots[i] = label->type;
    }
    return 0;
}

/* A gap or an unknown type would shift the sub-indices of all the modules behind it. */
static int find_connected(struct eds *eds, struct eds_section list,
                          const struct weft_module **slots, size_t *count, struct weft_error *error)
{
    const struct weft_dict_info *info = &eds->dict->info;
    *count = 0;
    for (const struct eds_key *key = list.keys; key < list.keys + list.count; key++) {
        int32_t slot = weft__eds_key_number(key);
        if (slot <= 0)
            continue;
        const struct weft_module *type =
            type_numbered(info, (int32_t)weft__eds_constant(eds, key, WEFT_U16).raw);
        if (!type)
            return WEFT_FAIL(error, -EINVAL,
                             "%s:%u: slot %d has module %.20s, but there is no [M%.20sModuleInfo]",
                             info->path, key->line, slot, key->value, key->value);
        if ((size_t)slot <= list.count)
            slots[slot - 1] = type;
        *count = (size_t)slot > *count ? (size_t)slot : *count;
    }
    for (size_t i = 0; i < *count; i++)
        if (i == list.count || !slots[i])
            return WEFT_FAIL(
                error, -EINVAL,
                "%s:%u: [ConnectedModules] has no slot %zu; number them from 1 without a gap",
                info->path, list.line, i + 1);
    struct weft_constant stated = weft__eds_number(eds, list, "NrOfEntries", WEFT_U16);
    if (stated.present && stated.raw != *count)
        weft__dict_warn(eds->dict, DICT_MODULES, list.line,
                        "NrOfEntries=%u, but %zu modules are listed; those are used",
                        (unsigned)stated.raw, *count);
    return 0;
}

/* Puts the modules `given` in place of those that the file connects. */
static int replace(struct eds *eds, const struct module_names *given, bool *listed,
                   struct weft_error *error)
{
    struct weft_dict_info *info = &eds->dict->info;
    if (given->count > WEFT_DICT_MAX_MODULES)
        return WEFT_FAIL(error, -EFBIG, "%s: more than the limit of %d modules", info->path,
                         WEFT_DICT_MAX_MODULES);
    size_t size = given->count * sizeof(const struct weft_module *);
    const struct weft_module **slots = weft__dict_take(eds->dict, size);
    int result = slots ? find_named(eds, given, slots, error) : 0;
    if (!slots || result < 0 || eds->dict->status ||
        (*listed && info->module_count == given->count && !memcmp(slots, info->modules, size)))
        return result;
    if (*listed && weft__modules_are_written_out(eds))
        return WEFT_FAIL(error, -EINVAL,
                         "%s:%u: the file has the objects of other modules; name the same, or "
                         "use the device's EDS",
                         info->path, weft__eds_section(eds, SECTION_MODULES).line);
    *listed = false;
    info->modules = slots;
    info->module_count = given->count;
    return 0;
}

/* Without descriptions of modules, there is nothing to put into slots. */
static int read_without_types(struct eds *eds, const struct module_names *given,
                              struct weft_error *error)
{
    if (given && given->count && !eds->dict->status)
        return WEFT_FAIL(
            error, -EINVAL, "%s: %s", eds->dict->info.path,
            eds->is_xml
                ? "modules cannot be added to an XDD, whose moduleManagement is not read; use the "
                  "vendor's modular EDS"
                : "no section such as [M1ModuleInfo] describes a module, so none can be added");
    for (uint32_t id = SECTION_MODULES; id <= SECTION_MODULE_TYPES; id++) {
        struct eds_section list = weft__eds_section(eds, id);
        if (!weft__eds_number(eds, list, "NrOfEntries", WEFT_U16).raw)
            continue;
        eds->dict->info.lacks_modules = true;
        weft__dict_warn(eds->dict, DICT_MODULES, list.line,
                        "no section such as [M1ModuleInfo] describes these modules, so their "
                        "objects are left out");
    }
    return 0;
}

int weft__modules_read(struct eds *eds, const struct module_names *given, struct weft_error *error)
{
    struct weft_dict_info *info = &eds->dict->info;
    read_types(eds);
    if (!info->module_types)
        return read_without_types(eds, given, error);
    struct eds_section list = weft__eds_section(eds, SECTION_MODULES);
    bool listed = list.line;
    int result = 0;
    if (listed) {
        const struct weft_module **slots =
            weft__dict_take(eds->dict, list.count * sizeof(const struct weft_module *));
        result = slots ? find_connected(eds, list, slots, &info->module_count, error) : 0;
        info->modules = slots;
    }
    if (result == 0 && given)
        result = replace(eds, given, &listed, error);
    if (result < 0 || eds->dict->status)
        return result;
    if (info->modules)
        return weft__modules_add_objects(eds, listed, error);
    info->lacks_modules = true;
    weft__dict_warn(eds->dict, DICT_MODULES, weft__eds_section(eds, SECTION_MODULE_TYPES).line,
                    "the device takes modules, but none are named, so their objects are left out; "
                    "list them in the node's `modules`, or with `weft eds --modules`");
    return 0;
}
