/*
 * What a monitor knows of its network. The sampler writes it and the server reads it, both under
 * its lock. No thread of the network's loop ever takes that lock.
 */
#ifndef WEFT_CANOPEN_MONITOR_MODEL_H
#define WEFT_CANOPEN_MONITOR_MODEL_H

#include <pthread.h>

#include <weft/alloc.h>
#include <weft/inspect.h>
#include <weft/network.h>

#define SAMPLE_PERIOD_NS (250 * WEFT_MS)
#define POINT_PERIOD_NS WEFT_SECOND

enum { POINTS_KEPT = 600, EMERGENCIES_KEPT = 8, EVENTS_KEPT = 1000 };

/* layout.c: the nodes of a bus, copied from its plan, since the application may remove them. */

struct pdo_layout {
    uint16_t index;
    uint8_t count;
    const uint32_t *mapping;
};

struct axis_layout {
    char *name; /* Or NULL. */
    uint8_t channel;
    double scale; /* From the drive's position to the axis's. */
    double offset;
};

struct node_layout {
    char *name;
    struct weft_dict *dict;
    bool mandatory;
    uint32_t timeout_ms;
    uint32_t identity[WEFT_IDENTITY_FIELDS];
    size_t axis_count;
    struct axis_layout axes[WEFT_402_MAX_AXES];
    size_t pdo_count;
    struct pdo_layout pdos[]; /* Their mappings follow them. */
};

struct layout {
    uint64_t version;
    struct node_layout *nodes[WEFT_MAX_NODE_ID + 1]; /* NULL where none is assigned. */
};

/* NULL for lack of memory. */
struct layout *weft__layout_copy(const struct weft_plan *plan, uint64_t version);
void weft__layout_free(struct layout *layout);

/* One visit to a bus. */
struct sample {
    int64_t time_ns;
    struct weft_master_status master;
    struct identities {
        uint32_t boots; /* That had ended on the bus, well or not, when they were read. */
        struct weft_node_identity of[WEFT_MAX_NODE_ID + 1];
    } identities;
    struct weft_timing timing;
    struct weft_can_stats can; /* Its `bit_rate` is the file's if the controller has none. */
    uint32_t sync_period_us;
    struct weft_pdo_status *pdos;
    size_t pdo_count;
    size_t pdo_capacity;
};

/* history.c: one point a second, for the plots. */

enum duration { SYNC_LATENESS, INPUTS, TURN_ROUND, DURATIONS };

struct point {
    int64_t time_ns;
    float load; /* -1 where the bit rate is not known. */
    float frames_per_s;
    struct {
        int32_t median_us; /* Both are -1 if there was none in that second. */
        int32_t longest_us;
    } durations[DURATIONS];
};

struct history {
    int64_t time_ns; /* Of the sample from which the next point counts, or 0. */
    struct weft_can_stats can;
    struct weft_timing timing;
    uint64_t count;
    struct point points[POINTS_KEPT]; /* A ring. */
};

void weft__history_add(struct history *history, const struct sample *sample);
const struct weft_histogram *weft__duration_histogram(const struct weft_timing *timing,
                                                      enum duration duration);
const char *weft__duration_name(enum duration duration);

/* What events have told of a node-ID. What is older than the node's `added_ns` is of another. */
struct node_past {
    int64_t boot_up_ns;
    int64_t boot_ns; /* Of the last boot that was reported, or 0. */
    char boot_status;
    char *boot_message;
    uint64_t emergency_count;
    struct emergency {
        int64_t time_ns;
        struct weft_emcy emcy;
    } emergencies[EMERGENCIES_KEPT]; /* A ring. */
};

struct bus_model {
    char *name;
    char *shown_name; /* Valid UTF-8. */
    struct layout *layout;
    struct sample sample;
    int64_t busy_ns; /* That its frames have taken on the wire. */
    struct history history;
    struct node_past past[WEFT_MAX_NODE_ID + 1];
};

/* journal.c: the event log. */

enum level { LEVEL_INFO, LEVEL_WARNING, LEVEL_ERROR, LEVELS };

struct logged {
    uint64_t id; /* From 1, over all levels. */
    int64_t time_ns;
    enum weft_event_kind kind;
    enum weft_event_code code;
    uint8_t node_id;
    char *bus;
    char *message;
};

/* Each level has its own ring, so that no boot and no storm of EMCYs pushes a loss out. */
struct journal {
    uint64_t last_id;
    uint64_t lost;
    uint64_t counts[LEVELS];
    struct logged rings[LEVELS][EVENTS_KEPT];
};

struct model {
    pthread_mutex_t lock;
    int64_t opened_ns;
    int64_t sampled_ns; /* When a bus last answered. */
    uint64_t changes;   /* How often buses or nodes have been added or removed. */
    struct bus_model **buses;
    size_t bus_count;
    unsigned threads;
    uint64_t busy_ns[WEFT_LOOP_MAX_THREADS];
    struct journal journal;
};

void weft__journal_add(struct model *model, const struct weft_event *event);
void weft__journal_free(struct journal *journal);

/* model.c */

/* By its `name` or its `shown_name`. NULL if there is none. */
struct bus_model *weft__model_find(const struct model *model, const char *name, bool shown);

/* A bus's counter. Its `name` is that in /status.json, and within weft_NAME_total. */
struct bus_counter {
    const char *name;
    size_t offset; /* In a sample. */
    const char *help;
};

/* The last has no name. */
const struct bus_counter *weft__bus_counters(void);
uint64_t weft__bus_count(const struct sample *sample, const struct bus_counter *counter);

/* Any bytes as one line of valid UTF-8, for weft_free(). NULL for lack of memory. */
char *weft__shown_text(const char *text);

/* What a node is shown as: its health, or one of these if it is operational and yet in trouble. */
enum { CONDITION_EMERGENCY = WEFT_HEALTH_LOST + 1, CONDITION_FAULT, CONDITIONS };

unsigned weft__node_condition(const struct bus_model *bus, uint8_t id);
const char *weft__condition_name(unsigned condition);

/* NULL unless the master exchanges this PDO of the node. */
const struct weft_pdo_status *weft__sampled_pdo(const struct bus_model *bus, uint8_t id,
                                                uint16_t index);

/* The bits of a mapped object that lie `shift` bits into a PDO. False unless they are known. */
bool weft__pdo_bits(const struct weft_pdo_status *pdo, unsigned shift, unsigned bits,
                    uint64_t *raw);

/* An object of CiA 402 on this axis, with its sign. False unless a TPDO has brought it. */
bool weft__axis_input(const struct bus_model *bus, uint8_t id, const struct axis_layout *axis,
                      uint16_t index, int64_t *value);

/* WEFT_402_UNKNOWN unless the node is operational and has sent its statusword. */
enum weft_402_state weft__axis_shown_state(const struct bus_model *bus, uint8_t id,
                                           const struct axis_layout *axis);

static inline bool weft__is_fault(enum weft_402_state state)
{
    return state == WEFT_402_FAULT || state == WEFT_402_FAULT_REACTION;
}

/* The number of the oldest item in a ring of `kept` items, to which `count` have been added. */
static inline uint64_t weft__oldest_kept(uint64_t count, uint64_t kept)
{
    return count > kept ? count - kept : 0;
}

#endif
