/* One client of the socketcand server, joined to its bus by a channel of its own. */
#include "devices/socketcand/server.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <weft/alloc.h>
#include <weft/can.h>
#include <weft/timer.h>

#include "devices/socketcand/message.h"
#include "devices/stream/buffer.h"

enum {
    MAX_COMPLAINT = 300,
    MAX_UNREAD = 1024 * 1024, /* Bytes for a client, beyond which its frames are dropped. */
    REPLY_ROOM = 4096,        /* On top of those, so that a slow client still gets answers. */
    /*
     * python-can fails if a frame comes in the same read as the "< ok >" that starts raw mode. So
     * frames are held back this long, or until the client says something.
     */
    HOLD_MS = 250,
    /* Any frame may be a setpoint, so none waits long. A full window fits even at 10 kbit/s. */
    WINDOW_FRAMES = 64,
    LIFETIME_MS = 1000,
};

struct guest {
    LIST_ENTRY(guest) entry;
    struct weft_socketcand *server;
    struct weft_stream *stream; /* NULL once it has left; what it sent may still be on its way. */
    struct weft_can *can;
    const char *bus;
    struct weft_timer *hold; /* Open while frames are held back. */
    struct buffer held;
    struct buffer backlog; /* What it sent while the bus had no room. */
    struct message message;
    int64_t until_ms;   /* A send that is read later is stale. 0: none is. */
    uint64_t stale;     /* A bit for each such send since the last echo. */
    uint64_t next_send; /* The bit of the next send. */
    bool is_weft;
    bool raw;
    bool link_up;
    bool slowness_told;
    bool refusal_told;
};

static uint64_t lost_by(const struct guest *guest)
{
    struct weft_can_stats stats = {0};
    if (guest->can)
        weft_can_stats(guest->can, &stats);
    return weft_can_lost(&stats);
}

static void hang_up(struct guest *guest)
{
    weft_stream_close(guest->stream);
    guest->stream = NULL;
    guest->raw = false;
}

static void dismiss(struct guest *guest)
{
    guest->server->stats.on_bus += lost_by(guest);
    guest->server->stats.clients--;
    LIST_REMOVE(guest, entry);
    hang_up(guest);
    weft_can_close(guest->can);
    weft_timer_close(guest->hold);
    weft__buffer_clear(&guest->held);
    weft__buffer_clear(&guest->backlog);
    weft_free(guest);
}

static void say(struct guest *guest, const char *text)
{
    if (guest->stream)
        weft_stream_write(guest->stream, text, strlen(text));
}

static void complain(struct guest *guest, const char *why)
{
    char text[MAX_MESSAGE];
    int length = snprintf(text, sizeof text, "< error %.*s%s >", MAX_COMPLAINT, why,
                          strlen(why) > MAX_COMPLAINT ? "..." : "");
    for (int i = 1; i < length - 1; i++)
        if (text[i] == '<' || text[i] == '>' || (unsigned char)text[i] > '~')
            text[i] = '?';
    say(guest, text);
}

static void release_held(void *arg, uint64_t overruns)
{
    (void)overruns;
    struct guest *guest = arg;
    weft_timer_close(guest->hold);
    guest->hold = NULL;
    if (guest->stream && guest->held.size > 0)
        weft_stream_write(guest->stream, weft__buffer_data(&guest->held), guest->held.size);
    weft__buffer_clear(&guest->held);
}

static void pass_on(struct guest *guest, const char *text, size_t length, size_t frames)
{
    size_t unread = guest->held.size + weft_stream_pending(guest->stream);
    if (unread + length <= MAX_UNREAD) {
        if (!guest->hold)
            weft_stream_write(guest->stream, text, length);
        if (!guest->hold || weft__buffer_append(&guest->held, text, length) == 0)
            return;
    }
    guest->server->stats.too_slow += frames;
    if (!guest->slowness_told)
        weft_log(WEFT_LOG_WARNING, "%s: a socketcand client reads too slowly and misses frames",
                 guest->bus);
    guest->slowness_told = true;
}

