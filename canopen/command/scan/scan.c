/* `weft scan`: lists who is on a bus, finds their files, and writes a network file for them. */
#include <weft/alloc.h>

#include "../command.h"
#include "network.h"
#include "report.h"

enum { DEFAULT_TIMEOUT_MS = 1000, MAX_TIMEOUT_MS = 60000, MAX_KBIT = 1000 };

struct scan_job {
    const char *folder;
    const char *output;
    bool json;
    struct survey survey;
    struct catalog catalog;
    struct output_file file;
};

static int write_file(struct scan_job *job, const struct match *matches)
{
    size_t nodes = 0;
    size_t drives = 0;
    for (size_t i = 0; i < job->survey.count; i++) {
        nodes += matches[i].runs;
        drives += matches[i].axis_count > 0;
    }
    if (!nodes)
        return fail(EXIT_FAILED, "%s is not written, because it would have no node", job->output);
    int status = write_network_file(&job->file, &job->survey, &job->catalog, matches);
    if (status == EXIT_DONE && job->file.stream != stdout)
        notice("wrote %s with %zu of %zu device%s%s", job->output, nodes, job->survey.count,
               job->survey.count > 1 ? "s" : "",
               drives ? "; to move a drive, uncomment its 'axis' line" : "");
    return status;
}

static int perform(struct scan_job *job)
{
    int status = job->folder ? catalog_open(&job->catalog, job->folder) : EXIT_DONE;
    if (status == EXIT_DONE && job->output)
        status = open_network_file(&job->file, job->output);
    if (status == EXIT_DONE)
        status = survey_bus(&job->survey);
    if (status != EXIT_DONE)
        return status;
    struct match *matches = job->folder ? match_devices(&job->survey, &job->catalog) : NULL;
    if (job->file.stream != stdout)
        (job->json ? print_json_lines : print_table)(&job->survey, matches);
    print_findings(&job->survey, matches);
    if (matches && job->output)
        status = write_file(job, matches);
    weft_free(matches);
    return status;
}

static int run(char **arguments)
{
    static struct scan_job job;
    uint32_t kbit_rate = 0;
    job.survey.timeout_ms = DEFAULT_TIMEOUT_MS;
    const struct command_option options[] = {
        {"eds-dir", .text = &job.folder},
        {"output", .text = &job.output},
        {"bit-rate", .number = &kbit_rate, .least = 1, .most = MAX_KBIT},
        {"json", .flag = &job.json},
        {"timeout", .number = &job.survey.timeout_ms, .least = 1, .most = MAX_TIMEOUT_MS},
        {0}};
    if (!take_options(arguments, options) || !check_operands(arguments, "BUS"))
        return EXIT_USAGE;
    if (job.output && !job.folder)
        return fail_usage("--output needs --eds-dir, the folder with the devices' files");
    if (job.output && job.json && !strcmp(job.output, "-"))
        return fail_usage("standard output can take either the network file or --json");
    job.survey.address = arguments[0];
    job.survey.stated_bit_rate = 1000 * kbit_rate;
    job.survey.searches_lss = job.folder;
    int status = perform(&job);
    close_output_file(&job.file);
    catalog_close(&job.catalog);
    return status;
}

const struct command scan_command = {
    .name = "scan",
    .summary = "List the nodes on a bus, and write a network file for them",
    .help = "Usage: weft scan BUS [--eds-dir DIR [--output NETWORK]] [OPTIONS]\n"
            "\n"
            "Reads 1000, 1018 and 1008 from every node-ID and listens for heartbeats. It\n"
            "changes nothing. The state of a node that sends no heartbeat is unknown. It\n"
            "tells of duplicated node-IDs, and of devices that wait for LSS.\n"
            "\n"
            "  --eds-dir DIR     Find each node's EDS, DCF or XDD in and below this folder,\n"
            "                    and identify the devices that wait, in some 7 s each\n"
            "  --output NETWORK  Write a network file; an edited one is not replaced\n"
            "  --json            Print one JSON object per device\n"
            "  --bit-rate KBIT   The wire's, if the adapter reports none (default: 125).\n"
            "                    The scan takes half of what other traffic leaves free\n"
            "  --timeout MS      How long to wait for answers and heartbeats (default: 1000)\n"
            "\n"
            "Example:\n"
            "  weft scan can0\n"
            "  weft scan can0 --eds-dir eds --output machine.yml\n",
    .run = run,
};
