/* A node's values and callbacks, as its application sees them. */
#include <errno.h>
#include <stdio.h>

#include <criterion/criterion.h>

#include "canopen/protocol/sdo/server.h"
#include "support/check.h"
#include "support/sdo_rig.h"

static struct weft_object_call latest;
static weft_abort verdict;
static weft_abort aborted;
static int calls;
static void (*action)(void);

static weft_abort on_call(void *arg, struct weft_object_call *call)
{
    cr_assert(arg == &calls && call->node == rig.node);
    latest = *call;
    calls++;
    if (action)
        action();
    return verdict;
}

static void on_abort(void *arg, const struct weft_object_call *call, weft_abort abort)
{
    cr_assert(arg == &calls && call->ticket == latest.ticket);
    aborted = abort;
}

static void handle(uint16_t index, int sub, bool stream)
{
    struct weft_handler handler = {on_call, on_call, .on_abort = on_abort, .arg = &calls,
                                   .stream = stream};
    cr_assert_eq(weft_node_handle(rig.node, index, sub, &handler), 0);
}

TestSuite(objects, .init = sdo_rig_boot, .fini = rig_close);

Test(every_type, keeps_its_whole_range_and_spares_its_neighbours, .fini = rig_close)
{
    struct weft_entry entries[WEFT_U64];
    size_t count = 0;
    for (unsigned type = 1; type <= WEFT_U64; type++) {
        if (weft_type_info(type))
            entries[count++] =
                (struct weft_entry){0x3000, (uint8_t)type, .type = type, .name = "Value"};
    }
    cr_assert_eq(count, 25);
    rig_boot(entries, count);
    for (size_t i = count; i-- > 0;) {
        const struct weft_entry *entry = rig_entry(0x3000, entries[i].sub);
        const struct weft_type_info *type = weft_type_info(entry->type);
        if (type->kind == WEFT_SIGNED || type->kind == WEFT_UNSIGNED) {
            int64_t most = (int64_t)(UINT64_MAX >> (64 - type->bits + (type->kind == WEFT_SIGNED)));
            int64_t other_end = type->kind == WEFT_SIGNED ? -most - 1 : most;
            cr_assert_eq(weft_node_set(rig.node, entry, other_end), 0);
            cr_assert(type->bits == 64 || weft_node_set(rig.node, entry, most + 1) == -ERANGE);
            cr_assert_eq(weft_node_get(rig.node, entry), other_end);
        }
        cr_assert_eq(
            weft_node_set_bytes(rig.node, entry, "\1\2\3\4\5\6\7\10", type->size ? type->size : 8),
            0);
    }
    for (size_t i = 0; i < count; i++) {
        size_t size;
        const void *bytes = weft_node_get_bytes(rig.node, rig_entry(0x3000, entries[i].sub), &size);
        cr_assert(size > 0 && memcmp(bytes, "\1\2\3\4\5\6\7\10", size) == 0);
    }
}

Test(objects, the_application_is_bound_by_types_and_limits_but_not_by_access)
{
    int64_t value;
    double real;
    size_t size;
    cr_assert_eq(weft_node_set(rig.node, rig_entry(0x2102, 0), 7), 0);
    cr_assert(weft_node_read(rig.node, rig_entry(0x2102, 0), &value) == 0 && value == 7);
    cr_assert_eq(weft_node_set(rig.node, rig_entry(0x2104, 0), 6), -ERANGE);
    cr_assert_eq(weft_node_set_real(rig.node, rig_entry(0x2106, 0), 0.5), 0);
    cr_assert_eq(weft_node_set_real(rig.node, rig_entry(0x2106, 0), 1.5), -ERANGE);
    cr_assert(weft_node_read_real(rig.node, rig_entry(0x2106, 0), &real) == 0 && real == 0.5);
    cr_assert_eq(weft_node_get_real(rig.node, rig_entry(0x2102, 0)), 7.0);
    cr_assert_eq(weft_node_set(rig.node, rig_entry(0x2100, 0), 1), -EINVAL);
    cr_assert_eq(weft_node_read(rig.node, rig_entry(0x2100, 0), &value), -EINVAL);
    cr_assert_eq(weft_node_set(rig.node, rig_entry(0x1201, 1), 0x601), -EINVAL);
    cr_assert_eq(weft_node_set(rig.node, NULL, 1), -ENOENT);
    cr_assert_eq(weft_node_set_bytes(rig.node, rig_entry(0x2102, 0), "abc", 3), -EMSGSIZE);
    cr_assert_eq(weft_node_read_bytes(rig.node, rig_entry(0x2100, 0), &value, 8, &size), -EMSGSIZE);
    cr_assert_eq(size, 9);
}