static void refuse(struct guest *guest, const char *kind)
{
    guest->server->stats.refused++;
    if (!guest->refusal_told)
        weft_log(WEFT_LOG_WARNING, "%s: socketcand cannot carry %s frames, so they are left out",
                 guest->bus, kind);
    guest->refusal_told = true;
}

static void on_frames(void *arg, const struct weft_frame *frames, size_t count)
{
    struct guest *guest = arg;
    char text[WEFT_CAN_BATCH * MAX_FRAME_TEXT];
    size_t length = 0;
    size_t carried = 0;
    for (size_t i = 0; i < count && guest->raw; i++) {
        const char *refusal = weft__message_refusal(&frames[i]);
        if (refusal) {
            refuse(guest, refusal);
            continue;
        }
        length += weft__message_format_frame(text + length, &frames[i]);
        carried++;
    }
    if (carried > 0)
        pass_on(guest, text, length, carried);
}

static void carry_on(void *arg);

static void on_state(void *arg, enum weft_can_state state)
{
    struct guest *guest = arg;
    guest->link_up = state == WEFT_CAN_UP;
    carry_on(guest);
}

static int open_channel(struct guest *guest, const char *name, struct weft_error *error)
{
    const struct weft_socketcand *server = guest->server;
    weft_error_set(error, "no such bus; try");
    for (const struct served_bus *bus = server->buses; bus < server->buses + server->bus_count;
         bus++) {
        /* Without blanks, as a message has room for few words. */
        weft_error_set(error, "%s%c%s", error->message, bus == server->buses ? ' ' : ',',
                       bus->name);
        if (strcmp(bus->name, name) != 0)
            continue;
        struct weft_can_options options = {.address = bus->address,
                                           .on_frames = on_frames,
                                           .on_state = on_state,
                                           .on_drained = carry_on,
                                           .arg = guest,
                                           .wait_for_link = true,
                                           .timestamps = true};
        guest->bus = bus->name;
        guest->link_up = true;
        return weft_can_open(server->strand, &options, &guest->can, error);
    }
    return -ENODEV;
}

static void open_bus(struct guest *guest)
{
    struct weft_error error;
    if (open_channel(guest, guest->message.words[1], &error) < 0)
        complain(guest, error.message);
    else
        say(guest, "< ok >");
}

static void enter_raw_mode(struct guest *guest)
{
    say(guest, "< ok >");
    guest->raw = guest->stream != NULL;
    struct weft_timer_options options = {.on_expire = release_held, .arg = guest};
    if (weft_timer_open(guest->server->strand, &options, &guest->hold, NULL) == 0)
        weft_timer_set(guest->hold, weft_now_ns() + HOLD_MS * WEFT_MS, 0);
}

static void answer_echo(struct guest *guest)
{
    char text[MAX_FRAME_TEXT] = "< echo >";
    uint64_t now_ms = (uint64_t)(weft_now_ns() / WEFT_MS);
    if (weft__message_is_from_weft(&guest->message)) {
        guest->is_weft = true;
        snprintf(text, sizeof text, "< echo weft %" PRIX64 " >", now_ms);
    } else if (guest->is_weft) {
        snprintf(text, sizeof text, "< echo %" PRIX64 " %" PRIX64 " >", now_ms, guest->stale);
    }
    guest->until_ms = 0;
    guest->stale = 0;
    guest->next_send = 1;
    say(guest, text);
}

static void send_frame(struct guest *guest)
{
    int64_t left_ms = guest->until_ms ? guest->until_ms - weft_now_ns() / WEFT_MS : LIFETIME_MS;
    uint64_t bit = guest->next_send;
    guest->next_send <<= 1;
    if (left_ms <= 0) {
        guest->stale |= bit;
        return;
    }
    struct weft_frame frame;
    int status = weft__message_parse_send(&guest->message, &frame);
    frame.lifetime_ms = (uint16_t)(left_ms < LIFETIME_MS ? left_ms : LIFETIME_MS);
    if (status == 0) {
        weft_can_send(guest->can, &frame, 1);
        return;
    }
    refuse(guest, status == -EMSGSIZE ? "CAN FD" : status == -ENODATA ? "remote" : "malformed");
    /* In raw mode python-can takes "< error" for an error frame, and never gets past the text. */
    if (!guest->raw)
        complain(guest, status == -EMSGSIZE ? "socketcand cannot carry CAN FD frames"
                                            : "expected: send ID LENGTH and as many bytes, in hex");
}

