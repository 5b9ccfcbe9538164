#include <errno.h>
#include <glob.h>
#include <stdlib.h>

#include <weft/alloc.h>
#include <weft/concise.h>
#include <weft/dcf.h>

#include "samples.h"

TestSuite(dcf, .init = leaks_begin, .fini = close_sample);

/* Replaces `dict` by what its DCF reads back as. */
static int rewrite(const struct weft_dcf_options *options)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    int result = weft_dcf_write(dict, options, stream, &error);
    fclose(stream);
    if (result == 0)
        load(text);
    cr_assert(result == 0 || size == 0);
    free(text);
    return result;
}

static bool same(const struct weft_entry *entry, const struct weft_constant *a,
                 const struct weft_constant *b)
{
    if (a->present != b->present || a->plus_node_id != b->plus_node_id || a->size != b->size)
        return false;
    return entry->size ? a->raw == b->raw : !a->size || !memcmp(a->bytes, b->bytes, a->size);
}

static void assert_round_trip(void)
{
    struct weft_dict *original = weft_dict_retain(dict);
    const struct weft_dict_info *info = weft_dict_info(original);
    cr_assert_eq(rewrite(NULL), 0, "%s", error.message);
    size_t count;
    size_t count_again;
    const struct weft_entry *a = weft_dict_entries(original, &count);
    const struct weft_entry *b = weft_dict_entries(dict, &count_again);
    cr_assert_eq(count, count_again, "%s", info->path);
    for (; count; count--, a++, b++) {
        bool equal = a->index == b->index && a->sub == b->sub && a->type == b->type &&
                     a->access == b->access && a->mappable == b->mappable &&
                     !strcmp(a->name, b->name) && same(a, &a->initial, &b->initial) &&
                     same(a, &a->value, &b->value) && same(a, &a->low, &b->low) &&
                     same(a, &a->high, &b->high) &&
                     (!a->default_value.present || same(a, &a->default_value, &b->default_value)) &&
                     weft_dict_find_object(original, a->index)->code ==
                         weft_dict_find_object(dict, a->index)->code;
        if (!equal)
            cr_assert_fail("%s: %04X:%02X differs", info->path, a->index, a->sub);
    }
    const struct weft_dict_info *again = weft_dict_info(dict);
    cr_assert(info->vendor_id.raw == again->vendor_id.raw && info->node_id == again->node_id &&
              info->dummy_types == again->dummy_types &&
              info->lss_supported == again->lss_supported &&
              !strcmp(info->product_name, again->product_name));
    cr_assert_arr_eq(info->bit_rates, again->bit_rates, sizeof info->bit_rates);
    weft_dict_close(original);
}

Test(dcf, the_example_reads_back_the_same_and_without_a_warning)
{
    cr_assert_eq(weft_dict_load(DRIVE_EDS, &dict, &error), 0);
    assert_round_trip();
    assert_no_warning();
}

Test(dcf, awkward_values_read_back_the_same)
{
    const struct weft_entry entries[] = {
        {0x2000, 1, .type = WEFT_VISIBLE_STRING, .name = "\"quoted\"",
         .value = {true, .size = 4, .bytes = (const uint8_t *)" a; "}},
        {0x2000, 2, .type = WEFT_OCTET_STRING, .value = {.present = true}},
        {0x2000, 3, .type = WEFT_R32, .value = {true, .raw = 0x7FC12345}},
        {0x2000, 4, .type = WEFT_R64, .value = {true, .raw = 1}},
        {0x2000, 5, .type = WEFT_I64, .value = {true, .raw = UINT64_C(1) << 63}},
        {0x2000, 6, .type = WEFT_TIME_OF_DAY, .value = {true, .raw = 0xFFFFFFFFFFFF}},
    };
    cr_assert_eq(weft_dict_open(entries, sizeof entries / sizeof *entries, &dict, &error), 0);
    assert_round_trip();
}

Test(dcf, every_vendor_file_reads_back_the_same)
{
    glob_t files;
    if (glob(WEFT_SOURCE_DIR "/../shared/eds/*.[ed][dc][sf]", 0, NULL, &files) != 0)
        cr_skip_test("the vendors' files are absent");
    size_t refused = 0;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        weft_dict_close(dict);
        if (weft_dict_load(files.gl_pathv[i], &dict, &error) == 0)
            assert_round_trip();
        else
            refused++;
    }
    cr_assert_eq(refused, 1);
    globfree(&files);
}

Test(dcf, the_options_commission_the_device)
{
    cr_assert_eq(weft_dict_load(DRIVE_EDS, &dict, &error), 0);
    const struct weft_write values[] = {{0x1017, 0, (const uint8_t *)"\xE8\x03", 2},
                                        {0x2000, 0, (const uint8_t *)"left", 4}};
    cr_assert_eq(rewrite(&(struct weft_dcf_options){5, 500000, "Axis", values, 2, false}), 0);
    cr_assert(weft_dict_info(dict)->node_id == 5 && weft_dict_info(dict)->bit_rate == 500000);
    cr_assert_str_eq(weft_dict_info(dict)->node_name, "Axis");
    cr_assert(at(0x1017, 0)->value.raw == 1000 && at(0x1017, 0)->default_value.raw == 0);
    cr_assert_str_eq((const char *)at(0x2000, 0)->value.bytes, "left");
}

