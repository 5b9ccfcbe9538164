/* A network file, or a master's DCF, either is refused in words or makes masters that start. */
#include <string.h>

#include <weft/master.h>

#include "fuzz/fuzz.h"

static void start(const struct weft_bus_config *bus)
{
    struct fuzz_core core;
    struct weft_master *master;
    fuzz_core_open(&core);
    if (weft_master_open(core.core, &(struct weft_master_options){.config = bus}, &master, NULL) ==
        0) {
        CHECK(weft_master_start(master) == 0);
        fuzz_core_wait(&core, WEFT_MS);
        weft_master_close(master);
    }
    weft_core_close(core.core);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0 || memchr(data, '/', size) || memchr(data, '\\', size))
        return 0; /* It may name the files of its own folder only. */
    struct weft_error error = {""};
    struct weft_config *config;
    const char *path = fuzz_file(data[0] == '[' ? "master.dcf" : "bus.yml", data, size);
    if (weft_config_load(path, &config, &error) < 0) {
        fuzz_check_text(error.message);
        return 0;
    }
    for (size_t i = 0; weft_config_warning(config, i); i++)
        fuzz_check_text(weft_config_warning(config, i));
    CHECK(config->bus_count > 0);
    start(&config->buses[config->bus_count - 1]);
    weft_config_close(config);
    return 0;
}
