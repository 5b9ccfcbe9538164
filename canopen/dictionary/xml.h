/* An XML file as a tree of elements, in UTF-8 and without prefixes. It opens no other file. */
#ifndef WEFT_CANOPEN_DICTIONARY_XML_H
#define WEFT_CANOPEN_DICTIONARY_XML_H

#include <string.h>

#include "canopen/dictionary/eds.h"

struct xml_element {
    const char *name;
    const char *text;        /* Trimmed. "" in an element that has children. */
    const char **attributes; /* Names and values in turn, then NULL. */
    struct xml_element *parent;
    struct xml_element *first_child;
    struct xml_element *next_sibling;
    struct xml_element *following; /* The next to begin in the file. */
    uint32_t line;
};

// NOLINTBEGIN(bugprone-macro-parentheses): `child` is a name to declare.
#define FOR_EACH_CHILD(child, element)                                                             \
    for (const struct xml_element *child = (element)->first_child; child;                          \
         child = child->next_sibling)
// NOLINTEND(bugprone-macro-parentheses)

/* Whether a file begins with '<', in any encoding that XML allows. */
bool weft__is_xml(const char *data, size_t size);

/* The tree lies in the memory of `eds`. Fails in words that name the file and the line. */
int weft__xml_read(struct eds *eds, const char *data, size_t size, const struct xml_element **root,
                   struct weft_error *error);

/* By its name in any case. NULL if it is absent or empty. */
const char *weft__xml_attribute(const struct xml_element *element, const char *name);

/* The first child of that name, or NULL. `element` may be NULL. */
const struct xml_element *weft__xml_child(const struct xml_element *element, const char *name);

static inline bool weft__xml_is(const struct xml_element *element, const char *name)
{
    return element && strcmp(element->name, name) == 0;
}

#endif
