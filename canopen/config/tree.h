/* A YAML document as a tree, with aliases and merge keys resolved. */
#ifndef WEFT_CANOPEN_CONFIG_TREE_H
#define WEFT_CANOPEN_CONFIG_TREE_H

#include "canopen/config/loader.h"

enum tree_kind { TREE_EMPTY, TREE_SCALAR, TREE_LIST, TREE_MAP };

/* One member of a list or map. An alias shares its value with the anchor. */
struct branch {
    const char *key; /* NULL in a list. */
    const struct tree *value;
    struct branch *next;
    unsigned line;
};

struct tree {
    enum tree_kind kind;
    unsigned line;
    unsigned count;  /* Of branches. */
    unsigned weight; /* How many values it holds with every alias written out. */
    unsigned height;
    const char *text; /* "" for a list or map. */
    struct branch *first;
};

/* Reads the loader's file into `heap`. NULL on failure. */
const struct tree *weft__tree_read(struct loader *loader, struct heap *heap);

/* NULL if there is no such key, or `map` is NULL or no map. */
const struct branch *weft__tree_find(const struct tree *map, const char *key);

#endif
