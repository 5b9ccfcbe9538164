/* `weft dump`: where the frames come from, and which bus of the network file each belongs to. */
#include "dump.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include <weft/alloc.h>
#include <weft/trace.h>

#include "../command.h"
#include "../output.h"
#include "../session.h"
#include "../spool.h"
#include "summary.h"

enum { MAX_REPORTED_LINES = 10 };

struct dump {
    struct weft_config *config;
    bool json;
    bool show_segments;
    bool intervals;
    bool summary;
    struct bus {
        char *name; /* Safe to print. */
        struct weft_decoder *decoder;
        struct summary *summary;
    } buses[WEFT_TRACE_MAX_BUSES];

    /* For a live bus. */
    uint64_t left_out; /* Frames that came while the output was full. */
    atomic_bool output_closed;
};

static const struct weft_bus_config *find_config(const struct weft_config *config, const char *name)
{
    for (size_t i = 0; i < config->bus_count; i++) {
        const struct weft_bus_config *bus = &config->buses[i];
        if ((bus->name && !strcmp(bus->name, name)) ||
            (bus->address && !strcmp(weft_can_address(bus->address).bus, name)))
            return bus;
    }
    if (config->bus_count == 1)
        return config->buses;
    warning("the network file has no bus or interface '%s', so its values have no names", name);
    return NULL;
}

static int open_bus(struct dump *dump, struct bus *bus, const char *name)
{
    bus->name = safe_text(*name ? name : "-");
    struct weft_error error;
    const struct weft_bus_config *config = dump->config ? find_config(dump->config, name) : NULL;
    int result = weft_decoder_open(config, &bus->decoder, &error);
    bus->summary = dump->summary ? summary_open(bus->name, config) : NULL;
    return result ? fail(EXIT_USAGE, "%s", error.message) : EXIT_DONE;
}

static void decode(const struct dump *dump, const struct bus *bus, const struct weft_frame *frame,
                   bool show)
{
    struct weft_record record;
    need(weft_decode(bus->decoder, frame, &record) ? NULL : &record);
    bool is_segment =
        record.service == WEFT_RECORD_SDO && record.sdo.phase == WEFT_SDO_PHASE_SEGMENT;
    if (bus->summary)
        summary_add(bus->summary, frame, &record);
    else if (show && (dump->show_segments || !is_segment))
        print_record(bus->name, frame, &record, dump->json);
}

static int decode_trace(struct dump *dump, struct weft_trace *trace, const char *path, bool is_live)
{
    uint64_t skipped = 0;
    bool doubted = false;
    struct weft_trace_frame next;
    struct weft_error error;
    for (int result;
         !ferror_unlocked(stdout) && (result = weft_trace_read(trace, &next, &error));) {
        if (result == -EBADMSG) {
            if (++skipped <= MAX_REPORTED_LINES)
                warning("%s; the line is skipped", error.message);
            continue;
        }
        if (result < 0)
            return fail(EXIT_USAGE, "%s", error.message);
        struct bus *bus = &dump->buses[next.bus_number];
        if (!bus->decoder && open_bus(dump, bus, next.bus))
            return EXIT_USAGE;
        decode(dump, bus, &next.frame, true);
        if (!doubted && (doubted = weft_trace_seems_intervals(trace)))
            warning(
                "%s: the times keep going backwards; if it is from 'candump -td', give --intervals",
                path);
        if (is_live)
            fflush_unlocked(stdout);
    }
    bool has_frames = dump->buses[0].decoder;
    if (skipped && !has_frames)
        return fail(EXIT_USAGE, "%s has no frames; record a log with 'candump -l'", path);
    if (!has_frames && !is_live)
        warning("%s has no frames", path);
    if (skipped > MAX_REPORTED_LINES)
        warning("%s: %" PRIu64 " lines in all were skipped", path, skipped);
    return EXIT_DONE;
}

static int dump_log(struct dump *dump, const char *path)
{
    bool is_stdin = !strcmp(path, "-");
    struct weft_trace_options options = {.stream = is_stdin ? stdin : fopen(path, "re"),
                                         .name = is_stdin ? "standard input" : path,
                                         .intervals = dump->intervals};
    if (!options.stream)
        return fail(EXIT_USAGE, "cannot read %s: %s", path, strerror(errno));
    struct stat about;
    bool is_live = fstat(fileno(options.stream), &about) == 0 && !S_ISREG(about.st_mode);
    struct weft_trace *trace;
    weft_trace_open(&options, &trace, NULL);
    int status = decode_trace(dump, need(trace), options.name, is_live);
    weft_trace_close(trace);
    fclose(options.stream);
    return status;
}