static void obey(struct guest *guest)
{
    const struct message *message = &guest->message;
    if (guest->hold)
        release_held(guest, 0);
    if (weft__message_is(message, "echo"))
        answer_echo(guest);
    else if (!guest->can && weft__message_is(message, "open"))
        open_bus(guest);
    else if (!guest->can)
        complain(guest, "open a bus first");
    else if (weft__message_is(message, "send"))
        send_frame(guest);
    else if (weft__message_is(message, "until"))
        guest->until_ms = weft__message_time_ms(message, 1);
    else if (weft__message_is(message, "rawmode"))
        enter_raw_mode(guest);
    else
        complain(guest, "only rawmode, send and echo are served; not BCM, ISO-TP or control mode");
}

/* While the link is in trouble nothing is held back, for it would go out late. */
static bool bus_is_busy(const struct guest *guest)
{
    return guest->can && guest->link_up && weft_can_queued(guest->can) >= WINDOW_FRAMES;
}

/* Returns how many bytes it is through with. Another protocol, such as HTTP, ends the visit. */
static size_t take(struct guest *guest, const char *data, size_t size)
{
    const char *next = data;
    for (int status = 1; status > 0 && !bus_is_busy(guest);) {
        status = weft__message_read(&guest->message, &next, data + size);
        if (status > 0)
            obey(guest);
        if (status < 0) {
            complain(guest, "this is a socketcand server");
            hang_up(guest);
            return size;
        }
    }
    return (size_t)(next - data);
}

static void carry_on(void *arg)
{
    struct guest *guest = arg;
    struct buffer *backlog = &guest->backlog;
    if (backlog->size > 0)
        weft__buffer_consume(backlog, take(guest, weft__buffer_data(backlog), backlog->size));
    if (guest->stream)
        weft_stream_pause(guest->stream, backlog->size > 0);
    else if (backlog->size == 0 && (!guest->can || weft_can_queued(guest->can) == 0))
        dismiss(guest);
}

static void on_data(void *arg, const char *data, size_t size)
{
    struct guest *guest = arg;
    size_t taken = guest->backlog.size == 0 ? take(guest, data, size) : 0;
    if (weft__buffer_append(&guest->backlog, data + taken, size - taken) < 0)
        hang_up(guest);
    carry_on(guest);
}

static void on_end(void *arg, int status)
{
    (void)status;
    hang_up(arg);
    carry_on(arg);
}

void weft__guest_admit(struct weft_socketcand *server, int fd)
{
    struct guest *guest = weft_alloc(sizeof *guest);
    if (!guest) {
        close(fd);
        return;
    }
    guest->server = server;
    LIST_INSERT_HEAD(&server->guests, guest, entry);
    server->stats.clients++;
    struct weft_stream_options options = {.fd = fd,
                                          .on_data = on_data,
                                          .on_end = on_end,
                                          .arg = guest,
                                          .max_pending = MAX_UNREAD + REPLY_ROOM};
    if (weft_stream_open(server->strand, &options, &guest->stream, NULL) < 0)
        dismiss(guest);
    else
        say(guest, "< hi >");
}

void weft__guests_dismiss(struct weft_socketcand *server)
{
    for (struct guest *guest = LIST_FIRST(&server->guests), *next; guest; guest = next) {
        next = LIST_NEXT(guest, entry);
        dismiss(guest);
    }
}

uint64_t weft__guests_lost(const struct weft_socketcand *server)
{
    uint64_t lost = 0;
    for (const struct guest *guest = LIST_FIRST(&server->guests); guest;
         guest = LIST_NEXT(guest, entry))
        lost += lost_by(guest);
    return lost;
}
