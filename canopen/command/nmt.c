/* `weft nmt`: one NMT command, on a bare channel, which tells when it has left, or by a gateway. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include <weft/nmt.h>

#include "command.h"
#include "session.h"

/* The frame expires before the wait ends, so that closing the channel cannot send it after all. */
enum { LIFETIME_MS = 2500, CONFIRM_TIMEOUT_S = 3 };

static void on_frames(void *arg, const struct weft_frame *frames, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (frames[i].flags & WEFT_FRAME_OWN)
            session_finish(arg);
}

/* 000: command, node-ID */
static int send_command(const char *address, uint8_t command, uint8_t node_id)
{
    static atomic_bool sent;
    const struct weft_frame frame = {
        .id = WEFT_COB_NMT, .len = 2, .lifetime_ms = LIFETIME_MS, .data = {command, node_id}};
    struct weft_can *can;
    int status = session_open_channel(
        (struct weft_can_options){
            .address = address, .on_frames = on_frames, .arg = &sent, .confirm = true},
        &can);
    if (status != EXIT_DONE)
        return status;
    enum session_event event =
        weft_can_send(can, &frame, 1) < 0
            ? SESSION_LINK_LOST
            : session_wait(&sent, weft_now_ns() + CONFIRM_TIMEOUT_S * WEFT_SECOND);
    if (event == SESSION_DEADLINE)
        return fail(EXIT_FAILED,
                    "the command has not left %s, though it still may if the adapter has it; %s",
                    address, session_advice("check that a device is connected and powered"));
    return event == SESSION_DONE ? EXIT_DONE : session_fail(event);
}

static int ask_gateway(const char *address, const char *bus, uint8_t command, uint8_t node_id)
{
    uint32_t network;
    if (!parse_number("with --gateway, BUS is the network's number and", bus, 1, UINT16_MAX,
                      &network))
        return EXIT_USAGE;
    struct weft_core *core;
    int status = session_add_gateway(address, network, &core);
    if (status != EXIT_DONE)
        return status;
    int result = weft_nmt_send(core, command, node_id);
    if (result < 0)
        return fail(EXIT_FAILED, "cannot send the command: %s", strerror(-result));
    enum session_event event = session_await_command();
    return event == SESSION_DONE ? EXIT_DONE : session_fail(event);
}

/* Whether the words spell `name`, in any case and with or without "-", "_" and blanks. */
static bool spells(char *const *words, const char *name)
{
    for (; *words; words++) {
        for (const char *letter = *words; *letter; letter++) {
            name += *name == '-';
            if (!strchr("-_ ", *letter) && tolower((unsigned char)*letter) != *name++)
                return false;
        }
    }
    return !*name;
}

/* A command goes by its own name, by CiA 301's, or by the state that it leads to. 0 for none. */
static uint8_t command_named(char *const *words)
{
    static const struct {
        const char *name;
        uint8_t command;
    } aliases[] = {{"op", WEFT_NMT_START},         {"operational", WEFT_NMT_START},
                   {"stopped", WEFT_NMT_STOP},     {"pre-operational", WEFT_NMT_PREOP},
                   {"reset-node", WEFT_NMT_RESET}, {"reset-communication", WEFT_NMT_RESET_COMM}};
    for (size_t i = 0; i < sizeof aliases / sizeof *aliases; i++) {
        uint8_t command = aliases[i].command;
        if (spells(words, aliases[i].name) || spells(words, weft_nmt_command_name(command)))
            return command;
    }
    return 0;
}

static int run(char **arguments)
{
    const char *gateway = NULL;
    if (!take_options(arguments, (struct command_option[]){{"gateway", .text = &gateway}, {0}}) ||
        !check_operands(arguments, "BUS NODE COMMAND [WORD]"))
        return EXIT_USAGE;
    uint32_t node_id = WEFT_ALL_NODES;
    if (strcasecmp(arguments[1], "all") != 0 &&
        !parse_number("NODE, unless it is 'all',", arguments[1], 0, WEFT_MAX_NODE_ID, &node_id))
        return EXIT_USAGE;
    uint8_t command = command_named(arguments + 2);
    if (!command && arguments[3])
        return fail_usage("'%s' is one argument too many", arguments[3]);
    if (!command)
        return fail_usage("COMMAND must be start, stop, preop, reset or reset-comm, not '%s'",
                          arguments[2]);
    int status = gateway ? ask_gateway(gateway, arguments[0], command, (uint8_t)node_id)
                         : send_command(arguments[0], command, (uint8_t)node_id);
    session_close();
    return status;
}

const struct command nmt_command = {
    .name = "nmt",
    .summary = "Start, stop or reset nodes",
    .help = "Usage: weft nmt BUS NODE|all start|stop|preop|reset|reset-comm [--gateway A]\n"
            "\n"
            "Sends one NMT command and waits until it has left. Nodes do not answer it;\n"
            "'weft scan' shows their state. Node 0 is all. 'pre-op', 'operational',\n"
            "'reset node' and the like are understood too.\n"
            "\n"
            "Options:\n"
            "  --gateway A    Go through a running master, at PORT, HOST:PORT or unix:PATH;\n"
            "                 BUS is then the network's number, from 1\n"
            "\n"
            "Example:\n"
            "  weft nmt can0 5 start\n",
    .run = run,
};
