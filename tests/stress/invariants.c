#include "stress/invariants.h"

#include <stdio.h>

#include <weft/indices.h>

#include "support/check.h"

static struct faulty_bus *line;
static const char *broken;
static bool control_stalled;
static int64_t last_run_ns;
static struct known {
    const struct weft_node_config *config;
    bool removed;
    bool configured; /* In this epoch. */
    bool unproven;   /* It has been started, and the event of its boot is yet to come. */
    bool start_owed; /* The application has asked for one. */
    bool has_beaten;
    bool has_sent_input;        /* Since its boot. */
    bool stop_hides;            /* Its TPDOs came up to its last stop, or had never come. */
    unsigned unanswered;        /* SYNCs since its last TPDO. */
    enum weft_nmt_command goal; /* 0: automatic. */
    uint16_t epoch;
    unsigned boots;
    int64_t watched_ns; /* When its timeout last began. */
} nodes[FAULTY_NODES];

#define FOR_EACH_ADDRESSED(node, node_id)                                                          \
    for (struct known * (node) = nodes; (node) < nodes + FAULTY_NODES; (node)++)                   \
        if (!(node)->removed && ((node_id) == WEFT_ALL_NODES || (node_id) == (node)->config->id))

static void require(bool holds, const struct known *node, const char *otherwise)
{
    if (!holds && line->trace)
        printf("node %u: the master %s\n", node->config->id, otherwise);
    if (!holds && !broken)
        broken = otherwise;
}

static bool is_reset(unsigned command)
{
    return command == WEFT_NMT_RESET || command == WEFT_NMT_RESET_COMM;
}

static void end_epoch(struct known *node)
{
    node->configured = false;
    node->epoch++;
}

static void set_goal(struct known *node, enum weft_nmt_command command)
{
    node->goal = is_reset(command) ? 0 : command;
    node->start_owed = false;
}

static void on_heard(const struct weft_frame *frame)
{
    if (frame->id == WEFT_COB_NMT) {
        FOR_EACH_ADDRESSED (node, frame->data[1]) {
            set_goal(node, frame->data[0]);
            if (is_reset(frame->data[0]))
                end_epoch(node);
        }
    } else if (frame->id > WEFT_COB_TPDO && frame->id < WEFT_COB_TPDO + 0x80) {
        FOR_EACH_ADDRESSED (node, frame->id - WEFT_COB_TPDO) {
            node->has_sent_input = node->stop_hides = true;
            node->unanswered = 0;
        }
    } else if (frame->id > WEFT_COB_HEARTBEAT && frame->id < WEFT_COB_HEARTBEAT + 0x80) {
        FOR_EACH_ADDRESSED (node, frame->id - WEFT_COB_HEARTBEAT) {
            node->watched_ns = line->now_ns;
            node->has_beaten |= frame->data[0] != WEFT_BOOT_UP;
            if (frame->data[0] == WEFT_BOOT_UP)
                end_epoch(node);
        }
    }
}

static void check_start(struct known *node)
{
    if (!node->start_owed) {
        require(node->goal == WEFT_NMT_START ||
                    (!node->goal && !line->bus.master.manual_start_nodes),
                node, "started a node against its goal");
        node->unproven |= !node->configured && !node->config->skip_boot;
    }
    node->start_owed = false;
}

/* A node's first boot may get a commit that was made before it. */
static void check_output(const struct known *node, const struct weft_frame *frame)
{
    const uint8_t *controlword = frame->data + (node->config->rpdo_count ? 4 : 0);
    require(node->boots <= 1 || (controlword[0] | controlword[1] << 8) == node->epoch, node,
            "sent an output from an older epoch");
}

