/* The nodes of the workload `machine`, and what is measured there. */
#include <endian.h>
#include <linux/can.h>
#include <linux/can/raw.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "machine.h"

enum {
    FRAME_NS = 125 * (1000000000 / MACHINE_BIT_RATE),
    WARM_UP_CYCLES = 36,
    LEAST_CYCLES = 8,
    HEARTBEAT_CYCLES = 4, /* One node's comes in so many: each once a second at a 10 ms cycle. */
    EMCY_CYCLES = 8,      /* One bus has an EMCY in so many. */
    OPERATIONAL = 5,
    MAX_SAMPLES = 1 << 14,
};

static struct {
    _Atomic int64_t last_input_ns; /* Just before it was sent. 0 once that has been noted. */
    _Atomic int64_t emcy_ns;
    _Atomic uint64_t cycles; /* Of all buses together. */
} * shared;

static struct wire {
    int syncs; /* Also sends. */
    int outputs;
    uint16_t applied[MACHINE_NODES]; /* The cycle whose input each node last got back. */
} * wires;
static unsigned wire_count;
static int news[2]; /* A byte when the measurement begins, and one when it ends. */

static struct samples {
    int64_t values[MAX_SAMPLES];
    atomic_size_t count;
} ends, emcys, loop_wake_ups;
static atomic_bool measuring;

int open_machine_socket(const struct job *job, unsigned bus)
{
    char name[32];
    snprintf(name, sizeof name, "%s%u", job->interfaces, bus);
    return open_can_socket(name);
}

static int open_filtered(const struct job *job, unsigned bus, canid_t id, canid_t mask)
{
    int fd = open_machine_socket(job, bus);
    struct can_filter filter = {id, mask};
    REQUIRE_SYSTEM(setsockopt(fd, SOL_CAN_RAW, CAN_RAW_FILTER, &filter, sizeof filter));
    return fd;
}

static uint64_t input_of(unsigned node, uint16_t cycle)
{
    return pdo_payload((uint64_t)cycle * MACHINE_NODES + node) << VALUE_BITS | cycle;
}

static void put(const struct wire *wire, canid_t id, uint8_t len, uint64_t payload)
{
    struct can_frame frame = {.can_id = id, .can_dlc = len};
    payload = htole64(payload);
    memcpy(frame.data, &payload, len);
    REQUIRE_SYSTEM((int)write(wire->syncs, &frame, sizeof frame));
}

/* Returns how many outputs brought a node a newer input of its own. */
static unsigned take_outputs(struct wire *wire)
{
    unsigned count = 0;
    for (struct can_frame frame; recv(wire->outputs, &frame, sizeof frame, MSG_DONTWAIT) > 0;) {
        unsigned node = frame.can_id - RPDO_ID - 1;
        uint64_t payload;
        memcpy(&payload, frame.data, sizeof payload);
        payload = le64toh(payload);
        REQUIRE(node < MACHINE_NODES && (!payload || payload == input_of(node, (uint16_t)payload)));
        count += (uint16_t)payload != wire->applied[node];
        wire->applied[node] = (uint16_t)payload;
    }
    return count;
}

static void await_syncs(void)
{
    for (const struct wire *wire = wires; wire < wires + wire_count; wire++) {
        struct can_frame frame;
        for (int flags = 0; recv(wire->syncs, &frame, sizeof frame, flags) > 0;)
            flags = MSG_DONTWAIT;
    }
}

/* What comes between two inputs. At first all nodes show at once that they are there. */
static void send_others(unsigned node, unsigned cycle)
{
    bool beats = cycle == 1 || (cycle % HEARTBEAT_CYCLES == 0 &&
                                cycle / HEARTBEAT_CYCLES % MACHINE_NODES == node);
    for (unsigned bus = 0; beats && bus < wire_count; bus++)
        put(&wires[bus], HEARTBEAT_ID + 1 + node, 1, OPERATIONAL);
    if (cycle % EMCY_CYCLES != 1 || node != MACHINE_NODES / 2)
        return;
    sleep_until(weft_now_ns() + FRAME_NS);
    shared->emcy_ns = weft_now_ns();
    put(&wires[cycle / EMCY_CYCLES % wire_count], EMCY_ID + 1 + node, CAN_MAX_DLEN,
        0x1FF00U + cycle % 0x100);
    sleep_until(weft_now_ns() + FRAME_NS);
}

