/* Objects and types as people copy them from manuals and other tools. */
#ifndef WEFT_CANOPEN_COMMAND_SDO_SPELLING_H
#define WEFT_CANOPEN_COMMAND_SDO_SPELLING_H

#include "job.h"

/* Both fill in the job's request, or return false after printing what is wrong. */

/* `sub` is the sub-index if that is an argument of its own, or NULL. Names need the job's EDS. */
bool choose_object(struct sdo_job *job, const char *object, const char *sub);
bool choose_type(struct sdo_job *job, const char *name);

#endif
