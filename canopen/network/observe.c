/* Following a network from outside, while buses are added to it and removed. */
#include <errno.h>

#include "canopen/network/lines.h"

int weft_network_listen(struct weft_network *network,
                        void (*on_event)(void *arg, const struct weft_event *event), void *arg)
{
    if (weft__network_is_foreign(network))
        return -ECHILD;
    pthread_mutex_lock(&network->changing);
    int status = on_event && network->listener.on_event ? -EBUSY : 0;
    if (status == 0)
        network->listener = (struct listener){on_event, arg};
    for (struct line *line = network->lines; line && status == 0; line = line->next)
        weft__master_listen(line->master, network->listener);
    pthread_mutex_unlock(&network->changing);
    return status;
}

int weft_network_hold(struct weft_network *network, int (*fn)(void *arg), void *arg)
{
    if (weft__network_is_foreign(network))
        return -ECHILD;
    pthread_mutex_lock(&network->changing);
    int status = fn(arg);
    pthread_mutex_unlock(&network->changing);
    return status;
}

const char *weft_network_bus_name(struct weft_network *network, size_t number)
{
    if (weft__network_is_foreign(network))
        return NULL;
    pthread_mutex_lock(&network->lock);
    const struct line *line = network->lines;
    for (; line && number > 0; number--)
        line = line->next;
    const char *name = line ? line->name : NULL;
    pthread_mutex_unlock(&network->lock);
    return name;
}
