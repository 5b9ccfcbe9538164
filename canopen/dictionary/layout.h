/*
 * How a node's values are laid out. Entries of fixed size lie packed and little-endian in one
 * block, in the dictionary's order, at their `offset`. Strings and domains are numbered instead.
 */
#ifndef WEFT_CANOPEN_DICTIONARY_LAYOUT_H
#define WEFT_CANOPEN_DICTIONARY_LAYOUT_H

#include <weft/dict.h>

size_t weft__dict_block_size(const struct weft_dict *dict);
size_t weft__dict_string_count(const struct weft_dict *dict);

/* Writes the initial values of the objects `first` to `last` into a block. */
void weft__dict_fill(const struct weft_dict *dict, uint8_t node_id, uint16_t first, uint16_t last,
                     uint8_t *block);

#endif
