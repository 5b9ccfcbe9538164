/* One value of an EDS, in the spellings that real files use. */
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <weft/alloc.h>
#include <weft/nmt.h>

#include "canopen/dictionary/eds.h"
#include "canopen/wire/bytes.h"
#include "canopen/wire/text.h"

static const char node_id_word[] = "$NODEID";

/* What is odd about a number that could be read. */
struct oddities {
    bool suffix;
    bool octal;
};

static bool at_end(const char *text)
{
    text = weft__skip_blanks(text);
    return !*text || *text == ';' || *text == '#';
}

static int add_term(const struct eds *eds, const char **text, struct integer *sum,
                    struct oddities *odd)
{
    const char *start = *text;
    struct integer term;
    int result = weft__scan_integer(text, !eds->is_xml, &term);
    if (result < 0)
        return result;
    odd->octal |= !term.hex && start[strspn(start, "+-")] == '0' && term.magnitude > 7;
    size_t suffix = strspn(*text, "uUlL");
    odd->suffix |= suffix > 0;
    *text += suffix;
    if (sum->magnitude && sum->negative != term.negative)
        return -EINVAL;
    sum->negative = term.negative;
    sum->hex |= term.hex;
    return __builtin_add_overflow(sum->magnitude, term.magnitude, &sum->magnitude) ? -ERANGE : 0;
}

/* Numbers and at most one $NODEID, joined by '+'. */
static int read_sum(const struct eds *eds, const char *text, const struct weft_type_info *type,
                    struct weft_constant *constant, struct oddities *odd)
{
    struct integer sum = {0};
    do {
        text = weft__skip_blanks(text);
        int result = 0;
        if (!constant->plus_node_id && !strncasecmp(text, node_id_word, strlen(node_id_word))) {
            constant->plus_node_id = true;
            text += strlen(node_id_word);
        } else if ((result = add_term(eds, &text, &sum, odd)) < 0) {
            return result;
        }
        text = weft__skip_blanks(text);
    } while (*text == '+' && *text++);
    return at_end(text) ? weft__integer_to_raw(type, sum, &constant->raw) : -EINVAL;
}

static int read_plain(const char *text, const struct weft_type_info *type, uint64_t *raw)
{
    int result = weft__scan_raw(&text, type, raw);
    return at_end(text) || result == -ENOMEM ? result : -EINVAL;
}

/* "1e3" for an integer. "1.000" is not read: its point may separate thousands. */
static int read_exponent(const char *text, enum weft_type type, uint64_t *raw)
{
    uint64_t real;
    if (strcspn(text, "eE") >= strcspn(text, "xX;#"))
        return -EINVAL;
    int result = read_plain(text, weft_type_info(WEFT_R64), &real);
    if (result < 0)
        return result == -ENOMEM ? result : -EINVAL;
    double value = weft_raw_to_real(WEFT_R64, real);
    return value == trunc(value) && fabs(value) <= 0x1p53 ? weft_raw_from_real(type, value, raw)
                                                          : -EINVAL;
}

/* A sum with $NODEID that overflows its type is kept for the node-IDs with which it fits. */
static void check_room_for_node_id(struct eds *eds, const struct eds_key *key,
                                   const struct weft_type_info *type, uint64_t raw)
{
    uint64_t mask = weft__mask(type->bits);
    uint64_t room = ((type->kind == WEFT_SIGNED ? mask / 2 : mask) - raw) & mask;
    if (room < WEFT_MAX_NODE_ID)
        weft__eds_warn(eds, key->line,
                       "%.40s=%.40s does not fit %s above node-ID %u, where it counts as absent",
                       key->spelling, key->value, type->name, (unsigned)room);
}

static int read_integer(struct eds *eds, const struct eds_key *key,
                        const struct weft_type_info *type, struct weft_constant *constant)
{
    if (!strcasecmp(key->value, "true") || !strcasecmp(key->value, "false")) {
        constant->raw = !strcasecmp(key->value, "true");
        return 0;
    }
    struct oddities odd = {0};
    int result = read_sum(eds, key->value, type, constant, &odd);
    if (result == -EINVAL)
        return read_exponent(key->value, type->type, &constant->raw);
    if (result == 0 && constant->plus_node_id)
        check_room_for_node_id(eds, key, type, constant->raw);
    if (result == 0 && odd.suffix)
        weft__eds_warn(eds, key->line, "%.40s=%.40s has a C suffix, which is ignored",
                       key->spelling, key->value);
    if (result == 0 && odd.octal)
        weft__eds_warn(eds, key->line, "%.40s=%.40s has a leading zero, %s", key->spelling,
                       key->value,
                       eds->is_xml ? "but is read as decimal" : "so it is read as octal");
    return result;
}

