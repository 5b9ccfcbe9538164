/*
 * Modular devices (CiA 306): modules.c finds the types and which is in each slot, module_objects.c
 * adds their objects as ordinary sections, and module_pdos.c shortens the default mappings to
 * match.
 */
#ifndef WEFT_CANOPEN_DICTIONARY_MODULES_H
#define WEFT_CANOPEN_DICTIONARY_MODULES_H

#include "canopen/dictionary/eds.h"

/* The modules that a caller names, from the first slot on. */
struct module_names {
    const char *const *names; /* NULL: those that the file connects. */
    size_t count;
};

/* Adds the sections of the modules `given`, or for NULL of those that the file connects. */
int weft__modules_read(struct eds *eds, const struct module_names *given, struct weft_error *error);

/* `listed`: the file itself connects them, so the sub-indices that it describes are theirs. */
int weft__modules_add_objects(struct eds *eds, bool listed, struct weft_error *error);

/* Whether the file has its connected modules' objects as ordinary ones, which no others can
 * replace. */
bool weft__modules_are_written_out(const struct eds *eds);

/* For a draft with all its entries. Does nothing unless the device's modules are known. */
void weft__modules_shorten_mappings(struct weft_dict *dict);

#endif
