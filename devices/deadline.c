/* A pairing heap. A postponed deadline keeps its place until it surfaces, and is sorted in then. */
#include <weft/deadline.h>

static void attach(struct weft_deadline **link, struct weft_deadline *tree)
{
    *link = tree;
    if (tree)
        tree->link = link;
}

/* Joins two trees. The result's `sibling` and `link` are left to the caller. */
static struct weft_deadline *meld(struct weft_deadline *a, struct weft_deadline *b)
{
    if (!a || !b)
        return a ? a : b;
    struct weft_deadline *parent = b->key_ns < a->key_ns ? b : a;
    struct weft_deadline *child = parent == a ? b : a;
    attach(&child->sibling, parent->child);
    attach(&parent->child, child);
    return parent;
}

/* Joins a list of siblings: in pairs from the left, then one by one from the right. */
static struct weft_deadline *meld_siblings(struct weft_deadline *first)
{
    struct weft_deadline *pairs = NULL;
    while (first) {
        struct weft_deadline *second = first->sibling;
        struct weft_deadline *rest = second ? second->sibling : NULL;
        struct weft_deadline *pair = meld(first, second);
        pair->sibling = pairs;
        pairs = pair;
        first = rest;
    }
    struct weft_deadline *tree = NULL;
    while (pairs) {
        struct weft_deadline *rest = pairs->sibling;
        tree = meld(pairs, tree);
        pairs = rest;
    }
    return tree;
}

/* Its children, none earlier than its parent, take its place as one tree. */
static void unlink_deadline(struct weft_deadline *deadline)
{
    struct weft_deadline *heir = meld_siblings(deadline->child);
    if (heir)
        attach(&heir->sibling, deadline->sibling);
    attach(deadline->link, heir ? heir : deadline->sibling);
    deadline->link = NULL;
}

static void insert(struct weft_deadlines *deadlines, struct weft_deadline *deadline)
{
    deadline->key_ns = deadline->due_ns;
    deadline->child = NULL;
    deadline->sibling = NULL;
    attach(&deadlines->root, meld(deadlines->root, deadline));
}

void weft_deadlines_set(struct weft_deadlines *deadlines, struct weft_deadline *deadline,
                        int64_t due_ns)
{
    deadline->due_ns = due_ns;
    if (deadline->link) {
        if (due_ns >= deadline->key_ns && due_ns != WEFT_NEVER)
            return;
        unlink_deadline(deadline);
    }
    if (due_ns != WEFT_NEVER)
        insert(deadlines, deadline);
}

int64_t weft_deadlines_next(struct weft_deadlines *deadlines)
{
    struct weft_deadline *first;
    while ((first = deadlines->root) && first->key_ns != first->due_ns) {
        unlink_deadline(first);
        insert(deadlines, first);
    }
    return first ? first->due_ns : WEFT_NEVER;
}

struct weft_deadline *weft_deadlines_take(struct weft_deadlines *deadlines, int64_t now_ns)
{
    if (weft_deadlines_next(deadlines) > now_ns || !deadlines->root)
        return NULL;
    struct weft_deadline *first = deadlines->root;
    unlink_deadline(first);
    return first;
}
