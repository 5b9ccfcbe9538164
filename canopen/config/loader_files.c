/* The files that a configuration names: dictionaries, programs and concise DCFs. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include <weft/alloc.h>
#include <weft/concise.h>

#include "canopen/config/loader.h"
#include "canopen/dictionary/dict.h"
#include "canopen/dictionary/file.h"

struct held_file {
    struct held_file *next;
    dev_t device;
    ino_t inode;
    /* What it has been read as. */
    struct module_names modules;
    struct weft_dict *dict;
    char *data;
    size_t size;
    struct weft_write *writes;
    size_t write_count;
};

static struct held_file *add_file(struct loader *loader)
{
    struct held_file *file = weft__loader_take(loader, &loader->heap, sizeof *file);
    if (file) {
        file->next = loader->files;
        loader->files = file;
    }
    return file;
}

static bool same_modules(struct module_names a, struct module_names b)
{
    if (!a.names || !b.names || a.count != b.count)
        return a.names == b.names;
    for (size_t i = 0; i < a.count; i++)
        if (strcmp(a.names[i], b.names[i]) != 0)
            return false;
    return true;
}

static struct held_file *find_file(struct loader *loader, unsigned line, const char *path,
                                   struct module_names modules)
{
    if (!path || loader->result)
        return NULL;
    struct stat status;
    if (stat(path, &status)) {
        int cause = errno;
        weft__loader_mistake(loader, line,
                             "cannot read %s: %s; paths are relative to the network file's folder",
                             path, strerror(cause));
        loader->result = -cause;
        return NULL;
    }
    if (!S_ISREG(status.st_mode)) {
        weft__loader_mistake(loader, line, "'%s' is not a regular file", path);
        return NULL;
    }
    struct held_file *file = loader->files;
    while (file && (file->device != status.st_dev || file->inode != status.st_ino ||
                    !same_modules(file->modules, modules)))
        file = file->next;
    if (!file && (file = add_file(loader))) {
        file->device = status.st_dev;
        file->inode = status.st_ino;
        file->modules = modules;
    }
    return file;
}

/* Of a dictionary's warnings, only those about its identity and modules bear on the boot. */
static void pass_on_warnings(struct loader *loader, unsigned line, const struct weft_dict *dict)
{
    for (size_t i = 0; i < dict->warning_count; i++)
        if (dict->warnings[i].topic != DICT_QUIRK)
            weft__loader_warn(loader, line, "%s", dict->warnings[i].text);
}

struct weft_dict *weft__loader_dict(struct loader *loader, unsigned line, const char *path,
                                    struct module_names modules)
{
    struct held_file *file = find_file(loader, line, path, modules);
    if (file && !file->dict) {
        struct weft_error cause;
        int result =
            weft_dict_load_modular(path, modules.names, modules.count, &file->dict, &cause);
        if (!weft__loader_check(loader, line, result, &cause))
            return NULL;
        pass_on_warnings(loader, line, file->dict);
    }
    return file ? file->dict : NULL;
}

struct bytes weft__loader_bytes(struct loader *loader, unsigned line, const char *path)
{
    struct held_file *file = find_file(loader, line, path, (struct module_names){0});
    if (!file)
        return (struct bytes){0};
    struct weft_error cause;
    if (!file->data)
        weft__loader_check(loader, line,
                           weft__dict_read_file(path, &file->data, &file->size, &cause), &cause);
    if (!file->size)
        weft__loader_mistake(loader, line, "%s is empty; is it the right file?", path);
    return (struct bytes){(const uint8_t *)file->data, file->size};
}

void weft__loader_concise(struct loader *loader, unsigned line, const char *path,
                          struct writes *writes)
{
    struct held_file *file = find_file(loader, line, path, (struct module_names){0});
    if (!file)
        return;
    struct weft_error cause;
    if (!file->writes)
        weft__loader_check(loader, line,
                           weft_concise_load(path, &file->writes, &file->write_count, &cause),
                           &cause);
    for (size_t i = 0; !loader->result && i < file->write_count; i++)
        weft__loader_add_write(loader, writes, file->writes[i]);
}

void weft__loader_hold(struct loader *loader, struct weft_dict *dict)
{
    struct held_file *file = add_file(loader);
    if (file)
        file->dict = dict;
    else
        weft_dict_close(dict);
}

void weft__loader_release(struct loader *loader)
{
    for (struct held_file *file = loader->files; file; file = file->next) {
        weft_dict_close(file->dict);
        weft_free(file->data);
        weft_free(file->writes);
    }
}
