/*
 * A configuration while it is being read. The first failure is kept and later ones are ignored, so
 * a reader may carry on after one, provided it checks what it is handed for NULL.
 */
#ifndef WEFT_CANOPEN_CONFIG_LOADER_H
#define WEFT_CANOPEN_CONFIG_LOADER_H

#include <weft/config.h>

#include "canopen/dictionary/arena.h"
#include "canopen/dictionary/modules.h"
#include "canopen/dictionary/rules.h"

enum { MEBIBYTE = 1 << 20, MAX_LOAD_WARNINGS = 100 };

/* An arena whose size is limited. */
struct heap {
    struct arena arena;
    size_t size;
};

struct loader {
    struct weft_config config; /* First, because this is what the application holds. */
    struct heap heap;
    struct held_file *files;
    const char *warnings[MAX_LOAD_WARNINGS];
    size_t warning_count;

    /* Meaningful only during weft_config_load(). */
    const char *path;
    const char *folder;
    int result;
    struct weft_error *error;
    /* The node that is being read, if any. A mistake outside its own lines names it. */
    struct {
        const char *name;
        unsigned first_line;
        unsigned last_line;
    } node;
};

struct bytes {
    const uint8_t *data;
    size_t size;
};

/* A growing list of writes, in the loader's memory. */
struct writes {
    struct weft_write *items;
    size_t count;
    size_t capacity;
};

/* loader.c. Line 0 stands for the whole file. */

void weft__loader_mistake(struct loader *loader, unsigned line, const char *format, ...)
    WEFT_PRINTF(3, 4);
void weft__loader_warn(struct loader *loader, unsigned line, const char *format, ...)
    WEFT_PRINTF(3, 4);

/* Fails with another part's error, if `result` is one. Returns whether all is still well. */
bool weft__loader_check(struct loader *loader, unsigned line, int result,
                        const struct weft_error *cause);

/* Zeroed memory. NULL once the loader has failed. */
void *weft__loader_take(struct loader *loader, struct heap *heap, size_t size);

/* These results live as long as the configuration. */
void *weft__loader_copy(struct loader *loader, const void *data, size_t size);
const char *weft__loader_text(struct loader *loader, const char *format, ...) WEFT_PRINTF(2, 3);
const char *weft__loader_origin(struct loader *loader, unsigned line);
void weft__loader_add_write(struct loader *loader, struct writes *writes, struct weft_write write);

/* loader_paths.c. For a NULL `name` these return NULL. */

/* `name` as seen from `folder`, with @BUS_CONFIG_PATH@ standing for the network file's. */
const char *weft__loader_path(struct loader *loader, const char *folder, const char *name);

/*
 * Looks for `name` from the network file's folder and then from the working folder, each time also
 * in `second_folder`, which may be NULL. If it is nowhere, returns the first path that was tried.
 */
const char *weft__loader_find(struct loader *loader, unsigned line, const char *name,
                              const char *second_folder);

/* loader_files.c. Each file is read once, however often and by whatever path it is named;
 * a modular device once for each set of modules. */

/* These take a NULL `path` and then do nothing. */
struct weft_dict *weft__loader_dict(struct loader *loader, unsigned line, const char *path,
                                    struct module_names modules);
struct bytes weft__loader_bytes(struct loader *loader, unsigned line, const char *path);
void weft__loader_concise(struct loader *loader, unsigned line, const char *path,
                          struct writes *writes);

/* Takes over a reference, also when it fails. */
void weft__loader_hold(struct loader *loader, struct weft_dict *dict);
void weft__loader_release(struct loader *loader);

/* The two kinds of file. */
void weft__read_network_file(struct loader *loader);
void weft__read_master_dcf(struct loader *loader);

/* The name of a file's only bus, unless it has an interface to be named after. */
#define ONLY_BUS_NAME "bus"

#endif
