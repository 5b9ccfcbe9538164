/* Requests as an application thinks of them: typed values, names, and failures in words. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "canopen/protocol/sdo/client.h"

void weft_sdo_set_dict(struct weft_sdo *sdo, struct weft_dict *dict)
{
    pthread_mutex_lock(&sdo->dict_lock);
    struct weft_dict *old = sdo->dict;
    sdo->dict = dict ? weft_dict_retain(dict) : NULL;
    pthread_mutex_unlock(&sdo->dict_lock);
    weft_dict_close(old);
}

/* A reference to the client's dictionary, or NULL. */
static struct weft_dict *take_dict(struct weft_sdo *sdo)
{
    pthread_mutex_lock(&sdo->dict_lock);
    struct weft_dict *dict = sdo->dict ? weft_dict_retain(sdo->dict) : NULL;
    pthread_mutex_unlock(&sdo->dict_lock);
    return dict;
}

static void explain_cause(const struct weft_sdo_request *request, struct weft_error *cause)
{
    const struct weft_type_info *type = request->write ? NULL : weft_type_info(request->type);
    const char *text = weft_abort_text(request->abort);
    int status = request->status;
    if (status == -EREMOTEIO)
        weft_error_set(cause, "the node aborted with %08X: %s", request->abort, text);
    else if (status == -EPROTO)
        weft_error_set(cause, "the node broke the protocol (abort %08X: %s)", request->abort, text);
    else if (status == -ETIMEDOUT)
        weft_error_set(cause, "no answer in time; check the node-ID, the bit rate and the timeout");
    else if (status == -EMSGSIZE && type && type->size && !request->abort &&
             request->size != type->size)
        weft_error_set(cause, "the node sent %zu bytes, but %s has %u", request->size, type->name,
                       type->size);
    else if (status == -EMSGSIZE && !request->write && !(type && type->size))
        weft_error_set(cause, "the value is longer than the limit of %zu bytes",
                       request->capacity || request->data ? request->capacity : WEFT_SDO_MAX_SIZE);
    else if (status == -EMSGSIZE)
        weft_error_set(cause, "the value is longer than there is room for");
    else if (status == -ERANGE && type)
        weft_error_set(cause, "the node sent a value that does not fit %s", type->name);
    else if (status == -EBUSY && !request->queued.queue)
        weft_error_set(cause, "another client keeps the node's channel busy; try again later");
    else if (status == -EDEADLK)
        weft_error_set(cause, "a loop thread must not wait; use weft_sdo_submit() or a fiber");
    else if (status == -ECANCELED)
        weft_error_set(cause, "cancelled");
    else
        weft_error_set(cause, "%s", status ? strerror(-status) : "done");
}

int weft_sdo_explain(struct weft_sdo *sdo, const struct weft_sdo_request *request,
                     struct weft_error *error)
{
    struct weft_error cause;
    explain_cause(request, &cause);
    char node[sizeof " of node 255"] = "";
    if (sdo && sdo->node_id)
        snprintf(node, sizeof node, " of node %u", sdo->node_id);
    struct weft_dict *dict = sdo ? take_dict(sdo) : NULL;
    const struct weft_entry *entry =
        dict ? weft_dict_find(dict, request->index, request->sub) : NULL;
    const char *name = entry && entry->name ? entry->name : "";
    weft_error_set(error, "%s %04X:%02X%s%.80s%s%s: %s", request->write ? "writing" : "reading",
                   request->index, request->sub, *name ? " (" : "", name, *name ? ")" : "", node,
                   cause.message);
    weft_dict_close(dict);
    return request->status;
}

/* Fills in the request's object and type. */
static int resolve(const struct weft_dict *dict, struct weft_sdo_object object,
                   struct weft_sdo_request *request, struct weft_error *error)
{
    const struct weft_entry *entry = NULL;
    if (object.name && !dict)
        return WEFT_FAIL(error, -ENOENT, "the client has no dictionary in which to find \"%s\"",
                         object.name);
    int status = object.name ? weft_dict_lookup(dict, object.name, &entry, error) : 0;
    if (status)
        return status;
    if (!entry && dict)
        entry = weft_dict_find(dict, object.index, object.sub);
    request->index = entry ? entry->index : object.index;
    request->sub = entry ? entry->sub : object.sub;
    request->type = object.type || !entry ? object.type : entry->type;
    if (!weft_type_info(request->type))
        return WEFT_FAIL(error, -ENOENT, "the type of %04X:%02X is not known; give it in the call",
                         request->index, request->sub);
    return 0;
}

/* What a caller with a value of the kind `wanted` misses in an object of the kind `has`, or NULL.
 */
static const char *mismatch(enum weft_kind wanted, enum weft_kind has)
{
    bool has_integer = has == WEFT_UNSIGNED || has == WEFT_SIGNED;
    if (wanted == WEFT_UNSIGNED || wanted == WEFT_SIGNED)
        return has_integer ? NULL : "an integer";
    if (wanted == WEFT_REAL)
        return has_integer || has == WEFT_REAL ? NULL : "a number";
    return has == WEFT_BYTES ? NULL : "a string";
}

