#include "canopen/gateway/scan.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "canopen/wire/text.h"

#define BLANKS " \t\r"

bool weft__scan_at_end(struct request *request)
{
    request->rest += strspn(request->rest, BLANKS);
    return request->failed || *request->rest == '\0' || *request->rest == '#';
}

bool weft__scan_at_number(struct request *request)
{
    return !weft__scan_at_end(request) && isdigit((unsigned char)*request->rest);
}

static bool word_matches(const char *word, size_t length, const char *pattern)
{
    size_t needed = strcspn(pattern, "[ ");
    if (length < needed || strncasecmp(word, pattern, needed) != 0)
        return false;
    if (length == needed)
        return true;
    const char *optional = pattern + needed + 1;
    return pattern[needed] == '[' && length - needed <= strcspn(optional, "]") &&
           strncasecmp(word + needed, optional, length - needed) == 0;
}

bool weft__scan_match(struct request *request, const char *pattern)
{
    if (weft__scan_at_end(request))
        return false;
    char *word = request->rest;
    while (*pattern) {
        word += strspn(word, BLANKS);
        size_t length = strcspn(word, BLANKS "#");
        if (!word_matches(word, length, pattern))
            return false;
        word += length;
        pattern += strcspn(pattern, " ");
        pattern += *pattern == ' ';
    }
    request->rest = word;
    return true;
}

char *weft__scan_word(struct request *request, const char *what)
{
    if (weft__scan_at_end(request)) {
        weft__request_fail(request, ERROR_SYNTAX, "expected %s", what);
        request->rest += strlen(request->rest);
        return request->rest;
    }
    char *word = request->rest;
    char *end = word + strcspn(word, BLANKS "#");
    request->rest = *end == '\0' || *end == '#' ? end : end + 1;
    *end = '\0';
    return word;
}

/* CANopenNode's gateway reads 010 as 8, so a script that was written for it may mean that. */
const char *weft__scan_numeral(struct request *request, const char *what)
{
    const char *word = weft__scan_word(request, what);
    if (!weft__could_be_octal(word))
        return word;
    weft__request_fail(request, ERROR_SYNTAX, COULD_BE_OCTAL, word);
    return "";
}

uint32_t weft__scan_number(struct request *request, const char *what, uint32_t low, uint32_t high)
{
    const char *word = weft__scan_numeral(request, what);
    const char *end = word;
    struct integer number;
    if (isdigit((unsigned char)*word) && weft__scan_integer(&end, false, &number) == 0 &&
        *end == '\0' && number.magnitude >= low && number.magnitude <= high)
        return (uint32_t)number.magnitude;
    weft__request_fail(request, ERROR_SYNTAX,
                       "expected %s from %" PRIu32 " to %" PRIu32 ", not '%.40s'", what, low, high,
                       word);
    return low;
}

char *weft__scan_text(struct request *request)
{
    if (weft__scan_at_end(request) || *request->rest != '"')
        return weft__scan_word(request, "a text");
    char *text = request->rest;
    char *to = text;
    char *from = text + 1;
    for (; *from && (from[0] != '"' || from[1] == '"'); from += *from == '"' ? 2 : 1)
        *to++ = *from;
    if (*from == '"')
        from++;
    else
        weft__request_fail(request, ERROR_SYNTAX, "the text has no closing quote");
    *to = '\0';
    request->rest = from;
    return text;
}

void weft__scan_end(struct request *request)
{
    if (!weft__scan_at_end(request))
        weft__request_fail(request, ERROR_SYNTAX, "'%.40s' is one word too many",
                           weft__scan_word(request, "a word"));
}
