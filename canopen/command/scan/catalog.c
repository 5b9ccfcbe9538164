#include "catalog.h"

#include <errno.h>
#include <fts.h>
#include <strings.h>
#include <sys/stat.h>

#include <weft/alloc.h>

#include "../command.h"
#include "../output.h"
#include "../progress.h"

static bool is_description(const char *name)
{
    static const char *const endings[] = {".eds", ".dcf", ".xdd", ".xdc", ".xpd"};
    const char *ending = strrchr(name, '.');
    for (size_t i = 0; ending && i < sizeof endings / sizeof *endings; i++)
        if (!strcasecmp(ending, endings[i]))
            return true;
    return false;
}

static uint32_t number_at(const struct weft_dict *dict, uint16_t index, uint8_t sub)
{
    const struct weft_entry *entry = weft_dict_find(dict, index, sub);
    return entry && entry->size ? (uint32_t)entry->initial.raw : 0;
}

static char *device_name_of(const struct weft_dict *dict)
{
    const struct weft_entry *entry = weft_dict_find(dict, WEFT_INDEX_DEVICE_NAME, 0);
    return entry && !entry->size && entry->initial.size
               ? need(weft_value_format(WEFT_VISIBLE_STRING, entry->initial.bytes,
                                        entry->initial.size))
               : safe_text(weft_dict_info(dict)->product_name);
}

/* Only the identity is kept, because a folder may hold a vendor's whole range. */
static void add_file(struct catalog *catalog, const char *path)
{
    struct weft_dict *dict;
    struct weft_error error;
    json_t *as_utf8 = json_string(path);
    json_decref(as_utf8);
    if (!as_utf8)
        weft_error_set(&error, "%s: a network file can name only paths in UTF-8", path);
    if (!as_utf8 || weft_dict_load(path, &dict, &error) < 0) {
        warning("%s (the file is passed over)", error.message);
        return;
    }
    catalog->files = need(
        weft_grow(catalog->files, &catalog->capacity, catalog->count + 1, sizeof *catalog->files));
    struct description *file = &catalog->files[catalog->count++];
    const struct weft_dict_info *info = weft_dict_info(dict);
    file->path = need(weft_strdup(path));
    file->name = file->path + strlen(catalog->folder);
    file->name += strspn(file->name, "/");
    file->identity[WEFT_DEVICE_TYPE] = number_at(dict, WEFT_INDEX_DEVICE_TYPE, 0);
    for (unsigned sub = WEFT_VENDOR_ID; sub <= WEFT_SERIAL_NUMBER; sub++)
        file->identity[sub] = number_at(dict, WEFT_INDEX_IDENTITY, (uint8_t)sub);
    file->listed[WEFT_VENDOR_ID] = (uint32_t)info->vendor_id.raw;
    file->listed[WEFT_PRODUCT_CODE] = (uint32_t)info->product_code.raw;
    file->listed[WEFT_REVISION_NUMBER] = (uint32_t)info->revision_number.raw;
    file->device_name = device_name_of(dict);
    file->is_dcf = info->commissioned;
    weft_dict_close(dict);
}

static int compare_names(const FTSENT **one, const FTSENT **other)
{
    return strcmp((*one)->fts_name, (*other)->fts_name);
}

int catalog_open(struct catalog *catalog, const char *folder)
{
    struct stat status;
    catalog->folder = folder;
    if (stat(folder, &status) != 0)
        return fail(EXIT_USAGE, "cannot read the folder %s: %s", folder, strerror(errno));
    if (!S_ISDIR(status.st_mode))
        return fail(EXIT_USAGE, "--eds-dir takes a folder, and %s is not one", folder);
    char *root = need(weft_strdup(folder));
    FTS *walk = need(fts_open((char *[]){root, NULL}, FTS_LOGICAL, compare_names));
    for (FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_level > 0 && entry->fts_name[0] == '.') {
            fts_set(walk, entry, FTS_SKIP);
        } else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR) {
            warning("cannot read %s: %s", entry->fts_path, strerror(entry->fts_errno));
        } else if ((entry->fts_info == FTS_F || entry->fts_info == FTS_SLNONE) &&
                   is_description(entry->fts_name)) {
            progress(0, 0, "reading %s", entry->fts_path);
            add_file(catalog, entry->fts_path);
        }
    }
    fts_close(walk);
    weft_free(root);
    return catalog->count
               ? EXIT_DONE
               : fail(EXIT_USAGE, "%s holds no EDS, DCF or XDD that can be used", folder);
}

void catalog_close(struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->count; i++) {
        weft_free(catalog->files[i].path);
        weft_free(catalog->files[i].device_name);
        weft_dict_close(catalog->files[i].dict);
    }
    weft_free(catalog->files);
}
