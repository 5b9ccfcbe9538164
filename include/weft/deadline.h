/*
 * Deadlines in order of time. The structure has no clock, no lock, and never allocates. One thread
 * at a time.
 */
#ifndef WEFT_DEADLINE_H
#define WEFT_DEADLINE_H

#include <stdbool.h>
#include <stdint.h>

#include <weft/clock.h>

WEFT_BEGIN_DECLS

/* Embedded in the caller's structure: zero it and set `on_expire`. The rest is private. */
struct weft_deadline {
    void (*on_expire)(struct weft_deadline *deadline);
    int64_t due_ns;
    int64_t key_ns; /* Its place in the heap, which may be earlier than `due_ns`. */
    struct weft_deadline *child;
    struct weft_deadline *sibling;
    struct weft_deadline **link; /* What points to it; NULL while it is not set. */
};

/* Zero is empty. It must not be moved while it holds a deadline. */
struct weft_deadlines {
    struct weft_deadline *root;
};

/* Sets or moves a deadline; WEFT_NEVER cancels it. Moving it later is one store. */
WEFT_API void weft_deadlines_set(struct weft_deadlines *deadlines, struct weft_deadline *deadline,
                                 int64_t due_ns);

/* The earliest due time, or WEFT_NEVER. */
WEFT_API int64_t weft_deadlines_next(struct weft_deadlines *deadlines);

/* Removes and returns the earliest deadline if it is due at `now_ns`, else NULL. O(log n). */
WEFT_API struct weft_deadline *weft_deadlines_take(struct weft_deadlines *deadlines,
                                                   int64_t now_ns);

static inline bool weft_deadline_is_set(const struct weft_deadline *deadline)
{
    return deadline->link != NULL;
}

WEFT_END_DECLS

#endif
