#include "server.h"

#include <sys/socket.h>
#include <unistd.h>

#include <weft/io.h>
#include <weft/stream.h>
#include <weft/timer.h>

#include "routes.h"
#include "sampler.h"

enum { MOST_CLIENTS = 4096 };
enum { CONNECTION_MEMORY = 32 * 1024 }; /* It bounds a request's line and headers. */

struct client {
    int fd;
    int64_t deadline_ns;
};

struct http_server {
    struct weft_monitor_options options;
    struct routes routes;
    struct weft_loop *loop;
    struct weft_strand *strand;
    struct weft_acceptor *acceptor;
    struct MHD_Daemon *daemon;
    struct weft_io *io; /* The daemon's epoll descriptor. */
    struct weft_timer *timer;
    int64_t timer_ns;
    struct client clients[]; /* `max_clients` places. A free one has the descriptor -1. */
};

static struct client *find_client(struct http_server *server, int fd)
{
    for (unsigned i = 0; i < server->options.max_clients; i++) {
        if (server->clients[i].fd == fd)
            return &server->clients[i];
    }
    return NULL;
}

static int socket_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

/*
 * The time runs for a whole request or answer. The daemon's own timeout would let a client keep its
 * place for ever, by sending or reading a byte now and then.
 */
static void renew(struct http_server *server, struct client *client)
{
    client->deadline_ns = weft_now_ns() + server->options.timeout_ms * WEFT_MS;
    if (client->deadline_ns < server->timer_ns)
        weft_timer_set(server->timer, server->timer_ns = client->deadline_ns, 0);
}

/* The daemon closes a socket once it finds that shut down. */
static void on_timer(void *arg, uint64_t overruns)
{
    (void)overruns;
    struct http_server *server = arg;
    int64_t now_ns = weft_now_ns();
    server->timer_ns = WEFT_NEVER;
    for (unsigned i = 0; i < server->options.max_clients; i++) {
        const struct client *client = &server->clients[i];
        if (client->fd >= 0 && client->deadline_ns <= now_ns)
            shutdown(client->fd, SHUT_RDWR);
        else if (client->fd >= 0 && client->deadline_ns < server->timer_ns)
            server->timer_ns = client->deadline_ns;
    }
    weft_timer_set(server->timer, server->timer_ns, 0);
}

static void on_connection(void *arg, struct MHD_Connection *connection, void **context,
                          enum MHD_ConnectionNotificationCode code)
{
    if (code == MHD_CONNECTION_NOTIFY_STARTED)
        *context = find_client(arg, socket_of(connection));
    else
        ((struct client *)*context)->fd = -1;
}

static void on_answered(void *arg, struct MHD_Connection *connection, void **context,
                        enum MHD_RequestTerminationCode code)
{
    (void)context;
    if (code == MHD_REQUEST_TERMINATED_COMPLETED_OK)
        renew(arg, find_client(arg, socket_of(connection)));
}

/*
 * The daemon calls this after a request's headers, and again after its body. An answer to the first
 * call ends the connection and leaves the body unread, so that is when a request is refused.
 */
static enum MHD_Result on_request(void *arg, struct MHD_Connection *connection, const char *url,
                                  const char *method, const char *version, const char *body,
                                  size_t *body_size, /* NOLINT(readability-non-const-parameter) */
                                  void **context)
{
    (void)version, (void)body, (void)body_size;
    struct http_server *server = arg;
    int fd = socket_of(connection);
    renew(server, find_client(server, fd));
    if (*context)
        return weft__routes_answer(&server->routes, connection, url);
    *context = server;
    return weft__routes_screen(&server->routes, connection, method, fd);
}

static void on_ready(void *arg, unsigned events)
{
    (void)events;
    struct http_server *server = arg;
    MHD_run(server->daemon);
    MHD_UNSIGNED_LONG_LONG wait_ms;
    if (MHD_get_timeout(server->daemon, &wait_ms) == MHD_YES || weft_io_want(server->io, WEFT_IN))
        weft_io_again(server->io); /* It has no timeouts, so that is work which is left. */
}

