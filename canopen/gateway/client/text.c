/* The line that a gateway's client writes for an SDO request, and the answer that it reads. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <weft/alloc.h>

#include "canopen/gateway/client/client.h"
#include "canopen/gateway/request.h"

/*
 * The type in which a value is asked for. A number comes as an integer of its size, so that the
 * gateway cuts it to that size and loses no bit of a real. NULL: as bytes.
 */
static const struct weft_type_info *asked_type(const struct weft_sdo_request *request)
{
    const struct weft_type_info *type = weft_type_info(request->type);
    if (!type || !type->size)
        return NULL;
    char name[8];
    snprintf(name, sizeof name, "%c%u", type->kind == WEFT_SIGNED ? 'i' : 'u', 8U * type->size);
    return weft_type_named(name);
}

int weft__client_put_request(struct buffer *line, const struct weft_sdo_request *request)
{
    const struct weft_type_info *type = request->write ? NULL : asked_type(request);
    const char *name = request->write && !request->size ? "vs \"\"" : "hex";
    char text[48];
    snprintf(text, sizeof text, "%s 0x%04X %u %s", request->write ? "write" : "read",
             request->index, request->sub, type ? type->short_name : name);
    int status = weft__buffer_append(line, text, strlen(text));
    for (size_t i = 0; !status && request->write && i < request->size; i++) {
        snprintf(text, sizeof text, " %02X", ((const uint8_t *)request->data)[i]);
        status = weft__buffer_append(line, text, strlen(text));
    }
    return status;
}

/* The gateway's error code or the SDO abort code of an answer, or 0 if it is no error. */
static uint32_t error_of(const char *answer)
{
    static const char word[] = "ERROR:";
    if (strncmp(answer, word, strlen(word)) != 0)
        return 0;
    uint32_t code = (uint32_t)strtoul(answer + strlen(word), NULL, 0);
    return code ? code : WEFT_ABORT_GENERAL;
}

/* 0 for an error that concerns more than this request. */
static int status_of(uint32_t code)
{
    if (code == WEFT_ABORT_TIMEOUT || code == ERROR_TIMEOUT)
        return -ETIMEDOUT;
    if (code == ERROR_STATE)
        return -ECANCELED;
    if (code == ERROR_MEMORY)
        return -EMSGSIZE;
    return code >= WEFT_ABORT_TOGGLE ? -EREMOTEIO : 0;
}

static bool deliver_value(struct parcel *parcel, const char *answer)
{
    const struct weft_type_info *type = asked_type(parcel->request);
    uint8_t *data = NULL;
    size_t size = 0;
    int status = weft_value_parse(type ? type->type : WEFT_DOMAIN, answer, &data, &size, NULL);
    if (status < 0 && status != -ENOMEM)
        return false;
    weft__sdo_deliver(parcel, status, 0, data, size);
    weft_free(data);
    return true;
}

bool weft__client_deliver(struct parcel *parcel, const char *answer)
{
    uint32_t code = error_of(answer);
    int status = status_of(code);
    if (!code && !parcel->request->write)
        return deliver_value(parcel, answer);
    if (code ? !status : strcmp(answer, "OK") != 0)
        return false;
    weft_abort abort = status == -EREMOTEIO ? code : 0;
    weft__sdo_deliver(parcel, status, status == -ETIMEDOUT ? WEFT_ABORT_TIMEOUT : abort, NULL, 0);
    return true;
}
