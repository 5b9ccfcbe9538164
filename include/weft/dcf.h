/* Writing a dictionary as a device configuration file (CiA 306). */
#ifndef WEFT_DCF_H
#define WEFT_DCF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <weft/dict.h>
#include <weft/nmt.h>
#ifndef WEFT_IN_LAYER /* An application names these files in a configuration. */
#include <weft/config.h>
#endif

WEFT_BEGIN_DECLS

struct weft_dcf_options {
    uint8_t node_id;   /* These three default to the dictionary's own. */
    uint32_t bit_rate; /* In bit/s. */
    const char *node_name;
    /* Become the ParameterValues of their entries. Of two for one entry, the later counts. */
    const struct weft_write *values;
    size_t value_count;
    bool only_values; /* The dictionary's own ParameterValues and serial number are left out. */
};

/*
 * Writes a DCF from which weft_dict_load() makes the same dictionary again. Compact forms and the
 * fallbacks in `initial` are written out; comments and vendors' own sections and keys are not kept.
 * It flushes the stream. `options` may be NULL. Blocks.
 *
 * Nothing is written if it fails with -ENOENT or -EMSGSIZE, for a value that has no entry or not
 * its size; with -EINVAL, for a bad option or value or for text that a line of a DCF cannot hold;
 * or with -EFBIG, for a DCF larger than WEFT_DICT_MAX_FILE_SIZE.
 */
WEFT_API int weft_dcf_write(const struct weft_dict *dict, const struct weft_dcf_options *options,
                            FILE *stream, struct weft_error *error);

WEFT_END_DECLS

#endif