int weft_sdo_resolve(struct weft_sdo *sdo, struct weft_sdo_object object, enum weft_kind kind,
                     struct weft_sdo_request *request, struct weft_error *error)
{
    struct weft_dict *dict = take_dict(sdo);
    int status = resolve(dict, object, request, error);
    weft_dict_close(dict);
    if (status)
        return status;
    const struct weft_type_info *type = weft_type_info(request->type);
    const char *wanted = mismatch(kind, type->kind);
    if (wanted)
        return WEFT_FAIL(error, -EINVAL, "%04X:%02X is of type %s, not %s", request->index,
                         request->sub, type->name, wanted);
    return 0;
}

static void make_write(struct weft_sdo_request *request, uint64_t *raw)
{
    *raw = htole64(*raw);
    request->write = true;
    request->data = raw;
    request->size = weft_type_info(request->type)->size;
}

int weft_sdo_encode_int(struct weft_sdo *sdo, struct weft_sdo_object object, int64_t value,
                        uint64_t *room, struct weft_sdo_request *request, struct weft_error *error)
{
    int status = weft_sdo_resolve(sdo, object, WEFT_REAL, request, error);
    if (status)
        return status;
    if (weft_raw_from_int(request->type, value, room))
        return WEFT_FAIL(error, -ERANGE, "%" PRId64 " does not fit %04X:%02X, which is %s", value,
                         request->index, request->sub, weft_type_info(request->type)->name);
    make_write(request, room);
    return 0;
}

int weft_sdo_encode_real(struct weft_sdo *sdo, struct weft_sdo_object object, double value,
                         uint64_t *room, struct weft_sdo_request *request, struct weft_error *error)
{
    int status = weft_sdo_resolve(sdo, object, WEFT_REAL, request, error);
    if (status)
        return status;
    if (weft_raw_from_real(request->type, value, room))
        return WEFT_FAIL(error, -ERANGE, "%g does not fit %04X:%02X, which is %s", value,
                         request->index, request->sub, weft_type_info(request->type)->name);
    make_write(request, room);
    return 0;
}

static int run(struct weft_sdo *sdo, struct weft_sdo_request *request, struct weft_error *error)
{
    return weft_sdo_run(sdo, request) ? weft_sdo_explain(sdo, request, error) : 0;
}

static int resolve_and_run(struct weft_sdo *sdo, struct weft_sdo_object object, enum weft_kind kind,
                           struct weft_sdo_request *request, struct weft_error *error)
{
    int status = weft_sdo_resolve(sdo, object, kind, request, error);
    return status ? status : run(sdo, request, error);
}

int weft_sdo_read_int(struct weft_sdo *sdo, struct weft_sdo_object object, int64_t *value,
                      struct weft_error *error)
{
    uint64_t raw = 0;
    struct weft_sdo_request request = {.data = &raw, .capacity = sizeof raw};
    int status = resolve_and_run(sdo, object, WEFT_SIGNED, &request, error);
    if (!status)
        *value = weft_raw_to_int(request.type, le64toh(raw));
    return status;
}

int weft_sdo_read_real(struct weft_sdo *sdo, struct weft_sdo_object object, double *value,
                       struct weft_error *error)
{
    uint64_t raw = 0;
    struct weft_sdo_request request = {.data = &raw, .capacity = sizeof raw};
    int status = resolve_and_run(sdo, object, WEFT_REAL, &request, error);
    if (!status)
        *value = weft_raw_to_real(request.type, le64toh(raw));
    return status;
}

int weft_sdo_write_int(struct weft_sdo *sdo, struct weft_sdo_object object, int64_t value,
                       struct weft_error *error)
{
    struct weft_sdo_request request = {0};
    uint64_t room;
    int status = weft_sdo_encode_int(sdo, object, value, &room, &request, error);
    return status ? status : run(sdo, &request, error);
}

int weft_sdo_write_real(struct weft_sdo *sdo, struct weft_sdo_object object, double value,
                        struct weft_error *error)
{
    struct weft_sdo_request request = {0};
    uint64_t room;
    int status = weft_sdo_encode_real(sdo, object, value, &room, &request, error);
    return status ? status : run(sdo, &request, error);
}

int weft_sdo_read_string(struct weft_sdo *sdo, struct weft_sdo_object object, char **text,
                         struct weft_error *error)
{
    struct weft_sdo_request request = {0};
    int status = resolve_and_run(sdo, object, WEFT_BYTES, &request, error);
    if (!status)
        *text = request.data;
    return status;
}

int weft_sdo_write_string(struct weft_sdo *sdo, struct weft_sdo_object object, const char *text,
                          struct weft_error *error)
{
    struct weft_sdo_request request = {.write = true, .data = (void *)text, .size = strlen(text)};
    return resolve_and_run(sdo, object, WEFT_BYTES, &request, error);
}
