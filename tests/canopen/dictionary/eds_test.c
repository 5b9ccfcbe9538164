#include <errno.h>
#include <stdlib.h>

#include <weft/alloc.h>

#include "samples.h"

TestSuite(eds, .init = leaks_begin, .fini = close_sample);

#define VAR(type) "DataType=" #type "\nAccessType=rw\n"

Test(eds, the_way_a_file_was_saved_makes_no_difference)
{
    const char *const texts[] = {
        "[20a0sub0A]\nParameterName=a;b: c\nDefaultValue=7\n" VAR(5) "[20A0]\n" DEVICE,
        "\xEF\xBB\xBF[20A0]\r\n[20A0SUBa]\r\nparametername = a;b: c \r\nDEFAULTVALUE= 7\r\n" VAR(5)
            DEVICE,
        DEVICE "[20A0]\r[20A0subA]\r" VAR(5) "ParameterName=\"a;b: c\"\rDefaultValue=7",
        DEVICE "; note\n  [ 20A0 ]\n# note\n\t[20A0subA] ; note\n" VAR(
            0x0005) "  ParameterName=a;b: c\n"
                    "    DefaultValue=7 ; note\nUnit=V\n[ToolInfos]\nanything at all\n\x1A",
    };
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        load(texts[i]);
        cr_assert_str_eq(at(0x20A0, 10)->name, "a;b: c");
        cr_assert_eq(at(0x20A0, 10)->default_value.raw, 7);
        cr_assert(warns("20A0 has no sub-index 0") && !weft_dict_warning(dict, 1));
    }
}

Test(eds, numbers_are_read_in_every_spelling_or_warned_of)
{
    enum { ABSENT, PLAIN, RELATIVE };
    static const struct {
        enum weft_type type;
        int form;
        const char *text;
        uint64_t raw;
        const char *warning;
    } rows[] = {
        {WEFT_U32, RELATIVE, "$NODEID+0x180", 0x180, NULL},
        {WEFT_U32, RELATIVE, "0x180+$NODEID", 0x180, NULL},
        {WEFT_U32, RELATIVE, "$NodeID + 384 # note", 0x180, NULL},
        {WEFT_U32, RELATIVE, "0x80000000+$NODEID+0x200", 0x80000200, NULL},
        {WEFT_U8, RELATIVE, "$NODEID", 0, NULL},
        {WEFT_I32, PLAIN, "0x80000000", 0x80000000, NULL},
        {WEFT_I32, PLAIN, "-0x80000000", 0x80000000, NULL},
        {WEFT_I16, PLAIN, "-2", 0xFFFE, NULL},
        {WEFT_U8, PLAIN, "001", 1, NULL},
        {WEFT_U16, PLAIN, "1E+3", 1000, NULL},
        {WEFT_BOOL, PLAIN, "TRUE", 1, NULL},
        {WEFT_R32, PLAIN, "1", 0x3F800000, NULL},
        {WEFT_R32, PLAIN, "2.5e-1 ; note", 0x3E800000, NULL},
        {WEFT_R32, PLAIN, "0x40490FDB", 0x40490FDB, NULL},
        {WEFT_TIME_OF_DAY, PLAIN, "2 3", 0x200000003, NULL},
        {WEFT_TIME_OF_DAY, PLAIN, "0 ; note", 0, NULL},
        {WEFT_U8, ABSENT, "", 0, NULL},
        {WEFT_U8, PLAIN, "017", 15, "is read as octal"},
        {WEFT_U64, PLAIN, "0xFFFFFFFFFFULL", 0xFFFFFFFFFF, "has a C suffix"},
        {WEFT_U32, ABSENT, "$MY_NODE_ID+0x200", 0, "cannot be read as UNSIGNED32"},
        {WEFT_U32, ABSENT, "$NODEID+", 0, "cannot be read"},
        {WEFT_U32, ABSENT, "$NODEID+$NODEID", 0, "cannot be read"},
        {WEFT_U32, ABSENT, "09", 0, "cannot be read"},
        {WEFT_U32, ABSENT, "1.000", 0, "cannot be read"},
        {WEFT_U32, ABSENT, "12 ms", 0, "cannot be read"},
        {WEFT_R32, ABSENT, "1,5", 0, "cannot be read"},
        {WEFT_U8, ABSENT, "0x360", 0, "does not fit UNSIGNED8"},
        {WEFT_U8, ABSENT, "-1", 0, "does not fit"},
        {WEFT_I8, ABSENT, "200", 0, "does not fit"},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        char text[512];
        snprintf(text, sizeof text, "[2000]\nDefaultValue=%s\nDataType=%d\nAccessType=rw\n" DEVICE,
                 rows[i].text, rows[i].type);
        load(text);
        const struct weft_constant *value = &at(0x2000, 0)->default_value;
        cr_assert_eq(value->present + value->plus_node_id, rows[i].form, "%s", rows[i].text);
        cr_assert_eq(value->raw, rows[i].raw, "%s", rows[i].text);
        if (rows[i].warning)
            cr_assert(warns(rows[i].warning) && warns(":2: DefaultValue="), "%s", rows[i].text);
        else
            assert_no_warning();
    }
}

