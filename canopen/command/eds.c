/* `weft eds`: what an EDS, DCF, XDD or XDC describes. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <weft/alloc.h>
#include <weft/dcf.h>

#include "command.h"
#include "file.h"
#include "output.h"

struct report {
    const struct weft_dict *dict;
    uint8_t node_id; /* 0 if it is not known. */
};

static json_t *json_constant(enum weft_type type, const struct weft_constant *constant,
                             uint8_t node_id)
{
    if (!weft_constant_applies(constant, type, node_id))
        return json_null();
    if (weft_type_info(type)->kind == WEFT_BYTES)
        return json_value(type, constant->bytes, constant->size);
    return json_raw(type, weft_constant_raw(constant, node_id));
}

static json_t *json_entry(const struct weft_entry *entry, uint8_t node_id)
{
    return need(
        json_pack("{si si ss ss ss so so so so sb sb}", "index", entry->index, "sub", entry->sub,
                  "name", entry->name, "type", weft_type_info(entry->type)->name, "access",
                  weft_access_name(entry->access), "default",
                  json_constant(entry->type, &entry->default_value, node_id), "value",
                  json_constant(entry->type, &entry->value, node_id), "low",
                  json_constant(entry->type, &entry->low, node_id), "high",
                  json_constant(entry->type, &entry->high, node_id), "mappable", entry->mappable,
                  "uses_node_id", entry->default_value.plus_node_id || entry->value.plus_node_id));
}

static json_t *json_module_types(const struct weft_dict_info *info)
{
    json_t *list = need(json_array());
    for (size_t i = 0; i < info->module_type_count; i++) {
        const struct weft_module *type = &info->module_types[i];
        append_json(list, need(json_pack("{si ss ss}", "number", type->number, "name", type->name,
                                         "order_code", type->order_code)));
    }
    return list;
}

static json_t *json_modules(const struct weft_dict_info *info)
{
    json_t *list = info->modules ? need(json_array()) : json_null();
    for (size_t i = 0; info->modules && i < info->module_count; i++)
        append_json(list, need(json_integer(info->modules[i]->number)));
    return list;
}

static void print_as_json(const struct report *report)
{
    const struct weft_dict_info *info = weft_dict_info(report->dict);
    json_t *warnings = need(json_array());
    for (size_t i = 0; weft_dict_warning(report->dict, i); i++)
        append_json(warnings, json_text(weft_dict_warning(report->dict, i)));
    size_t count;
    const struct weft_entry *entries = weft_dict_entries(report->dict, &count);
    json_t *list = need(json_array());
    for (size_t i = 0; i < count; i++)
        if (!entries[i].implied)
            append_json(list, json_entry(&entries[i], report->node_id));
    size_t objects;
    weft_dict_objects(report->dict, &objects);
    print_json(json_pack("{so so so ss ss so sI so so so so}", "vendor_id",
                         json_constant(WEFT_U32, &info->vendor_id, 0), "product_code",
                         json_constant(WEFT_U32, &info->product_code, 0), "revision_number",
                         json_constant(WEFT_U32, &info->revision_number, 0), "vendor_name",
                         info->vendor_name, "product_name", info->product_name, "node_id",
                         report->node_id ? json_integer(report->node_id) : json_null(), "objects",
                         (json_int_t)objects, "module_types", json_module_types(info), "modules",
                         json_modules(info), "warnings", warnings, "entries", list));
}

static void print_identity(const char *label, const struct weft_constant *number, const char *name)
{
    printf("%-13s", label);
    if (number->present)
        printf("0x%08" PRIX64, number->raw);
    else
        fputs(*name ? "-         " : "-", stdout);
    printf("%s%s\n", *name ? "  " : "", name);
}

static void print_summary(const struct report *report)
{
    const struct weft_dict_info *info = weft_dict_info(report->dict);
    print_identity("Vendor", &info->vendor_id, info->vendor_name);
    print_identity("Product", &info->product_code, info->product_name);
    print_identity("Revision", &info->revision_number, "");
    const struct weft_entry *type = weft_dict_find(report->dict, WEFT_INDEX_DEVICE_TYPE, 0);
    if (type && type->size && type->initial.present) {
        char profile[sizeof "CiA 65535"] = "";
        if ((uint16_t)type->initial.raw)
            snprintf(profile, sizeof profile, "CiA %u", (uint16_t)type->initial.raw);
        print_identity("Device type", &type->initial, profile);
    }
    fputs("Bit rates   ", stdout);
    for (size_t i = 0; i < sizeof info->bit_rates / sizeof *info->bit_rates && info->bit_rates[i];
         i++)
        printf(" %" PRIu32, info->bit_rates[i] / 1000);
    puts(*info->bit_rates ? " kbit/s" : " -");
    printf("LSS          %s\n", info->lss_supported ? "yes" : "no");
    if (report->node_id)
        printf("Node-ID      %u%s%s\n", report->node_id, *info->node_name ? "  " : "",
               info->node_name);
    if (info->bit_rate)
        printf("Bit rate     %" PRIu32 " kbit/s\n", info->bit_rate / 1000);
    size_t objects;
    size_t count;
    weft_dict_objects(report->dict, &objects);
    const struct weft_entry *entries = weft_dict_entries(report->dict, &count);
    for (size_t left = count; left; left--)
        count -= entries[left - 1].implied;
    printf("Objects      %zu, with %zu entries\n", objects, count);
}

