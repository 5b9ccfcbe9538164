#include "support/node_rig.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/check.h"

#define INVALID 0x80000000U

struct node_rig rig;

static const struct weft_entry common[] = {
    RIG_ENTRY(0x1000, 0, WEFT_U32, 0),     RIG_ENTRY(0x1001, 0, WEFT_U8, 0),
    RIG_ENTRY(0x1003, 0, WEFT_U8, 0),      RIG_ENTRY(0x1003, 1, WEFT_U32, 0),
    RIG_ENTRY(0x1003, 2, WEFT_U32, 0),     RIG_ENTRY(0x1005, 0, WEFT_U32, 0x80),
    RIG_ENTRY(0x1006, 0, WEFT_U32, 0),     RIG_ENTRY(0x1007, 0, WEFT_U32, 0),
    RIG_ENTRY(0x100C, 0, WEFT_U16, 0),     RIG_ENTRY(0x100D, 0, WEFT_U8, 0),
    RIG_ENTRY(0x1012, 0, WEFT_U32, 0x100), RIG_ENTRY(0x1014, 0, WEFT_U32, 0x85),
    RIG_ENTRY(0x1015, 0, WEFT_U16, 0),     RIG_ENTRY(0x1016, 1, WEFT_U32, 0),
    RIG_ENTRY(0x1016, 2, WEFT_U32, 0),     RIG_ENTRY(0x1017, 0, WEFT_U16, 0),
    RIG_ENTRY(0x1018, 1, WEFT_U32, 0x11),  RIG_ENTRY(0x1018, 2, WEFT_U32, 0x22),
    RIG_ENTRY(0x1018, 3, WEFT_U32, 0x33),  RIG_ENTRY(0x1018, 4, WEFT_U32, 0x80000045),
    RIG_ENTRY(0x1019, 0, WEFT_U8, 0),      RIG_ENTRY(0x1028, 7, WEFT_U32, INVALID),
    RIG_ENTRY(0x1029, 1, WEFT_U8, 0),      RIG_ENTRY(0x2000, 1, WEFT_U8, 0),
    RIG_ENTRY(0x2000, 2, WEFT_U16, 0),     RIG_ENTRY(0x2000, 3, WEFT_U32, 0),
    RIG_ENTRY(0x2000, 4, WEFT_I16, 0),     RIG_ENTRY(0x2000, 5, WEFT_BOOL, 0),
    RIG_ENTRY(0x2000, 6, WEFT_U64, 0),
};

WEFT_PRINTF(1, 2) static void tell(const char *format, ...)
{
    char text[64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    size_t used = strlen(rig.told);
    snprintf(rig.told + used, sizeof rig.told - used, "%s%s", used ? ", " : "", text);
    if (rig.on_told)
        rig.on_told();
}

static void on_state(void *arg, struct weft_node *node, enum weft_nmt_state state)
{
    CHECK(arg == &rig && node == rig.node && state == weft_node_state(node));
    tell("%s", weft_nmt_state_name(state));
}

static void on_reset(void *arg, struct weft_node *node, enum weft_nmt_command command)
{
    CHECK(arg == &rig && node == rig.node);
    tell("reset %X", command);
}

static void on_sync(void *arg, struct weft_node *node, uint8_t counter)
{
    CHECK(arg == &rig && node == rig.node);
    tell("sync %u", counter);
}

static void on_time(void *arg, struct weft_node *node, int64_t unix_ns)
{
    CHECK(arg == &rig && node == rig.node);
    tell("time %lld ms", (long long)(unix_ns / WEFT_MS));
}

static void on_emcy(void *arg, struct weft_node *node, uint8_t producer,
                    const struct weft_emcy *emcy)
{
    CHECK(arg == &rig && node == rig.node);
    tell("emcy %u %04X %02X %02X", producer, emcy->code, emcy->error_register, emcy->data[4]);
}

static void on_heartbeat(void *arg, struct weft_node *node, uint8_t producer,
                         enum weft_nmt_state state)
{
    CHECK(arg == &rig && node == rig.node);
    tell("node %u %s", producer, weft_nmt_state_name(state));
}

static void on_bit_rate(void *arg, struct weft_node *node, uint32_t bit_rate)
{
    CHECK(arg == &rig && node == rig.node);
    tell("bit rate %u", bit_rate);
}

struct entry_list {
    struct weft_entry *entries;
    size_t count;
};

/* The first of two entries for one object wins. */
static void add(struct entry_list *list, struct weft_entry entry)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->entries[i].index == entry.index && list->entries[i].sub == entry.sub)
            return;
    list->entries[list->count++] = entry;
}

