/* A depth-first search over snapshots, which skips the states that it has seen. */
#undef _FORTIFY_SOURCE /* It forbids a jump from one stack to another. */
#include "model/explorer.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include "exec/scheduler.h"
#include "model/kernel.h"
#include "support/check.h"

enum {
    HEAP_SIZE = 8192,
    STACK_SIZE = 65536,
    LIVE_STACK_SIZE = 4096,
    DEAD_STACK_SIZE = 2048,
    BUFFER_SIZE = 8,
    MOST_STEPS = 2000,
    SEEN_SIZE = 1 << 22,
    MOVES = 2 * MODEL_ACTORS, /* An actor runs, or its oldest buffered store lands. */
};

struct actor {
    jmp_buf registers;
    char *stack_top;
    struct weft__here here;
    bool (*ready)(const void *arg);
    const void *ready_arg;
    bool ended;
    uint64_t hash; /* Of its registers and stack. */
    unsigned buffered;
    struct store {
        volatile void *address;
        size_t size;
        uint64_t value;
    } buffer[BUFFER_SIZE];
};

/* What a move changed, to undo it. */
struct step {
    unsigned move;
    struct actor actor;
    char heap[HEAP_SIZE];
    char stack[LIVE_STACK_SIZE];
};

static const struct scenario *scenario;
static _Alignas(WEFT_CACHE_LINE) uint64_t heap[HEAP_SIZE / sizeof(uint64_t)];
static size_t heap_used;
static struct actor actors[MODEL_ACTORS];
static _Alignas(WEFT_CACHE_LINE) char stacks[MODEL_ACTORS][STACK_SIZE];
static struct actor *current;
static unsigned self;
static jmp_buf explorer;
static struct step path[MOST_STEPS];
static size_t depth;
static uint64_t *seen;
static size_t states;

/* Who has touched each address. The search is repeated until it finds no new contention. */
static struct use {
    unsigned char users;
    bool written;
    bool contended;
} uses[HEAP_SIZE];
static bool found_contention;

void model_violated(const char *file, int line, const char *condition)
{
    printf("%s: violated: %s (%s:%d)\nschedule (a letter is a buffered store landing): ",
           scenario->name, condition, file, line);
    for (size_t i = 0; i < depth; i++)
        putchar((int)(path[i].move / 2 + (path[i].move % 2 ? 'a' : '0')));
    putchar('\n');
    exit(1);
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9E3779B97F4A7C15);
    return (hash ^ hash >> 29) + 1;
}

static uint64_t hash_words(const void *words, size_t size)
{
    uint64_t hash = size;
    for (size_t at = 0; at < size; at += sizeof hash) {
        uint64_t word;
        memcpy(&word, (const char *)words + at, sizeof word);
        if (word)
            hash += mix(mix(0, at + 1), word);
    }
    return hash;
}

unsigned model_self(void)
{
    return self;
}

bool model_has_ended(unsigned actor)
{
    return actors[actor].ended;
}

/* An address below the whole of the caller's frame. */
__attribute__((noinline)) static char *below_caller(void)
{
    return __builtin_frame_address(0);
}

void model_await(bool (*ready)(const void *arg), const void *arg)
{
    if (!current)
        return;
    current->ready = ready;
    current->ready_arg = arg;
    current->stack_top = below_caller();
    if (!_setjmp(current->registers))
        _longjmp(explorer, 1);
}

static struct use *use_of(const volatile void *address)
{
    size_t offset = (uintptr_t)address - (uintptr_t)heap;
    return current && offset < heap_used ? &uses[offset] : NULL;
}

void model_access(const volatile void *address, bool writes)
{
    struct use *use = use_of(address);
    if (!use)
        return;
    use->users |= (unsigned char)(1U << self);
    use->written |= writes;
    if (!use->contended && use->written && use->users != 1U << self)
        use->contended = found_contention = true;
    if (use->contended)
        model_await(NULL, NULL);
}

uint64_t model_load(const volatile void *address, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, (const void *)address, size);
    for (unsigned i = 0; current && i < current->buffered; i++)
        if (current->buffer[i].address == address)
            value = current->buffer[i].value;
    return value;
}

static void land_oldest_store(struct actor *actor)
{
    memcpy((void *)actor->buffer->address, &actor->buffer->value, actor->buffer->size);
    memmove(actor->buffer, actor->buffer + 1, --actor->buffered * sizeof *actor->buffer);
}

void model_store(volatile void *address, size_t size, uint64_t value, bool buffered)
{
    struct use *use = use_of(address);
    if (buffered && use && use->contended) {
        CHECK(current->buffered < BUFFER_SIZE);
        current->buffer[current->buffered++] = (struct store){address, size, value};
    } else {
        memcpy((void *)address, &value, size);
    }
}

