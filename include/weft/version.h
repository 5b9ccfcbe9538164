/* Which Weft this is. Before 1.0, a minor version may change the API and the ABI. */
#ifndef WEFT_VERSION_H
#define WEFT_VERSION_H

#include <weft/api.h>

WEFT_BEGIN_DECLS

/* Of these headers, for #if. The build takes its version from here. */
#define WEFT_VERSION_MAJOR 0
#define WEFT_VERSION_MINOR 2
#define WEFT_VERSION_PATCH 0

/* Of the library that the program runs with, as "MAJOR.MINOR.PATCH". Any thread. */
WEFT_API const char *weft_version(void);

WEFT_END_DECLS

#endif
