/* What an LSS master does for its futures, and for the NMT master that owns it. */
#ifndef WEFT_CANOPEN_PROTOCOL_LSS_MASTER_H
#define WEFT_CANOPEN_PROTOCOL_LSS_MASTER_H

#include <weft/lss.h>

struct weft_requests *weft__lss_requests(struct weft_lss *lss);

/* Clears a request's results. -EINVAL as for weft_lss_submit(). */
int weft__lss_prepare(struct weft_lss_request *request);

/* The rest is for the core's strand. */

/* Its frames get these flags, which tell them from those of another master on the same core. */
void weft__lss_mark_frames(struct weft_lss *lss, uint8_t flags);

/*
 * Whether a search needs a longer timeout: its `status` tells of a lost answer or, since the last
 * call, a device has answered after the wait for it had ended.
 */
bool weft__lss_was_hasty(struct weft_lss *lss, int status);

/* As weft_lss_cancel(). If it may have left a device selected, all go to waiting mode at once. */
void weft__lss_cancel_and_release(struct weft_lss *lss, struct weft_lss_request *request);

#endif
