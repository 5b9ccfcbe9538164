/*
 * Which interface a packet of a pcapng file came from. libpcap does not tell, and frames of two
 * buses must not be decoded as one, so the file reaches libpcap through a stream that passes on one
 * block at a time and takes note of it.
 */
#ifndef WEFT_CANOPEN_COMMAND_DUMP_PCAPNG_H
#define WEFT_CANOPEN_COMMAND_DUMP_PCAPNG_H

#include <weft/trace.h>

#define PCAPNG_MAGIC "\n\r\r\n"

struct pcapng;

/* Returns the stream for libpcap. Closing that closes `file` and frees `*pcapng`. */
FILE *pcapng_open(FILE *file, struct pcapng **pcapng);

/* The name of the latest packet's interface, or NULL if it has none. `*number` is from 0. */
const char *pcapng_interface(const struct pcapng *pcapng, uint32_t *number);

#endif
