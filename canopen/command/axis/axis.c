/* `weft axis`: the master of a network for as long as it takes to command an axis or a group. */
#include <stdio.h>

#include <weft/network.h>

#include "../command.h"
#include "../service.h"
#include "../spool.h"
#include "choice.h"
#include "job.h"
#include "rival.h"

static const struct {
    const char *name;
    const char *operands;
    enum weft_402_mode modes[6]; /* That can do it. */
} actions[ACTIONS] = {
    [ACTION_STATUS] = {"status", "NETWORK AXIS ACTION", {0}},
    [ACTION_RESET] = {"reset", "NETWORK AXIS ACTION", {0}},
    [ACTION_HOME] = {"home", "NETWORK AXIS ACTION", {0}},
    [ACTION_MOVE] = {"move",
                     "NETWORK AXIS ACTION POSITION",
                     {WEFT_MODE_PP, WEFT_MODE_CSP, WEFT_MODE_IP}},
    [ACTION_JOG] = {"jog",
                    "NETWORK AXIS ACTION VELOCITY",
                    {WEFT_MODE_PV, WEFT_MODE_CSV, WEFT_MODE_VL, WEFT_MODE_CSP, WEFT_MODE_IP}},
};

struct session {
    struct service service;
    struct weft_network_options options;
    struct weft_network *network;
    struct choice choice;
    struct job job;
};

static void tell(const struct weft_event *event)
{
    if (event->node_id)
        notice("%s node %u: %s", event->bus, event->node_id, event->message);
    else
        notice("%s: %s", event->bus, event->message);
}

/* Only what has gone wrong is worth a line. */
static void on_event(void *arg, const struct weft_event *event)
{
    struct job *job = arg;
    bool failed = event->kind == WEFT_EVENT_BOOT && event->boot.status && event->boot.status != 'L';
    if (event->kind == WEFT_EVENT_BOOT && !failed)
        job->progress_ns = event->time_ns;
    if (event->kind == WEFT_EVENT_WARNING && event->code == WEFT_CODE_PLAN)
        warning("%s", event->message);
    else if (failed || event->kind == WEFT_EVENT_WARNING || event->kind == WEFT_EVENT_FAILED ||
             event->kind == WEFT_EVENT_LOST || event->kind == WEFT_EVENT_LSS ||
             (event->kind == WEFT_EVENT_EMCY && event->emcy.code))
        tell(event);
}

static int open_axes(struct session *session, const char *name)
{
    struct job *job = &session->job;
    struct weft_error error;
    int result =
        weft_network_open(session->service.loop, &session->options, &session->network, &error);
    if (!result)
        result = weft_cycle_open(session->network, NULL, &job->cycle, &error);
    if (result)
        return fail_to_open(result, &error);
    result = weft_group_open(job->cycle, &name, 1, &job->group, &error);
    if (!result && !session->choice.is_group)
        result = weft_axis_open(job->cycle, name, &job->only, &error);
    if (result)
        return fail(EXIT_USAGE, "%s", error.message);
    job->progress_ns = weft_now_ns();
    result = weft_network_start(session->network);
    return result ? fail(EXIT_FAILED, "cannot start the network: %s", strerror(-result))
                  : EXIT_DONE;
}

static int run_session(struct session *session, const char *name)
{
    const struct weft_network_options *options = &session->options;
    const struct weft_config *config = options->config;
    int status = options->simulate
                     ? EXIT_DONE
                     : check_interfaces(config, options->address, ", or try it with --simulate");
    if (!status)
        status = service_open(&session->service);
    for (size_t i = 0; !status && !options->simulate && i < config->bus_count; i++)
        status = service_probe(&session->service,
                               options->address ? options->address : config->buses[i].address);
    if (!status && !options->simulate)
        status = refuse_rival(&session->service, config, options->address);
    if (!status)
        status = open_axes(session, name);
    if (!status)
        status = job_run(&session->job);
    weft_network_close(session->network);
    service_close(&session->service);
    return status;
}

