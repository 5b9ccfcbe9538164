/*
 * The inputs of one bus, written by its shard and read by any thread. The shard writes each batch
 * into the copy that is not published and then publishes it, so a reader never waits for a writer
 * that was preempted. It only starts over if the writer comes round to its copy again.
 */
#ifndef WEFT_CANOPEN_IMAGE_SNAPSHOT_H
#define WEFT_CANOPEN_IMAGE_SNAPSHOT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include <weft/alloc.h>
#include <weft/view.h>

/* A PDO is kept as it came; a variable is a shift and a mask away. */
struct input_cell {
    atomic_uint_least64_t payload;
    atomic_int_least64_t stamp_ns; /* Of its frame or the batch that brought it, or 0. */
};

/* A node's word is layout << 32 | boot << 1 | alive. */
enum { NODE_ALIVE = 1, NODE_BOOT_SHIFT = 1, NODE_LAYOUT_SHIFT = 32 };

/* Every value is atomic, since a reader may copy it while it is written and then discard it. */
struct snapshot {
    _Alignas(WEFT_CACHE_LINE) atomic_int_least64_t stamp_ns; /* Rises with every batch. */
    atomic_int_least64_t tick_us; /* In the edition of cycles: that of its SYNC. */
    atomic_uint input_count;
    atomic_uint nodes_version;
    struct input_cell *inputs; /* Both are released when they grow, `capacity` last. */
    unsigned capacity;
    atomic_uint_least64_t nodes[WEFT_MAX_NODE_ID + 1];
};

/* Version N is in `copies[N % 2]`. */
struct edition {
    _Alignas(WEFT_CACHE_LINE) atomic_uint begun;
    atomic_uint published;
    struct snapshot copies[2];
};

/* The cells of all copies. A reader may still be in an older block, so that is kept. */
struct input_block {
    struct input_block *older;
    _Alignas(WEFT_CACHE_LINE) struct input_cell cells[];
};

struct snapshots {
    struct snapshot *draft; /* NULL between batches. */
    struct input_block *block;
    int64_t stamp_ns;
    uint64_t dirty; /* A bit for each IMAGE_CHUNK inputs that the last batch wrote. */
    struct edition latest;
    struct edition cycles;
};

enum { IMAGE_CHUNK = WEFT_MAX_PDOS / 64 };

#define RELAXED_LOAD(object) atomic_load_explicit(&(object), memory_order_relaxed)
#define RELAXED_STORE(object, value) atomic_store_explicit(&(object), value, memory_order_relaxed)

/* A table of slots has whole chunks, and at least doubles when it grows. */
static inline unsigned weft__capacity_for(unsigned needed, unsigned capacity)
{
    if (needed <= capacity)
        return capacity;
    needed = needed > 2 * capacity ? needed : 2 * capacity;
    return needed < WEFT_MAX_PDOS ? (needed + IMAGE_CHUNK - 1) / IMAGE_CHUNK * IMAGE_CHUNK
                                  : WEFT_MAX_PDOS;
}

/* For the shard. The first is false for lack of memory. */
bool weft__snapshots_reserve(struct snapshots *all, unsigned inputs);
void weft__snapshots_release(struct snapshots *all);
void weft__snapshot_begin(struct snapshots *all, int64_t now_ns);
void weft__snapshot_set_node(struct snapshots *all, uint8_t node_id, uint64_t word);
void weft__snapshot_clear_input(struct snapshots *all, unsigned slot);
void weft__snapshot_publish(struct snapshots *all);

/* Publishes the inputs as they are now as the cycle of that SYNC. */
void weft__snapshot_end_cycle(struct snapshots *all, int64_t tick_us);

/* Gives the next inputs of the draft a later stamp. Stamps never fall, so it returns the one used.
 */
static inline int64_t weft__snapshot_advance(struct snapshots *all, int64_t stamp_ns)
{
    if (stamp_ns > all->stamp_ns) {
        all->stamp_ns = stamp_ns;
        RELAXED_STORE(all->draft->stamp_ns, stamp_ns);
    }
    return all->stamp_ns;
}

/* For the shard: the inputs as they are now. */
static inline const struct snapshot *weft__snapshot_newest(const struct snapshots *all)
{
    return all->draft ? all->draft : &all->latest.copies[all->latest.published % 2];
}

static inline void weft__snapshot_set_input(struct snapshots *all, unsigned slot, uint64_t payload)
{
    struct input_cell *cell = &all->draft->inputs[slot];
    int64_t stamp_ns = all->stamp_ns;
    all->dirty |= UINT64_C(1) << slot / IMAGE_CHUNK;
    RELAXED_STORE(cell->payload, payload);
    RELAXED_STORE(cell->stamp_ns, stamp_ns);
}

/*
 * For readers. Copies the last version up to `tick_us`; if that is gone, the newest and false.
 * Inputs beyond the capacity of `to` are left out.
 */
bool weft__edition_read(const struct edition *edition, int64_t tick_us, struct snapshot *to);

/* For a reader's copy whose image has gone: no node is alive, and the next read renews them all. */
void weft__snapshot_disown(struct snapshot *snapshot);

#endif
