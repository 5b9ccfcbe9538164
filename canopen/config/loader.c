#include "canopen/config/loader.h"
#include "canopen/wire/text.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include <weft/alloc.h>
#include <weft/plan.h>

enum { MAX_HEAP_MIB = 256 };

static void locate(const struct loader *loader, struct weft_error *message, unsigned line,
                   const char *text)
{
    if (line)
        weft_error_set(message, "%s:%u: %s", loader->path, line, text);
    else
        weft_error_set(message, "%s: %s", loader->path, text);
}

void weft__loader_mistake(struct loader *loader, unsigned line, const char *format, ...)
{
    if (loader->result)
        return;
    loader->result = -EINVAL;
    struct weft_error mistake;
    FORMAT_ARGUMENTS(mistake.message, format);
    if (loader->node.name && line &&
        (line < loader->node.first_line || line > loader->node.last_line))
        weft_error_set(loader->error, "%s:%u: for the node %.64s: %s", loader->path, line,
                       loader->node.name, mistake.message);
    else
        locate(loader, loader->error, line, mistake.message);
}

void weft__loader_warn(struct loader *loader, unsigned line, const char *format, ...)
{
    if (loader->warning_count == MAX_LOAD_WARNINGS)
        return;
    struct weft_error warning;
    FORMAT_ARGUMENTS(warning.message, format);
    locate(loader, &warning, line, warning.message);
    for (size_t i = 0; i < loader->warning_count; i++)
        if (strcmp(loader->warnings[i], warning.message) == 0)
            return;
    if (loader->warning_count == MAX_LOAD_WARNINGS - 1)
        weft_error_set(&warning, "%s: further warnings are left out", loader->path);
    const char *kept = weft__loader_text(loader, "%s", warning.message);
    if (kept)
        loader->warnings[loader->warning_count++] = kept;
}

bool weft__loader_check(struct loader *loader, unsigned line, int result,
                        const struct weft_error *cause)
{
    if (result && !loader->result) {
        if (line)
            weft__loader_mistake(loader, line, "%s", cause->message);
        else
            weft_error_set(loader->error, "%s", cause->message);
        loader->result = result;
    }
    return !loader->result;
}

void *weft__loader_take(struct loader *loader, struct heap *heap, size_t size)
{
    heap->size += size;
    if (heap->size > (size_t)MAX_HEAP_MIB * MEBIBYTE)
        weft__loader_mistake(loader, 0, "it expands to more than %d MiB; split it", MAX_HEAP_MIB);
    if (loader->result)
        return NULL;
    void *memory = weft__arena_take(&heap->arena, size);
    if (!memory)
        loader->result = WEFT_NO_MEMORY(loader->error);
    return memory;
}

void *weft__loader_copy(struct loader *loader, const void *data, size_t size)
{
    void *copy = weft__loader_take(loader, &loader->heap, size);
    return copy && size ? memcpy(copy, data, size) : copy;
}

const char *weft__loader_text(struct loader *loader, const char *format, ...)
{
    char text[PATH_MAX + 1]; /* A path that gets cut short is still too long to open. */
    FORMAT_ARGUMENTS(text, format);
    return weft__loader_copy(loader, text, strlen(text) + 1);
}

const char *weft__loader_origin(struct loader *loader, unsigned line)
{
    return line ? weft__loader_text(loader, "%s:%u", loader->path, line)
                : weft__loader_text(loader, "%s", loader->path);
}

void weft__loader_add_write(struct loader *loader, struct writes *writes, struct weft_write write)
{
    if (writes->count == writes->capacity) {
        size_t capacity = writes->capacity ? 2 * writes->capacity : 4;
        struct weft_write *items =
            weft__loader_take(loader, &loader->heap, capacity * sizeof write);
        if (!items)
            return;
        if (writes->count)
            memcpy(items, writes->items, writes->count * sizeof write);
        *writes = (struct writes){items, writes->count, capacity};
    }
    writes->items[writes->count++] = write;
}

static bool describes_a_device(const char *path)
{
    static const char *const endings[] = {".dcf", ".eds", ".xdc", ".xdd", ".xpd"};
    const char *ending = strrchr(path, '.');
    for (size_t i = 0; ending && i < sizeof endings / sizeof *endings; i++)
        if (strcasecmp(ending, endings[i]) == 0)
            return true;
    return false;
}

static void read_file(struct loader *loader)
{
    const char *slash = strrchr(loader->path, '/');
    loader->folder = weft__loader_text(loader, "%.*s", slash ? (int)(slash + 1 - loader->path) : 0,
                                       loader->path);
    if (!loader->folder)
        return;
    if (describes_a_device(loader->path))
        weft__read_master_dcf(loader);
    else
        weft__read_network_file(loader);
}

int weft_config_load(const char *path, struct weft_config **config, struct weft_error *error)
{
    *config = NULL;
    struct loader *loader = weft_alloc(sizeof *loader);
    if (!loader)
        return WEFT_NO_MEMORY(error);
    loader->path = path;
    loader->error = error;
    read_file(loader);
    int result = loader->result;
    for (size_t i = 0; !result && i < loader->config.bus_count; i++) {
        struct weft_plan *plan = NULL;
        result = weft_plan_open(&loader->config.buses[i], &plan, error);
        weft_plan_close(plan);
    }
    if (result)
        weft_config_close(&loader->config);
    else
        *config = &loader->config;
    return result;
}

void weft_config_close(struct weft_config *config)
{
    if (!config)
        return;
    struct loader *loader = (struct loader *)config;
    weft__loader_release(loader);
    weft__arena_free(&loader->heap.arena);
    weft_free(loader);
}

const char *weft_config_warning(const struct weft_config *config, size_t number)
{
    const struct loader *loader = (const struct loader *)config;
    return number < loader->warning_count ? loader->warnings[number] : NULL;
}
