/* What the files of the image share. The nodes' TPDOs are its inputs, their RPDOs its outputs. */
#ifndef WEFT_CANOPEN_IMAGE_STATE_H
#define WEFT_CANOPEN_IMAGE_STATE_H

#include "canopen/image/events.h"
#include "canopen/image/image.h"
#include "canopen/image/timing.h"
#include "canopen/image/view.h"
#include "canopen/protocol/sync_producer.h"
#include "canopen/wire/drive.h"
#include "canopen/wire/pdo_timing.h"
#include "canopen/wire/period.h"

/* A frame touches only the first cache line. */
struct input {
    _Alignas(WEFT_CACHE_LINE) struct receiver receiver;
    uint16_t slot;
    uint16_t number;
    uint8_t len;
    uint8_t spare_bits;   /* Of 64, above its mapping. */
    bool timed;           /* Its arrival matters to a deadline, a cycle, a report or a boot. */
    uint8_t transmission; /* The plan's, which each SYNC would otherwise have to fetch. */
    struct image *image;
    pdo_callback *on_pdo;
    void *arg;

    uint32_t cob_id; /* As on the node. With bit 31 the node does not send it as planned. */
    bool awaited;
    bool reliable; /* It came when it was last due. */
    bool reported;
    bool quiet;          /* It wakes nobody while the bus dozes, as last reviewed. */
    uint8_t cues;        /* How often since then it came last, or at the doze's `cue`. */
    uint64_t last_cycle; /* In which it last came, or 0. */
    struct image_node *node;
    const struct weft_pdo_plan *plan;
    struct weft_deadline deadline;
};

/* How long an output that no SYNC will replace may wait for the bus. */
enum { OUTPUT_LIFETIME_MS = 100 };

struct output {
    uint64_t payload;
    uint64_t set;       /* The bits that the application has committed. */
    uint64_t required;  /* All that are not dummies. */
    uint64_t settled;   /* Those whose commit for the next SYNC is known. */
    uint64_t withdrawn; /* Those of a closed view, which go out once more. */
    uint32_t id;
    uint8_t len;
    uint8_t bits; /* On the wire. */
    uint8_t kind; /* SYNCHRONOUS or EVENT_DRIVEN. */
    bool after_sync;
    bool turn; /* The next SYNC is one of its own, and it has not left for that. */
    bool unusable;
    bool claimed;     /* The configuration names it, or the application has looked it up. */
    bool lapsed;      /* Its value has become void, and no event has said so yet. */
    bool drives_axis; /* It has a controlword, or a target velocity or torque. */
    bool seized;      /* The image sets it, to stop an axis. */
    enum weft_event_code held;
    struct pdo_timing timing; /* It is pending if it has been set since it was last sent. */
    struct image_node *node;
    const struct weft_pdo_plan *plan;
    struct output *lead;   /* Which sends the frame: itself, unless its identifier is shared. */
    struct output *sharer; /* The next with that identifier, from the lead on. */
    struct weft_deadline timer; /* The end of the inhibit time, or the event timer. */
};

struct axis_stop {
    struct travel travel;
    uint32_t position;
};

struct image_node {
    struct image *image;
    const struct weft_node_plan *plan; /* NULL unless it is assigned. */
    uint8_t id;
    struct node_condition condition;
    bool running;     /* It is alive, and the master is operational. */
    bool has_run;     /* Since it booted. */
    unsigned boot;    /* Names its last boot, or is 0. Views acknowledge a restart by it. */
    unsigned run;     /* Changes whenever what was set for it becomes void. */
    int64_t lapse_ns; /* When the last of the RPDOs that it was sent has expired. */
    pdo_callback *on_pdo;
    void *arg;

    /* While the image stops its axes. */
    bool stopping;
    bool disables; /* They are to be disabled too. */
    bool stands;
    uint16_t stop_cycles;
    struct axis_stop *stops;

    /* Its slots are contiguous, and stay its own after a release. */
    struct input *inputs;
    struct output *outputs;
    unsigned input_count;
    unsigned output_count;
    unsigned first_input;
    unsigned first_output;
    uint64_t layout;     /* A hash of what lies in those slots, */
    uint32_t layout_key; /* and of where they are too. Its variables carry it. */
};

