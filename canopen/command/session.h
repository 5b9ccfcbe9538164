/*
 * A visit to one bus by a commissioning command. The loop runs on a thread of its own, while the
 * main thread starts operations and waits for them. A process has one session.
 */
#ifndef WEFT_CANOPEN_COMMAND_SESSION_H
#define WEFT_CANOPEN_COMMAND_SESSION_H

#include <stdatomic.h>
#include <stdbool.h>

#include <weft/bus.h>

/* Why session_wait() returned. */
enum session_event { SESSION_DONE, SESSION_DEADLINE, SESSION_INTERRUPTED, SESSION_LINK_LOST };

/*
 * Each joins a bus and waits until frames can pass: with a core, for protocols, or as a bare
 * channel. They return an exit status, having printed the cause. Call session_close() either way.
 */
int session_open_core(struct weft_bus_options options, struct weft_core **core);
int session_open_channel(struct weft_can_options options, struct weft_can **can);
void session_close(void);

/*
 * In place of those, for a session with several buses: each joins one more, itself or through a
 * running master's gateway. The loss of any is the loss of the session's link.
 */
int session_add_bus(const char *address, uint32_t bit_rate, struct weft_core **core);
int session_add_gateway(const char *address, unsigned network, struct weft_core **core);

/* Waits until a gateway has confirmed the session's first NMT command. */
enum session_event session_await_command(void);

/* Waits until `*done`, which may be NULL. A signal and a lost link are each reported once. */
enum session_event session_wait(const atomic_bool *done, int64_t deadline_ns);

/* The same with no deadline. Meanwhile and at the end it calls `show`, which calls progress(). */
enum session_event session_wait_showing(const atomic_bool *done, void (*show)(void *arg),
                                        void *arg);

/* Sets `*done` and wakes the main thread. Any thread. */
void session_finish(atomic_bool *done);

/* Says that the operation was interrupted or lost its link, and returns EXIT_FAILED. */
int session_fail(enum session_event event);

/* How many frames of others the bus of session_open_core() has carried. */
uint64_t session_frames_heard(void);

/* What the controller of a core's bus reports, in bit/s, or 0. */
uint32_t session_bit_rate(void);

/* What to add to a message about a silence, which depends on whether the controller sees errors. */
const char *session_advice(const char *otherwise);

#endif
