/* The forms of a dump. They print through put.h, and `bus` must be safe to print. */
#ifndef WEFT_CANOPEN_COMMAND_DUMP_DUMP_H
#define WEFT_CANOPEN_COMMAND_DUMP_DUMP_H

#include <weft/decoder.h>

/* line.c. Prints one line. The text at `bus` must be the same whenever that address is given. */
void print_record(const char *bus, const struct weft_frame *frame, const struct weft_record *record,
                  bool as_json);

/* print_record() knows a name by its address, which another may have after a remapping. */
void forget_value_names(void);

/* csv.c. Prints a row for each value of a PDO, and nothing for any other record. */
void print_csv_heading(void);
void print_csv_rows(const char *bus, const struct weft_frame *frame,
                    const struct weft_record *record);

#endif