/* See doze.c. */
struct doze {
    bool stamped;      /* Inputs have the times of their frames. */
    unsigned loud;     /* Awaited inputs that are not quiet. */
    unsigned cue;      /* When so many inputs are still awaited, the next should wake the loop. */
    uint64_t reviewed; /* The cycle in which the quiet inputs were last chosen. */
    struct weft_deadline review;
    struct weft_deadline nap; /* The socket must be read by then, or it might overflow. */
};

enum { CLAIM_WORDS = 32, NAME_WORDS = 64 };

struct image {
    struct weft_core *core;
    const struct weft_master_config *config;
    struct image_owner owner;
    unsigned id;               /* Also names the first boot of each node. */
    enum weft_nmt_state state; /* The master's. */
    bool stalled;              /* A control thread has, and nobody has acknowledged that. */
    bool unsupervised;         /* A shutdown has begun. */
    bool finished;
    bool cyclic; /* Somebody needs to know when cycles end. */
    bool had_views;
    bool has_shared; /* Some outputs may have one identifier. */
    uint64_t rx_pdos;
    uint64_t tx_pdos;
    uint64_t bad_pdos;
    unsigned input_slots;
    unsigned output_slots;
    struct hook publish;
    struct hook release;
    struct hook loop_shutdown;
    struct list views;
    struct weft_deadline watchdog;
    bool stopping; /* Some node is. */
    struct weft_deadline stop_time;
    struct weft_cycle *lent_clock; /* The `clock`, meanwhile. */
    struct weft_task poke;
    atomic_bool poked;

    /* SYNC. Ticks are 0 unless this image sends it. */
    bool sends_sync;
    struct weft_cycle *clock; /* The cycle whose own clock it follows, or NULL. */
    uint64_t cycles;
    int64_t sync_ns;         /* When the last was sent or heard, */
    int64_t earlier_sync_ns; /* and the one before. */
    int64_t tick_us;
    int64_t next_us;
    struct sync_producer producer;
    struct weft_deadline sync_timer;
    struct receiver sync;

    /* The cycle between those two ticks. */
    unsigned input_bits;  /* On the wire: of all synchronous inputs, */
    unsigned output_bits; /* and of the outputs that go before a SYNC. */
    unsigned awaited;     /* Inputs that have yet to come. */
    bool unsent;          /* An output may have yet to leave. */
    bool cut_off;         /* No other commit is taken for the next SYNC. */
    int64_t lead_ns;      /* From the cut-off to the SYNC. */
    int64_t cutoff_ns;
    int64_t bit_ns;
    int64_t busy_ns;    /* When the wire should have carried the outputs that were queued, */
    int64_t carried_ns; /* and when the last of those for a SYNC. */
    struct weft_deadline cutoff;
    struct weft_deadline patience; /* For the inputs that are not reliable. */

    struct doze doze;
    struct timing timing;
    struct snapshots snapshots;
    uint64_t claims[CLAIM_WORDS]; /* A bit for each claimed output's identifier, modulo 2,048. */
    struct image_node *nodes[WEFT_MAX_NODE_ID + 1]; /* NULL until it is first assigned. */
    struct output **outputs;                        /* By slot. */
    size_t output_capacity;
    atomic_uint_least64_t names[NAME_WORDS]; /* See names.c. */
};

