/*
 * A block begins with its type and its size, in the byte order of its section. Then come
 *
 *   in a section's header:   8 the number 0x1A2B3C4D
 *   in an interface's:       16 options: a code (2), a size (2), and the value, padded to four
 *   in a packet's:           8 the number of its interface in the section
 */
#include "pcapng.h"

#include <stdio_ext.h>
#include <string.h>

#include <weft/alloc.h>

#include "../command.h"

enum { INTERFACE = 1, OLD_PACKET = 2, SIMPLE_PACKET = 3, PACKET = 6 };
enum { SIZE_AT = 4, BODY_AT = 8, LEAST_BLOCK = 12, OPTIONS_AT = 16, OPTION_NAME = 2 };

struct pcapng {
    FILE *file;
    bool big_endian;
    uint8_t head[1024]; /* The first bytes of the current block. */
    size_t head_size;
    size_t passed; /* Of the block. */
    size_t size;
    uint32_t latest;
    uint32_t interface_count;
    char names[WEFT_TRACE_MAX_BUSES][WEFT_TRACE_MAX_BUS_NAME + 1];
};

static uint32_t number_at(const struct pcapng *pcapng, size_t at, size_t size)
{
    uint32_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | pcapng->head[at + (pcapng->big_endian ? i : size - 1 - i)];
    return number;
}

static void note_interface(struct pcapng *pcapng)
{
    if (pcapng->interface_count == WEFT_TRACE_MAX_BUSES)
        return;
    char *name = pcapng->names[pcapng->interface_count++];
    memset(name, 0, sizeof *pcapng->names);
    for (size_t at = OPTIONS_AT, size; at + 4 <= pcapng->head_size; at += 4 + (size + 3) / 4 * 4) {
        size = number_at(pcapng, at + 2, 2);
        if (number_at(pcapng, at, 2) == OPTION_NAME && size <= WEFT_TRACE_MAX_BUS_NAME &&
            at + 4 + size <= pcapng->head_size)
            memcpy(name, pcapng->head + at + 4, size);
    }
}

/* What is wrong with a block is left for libpcap to find. */
static void begin_block(struct pcapng *pcapng)
{
    pcapng->passed = 0;
    pcapng->size = pcapng->head_size = fread(pcapng->head, 1, LEAST_BLOCK, pcapng->file);
    if (pcapng->size < LEAST_BLOCK)
        return;
    if (!memcmp(pcapng->head, PCAPNG_MAGIC, WEFT_TRACE_MAGIC_SIZE)) {
        pcapng->big_endian = pcapng->head[BODY_AT] == 0x1A;
        pcapng->interface_count = 0;
    }
    size_t size = number_at(pcapng, SIZE_AT, 4);
    pcapng->size = size > LEAST_BLOCK ? size : LEAST_BLOCK;
    size = pcapng->size < sizeof pcapng->head ? pcapng->size : sizeof pcapng->head;
    pcapng->head_size += fread(pcapng->head + LEAST_BLOCK, 1, size - LEAST_BLOCK, pcapng->file);
    uint32_t type = number_at(pcapng, 0, 4);
    if (type == INTERFACE)
        note_interface(pcapng);
    else if (type == PACKET || type == OLD_PACKET)
        pcapng->latest = number_at(pcapng, BODY_AT, type == PACKET ? 4 : 2);
    else if (type == SIMPLE_PACKET)
        pcapng->latest = 0;
}

static ssize_t pass_on(void *cookie, char *bytes, size_t most)
{
    struct pcapng *pcapng = cookie;
    if (pcapng->passed == pcapng->size)
        begin_block(pcapng);
    bool in_head = pcapng->passed < pcapng->head_size;
    size_t size = (in_head ? pcapng->head_size : pcapng->size) - pcapng->passed;
    size = size < most ? size : most;
    if (in_head)
        memcpy(bytes, pcapng->head + pcapng->passed, size);
    else
        size = fread(bytes, 1, size, pcapng->file);
    pcapng->passed += size;
    return !size && ferror(pcapng->file) ? -1 : (ssize_t)size;
}

static int close_file(void *cookie)
{
    int result = fclose(((struct pcapng *)cookie)->file);
    weft_free(cookie);
    return result;
}

FILE *pcapng_open(FILE *file, struct pcapng **pcapng)
{
    *pcapng = need(weft_alloc(sizeof **pcapng));
    (*pcapng)->file = file;
    FILE *stream = need(
        fopencookie(*pcapng, "r", (cookie_io_functions_t){.read = pass_on, .close = close_file}));
    __fsetlocking(stream, FSETLOCKING_BYCALLER);
    return stream;
}

const char *pcapng_interface(const struct pcapng *pcapng, uint32_t *number)
{
    *number = pcapng->latest;
    return *number < pcapng->interface_count && *pcapng->names[*number] ? pcapng->names[*number]
                                                                        : NULL;
}