Test(eds, strings_and_domains_are_read_whatever_their_length)
{
    enum { LENGTH = 100000 };
    char *text;
    cr_assert_gt(asprintf(&text,
                          DEVICE "[2000]\n" VAR(
                              9) "DefaultValue=\" a;b \"\nParameterValue=\"\"\n"
                                 "[2001]\n" VAR(11) "DefaultValue=é\n"
                                                    "[2002]\nObjectType=2\nDefaultValue=%0*d\n",
                          2 * LENGTH, 42),
                 0);
    load(text);
    free(text);
    assert_no_warning();
    cr_assert_str_eq((const char *)at(0x2000, 0)->default_value.bytes, " a;b ");
    cr_assert(at(0x2000, 0)->initial.present && at(0x2000, 0)->initial.size == 0);
    cr_assert_arr_eq(at(0x2001, 0)->initial.bytes, "\xE9", 2);
    cr_assert(at(0x2002, 0)->initial.size == LENGTH &&
              at(0x2002, 0)->initial.bytes[LENGTH - 1] == 0x42);
}

#define MAPPING(count, slots) "[1A00]\nCompactSubObj=" #count "\n" VAR(7) "[1A00Value]\n" slots

Test(eds, harmless_faults_load_with_a_warning_that_gives_the_line)
{
    static const char *const rows[][2] = {
        {"Exported by a tool\n" DEVICE, ":1: the line is no KEY=VALUE"},
        {"[2000]\nDefaultValue 5\n" VAR(5) DEVICE, ":2: the line is no KEY=VALUE"},
        {"[2000]\n" VAR(5) "[2000]\n" DEVICE, ":4: [2000] is defined twice"},
        {"[2000]\n" VAR(5) "DataType=6\n" DEVICE, ":4: DataType is given twice"},
        {"[2000sub100]\n" DEVICE, ":1: [2000sub100] is no object's section"},
        {"[2000]\nParameterName=H\x94he\n" VAR(5) DEVICE,
         ":2: ParameterName has control characters or is not UTF-8"},
        {"[2000]\nAccessType=rw\n" DEVICE, ":1: 2000:00 has no DataType; it is taken as DOMAIN"},
        {"[2000]\n" VAR(0x40) DEVICE, ":2: 2000:00 has the unknown DataType 0x40"},
        {"[2000]\nDataType=5\n" DEVICE, ":1: 2000:00 has no AccessType; it is taken as ro"},
        {"[2000]\nDataType=5\nAccessType=W\n" DEVICE,
         ":3: 2000:00 has the unknown AccessType W; it is taken as wo"},
        {"[2000]\nObjectType=3\n" VAR(5) DEVICE, ":1: 2000 cannot have ObjectType 3"},
        {"[2000]\nLowLimit=0\nHighLimit=0xFF\n" VAR(2) DEVICE,
         ":2: 2000:00 has LowLimit above HighLimit"},
        {"[2000]\nLowLimit=0\n" VAR(9) DEVICE,
         ":2: 2000:00 has limits, which VISIBLE_STRING cannot"},
        {"[2000]\nLowLimit=1\nDefaultValue=0\n" VAR(5) DEVICE,
         ":1: 2000:00 has a default outside its limits"},
        {"[2000]\nDefaultValue=@ABCD\n" VAR(15) DEVICE,
         ":2: DefaultValue=@ABCD cannot be read as DOMAIN"},
        {"[2000]\nObjectType=8\n" DEVICE, ":1: 2000 is an ARRAY or RECORD without sub-indices"},
        {"[2000sub0]\n" VAR(5) DEVICE, ":1: 2000 has sub-indices but no section"},
        {"[2000]\nSubNumber=2\n[2000sub0]\n" VAR(5) DEVICE, ":2: 2000 has SubNumber=2, but 1"},
        {"[2000]\n[2000sub0]\n" VAR(7) "[2000sub1]\n" VAR(7) DEVICE, ":2: 2000:00 is UNSIGNED32"},
        {"[1018sub0]\nDataType=5\nAccessType=ro\nDefaultValue=3\n" DEVICE,
         ":1: 1018:00 is 3, but the highest sub-index is 4"},
        {"[2000sub2]\n" VAR(6) "[2000]\nObjectType=8\nCompactSubObj=2\n" VAR(5) DEVICE,
         ":1: the members of ARRAY 2000 differ"},
        {"[1018Value]\n5=1\n" DEVICE, ":2: object 1018 has no sub-index '5'"},
        {"[1018Value]\n1=7\n" DEVICE "VendorNumber=8\n",
         "1018:01 is 0x00000007, but [DeviceInfo] has VendorNumber=0x00000008"},
        {DEVICE "RevisionNumber=1.0.2\n", ":13: RevisionNumber=1.0.2 cannot be read"},
        {DEVICE "NrOfRxPDO=4\n", ":13: NrOfRXPDO=4, but the file describes 0"},
        {"[DeviceComissioning]\nNodeID=200\n" DEVICE, ":2: NodeID 200 is not"},
        {"[OptionalObjects]\nSupportedObjects=2\n1=0x1000\n" DEVICE,
         ":2: SupportedObjects=2, but the list has 1"},
        {"[OptionalObjects]\n1=0x1000\n2=0x1000\n" DEVICE, ":3: 1000 is listed twice"},
        {"[OptionalObjects]\n1=0x1017\n" DEVICE, ":2: 1017 is listed but has no section"},
        {"[OptionalObjects]\n" DEVICE, ":2: 1000 is in no object list"},
        {"[2000]\n" VAR(5) "[DeviceInfo]\n", ":1: the mandatory object 1018 is missing"},
        {"[2000]\n" VAR(5), ":1: there is no [DeviceInfo]"},
        {"[ConnectedModules]\nNrOfEntries=1\n" DEVICE, ":1: no section such as [M1ModuleInfo]"},
        {"[1800]\nCompactSubObj=1\n" VAR(7) DEVICE, ":1: PDO 1800 has no mapping object 1A00"},
        {"[1800]\nCompactSubObj=1\n" VAR(7) DEVICE,
         ":1: 1800:01 has no usable COB-ID; the predefined one"},
        {MAPPING(2, "0=2\n1=0x00050008\n") DEVICE,
         "1A00:02: the count of the mapping covers an empty entry"},
        {MAPPING(1, "1=0x20000008\n") DEVICE, "cannot map 2000:00, which does not exist"},
        {MAPPING(1, "1=0x10010008\n") DEVICE, "1001:00, which is not mappable"},
        {MAPPING(1, "1=0x20000020\n") "[2000]\nPDOMapping=1\n" VAR(6) DEVICE,
         "which has another length"},
        {MAPPING(3, "1=0x70020\n2=0x70020\n3=0x70020\n") DEVICE, ":1: 1A00:00: 96 bits are mapped"},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        load(rows[i][0]);
        cr_assert(warns(rows[i][1]), "%s", rows[i][1]);
        cr_assert(!strncmp(weft_dict_warning(dict, 0), weft_dict_info(dict)->path,
                           strlen(weft_dict_info(dict)->path)));
    }
}

