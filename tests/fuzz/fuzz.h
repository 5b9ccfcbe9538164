/* What the fuzz targets share. Each NAME_fuzz.c defines the first function. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <stddef.h>
#include <stdint.h>

#include <weft/core.h>
#include <weft/dict.h>

#include "support/check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The path of `name` in a scratch folder that also holds drive.eds. Valid until the next call. */
const char *fuzz_path(const char *name);
const char *fuzz_file(const char *name, const void *data, size_t size);

/* The example drive, loaded once. */
struct weft_dict *fuzz_drive(void);

/* Aborts if the text is empty or has a control character. */
void fuzz_check_text(const char *text);

/* trace.c, for the readers of traces. The file is `beginning` and then the data. */
void fuzz_trace(const char *beginning, const uint8_t *data, size_t size);

/* A core in virtual time that checks what it sends, and that it always comes to rest. */
struct fuzz_core {
    struct weft_core *core;
    int64_t now_ns;
};

void fuzz_core_open(struct fuzz_core *core);
void fuzz_core_wait(struct fuzz_core *core, int64_t duration_ns);

/*
 * An input is a series of steps: which identifier, a control byte, and eight bytes of data. The low
 * four bits of the control byte are the length, or above 8 an action of the target's own; the high
 * four say how long to wait afterwards.
 */
enum { STEP_SIZE = 10, FIRST_ACTION = 9 };

void fuzz_play(struct fuzz_core *core, const uint8_t *data, size_t size, const uint32_t *ids,
               size_t id_count, void (*act)(unsigned action, const uint8_t *data));

#endif
