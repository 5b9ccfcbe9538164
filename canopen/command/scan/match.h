/* Which file describes each device of a survey, and whether a master can run the node with it. */
#ifndef WEFT_CANOPEN_COMMAND_SCAN_MATCH_H
#define WEFT_CANOPEN_COMMAND_SCAN_MATCH_H

#include "catalog.h"
#include "survey.h"

struct match {
    const struct description *file; /* The best that fits, or NULL. */
    const struct description *near; /* Without one: what the user may want to try, or NULL. */
    bool runs;                      /* It belongs in the network file. */
    bool other_revision;
    bool lacks_modules;     /* Its file is modular, and does not say what is in the slots. */
    struct weft_error note; /* Why it does not run, or what is doubtful of its file; or empty. */
    size_t axis_count;      /* That can be planned for it, the first in `mode`. */
    enum weft_402_mode mode;
};

/* A node-ID that no device has, or 0. */
uint8_t free_master_id(const struct survey *survey);

/*
 * Returns one match for each device. Free them with weft_free().
 *
 * A file fits if it has the node's vendor-ID and product code, and its device type or none. Where
 * it has no product code, its 1008 or product name must be the node's. A node with neither numbers
 * nor a name gets a file of its type that has no numbers either, if there is only one. Among those
 * that fit, these decide in turn:
 *
 * 1. For a node without a product code, the name.
 * 2. The node's revision, or none; else the same major revision.
 * 3. An EDS or XDD over a DCF or XDC.
 * 4. The exact revision, the name, the device type, a DCF's serial number.
 * 5. The nearest older revision, then the nearest newer.
 * 6. The first by path.
 */
struct match *match_devices(const struct survey *survey, struct catalog *catalog);

#endif
