#include "canopen/master/solo.h"

enum { DEFAULT_TIMEOUT_MS = 1000 };

/* An NMT command claims the time of this many frames, which keeps two of them over 1 ms apart. */
enum { COMMAND_FRAMES = 8 };

void weft__solo_send_command(struct boot *boot)
{
    struct solo *solo = WEFT_CONTAINER_OF(boot, struct solo, boot);
    if (!boot->command || !weft__budget_claim(boot->core, &solo->turn, COMMAND_FRAMES, true))
        return;
    solo->commanded = true;
    weft_nmt_send(boot->core, boot->command, boot->plan->config->id);
    weft__boot_commanded(boot);
}

static void on_turn(struct claim *claim)
{
    weft__solo_send_command(&WEFT_CONTAINER_OF(claim, struct solo, turn)->boot);
}

static void on_news(struct monitor *monitor, enum monitor_news news)
{
    struct solo *solo = WEFT_CONTAINER_OF(monitor, struct solo, monitor);
    if (news == MONITOR_BOOT_UP)
        solo->on_boot_up(&solo->boot);
}

int weft__solo_open(struct solo *solo, struct weft_error *error)
{
    struct boot *boot = &solo->boot;
    if (!boot->timeout_ms)
        boot->timeout_ms = DEFAULT_TIMEOUT_MS;
    solo->turn.resume = on_turn;
    solo->monitor.tell = on_news;
    struct weft_sdo_options client = {.node_id = boot->plan->config->id,
                                      .timeout_ms = boot->timeout_ms};
    return weft_sdo_open(boot->core, &client, &boot->sdo, error);
}

void weft__solo_start(struct solo *solo)
{
    uint8_t id = solo->boot.plan->config->id;
    weft__monitor_start(&solo->monitor, solo->boot.core, id, 0, 0);
    weft__core_listen(solo->boot.core, &solo->requests, WEFT_COB_SDO_REQUEST + id);
    weft__boot_run(&solo->boot);
}

void weft__solo_stop(struct solo *solo)
{
    weft__boot_cancel(&solo->boot);
    weft__monitor_stop(&solo->monitor);
    weft__core_unlisten(solo->boot.core, &solo->requests);
    weft__budget_release(solo->boot.core, &solo->turn);
}
