/* Loading a device's description: the stages in order, and which files are refused. */
#include "canopen/dictionary/eds.h"

#include <errno.h>
#include <string.h>

#include <weft/alloc.h>

#include "canopen/dictionary/file.h"
#include "canopen/dictionary/modules.h"
#include "canopen/dictionary/xml.h"

static const char byte_order_mark[] = "\xEF\xBB\xBF";

/* Why this cannot be an EDS at all, or NULL. */
static const char *wrong_kind(const char *text, size_t size)
{
    if (!size)
        return "the file is empty";
    if (!strncmp(text, "\xFF\xFE", 2) || !strncmp(text, "\xFE\xFF", 2) ||
        (size >= 4 && !text[0] != !text[1] && !text[0] == !text[2] && !text[1] == !text[3]))
        return "the file is UTF-16; save it as UTF-8";
    size_t length = strlen(text);
    for (size_t at = length; at < size; at++) /* Some tools pad the end with NULs. */
        if (text[at])
            return "the file has NUL bytes, so it is binary or damaged; unpack it or export it "
                   "again";
    return NULL;
}

static int read_keys(struct eds *eds, const char *path, const char *text, size_t size,
                     struct weft_error *error)
{
    eds->dict->info.path = weft__dict_keep_text(eds->dict, path);
    eds->is_xml = weft__is_xml(text, size);
    if (eds->is_xml)
        return weft__xdd_read(eds, text, size, error);
    size_t skip =
        strncmp(text, byte_order_mark, strlen(byte_order_mark)) ? 0 : strlen(byte_order_mark);
    const char *wrong = wrong_kind(text + skip, size - skip);
    if (wrong)
        return WEFT_FAIL(error, -EINVAL, "%s: %s", path, wrong);
    return weft__eds_read_text(eds, text + skip, error);
}

static int build(struct eds *eds, const char *path, const struct module_names *modules,
                 struct weft_error *error)
{
    weft__eds_sort(eds);
    int result = weft__modules_read(eds, modules, error);
    if (result < 0)
        return result;
    if (weft__eds_is_overspent(eds))
        return WEFT_FAIL(error, -EFBIG, "%s: more than the limit of %d %s; is it the right file?",
                         path, eds->spent_keys > EDS_MAX_KEYS ? EDS_MAX_KEYS : EDS_MAX_TEXT >> 20,
                         eds->spent_keys > EDS_MAX_KEYS ? "keys"
                                                        : "MiB with its references written out");
    weft__eds_read_device(eds);
    weft__eds_read_objects(eds);
    weft__modules_shorten_mappings(eds->dict);
    struct weft_error cause;
    result = weft__dict_finish(eds->dict, &cause);
    if (result < 0)
        return WEFT_FAIL(error, result, "%s: %s", path, cause.message);
    if (!eds->dict->object_count)
        return WEFT_FAIL(error, -EINVAL,
                         "%s: no section such as [1000] describes an object; is it a "
                         "CANopen EDS or DCF?",
                         path);
    if (!weft__eds_section(eds, SECTION_DEVICE_INFO).line) {
        if (eds->first_unreadable_line)
            return WEFT_FAIL(error, -EINVAL,
                             "%s:%u: this value cannot be read and there is no "
                             "[DeviceInfo], so the file describes no device; use the vendor's EDS",
                             path, eds->first_unreadable_line);
        weft__eds_warn(eds, 0, "there is no [DeviceInfo] section");
    }
    weft__eds_check(eds);
    weft__dict_check(eds->dict, eds->is_xml);
    return eds->dict->status ? WEFT_FAIL(error, eds->dict->status, "%s: out of memory", path) : 0;
}

static int load(const char *path, const struct module_names *modules, struct weft_dict **dict,
                struct weft_error *error)
{
    *dict = NULL;
    char *text;
    size_t size;
    int result = weft__dict_read_file(path, &text, &size, error);
    if (result < 0)
        return result;
    struct eds eds = {.dict = weft__dict_draft()};
    result = eds.dict ? read_keys(&eds, path, text, size, error)
                      : WEFT_FAIL(error, -ENOMEM, "%s: out of memory", path);
    if (result == 0)
        result = build(&eds, path, modules, error);
    weft__arena_free(&eds.arena);
    weft_free(eds.keys.items);
    weft_free(eds.added.items);
    weft_free(text);
    if (result < 0)
        weft_dict_close(eds.dict);
    else
        *dict = eds.dict;
    return result;
}

int weft_dict_load(const char *path, struct weft_dict **dict, struct weft_error *error)
{
    return load(path, NULL, dict, error);
}

int weft_dict_load_modular(const char *path, const char *const *modules, size_t count,
                           struct weft_dict **dict, struct weft_error *error)
{
    return load(path, modules ? &(struct module_names){modules, count} : NULL, dict, error);
}
