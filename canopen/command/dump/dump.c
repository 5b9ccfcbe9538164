/* `weft dump`: where the frames come from, and which bus of the network file each belongs to. */
#include "dump.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <net/if.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <weft/alloc.h>
#include <weft/trace.h>

#include "../command.h"
#include "../output.h"
#include "../session.h"
#include "../spool.h"
#include "filter.h"
#include "formats.h"
#include "put.h"
#include "summary.h"

enum { MAX_REPORTED_LINES = 10, LONG_PIPE = 1 << 18 };

struct dump {
    struct weft_config *config;
    struct weft_dict *dict; /* Of --eds. */
    struct filter filter;
    bool json;
    bool csv;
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

/* The file of --eds is for the nodes of --nodes, or else a DCF's own node, or else all. */
static bool has_eds(const struct dump *dump, uint8_t node_id)
{
    uint8_t own = weft_dict_info(dump->dict)->node_id;
    if (dump->filter.by_node)
        return dump->filter.nodes[node_id];
    return !own || own > WEFT_MAX_NODE_ID || own == node_id;
}

static int open_bus(struct dump *dump, struct bus *bus, const char *name)
{
    put_flush(); /* A warning comes after the lines before it. */
    bus->name = safe_text(*name || dump->csv ? name : "-");
    struct weft_error error;
    const struct weft_bus_config *config = dump->config ? find_config(dump->config, name) : NULL;
    if (weft_decoder_open(config, &bus->decoder, &error))
        return fail(EXIT_USAGE, "%s", error.message);
    for (uint8_t id = 1; dump->dict && id <= WEFT_MAX_NODE_ID; id++)
        if (has_eds(dump, id) && weft_decoder_add_node(bus->decoder, id, dump->dict))
            need(NULL);
    bus->summary = dump->summary ? summary_open(bus->name, config) : NULL;
    return EXIT_DONE;
}

static void decode(const struct dump *dump, const struct bus *bus, const struct weft_frame *frame,
                   bool show)
{
    struct weft_record record;
    if (weft_decode(bus->decoder, frame, &record))
        need(NULL);
    if ((record.service == WEFT_RECORD_SDO && record.sdo.phase == WEFT_SDO_PHASE_DONE) ||
        (record.service == WEFT_RECORD_HEARTBEAT && record.heartbeat.state == WEFT_BOOT_UP))
        forget_value_names();
    bool passes = filter_passes(&dump->filter, &record);
    if (bus->summary)
        summary_add(bus->summary, frame, passes ? &record : NULL);
    if (bus->summary || !show || !passes)
        return;
    bool is_segment =
        record.service == WEFT_RECORD_SDO && record.sdo.phase == WEFT_SDO_PHASE_SEGMENT;
    if (dump->csv)
        print_csv_rows(bus->name, frame, &record);
    else if (dump->show_segments || !is_segment)
        print_record(bus->name, frame, &record, dump->json);
}

/* Returns the exit status for an error of the trace, which is EXIT_DONE if its frames are good. */
static int explain(int result, const struct weft_error *error, uint64_t *skipped)
{
    put_flush();
    if (result == -ENODATA)
        warning("%s", error->message);
    else if (result != -EBADMSG)
        return fail(EXIT_USAGE, "%s", error->message);
    else if (++*skipped <= MAX_REPORTED_LINES)
        warning("%s; it is skipped", error->message);
    return EXIT_DONE;
}

static int decode_trace(struct dump *dump, struct weft_trace *trace, const char *path, bool is_file)
{
    uint64_t skipped = 0;
    bool doubted = false;
    struct weft_trace_frame next;
    struct weft_error error;
    for (int result;
         (result = weft_trace_read(trace, &next, &error)) && !ferror_unlocked(stdout);) {
        if (result < 0) {
            if (explain(result, &error, &skipped))
                return EXIT_USAGE;
            continue;
        }
        struct bus *bus = &dump->buses[next.bus_number];
        if (!bus->decoder && open_bus(dump, bus, next.bus))
            return EXIT_USAGE;
        if (!doubted && (doubted = weft_trace_seems_intervals(trace))) {
            put_flush();
            warning("%s: the times look like intervals, as from 'candump -td', and are added up "
                    "from here on; give --intervals if they are",
                    path);
        }
        decode(dump, bus, &next.frame, true);
    }
    put_flush();
    bool has_frames = dump->buses[0].decoder;
    if (skipped && !has_frames)
        return fail(EXIT_USAGE, "%s has no frames; 'weft dump --help' lists the formats", path);
    if (!has_frames && is_file)
        warning("%s has no frames", path);
    if (skipped > MAX_REPORTED_LINES)
        warning("%s: %" PRIu64 " lines or records in all were skipped", path, skipped);
    return EXIT_DONE;
}

/* Returns whether the output is still good. */
static bool flush_output(void *unused)
{
    (void)unused;
    put_flush();
    fflush_unlocked(stdout);
    return !ferror_unlocked(stdout);
}

static int dump_log(struct dump *dump, const char *path)
{
    bool is_stdin = !strcmp(path, "-");
    int fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    struct stat about;
    if (fd < 0 || fstat(fd, &about) < 0)
        return fail(EXIT_USAGE, "cannot read %s: %s", path, strerror(errno));
    if (S_ISDIR(about.st_mode)) {
        close(fd);
        return fail(EXIT_USAGE, "%s is a folder; name one of its files", path);
    }
    bool is_file = S_ISREG(about.st_mode);
    struct weft_trace_options options = {.fd = fd,
                                         .name = is_stdin ? "standard input" : path,
                                         .intervals = dump->intervals,
                                         .formats = binary_formats,
                                         .before_read = is_file ? NULL : flush_output};
    struct weft_trace *trace;
    weft_trace_open(&options, &trace, NULL);
    setvbuf(stdout, NULL, dump->summary ? _IOFBF : _IONBF, 0); /* put.h has the buffer. */
    if (is_file) /* With a longer pipe, the command and its reader take turns less often. */
        fcntl(STDOUT_FILENO, F_SETPIPE_SZ, LONG_PIPE);
    if (dump->csv)
        print_csv_heading();
    int status = decode_trace(dump, need(trace), options.name, is_file);
    weft_trace_close(trace);
    close(fd);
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
    flush_output(NULL);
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
    if (dump->csv)
        print_csv_heading();
    flush_output(NULL);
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
           (stat(source, &about) == 0 && !(S_ISDIR(about.st_mode) && if_nametoindex(source)));
}

static int run(char **arguments)
{
    struct dump dump = {0};
    const char *network = NULL;
    const char *eds = NULL;
    const char *nodes = NULL;
    const char *services = NULL;
    int64_t duration_ns = 0;
    const struct command_option options[] = {{"network", .text = &network},
                                             {"eds", .text = &eds},
                                             {"nodes", .text = &nodes},
                                             {"service", .text = &services},
                                             {"json", .flag = &dump.json},
                                             {"csv", .flag = &dump.csv},
                                             {"summary", .flag = &dump.summary},
                                             {"segments", .flag = &dump.show_segments},
                                             {"intervals", .flag = &dump.intervals},
                                             {"duration", .seconds_ns = &duration_ns},
                                             {0}};
    if (!take_options(arguments, options) || !check_operands(arguments, "BUS|LOGFILE") ||
        !filter_parse(&dump.filter, nodes, services))
        return EXIT_USAGE;
    if (dump.csv && (dump.json || dump.summary))
        return fail_usage("--csv goes with neither --json nor --summary");
    if (network && eds)
        return fail_usage("give --network or --eds, not both");
    bool from_log = is_log(arguments[0]);
    if (from_log && duration_ns)
        return fail_usage("--duration is for a live bus, not a log");
    if (!from_log && dump.intervals)
        return fail_usage("--intervals is for a log, not a live bus");
    struct weft_error error;
    if (network && weft_config_load(network, &dump.config, &error) < 0)
        return fail(EXIT_USAGE, "%s", error.message);
    if (eds && weft_dict_load(eds, &dump.dict, &error) < 0)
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
    weft_dict_close(dump.dict);
    return status;
}

const struct command dump_command = {
    .name = "dump",
    .summary = "Decode a live bus or a recorded trace as CANopen",
    .help = "Usage: weft dump BUS|LOGFILE [--network NETWORK | --eds FILE] [--json | --csv]\n"
            "                             [--summary] [--nodes IDS] [--service NAME]\n"
            "                             [--segments] [--intervals] [--duration SECONDS]\n"
            "\n"
            "Prints what each frame means, with SDO transfers put together. It only listens.\n"
            "LOGFILE is candump's log or screen output, Vector ASC or BLF, PEAK TRC, IXXAT's\n"
            "or python-can's CSV, pcap or pcapng; - is standard input.\n"
            "\n"
            "  --network NETWORK   Name PDO values and SDO objects, from a network file\n"
            "  --eds FILE          The same from an EDS or DCF, for the nodes of --nodes\n"
            "  --json              Print one JSON object per line\n"
            "  --csv               Print one row per PDO value, for a spreadsheet\n"
            "  --summary           Print only each node's traffic and troubles, and the load\n"
            "  --nodes IDS         Show only these nodes, as in 2-5,9\n"
            "  --service NAME      Show only these services, as in sdo,emcy\n"
            "  --segments          Also show the frames in the middle of SDO transfers\n"
            "  --intervals         Always add up the times, as for 'candump -td'\n"
            "  --duration SECONDS  Stop listening after this long\n"
            "\n"
            "Example:\n"
            "  weft dump can0 --network network.yml\n"
            "  weft dump night.blf --eds drive.eds --nodes 2 --csv\n",
    .run = run,
};
