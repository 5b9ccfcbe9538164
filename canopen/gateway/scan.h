/*
 * Takes a request's line apart. A mistake fails the request, after which every function here finds
 * nothing, so a command reads all of its arguments and needs no checks in between.
 */
#ifndef WEFT_CANOPEN_GATEWAY_SCAN_H
#define WEFT_CANOPEN_GATEWAY_SCAN_H

#include "canopen/gateway/request.h"

/* Whether only blanks or a comment are left. */
bool weft__scan_at_end(struct request *request);

bool weft__scan_at_number(struct request *request);

/* Takes the next words if they match `pattern`, such as "r[ead] p[do]", in any case. */
bool weft__scan_match(struct request *request, const char *pattern);

/* The next word, or "". `what` names it in the error, as in "a sub-index". */
char *weft__scan_word(struct request *request, const char *what);

/* The same where a number of any type is expected. One that could be octal is a mistake. */
const char *weft__scan_numeral(struct request *request, const char *what);

/* Decimal or 0x. After a mistake it is `low`. */
uint32_t weft__scan_number(struct request *request, const char *what, uint32_t low, uint32_t high);

/* One word, or text in double quotes in which two quotes stand for one. */
char *weft__scan_text(struct request *request);

/* Fails the request if a word is left. */
void weft__scan_end(struct request *request);

#endif
