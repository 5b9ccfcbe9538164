/* The files of page/, which embed.cmake builds into the library. */
#ifndef WEFT_CANOPEN_MONITOR_PAGE_H
#define WEFT_CANOPEN_MONITOR_PAGE_H

#include <stddef.h>

struct page_file {
    const char *path; /* As in a URL. */
    const char *type;
    const unsigned char *data;
    size_t size;
};

/* The last has no path. */
const struct page_file *weft__page_files(void);

#endif