Test(eds, an_octal_number_is_warned_of_behind_any_sign)
{
    load("[2000]\nDefaultValue=+017\n" VAR(2) DEVICE);
    cr_assert(at(0x2000, 0)->initial.raw == 15 && warns("is read as octal"));
}

Test(eds, a_sum_that_some_node_ids_take_past_its_type_is_warned_of)
{
    load("[2000]\nDefaultValue=$NODEID+0xC0\n" VAR(5) "[2001]\nHighLimit=100+$NODEID\n" VAR(2)
             DEVICE);
    cr_assert(warns(":2: DefaultValue=$NODEID+0xC0 does not fit UNSIGNED8 above node-ID 63"));
    cr_assert(warns(":6: HighLimit=100+$NODEID does not fit INTEGER8 above node-ID 27"));
    cr_assert_eq(weft_constant_raw(&at(0x2000, 0)->initial, 63), 0xFF);
    load("[2000]\nDefaultValue=$NODEID+0x80\n" VAR(5) "[2001]\nDefaultValue=-1+$NODEID\n" VAR(2)
             DEVICE);
    assert_no_warning();
}

Test(eds, a_key_with_an_invisible_character_is_not_passed_over_in_silence)
{
    static const char *const texts[] = {
        "[2000]\n\302\240DefaultValue=5\n" VAR(5) DEVICE,
        "[2000]\nDefaultValue\240=5\n" VAR(5) DEVICE,
        "[2000]\n\357\273\277DefaultValue=5\n" VAR(5) DEVICE,
    };
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        load(texts[i]);
        cr_assert(warns(":2: the key") && warns("no-break space"), "%zu", i);
    }
}

