/* The node rig with objects for SDO tests, and a way to write down a conversation. */
#ifndef TESTS_SUPPORT_SDO_RIG_H
#define TESTS_SUPPORT_SDO_RIG_H

#include "support/node_rig.h"

/* Hearing `frame` makes the core send `answer`. */
#define ASSERT_ANSWER(frame, answer)                                                               \
    do {                                                                                           \
        rig_hear(frame);                                                                           \
        ASSERT_SENT(answer);                                                                       \
    } while (0)

#define ASSERT_TEXT(index, text) cr_assert_str_eq(sdo_rig_text(index), text)

/*
 * Prepares the rig with these as well:
 *   1010, 1011  sub-indices 1 to 4     1200, 1201  SDO channels, the second invalid
 *   2100  the string "123456789"       2101  an empty domain
 *   2102  read-only U16, 1234h         2103  write-only U8
 *   2104  I16 from -5 to 5             2105  U32 from $NODEID+100h to $NODEID+200h
 *   2106  REAL32 from -1 to 1          6000  U32
 */
void sdo_rig_prepare(void);

/* Opens and starts the node, and forgets what it has sent and told. */
void sdo_rig_start(void);
void sdo_rig_boot(void);

/* The value of a string, until the next call. */
const char *sdo_rig_text(uint16_t index);

#endif
