/*
 * pcap and pcapng. A packet holds the kernel's can_frame or canfd_frame. On the SocketCAN link type
 * its identifier is big-endian. After a Linux cooked header it is in the byte order of the machine
 * that captured it, which libpcap turns into this machine's.
 */
#include <endian.h>
#include <inttypes.h>
#include <linux/can.h>
#include <pcap/pcap.h>
#include <pcap/sll.h>

#include <weft/alloc.h>
#include <weft/clock.h>

#include "../command.h"
#include "formats.h"
#include "pcapng.h"

enum { FRAME_HEADER = offsetof(struct canfd_frame, data), XL_FLAG = 0x80, PROTOCOL_XL = 0x000E };

/* A driver takes few frames at a time, and each comes back once it has been on the wire. */
enum { SENT_KEPT = 64 };
#define LATEST_ECHO_NS WEFT_SECOND

struct capture {
    const char *name;
    pcap_t *pcap;
    struct pcapng *pcapng; /* NULL for pcap. */
    uint64_t packets;
    char bus[sizeof "if4294967295"];
    struct sent {
        uint32_t interface;
        struct weft_frame frame;
    } sent[SENT_KEPT]; /* Those that have not come back yet, oldest first. */
    size_t sent_count;
};

static int skip(const struct capture *capture, const char *why, struct weft_error *error)
{
    return WEFT_FAIL(error, -EBADMSG, "%s: packet %" PRIu64 " %s", capture->name, capture->packets,
                     why);
}

static int read_can(const struct capture *capture, const uint8_t *bytes, size_t size, int protocol,
                    struct weft_frame *frame, struct weft_error *error)
{
    enum { FD_FLAGS = WEFT_FRAME_FD | WEFT_FRAME_BRS | WEFT_FRAME_ESI };
    if (size < FRAME_HEADER)
        return skip(capture, "is too short for a frame", error);
    memcpy(frame, bytes, offsetof(struct weft_frame, lifetime_ms));
    if (protocol == PROTOCOL_XL || frame->len & XL_FLAG)
        return skip(capture, "is of CAN XL, which is not read", error);
    /* Older kernels do not set the flag, and leave the byte as the sender had it. */
    bool is_fd = protocol ? protocol == LINUX_SLL_P_CANFD
                          : size > CAN_MTU || (frame->flags & ~3) == WEFT_FRAME_FD;
    frame->flags = is_fd ? WEFT_FRAME_FD | (frame->flags & FD_FLAGS) : 0;
    frame->id = protocol ? frame->id : be32toh(frame->id);
    size_t length = frame->id & WEFT_ID_REMOTE ? 0 : frame->len;
    bool is_standard = !(frame->id & (WEFT_ID_EXTENDED | WEFT_ID_ERROR));
    if (frame->len > (is_fd ? CANFD_MAX_DLEN : CAN_MAX_DLEN) || length > size - FRAME_HEADER ||
        (is_standard && (frame->id & WEFT_ID_MASK) > WEFT_ID_STANDARD_MASK))
        return skip(capture, "is no whole CAN frame", error);
    memcpy(frame->data, bytes + FRAME_HEADER, length);
    return 1;
}

static void name_by_number(struct capture *capture, uint32_t number, struct weft_trace_frame *next)
{
    char *first = capture->bus + sizeof capture->bus - 1;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    *--first = 'f';
    *--first = 'i';
    next->bus = first;
}

static void forget_sent(struct capture *capture, struct sent *sent)
{
    memmove(sent, sent + 1, (size_t)(capture->sent + --capture->sent_count - sent) * sizeof *sent);
}

/* Linux loops each frame that is sent back in, so a cooked capture can have it both ways. */
static bool is_echo(struct capture *capture, uint32_t interface, bool is_outgoing,
                    const struct weft_frame *frame)
{
    struct sent *sent = capture->sent;
    while (capture->sent_count && ((is_outgoing && capture->sent_count == SENT_KEPT) ||
                                   frame->time_ns - LATEST_ECHO_NS > sent->frame.time_ns))
        forget_sent(capture, sent);
    if (is_outgoing) {
        sent[capture->sent_count++] = (struct sent){interface, *frame};
        return false;
    }
    for (; sent < capture->sent + capture->sent_count; sent++) {
        if (sent->interface == interface && sent->frame.id == frame->id &&
            sent->frame.len == frame->len && !memcmp(sent->frame.data, frame->data, frame->len)) {
            forget_sent(capture, sent);
            return true;
        }
    }
    return false;
}

