/*
 * The parts of `weft dump`: log.c reads frames from text, decode.c and sdo.c say
 * what they mean, with network.c for names, and line.c prints that as text or as JSON.
 */
#ifndef WEFT_CANOPEN_COMMAND_DUMP_DUMP_H
#define WEFT_CANOPEN_COMMAND_DUMP_DUMP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <weft/config.h>
#include <weft/frame.h>

enum { DUMP_NO_TIME = -1, DUMP_MAX_BUS_NAME = 63 };

struct dump_field {
    char *name; /* NULL for a dummy. */
    enum weft_type type;
    uint8_t bits;
};

struct dump_pdo {
    uint32_t id; /* As in a frame. */
    uint8_t node_id;
    uint16_t number;
    bool transmit; /* As the node sees it. */
    unsigned bits;
    size_t field_count;
    struct dump_field *fields;
};

enum dump_phase { SDO_IDLE, SDO_ASKED, SDO_SEGMENTS, SDO_BLOCKS, SDO_BLOCK_END, SDO_CONFIRMING };

struct dump_transfer {
    enum dump_phase phase;
    uint16_t index;
    uint8_t sub;
    bool write;
    bool incomplete; /* Frames are missing from what was heard. */
    bool toggle;
    bool last; /* The current block holds the last segment. */
    uint8_t sequence;
    int64_t announced; /* -1 if no size was. */
    size_t size;
    size_t block_start;
    uint8_t *data;
    size_t capacity;
};

/* What is known of one bus. */
struct dump_bus {
    char *name; /* Safe to print. */
    const struct weft_dict *dicts[WEFT_MAX_NODE_ID + 1];
    struct dump_pdo *pdos; /* By identifier. */
    size_t pdo_count;
    struct dump_transfer transfers[WEFT_MAX_NODE_ID + 1];
    bool show_segments;
};

/* Reads a line of `candump -l` or of candump's screen. `bus` may be left empty. */
bool dump_parse_line(const char *line, char bus[DUMP_MAX_BUS_NAME + 1], struct weft_frame *frame);

/* Takes the PDOs and dictionaries of a bus from its configuration, which it borrows. */
int dump_learn_network(struct dump_bus *bus, const struct weft_bus_config *config,
                       struct weft_error *error);
void dump_forget_network(struct dump_bus *bus);
const struct dump_pdo *dump_find_pdo(const struct dump_bus *bus, uint32_t id);

/* An entry's name, with its object's if it is a member. The caller frees it with free(). */
char *dump_entry_name(const struct weft_dict *dict, const struct weft_entry *entry);

void dump_frame(struct dump_bus *bus, const struct weft_frame *frame);
void dump_sdo(struct dump_bus *bus, const struct weft_frame *frame, uint8_t node_id,
              bool from_client);

/* A line is begun, given fields, and ended. Keys and texts must be safe to print. */
void line_use_json(bool use);
void line_begin(const struct dump_bus *bus, const struct weft_frame *frame, const char *service,
                unsigned node_id);
void line_word(const char *key, const char *word); /* As text, without its key. NULL is left out. */
void line_text(const char *key, const char *text); /* Likewise, in quotes. */
void line_flag(const char *key);
void line_number(const char *key, uint64_t number);
void line_code(const char *key, uint32_t code, int hex_digits);
void line_raw(const char *key, enum weft_type type, uint64_t raw);
void line_value(const char *key, enum weft_type type, const uint8_t *data, size_t size);
void line_bytes(const uint8_t *data, size_t size); /* As text only: JSON has the frame's anyway. */
void line_open_group(const char *key);
void line_close_group(void);
void line_end(void);

#endif
