/* What the two halves of a PDO's set-up share: boot_pdo.c compares, boot_pdo_write.c writes. */
#ifndef WEFT_CANOPEN_MASTER_BOOT_PDO_H
#define WEFT_CANOPEN_MASTER_BOOT_PDO_H

#include "canopen/master/boot.h"

struct weft_object weft__pdo_field_object(const struct boot *boot, unsigned field);
size_t weft__pdo_field_size(unsigned field);

/* What a field is to hold, if it matters. Entries between the planned count and the node's are 0.
 */
struct weft_setting weft__pdo_field_planned(const struct boot *boot, unsigned field);
bool weft__pdo_field_differs(const struct boot *boot, unsigned field);

/* Whether the PDO is to be changed without being disabled. */
bool weft__pdo_stays_valid(const struct boot *boot);

/* From `field` on. PDO_FIELDS if there is none. */
unsigned weft__pdo_first_difference(const struct boot *boot, unsigned field);

/* The planned and the found value of a field, with the abort code of the last transfer. */
struct weft_boot_result weft__pdo_mismatch(const struct boot *boot, unsigned field);

/* Whether the last transfer was upset, and is to be tried again. */
bool weft__pdo_needs_repeating(struct boot *boot);

/* Writes what differs. That ends in one of the two calls below, or fails the boot. */
void weft__pdo_write(struct boot *boot);
void weft__pdo_written(struct boot *boot);
void weft__pdo_refused(struct boot *boot, struct weft_boot_result refusal);

#endif
