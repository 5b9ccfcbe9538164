/* What the numbers in the objects of CiA 301 and 402 stand for. */
#ifndef WEFT_CANOPEN_COMMAND_SDO_MEANING_H
#define WEFT_CANOPEN_COMMAND_SDO_MEANING_H

#include <weft/dict.h>

struct meaning {
    bool is_bits;   /* The number is best read in hex. */
    char text[256]; /* Empty if there is nothing to say. */
};

/* `dict` is the node's, or NULL. Without one, the objects of CiA 402 are taken to be a drive's. */
struct meaning meaning_of(const struct weft_dict *dict, uint16_t index, uint8_t sub,
                          uint32_t value);

#endif
