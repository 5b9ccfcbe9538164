#include "canopen/gateway/base64.h"

#include <string.h>

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void weft__base64_encode(const uint8_t *data, size_t size, char *text)
{
    for (size_t at = 0; at < size; at += 3) {
        size_t count = size - at < 3 ? size - at : 3;
        uint32_t group = 0;
        for (size_t i = 0; i < count; i++)
            group |= (uint32_t)data[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            *text++ = (char)(i <= count ? alphabet[group >> (18 - 6 * i) & 0x3F] : '=');
    }
}

ssize_t weft__base64_decode(const char *text, uint8_t *data)
{
    size_t length = strspn(text, alphabet);
    size_t padding = strspn(text + length, "=");
    if (text[length + padding] != '\0' || length % 4 == 1 || padding > 2 ||
        (padding > 0 && (length + padding) % 4 != 0))
        return -1;
    ssize_t size = 0;
    uint32_t group = 0;
    unsigned bits = 0;
    for (size_t i = 0; i < length; i++) {
        group = group << 6 | (uint32_t)(strchr(alphabet, text[i]) - alphabet);
        bits += 6;
        if (bits >= 8) {
            bits -= 8;
            data[size++] = (uint8_t)(group >> bits);
        }
    }
    return size;
}