Test(dcf, what_a_dcf_cannot_hold_is_refused_before_anything_is_written)
{
    cr_assert_eq(weft_dict_load(DRIVE_EDS, &dict, &error), 0);
    struct weft_write value = {0x2000, 0, (const uint8_t *)"a\n[b]", 5};
    struct weft_dcf_options options = {.values = &value, .value_count = 1};
    cr_assert(rewrite(&options) == -EINVAL && strstr(error.message, "2000:00 has a line break"));
    value.index = 0x1017;
    cr_assert_eq(rewrite(&options), -EMSGSIZE);
    value.index = 0x1234;
    cr_assert_eq(rewrite(&options), -ENOENT);
    cr_assert_eq(rewrite(&(struct weft_dcf_options){.node_id = 128}), -EINVAL);
}

Test(dcf, a_value_that_would_not_load_again_is_refused)
{
    load(DEVICE "[2000]\nDataType=1\nAccessType=rw\n");
    struct weft_write value = {0x2000, 0, (const uint8_t *)"\2", 1};
    cr_assert_eq(rewrite(&(struct weft_dcf_options){.values = &value, .value_count = 1}), -EINVAL);
    cr_assert(strstr(error.message, "2000:00 is BOOLEAN"));
    struct weft_dict *other;
    struct weft_entry real = {0x2000, .type = WEFT_R32, .value = {true, .plus_node_id = true}};
    cr_assert_eq(weft_dict_open(&real, 1, &other, &error), -EINVAL);
}

Test(dcf, one_too_large_to_load_again_is_refused)
{
    char *text;
    cr_assert_gt(asprintf(&text, DEVICE "[2000]\nCompactSubObj=254\nDataType=9\nDefaultValue=%0*d",
                          WEFT_DICT_MAX_FILE_SIZE / 250, 0),
                 0);
    load(text);
    free(text);
    cr_assert(rewrite(NULL) == -EFBIG && strstr(error.message, "16 MiB"));
}

Test(dcf, a_full_disk_is_an_error)
{
    cr_assert_eq(weft_dict_load(DRIVE_EDS, &dict, &error), 0);
    FILE *full = fopen("/dev/full", "w");
    cr_assert_eq(weft_dcf_write(dict, NULL, full, &error), -EIO);
    fclose(full);
}

static const uint8_t concise[] = {2, 0,    0,    0,    0x17, 0x10, 0, 2, 0, 0,
                                  0, 0xE8, 0x03, 0x00, 0x20, 5,    0, 0, 0, 0};

Test(dcf, a_concise_dcf_is_decoded_and_encoded)
{
    struct weft_write *writes;
    size_t count;
    cr_assert_eq(weft_concise_decode(concise, sizeof concise, &writes, &count, &error), 0);
    cr_assert(count == 2 && writes[0].index == 0x1017 && writes[0].size == 2);
    cr_assert_arr_eq(writes[0].data, "\xE8\x03", 2);
    cr_assert(writes[1].index == 0x2000 && writes[1].sub == 5 && writes[1].size == 0);
    uint8_t *data;
    size_t size;
    cr_assert_eq(weft_concise_encode(writes, count, &data, &size), 0);
    cr_assert(size == sizeof concise && !memcmp(data, concise, size));
    weft_free(data);
    weft_free(writes);
}

Test(dcf, a_concise_dcf_of_any_other_length_is_refused)
{
    uint8_t longer[sizeof concise + 1] = {0};
    memcpy(longer, concise, sizeof concise);
    struct weft_write *writes;
    size_t count;
    for (size_t size = 0; size <= sizeof longer; size++)
        if (size != sizeof concise)
            cr_assert_eq(weft_concise_decode(longer, size, &writes, &count, &error), -EINVAL);
    cr_assert_eq(weft_concise_load(DRIVE_EDS, &writes, &count, &error), -EINVAL);
    cr_assert(strstr(error.message, "drive.eds: not a concise DCF"));
}

Test(dcf, text_that_is_not_utf8_goes_back_as_the_bytes_that_it_was)
{
    load(DEVICE "ProductName=Ger\xE4t\n[1008]\nDataType=9\nAccessType=ro\n"
                "[2000]\nParameterName=\xB0K\nDenotation=C:\\xB0\nDataType=5\nAccessType=ro\n"
                "CompactSubObj=1\n");
    cr_assert_str_eq(at(0x2000, 1)->name, "\\xB0K1");
    char written[4096] = "";
    FILE *stream = fmemopen(written, sizeof written, "w");
    cr_assert_eq(weft_dcf_write(dict, &(struct weft_dcf_options){.node_name = "\\x"}, stream, NULL),
                 0);
    fclose(stream);
    static const char *const lines[] = {"ProductName=Ger\xE4t\n", "DefaultValue=Ger\xE4t\n",
                                        "ParameterName=\xB0K\n",  "ParameterName=\xB0K1\n",
                                        "Denotation=C:\\xB0\n",   "NodeName=\\x\n"};
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++)
        cr_assert(strstr(written, lines[i]), "line %zu is missing", i);
}
