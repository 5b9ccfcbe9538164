/* Base64 as in RFC 4648. */
#ifndef WEFT_CANOPEN_GATEWAY_BASE64_H
#define WEFT_CANOPEN_GATEWAY_BASE64_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

static inline size_t weft__base64_length(size_t size)
{
    return (size + 2) / 3 * 4;
}

/* Fills weft__base64_length() characters. */
void weft__base64_encode(const uint8_t *data, size_t size, char *text);

/* Padding is optional. `data` needs room for as many bytes as `text` has. -1 if it is malformed. */
ssize_t weft__base64_decode(const char *text, uint8_t *data);

#endif
