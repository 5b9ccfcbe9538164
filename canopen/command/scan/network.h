/* The network file that a scan writes. */
#ifndef WEFT_CANOPEN_COMMAND_SCAN_NETWORK_H
#define WEFT_CANOPEN_COMMAND_SCAN_NETWORK_H

#include "../file.h"
#include "match.h"

/* Both return an exit status, and refuse to replace a file that is not as a scan has left it. */
int open_network_file(struct output_file *file, const char *path);
int write_network_file(struct output_file *file, const struct survey *survey,
                       const struct catalog *catalog, const struct match *matches);

#endif
