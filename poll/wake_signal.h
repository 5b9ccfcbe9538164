/* The signal that interrupts epoll_pwait(): its handler, and its place in a thread's mask. */
#ifndef WEFT_POLL_WAKE_SIGNAL_H
#define WEFT_POLL_WAKE_SIGNAL_H

#include <signal.h>
#include <stdbool.h>

#include <weft/error.h>

/* Counted, so that the handler is installed once however many polls use it. */
int weft__wake_signal_install(int number, struct weft_error *error);
void weft__wake_signal_uninstall(int number);
bool weft__wake_signal_is_installed(int number);

/* Blocks it in this thread, and gives the mask to wait with. Counted for each thread. */
void weft__wake_signal_block(int number, sigset_t *wait_mask);

/* Consumes the wakes that are pending, and leaves the mask as it was found. */
void weft__wake_signal_unblock(int number);

#endif
