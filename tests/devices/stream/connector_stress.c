/* The connector, as a plain program so that its look-up thread runs under ThreadSanitizer too. */
#include <dlfcn.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <weft/alloc.h>
#include <weft/stream.h>

#include "support/check.h"
#include "support/peer.h"

static struct weft_strand *strand;
static struct weft_connector *connector;
static sem_t connected, looking_up, may_answer, freed;
static int result;
static struct weft_error cause;

/* Takes the place of the C library's, so that no name server is asked. */
int getaddrinfo(const char *restrict name, const char *restrict service,
                const struct addrinfo *restrict req, struct addrinfo **restrict pai)
{
    int (*real)(const char *, const char *, const struct addrinfo *, struct addrinfo **) = NULL;
    *(void **)&real = dlsym(RTLD_NEXT, "getaddrinfo");
    if (req->ai_flags & AI_NUMERICHOST)
        return real(name, service, req, pai);
    CHECK(!weft_in_loop());
    if (strcmp(name, "slow.test") == 0) {
        sem_post(&looking_up);
        await(&may_answer);
    }
    if (strcmp(name, "twice.test") != 0)
        return EAI_NONAME;
    int status = real("127.0.0.2", service, req, pai);
    return status ? status : real("127.0.0.1", service, req, &(*pai)->ai_next);
}

static void on_connect(void *arg, int fd, const struct weft_error *error)
{
    (void)arg;
    result = fd < 0 ? fd : close(fd);
    cause = error ? *error : (struct weft_error){""};
    weft_connector_close(connector);
    sem_post(&connected);
}

static void begin(const char *host, unsigned port, unsigned timeout_ms)
{
    char address[64];
    snprintf(address, sizeof address, "%s:%u", host, port);
    struct weft_connector_options options = {address, on_connect, NULL, timeout_ms};
    CHECK(weft_connector_open(strand, &options, &connector, NULL) == 0);
}

static int connect_to(const char *host, unsigned port, unsigned timeout_ms)
{
    begin(host, port, timeout_ms);
    await(&connected);
    return result;
}

static unsigned bind_loopback(int fd, uint32_t host, unsigned port)
{
    struct sockaddr_in name = {
        .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr.s_addr = htonl(host)};
    CHECK(bind(fd, (struct sockaddr *)&name, sizeof name) == 0);
    CHECK(getsockname(fd, (struct sockaddr *)&name, &(socklen_t){sizeof name}) == 0);
    return ntohs(name.sin_port);
}

static void it_tells_refusal_success_and_silence_apart(void)
{
    int server = socket(AF_INET, SOCK_STREAM, 0);
    int deaf = socket(AF_INET, SOCK_STREAM, 0);
    unsigned port = bind_loopback(server, INADDR_LOOPBACK, 0);
    bind_loopback(deaf, INADDR_LOOPBACK + 1, port);
    CHECK(connect_to("127.0.0.1", port, 0) == -ECONNREFUSED);
    CHECK(strstr(cause.message, "cannot connect to 127.0.0.1:") &&
          strstr(cause.message, "refused"));

    CHECK(listen(server, 0) == 0);
    CHECK(connect_to("twice.test", port, 0) == 0); /* The first of its addresses refuses. */
    CHECK(poll(&(struct pollfd){server, POLLIN, 0}, 1, -1) == 1);
    CHECK(connect_to("127.0.0.1", port, 20) == -ETIMEDOUT); /* The backlog is full now. */

    begin("127.0.0.1", port, 0);
    weft_connector_close(connector);
    close(deaf);
    close(server);
}

static void release(void *memory)
{
    free(memory);
    if (gettid() != getpid() && !weft_in_loop())
        sem_post(&freed);
}

static void a_slow_look_up_holds_up_neither_the_loop_nor_closing(void)
{
    begin("slow.test", 1, 0);
    struct weft_connector *waiting = connector;
    await(&looking_up);
    CHECK(connect_to("unknown.test", 1, 0) == -EHOSTUNREACH);
    CHECK(strstr(cause.message, "cannot find the host 'unknown.test'"));
    weft_connector_close(waiting);
    sem_post(&may_answer);
    await(&freed);
    CHECK(sem_trywait(&connected) < 0);
}

static void on_one_thread(void (*test)(void))
{
    struct weft_loop *loop = NULL;
    CHECK(weft_loop_open(&(struct weft_loop_options){.threads = 1}, &loop, NULL) == 0);
    CHECK(weft_loop_start(loop, NULL) == 0 && weft_strand_open(loop, &strand, NULL) == 0);
    test();
    weft_strand_close(strand);
    weft_loop_close(loop);
}

int main(void)
{
    sem_t *const all[] = {&connected, &looking_up, &may_answer, &freed};
    for (size_t i = 0; i < 4; i++)
        sem_init(all[i], 0, 0);
    leaks_begin();
    on_one_thread(it_tells_refusal_success_and_silence_apart);
    leaks_end();
    weft_set_allocator(aligned_alloc, release);
    on_one_thread(a_slow_look_up_holds_up_neither_the_loop_nor_closing);
    return 0;
}
