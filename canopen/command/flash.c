/* `weft flash`: gives nodes a new program, one after another. */
#include <errno.h>
#include <stdio.h>

#include <weft/alloc.h>
#include <weft/config.h>
#include <weft/flash.h>

#include "command.h"
#include "file.h"
#include "output.h"
#include "progress.h"
#include "session.h"

enum { MAX_TIMEOUT_MS = 60000, MAX_KBIT = 1000 };

struct target {
    uint8_t id;
    bool is_current; /* It runs the version that was asked for, and is left alone. */
    struct weft_flash_status status;
};

struct job {
    struct weft_flash_options options;
    bool json;
    struct weft_core *core;
    struct target targets[WEFT_MAX_NODE_ID];
    size_t count;

    struct target *target; /* The one that is being checked or updated. */
    struct weft_flash *flash;
    atomic_bool done;
};

static const struct {
    const char *name;     /* For JSON. */
    const char *text;     /* What the node holds. */
    const char *activity; /* What is going on meanwhile. */
} programs[] = {
    [WEFT_PROGRAM_OLD] = {"old", "old program", "checking"},
    [WEFT_PROGRAM_OLD_STOPPED] = {"old-stopped", "old program, stopped", "stopping"},
    [WEFT_PROGRAM_NONE] = {"none", "no program", "writing"},
    [WEFT_PROGRAM_NEW_STOPPED] = {"new-stopped", "new program, not seen to run", "starting"},
    [WEFT_PROGRAM_NEW] = {"new", "new program", "verifying"},
};

static void on_done(void *arg)
{
    session_finish(&((struct job *)arg)->done);
}

static void show(void *arg)
{
    struct job *job = arg;
    struct weft_flash_status status;
    weft_flash_status(job->flash, &status);
    progress(status.sent, status.holds == WEFT_PROGRAM_NONE ? job->options.size : 0,
             "node %u (%zu of %zu): %s", job->target->id, (size_t)(job->target - job->targets) + 1,
             job->count, programs[status.holds].activity);
}

/* Without a `program` the node is only asked. */
static int visit(struct job *job, struct target *target, const uint8_t *program)
{
    struct weft_flash_options options = job->options;
    struct weft_error error;
    options.node_id = target->id;
    options.program = program;
    job->target = target;
    job->done = false;
    if (weft_flash_open(job->core, &options, &job->flash, &error) < 0)
        return fail(EXIT_FAILED, "%s", error.message);
    enum session_event event = session_wait_showing(&job->done, show, job);
    weft_flash_cancel(job->flash);
    const struct weft_flash_status checked = target->status;
    weft_flash_status(job->flash, &target->status);
    if (target->status.holds == WEFT_PROGRAM_OLD && !target->status.old_version) {
        target->status.holds = checked.holds; /* It may not have been asked again. */
        target->status.old_version = checked.old_version;
    }
    weft_flash_close(job->flash);
    if (event != SESSION_DONE)
        return session_fail(event);
    if (target->status.result < 0)
        return fail(EXIT_FAILED, "node %u: %s", target->id, target->status.error.message);
    return EXIT_DONE;
}

static bool runs_program(const struct weft_flash_status *status)
{
    return status->holds == WEFT_PROGRAM_OLD;
}

/* An interrupted update leaves a node in its boot loader, which may have its own product code. */
static bool is_same_product(const struct weft_flash_status *a, const struct weft_flash_status *b)
{
    return a->vendor_id == b->vendor_id &&
           (a->product_code == b->product_code || runs_program(a) != runs_program(b));
}

static int check_all(struct job *job)
{
    for (struct target *target = job->targets; target < job->targets + job->count; target++) {
        const struct weft_flash_status *status = &target->status;
        if (visit(job, target, NULL) != EXIT_DONE)
            return EXIT_FAILED;
        for (const struct target *other = job->targets; other < target; other++) {
            if (!is_same_product(status, &other->status))
                return fail(EXIT_FAILED,
                            "nodes %u and %u are different products, 0x%08X:0x%08X and "
                            "0x%08X:0x%08X; flash each with its own file",
                            other->id, target->id, other->status.vendor_id,
                            other->status.product_code, status->vendor_id, status->product_code);
        }
        target->is_current = job->options.software_version && runs_program(status) &&
                             status->old_version == job->options.software_version;
    }
    return EXIT_DONE;
}

static json_t *json_version(uint32_t version)
{
    return version ? json_integer(version) : json_null();
}

