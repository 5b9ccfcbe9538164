/* Finds axes by their names, and joins them in groups. */
#include <stdio.h>

#include "canopen/image/state.h"
#include "canopen/profiles/axis.h"

/* A search of all buses of a cycle. Each bus is searched on its own strand. */
struct search {
    struct weft_cycle *cycle;
    const char *name;
    bool by_group; /* `name` is that of a group, whose axes are opened and joined. */
    bool opens;
    struct weft_error *error;
    struct weft_view *view;
    unsigned matches;
    struct weft_axis *axis; /* The first. */
};

void weft__axis_free(struct weft_axis *axis)
{
    weft_free(axis->name);
    weft_free(axis->group_name);
    weft_free(axis);
}

/* NULL for lack of memory. */
static struct axis_line *line_of(struct weft_view *view)
{
    struct weft_cycle *cycle = view->cycle;
    struct axes *axes =
        cycle->client ? WEFT_CONTAINER_OF(cycle->client, struct axes, client) : NULL;
    if (!axes) {
        if (!(axes = weft_alloc(sizeof *axes)))
            return NULL;
        *axes = (struct axes){weft__axes_client, cycle, .count = 1};
        cycle->client = &axes->client;
    }
    struct axis_line **link = &axes->lines;
    while (*link && (*link)->view != view)
        link = &(*link)->next;
    if (!*link && (*link = weft_alloc(sizeof **link)))
        **link = (struct axis_line){.axes = axes, .view = view};
    return *link;
}

static bool has_own_name(const struct image_node *node)
{
    const char *name = node->plan->config->name;
    FOR_EACH_NODE (other, node->image) {
        const char *taken = other->plan->config->name;
        if (!name || (other != node && taken && strcmp(taken, name) == 0))
            return false;
    }
    return true;
}

static char *name_of(const struct weft_view *view, const struct image_node *node, unsigned channel)
{
    char id[sizeof "255"];
    snprintf(id, sizeof id, "%u", node->id);
    char suffix[] = {node->plan->axis_count > 1 ? '.' : '\0', (char)('0' + channel), '\0'};
    bool named = has_own_name(node);
    bool alone = named && view->cycle->views == view && !view->sibling;
    struct weft_error name;
    weft_error_set(&name, "%s%s%s%s", alone ? "" : view->name, alone ? "" : ":",
                   named ? node->plan->config->name : id, suffix);
    return weft_strdup(name.message);
}

static struct weft_axis *new_axis(struct axis_line *line, const struct image_node *node,
                                  const struct weft_axis_plan *plan)
{
    const struct weft_axis_config *config = plan->config;
    struct weft_axis *axis = weft_alloc(sizeof *axis);
    if (!axis)
        return NULL;
    axis->name =
        config->name ? weft_strdup(config->name) : name_of(line->view, node, config->channel);
    axis->group_name = weft_strdup(config->group ? config->group : "");
    if (!axis->name || !axis->group_name) {
        weft__axis_free(axis);
        return NULL;
    }
    axis->line = line;
    axis->node_id = node->id;
    axis->modes = plan->modes;
    axis->mode = axis->sent_mode = plan->mode;
    axis->state = WEFT_402_UNKNOWN;
    axis->group = &axis->own_group;
    axis->own_group.first = axis;
    axis->errand.view = line->view;
    axis->errand.node_id = node->id;
    axis->errand.channel = config->channel;
    weft__axis_bind(axis, node, config);
    weft__feedback_forget(axis);
    line->unsteady++;
    return axis;
}

/* NULL for lack of memory. An axis that is open already is found again. */
static struct weft_axis *find_or_add(struct axis_line *line, const struct image_node *node,
                                     const struct weft_axis_plan *plan)
{
    FOR_EACH_AXIS (axis, line) {
        if (axis->node_id == node->id && axis->config.channel == plan->config->channel &&
            axis->outputs[OUT_CONTROL].layout == node->layout_key)
            return axis;
    }
    struct weft_axis **members =
        weft_grow(line->members, &line->capacity, line->count + 1, sizeof(struct weft_axis *));
    if (!members)
        return NULL;
    line->members = members;
    members[line->count] = new_axis(line, node, plan);
    return members[line->count] ? members[line->count++] : NULL;
}