Test(objects, a_string_is_the_dictionarys_until_written_and_after_a_reset)
{
    const struct weft_entry *entry = rig_entry(0x2100, 0);
    size_t size;
    cr_assert_eq(weft_node_get_bytes(rig.node, entry, &size), entry->initial.bytes);
    cr_assert_eq(weft_node_set_bytes(rig.node, entry, "own", 3), 0);
    rig_hear("000#8205");
    ASSERT_TEXT(0x2100, "own");
    rig_hear("000#8105");
    cr_assert_eq(weft_node_get_bytes(rig.node, entry, &size), entry->initial.bytes);
}

Test(objects, a_write_callback_sees_only_valid_values_and_may_refuse_them)
{
    handle(0x2104, 0, false);
    cr_assert_eq(rig_try(0x2104, 0, 6), WEFT_ABORT_TOO_HIGH);
    rig_set(0x2104, 0, 1);
    cr_assert_eq(calls, 0);
    rig_write(0x2104, 0, 0xFFFE);
    cr_assert(calls == 1 && latest.value == -2 && latest.size == 2);
    verdict = WEFT_ABORT_STATE;
    cr_assert_eq(rig_try(0x2104, 0, 3), WEFT_ABORT_STATE);
    cr_assert_eq(rig_get(0x2104, 0), -2);
    cr_assert_eq(aborted, 0);
}

Test(objects, a_handler_covers_an_object_or_one_entry)
{
    handle(0x2000, WEFT_EVERY_SUB, false);
    cr_assert_eq(weft_node_handle(rig.node, 0x2000, 2, NULL), 0);
    cr_assert_eq(weft_node_handle(rig.node, 0x2001, WEFT_EVERY_SUB, NULL), -ENOENT);
    cr_assert_eq(weft_node_handle(rig.node, 0x2000, 0x101, NULL), -ENOENT);
    verdict = WEFT_ABORT_HARDWARE;
    cr_assert_eq(rig_try(0x2000, 1, 1), WEFT_ABORT_HARDWARE);
    cr_assert_eq(rig_try(0x2000, 2, 1), 0);
    cr_assert_eq(rig_try(0x2000, 3, 1), WEFT_ABORT_HARDWARE);
    ASSERT_ANSWER("605#2F00210041000000", "585#6000210000000000");
}

Test(objects, callbacks_may_answer_later_than_the_servers_timeout)
{
    handle(0x2000, 1, false);
    verdict = WEFT_LATER;
    ASSERT_ANSWER("605#2F00200111000000", "");
    rig_wait_ms(60000);
    cr_assert_eq(rig_get(0x2000, 1), 0);
    cr_assert_eq(weft_node_answer(&latest, 0), 0);
    ASSERT_SENT("585#6000200100000000");
    cr_assert_eq(rig_get(0x2000, 1), 0x11);
    cr_assert_eq(weft_node_answer(&latest, 0), -ENOENT);

    ASSERT_ANSWER("605#4000200100000000", "");
    rig_set(0x2000, 1, 0x22);
    cr_assert_eq(weft_node_answer(&latest, 0), 0);
    ASSERT_SENT("585#4F00200122000000");
}

Test(objects, an_answer_that_comes_after_the_abort_is_not_taken_for_the_next)
{
    handle(0x2000, 1, false);
    verdict = WEFT_LATER;
    rig_hear("605#2F00200111000000");
    struct weft_object_call first = latest;
    rig_hear("605#8000200100000405");
    cr_assert_eq(aborted, WEFT_ABORT_TIMEOUT);
    rig_hear("605#2F00200122000000");
    cr_assert_eq(weft_node_answer(&first, 0), -ENOENT);
    cr_assert_eq(weft_node_answer(&latest, WEFT_ABORT_VALUE), 0);
    ASSERT_SENT("585#8000200130000906");
    cr_assert_eq(rig_get(0x2000, 1), 0);
}