static void add_pdo(struct entry_list *list, uint16_t index)
{
    add(list, (struct weft_entry)RIG_ENTRY(index, 1, WEFT_U32, INVALID));
    add(list, (struct weft_entry)RIG_ENTRY(index, 2, WEFT_U8, 255));
    add(list, (struct weft_entry)RIG_ENTRY(index, 3, WEFT_U16, 0));
    add(list, (struct weft_entry)RIG_ENTRY(index, 5, WEFT_U16, 0));
    add(list, (struct weft_entry)RIG_ENTRY(index, 6, WEFT_U8, 0));
    for (uint8_t sub = 0; sub <= 8; sub++)
        add(list, (struct weft_entry)RIG_ENTRY(index + 0x200, sub, sub ? WEFT_U32 : WEFT_U8, 0));
}

void rig_prepare(const struct weft_entry *extra, size_t count)
{
    rig = (struct node_rig){.options = {.id = 5,
                                        .on_state = on_state,
                                        .on_reset = on_reset,
                                        .on_sync = on_sync,
                                        .on_time = on_time,
                                        .on_emcy = on_emcy,
                                        .on_heartbeat = on_heartbeat,
                                        .on_bit_rate = on_bit_rate,
                                        .arg = &rig}};
    wire_open(&rig.wire);
    struct entry_list list = {calloc(count + 128, sizeof *extra), 0};
    CHECK(list.entries);
    for (size_t i = 0; i < count; i++)
        add(&list, extra[i]);
    for (size_t i = 0; i < sizeof common / sizeof *common; i++)
        add(&list, common[i]);
    for (uint16_t i = 0; i < 2; i++) {
        add_pdo(&list, 0x1400 + i);
        add_pdo(&list, 0x1800 + i);
    }
    CHECK(weft_dict_open(list.entries, list.count, &rig.options.dict, NULL) == 0);
    free(list.entries);
}

void rig_open(void)
{
    CHECK(weft_node_open(rig.wire.core, &rig.options, &rig.node, NULL) == 0);
}

void rig_boot(const struct weft_entry *extra, size_t count)
{
    rig_prepare(extra, count);
    rig_open();
    CHECK(weft_node_start(rig.node) == 0);
    rig_forget();
}

void rig_close(void)
{
    weft_node_close(rig.node);
    weft_dict_close(rig.options.dict);
    wire_close(&rig.wire);
}

void rig_hear(const char *frame)
{
    wire_hear(&rig.wire, frame);
}

void rig_wait_ms(int64_t duration_ms)
{
    wire_wait(&rig.wire, duration_ms * WEFT_MS);
}

void rig_forget(void)
{
    wire_sent(&rig.wire);
    rig_told();
}

const char *rig_told(void)
{
    static char told[sizeof rig.told];
    memcpy(told, rig.told, sizeof told);
    rig.told[0] = '\0';
    return told;
}

weft_abort rig_try(uint16_t index, uint8_t sub, uint32_t value)
{
    char text[32];
    snprintf(text, sizeof text, "605#%02X%04X%02X%08X", 0x33U - 4U * rig_entry(index, sub)->size,
             __builtin_bswap16(index), sub, __builtin_bswap32(value));
    rig_hear(text);
    char *answer = rig.wire.log_size ? strstr(rig.wire.log, "585#") : NULL;
    CHECK(answer);
    size_t length = strlen("585#0011223344556677");
    weft_abort abort = __builtin_bswap32((uint32_t)strtoul(answer + length - 8, NULL, 16));
    if (answer > rig.wire.log || answer[length])
        length++;
    if (answer > rig.wire.log)
        answer--;
    memmove(answer, answer + length, strlen(answer + length) + 1);
    rig.wire.log_size -= length;
    return abort;
}

void rig_write(uint16_t index, uint8_t sub, uint32_t value)
{
    CHECK(rig_try(index, sub, value) == 0);
}

void rig_map(uint16_t index, uint32_t cob_id, uint8_t transmission, const uint32_t *mapping)
{
    rig_write(index, 1, cob_id | INVALID);
    rig_write(index, 2, transmission);
    rig_write(index + 0x200, 0, 0);
    uint8_t count = 0;
    for (; mapping[count]; count++)
        rig_write(index + 0x200, count + 1, mapping[count]);
    rig_write(index + 0x200, 0, count);
    rig_write(index, 1, cob_id);
}

const struct weft_entry *rig_entry(uint16_t index, uint8_t sub)
{
    const struct weft_entry *entry = weft_dict_find(rig.options.dict, index, sub);
    CHECK(entry);
    return entry;
}

int64_t rig_get(uint16_t index, uint8_t sub)
{
    return weft_node_get(rig.node, rig_entry(index, sub));
}

void rig_set(uint16_t index, uint8_t sub, int64_t value)
{
    CHECK(weft_node_set(rig.node, rig_entry(index, sub), value) == 0);
}