static void turn_away(int fd)
{
    static const char answer[] = "HTTP/1.1 503 Service Unavailable\r\n"
                                 "Connection: close\r\nRetry-After: 1\r\n"
                                 "Content-Type: text/plain\r\nContent-Length: 17\r\n\r\n"
                                 "too many clients\n";
    char request[4096]; /* Closing with bytes unread would reset the connection. */
    send(fd, answer, sizeof answer - 1, MSG_NOSIGNAL);
    recv(fd, request, sizeof request, 0);
    close(fd);
}

static void on_accept(void *arg, int fd)
{
    struct http_server *server = arg;
    struct client *client = find_client(server, -1);
    struct sockaddr_storage peer;
    socklen_t size = sizeof peer;
    if (!client || getpeername(fd, (struct sockaddr *)&peer, &size) < 0) {
        turn_away(fd);
        return;
    }
    client->fd = fd;
    renew(server, client);
    if (MHD_add_connection(server->daemon, fd, (struct sockaddr *)&peer, size) == MHD_NO)
        client->fd = -1; /* The daemon has closed it. */
    weft_io_again(server->io);
}

struct start_call {
    struct http_server *server;
    struct weft_error *error;
};

static int start_on_strand(void *arg)
{
    const struct start_call *call = arg;
    struct http_server *server = call->server;
    weft__give_way();
    // clang-format off
    server->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET, 0, NULL, NULL, on_request, server,
        MHD_OPTION_CONNECTION_LIMIT, server->options.max_clients + 1,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_NOTIFY_COMPLETED, on_answered, server,
        MHD_OPTION_END);
    // clang-format on
    if (!server->daemon)
        return WEFT_FAIL(call->error, -ENOMEM,
                         "cannot start the HTTP server, for lack of memory or descriptors");
    struct weft_io_options io = {
        .fd = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
        .on_ready = on_ready,
        .arg = server};
    struct weft_timer_options timer = {.on_expire = on_timer, .arg = server};
    int status = weft_io_open(server->strand, &io, &server->io, call->error);
    return status < 0 ? status
                      : weft_timer_open(server->strand, &timer, &server->timer, call->error);
}

int weft__http_open(const struct weft_monitor_options *options, struct model *model,
                    struct http_server **opened, struct weft_error *error)
{
    if (options->max_clients > MOST_CLIENTS)
        return WEFT_FAIL(error, -EINVAL, "a monitor serves at most %d clients", MOST_CLIENTS);
    struct http_server *server = *opened =
        weft_alloc(sizeof *server + options->max_clients * sizeof *server->clients);
    if (!server)
        return WEFT_NO_MEMORY(error);
    server->options = *options;
    server->timer_ns = WEFT_NEVER;
    for (unsigned i = 0; i < options->max_clients; i++)
        server->clients[i].fd = -1;
    weft__routes_init(&server->routes, model, options->address);
    struct weft_loop_options loop = {.threads = 1, .name = "http"};
    struct weft_acceptor_options acceptor = {options->address, on_accept, .arg = server};
    int status = weft_loop_open(&loop, &server->loop, error);
    if (status == 0)
        status = weft_strand_open(server->loop, &server->strand, error);
    if (status == 0)
        status = weft_loop_start(server->loop, error);
    if (status == 0)
        status =
            weft_strand_call(server->strand, start_on_strand, &(struct start_call){server, error});
    if (status == 0)
        status = weft_acceptor_open(server->strand, &acceptor, &server->acceptor, error);
    return status;
}

static int stop_on_strand(void *arg)
{
    struct http_server *server = arg;
    weft_acceptor_close(server->acceptor);
    weft_io_close(server->io);
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    weft_timer_close(server->timer);
    weft__routes_release(&server->routes);
    return 0;
}

void weft__http_close(struct http_server *server)
{
    if (!server)
        return;
    if (server->strand)
        weft_strand_call(server->strand, stop_on_strand, server);
    weft_strand_close(server->strand);
    weft_loop_close(server->loop);
    weft_free(server);
}

const char *weft__http_address(const struct http_server *server)
{
    return weft_acceptor_address(server->acceptor);
}