Test(eds, a_mistyped_section_is_warned_of_whatever_its_index)
{
    load("[A040sub100]\n[A0C0Values]\n[ABCDsubX]\n[AddedByTool]\n[A040ObjectLinks]\n" DEVICE);
    cr_assert(warns(":1: [A040sub100] is no") && warns(":2: [A0C0Values] is no"));
    cr_assert(warns(":3: [ABCDsubX] is no") && !weft_dict_warning(dict, 3));
}

Test(eds, a_listed_value_is_used_or_warned_of)
{
    load("[2000Value]\n0=7\n1=8\n[2000]\n" VAR(5) DEVICE);
    cr_assert(at(0x2000, 0)->initial.raw == 7 && warns(":3: object 2000 has no sub-index '1'"));
    load("[2000Value]\n1=8\n" DEVICE);
    cr_assert(warns(":2: object 2000 has no sub-index '1'"));
    load("[2000Value]\n0=0\n[2000]\n[2000sub1]\n" VAR(5) DEVICE);
    cr_assert(warns(":2: object 2000 has no sub-index '0'"));
}

Test(eds, the_later_value_of_a_sub_index_counts_however_it_is_spelled)
{
    load("[2000Value]\n1=7\n0x1=8\n02=7\n2=8\n[2000]\nCompactSubObj=2\n" VAR(5) DEVICE);
    cr_assert(at(0x2000, 1)->initial.raw == 8 && at(0x2000, 2)->initial.raw == 8);
    cr_assert(warns(":3: 0x1 is given twice") && warns(":5: 2 is given twice"));
}

Test(eds, a_later_section_or_key_replaces_the_earlier)
{
    load(DEVICE "[2000]\nParameterName=Old\nDefaultValue=1\nDefaultValue=2\n" VAR(
        5) "[2000]\nParameterName=New\n");
    cr_assert_str_eq(at(0x2000, 0)->name, "New");
    cr_assert_eq(at(0x2000, 0)->initial.raw, 2);
}

Test(eds, limits_may_depend_on_the_node_id)
{
    load(DEVICE "[2000]\n" VAR(7) "LowLimit=$NODEID+0x180\nHighLimit=$NODEID+0x80000180\n");
    assert_no_warning();
    cr_assert_eq(weft_constant_raw(&at(0x2000, 0)->low, 5), 0x185);
    cr_assert_eq(weft_constant_raw(&at(0x2000, 0)->high, 5), 0x80000185);
}

