/* Sends every client's bytes back to it, on all cores. Usage: echo_server ADDRESS */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <weft/stream.h>

struct client {
    struct weft_strand *strand;
    struct weft_stream *stream;
};

/* Reading pauses while an echo waits, so a slow reader costs one chunk of memory at most. */
static void on_data(void *arg, const char *data, size_t size)
{
    struct client *client = arg;
    weft_stream_write(client->stream, data, size); /* If this fails, on_end() follows. */
    weft_stream_pause(client->stream, weft_stream_pending(client->stream) > 0);
}

static void on_drained(void *arg)
{
    struct client *client = arg;
    weft_stream_pause(client->stream, false);
}

static void on_end(void *arg, int status)
{
    (void)status;
    struct client *client = arg;
    weft_stream_close(client->stream);
    weft_strand_close(client->strand);
    free(client);
}

static void on_accept(void *loop, int fd)
{
    struct client *client = calloc(1, sizeof *client);
    if (!client || weft_strand_open(loop, &client->strand, NULL) < 0) {
        close(fd);
        free(client);
        return;
    }
    struct weft_stream_options options = {
        .fd = fd, .on_data = on_data, .on_drained = on_drained, .on_end = on_end, .arg = client};
    int status = weft_stream_open(client->strand, &options, &client->stream, NULL);
    if (status < 0)
        on_end(client, status);
}

int main(int argc, char **argv)
{
    struct weft_error error;
    struct weft_loop *loop = NULL;
    struct weft_strand *strand = NULL;
    struct weft_acceptor *acceptor = NULL;
    int status = weft_loop_open(NULL, &loop, &error);
    if (status == 0)
        status = weft_strand_open(loop, &strand, &error);
    struct weft_acceptor_options options = {
        .address = argc > 1 ? argv[1] : "0", .on_accept = on_accept, .arg = loop};
    if (status == 0)
        status = weft_acceptor_open(strand, &options, &acceptor, &error);
    if (status == 0) {
        printf("listening on %s\n", weft_acceptor_address(acceptor));
        fflush(stdout);
        status = weft_loop_run(loop, &error);
    }
    if (status < 0)
        fprintf(stderr, "%s\n", error.message);
    weft_acceptor_close(acceptor);
    weft_strand_close(strand);
    weft_loop_close(loop);
    return status < 0;
}
