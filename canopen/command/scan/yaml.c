#include "yaml.h"

#include <ctype.h>
#include <libgen.h>
#include <stdlib.h>

#include <weft/alloc.h>

#include "../command.h"
#include "../output.h"

/* The character at `text`, if YAML takes it for a line break or refuses it; else 0. */
static unsigned awkward_character(const unsigned char *text, size_t *length)
{
    unsigned code = text[0];
    *length = 1;
    if (text[0] == 0xC2 && text[1]) {
        code = text[1];
        *length = 2;
    } else if ((text[0] == 0xE2 || text[0] == 0xEF) && text[1] && text[2]) {
        code = (text[0] & 0x0FU) << 12 | (text[1] & 0x3FU) << 6 | (text[2] & 0x3FU);
        *length = 3;
    }
    bool is_awkward = code < ' ' || code == 0x7F || (*length == 2 && code < 0xA0) ||
                      code == 0x2028 || code == 0x2029 || code == 0xFEFF || code >= 0xFFFE;
    return is_awkward ? code : 0;
}

static void put_escaped(FILE *out, const char *text, const char *special)
{
    for (size_t length; *text; text += length) {
        unsigned code = awkward_character((const unsigned char *)text, &length);
        if (code)
            fprintf(out, "\\u%04X", code);
        else
            fprintf(out, "%s%.*s", strchr(special, *text) ? "\\" : "", (int)length, text);
    }
}

void put_comment_text(FILE *out, const char *text)
{
    char *safe = safe_text(text);
    put_escaped(out, safe, "");
    weft_free(safe);
}

void put_scalar(FILE *out, const char *text)
{
    bool is_plain = strpbrk(text, "./0123456789");
    for (const char *c = text; *c; c++)
        is_plain &= isalnum((unsigned char)*c) || strchr("_./", *c) ||
                    (c > text && c[1] && strchr(":-", *c));
    fputs(is_plain ? "" : "\"", out);
    put_escaped(out, text, "\"\\");
    fputs(is_plain ? "" : "\"", out);
}

/* Symbolic links are resolved, because ".." leads to a folder's real parent. */
static char *real_folder(const char *path)
{
    char *real = realpath(path, NULL);
    const char *known = real ? real : path;
    char *folder;
    if (asprintf(&folder, "%s/", strcmp(known, "/") ? known : "") < 0)
        folder = NULL;
    free(real);
    return need(folder);
}

char *way_to_folder(const char *from, const char *folder)
{
    char *copy = need(strdup(from));
    char *start = real_folder(dirname(copy));
    char *end = real_folder(folder);
    size_t shared = 0;
    for (size_t i = 0; start[i] && start[i] == end[i]; i++)
        shared = start[i] == '/' ? i + 1 : shared;
    char *way;
    size_t size;
    FILE *out = need(open_memstream(&way, &size));
    for (const char *c = start + shared; shared > 1 && *c; c++)
        fputs(*c == '/' ? "../" : "", out);
    fputs(shared > 1 ? end + shared : end, out);
    way = fclose(out) ? NULL : way;
    free(copy);
    free(start);
    free(end);
    return need(way);
}
