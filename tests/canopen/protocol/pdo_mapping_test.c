/* What PDOs carry, and the checks on remapping. */
#include <stdlib.h>
#include <string.h>

#include <criterion/criterion.h>

#include "support/check.h"
#include "support/node_rig.h"

TestSuite(mapping, .fini = rig_close);

Test(mapping, values_may_begin_at_any_bit)
{
    rig_boot(NULL, 0);
    const uint32_t mapping[] = {0x20000501, 0x20000103, 0x2000040C, 0x20000210, 0};
    rig_map(0x1800, 0x185, 1, mapping);
    rig_map(0x1400, 0x205, 255, mapping);
    rig_set(0x2000, 1, 0xF0);
    rig_hear("000#0105");
    rig_hear("205#EBFF3412");
    cr_assert_eq(rig_get(0x2000, 5), 1);
    cr_assert_eq(rig_get(0x2000, 1), 5);
    cr_assert_eq(rig_get(0x2000, 4), -2);
    cr_assert_eq(rig_get(0x2000, 2), 0x1234);
    rig_hear("080#");
    ASSERT_SENT("185#EBFF3412");
}

Test(mapping, a_dummy_skips_bits)
{
    rig_boot(NULL, 0);
    const uint32_t mapping[] = {0x20000108, 0x00060010, 0x20000210, 0};
    rig_map(0x1400, 0x205, 255, mapping);
    rig_map(0x1800, 0x185, 1, mapping);
    rig_hear("000#0105");
    rig_hear("205#0102030405");
    rig_hear("080#");
    ASSERT_SENT("185#0100000405");
}

Test(mapping, remapping_takes_effect_while_operational)
{
    rig_boot(NULL, 0);
    rig_set(0x2000, 6, 0x0807060504030201);
    rig_map(0x1800, 0x185, 1, (uint32_t[]){0x20000108, 0});
    rig_hear("000#0105");
    rig_hear("080#");
    rig_map(0x1800, 0x190, 1, (uint32_t[]){0x20000640, 0});
    rig_hear("080#");
    ASSERT_SENT("185#00 190#0102030405060708");
}

Test(mapping, the_steps_must_come_in_order)
{
    rig_boot(NULL, 0);
    rig_map(0x1800, 0x185, 1, (uint32_t[]){0x20000108, 0});
    cr_assert_eq(rig_try(0x1A00, 0, 0), WEFT_ABORT_ACCESS);
    cr_assert_eq(rig_try(0x1800, 1, 0x186), WEFT_ABORT_VALUE);
    cr_assert_eq(rig_try(0x1800, 3, 10), WEFT_ABORT_VALUE);
    cr_assert_eq(rig_try(0x1800, 6, 1), WEFT_ABORT_VALUE);
    rig_write(0x1800, 1, 0x80000185);
    cr_assert_eq(rig_try(0x1A00, 1, 0x20000210), WEFT_ABORT_ACCESS);
    cr_assert_eq(rig_get(0x1A00, 1), 0x20000108);
}

