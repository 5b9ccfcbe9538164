/* The formats of traces that need libraries which only the command links: zlib and libpcap. */
#ifndef WEFT_CANOPEN_COMMAND_DUMP_FORMATS_H
#define WEFT_CANOPEN_COMMAND_DUMP_FORMATS_H

#include <weft/trace.h>

extern const struct weft_trace_format blf_format;
extern const struct weft_trace_format pcap_format;

static const struct weft_trace_format *const binary_formats[] = {&blf_format, &pcap_format, NULL};

#endif
