/*
 * A boot loader (CiA 302-3) for one program: stop, clear, download, start. Its state stands for a
 * flash memory, so it outlasts resets and loss of power. While it is stopped the device's other
 * model does not run. A clear makes 1F56:01 0, and a download leaves 1F57:01 busy for 50 ms.
 */
#include <errno.h>
#include <string.h>

#include <weft/indices.h>

#include "canopen/simulation/device.h"
#include "canopen/wire/crc.h"

#define FLASH_NS (50 * WEFT_MS)
#define SLOW_FLASH_NS (5 * WEFT_SECOND)

/* Values of 1F57:01: bit 0, and an error code from bit 1 on. */
enum { FLASH_OK = 0, FLASH_BUSY = 1, FLASH_NO_PROGRAM = 1 << 1, FLASH_WRITE_ERROR = 5 << 1 };

static bool is_busy(const struct weft_sim *sim)
{
    return weft__sim_now(sim) < sim->setup->loader.busy_until_ns;
}

void weft__loader_show(struct weft_sim *sim)
{
    const struct boot_loader *loader = &sim->setup->loader;
    if (!loader->present)
        return;
    weft__sim_show(sim, weft__sim_entry(sim, WEFT_INDEX_PROGRAM_CONTROL, 1), loader->program);
    weft__sim_show(sim, weft__sim_entry(sim, WEFT_INDEX_FLASH_STATUS, 1),
                   is_busy(sim) ? FLASH_BUSY : loader->flash_status);
    if (loader->updated)
        weft__sim_show(sim, weft__sim_entry(sim, WEFT_INDEX_PROGRAM_ID, 1), loader->version);
}

static weft_abort on_read(void *sim, struct weft_object_call *call)
{
    (void)call;
    weft__loader_show(sim);
    return 0;
}

/* Passing between the program and the loader takes a reset, which follows the SDO's answer. */
static weft_abort restart_as(struct weft_sim *sim, enum program_state program)
{
    sim->setup->loader.program = program;
    weft_node_command(sim->node, WEFT_NMT_RESET);
    return 0;
}

static weft_abort on_control(void *arg, struct weft_object_call *call)
{
    struct weft_sim *sim = arg;
    struct boot_loader *loader = &sim->setup->loader;
    bool running = loader->program == PROGRAM_RUNNING;
    if (is_busy(sim) || weft_node_state(sim->node) != WEFT_PRE_OPERATIONAL)
        return running && call->value == PROGRAM_RUNNING ? 0 : WEFT_ABORT_STATE;
    switch (call->value) {
    case PROGRAM_STOPPED:
        return running ? restart_as(sim, PROGRAM_STOPPED) : 0;
    case PROGRAM_RUNNING:
        if (loader->program == PROGRAM_CLEARED)
            return WEFT_ABORT_STATE;
        return running ? 0 : restart_as(sim, PROGRAM_RUNNING);
    case PROGRAM_RESET:
        return restart_as(sim, loader->program);
    case PROGRAM_CLEARED:
        if (running)
            return WEFT_ABORT_STATE;
        *loader =
            (struct boot_loader){true, true, PROGRAM_CLEARED, .flash_status = FLASH_NO_PROGRAM};
        weft__loader_show(sim);
        return 0;
    default:
        return WEFT_ABORT_VALUE;
    }
}

static uint32_t version_of(const struct weft_sim_options *options, const void *program, size_t size)
{
    bool is_known = options->software && options->software_size == size &&
                    memcmp(options->software, program, size) == 0;
    return is_known ? options->software_version : weft__crc32(program, size);
}

static weft_abort on_program(void *arg, struct weft_object_call *call)
{
    struct weft_sim *sim = arg;
    struct boot_loader *loader = &sim->setup->loader;
    if (loader->program != PROGRAM_CLEARED)
        return WEFT_ABORT_STATE;
    if (call->size == 0)
        return WEFT_ABORT_LENGTH;
    loader->busy_until_ns =
        weft__sim_now(sim) +
        (weft__sim_has_quirk(sim, WEFT_QUIRK_SLOW_FLASH) ? SLOW_FLASH_NS : FLASH_NS);
    if (weft__sim_has_quirk(sim, WEFT_QUIRK_BAD_FLASH)) {
        loader->flash_status = FLASH_WRITE_ERROR;
    } else {
        loader->flash_status = FLASH_OK;
        loader->program = PROGRAM_STOPPED;
        loader->version = version_of(&sim->setup->options, call->data, call->size);
    }
    weft__loader_show(sim);
    return 0;
}

static const struct {
    uint16_t index;
    weft_object_fn *on_read;
    weft_object_fn *on_write;
} objects[] = {
    {WEFT_INDEX_PROGRAM, NULL, on_program},
    {WEFT_INDEX_PROGRAM_CONTROL, on_read, on_control},
    {WEFT_INDEX_FLASH_STATUS, on_read, NULL},
};

int weft__loader_open(struct weft_sim *sim)
{
    if (!weft_dict_find(weft_node_dict(sim->node), WEFT_INDEX_PROGRAM, 1) ||
        !weft__sim_entry(sim, WEFT_INDEX_PROGRAM_CONTROL, 1))
        return 0;
    for (size_t i = 0; i < sizeof objects / sizeof objects[0]; i++) {
        struct weft_handler handler = {objects[i].on_read, objects[i].on_write, .arg = sim,
                                       .transient = true};
        if (weft_node_handle(sim->node, objects[i].index, 1, &handler) == -ENOMEM)
            return -ENOMEM;
    }
    sim->setup->loader = (struct boot_loader){.present = true, .program = PROGRAM_RUNNING};
    return 0;
}

void weft__loader_step_aside(struct weft_sim *sim, uint16_t taken)
{
    sim->setup->loader.present = false;
    for (size_t i = 0; i < sizeof objects / sizeof objects[0]; i++) {
        if (objects[i].index != taken)
            weft_node_handle(sim->node, objects[i].index, 1, NULL);
    }
}
