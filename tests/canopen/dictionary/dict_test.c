#include <errno.h>

#include "samples.h"

TestSuite(dict, .init = leaks_begin, .fini = close_sample);

Test(dict, entries_in_any_order_are_copied_sorted_and_given_a_sub_index_0)
{
    char name[] = "Gain";
    uint8_t text[] = "abc";
    const struct weft_entry entries[] = {
        {0x2001, 3, .type = WEFT_I16, .name = name, .default_value = {true, .raw = (uint64_t)-2}},
        {0x2000, 0, .type = WEFT_VISIBLE_STRING, .default_value = {true, .size = 3, .bytes = text}},
        {0x1014, 0, .type = WEFT_U32},
    };
    cr_assert_eq(weft_dict_open(entries, 3, &dict, &error), 0);
    name[0] = '?';
    text[0] = '?';
    size_t count;
    const struct weft_entry *all = weft_dict_entries(dict, &count);
    cr_assert(count == 4 && all[0].index == 0x1014 && all[3].sub == 3);
    cr_assert(at(0x2001, 0)->implied && at(0x2001, 0)->initial.raw == 3);
    cr_assert_str_eq(at(0x2001, 3)->name, "Gain");
    cr_assert_eq(at(0x2001, 3)->initial.raw, 0xFFFE);
    cr_assert_arr_eq(at(0x2000, 0)->initial.bytes, "abc", 3);
    cr_assert_eq(weft_constant_raw(&at(0x1014, 0)->initial, 5), 0x85);
    cr_assert(!weft_dict_find(dict, 0x2001, 1) && !weft_dict_find(dict, 0x1000, 0));
    cr_assert(weft_dict_seek(dict, 0x1015) == &all[1] && !weft_dict_seek(dict, 0x2002));
    cr_assert_eq(weft_dict_find_object(dict, 0x2001)->code, WEFT_OBJECT_RECORD);
}

Test(dict, faulty_entries_are_refused_by_name)
{
    const struct weft_entry faulty[] = {{0x2000, 1, .type = WEFT_U8},
                                        {0x2000, 1, .type = WEFT_U8},
                                        {0x2000, 2, .name = "no type"},
                                        {0x2000, 3, .type = WEFT_U8, .high = {true, .raw = 256}}};
    cr_assert_eq(weft_dict_open(faulty, 2, &dict, &error), -EINVAL);
    cr_assert_str_eq(error.message, "2000:01 is given twice");
    cr_assert_eq(weft_dict_open(faulty + 2, 1, &dict, &error), -EINVAL);
    cr_assert_str_eq(error.message, "2000:02 has no known data type");
    cr_assert_eq(weft_dict_open(faulty + 3, 1, &dict, &error), -EINVAL);
    cr_assert(strstr(error.message, "2000:03 has a value or limit"));
}

Test(dict, an_empty_dictionary_finds_nothing_and_outlives_its_first_owner)
{
    cr_assert_eq(weft_dict_open(NULL, 0, &dict, &error), 0);
    weft_dict_close(weft_dict_retain(dict));
    cr_assert(!weft_dict_find(dict, 0, 0) && !weft_dict_seek(dict, 0));
}

Test(dict, exactly_the_entries_that_exist_are_found)
{
    cr_assert_eq(weft_dict_load(DRIVE_EDS, &dict, &error), 0);
    assert_no_warning();
    size_t count;
    const struct weft_entry *next = weft_dict_entries(dict, &count);
    for (uint32_t address = 0x100000; address < 0x610000; address++) {
        const struct weft_entry *entry =
            weft_dict_find(dict, (uint16_t)(address >> 8), (uint8_t)address);
        CHECK(!entry || (entry == next++ && (uint32_t)(entry->index << 8 | entry->sub) == address));
        count -= entry != NULL;
    }
    cr_assert_eq(count, 0);
}

Test(dict, an_entry_is_looked_up_by_address_or_name)
{
    cr_assert_eq(weft_dict_load(DRIVE_EDS, &dict, &error), 0);
    const struct weft_entry *entry;
    const char *const spellings[] = {"1018:01", "0x1018:1", "1018sub1", "vendor-id",
                                     "Identity object.Vendor-ID"};
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++)
        cr_assert(weft_dict_lookup(dict, spellings[i], &entry, &error) == 0 &&
                  entry == at(0x1018, 1));
    cr_assert(weft_dict_lookup(dict, "6041", &entry, &error) == 0 && entry == at(0x6041, 0));
    cr_assert_eq(weft_dict_lookup(dict, "COB-ID", &entry, &error), -EINVAL);
    cr_assert(strstr(error.message, "1400:01 and 1401:01"));
    cr_assert_eq(weft_dict_lookup(dict, "Identity object", &entry, &error), -ENOENT);
    cr_assert(strstr(error.message, "all of object 1018"));
    const char *const unknown[] = {"", "1018:05", "11018:01", "1018:101", "1018:", "Status"};
    for (size_t i = 0; i < sizeof unknown / sizeof *unknown; i++)
        cr_assert_eq(weft_dict_lookup(dict, unknown[i], &entry, &error), -ENOENT);
}

Test(dict, a_name_that_looks_like_an_index_is_still_found)
{
    load(DEVICE "[2000]\nParameterName=Feed\nDataType=5\nAccessType=rw\n");
    const struct weft_entry *entry;
    cr_assert(weft_dict_lookup(dict, "Feed", &entry, &error) == 0 && entry == at(0x2000, 0));
}
