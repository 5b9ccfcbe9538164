/*
 * A node that restarts during its boot loses what has been written, and its boot-up message may be
 * lost too. So the boot ends by reading the first value that it has changed.
 */
#include "canopen/master/boot.h"

void weft__boot_note_change(struct boot *boot, struct weft_object object, size_t size,
                            uint32_t before)
{
    if (!boot->witness.size && size <= sizeof before)
        boot->witness = (struct witness){object, (uint8_t)size, before};
}

/* A value that reverts in two boots running is one that the node, or its driver, puts back. */
static void on_witness_read(struct boot *boot)
{
    const struct witness *witness = &boot->witness;
    bool had_reverted = boot->reverted;
    boot->reverted =
        boot->request.status == 0 && weft__boot_value(boot, witness->size) == witness->before;
    if (boot->request.status < 0)
        boot->witness.size = 0;
    if (!boot->reverted || had_reverted) {
        weft__boot_next(boot);
        return;
    }
    weft__boot_report(boot, (struct weft_event){.kind = WEFT_EVENT_WARNING},
                      "%04X:%02X has its old value again, as after a restart, so the boot begins "
                      "anew",
                      witness->object.index, witness->object.sub);
    weft__boot_end(boot, BOOT_NEEDS_RESET);
}

void weft__boot_read_back(struct boot *boot)
{
    struct weft_object object = boot->witness.object;
    if (boot->witness.size)
        weft__boot_read(boot, object.index, object.sub, weft__boot_optional(boot, on_witness_read));
    else
        weft__boot_next(boot);
}
