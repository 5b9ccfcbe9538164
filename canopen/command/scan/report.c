#include "report.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <weft/alloc.h>

#include "../command.h"
#include "../lss/devices.h"
#include "../output.h"
#include "../session.h"

static const char *state_of(const struct device *device)
{
    return device->id == WEFT_UNCONFIGURED ? "unconfigured" : weft_nmt_state_name(device->state);
}

void print_json_lines(const struct survey *survey, const struct match *matches)
{
    static const char *const keys[WEFT_IDENTITY_FIELDS] = {
        "device_type", "vendor_id", "product_code", "revision_number", "serial_number"};
    for (size_t i = 0; i < survey->count; i++) {
        const struct device *device = &survey->devices[i];
        json_t *json = need(json_pack("{si ss}", "node", device->id, "state", state_of(device)));
        for (size_t field = 0; field < WEFT_IDENTITY_FIELDS; field++)
            set_json(json, keys[field],
                     device->told[field] ? json_integer(device->identity[field]) : json_null());
        set_json(json, "name", device->told_name ? json_text(device->name) : json_null());
        if (device->is_duplicated)
            set_json(json, "duplicated", json_true());
        if (matches) {
            const struct match *match = &matches[i];
            set_json(json, "eds", match->file ? json_text(match->file->path) : json_null());
            set_json(json, "usable", json_boolean(match->runs));
            if (*match->note.message)
                set_json(json, "note", json_text(match->note.message));
        }
        print_json(json);
    }
}

static void print_cell(const char *text, int width)
{
    char *safe = safe_text(text);
    printf(" %-*s", width, safe);
    weft_free(safe);
}

void print_table(const struct survey *survey, const struct match *matches)
{
    int width = (int)strlen("File");
    for (size_t i = 0; matches && i < survey->count; i++)
        if (matches[i].file && (int)strlen(matches[i].file->name) > width)
            width = (int)strlen(matches[i].file->name);
    if (survey->count)
        printf("Node  State           Type       Vendor     Product    Revision   Serial     "
               "%-*sName\n",
               matches ? width + 1 : 0, matches ? "File" : "");
    for (size_t i = 0; i < survey->count; i++) {
        const struct device *device = &survey->devices[i];
        printf(device->id == WEFT_UNCONFIGURED ? "   - " : "%4u ", device->id);
        print_cell(device->is_duplicated ? "duplicated" : state_of(device), 15);
        for (size_t field = 0; field < WEFT_IDENTITY_FIELDS; field++)
            printf(device->told[field] ? " 0x%08" PRIX32 : " -         ", device->identity[field]);
        if (matches)
            print_cell(matches[i].file ? matches[i].file->name : "-", width);
        print_cell(device->told_name ? device->name : "-", 0);
        putchar('\n');
    }
}

/* Answers cannot be told apart by their sender, so an address is known only if one part differs. */
static void report_duplicate(const struct device *device)
{
    uint32_t other[WEFT_IDENTITY_FIELDS];
    unsigned differences = 0;
    for (size_t field = WEFT_VENDOR_ID; field < WEFT_IDENTITY_FIELDS; field++) {
        differences += device->twin[field] != 0;
        other[field] = device->twin[field] ? device->twin[field] : device->identity[field];
    }
    char first[ADDRESS_TEXT];
    char second[ADDRESS_TEXT];
    if (differences == 1)
        warning("node-ID %u is duplicated, by %s and %s; give one another with 'weft lss BUS set "
                "--address', or by its switches",
                device->id, format_address(device->identity + WEFT_VENDOR_ID, first),
                format_address(other + WEFT_VENDOR_ID, second));
    else
        warning("node-ID %u is duplicated, and what is shown of it may be of either device; "
                "disconnect one, and give the other another node-ID",
                device->id);
}

static bool has_note(const struct device *device, const struct match *match, const char *note)
{
    return device->id != WEFT_UNCONFIGURED && !device->is_duplicated && *note &&
           !strcmp(match->note.message, note);
}

/* One message serves all nodes with the same note. It comes with the first of them. */
static void report_note(const struct survey *survey, const struct match *matches, size_t first)
{
    const char *note = matches[first].note.message;
    bool chosen[WEFT_MAX_NODE_ID + 2] = {false};
    size_t count = 0;
    for (size_t i = 0; i < survey->count; i++) {
        if (!has_note(&survey->devices[i], &matches[i], note))
            continue;
        if (i < first)
            return;
        chosen[survey->devices[i].id] = true;
        count++;
    }
    char ids[WEFT_MAX_NODE_ID * sizeof ",127"] = "";
    size_t length = 0;
    for (unsigned id = 1; id <= WEFT_MAX_NODE_ID; id++)
        if (chosen[id] && !(chosen[id - 1] && chosen[id + 1]))
            length += (size_t)snprintf(ids + length, sizeof ids - length, "%s%u",
                                       chosen[id - 1] ? "-"
                                       : length       ? ","
                                                      : "",
                                       id);
    const char *verdict = matches[first].runs   ? ""
                          : matches[first].file ? " cannot be run"
                          : count > 1           ? " are unmatched"
                                                : " is unmatched";
    warning("node%s %s%s: %s", count > 1 ? "s" : "", ids, verdict, note);
}

void print_findings(const struct survey *survey, const struct match *matches)
{
    for (size_t i = 0; i < survey->count; i++) {
        const struct device *device = &survey->devices[i];
        char address[ADDRESS_TEXT];
        if (device->id == WEFT_UNCONFIGURED)
            warning("a device waits for a node-ID: weft lss %s set --address %s --node-id N",
                    survey->address, format_address(device->identity + WEFT_VENDOR_ID, address));
        else if (device->is_duplicated)
            report_duplicate(device);
        else if (matches && *matches[i].note.message)
            report_note(survey, matches, i);
    }
    if (survey->others_wait)
        warning("a device waits for a node-ID; see 'weft lss %s %s'", survey->address,
                survey->searches_lss ? "set --node-id N" : "scan");
    else if (!survey->count)
        warning("no node answers on %s; %s", survey->address,
                session_advice("check the power and bit rate, or try 'weft lss BUS scan'"));
}