/* The other axes of the node are opened too, since they may share its RPDOs. */
static struct weft_axis *open_axis(struct weft_view *view, const struct image_node *node,
                                   const struct weft_axis_plan *plan)
{
    struct axis_line *line = line_of(view);
    for (size_t i = 0; i < node->plan->axis_count; i++) {
        if (!line || !find_or_add(line, node, &node->plan->axes[i]))
            return NULL;
    }
    return find_or_add(line, node, plan);
}

static int join(struct weft_axis *axis, struct weft_axis *other, struct weft_error *error)
{
    struct weft_group *group = axis->group;
    if (group == other->group)
        return 0;
    if (axis->phase != AXIS_OFF || other->phase != AXIS_OFF)
        return WEFT_FAIL(error, -EBUSY, "disable axis %s before it joins a group",
                         axis->phase != AXIS_OFF ? axis->name : other->name);
    struct weft_axis **link = &group->first;
    while (*link)
        link = &(*link)->mate;
    for (*link = other->group->first; *link; link = &(*link)->mate)
        (*link)->group = group;
    group->pace.known = false;
    return 0;
}

static int search_on_strand(struct image *image, void *arg)
{
    struct search *search = arg;
    FOR_EACH_NODE (node, image) {
        for (size_t i = 0; i < node->plan->axis_count; i++) {
            const struct weft_axis_plan *plan = &node->plan->axes[i];
            const char *group = plan->config->group;
            if (search->by_group ? !group || strcmp(group, search->name) != 0
                                 : !weft_axis_matches(search->name, search->view->name,
                                                      node->plan->config, plan->config))
                continue;
            search->matches++;
            struct weft_axis *axis = search->opens ? open_axis(search->view, node, plan) : NULL;
            if (search->opens && !axis)
                return WEFT_NO_MEMORY(search->error);
            search->axis = search->axis ? search->axis : axis;
            int status = axis ? join(search->axis, axis, search->error) : 0;
            if (status < 0)
                return status;
        }
    }
    return 0;
}

static int run_search(struct search *search)
{
    const char *colon = search->by_group ? NULL : strrchr(search->name, ':');
    int status = 0;
    search->matches = 0;
    for (struct weft_view *view = search->cycle->views; view && !status; view = view->sibling) {
        if (colon && strncmp(view->name, search->name, (size_t)(colon - search->name)) != 0)
            continue;
        if (!weft__names_may_have(view, search->name))
            continue;
        search->view = view;
        status = weft__view_call(view, search_on_strand, search);
        status = status == -ENOENT ? 0 : status; /* Its bus has been removed. */
    }
    return status == -EDEADLK
               ? WEFT_FAIL(search->error, status, "an axis cannot be opened from another strand")
               : status;
}

static int open_group(struct weft_cycle *cycle, const char *name, struct weft_axis **first,
                      struct weft_error *error)
{
    struct search search = {cycle, name, .by_group = true, .opens = true, .error = error};
    int status = run_search(&search);
    *first = search.axis;
    return status;
}

int weft_axis_open(struct weft_cycle *cycle, const char *name, struct weft_axis **axis,
                   struct weft_error *error)
{
    *axis = NULL;
    struct search search = {cycle, name, .error = error};
    int status = run_search(&search);
    if (status == 0 && search.matches > 1)
        return WEFT_FAIL(error, -EINVAL, "'%s' fits %u axes; name one as BUS:NODE[.CHANNEL]", name,
                         search.matches);
    search.opens = true;
    if (status || (status = run_search(&search)))
        return status;
    if (!search.axis)
        return WEFT_FAIL(error, -ENOENT,
                         "there is no axis '%s'; a node becomes one by the key `axis`", name);
    struct weft_axis *first;
    if (*search.axis->group_name)
        status = open_group(cycle, search.axis->group_name, &first, error);
    *axis = status ? NULL : search.axis;
    return status;
}

int weft_group_open(struct weft_cycle *cycle, const char *const *names, size_t count,
                    struct weft_group **group, struct weft_error *error)
{
    *group = NULL;
    if (count == 0)
        return WEFT_FAIL(error, -EINVAL, "a group needs at least one axis");
    struct weft_axis *first = NULL;
    for (size_t i = 0; i < count; i++) {
        struct weft_axis *axis;
        int status = open_group(cycle, names[i], &axis, error);
        if (status == 0 && !axis)
            status = weft_axis_open(cycle, names[i], &axis, error);
        first = first ? first : axis;
        if (status || (status = join(first, axis, error)))
            return status;
    }
    *group = &first->own_group;
    return 0;
}
