/* From the text of an EDS or DCF to its keys. */
#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "canopen/dictionary/eds.h"
#include "canopen/wire/text.h"

struct reader {
    struct eds *eds;
    const char *next;
    const char *value; /* In the file's text, after the '=' of the line just read. */
    size_t value_length;
    uint32_t line;
    uint32_t heading_line;
    uint64_t section;
    bool heading_due; /* The line just read was a heading. */
    bool key_due;     /* It was neither that, nor blank, nor a comment. */
    bool bad_heading;
    bool short_buffer; /* inih's line buffer cannot hold the names that EDS files use. */
};

static const struct section_name {
    const char *name;
    unsigned id;
} fixed_sections[] = {{"DeviceInfo", SECTION_DEVICE_INFO},
                      {"DeviceComissioning", SECTION_COMMISSIONING},
                      {"DeviceCommissioning", SECTION_COMMISSIONING},
                      {"DummyUsage", SECTION_DUMMY_USAGE},
                      {"MandatoryObjects", SECTION_MANDATORY},
                      {"OptionalObjects", SECTION_OPTIONAL},
                      {"ManufacturerObjects", SECTION_MANUFACTURER},
                      {"ConnectedModules", SECTION_MODULES},
                      {"SupportedModules", SECTION_MODULE_TYPES},
                      {NULL, 0}},
  module_sections[] = {{"ModuleInfo", SECTION_MODULE_INFO},
                       {"FixedObjects", SECTION_FIXED_LIST},
                       {"SubExtends", SECTION_EXTENSION_LIST},
                       {NULL, 0}},
  object_parts[] = {
      {"Name", PART_NAMES}, {"Value", PART_VALUES}, {"Denotation", PART_DENOTATIONS}, {NULL, 0}};

#define BLANKS " \t\f\v"

enum { INDEX_DIGITS = 4, MAX_HEADING = 64, LEAST_LINE = 64 };

static unsigned find_name(const struct section_name *table, const char *name)
{
    while (table->name && strcasecmp(table->name, name) != 0)
        table++;
    return table->id;
}

/* Of a name that begins with a digit or four hex digits, as a vendor's [AddedByTool] does too. */
static bool is_meant_for_an_object(const char *name)
{
    const char *part = name + INDEX_DIGITS;
    return (strcspn(name, "0123456789") < INDEX_DIGITS || !strncasecmp(part, "sub", 3)) &&
           strcasecmp(part, "ObjectLinks") != 0;
}

/* [M1ModuleInfo] and the like. In [M1FixedA0sub1] and [M1SubExtA0] the index has no leading zeros.
 */
static uint64_t identify_for_module(struct reader *reader, const char *name)
{
    char *rest;
    unsigned long type = strtoul(name + 1, &rest, 10);
    uint32_t section = find_name(module_sections, rest);
    bool is_fixed = !strncasecmp(rest, "Fixed", strlen("Fixed"));
    if (!section && !is_fixed && strncasecmp(rest, "SubExt", strlen("SubExt")) != 0)
        return SECTION_IGNORED;
    uint16_t index;
    uint8_t sub;
    const char *object = section ? "" : rest + strlen(is_fixed ? "Fixed" : "SubExt");
    bool has_sub = strpbrk(object, "sS:");
    if (!section && weft_object_parse(object, &index, &sub) && (is_fixed || !has_sub))
        section = weft__eds_object_section(index, !is_fixed ? PART_EXTENSION
                                                  : has_sub ? PART_SUB + sub
                                                            : PART_OBJECT);
    if (section && type && type <= UINT16_MAX)
        return weft__eds_module_section((uint32_t)type, section);
    weft__eds_warn(reader->eds, reader->line, "[%s] is no module's section; it is ignored", name);
    return SECTION_IGNORED;
}

static uint64_t identify(struct reader *reader, const char *heading)
{
    char name[MAX_HEADING] = "";
    for (size_t length = 0; *heading && length < sizeof name - 1; heading++)
        if (!isblank((unsigned char)*heading))
            name[length++] = *heading;
    if (toupper((unsigned char)*name) == 'M' && isdigit((unsigned char)name[1]))
        return identify_for_module(reader, name);
    uint16_t index;
    uint8_t sub;
    if (strspn(name, "0123456789abcdefABCDEF") < INDEX_DIGITS && !isdigit((unsigned char)*name))
        return find_name(fixed_sections, name);
    if (weft_object_parse(name, &index, &sub))
        return weft__eds_object_section(index, strpbrk(name, "sS:") ? PART_SUB + sub : PART_OBJECT);
    unsigned part = find_name(object_parts, name + INDEX_DIGITS);
    if (!part && is_meant_for_an_object(name))
        weft__eds_warn(reader->eds, reader->line, "[%s] is no object's section; it is ignored",
                       name);
    name[INDEX_DIGITS] = '\0';
    return part && weft_object_parse(name, &index, &sub) ? weft__eds_object_section(index, part)
                                                         : SECTION_IGNORED;
}