/* Runs over the assigned nodes. */
#define FOR_EACH_NODE(node, image)                                                                 \
    for (struct image_node *const *node##_at = (image)->nodes + 1, *(node);                        \
         node##_at <= (image)->nodes + WEFT_MAX_NODE_ID; node##_at++)                              \
        if (((node) = *node##_at) && (node)->plan)

#define FOR_EACH_VIEW_OF(view, image) LIST_EACH (view, &(image)->views, struct weft_view, link)

/* The boot that outputs must be for: the node's last, or the first that it will have. */
static inline unsigned weft__node_boot(const struct image_node *node)
{
    return node->boot ? node->boot : node->image->id;
}

/* image.c */
#define weft__image_report(image, ...)                                                             \
    weft__event_tell((image)->owner.on_event, (image)->owner.arg, __VA_ARGS__)
/* A new name for an image, a boot or a run, unlike those of any image before. 31 bits, never 0. */
unsigned weft__image_number(void);
extern atomic_uint_least64_t weft__image_numbers; /* How many have been given. */

/* layout.c. Makes room for so many slots in the image and its views. False for lack of memory. */
bool weft__image_reserve(struct image *image, unsigned inputs, unsigned outputs);

/* names.c */
void weft__names_add(const struct image_node *node);
/* False if no axis, group or node with axes on the view's bus has this name. Any thread. */
bool weft__names_may_have(struct weft_view *view, const char *name);

/* sync.c */
void weft__sync_init(struct image *image);
/* After a change of the master's state that starts or stops SYNC. */
void weft__sync_restart(struct image *image);
/* After a change of `input_bits` or `output_bits`. */
void weft__sync_replan(struct image *image);
void weft__sync_set_clock(struct image *image, struct weft_cycle *clock);
void weft__sync_follow_clock(struct image *image);
uint32_t weft__sync_period_us(const struct image *image);
uint16_t weft__sync_lifetime_ms(const struct image *image);
/* How much of a cycle the synchronous PDOs need. */
int64_t weft__sync_traffic_ns(const struct image *image);
/* Until when this cycle waits for an input that is not reliable. */
int64_t weft__sync_patience_ns(const struct image *image);

/* inputs.c. An update follows a change of the node's condition. */
void weft__inputs_init(struct image *image);
void weft__input_init(struct input *input);
void weft__inputs_update(struct image_node *node);
void weft__inputs_tell_cycles(struct image *image);
void weft__inputs_begin_cycle(struct image *image);
void weft__inputs_abandon_cycle(struct image *image);
/* Shows the inputs as they are to those who read cycles, and wakes nobody. */
void weft__inputs_publish_cycle(struct image *image);

/* doze.c */
void weft__doze_init(struct image *image);
void weft__doze_begin_cycle(struct image *image);
void weft__doze_stop_awaiting(struct input *input);
void weft__doze_end_cycle(struct image *image);
/* Wakes for every frame until the quiet inputs are next chosen, as somebody may need one now. */
void weft__doze_cancel(struct image *image);
void weft__doze_finish(struct image *image);

/* commits.c */
void weft__commits_take(struct image *image);
/* Decides the commits for the next SYNC, and sends what is left of their outputs. */
void weft__commits_cut_off(struct image *image);
/* Begins to take commits for another SYNC. */
void weft__commits_reopen(struct image *image);
void weft__commits_take_last(struct image *image);

/* outputs.c */
void weft__output_init(struct output *output);
void weft__output_claim(struct output *output);
void weft__output_hold(struct output *output, enum weft_event_code why);
/* Gives those of `bits` that nobody has set the values that the node has after its boot. */
void weft__output_fill(struct output *output, uint64_t bits);
void weft__output_withdraw(struct output *output, uint64_t mask);
void weft__outputs_update(struct image_node *node, bool restarted);
void weft__outputs_void(struct image_node *node);
void weft__outputs_send_events(struct image *image);
/* Both return whether an output has yet to leave for the next SYNC. */
bool weft__outputs_before_sync(struct image *image, bool cut_off);
bool weft__outputs_after_sync(struct image *image, uint64_t number);
/* Sends what has been committed one last time. Returns whether it takes a SYNC to act. */
bool weft__outputs_finish(struct image *image);

/* shared.c: an output joins those with its identifier when it is made, and leaves when released. */
void weft__output_join(struct output *output);
void weft__output_leave(struct output *output);
/* Whether an output before it in the chain has been given another value for the same bits. */
bool weft__output_conflicts(const struct output *output);

/* stops.c */
bool weft__output_drives_axis(const struct output *output);
/* Begins to stop, and perhaps to disable, the axes that are being sent a controlword. */
void weft__stops_begin(struct image *image, bool disables);
void weft__stops_seize(struct image_node *node, bool disables);
/* At each SYNC while the image is `stopping`. */
void weft__stops_cycle(struct image *image);
/* For a node that no longer runs. */
void weft__stops_drop(struct image_node *node);

/* views.c */
void weft__views_init(struct image *image);
/* Makes the shard look at the views soon. Any thread. */
void weft__views_poke(struct image *image);
/* Tells the views which cycle their bus owes, and how early it needs a commit. */
void weft__views_keep_step(struct image *image);
void weft__views_end_cycle(struct image *image);
void weft__views_tell_terms(const struct image_node *node);
/* Leaves the view, which the caller has entered. */
int weft__view_close_on_strand(struct image *image, void *arg);
/* The first hides the image from the view. The second waits until nobody is still using it. */
void weft__view_detach(struct weft_view *view);
void weft__view_let_go(struct weft_view *view);

/* watchdog.c. Follows the views' stalls and acknowledgements, and runs while one is supervised. */
void weft__watchdog_poke(struct image *image);

#endif
