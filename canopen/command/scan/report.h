/* What a scan has found, for a person or as JSON. `matches` is NULL if no files were given. */
#ifndef WEFT_CANOPEN_COMMAND_SCAN_REPORT_H
#define WEFT_CANOPEN_COMMAND_SCAN_REPORT_H

#include "match.h"

void print_table(const struct survey *survey, const struct match *matches);
void print_json_lines(const struct survey *survey, const struct match *matches);

/* On stderr: what needs the user's attention, and what to do about it. */
void print_findings(const struct survey *survey, const struct match *matches);

#endif