static void on_frames(void *arg, const struct weft_frame *frames, size_t count)
{
    struct dump *dump = arg;
    bool show = !spool_is_full(stdout);
    dump->left_out += show ? 0 : count;
    flockfile(stdout);
    for (size_t i = 0; i < count; i++)
        decode(dump, dump->buses, &frames[i], show);
    fflush_unlocked(stdout);
    funlockfile(stdout);
}

static void on_output_closed(void *closed)
{
    session_finish(closed);
}

/* An interface or a server may come back; the other end of a descriptor never does. */
static void listen_until(struct dump *dump, const char *address, int64_t deadline_ns)
{
    signal(SIGPIPE, SIG_DFL); /* As in `weft dump can0 | head`. */
    notice("listening on %s; Ctrl+C ends", address);
    while (session_wait(&dump->output_closed, deadline_ns) == SESSION_LINK_LOST &&
           weft_can_address(address).scheme != WEFT_CAN_FD)
        warning("%s has gone down; waiting for it to return", address);
}

static int dump_live(struct dump *dump, const char *address, int64_t duration_ns)
{
    struct weft_can_options options = {.address = address,
                                       .on_frames = on_frames,
                                       .arg = dump,
                                       .timestamps = true,
                                       .error_frames = true};
    struct weft_can *can;
    struct weft_can_stats stats = {0};
    spool_open(on_output_closed, &dump->output_closed);
    int status = open_bus(dump, dump->buses, weft_can_address(address).bus);
    if (!status)
        status = session_open_channel(options, &can);
    if (!status) {
        listen_until(dump, address, duration_ns ? weft_now_ns() + duration_ns : WEFT_NEVER);
        weft_can_stats(can, &stats);
    }
    session_close();
    if (!status && dump->summary) {
        summary_end_now(dump->buses->summary);
        summary_print(dump->buses->summary, dump->json);
    }
    if (weft_can_lost(&stats) || dump->left_out)
        warning("%" PRIu64 " frames came too fast to be shown, and %" PRIu64 " were malformed",
                stats.rx_overflow + stats.rx_dropped + dump->left_out, stats.rx_malformed);
    return spool_close(status);
}

static bool is_log(const char *source)
{
    if (weft_can_address(source).scheme != WEFT_CAN_SOCKETCAN)
        return false;
    struct stat about;
    return !strcmp(source, "-") || strpbrk(source, "./") ||
           (stat(source, &about) == 0 && !S_ISDIR(about.st_mode));
}

static int run(char **arguments)
{
    struct dump dump = {0};
    const char *network = NULL;
    int64_t duration_ns = 0;
    const struct command_option options[] = {{"network", .text = &network},
                                             {"json", .flag = &dump.json},
                                             {"summary", .flag = &dump.summary},
                                             {"segments", .flag = &dump.show_segments},
                                             {"intervals", .flag = &dump.intervals},
                                             {"duration", .seconds_ns = &duration_ns},
                                             {0}};
    if (!take_options(arguments, options) || !check_operands(arguments, "BUS|LOGFILE"))
        return EXIT_USAGE;
    bool from_log = is_log(arguments[0]);
    if (from_log && duration_ns)
        return fail_usage("--duration is for a live bus, not a log");
    if (!from_log && dump.intervals)
        return fail_usage("--intervals is for a log, not a live bus");
    struct weft_error error;
    if (network && weft_config_load(network, &dump.config, &error) < 0)
        return fail(EXIT_USAGE, "%s", error.message);
    int status =
        from_log ? dump_log(&dump, arguments[0]) : dump_live(&dump, arguments[0], duration_ns);
    for (size_t i = 0; i < WEFT_TRACE_MAX_BUSES; i++) {
        if (from_log && dump.buses[i].summary)
            summary_print(dump.buses[i].summary, dump.json);
        summary_close(dump.buses[i].summary);
        weft_decoder_close(dump.buses[i].decoder);
        weft_free(dump.buses[i].name);
    }
    weft_config_close(dump.config);
    return status;
}

const struct command dump_command = {
    .name = "dump",
    .summary = "Decode a live bus or a candump log as CANopen",
    .help = "Usage: weft dump BUS|LOGFILE [--network NETWORK] [--json] [--segments]\n"
            "                             [--intervals] [--duration SECONDS]\n"
            "\n"
            "Prints what each frame means, with SDO transfers put together. It only listens.\n"
            "LOGFILE is candump's log or screen output; - is standard input.\n"
            "\n"
            "  --network NETWORK   Name PDO values and SDO objects, from a network file\n"
            "  --json              Print one JSON object per line\n"
            "  --summary           Print only each node's traffic and troubles, and the load\n"
            "  --segments          Also show the frames in the middle of SDO transfers\n"
            "  --intervals         The log's times are intervals, as from 'candump -td'\n"
            "  --duration SECONDS  Stop listening after this long\n"
            "\n"
            "Example:\n"
            "  weft dump can0 --network network.yml\n",
    .run = run,
};
