/* Network files in a scratch folder that also holds drive.eds. For Criterion tests. */
#ifndef TESTS_SUPPORT_SCRATCH_NETWORK_H
#define TESTS_SUPPORT_SCRATCH_NETWORK_H

#include <weft/config.h>

/* A suite's .init and .fini. The second closes what was loaded, and checks for leaks. */
void scratch_network_begin(void);
void scratch_network_end(void);

void scratch_network_put(const char *name, const void *data, size_t size);

/* Saves and loads a file, which must be right. Valid until the next load. */
const struct weft_config *scratch_network_load(const char *name, const char *text);

/* The same for one that must be refused. Returns the message. */
const char *scratch_network_refuse(const char *name, const char *text);

#endif