static bool parse_rate(const char *option, const char *text, double *value)
{
    return !text || (parse_real(option, text, value) &&
                     (*value > 0 || reject("%s must be above 0, not '%s'", option, text)));
}

static bool parse_job(char **operands, const char *speed, const char *acceleration, struct job *job)
{
    if (!check_operands(operands, "NETWORK AXIS ACTION [VALUE]"))
        return false;
    while (job->action < ACTIONS && strcmp(operands[2], actions[job->action].name) != 0)
        job->action++;
    if (job->action == ACTIONS)
        return reject("the action is status, reset, home, move or jog, not '%s'", operands[2]);
    bool moves = job->action == ACTION_MOVE;
    bool jogs = job->action == ACTION_JOG;
    if (!check_operands(operands, actions[job->action].operands))
        return false;
    if (jogs != (job->duration_ns > 0))
        return reject(jogs ? "jog needs --duration" : "--duration is for jog");
    if (!moves && (job->relative || speed))
        return reject("--relative and --speed are for move");
    if (!moves && !jogs)
        return !acceleration || reject("--acceleration is for move and jog");
    return parse_real(moves ? "POSITION" : "VELOCITY", operands[3], &job->value) &&
           parse_rate("--speed", speed, &job->speed) &&
           parse_rate("--acceleration", acceleration, &job->acceleration);
}

static int run(char **arguments)
{
    struct session session = {.service.moves_axes = true,
                              .options = {.on_event = on_event, .arg = &session.job}};
    struct job *job = &session.job;
    const char *speed = NULL;
    const char *acceleration = NULL;
    const struct command_option options[] = {
        {"relative", .flag = &job->relative},
        {"speed", .text = &speed},
        {"acceleration", .text = &acceleration},
        {"duration", .seconds_ns = &job->duration_ns},
        {"simulate", .flag = &session.options.simulate},
        {"bus", .text = &session.options.address},
        {"json", .flag = &job->json},
        {0},
    };
    if (!take_options(arguments, options) || !parse_job(arguments, speed, acceleration, job))
        return EXIT_USAGE;
    if (session.options.simulate && session.options.address)
        return fail_usage("--simulate replaces every bus, so leave out either it or --bus");
    struct weft_config *config;
    struct weft_error error;
    if (weft_config_load(arguments[0], &config, &error))
        return fail(EXIT_USAGE, "%s", error.message);
    int status = choice_open(&session.choice, config, arguments[1], actions[job->action].modes);
    session.options.config = &session.choice.config;
    job->interrupted = &session.service.stopping;
    if (!status) {
        spool_open(service_stop, &session.service);
        status = spool_close(run_session(&session, arguments[1]));
    }
    choice_close(&session.choice);
    weft_config_close(config);
    return status;
}

const struct command axis_command = {
    .name = "axis",
    .summary = "Show, reset, home, move or jog a CiA 402 axis",
    .help = "Usage: weft axis NETWORK AXIS status|reset|home [OPTIONS]\n"
            "       weft axis NETWORK AXIS move POSITION [OPTIONS]\n"
            "       weft axis NETWORK AXIS jog VELOCITY --duration SECONDS [OPTIONS]\n"
            "\n"
            "Is the master of the network for as long as that takes. AXIS is the name of an axis\n"
            "or a group, or [BUS:]NODE[.CHANNEL]. Values are in the axis's units.\n"
            "\n"
            "  --relative            POSITION is a distance from where the axis is\n"
            "  --speed V             Of a move, in units per second\n"
            "  --acceleration A      Of a move or jog, in units per second squared\n"
            "  --duration SECONDS    Of a jog\n"
            "  --simulate            Use virtual buses, and make each node from its EDS\n"
            "  --bus BUS             The bus, for a file that has one\n"
            "  --json                Print one JSON object per axis\n"
            "\n"
            "home, move and jog enable the axis, and leave it disabled. Ctrl+C gives it a quick\n"
            "stop first. The exit status is 1 if it is in fault or gets into one.\n"
            "\n"
            "Example:\n"
            "  weft axis docs/examples/axis.yml x move 2.5 --simulate\n",
    .run = run,
};
