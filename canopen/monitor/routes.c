#include "routes.h"

#include <stdlib.h>
#include <string.h>

#include "documents.h"
#include "page.h"

#define JSON_TYPE "application/json"
#define METRICS_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* The page can load only its own files, and no script can turn text into markup. */
#define POLICY                                                                                     \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "                    \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "            \
    "require-trusted-types-for 'script'; trusted-types 'none'"

void weft__routes_init(struct routes *routes, struct model *model, const char *address)
{
    *routes = (struct routes){.model = model};
    if (address && strchr(address, ':'))
        weft__host_of(address, routes->host);
}

static void release(struct MHD_Response *response)
{
    if (response)
        MHD_destroy_response(response);
}

void weft__routes_release(struct routes *routes)
{
    release(routes->metrics.response);
    release(routes->status.response);
}

/* Takes over the response. NULL for lack of memory, as from all of these. */
static struct MHD_Response *with_headers(struct MHD_Response *response, const char *type)
{
    const char *const headers[][2] = {
        {"Content-Type", type},
        {"Content-Security-Policy", POLICY},
        {"X-Content-Type-Options", "nosniff"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Cache-Control", "no-store"},
        {"Allow", "GET, HEAD"},
    };
    for (size_t i = 0; response && i < sizeof headers / sizeof *headers; i++) {
        if (MHD_add_response_header(response, headers[i][0], headers[i][1]) == MHD_NO) {
            release(response);
            return NULL;
        }
    }
    return response;
}

static struct MHD_Response *constant(const void *data, size_t size, const char *type)
{
    return with_headers(MHD_create_response_from_buffer(size, (void *)data, MHD_RESPMEM_PERSISTENT),
                        type);
}

/* Takes over the text, which may be NULL. */
static struct MHD_Response *document(char *text, const char *type)
{
    struct MHD_Response *response =
        text ? MHD_create_response_from_buffer_with_free_callback(strlen(text), text, weft_free)
             : NULL;
    if (!response)
        weft_free(text);
    return with_headers(response, type);
}

/* Takes over the response. Without one the connection is closed. */
static enum MHD_Result send_once(struct MHD_Connection *connection, unsigned status,
                                 struct MHD_Response *response)
{
    enum MHD_Result result = response ? MHD_queue_response(connection, status, response) : MHD_NO;
    release(response);
    return result;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status, const char *why)
{
    return send_once(connection, status, constant(why, strlen(why), "text/plain"));
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

enum MHD_Result weft__routes_screen(const struct routes *routes, struct MHD_Connection *connection,
                                    const char *method, int fd)
{
    const char *length = header(connection, "Content-Length");
    if (!weft__host_is_own(header(connection, "Host"), routes->host, fd))
        return refuse(connection, MHD_HTTP_FORBIDDEN,
                      "that Host is not this server's: ask by its address, or let it listen on "
                      "NAME:PORT\n");
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "this server is read-only\n");
    if (header(connection, "Transfer-Encoding") || (length && strcmp(length, "0") != 0))
        return refuse(connection, MHD_HTTP_BAD_REQUEST, "a request may have no body\n");
    return MHD_YES;
}

static enum MHD_Result send_kept(struct routes *routes, struct MHD_Connection *connection,
                                 struct kept_answer *kept, char *(*write)(const struct model *),
                                 const char *type)
{
    if (!kept->response || weft_now_ns() >= kept->until_ns) {
        release(kept->response);
        pthread_mutex_lock(&routes->model->lock);
        char *text = write(routes->model);
        pthread_mutex_unlock(&routes->model->lock);
        *kept = (struct kept_answer){document(text, type), weft_now_ns() + SAMPLE_PERIOD_NS};
    }
    return kept->response ? MHD_queue_response(connection, MHD_HTTP_OK, kept->response) : MHD_NO;
}

static const char *argument(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);
}

/* 0 if it is absent. False if it is no decimal number. */
static bool number_argument(struct MHD_Connection *connection, const char *name, uint64_t *number)
{
    const char *text = argument(connection, name);
    *number = text ? strtoull(text, NULL, 10) : 0;
    return !text || (*text && !text[strspn(text, "0123456789")]);
}

static enum MHD_Result send_status(struct routes *routes, struct MHD_Connection *connection)
{
    struct model *model = routes->model;
    const char *name = argument(connection, "bus");
    uint64_t after;
    uint64_t id;
    if (!number_argument(connection, "after", &after) || !number_argument(connection, "node", &id))
        return refuse(connection, MHD_HTTP_BAD_REQUEST, "`after` and `node` must be numbers\n");
    bool of_node = argument(connection, "node");
    if (!name && !of_node && !argument(connection, "after"))
        return send_kept(routes, connection, &routes->status, weft__status_whole, JSON_TYPE);
    pthread_mutex_lock(&model->lock);
    const struct bus_model *bus = weft__model_find(model, name, true);
    bool found = of_node ? bus && id <= WEFT_MAX_NODE_ID && bus->layout->nodes[id] : bus || !name;
    char *text = NULL;
    if (found && of_node)
        text = weft__status_of_node(bus, (uint8_t)id);
    else if (found)
        text = bus ? weft__status_of_bus(bus, after) : weft__status_brief(model, after);
    pthread_mutex_unlock(&model->lock);
    return found ? send_once(connection, MHD_HTTP_OK, document(text, JSON_TYPE))
                 : refuse(connection, MHD_HTTP_NOT_FOUND, "there is no such bus or node\n");
}

enum MHD_Result weft__routes_answer(struct routes *routes, struct MHD_Connection *connection,
                                    const char *path)
{
    if (strcmp(path, "/metrics") == 0)
        return send_kept(routes, connection, &routes->metrics, weft__metrics, METRICS_TYPE);
    if (strcmp(path, "/status.json") == 0)
        return send_status(routes, connection);
    for (const struct page_file *file = weft__page_files(); file->path; file++) {
        if (strcmp(path, file->path) == 0)
            return send_once(connection, MHD_HTTP_OK, constant(file->data, file->size, file->type));
    }
    return refuse(connection, MHD_HTTP_NOT_FOUND, "there are only /, /status.json and /metrics\n");
}
