#include "support/scratch_network.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/check.h"

static char folder[] = "/tmp/weft-network-XXXXXX";
static struct weft_config *config;
static struct weft_error error;

void scratch_network_begin(void)
{
    CHECK(mkdtemp(folder) && chdir(folder) == 0);
    CHECK(symlink(WEFT_SOURCE_DIR "/docs/examples/drive.eds", "drive.eds") == 0);
    leaks_begin();
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void scratch_network_end(void)
{
    weft_config_close(config);
    CHECK(nftw(folder, remove_one, 4, FTW_DEPTH | FTW_PHYS) == 0);
    leaks_end();
}

void scratch_network_put(const char *name, const void *data, size_t size)
{
    FILE *file = fopen(name, "wbe");
    CHECK(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}

static int load(const char *name, const char *text)
{
    weft_config_close(config);
    config = NULL;
    scratch_network_put(name, text, strlen(text));
    return weft_config_load(name, &config, &error);
}

const struct weft_config *scratch_network_load(const char *name, const char *text)
{
    if (load(name, text))
        check_failed(__FILE__, __LINE__, error.message);
    return config;
}

const char *scratch_network_refuse(const char *name, const char *text)
{
    if (!load(name, text))
        check_failed(__FILE__, __LINE__, text);
    return error.message;
}
