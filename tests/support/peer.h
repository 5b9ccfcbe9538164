/* The other end of a stream: a blocking socket. Whatever does not come within a minute fails. */
#ifndef TESTS_SUPPORT_PEER_H
#define TESTS_SUPPORT_PEER_H

#include <semaphore.h>
#include <stdbool.h>
#include <stddef.h>

/* Connects to a numeric address or to unix:PATH. */
int peer_connect(const char *address);

void peer_send(int fd, const char *text);
void peer_send_bytes(int fd, const void *data, size_t size);

/* Up to and including `last`, or to the end of the stream. Valid until the thread's next call. */
const char *peer_read_until(int fd, char last);

/* Whether the stream ends, or is reset, with nothing more to read. */
bool peer_sees_end(int fd);

/* Closes with a reset. */
void peer_abort(int fd);

/* Takes one count of a semaphore that a callback posts. */
void await(sem_t *semaphore);

#endif