/* Some tools quote every value. Round anything else, quotes matter, and are left for later. */
static bool is_quoted_word(const char *value)
{
    size_t length = *value == '"' ? strcspn(value + 1, "\";# \t") : 0;
    return length > 0 && strcmp(value + 1 + length, "\"") == 0;
}

static void add_key(struct reader *reader, const char *name, const char *value, size_t length)
{
    struct eds *eds = reader->eds;
    char *copy = weft__eds_take(eds, strlen(name) + length + 2);
    if (!copy)
        return;
    char *value_copy = memcpy(stpcpy(copy, name) + 1, value, length);
    while (length > 0 && isspace((unsigned char)value_copy[length - 1]))
        length--;
    value_copy[length] = '\0';
    value_copy += strspn(value_copy, BLANKS);
    if (*name && is_quoted_word(value_copy))
        *strchr(++value_copy, '"') = '\0';
    weft__eds_add(eds, (struct eds_key){reader->section, reader->line, reader->heading_line,
                                        .name = copy, .value = value_copy});
}

/* With a no-break space pasted next to it, DefaultValue would pass for a vendor's own key. */
static void check_name(struct reader *reader, const char *name)
{
    const char *at = name;
    while (*at && isascii((unsigned char)*at))
        at++;
    if (*at)
        weft__eds_warn(reader->eds, reader->line,
                       "the key '%.40s' has a no-break space or other character that is not "
                       "ASCII; it is ignored",
                       name);
}

static int on_key(void *arg, const char *section, const char *name, const char *value)
{
    struct reader *reader = arg;
    if (!value) /* Some builds of inih also call for a heading, or a line without '='. */
        return true;
    if (reader->heading_due) {
        reader->section = identify(reader, section);
        reader->heading_line = reader->line;
        reader->value = section;
        reader->value_length = strlen(section);
    } else if (!*name || !reader->heading_line) {
        return true;
    }
    reader->heading_due = reader->key_due = false;
    if (reader->section == SECTION_IGNORED)
        return true;
    check_name(reader, name);
    add_key(reader, name, reader->value, reader->value_length);
    return true;
}

/*
 * As commonly built, inih holds 200 bytes of a line and takes " ;" for a comment, whereas an EDS
 * value has any length and any text. So inih gets a line only up to its ']' or '=', with the name
 * cut to fit, and the value is taken from the file.
 */
static void give_name(struct reader *reader, const char *start, size_t length, char *line,
                      size_t size)
{
    size_t name_length = strcspn(start, reader->heading_due ? "]\r\n" : "=:\r\n");
    reader->bad_heading = reader->heading_due && name_length == length;
    *line = '\0';
    if (name_length == length || !(reader->heading_due || reader->key_due))
        return;
    size_t given = name_length < size - sizeof "=\n" ? name_length : size - sizeof "=\n";
    memcpy(line, start, given);
    memcpy(line + given, reader->heading_due ? "]" : "=", sizeof "=");
    for (char *semicolon = line; (semicolon = strchr(semicolon, ';'));)
        *semicolon = '?';
    reader->value = start + name_length + 1;
    reader->value_length = length - name_length - 1;
}

/* inih tells of a section only with a key, so an empty key is slipped in after each heading. */
static char *next_line(char *line, int size, void *arg)
{
    struct reader *reader = arg;
    if (reader->heading_due)
        return memcpy(line, "=", sizeof "=");
    if (reader->key_due && (reader->section != SECTION_IGNORED || !reader->heading_line))
        weft__eds_warn(reader->eds, reader->line,
                       "the line is no KEY=VALUE of a section; it is ignored");
    const char *start = reader->next + strspn(reader->next, BLANKS);
    size_t length = strcspn(start, "\r\n");
    reader->short_buffer = size < LEAST_LINE;
    if (!*start || reader->eds->dict->status || reader->short_buffer)
        return NULL;
    reader->line++;
    reader->next = start + length;
    reader->next += *reader->next == '\r';
    reader->next += *reader->next == '\n';
    reader->heading_due = *start == '[';
    reader->key_due = length && !strchr("[;#\x1A", *start);
    give_name(reader, start, length, line, (size_t)size);
    return reader->bad_heading ? NULL : line;
}

int weft__eds_read_text(struct eds *eds, const char *text, struct weft_error *error)
{
    struct reader reader = {.eds = eds, .next = text};
    if (ini_parse_stream(next_line, &reader, on_key, &reader) < 0)
        eds->dict->status = -ENOMEM;
    if (reader.short_buffer)
        return WEFT_FAIL(error, -ENOBUFS, "%s: inih is set to short lines; allow it %d bytes",
                         eds->dict->info.path, LEAST_LINE);
    if (reader.bad_heading)
        return WEFT_FAIL(error, -EINVAL, "%s:%u: the section's name has no closing ']'; add it",
                         eds->dict->info.path, reader.line);
    return 0;
}