static void print_target(const struct job *job, const struct target *target)
{
    const struct weft_flash_status *status = &target->status;
    enum weft_program holds = target->is_current ? WEFT_PROGRAM_NEW : status->holds;
    uint32_t version =
        status->holds < WEFT_PROGRAM_NONE ? status->old_version : status->new_version;
    bool verified = holds == WEFT_PROGRAM_NEW && version && status->result == 0;
    if (job->json) {
        json_t *json =
            need(json_pack("{si ss so so sb}", "node", target->id, "program", programs[holds].name,
                           "version", json_version(version), "old_version",
                           json_version(status->old_version), "verified", verified));
        if (status->result == -EIO)
            set_json(json, "error", json_text(status->error.message));
        print_json(json);
    } else {
        progress_clear();
        printf("node %u: %s", target->id, programs[holds].text);
        if (version)
            printf(", version 0x%08X", version);
        if (holds == WEFT_PROGRAM_NEW && !version)
            printf(", unverified: it shows no version in 1F56");
        else if (holds == WEFT_PROGRAM_NEW && version == status->old_version)
            printf(", as before");
        puts("");
    }
    fflush(stdout);
}

/* One file gives every node the same version. */
static int compare_version(struct target *target, const struct target *first)
{
    struct weft_flash_status *status = &target->status;
    uint32_t expected = first->status.new_version;
    if (!expected || !status->new_version || status->new_version == expected)
        return EXIT_DONE;
    status->result =
        WEFT_FAIL(&status->error, -EIO,
                  "it shows another version than node %u after the same download", first->id);
    return fail(EXIT_FAILED, "node %u: %s", target->id, status->error.message);
}

/* The first failure ends the updates, since its cause may be the file. A missing version does not.
 */
static int update_all(struct job *job)
{
    int status = EXIT_DONE;
    bool is_verified = true;
    for (struct target *target = job->targets; target < job->targets + job->count; target++) {
        if (status == EXIT_DONE && !target->is_current) {
            status = visit(job, target, job->options.program);
            status = status ? status : compare_version(target, job->targets);
            is_verified &= target->status.new_version != 0;
        }
        print_target(job, target);
    }
    if (status == EXIT_DONE && !is_verified)
        return fail(EXIT_UNSURE, "the update is unverified; check by other means, such as "
                                 "100A, that the new program runs");
    return status;
}

static int flash(struct job *job, struct weft_bus_options bus)
{
    int status = session_open_core(bus, &job->core);
    if (status == EXIT_DONE && check_all(job) != EXIT_DONE)
        status = fail(EXIT_FAILED, "no node has been changed");
    if (status == EXIT_DONE)
        status = update_all(job);
    session_close();
    return status;
}

static bool choose_targets(struct job *job, const char *text)
{
    bool chosen[WEFT_MAX_NODE_ID + 1] = {false};
    struct weft_error error;
    if (weft_node_ids_parse(text, chosen, &error) < 0)
        return reject("NODES: %s", error.message);
    for (uint8_t id = 1; id <= WEFT_MAX_NODE_ID; id++) {
        if (chosen[id])
            job->targets[job->count++].id = id;
    }
    return true;
}

static int run(char **arguments)
{
    static struct job job = {.options = {.on_done = on_done, .arg = &job}};
    uint32_t kbit_rate = 0;
    const struct command_option options[] = {
        {"software-version", .number = &job.options.software_version, .least = 1,
         .most = UINT32_MAX},
        {"bit-rate", .number = &kbit_rate, .least = 1, .most = MAX_KBIT},
        {"timeout", .number = &job.options.timeout_ms, .least = 1, .most = MAX_TIMEOUT_MS},
        {"json", .flag = &job.json},
        {0}};
    if (!take_options(arguments, options) || !check_operands(arguments, "BUS NODES FILE") ||
        !choose_targets(&job, arguments[1]))
        return EXIT_USAGE;
    uint8_t *program = NULL;
    int status = read_input_file(arguments[2], &program, &job.options.size);
    job.options.program = program;
    if (status == EXIT_DONE && job.options.size == 0)
        status = fail(EXIT_USAGE, "%s is empty", arguments[2]);
    if (status == EXIT_DONE)
        status = flash(
            &job, (struct weft_bus_options){.address = arguments[0], .bit_rate = kbit_rate * 1000});
    weft_free(program);
    return status;
}

const struct command flash_command = {
    .name = "flash",
    .summary = "Give nodes a new program, one after another",
    .help = "Usage: weft flash BUS NODES FILE [OPTIONS]\n"
            "\n"
            "Downloads FILE to each of NODES, such as 5 or 2-9,12, while the others run on.\n"
            "Nothing is erased unless all of them answer and are of one product. The first\n"
            "failure ends the updates. Either way it prints which program each node holds,\n"
            "and can be run again. It exits with 3 if a node shows no version in 1F56, so\n"
            "that its update is unverified.\n"
            "\n"
            "  --software-version N  What 1F56 must show afterwards; nodes that run this\n"
            "                        version already are left alone\n"
            "  --bit-rate KBIT       Of the bus, if its adapter does not report it\n"
            "  --timeout MS          How long a node may take to answer (default: 1000)\n"
            "  --json                Print one JSON object per node\n"
            "\n"
            "Example:\n"
            "  weft flash can0 2-9 drive-v2.bin\n",
    .run = run,
};
