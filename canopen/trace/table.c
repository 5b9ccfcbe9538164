/* CSV with commas, semicolons or tabs, whose columns are found by their titles. */
#include "canopen/trace/text_format.h"

enum { MAX_HEADING = 512 };

/* Ends each of the first `most` cells with a NUL, and returns how many are whole. */
static size_t split(char *at, char delimiter, const char **cells, size_t most)
{
    size_t count = 0;
    for (bool more = true; more && count < most; at++) {
        while (*at == ' ')
            at++;
        bool quoted = *at == '"';
        cells[count] = at + quoted;
        if (quoted) {
            while ((at = strchr(at + 1, '"')) && at[1] == '"')
                at++;
            if (!at)
                break;
            *at++ = '\0';
        }
        while (*at && *at != delimiter)
            at++;
        more = *at;
        *at = '\0';
        count++;
    }
    return count;
}

bool weft__table_open(struct table *table, const char *heading, column_names *names, size_t count,
                      size_t needed)
{
    char copy[MAX_HEADING];
    struct table found = {.delimiter = heading[strcspn(heading, ",;\t")]};
    if (!found.delimiter || !memccpy(copy, heading, '\0', sizeof copy))
        return false;
    const char *titles[MAX_COLUMNS];
    size_t title_count = split(copy, found.delimiter, titles, MAX_COLUMNS);
    for (size_t column = 0; column < count; column++) {
        size_t i = 0;
        while (i < title_count && !begins_with(titles[i], names[column][0]) &&
               !(names[column][1] && begins_with(titles[i], names[column][1])))
            i++;
        if (i < title_count) {
            found.columns[i] = (uint8_t)(column + 1);
            found.width = i < found.width ? found.width : i + 1;
        } else if (column < needed) {
            return false;
        }
    }
    *table = found;
    return true;
}

bool weft__table_row(const struct table *table, char *row, const char **cells, size_t count)
{
    const char *in_order[MAX_COLUMNS];
    size_t width = table->width;
    if (!table->delimiter || split(row, table->delimiter, in_order, width) < width)
        return false;
    for (size_t column = 0; column < count; column++)
        cells[column] = "";
    for (size_t i = 0; i < width; i++)
        if (table->columns[i])
            cells[table->columns[i] - 1] = skip_blanks(in_order[i]);
    return true;
}