static void print_module(const char *label, size_t number, const struct weft_module *type)
{
    printf("%-6s %-4zu  %s%s%s\n", label, number, type->name, *type->order_code ? "  " : "",
           type->order_code);
}

static void print_modules(const struct weft_dict_info *info)
{
    fputs(info->module_type_count ? "\n" : "", stdout);
    for (size_t i = 0; i < info->module_type_count; i++)
        print_module("Module", info->module_types[i].number, &info->module_types[i]);
    fputs(info->module_count ? "\n" : "", stdout);
    for (size_t i = 0; i < info->module_count; i++)
        print_module("Slot", i + 1, info->modules[i]);
}

static const struct weft_constant *initial_number(const struct report *report, unsigned index,
                                                  unsigned sub)
{
    static const struct weft_constant absent;
    const struct weft_entry *entry = weft_dict_find(report->dict, (uint16_t)index, (uint8_t)sub);
    return entry && entry->size ? &entry->initial : &absent;
}

static void print_hex(const struct report *report, const struct weft_constant *constant,
                      uint64_t mask)
{
    printf("%s0x%" PRIX64, constant->plus_node_id && !report->node_id ? "$NODEID+" : "",
           weft_constant_raw(constant, report->node_id) & mask);
}

static void print_transmission(unsigned type)
{
    if (type == WEFT_PDO_SYNC_ACYCLIC)
        fputs(", on SYNC after an event", stdout);
    else if (type == 1)
        fputs(", every SYNC", stdout);
    else if (type <= WEFT_PDO_SYNC_MAX)
        printf(", every %u SYNCs", type);
    else if (type >= WEFT_PDO_EVENT_VENDOR)
        fputs(", on events", stdout);
    else if (type >= WEFT_PDO_RTR_SYNC)
        fputs(", on request", stdout);
    printf(" (type %u)", type);
}

static void print_mapping(const struct report *report, unsigned index)
{
    uint64_t count = initial_number(report, index, 0)->raw;
    if (count >= WEFT_MPDO_SOURCE) {
        puts("  multiplexed");
        return;
    }
    unsigned offset = 0;
    for (unsigned sub = 1; sub <= count; sub++) {
        struct weft_mapped mapped =
            weft_mapped_by((uint32_t)initial_number(report, index, sub)->raw);
        if (!mapped.bits)
            continue;
        const struct weft_entry *entry = weft_dict_find(report->dict, mapped.index, mapped.sub);
        const struct weft_type_info *dummy = weft_type_info(mapped.index);
        const struct weft_type_info *type = entry ? weft_type_info(entry->type) : dummy;
        printf("  bits %2u-%-2u  %04X:%02X  %-3s  %s\n", offset, offset + mapped.bits - 1,
               mapped.index, mapped.sub, type ? type->short_name : "",
               dummy   ? "(dummy)"
               : entry ? entry->name
                       : "(no such object)");
        offset += mapped.bits;
    }
}

static void print_pdos(const struct report *report, unsigned first, const char *name)
{
    const char *gap = "\n";
    for (unsigned index = first; index < first + WEFT_PDO_COUNT; index++) {
        if (!weft_dict_find(report->dict, (uint16_t)index, 0))
            continue;
        const struct weft_constant *cob_id = initial_number(report, index, WEFT_SUB_COB_ID);
        printf("%s%s%u  COB-ID ", gap, name, index - first + 1);
        gap = "";
        if (cob_id->present)
            print_hex(report, cob_id, WEFT_ID_MASK);
        else
            fputs("unknown", stdout);
        printf("%s%s", cob_id->raw & WEFT_COB_EXTENDED ? ", 29-bit" : "",
               cob_id->raw & WEFT_COB_INVALID ? ", disabled" : "");
        if (initial_number(report, index, WEFT_SUB_TRANSMISSION)->present)
            print_transmission((unsigned)initial_number(report, index, WEFT_SUB_TRANSMISSION)->raw);
        putchar('\n');
        print_mapping(report, index + WEFT_PDO_TO_MAPPING);
    }
}