/* Returns 1 for a frame, 0 for an echo or a packet of another protocol, or -EBADMSG. */
static int read_packet(struct capture *capture, const uint8_t *bytes, size_t size,
                       struct weft_trace_frame *next, struct weft_error *error)
{
    uint32_t number = 0;
    const char *named = capture->pcapng ? pcapng_interface(capture->pcapng, &number) : NULL;
    next->bus = named;
    if (capture->pcapng && !named)
        name_by_number(capture, number, next);
    int link = pcap_datalink(capture->pcap);
    if (link == DLT_CAN_SOCKETCAN)
        return read_can(capture, bytes, size, 0, &next->frame, error);
    union {
        struct sll_header v1;
        struct sll2_header v2;
    } cooked;
    size_t header_size = link == DLT_LINUX_SLL ? sizeof cooked.v1 : sizeof cooked.v2;
    if (size < header_size)
        return skip(capture, "is too short for its header", error);
    memcpy(&cooked, bytes, header_size);
    int protocol =
        be16toh(link == DLT_LINUX_SLL ? cooked.v1.sll_protocol : cooked.v2.sll2_protocol);
    if (protocol != LINUX_SLL_P_CAN && protocol != LINUX_SLL_P_CANFD && protocol != PROTOCOL_XL)
        return 0;
    if (link == DLT_LINUX_SLL2 && (!named || !strcmp(named, "any")))
        name_by_number(capture, number = be32toh(cooked.v2.sll2_if_index), next);
    int result =
        read_can(capture, bytes + header_size, size - header_size, protocol, &next->frame, error);
    int type = link == DLT_LINUX_SLL ? be16toh(cooked.v1.sll_pkttype) : cooked.v2.sll2_pkttype;
    /* A file that names no interface is given record by record. */
    if (result > 0 && next->bus &&
        is_echo(capture, number, type == LINUX_SLL_OUTGOING, &next->frame)) {
        next->frame = (struct weft_frame){0};
        return 0;
    }
    return result;
}

static int explain(const struct capture *capture, FILE *stream, const char *message,
                   struct weft_error *error)
{
    if (feof(stream))
        return WEFT_FAIL(error, -ENODATA,
                         "%s is cut short: it ends after %" PRIu64 " whole packets", capture->name,
                         capture->packets);
    return WEFT_FAIL(error, -EINVAL, "%s cannot be read after %" PRIu64 " packets: %s",
                     capture->name, capture->packets, message);
}

static int64_t time_of(const struct capture *capture, const struct pcap_pkthdr *header)
{
    /* pcap's seconds have 32 bits and no sign, though libpcap may give them one. */
    int64_t seconds = capture->pcapng ? (int64_t)header->ts.tv_sec : (uint32_t)header->ts.tv_sec;
    int64_t time_ns;
    if (__builtin_mul_overflow(seconds, WEFT_SECOND, &time_ns) ||
        __builtin_add_overflow(time_ns, header->ts.tv_usec, &time_ns) || time_ns < 0)
        return WEFT_TRACE_NO_TIME;
    return time_ns;
}

static int read_frame(void *reader, struct weft_trace_frame *next, struct weft_error *error)
{
    struct capture *capture = reader;
    struct pcap_pkthdr *header;
    const uint8_t *bytes;
    int result;
    do {
        result = pcap_next_ex(capture->pcap, &header, &bytes);
        if (result == PCAP_ERROR_BREAK)
            return 0;
        if (result != 1)
            return explain(capture, pcap_file(capture->pcap), pcap_geterr(capture->pcap), error);
        capture->packets++;
        next->frame.time_ns = time_of(capture, header);
    } while (!(result = read_packet(capture, bytes, header->caplen, next, error)));
    return result;
}

static void close_reader(void *reader)
{
    pcap_close(((struct capture *)reader)->pcap);
    weft_free(reader);
}

static int open_reader(FILE *stream, const char *name, void **reader, struct weft_error *error)
{
    struct capture capture = {.name = name};
    if (ungetc(getc(stream), stream) == *PCAPNG_MAGIC)
        stream = pcapng_open(stream, &capture.pcapng);
    char message[PCAP_ERRBUF_SIZE];
    capture.pcap =
        pcap_fopen_offline_with_tstamp_precision(stream, PCAP_TSTAMP_PRECISION_NANO, message);
    if (!capture.pcap) {
        int result = explain(&capture, stream, message, error);
        fclose(stream);
        return result;
    }
    int link = pcap_datalink(capture.pcap);
    if (link != DLT_CAN_SOCKETCAN && link != DLT_LINUX_SLL && link != DLT_LINUX_SLL2) {
        pcap_close(capture.pcap);
        return WEFT_FAIL(error, -EINVAL, "%s is a capture of %s, not of a CAN interface", name,
                         pcap_datalink_val_to_description_or_dlt(link));
    }
    *reader = memcpy(need(weft_alloc(sizeof capture)), &capture, sizeof capture);
    return 0;
}

static bool recognises(const uint8_t magic[WEFT_TRACE_MAGIC_SIZE])
{
    /* pcap's tell the byte order, and whether times are in microseconds or nanoseconds. */
    static const char *const known[] = {PCAPNG_MAGIC, "\xA1\xB2\xC3\xD4", "\xD4\xC3\xB2\xA1",
                                        "\xA1\xB2\x3C\x4D", "\x4D\x3C\xB2\xA1"};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (!memcmp(magic, known[i], WEFT_TRACE_MAGIC_SIZE))
            return true;
    return false;
}

const struct weft_trace_format pcap_format = {recognises, open_reader, read_frame, close_reader};
