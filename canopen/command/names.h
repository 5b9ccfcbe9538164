/* Words for the codes of CANopen. */
#ifndef WEFT_CANOPEN_COMMAND_NAMES_H
#define WEFT_CANOPEN_COMMAND_NAMES_H

#include <stdint.h>

/* A table ends with a NULL text. */
struct name {
    uint32_t code;
    const char *text;
};

extern const struct name nmt_commands[];
extern const struct name lss_commands[];
extern const struct name error_frame_classes[]; /* By the bit of the identifier. */

/* NULL if the table does not have the code. */
const char *name_of(const struct name *table, uint32_t code);

/* The meaning of an emergency code, or of its class; NULL if CiA 301 gives it none. */
const char *emergency_name(uint16_t code);

#endif