/* The text without the double quotes that may surround it. The caller frees it. */
static char *unquote(struct eds *eds, const char *text)
{
    size_t length = strlen(text);
    bool quoted = !eds->is_xml && length >= 2 && text[0] == '"' && text[length - 1] == '"';
    char *copy = weft_strdup(text + quoted);
    if (!copy)
        eds->dict->status = -ENOMEM;
    else if (quoted)
        copy[length - 2] = '\0';
    return copy;
}

static int read_bytes(struct eds *eds, const char *value, enum weft_type type,
                      struct weft_constant *constant)
{
    char *text = unquote(eds, value);
    if (!text)
        return -ENOMEM;
    if (type == WEFT_OCTET_STRING || type == WEFT_DOMAIN)
        text[strcspn(text, ";#")] = '\0';
    uint8_t *data;
    size_t size;
    int result = weft_value_parse(type, text, &data, &size, NULL);
    if (result == 0) {
        constant->bytes = weft__dict_keep(eds->dict, data, size);
        constant->size = (uint32_t)size;
    }
    weft_free(data);
    weft_free(text);
    return result;
}

struct weft_constant weft__eds_constant(struct eds *eds, const struct eds_key *key,
                                        enum weft_type type)
{
    const struct weft_type_info *info = weft_type_info(type);
    bool is_text = type == WEFT_VISIBLE_STRING || type == WEFT_UNICODE_STRING;
    if (!key || (is_text ? !*key->value : at_end(key->value)))
        return (struct weft_constant){0};
    struct weft_constant constant = {.present = true};
    int result;
    if (info->kind == WEFT_BYTES)
        result = read_bytes(eds, key->value, type, &constant);
    else if (info->kind == WEFT_REAL ||
             (info->kind == WEFT_TIME && !at_end(key->value + strcspn(key->value, " \t"))))
        result = read_plain(key->value, info, &constant.raw);
    else
        result = read_integer(eds, key, info, &constant);
    if (result == 0)
        return constant;
    if (result == -ENOMEM)
        eds->dict->status = result;
    if (result == -EINVAL &&
        (!eds->first_unreadable_line || key->line < eds->first_unreadable_line))
        eds->first_unreadable_line = key->line;
    weft__eds_warn(eds, key->line, "%.40s=%.40s %s %s; it is ignored", key->spelling, key->value,
                   result == -ERANGE ? "does not fit" : "cannot be read as", info->name);
    return (struct weft_constant){0};
}

const char *weft__eds_text(struct eds *eds, const struct eds_key *key)
{
    char *text = key ? unquote(eds, key->value) : NULL;
    if (!text)
        return "";
    char *safe = weft_value_format(WEFT_VISIBLE_STRING, (const uint8_t *)text, strlen(text));
    if (!safe)
        eds->dict->status = -ENOMEM;
    else if (strcmp(safe, text) != 0)
        weft__eds_warn(eds, key->line,
                       "%.40s has control characters or is not UTF-8; those bytes become \\xNN",
                       key->spelling);
    const char *kept = safe ? weft__dict_keep_name(eds->dict, safe, text) : "";
    weft_free(safe);
    weft_free(text);
    return kept;
}

const char *weft__eds_unquoted(struct eds *eds, const struct eds_key *key)
{
    char *text = key ? unquote(eds, key->value) : NULL;
    const char *kept = text ? weft__eds_print(eds, "%s", text) : "";
    weft_free(text);
    return kept;
}

const struct weft_type_info *weft__eds_type(struct eds *eds, const struct eds_key *key)
{
    const struct weft_type_info *type = key ? weft_type_named(key->value) : NULL;
    return type ? type : weft_type_info((unsigned)weft__eds_constant(eds, key, WEFT_U16).raw);
}

/* The folder of the file that is being read, as an absolute path. */
static bool find_folder(const char *path, char folder[PATH_MAX])
{
    char relative[PATH_MAX];
    const char *slash = strrchr(path, '/');
    snprintf(relative, sizeof relative, "%.*s.", slash ? (int)(slash - path + 1) : 0, path);
    return realpath(relative, folder);
}

const char *weft__eds_path(struct eds *eds, const struct eds_key *key)
{
    char *name = key ? unquote(eds, key->value) : NULL;
    if (!name)
        return NULL;
    char folder[PATH_MAX] = "";
    errno = 0;
    char path[PATH_MAX];
    bool absolute = *name == '/';
    bool resolved = (absolute || find_folder(eds->dict->info.path, folder)) &&
                    snprintf(path, sizeof path, "%s/%s", folder, name + absolute) < PATH_MAX;
    if (!resolved && errno == ENOMEM)
        eds->dict->status = -ENOMEM;
    weft_free(name);
    if (!resolved)
        weft__eds_warn(eds, key->line, "the path of %s cannot be resolved; it is ignored",
                       key->spelling);
    return resolved ? weft__dict_keep_text(eds->dict, path) : NULL;
}
