#include "fuzz/fuzz.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DRIVE WEFT_SOURCE_DIR "/docs/examples/drive.eds"

enum { MAX_WAKES = 20, MAX_BUSY_RUNS = 10000 };

static char folder[] = "/dev/shm/weft-fuzz-XXXXXX";

static int remove_one(const char *path, const struct stat *about, int kind, struct FTW *walk)
{
    (void)about, (void)kind, (void)walk;
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_one, 4, FTW_DEPTH | FTW_PHYS);
}

const char *fuzz_path(const char *name)
{
    static char path[PATH_MAX];
    if (!path[0]) {
        CHECK(mkdtemp(folder) && atexit(remove_folder) == 0);
        snprintf(path, sizeof path, "%s/drive.eds", folder);
        CHECK(symlink(DRIVE, path) == 0);
    }
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

const char *fuzz_file(const char *name, const void *data, size_t size)
{
    const char *path = fuzz_path(name);
    FILE *file = fopen(path, "wb");
    CHECK(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
    return path;
}

struct weft_dict *fuzz_drive(void)
{
    static struct weft_dict *drive;
    CHECK(drive || weft_dict_load(DRIVE, &drive, NULL) == 0);
    return drive;
}

void fuzz_check_text(const char *text)
{
    CHECK(text[0]);
    for (; *text; text++)
        CHECK((unsigned char)*text >= ' ' && *text != 0x7F);
}

static void check_sent(void *arg, const struct weft_frame *frames, size_t count)
{
    (void)arg;
    for (size_t i = 0; i < count; i++) {
        uint32_t id = frames[i].id & ~WEFT_ID_REMOTE;
        CHECK(frames[i].len <= 8 && !(id & WEFT_ID_ERROR));
        CHECK(id & WEFT_ID_EXTENDED || id <= WEFT_ID_STANDARD_MASK);
    }
}

void fuzz_core_open(struct fuzz_core *core)
{
    *core = (struct fuzz_core){0};
    CHECK(weft_core_open(&(struct weft_core_options){.send = check_sent}, &core->core, NULL) == 0);
}

/* After a few deadlines it jumps to the end, as after a stall: a 1 us period must not slow it. */
void fuzz_core_wait(struct fuzz_core *core, int64_t duration_ns)
{
    int64_t end_ns = core->now_ns + duration_ns;
    for (int wakes = 0, busy = 0;;) {
        int64_t next_ns = weft_core_run(core->core, NULL, 0, core->now_ns);
        if (next_ns <= core->now_ns)
            CHECK(++busy < MAX_BUSY_RUNS);
        else if (core->now_ns == end_ns)
            return;
        else
            core->now_ns = next_ns < end_ns && ++wakes < MAX_WAKES ? next_ns : end_ns;
    }
}

void fuzz_play(struct fuzz_core *core, const uint8_t *data, size_t size, const uint32_t *ids,
               size_t id_count, void (*act)(unsigned action, const uint8_t *data))
{
    for (; size >= STEP_SIZE; data += STEP_SIZE, size -= STEP_SIZE) {
        unsigned len = data[1] & 0x0FU;
        unsigned pause = data[1] >> 4U;
        struct weft_frame frame = {.id = ids[data[0] % id_count], .len = (uint8_t)len};
        memcpy(frame.data, data + 2, 8);
        if (len < FIRST_ACTION)
            weft_core_run(core->core, &frame, 1, core->now_ns);
        else
            act(len - FIRST_ACTION, data + 2);
        fuzz_core_wait(core, pause < 4 ? 0 : WEFT_MS << (pause - 4));
    }
}