static bool is_drained(const void *actor)
{
    return !((const struct actor *)actor)->buffered;
}

void model_fence(void)
{
    if (current && current->buffered)
        model_await(is_drained, current);
}

static void actor_main(void)
{
    model_await(NULL, NULL);
    scenario->actors[self]();
    current->ended = true;
    model_await(NULL, NULL);
}

static void start_actor(void)
{
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stacks[self], .ss_size = STACK_SIZE};
    makecontext(&context, actor_main, 0);
    current = &actors[self];
    if (!_setjmp(explorer))
        setcontext(&context);
    current = NULL;
}

static size_t live_stack_size(void)
{
    return (size_t)(stacks[self] + STACK_SIZE - actors[self].stack_top);
}

static void run_actor(void)
{
    current = &actors[self];
    weft__here = current->here;
    memset(current->stack_top - DEAD_STACK_SIZE, 0, DEAD_STACK_SIZE); /* Litter splits states. */
    if (!_setjmp(explorer))
        _longjmp(current->registers, 1);
    current->here = weft__here;
    current->hash = mix(hash_words(current->registers, sizeof current->registers),
                        hash_words(current->stack_top, live_stack_size()));
    current = NULL;
}

static bool is_possible(unsigned move)
{
    self = move / 2;
    const struct actor *actor = &actors[self];
    if (move % 2)
        return actor->buffered;
    return !actor->ended && (!actor->ready || actor->ready(actor->ready_arg));
}

static void make_move(unsigned move)
{
    self = move / 2;
    EXPECT(depth < MOST_STEPS); /* Otherwise the actors can go on for ever. */
    CHECK(live_stack_size() <= LIVE_STACK_SIZE);
    struct step *step = &path[depth++];
    step->move = move;
    step->actor = actors[self];
    memcpy(step->heap, heap, heap_used);
    memcpy(step->stack, actors[self].stack_top, live_stack_size());
    if (move % 2)
        land_oldest_store(&actors[self]);
    else
        run_actor();
}

static unsigned undo_move(void)
{
    const struct step *step = &path[--depth];
    self = step->move / 2;
    actors[self] = step->actor;
    memcpy(heap, step->heap, heap_used);
    memcpy(actors[self].stack_top, step->stack, live_stack_size());
    return step->move;
}

static bool is_new_state(void)
{
    uint64_t hash = hash_words(heap, heap_used);
    for (const struct actor *actor = actors; actor < actors + MODEL_ACTORS; actor++) {
        hash = mix(hash, actor->ended ? 0 : actor->hash);
        for (unsigned i = 0; i < actor->buffered; i++)
            hash = mix(mix(hash, (uintptr_t)actor->buffer[i].address), actor->buffer[i].value);
    }
    size_t at = hash % SEEN_SIZE;
    for (; seen[at]; at = (at + 1) % SEEN_SIZE)
        if (seen[at] == hash)
            return false;
    seen[at] = hash;
    CHECK(++states < SEEN_SIZE / 8 * 7);
    return true;
}

static void search(void)
{
    seen = calloc(SEEN_SIZE, sizeof *seen);
    CHECK(seen);
    states = 0;
    found_contention = false;
    for (unsigned first = 0;;) {
        unsigned move = found_contention ? MOVES : first;
        while (move < MOVES && !is_possible(move))
            move++;
        if (move < MOVES) {
            make_move(move);
            first = is_new_state() ? 0 : MOVES;
            continue;
        }
        if (!first && !found_contention)
            scenario->verify();
        if (!depth)
            break;
        first = undo_move() + 1;
    }
    free(seen);
}

static void *allocate(size_t alignment, size_t size)
{
    size_t start = (heap_used + alignment - 1) / alignment * alignment;
    heap_used = start + size;
    CHECK(!current && heap_used <= HEAP_SIZE);
    return (char *)heap + start;
}

static void release(void *memory)
{
    (void)memory;
}

static void explore(void)
{
    memset(heap, 0, sizeof heap);
    memset(uses, 0, sizeof uses);
    heap_used = 0;
    weft__here = (struct weft__here){0};
    kernel_boot();
    scenario->prepare();
    for (self = 0; self < MODEL_ACTORS; self++) {
        actors[self] = (struct actor){.ended = !scenario->actors[self]};
        if (!actors[self].ended)
            start_actor();
    }
    do {
        search();
    } while (found_contention);
    printf("%s: %zu states\n", scenario->name, states);
}

int model_main(const struct scenario *scenarios, size_t count, int argc, char **argv)
{
    weft_set_allocator(allocate, release);
    for (scenario = scenarios; scenario < scenarios + count; scenario++)
        if (argc < 2 || strcmp(argv[1], scenario->name) == 0)
            explore();
    CHECK(states);
    return 0;
}