static void send_inputs(unsigned cycle)
{
    for (unsigned node = 0; node < MACHINE_NODES; node++) {
        int64_t next_ns = weft_now_ns() + FRAME_NS;
        send_others(node, cycle);
        sleep_until(next_ns);
        for (unsigned bus = 0; bus < wire_count; bus++) {
            if (node == MACHINE_NODES - 1 && bus == wire_count - 1)
                shared->last_input_ns = weft_now_ns();
            put(&wires[bus], TPDO_ID + 1 + node, CAN_MAX_DLEN, input_of(node, (uint16_t)cycle));
        }
    }
}

static _Noreturn void play_nodes(const struct job *job)
{
    uint64_t per_cycle = (uint64_t)MACHINE_NODES * wire_count;
    uint64_t cycles = (uint64_t)(job->duration_ns / WEFT_US / MACHINE_PERIOD_US);
    uint64_t wanted = per_cycle * (cycles > LEAST_CYCLES ? cycles : LEAST_CYCLES);
    uint64_t outputs = 0;
    prctl(PR_SET_TIMERSLACK, 1);
    for (unsigned cycle = 1; cycle <= WARM_UP_CYCLES || outputs < wanted; cycle++) {
        await_syncs();
        if (cycle == WARM_UP_CYCLES)
            REQUIRE(write(news[1], "", 1) == 1);
        send_inputs(cycle);
        sleep_until(weft_now_ns() + MACHINE_PERIOD_US * WEFT_US / 3);
        unsigned taken = 0;
        for (unsigned bus = 0; bus < wire_count; bus++)
            taken += take_outputs(&wires[bus]);
        outputs += cycle >= WARM_UP_CYCLES ? taken : 0;
        shared->cycles += cycle >= WARM_UP_CYCLES ? wire_count : 0;
    }
    await_syncs();
    REQUIRE(write(news[1], "", 1) == 1);
    _exit(0);
}

void open_machine(const struct job *job)
{
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(shared != MAP_FAILED);
    wire_count = job->buses;
    wires = allocate(wire_count, sizeof *wires);
    for (unsigned bus = 0; bus < wire_count; bus++) {
        wires[bus].syncs = open_filtered(job, bus, SYNC_ID, CAN_SFF_MASK);
        wires[bus].outputs = open_filtered(job, bus, RPDO_ID, CAN_SFF_MASK & ~0x7FU);
    }
    REQUIRE_SYSTEM(pipe(news));
    if (REQUIRE_SYSTEM(fork()) == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        play_nodes(job);
    }
    close(news[1]);
}

static void note(struct samples *samples, int64_t value)
{
    if (!measuring || samples->count == MAX_SAMPLES)
        return;
    samples->values[samples->count] = value;
    samples->count++;
}

static void note_since(struct samples *samples, _Atomic int64_t *sent_ns)
{
    int64_t since_ns = atomic_exchange(sent_ns, 0);
    if (since_ns)
        note(samples, weft_now_ns() - since_ns);
}

void note_loop_wake_ups(uint64_t count)
{
    note(&loop_wake_ups, (int64_t)count);
}

void note_cycle_end(void)
{
    note_since(&ends, &shared->last_input_ns);
}

void note_emcy(void)
{
    note_since(&emcys, &shared->emcy_ns);
}

/* Returns how often the threads of this process have gone to sleep so far. */
static long await_news(void)
{
    struct rusage usage;
    if (read(news[0], &(char){0}, 1) != 1)
        fail("the nodes have given up");
    REQUIRE_SYSTEM(getrusage(RUSAGE_SELF, &usage));
    return usage.ru_nvcsw;
}

void measure_machine(struct result *result, void *(*serve)(void *))
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, serve, NULL) == 0 && pthread_detach(thread) == 0);
    long sleeps = -await_news();
    measuring = true;
    start_timing(result);
    sleeps += await_news();
    stop_timing(result);
    measuring = false;
    result->ops = shared->cycles;
    result->notes[WAKE_UPS] = (double)sleeps / (double)result->ops;
    REQUIRE(ends.count > 0 && emcys.count > 0);
    if (loop_wake_ups.count > 0) { /* The median cycle has no heartbeat and no EMCY. */
        note_latencies(result, loop_wake_ups.values, loop_wake_ups.count);
        result->notes[LOOP_WAKE_UPS] = (double)result->p50_ns / wire_count;
    }
    note_latencies(result, emcys.values, emcys.count);
    result->notes[EMCY_US] = (double)result->p50_ns / WEFT_US;
    note_latencies(result, ends.values, ends.count);
}