static void print_value(const struct report *report, const struct weft_entry *entry)
{
    const struct weft_constant *value =
        entry->value.present ? &entry->value : &entry->default_value;
    if (!weft_constant_applies(value, entry->type, report->node_id))
        return;
    fputs(" = ", stdout);
    if (entry->size &&
        (value->plus_node_id || (entry->type == WEFT_U32 && value->raw > UINT16_MAX))) {
        print_hex(report, value, UINT64_MAX);
        return;
    }
    char *text = entry->size ? format_raw(entry->type, value->raw)
                             : need(weft_value_format(entry->type, value->bytes, value->size));
    fputs(text, stdout);
    weft_free(text);
}

static void print_entries(const struct report *report)
{
    size_t count;
    const struct weft_dict_object *objects = weft_dict_objects(report->dict, &count);
    for (const struct weft_dict_object *object = objects; object < objects + count; object++) {
        for (size_t i = 0; i < object->entry_count; i++) {
            const struct weft_entry *entry = &object->entries[i];
            bool is_member = object->entry_count > 1;
            printf("%04X:%02X  %-3s  %-5s  %-3s  %s%s%s", entry->index, entry->sub,
                   weft_type_info(entry->type)->short_name, weft_access_name(entry->access),
                   entry->mappable ? "PDO" : "", is_member ? object->name : "",
                   is_member ? "." : "", entry->name);
            print_value(report, entry);
            putchar('\n');
        }
    }
}

static int run(char **arguments)
{
    uint32_t node_id = 0;
    const char *modules = NULL;
    bool json = false;
    bool entries = false;
    bool dcf = false;
    const struct command_option options[] = {
        {"node-id", .number = &node_id, .least = 1, .most = WEFT_MAX_NODE_ID},
        {"modules", .text = &modules},
        {"json", .flag = &json},
        {"entries", .flag = &entries},
        {"dcf", .flag = &dcf},
        {0}};
    if (!take_options(arguments, options) || !check_operands(arguments, "FILE"))
        return EXIT_USAGE;
    if (dcf && (json || entries))
        return fail_usage("--dcf cannot be combined with --json or --entries");
    struct weft_dict *dict;
    struct weft_error error;
    if (load_dict(arguments[0], modules, &dict, &error) < 0)
        return fail(EXIT_USAGE, "%s", error.message);
    if (!node_id && weft_dict_info(dict)->node_id <= WEFT_MAX_NODE_ID)
        node_id = weft_dict_info(dict)->node_id;

    struct report report = {dict, (uint8_t)node_id};
    int status = EXIT_DONE;
    if (json) {
        print_as_json(&report);
    } else if (entries) {
        print_entries(&report);
    } else if (!dcf) {
        print_summary(&report);
        print_modules(weft_dict_info(dict));
        print_pdos(&report, WEFT_INDEX_RPDO, "RPDO");
        print_pdos(&report, WEFT_INDEX_TPDO, "TPDO");
    } else if (weft_dcf_write(dict, &(struct weft_dcf_options){.node_id = report.node_id}, stdout,
                              &error) < 0) {
        status = fail(EXIT_FAILED, "%s", error.message);
    }
    for (size_t i = 0; !json && weft_dict_warning(dict, i); i++)
        warning("%s", weft_dict_warning(dict, i));
    weft_dict_close(dict);
    return status;
}

const struct command eds_command = {
    .name = "eds",
    .summary = "Show what an EDS, DCF or XDD describes, and its faults",
    .help = "Usage: weft eds FILE [--node-id N] [--modules LIST] [--json | --entries | --dcf]\n"
            "\n"
            "Shows the device that an EDS, DCF, XDD, XDC or XPD describes, its PDOs, and the\n"
            "file's faults.\n"
            "\n"
            "  --node-id N     Work out $NODEID for this node (default: a DCF's own)\n"
            "  --modules LIST  The module in each slot, by number or name, such as 1,1,DO-8\n"
            "  --entries       List every entry, with its type, access, name and value\n"
            "  --json          Print the identity, warnings and entries as one JSON object\n"
            "  --dcf           Print the file again as a DCF, with compact forms written out\n"
            "\n"
            "Example:\n"
            "  weft eds docs/examples/drive.eds --node-id 5\n",
    .run = run,
};
