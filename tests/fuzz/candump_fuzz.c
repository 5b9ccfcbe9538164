/* A candump log into the decoder of `weft dump`. All that it prints must be lines of text. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <weft/alloc.h>

#include "canopen/command/dump/dump.h"
#include "fuzz/fuzz.h"

static ssize_t check_output(void *cookie, const char *text, size_t size)
{
    (void)cookie;
    for (size_t i = 0; i < size; i++)
        CHECK((unsigned char)text[i] >= ' ' || text[i] == '\n');
    return (ssize_t)size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct dump_bus bus;
    static struct weft_config *config;
    if (!config) {
        CHECK(weft_config_load(WEFT_SOURCE_DIR "/docs/examples/machine.yml", &config, NULL) == 0);
        CHECK(dump_learn_network(&bus, config->buses, NULL) == 0);
        bus.name = weft_strdup("line1");
        stdout = fopencookie(NULL, "w", (cookie_io_functions_t){.write = check_output});
    }
    line_use_json(size % 2);
    bus.show_segments = size % 3 == 0;
    char *text = strndup((const char *)data, size);
    char *rest = text;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        char name[DUMP_MAX_BUS_NAME + 1];
        struct weft_frame frame;
        if (dump_parse_line(line, name, &frame))
            dump_frame(&bus, &frame);
    }
    fflush(stdout);
    free(text);
    for (size_t id = 0; id <= WEFT_MAX_NODE_ID; id++)
        weft_free(bus.transfers[id].data);
    memset(bus.transfers, 0, sizeof bus.transfers);
    return 0;
}