Test(mapping, bad_values_get_the_abort_codes_of_the_standard)
{
    struct weft_entry extra[] = {RIG_ENTRY(0x2001, 1, WEFT_U8, 0), RIG_ENTRY(0x2001, 2, WEFT_U8, 0),
                                 RIG_ENTRY(0x2001, 3, WEFT_U8, 0)};
    extra[0].mappable = false;
    extra[1].access = WEFT_RO;
    extra[2].access = WEFT_WO;
    rig_boot(extra, 3);
    rig_write(0x1A00, 1, 0x20000640);
    rig_write(0x1A00, 2, 0x20000501);
    const uint32_t cases[][4] = {
        {0x1A00, 3, 0x30000008, 0x06020000}, {0x1A00, 3, 0x20010108, 0x06040041},
        {0x1A00, 3, 0x20010308, 0x06040041}, {0x1600, 1, 0x20010208, 0x06040041},
        {0x1600, 1, 0x10170010, 0x06040041}, {0x1A00, 3, 0x20000110, 0x06040041},
        {0x1A00, 3, 0x20000100, 0x06040041}, {0x1600, 1, 0x00050010, 0x06040041},
        {0x1A00, 0, 2, 0x06040042},          {0x1600, 0, 9, 0x06040042},
        {0x1800, 2, 241, 0x06090030},        {0x1400, 2, 253, 0x06090030},
        {0x1800, 6, 241, 0x06090030},        {0x1800, 1, 0x000, 0x06090030},
        {0x1800, 1, 0x585, 0x06090030},      {0x1400, 1, 0x1205, 0x06090030},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        cr_assert_eq(rig_try((uint16_t)cases[i][0], (uint8_t)cases[i][1], cases[i][2]), cases[i][3],
                     "case %zu", i);
}

Test(mapping, a_read_only_cob_id_does_not_bar_remapping)
{
    struct weft_entry cob_id = RIG_ENTRY(0x1800, 1, WEFT_U32, 0x185);
    cob_id.access = WEFT_RO;
    rig_boot(&cob_id, 1);
    rig_hear("000#0105");
    rig_write(0x1A00, 1, 0x20000210);
    rig_write(0x1A00, 0, 1);
    ASSERT_SENT("185#0000");
}

Test(mapping, limits_on_a_cob_id_do_not_bar_its_flags)
{
    struct weft_entry cob_id = RIG_ENTRY(0x1800, 1, WEFT_U32, 0x185);
    cob_id.high = (struct weft_constant){.present = true, .raw = 0x57F};
    rig_boot(&cob_id, 1);
    cr_assert_eq(rig_try(0x1800, 1, 0x80000185), 0);
}

Test(mapping, a_faulty_default_is_left_unused_until_it_is_remapped)
{
    const struct weft_entry faulty[] = {
        RIG_ENTRY(0x1800, 1, WEFT_U32, 0x185),      RIG_ENTRY(0x1A00, 0, WEFT_U8, 2),
        RIG_ENTRY(0x1A00, 1, WEFT_U32, 0x20000108), RIG_ENTRY(0x1A00, 2, WEFT_U32, 0x30000008),
        RIG_ENTRY(0x1801, 1, WEFT_U32, 0x000),      RIG_ENTRY(0x1A01, 0, WEFT_U8, 1),
        RIG_ENTRY(0x1A01, 1, WEFT_U32, 0x20000210),
    };
    rig_boot(faulty, sizeof faulty / sizeof *faulty);
    rig_hear("000#0105");
    rig_write(0x1800, 1, 0x80000185);
    cr_assert_eq(rig_try(0x1800, 1, 0x185), WEFT_ABORT_NO_OBJECT);
    ASSERT_SENT("");
    rig_map(0x1800, 0x185, 255, (uint32_t[]){0x20000108, 0});
    ASSERT_SENT("185#00");
}

Test(mapping, there_may_be_512_each_way)
{
    static struct weft_entry entries[512 * 10];
    struct weft_entry *next = entries;
    for (uint16_t i = 0; i < 512; i++) {
        *next++ = (struct weft_entry)RIG_ENTRY(0x3000 + i, 0, WEFT_U16, 0);
        for (uint16_t index = 0x1400 + i; index < 0x1C00; index += 0x400) {
            uint32_t value = (0x3000U + i) << 16 | 16;
            *next++ = (struct weft_entry)RIG_ENTRY(index, 1, WEFT_U32, 0x20000000U + index);
            *next++ = (struct weft_entry)RIG_ENTRY(index + 0x200, 0, WEFT_U8, 1);
            *next++ = (struct weft_entry)RIG_ENTRY(index + 0x200, 1, WEFT_U32, value);
        }
    }
    rig_boot(entries, (size_t)(next - entries));
    rig_hear("000#0105");
    cr_assert_eq(strlen(wire_sent(&rig.wire)) + 1, 512 * sizeof "00001800#0000");
    rig_hear("000015FF#3412");
    ASSERT_SENT("000019FF#3412");
}

enum { VALUES = 24, SLOTS = 64, FIRST_VALUE = 0x3000 };

struct layout {
    uint32_t mapping[SLOTS + 1];
    unsigned bits;
};

static uint64_t random_bits(void)
{
    uint64_t high = (uint64_t)mrand48();
    return high << 32 | (uint32_t)mrand48();
}

static const struct weft_type_info *type_of(unsigned value)
{
    return weft_type_info(rig_entry((uint16_t)(FIRST_VALUE + value), 0)->type);
}

/* Whole, partial and dummy fields, often of neighbouring values so that copies get merged. */
static struct layout random_layout(void)
{
    struct layout layout = {0};
    unsigned value = 0;
    for (unsigned count = 0; layout.bits < 64 && (count == 0 || lrand48() % 12); count++) {
        value = (unsigned)(lrand48() % 2 ? value + 1 : lrand48()) % VALUES;
        bool dummy = lrand48() % 6 == 0;
        unsigned bits = dummy ? 8 : type_of(value)->bits;
        if (bits > 64 - layout.bits || lrand48() % 4 == 0)
            bits = 1 + (unsigned)lrand48() % (bits < 64 - layout.bits ? bits : 64 - layout.bits);
        layout.mapping[count] = (dummy ? WEFT_U8 : FIRST_VALUE + value) << 16 | bits;
        layout.bits += bits;
    }
    return layout;
}

/* The model: moves one bit at a time between `values` and a frame. */
static void copy_bits(const struct layout *layout, uint64_t *values, uint8_t *frame, bool pack)
{
    unsigned at = 0;
    for (const uint32_t *field = layout->mapping; *field; at += *field++ & 0xFF) {
        unsigned value = (*field >> 16) - FIRST_VALUE;
        unsigned bits = *field & 0xFF;
        for (unsigned bit = 0; value < VALUES && bit < (pack ? bits : 64); bit++) {
            unsigned position = at + (bit < bits ? bit : bits - 1);
            if (pack) {
                frame[position / 8] |= (uint8_t)((values[value] >> bit & 1) << position % 8);
                continue;
            }
            bool set = frame[position / 8] >> position % 8 & 1 &&
                       (bit < bits || type_of(value)->kind == WEFT_SIGNED);
            values[value] = (values[value] & ~(UINT64_C(1) << bit)) | (uint64_t)set << bit;
        }
    }
}

static void boot_with_every_integer_type(void)
{
    const enum weft_type types[VALUES] = {
        WEFT_U8,  WEFT_I8,  WEFT_BOOL, WEFT_BOOL, WEFT_U8,  WEFT_I16, WEFT_U16, WEFT_I8,
        WEFT_U24, WEFT_I24, WEFT_U8,   WEFT_U32,  WEFT_I32, WEFT_U40, WEFT_I40, WEFT_U48,
        WEFT_I48, WEFT_U56, WEFT_I56,  WEFT_U64,  WEFT_I64, WEFT_I16, WEFT_U16, WEFT_U8};
    struct weft_entry entries[VALUES + 2 * SLOTS];
    for (unsigned i = 0; i < VALUES; i++)
        entries[i] = (struct weft_entry)RIG_ENTRY((uint16_t)(FIRST_VALUE + i), 0, types[i], 0);
    for (unsigned i = 0; i < 2 * SLOTS; i++)
        entries[VALUES + i] = (struct weft_entry)RIG_ENTRY(i % 2 ? 0x1600 : 0x1A00,
                                                           (uint8_t)(i / 2 + 1), WEFT_U32, 0);
    rig_boot(entries, sizeof entries / sizeof *entries);
    rig_hear("000#0105");
}

Test(mapping, random_layouts_agree_with_a_bit_by_bit_model)
{
    boot_with_every_integer_type();
    srand48(301);
    uint64_t values[VALUES] = {0};
    for (unsigned round = 0; round < 3000; round++) {
        struct layout in = random_layout();
        struct weft_frame frame = {.id = 0x205, .len = (uint8_t)((in.bits + 7) / 8)};
        memcpy(frame.data, &(uint64_t){random_bits()}, 8);
        rig_map(0x1400, 0x205, 255, in.mapping);
        weft_core_run(rig.wire.core, &frame, 1, 0);
        copy_bits(&in, values, frame.data, false);
        for (unsigned i = 0; i < VALUES; i++)
            CHECK((uint64_t)rig_get((uint16_t)(FIRST_VALUE + i), 0) == values[i]);

        struct layout out = random_layout();
        uint8_t expected[8] = {0};
        rig_map(0x1800, 0x185, 1, out.mapping);
        rig_hear("080#");
        frame = frame_from_text(wire_sent(&rig.wire));
        copy_bits(&out, values, expected, true);
        CHECK(frame.len == (out.bits + 7) / 8 && memcmp(frame.data, expected, frame.len) == 0);
    }
}

Test(mapping, running_pdos_allocate_nothing)
{
    rig_boot(NULL, 0);
    size_t before = allocations_made();
    rig_set(0x1600, 1, 0x20000108);
    rig_set(0x1600, 0, 1);
    rig_set(0x1400, 1, 0x205);
    rig_hear("000#0105");
    rig_hear("205#07");
    cr_assert_eq(rig_get(0x2000, 1), 7);
    cr_assert_eq(allocations_made(), before);
}
