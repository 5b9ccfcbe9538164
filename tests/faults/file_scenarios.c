/* Loading files. A load that succeeds in spite of a failure must have lost nothing. */
#include <stdio.h>
#include <string.h>

#include <weft/alloc.h>
#include <weft/concise.h>
#include <weft/config.h>
#include <weft/dcf.h>
#include <weft/dict.h>

#include "faults/sweep.h"
#include "support/scratch_network.h"

enum { TEXT_SIZE = 16384 };

/* Small, since it is loaded twice for each allocation, but with every kind of content. */
static const char small_eds[] =
    "[DeviceInfo]\nVendorName=M\xFCller\nVendorNumber=7\n"
    "[1000]\nParameterName=Type\nDataType=7\nAccessType=ro\nDefaultValue=0x191\n"
    "[1003]\nParameterName=Errors\nObjectType=8\nDataType=7\nAccessType=ro\nCompactSubObj=2\n"
    "[1003Name]\nNrOfEntries=1\n1=Newest\n"
    "[1017]\nParameterName=Heartbeat\nDataType=6\nAccessType=rw\nDefaultValue=0\n"
    "[2000]\nParameterName=Label\nDataType=9\nAccessType=rw\nDefaultValue=abc\nDenotation=Mine\n"
    "[2001]\nParameterName=Gain\nDataType=8\nAccessType=rw\nDefaultValue=1.5\nHighLimit=2.5\n"
    "[2002]\nParameterName=Key\nDataType=10\nAccessType=rw\nDefaultValue=0102\n"
    "[2003]\nParameterName=Program\nDataType=15\nAccessType=rw\nUploadFile=two.bin\n"
    "[2004]\nParameterName=Odd\nDataType=5\nAccessType=rw\nDefaultValue=nonsense\n"
    "[ConnectedModules]\n1=1\n[M1ModuleInfo]\nProductName=In\n[M1SubExt6000]\nDataType=5\nCount="
    "1\n";

static void put(const char *name, const void *data, size_t size)
{
    inject_spare(true);
    scratch_network_put(name, data, size);
    inject_spare(false);
}

static void put_files(const char *name, const char *text)
{
    static const uint8_t concise[] = {1, 0, 0, 0, 0x17, 0x10, 0, 2, 0, 0, 0, 50, 0};
    static bool done;
    if (!done) {
        put("small.eds", small_eds, strlen(small_eds));
        put("two.bin", concise, sizeof concise);
    }
    done = true;
    put(name, text, strlen(text));
}

/* As a DCF, followed by its warnings. */
static void describe(const struct weft_dict *dict, char text[TEXT_SIZE])
{
    inject_spare(true);
    FILE *stream = fmemopen(text, TEXT_SIZE, "w");
    CHECK(stream && weft_dcf_write(dict, NULL, stream, NULL) == 0);
    for (size_t i = 0; weft_dict_warning(dict, i); i++)
        fputs(weft_dict_warning(dict, i), stream);
    CHECK(fclose(stream) == 0);
    inject_spare(false);
}

static void check_whole(const struct weft_dict *dict)
{
    static char expected[TEXT_SIZE];
    static char actual[TEXT_SIZE];
    if (!*expected) {
        struct weft_dict *clean;
        inject_spare(true);
        CHECK(weft_dict_load(weft_dict_info(dict)->path, &clean, NULL) == 0);
        describe(clean, expected);
        weft_dict_close(clean);
    }
    describe(dict, actual);
    CHECK(strcmp(actual, expected) == 0);
}

/* The message must name the true cause, and not blame the file. */
static bool loaded(int status)
{
    if (status >= 0)
        return true;
    if (!injected() || (!strstr(why.message, "memory") && !strstr(why.message, "open files")))
        check_failed(__FILE__, __LINE__, why.message);
    return false;
}

void eds_scenario(void)
{
    struct weft_dict *dict = NULL;
    struct weft_dict *copy = NULL;
    put_files("unused", "");
    if (loaded(weft_dict_load("small.eds", &dict, &why))) {
        check_whole(dict);
        size_t count;
        const struct weft_entry *entries = weft_dict_entries(dict, &count);
        if (loaded(weft_dict_open(entries, count, &copy, &why)))
            CHECK(weft_dict_find(copy, 0x2000, 0)->initial.size == 3);
        FILE *full = fopen("/dev/full", "we");
        CHECK(full ? weft_dcf_write(dict, NULL, full, &why) < 0 : injected() != NULL);
        if (full)
            fclose(full);
    }
    weft_dict_close(copy);
    weft_dict_close(dict);
}

void xdd_scenario(void)
{
    struct weft_dict *dict = NULL;
    if (loaded(weft_dict_load(WEFT_SOURCE_DIR "/tests/fuzz/inputs/xdd/small", &dict, &why)))
        check_whole(dict);
    weft_dict_close(dict);
}

void network_file_scenario(void)
{
    put_files("network.yml", ".like: &like {dcf: small.eds, heartbeat_multiplier: 2.5}\n"
                             "master: {node_id: 1}\n"
                             "a:\n  <<: *like\n  node_id: 2-3\n  configuration_file: 'two.bin'\n"
                             "  sdo:\n    - {index: 0x2000, value: \"xyz\"}\n");
    struct weft_config *config = NULL;
    if (loaded(weft_config_load("network.yml", &config, &why))) {
        const struct weft_node_config *node = &config->buses[0].nodes[1];
        CHECK(config->buses[0].node_count == 2 && node->heartbeat_multiplier == 2.5);
        CHECK(node->write_count == 2 && node->writes[0].size + node->writes[1].size == 5);
        check_whole(node->dict);
    }
    weft_config_close(config);
}

void master_dcf_scenario(void)
{
    put_files("master.dcf",
              "[DeviceComissioning]\nNodeID=1\n[DeviceInfo]\nVendorNumber=0\n"
              "[1F22]\nParameterName=Concise\nObjectType=8\nSubNumber=2\n"
              "[1F22sub2]\nParameterName=Two\nDataType=15\nAccessType=ro\nUploadFile=two.bin\n"
              "[1F80]\nParameterName=Startup\nDataType=7\nAccessType=rw\nDefaultValue=1\n"
              "[1F81]\nParameterName=Nodes\nObjectType=8\nDataType=7\nAccessType=rw\n"
              "CompactSubObj=2\n[1F81Value]\nNrOfEntries=1\n2=0x05\n");
    struct weft_config *config = NULL;
    if (loaded(weft_config_load("master.dcf", &config, &why)))
        CHECK(config->buses[0].node_count == 1 && config->buses[0].nodes[0].write_count == 1);
    weft_config_close(config);
}