Test(eds, compact_objects_are_expanded)
{
    load(
        DEVICE
        "[2000]\nParameterName=Gain\nObjectType=8\nCompactSubObj=12\nDefaultValue=1\nPDOMapping="
        "1\n" VAR(
            6) "[2000Name]\nNrOfEntries=1\n2=Second\n[2000Value]\n10=5\n0xB=6\n[2000Denotation]\n3="
               "Mine\n"
               "[1003]\nObjectType=8\nCompactSubObj=8\nDataType=7\nAccessType=ro\n" MAPPING(
                   8, "1=0x20000110\n2=0x20000210\n"));
    assert_no_warning();
    cr_assert_eq(at(0x2000, 0)->initial.raw, 12);
    cr_assert_str_eq(at(0x2000, 1)->name, "Gain1");
    cr_assert_str_eq(at(0x2000, 2)->name, "Second");
    cr_assert_str_eq(at(0x2000, 3)->denotation, "Mine");
    cr_assert(at(0x2000, 10)->initial.raw == 5 && at(0x2000, 11)->initial.raw == 6);
    cr_assert(at(0x2000, 12)->initial.raw == 1 && !weft_dict_find(dict, 0x2000, 13));
    cr_assert(at(0x1003, 0)->initial.raw == 0 && at(0x1003, 0)->access == WEFT_RW);
    cr_assert(at(0x1A00, 0)->initial.raw == 2 && at(0x1A00, 0)->access == WEFT_RW);
}

Test(eds, compact_pdos_take_the_places_that_no_section_has)
{
    load(DEVICE "CompactPDO=0x13\nNrOfTXPDO=5\n[1801]\nCompactSubObj=1\nDefaultValue=0x222\n" VAR(
        7) "[1A01]\nCompactSubObj=1\n" VAR(7));
    assert_no_warning();
    cr_assert_eq(weft_constant_raw(&at(0x1800, 1)->initial, 5), 0x185);
    cr_assert_eq(weft_constant_raw(&at(0x1801, 1)->initial, 5), 0x222);
    cr_assert_eq(weft_constant_raw(&at(0x1803, 1)->initial, 5), 0x485);
    cr_assert_eq(weft_constant_raw(&at(0x1804, 1)->initial, 5), 0x80000000);
    cr_assert(at(0x1800, 0)->initial.raw == 5 && !weft_dict_find(dict, 0x1800, 3));
    cr_assert(at(0x1A04, 64)->access == WEFT_RW && at(0x1A04, 0)->initial.raw == 0);
    cr_assert(!weft_dict_find(dict, 0x1805, 0) && !weft_dict_find(dict, 0x1400, 0));
}

Test(eds, missing_defaults_come_from_the_device_info_and_the_predefined_connection_set)
{
    load(
        DEVICE
        "Vendorname=Acme\nVendorNumber=0xFB\nProductName=Box\nProductNumber=2\nBaudrate_50=1\n"
        "BaudRate_125=0\nBaudRate_1000=1\nLSS_Supported=1\n[DummyUsage]\nDummy0005=1\nDummy0006=0\n"
        "[DeviceCommissioning]\nNodeID=0x10\nBaudrate=250\nLSS_SerialNumber=9\n"
        "[1005]\n" VAR(7) "[1008]\n" VAR(9) "[1200]\nCompactSubObj=2\n" VAR(
            7) "[1280]\nCompactSubObj=2\n" VAR(7));
    assert_no_warning();
    const struct weft_dict_info *info = weft_dict_info(dict);
    cr_assert_str_eq(info->vendor_name, "Acme");
    cr_assert(info->lss_supported && info->node_id == 16 && info->bit_rate == 250000);
    cr_assert(info->bit_rates[0] == 50000 && info->bit_rates[1] == 1000000 && !info->bit_rates[2]);
    cr_assert_eq(info->dummy_types, 1U << WEFT_U8);
    cr_assert(at(0x1018, 1)->initial.raw == 0xFB && !at(0x1018, 1)->default_value.present);
    cr_assert(at(0x1018, 4)->initial.raw == 9 && !at(0x1018, 3)->initial.present);
    cr_assert(at(0x1005, 0)->initial.raw == 0x80 && !at(0x1000, 0)->initial.present);
    cr_assert_str_eq((const char *)at(0x1008, 0)->initial.bytes, "Box");
    cr_assert_eq(weft_constant_raw(&at(0x1200, 1)->initial, 5), 0x605);
    cr_assert_eq(weft_constant_raw(&at(0x1200, 2)->initial, 5), 0x585);
    cr_assert_eq(weft_constant_raw(&at(0x1280, 1)->initial, 5), 0x80000000);
}

