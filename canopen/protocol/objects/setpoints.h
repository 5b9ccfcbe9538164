/* Which entries a store must not bring back: a node would act on an old setpoint or command. */
#ifndef WEFT_CANOPEN_PROTOCOL_OBJECTS_SETPOINTS_H
#define WEFT_CANOPEN_PROTOCOL_OBJECTS_SETPOINTS_H

#include "canopen/protocol/objects/objects.h"

/* Whether the entry is a setpoint whatever the PDOs map: by its profile or its handler. */
bool weft__setpoint_is_declared(const struct objects *objects, const struct weft_entry *entry);

/* Notes whether a PDO, rather than SDO, was the last on the network to write the entry. */
void weft__setpoint_note(struct objects *objects, const struct weft_entry *entry, bool received);

/* A flag for each entry of the dictionary, set for every setpoint; or NULL. The caller frees it. */
bool *weft__setpoints_find(struct objects *objects);

/* For a reset: gives what valid RPDOs map its initial value, and forgets what PDOs have written. */
void weft__setpoints_reset(struct objects *objects);

#endif