static void answer_at_once(void)
{
    cr_assert_eq(weft_node_answer(&latest, 0), 0);
}

Test(objects, a_callback_may_answer_before_it_returns)
{
    handle(0x2000, 1, false);
    verdict = WEFT_LATER;
    action = answer_at_once;
    ASSERT_ANSWER("605#2F00200111000000", "585#6000200100000000");
}

static void reset(void)
{
    cr_assert_eq(weft_node_command(rig.node, WEFT_NMT_RESET), 0);
}

Test(objects, the_confirmation_leaves_before_the_reset_that_the_write_causes)
{
    handle(0x2000, 1, false);
    action = reset;
    ASSERT_ANSWER("605#2F00200111000000", "585#6000200100000000 705#00");
    cr_assert_eq(rig_get(0x2000, 1), 0);
    verdict = WEFT_LATER;
    ASSERT_ANSWER("605#2F00200111000000", "");
    cr_assert_eq(weft_node_answer(&latest, 0), 0);
    ASSERT_SENT("585#6000200100000000 705#00");
}

static void reset_then_more(void)
{
    reset();
    cr_assert_eq(weft_node_command(rig.node, WEFT_NMT_RESET_COMM), 0);
    cr_assert_eq(weft_node_command(rig.node, WEFT_NMT_START), 0);
    cr_assert_eq(weft_node_command(rig.node, (enum weft_nmt_command)3), -EINVAL);
}

Test(objects, a_callbacks_later_commands_do_not_undo_its_reset)
{
    handle(0x2000, 1, false);
    action = reset_then_more;
    ASSERT_ANSWER("605#2F00200111000000", "585#6000200100000000 705#00");
    cr_assert_eq(rig_get(0x2000, 1), 0);
    cr_assert_eq(weft_node_state(rig.node), WEFT_OPERATIONAL);
}

static void reset_and_start(void)
{
    reset();
    cr_assert_eq(weft_node_command(rig.node, WEFT_NMT_START), 0);
}

static void hear_at_once(const char *first, const char *second)
{
    const struct weft_frame frames[] = {frame_from_text(first), frame_from_text(second)};
    weft_core_run(rig.wire.core, frames, 2, rig.wire.now_ns);
}

Test(objects, a_stop_that_overtakes_a_callbacks_reset_follows_it)
{
    handle(0x2000, 1, false);
    action = reset_and_start;
    hear_at_once("605#2F00200111000000", "000#0205");
    ASSERT_SENT("585#6000200100000000 705#00");
    cr_assert_eq(rig_get(0x2000, 1), 0);
    cr_assert_eq(weft_node_state(rig.node), WEFT_STOPPED);
}

static void start(void)
{
    cr_assert_eq(weft_node_command(rig.node, WEFT_NMT_START), 0);
}

Test(objects, a_callbacks_start_does_not_undo_a_later_command)
{
    handle(0x2000, 1, false);
    action = start;
    hear_at_once("605#2F00200111000000", "000#8005");
    cr_assert_eq(weft_node_state(rig.node), WEFT_PRE_OPERATIONAL);
}

static void close_node(void)
{
    weft_node_close(rig.node);
    rig.node = NULL;
}

Test(objects, a_callback_may_close_its_node)
{
    handle(0x2100, 0, false);
    action = close_node;
    ASSERT_ANSWER("605#2F00210041000000", "");
    cr_assert(calls == 1 && aborted == 0);
}

static void reset_and_close(void)
{
    reset();
    close_node();
}

Test(objects, a_callback_that_closes_its_node_gives_up_its_commands)
{
    handle(0x2100, 0, false);
    action = reset_and_close;
    ASSERT_ANSWER("605#2F00210041000000", "");
    ASSERT_TOLD("");
}

static void on_received(void *arg, struct weft_node *node, const struct weft_entry *entry)
{
    *(int64_t *)arg += weft_node_get(node, entry);
}

