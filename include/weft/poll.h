/* Descriptors and callbacks on one epoll fd that many threads wait on. */
#ifndef WEFT_POLL_H
#define WEFT_POLL_H

#include <weft/api.h>

WEFT_BEGIN_DECLS

enum weft_poll_event {
    WEFT_IN = 1,
    WEFT_PRI = 2,
    WEFT_OUT = 4,
    WEFT_ERR = 8,  /* Reported whether asked for or not. */
    WEFT_HUP = 16, /* Likewise. */
};

WEFT_END_DECLS

#endif
