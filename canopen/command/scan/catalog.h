/* The device descriptions in a folder and below it, by the identity that they describe. */
#ifndef WEFT_CANOPEN_COMMAND_SCAN_CATALOG_H
#define WEFT_CANOPEN_COMMAND_SCAN_CATALOG_H

#include <weft/plan.h>

struct description {
    char *path;
    const char *name;                        /* The part of `path` below the folder. */
    uint32_t identity[WEFT_IDENTITY_FIELDS]; /* What a boot expects. 0: anything. */
    uint32_t listed[WEFT_IDENTITY_FIELDS];   /* What the file says of the device as a whole. */
    char *device_name;                       /* Its 1008, or else its product's name. */
    bool is_dcf;
    struct weft_dict *dict; /* NULL until a node needs it. */
};

struct catalog {
    const char *folder;
    struct description *files; /* In order of their names. */
    size_t count;
    size_t capacity;
};

/* Skips hidden files, and warns of unusable ones. Returns an exit status; close it either way. */
int catalog_open(struct catalog *catalog, const char *folder);
void catalog_close(struct catalog *catalog);

#endif
