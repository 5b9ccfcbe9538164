/*
 * Conventions that hold in every header.
 *
 * Errors     Functions return 0 or a negative errno. Those that take a struct weft_error also say
 *            in words what went wrong. Any of them may give -ENOMEM, and one that opens a
 *            descriptor the system's error, such as -EMFILE; each comment names the others. The
 *            library never exits, aborts or prints.
 * Lifetime   weft_X_open() makes an object, or on failure stores NULL, and weft_X_close() ends it.
 *            Closing NULL does nothing, and closing an object from its own callback is legal.
 *            Close children before parents.
 * Options    A field that is zero has its default, and a callback is needed unless it is marked
 *            optional. Options are copied unless marked "borrowed", which must outlive the object.
 * Threads    An object that is opened on a strand, or on a core, runs its callbacks there. Each
 *            function is marked with who may call it:
 *              Any thread  from anywhere, without blocking
 *              On strand   only from the object's strand
 *              Enters      on the strand, or from an application thread, which waits for its turn.
 *                          A task of another strand gets -EDEADLK, and must not close the object.
 *              Blocks      from an application thread or a worker, never from a task of a loop
 */
#ifndef WEFT_API_H
#define WEFT_API_H

#include <stddef.h>

#define WEFT_API __attribute__((visibility("default")))
#define WEFT_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

#ifdef __cplusplus
/* A function may be named after the structure that it fills in, which g++ takes for shadowing. */
#define WEFT_BEGIN_DECLS                                                                           \
    _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wshadow\"") extern "C"       \
    {
#define WEFT_END_DECLS                                                                             \
    }                                                                                              \
    _Pragma("GCC diagnostic pop")
#else
#define WEFT_BEGIN_DECLS
#define WEFT_END_DECLS
#endif

/* The structure that embeds `*pointer` as `member`. */
#define WEFT_CONTAINER_OF(pointer, type, member)                                                   \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

#endif
