/*
 * Runs real code under every interleaving of a few actors.
 *
 * The code is compiled with -fsanitize=thread but linked to hooks.c, so each of its memory accesses
 * arrives here. An access to memory that actors contend for is a point where another may run. As on
 * x86, an atomic store that is not sequentially consistent can stay in its actor's store buffer for
 * any time. Reorderings beyond that are ThreadSanitizer's to find, in the stress programs.
 */
#ifndef TESTS_MODEL_EXPLORER_H
#define TESTS_MODEL_EXPLORER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MODEL_ACTORS = 4 };

/* Ends the program with status 1 and the schedule that led here. */
#define EXPECT(condition) ((condition) ? (void)0 : model_violated(__FILE__, __LINE__, #condition))

_Noreturn void model_violated(const char *file, int line, const char *condition);

/* All that actors share must come from weft_alloc(), in `prepare`. */
struct scenario {
    const char *name;
    void (*prepare)(void);
    void (*actors[MODEL_ACTORS])(void);
    void (*verify)(void); /* Runs in each state in which no actor can go on. */
};

/* Explores the scenario that the command line names, or all of them. */
int model_main(const struct scenario *scenarios, size_t count, int argc, char **argv);

/* The caller's place in `actors`. */
unsigned model_self(void);

bool model_has_ended(unsigned actor);

/* Lets others run, and goes on only while `ready(arg)`, unless that is NULL. */
void model_await(bool (*ready)(const void *arg), const void *arg);

/* For hooks.c and kernel.c. Outside an actor they act at once. */

void model_access(const volatile void *address, bool writes);
uint64_t model_load(const volatile void *address, size_t size);
void model_store(volatile void *address, size_t size, uint64_t value, bool buffered);
void model_fence(void);

#endif
