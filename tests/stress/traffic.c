/* Traffic within capacity and beyond it, with every frame accounted for. */
#include <stdio.h>

#include "stress/scenarios.h"
#include "support/check.h"
#include "support/works.h"

enum { FLOODED_BUSES = 2, MIN_FLOOD = 10000 };

/* Nothing was lost or repeated, and no node was booted again. A boot of all may exceed capacity. */
static void check_undisturbed(const struct tally *now, const struct tally *before)
{
    if (now->lost[RX_DROPPED] != before->lost[RX_DROPPED])
        fputs("the kernel's queue was full: run \"sysctl net.core.netdev_max_backlog=65536\"\n",
              stderr);
    CHECK(now->delivered > before->delivered);
    CHECK(now->repeated == 0 && now->overtaken_inputs == 0 && now->overtaken_outputs == 0);
    CHECK(now->missing == before->missing && now->all_lost == before->all_lost);
    CHECK(now->lost_heartbeats == before->lost_heartbeats && now->boots == before->boots);
    CHECK(now->stalls == before->stalls);
}

/* A lost SYNC costs each node one number, and a lost PDO costs one node one. */
static void check_gaps_are_counted(const struct farm *farm, unsigned bus)
{
    struct tally tally = ledger_tally(farm, bus, 1);
    CHECK(tally.repeated == 0 && tally.overtaken_inputs == 0 && tally.overtaken_outputs == 0);
    CHECK(tally.missing == 0 || tally.all_lost > 0);
}

/* For longer than any heartbeat may stay away. */
static void flood(const struct farm *farm)
{
    pid_t floods[FLOODED_BUSES];
    for (unsigned bus = 0; bus < FLOODED_BUSES; bus++)
        floods[bus] = farm_flood(bus, "7FF");
    for (unsigned bus = 0; bus < FLOODED_BUSES; bus++) {
        for (unsigned long long before = ledger_carried(bus);
             ledger_carried(bus) < before + MIN_FLOOD;)
            works_pause_ms(100);
    }
    works_pause_ms(farm->options.timeout_ms + farm->options.seconds * 500LL);
    for (unsigned bus = 0; bus < FLOODED_BUSES; bus++)
        farm_end_process(floods[bus]);
}

void run_many(struct farm_options options)
{
    options.pin_masters = true;
    struct farm *farm = farm_open(&options);
    struct tally booted = ledger_tally(farm, 0, options.buses);
    works_pause_ms(options.seconds * 500LL);
    farm_await_traffic(farm);
    struct tally calm = ledger_tally(farm, 0, options.buses);
    ledger_print("within capacity", &calm);
    check_undisturbed(&calm, &booted);

    unsigned others = options.buses - FLOODED_BUSES;
    struct tally before = ledger_tally(farm, FLOODED_BUSES, others);
    flood(farm);
    farm_await_traffic(farm);
    struct tally flooded = ledger_tally(farm, 0, FLOODED_BUSES);
    struct tally after = ledger_tally(farm, FLOODED_BUSES, others);
    ledger_print("the flooded buses", &flooded);
    ledger_print("the other buses", &after);
    check_undisturbed(&after, &before);
    for (unsigned bus = 0; bus < FLOODED_BUSES; bus++)
        check_gaps_are_counted(farm, bus);
    ledger_balance(farm);
    farm_close(farm);
}

enum { OVERLOAD = 10, EMERGENCY_US = 2000, MIN_HANDLED = 500, MAX_GROWTH_KIB = 256 };

/* Emergencies arrive on bus 0 far faster than the application takes them. */
void run_overload(struct farm_options options)
{
    options.pin_masters = true;
    options.emergency_us = EMERGENCY_US;
    struct farm *farm = farm_open(&options);
    struct farm_process *masters = &farm->processes[FARM_MASTERS];
    struct tally before = ledger_tally(farm, 1, options.buses - 1);
    long long heap_bytes = heap_mark(&masters->heap);
    unsigned long long offered = ledger_carried(0);

    pid_t storm = farm_flood(0, "082");
    while (farm->buses[0].emergencies < MIN_HANDLED)
        works_pause_ms(100);
    works_pause_ms(options.timeout_ms + options.seconds * 1000LL);
    farm_end_process(storm);
    offered = ledger_carried(0) - offered;
    unsigned long long handled = farm->buses[0].emergencies;
    farm_await_traffic(farm);

    long long growth_kib = (masters->heap.peak_bytes - heap_bytes) / 1024;
    struct tally overloaded = ledger_tally(farm, 0, 1);
    struct tally after = ledger_tally(farm, 1, options.buses - 1);
    printf("%llu frames came while %llu were handled; the heap grew by at most %lld KiB\n", offered,
           handled, growth_kib);
    ledger_print("the overloaded bus", &overloaded);
    ledger_print("the other buses", &after);
    CHECK(offered >= OVERLOAD * handled && overloaded.lost[RX_OVERFLOW] > 0);
    CHECK(growth_kib <= MAX_GROWTH_KIB);
    check_undisturbed(&after, &before);
    check_gaps_are_counted(farm, 0);
    ledger_balance(farm);
    farm_close(farm);
}