Test(objects, an_rpdo_tells_of_each_watched_entry_that_it_wrote)
{
    int64_t sum = 0;
    struct weft_handler handler = {.on_received = on_received, .arg = &sum};
    cr_assert_eq(weft_node_handle(rig.node, 0x2000, 2, &handler), 0);
    rig_map(0x1400, 0x205, 255, (const uint32_t[]){0x20000108, 0x20000210, 0});
    rig_hear("000#0105");
    rig_hear("205#013412");
    cr_assert_eq(sum, 0x1234);
}

Test(objects, a_streamed_write_is_last_only_once_it_is_sound_and_is_not_kept)
{
    handle(0x2101, 0, true);
    ASSERT_ANSWER("605#C601210009000000", "585#A40121007F000000");
    rig_hear("605#0131323334353637");
    ASSERT_ANSWER("605#8238390000000000", "585#A2027F0000000000");
    cr_assert_eq(calls, 0);
    ASSERT_ANSWER("605#D5C3310000000000", "585#A100000000000000");
    cr_assert(calls == 1 && latest.last && latest.size == 9 && latest.total == 9);
    ASSERT_TEXT(0x2101, "");
    ASSERT_ANSWER("605#21012100FEFFFFFF", "585#6001210000000000");
}

Test(objects, a_streamed_write_gets_no_piece_beyond_the_announced_size)
{
    handle(0x2101, 0, true);
    ASSERT_ANSWER("605#C201210088130000", "585#A40121007F000000");
    for (unsigned i = 0; i < 12 * 127 && !aborted; i++) {
        char segment[32];
        snprintf(segment, sizeof segment, "605#%02X31323334353637", i % 127 + 1);
        rig_hear(segment);
        cr_assert(latest.offset + latest.size <= 5000);
    }
    cr_assert_eq(aborted, WEFT_ABORT_TOO_LONG);
}

/* That is 4 GiB on a 32-bit machine. The stream is moved there by hand. */
Test(objects, a_streamed_read_ends_before_its_offset_wraps)
{
    handle(0x2101, 0, true);
    ASSERT_ANSWER("605#4001210000000000", "585#4001210000000000");
    weft__node_objects(rig.node)->servers->transfer.data.base = SIZE_MAX - 2 * WEFT_PIECE_SIZE + 1;
    for (int i = 0; calls == 1; i++) {
        rig_forget();
        rig_hear(i % 2 ? "605#7000000000000000" : "605#6000000000000000");
    }
    ASSERT_SENT("585#8001210005000405");
    cr_assert_eq(aborted, WEFT_ABORT_MEMORY);
}

Test(objects, a_streamed_read_announces_what_it_knows_and_tells_of_an_abort)
{
    handle(0x2101, 0, true);
    ASSERT_ANSWER("605#4001210000000000", "585#4001210000000000");
    rig_wait_ms(2000);
    ASSERT_SENT("585#8001210000000405");
    cr_assert_eq(aborted, WEFT_ABORT_TIMEOUT);

    verdict = WEFT_LATER;
    rig_hear("605#4001210000000000");
    latest.data = (char[]){"AB"};
    latest.size = 2;
    cr_assert_eq(weft_node_answer(&latest, 0), 0);
    ASSERT_SENT("585#4B01210041420000");
    rig_hear("605#4001210000000000");
    latest.size = WEFT_PIECE_SIZE + 1;
    cr_assert_eq(weft_node_answer(&latest, 0), -EMSGSIZE);
    ASSERT_SENT("585#8001210000000008");
}

Test(objects, a_sum_that_the_node_id_takes_past_its_type_is_no_value_and_no_limit)
{
    const struct weft_entry entries[] = {
        RIG_ENTRY(0x1000, 0, WEFT_U32, 0),
        {0x2000, 0, .type = WEFT_U8, .access = WEFT_RW, .default_value = {true, true, .raw = 0xFE}},
        {0x2001, 0, .type = WEFT_I8, .access = WEFT_RW, .default_value = {true, true, .raw = 0xFE},
         .high = {true, true, .raw = 0x7E}},
    };
    rig_close();
    sdo_rig_prepare();
    weft_dict_close(rig.options.dict);
    cr_assert_eq(weft_dict_open(entries, 3, &rig.options.dict, NULL), 0);
    sdo_rig_start();
    cr_assert_eq(rig_get(0x2000, 0), 0);
    cr_assert_eq(rig_get(0x2001, 0), 3);
    rig_write(0x2001, 0, 100);
}
