/* Dictionaries from text, for the tests in this folder. */
#ifndef TESTS_CANOPEN_DICTIONARY_SAMPLES_H
#define TESTS_CANOPEN_DICTIONARY_SAMPLES_H

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <weft/dict.h>

#include "support/check.h"

#define DRIVE_EDS WEFT_SOURCE_DIR "/docs/examples/drive.eds"

/* What a file needs to load without a warning. It ends within [DeviceInfo]. */
#define DEVICE                                                                                     \
    "[1000]\nDataType=7\nAccessType=ro\n[1001]\nDataType=5\nAccessType=ro\n"                       \
    "[1018]\nObjectType=9\nDataType=7\nAccessType=ro\nCompactSubObj=4\n[DeviceInfo]\n"

static struct weft_dict *dict;
static struct weft_error error;

/* Replaces `dict`. */
static inline int load_bytes(const void *bytes, size_t size)
{
    int fd = memfd_create("sample", 0);
    cr_assert_eq(write(fd, bytes, size), (ssize_t)size);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    weft_dict_close(dict);
    int result = weft_dict_load(path, &dict, &error);
    close(fd);
    return result;
}

static inline void load(const char *text)
{
    cr_assert_eq(load_bytes(text, strlen(text)), 0, "%s", error.message);
}

static inline const struct weft_entry *at(uint16_t index, uint8_t sub)
{
    const struct weft_entry *entry = weft_dict_find(dict, index, sub);
    CHECK(entry);
    return entry;
}

static inline bool warns(const char *words)
{
    for (size_t i = 0; weft_dict_warning(dict, i); i++)
        if (strstr(weft_dict_warning(dict, i), words))
            return true;
    return false;
}

static inline void assert_no_warning(void)
{
    cr_assert_null(weft_dict_warning(dict, 0), "%s", weft_dict_warning(dict, 0));
}

static inline void close_sample(void)
{
    weft_dict_close(dict);
    leaks_end();
}

#endif
