/* A file's content chooses its reader, so XML differs from an EDS only in its inputs. */
#include "fuzz/eds_fuzz.c" // NOLINT(bugprone-suspicious-include)
