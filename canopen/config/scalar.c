/* The values of a network file, spelled as YAML 1.1 and so as dcfgen has them. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <weft/alloc.h>

#include "canopen/config/section.h"
#include "canopen/wire/bytes.h"
#include "canopen/wire/text.h"

enum { MAX_MULTIPLIER = 1000, MAX_DIGITS = 80 };

static const char *name_of(const struct branch *branch)
{
    return branch->key ? branch->key : "this item";
}

const char *weft__text_of(struct loader *loader, const struct branch *branch)
{
    if (!branch)
        return NULL;
    if (branch->value->kind == TREE_SCALAR)
        return branch->value->text;
    weft__loader_mistake(loader, branch->line, "%.64s needs %s", name_of(branch),
                         branch->value->kind == TREE_EMPTY ? "a value" : "a single value");
    return NULL;
}

const struct branch *weft__items_of(struct loader *loader, const struct branch *branch)
{
    if (!branch || branch->value->kind == TREE_EMPTY)
        return NULL;
    if (branch->value->kind == TREE_LIST)
        return branch->value->first;
    weft__loader_mistake(loader, branch->line, "%.64s must be a list; begin each item with '- '",
                         name_of(branch));
    return NULL;
}

/* 1, 0, or -1 for neither. */
static int truth_of(const char *text)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (strcasecmp(text, words[i]) == 0)
            return (int)(i % 2);
    return -1;
}

/* A whole number that is written as a real one, such as 100.0 or 1.0e+4. */
static bool parse_real(const char *text, struct integer *integer)
{
    uint64_t raw;
    if (weft__scan_raw(&text, weft_type_info(WEFT_R64), &raw) || *text)
        return false;
    double value = weft_raw_to_real(WEFT_R64, raw);
    if (!(value >= 0 && value < 0x1p53)) /* Above that, digits may have been lost. */
        return false;
    integer->magnitude = (uint64_t)value;
    return (double)integer->magnitude == value;
}

/* Decimal, 0x or 0b, with underscores anywhere; or a real number that is whole. */
static bool parse_integer(const char *text, struct integer *integer)
{
    integer->negative = *text == '-';
    text += *text == '-' || *text == '+';
    integer->hex = strncasecmp(text, "0x", 2) == 0;
    int base = integer->hex ? 16 : strncasecmp(text, "0b", 2) == 0 ? 2 : 10;
    text += base == 10 ? 0 : 2;
    char digits[MAX_DIGITS + 1] = "";
    size_t length = strspn(text, "0123456789abcdefABCDEF_");
    const char *rest = text + length;
    if (base == 10 && *rest == '.')
        rest += 1 + strspn(rest + 1, "0");
    if (base == 10 && *rest && text[length] == '.')
        return parse_real(text, integer);
    if (*rest || length > MAX_DIGITS)
        return false;
    for (size_t i = 0, used = 0; i < length; i++)
        if (text[i] != '_')
            digits[used++] = text[i];
    char *end;
    errno = 0;
    integer->magnitude = strtoull(digits, &end, base);
    return !errno && end > digits && !*end;
}

bool weft__is_number(const struct branch *branch)
{
    struct integer integer;
    return parse_integer(branch->value->text, &integer);
}

bool weft__flag_of(struct loader *loader, const struct branch *branch)
{
    const char *text = weft__text_of(loader, branch);
    struct integer integer = {0};
    if (!text || truth_of(text) >= 0)
        return text && truth_of(text);
    if (!parse_integer(text, &integer))
        weft__loader_mistake(loader, branch->line, "%.64s must be true or false, not '%.40s'",
                             name_of(branch), text);
    else if (integer.magnitude > 1)
        weft__loader_warn(loader, branch->line, "%.64s is true or false, so %.40s only means true",
                          name_of(branch), text);
    return integer.magnitude;
}

/* YAML 1.1 reads 010 as 8, and YAML 1.2 as 10. */
static void refuse_octal(struct loader *loader, unsigned line, const char *text)
{
    if (weft__could_be_octal(text))
        weft__loader_mistake(loader, line, COULD_BE_OCTAL, text);
}

static uint32_t number_in(struct loader *loader, unsigned line, const char *name, const char *text,
                          uint32_t low, uint32_t high, const char *unit)
{
    struct integer integer;
    int truth = low ? -1 : truth_of(text);
    if (truth == 0 || (truth == 1 && !unit)) /* As a period, `true` would be 1 ms: never meant. */
        return (uint32_t)truth;
    refuse_octal(loader, line, text);
    if (parse_integer(text, &integer) && !integer.negative && integer.magnitude >= low &&
        integer.magnitude <= high)
        return (uint32_t)integer.magnitude;
    weft__loader_mistake(loader, line,
                         "%.64s must be a whole number from %u to %u%s%s, not '%.40s'", name, low,
                         high, unit ? ", in " : "", unit ? unit : "", text);
    return 0;
}

uint32_t weft__number_of(struct loader *loader, const struct branch *branch, uint32_t low,
                         uint32_t high, const char *unit)
{
    const char *text = weft__text_of(loader, branch);
    return text ? number_in(loader, branch->line, name_of(branch), text, low, high, unit) : 0;
}

uint32_t weft__key_number(struct loader *loader, const struct branch *branch, uint32_t high)
{
    return number_in(loader, branch->line, "a key here", branch->key, 1, high, NULL);
}

double weft__real_of(struct loader *loader, const struct branch *branch)
{
    static const struct weft_entry real = {.type = WEFT_R64};
    struct weft_write write = weft__write_of(loader, branch, &real);
    return write.data ? weft_raw_to_real(WEFT_R64, weft__load(write.data, write.size)) : 0;
}

double weft__multiplier_of(struct loader *loader, const struct branch *branch)
{
    double value = weft__real_of(loader, branch);
    if (branch && !(value >= 1 && value <= MAX_MULTIPLIER))
        weft__loader_mistake(loader, branch->line, "%.64s must be from 1 to %d, not '%.40s'",
                             name_of(branch), MAX_MULTIPLIER, branch->value->text);
    return value;
}

struct weft_write weft__write_of(struct loader *loader, const struct branch *branch,
                                 const struct weft_entry *entry)
{
    struct weft_write write = {.index = entry->index, .sub = entry->sub};
    const char *text = weft__text_of(loader, branch);
    if (!text)
        return write;
    unsigned line = branch->line;
    char plain[sizeof "-18446744073709551615"];
    struct integer integer;
    if (entry->size && truth_of(text) >= 0) {
        text = truth_of(text) ? "1" : "0";
    } else if (entry->size && parse_integer(text, &integer)) {
        refuse_octal(loader, line, text);
        bool hex = integer.hex && weft_type_info(entry->type)->kind != WEFT_REAL;
        snprintf(plain, sizeof plain, hex ? "%s0x%" PRIX64 : "%s%" PRIu64,
                 integer.negative ? "-" : "", integer.magnitude);
        text = plain;
    }
    uint8_t *data = NULL;
    struct weft_error cause;
    int result = weft_value_parse(entry->type, text, &data, &write.size, &cause);
    if (weft__loader_check(loader, line, result, &cause))
        write.data = weft__loader_copy(loader, data, write.size);
    weft_free(data);
    return write;
}
