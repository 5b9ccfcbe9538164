/* Which requests are answered, and with what. All of it runs on the server's strand. */
#ifndef WEFT_CANOPEN_MONITOR_ROUTES_H
#define WEFT_CANOPEN_MONITOR_ROUTES_H

#include <microhttpd.h>

#include "host.h"
#include "model.h"

/* A large answer is made once for all who ask within a sample's period. */
struct kept_answer {
    struct MHD_Response *response;
    int64_t until_ns;
};

struct routes {
    struct model *model;
    char host[HOST_SIZE]; /* As given in the address. */
    struct kept_answer metrics;
    struct kept_answer status;
};

void weft__routes_init(struct routes *routes, struct model *model, const char *address);
void weft__routes_release(struct routes *routes);

/* Queues a refusal, unless the request only reads and is meant for this server. */
enum MHD_Result weft__routes_screen(const struct routes *routes, struct MHD_Connection *connection,
                                    const char *method, int fd);

enum MHD_Result weft__routes_answer(struct routes *routes, struct MHD_Connection *connection,
                                    const char *path);

#endif