Test(eds, the_files_of_a_domain_are_resolved_but_not_opened)
{
    load(DEVICE "[1F50]\nObjectType=2\nUploadFile=none.bin\nDownloadFile=/none/either.bin\n");
    char expected[64];
    snprintf(expected, sizeof expected, "/proc/%d/fd/none.bin", getpid());
    cr_assert_str_eq(at(0x1F50, 0)->upload_file, expected);
    cr_assert_str_eq(at(0x1F50, 0)->download_file, "/none/either.bin");
}

#define REFUSED(bytes, words)                                                                      \
    cr_assert(load_bytes(bytes, sizeof(bytes) - 1) == -EINVAL && !dict &&                          \
                  strstr(error.message, words),                                                    \
              "%s", error.message)

Test(eds, an_unusable_file_is_refused_with_the_cause)
{
    REFUSED("", "empty");
    REFUSED("\xFF\xFE[\0", "UTF-16");
    REFUSED("[\0F\0i\0", "UTF-16");
    REFUSED("PK\3\4\0\0\1", "binary");
    REFUSED("<!DOCTYPE html><html></html>", "<html>");
    REFUSED("[Device]\nVendCode=1\n", "is it a CANopen EDS");
    REFUSED(DEVICE "[2000\n" VAR(5), ":13: the section's name has no closing ']'");
    REFUSED("[1000]\nDefaultValue=Profile-specific\n" VAR(7), ":2: this value cannot be read");
    cr_assert_eq(weft_dict_load(WEFT_SOURCE_DIR "/none.eds", &dict, &error), -ENOENT);
    cr_assert_eq(weft_dict_load(WEFT_SOURCE_DIR, &dict, &error), -EISDIR);
}

static int load_repeated(const char *keys, unsigned count)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    for (unsigned i = 0; i < count; i++)
        fprintf(stream, "[%04X]\n%s", 0x2000 + i, keys);
    fclose(stream);
    int result = load_bytes(text, size);
    free(text);
    return result;
}

Test(eds, size_entries_and_warnings_are_limited)
{
    cr_assert_eq(weft_dict_load("/dev/zero", &dict, &error), -EFBIG);
    cr_assert(strstr(error.message, "16 MiB"));
    cr_assert_eq(load_repeated("CompactSubObj=254\n" VAR(5), 1000), -EFBIG);
    cr_assert(strstr(error.message, "250000 entries"));
    cr_assert_eq(load_repeated("DataType=5\n", 2000), 0);
    cr_assert(strstr(weft_dict_warning(dict, WEFT_DICT_MAX_WARNINGS), "too many warnings"));
    cr_assert_null(weft_dict_warning(dict, WEFT_DICT_MAX_WARNINGS + 1));
}

Test(eds, a_line_has_any_length_and_a_semicolon_is_text)
{
    enum { LONG = 3000 };
    char text[4 * LONG];
    snprintf(text, sizeof text,
             DEVICE "[2000]\n;%0*d\nKey%0*d=1\nParameterName=a ; %0*d\n" VAR(
                 5) "[Tool ;s]\nParameterName=b\n",
             LONG, 1, LONG, 2, LONG, 3);
    load(text);
    assert_no_warning();
    cr_assert_eq(strlen(at(0x2000, 0)->name), strlen("a ; ") + LONG);
}

static size_t allocations_left;

static void *scarce_allocate(size_t alignment, size_t size)
{
    return allocations_left-- == 0 ? NULL : aligned_alloc(alignment, size);
}

/* AddressSanitizer finds what a failure leaks. */
Test(eds, a_lack_of_memory_at_any_point_fails_the_load)
{
    static const char text[] =
        DEVICE "VendorName=A\n[2000]\nDefaultValue=x\nUploadFile=y\nDataType=9\n";
    weft_set_allocator(scarce_allocate, free);
    size_t failing = 0;
    for (; allocations_left = failing, load_bytes(text, sizeof text - 1) != 0; failing++)
        cr_assert(strstr(error.message, "memory"), "%s", error.message);
    cr_assert(failing > 10 && allocations_left == 0);
}