static void on_sent(const struct weft_frame *frame)
{
    if (frame->id == WEFT_COB_NMT) {
        FOR_EACH_ADDRESSED (node, frame->data[1]) {
            if (frame->data[0] == WEFT_NMT_START)
                check_start(node);
            else if (frame->data[0] == WEFT_NMT_STOP)
                node->stop_hides = !node->has_sent_input || node->unanswered < 2;
            else if (is_reset(frame->data[0]))
                end_epoch(node);
        }
    } else if (frame->id == WEFT_COB_SYNC) {
        FOR_EACH_ADDRESSED (node, WEFT_ALL_NODES)
            node->unanswered++;
    } else if (frame->id > WEFT_COB_RPDO && frame->id < WEFT_COB_RPDO + 0x80) {
        FOR_EACH_ADDRESSED (node, frame->id - WEFT_COB_RPDO)
            check_output(node, frame);
    }
}

static bool is_watched(const struct known *node)
{
    return node->config->heartbeat_ms.set ? node->has_beaten : !control_stalled;
}

/* A node that the master no longer counts as booted has been reported, alone or with others. */
static void check_silence(struct known *node)
{
    struct weft_master_status status;
    if (!node->configured || !is_watched(node) ||
        line->now_ns - node->watched_ns <= FAULTY_TIMEOUT_MS * WEFT_MS)
        return;
    CHECK(weft_master_status(line->master, &status) == 0);
    require(!status.node[node->config->id].booted, node, "did not report a silent node in time");
    node->configured = false;
}

/* After a stall of its own, the master gives each node one more timeout. */
static void on_ran(void)
{
    bool was_stalled = line->stalled_ns > last_run_ns;
    last_run_ns = line->now_ns;
    FOR_EACH_ADDRESSED (node, WEFT_ALL_NODES) {
        require(!node->unproven, node, "started a node before it was configured");
        node->unproven = false;
        if (was_stalled)
            node->watched_ns = line->now_ns;
        check_silence(node);
    }
}

void invariants_event(const struct weft_event *event)
{
    bool booted =
        event->kind == WEFT_EVENT_BOOT && (!event->boot.status || event->boot.status == 'L');
    bool resumed = event->kind == WEFT_EVENT_RESUMED;
    control_stalled = (control_stalled || event->kind == WEFT_EVENT_STALLED) && !resumed;
    FOR_EACH_ADDRESSED (node, event->node_id) {
        if (event->kind == WEFT_EVENT_LOST)
            end_epoch(node);
        if (event->code == WEFT_CODE_LEFT_RUNNING && event->parameter.index == WEFT_INDEX_HEARTBEAT)
            node->has_beaten = false;
        if (booted || (resumed && !node->config->heartbeat_ms.set))
            node->watched_ns = event->time_ns;
        node->configured |= booted;
        node->has_sent_input &= !booted;
        node->unproven &= !booted;
        node->boots += booted;
    }
}

void invariants_command(enum weft_nmt_command command, uint8_t node_id)
{
    FOR_EACH_ADDRESSED (node, node_id) {
        set_goal(node, command);
        node->start_owed = command == WEFT_NMT_START;
    }
}

void invariants_add_or_remove(uint8_t node_id)
{
    struct known *node = &nodes[node_id - FAULTY_FIRST];
    node->removed = !node->removed;
    node->goal = 0;
    node->has_beaten = false;
    end_epoch(node);
}

void invariants_monitor(uint8_t node_id)
{
    nodes[node_id - FAULTY_FIRST].watched_ns = line->now_ns;
}

bool invariants_was_heard(uint8_t node_id)
{
    const struct known *node = &nodes[node_id - FAULTY_FIRST];
    return node->has_beaten || node->has_sent_input;
}

bool invariants_stop_hides_restart(uint8_t node_id)
{
    return nodes[node_id - FAULTY_FIRST].stop_hides;
}

uint16_t invariants_epoch(uint8_t node_id)
{
    return nodes[node_id - FAULTY_FIRST].epoch;
}

void invariants_begin(struct faulty_bus *observed)
{
    static const struct observer observer = {on_heard, on_sent, on_ran};
    line = observed;
    line->observer = &observer;
    broken = NULL;
    control_stalled = false;
    last_run_ns = line->now_ns;
    for (unsigned i = 0; i < FAULTY_NODES; i++)
        nodes[i] = (struct known){.config = &line->nodes[i]};
}

const char *invariants_broken(void)
{
    return broken;
}
