/* Text and paths, as a network file can hold them. */
#ifndef WEFT_CANOPEN_COMMAND_SCAN_YAML_H
#define WEFT_CANOPEN_COMMAND_SCAN_YAML_H

#include <stdio.h>

/* Any bytes, for a comment: nothing in them ends the line or upsets a YAML reader. */
void put_comment_text(FILE *out, const char *text);

/* UTF-8 as a value that is read back as the same text, in quotes if it needs them. */
void put_scalar(FILE *out, const char *text);

/*
 * The way from the folder of the file `from` to `folder`: empty, or ending in a slash. It is
 * absolute if they share only the root. The caller frees it with free().
 */
char *way_to_folder(const char *from, const char *folder);

#endif
