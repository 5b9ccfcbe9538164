#include "support/sdo_rig.h"

#include "support/check.h"

#define CONSTANT(number)                                                                           \
    {                                                                                              \
        .present = true, .raw = (number)                                                           \
    }
#define PLUS_ID(number)                                                                            \
    {                                                                                              \
        .present = true, .plus_node_id = true, .raw = (number)                                     \
    }

void sdo_rig_prepare(void)
{
    static const struct weft_entry entries[] = {
        RIG_ENTRY(0x1010, 1, WEFT_U32, 0),
        RIG_ENTRY(0x1010, 2, WEFT_U32, 0),
        RIG_ENTRY(0x1010, 3, WEFT_U32, 0),
        RIG_ENTRY(0x1010, 4, WEFT_U32, 0),
        RIG_ENTRY(0x1011, 1, WEFT_U32, 0),
        RIG_ENTRY(0x1011, 2, WEFT_U32, 0),
        RIG_ENTRY(0x1011, 3, WEFT_U32, 0),
        RIG_ENTRY(0x1011, 4, WEFT_U32, 0),
        {0x1014, 0, .type = WEFT_U32, .name = "EMCY", .default_value = PLUS_ID(0x80)},
        RIG_ENTRY(0x1200, 1, WEFT_U32, 0x600), /* Without $NODEID, as some files have it. */
        RIG_ENTRY(0x1200, 2, WEFT_U32, 0x580),
        RIG_ENTRY(0x1201, 1, WEFT_U32, 0x80000000),
        RIG_ENTRY(0x1201, 2, WEFT_U32, 0x80000000),
        {0x2100, 0, .type = WEFT_VISIBLE_STRING, .name = "Label",
         .default_value = {.present = true, .size = 9, .bytes = (const uint8_t *)"123456789"}},
        {0x2101, 0, .type = WEFT_DOMAIN, .name = "Program"},
        {0x2102, 0, .type = WEFT_U16, .access = WEFT_RO, .name = "Status",
         .default_value = CONSTANT(0x1234)},
        {0x2103, 0, .type = WEFT_U8, .access = WEFT_WO, .name = "Key"},
        {0x2104, 0, .type = WEFT_I16, .name = "Trim", .low = CONSTANT(0xFFFB), .high = CONSTANT(5)},
        {0x2105, 0, .type = WEFT_U32, .name = "Address", .default_value = PLUS_ID(0x100),
         .low = PLUS_ID(0x100), .high = PLUS_ID(0x200)},
        {0x2106, 0, .type = WEFT_R32, .name = "Gain", .low = CONSTANT(0xBF800000),
         .high = CONSTANT(0x3F800000)},
        RIG_ENTRY(0x6000, 0, WEFT_U32, 0),
    };
    rig_prepare(entries, sizeof entries / sizeof *entries);
}

void sdo_rig_start(void)
{
    rig_open();
    CHECK(weft_node_start(rig.node) == 0);
    rig_forget();
}

void sdo_rig_boot(void)
{
    sdo_rig_prepare();
    sdo_rig_start();
}

const char *sdo_rig_text(uint16_t index)
{
    static char text[64];
    size_t size;
    CHECK(weft_node_read_bytes(rig.node, rig_entry(index, 0), text, sizeof text - 1, &size) == 0);
    text[size] = '\0';
    return text;
}
