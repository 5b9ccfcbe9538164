/*
 * An XDD or XDC (CiA 311) as the keys of an EDS: xdd.c for the device as a whole, xdd_objects.c for
 * its objects, and xdd_parameters.c for what those refer to by uniqueIDRef.
 */
#ifndef WEFT_CANOPEN_DICTIONARY_XDD_H
#define WEFT_CANOPEN_DICTIONARY_XDD_H

#include "canopen/dictionary/xml.h"

/* What an object may say of itself, or leave to its parameter. */
enum xdd_topic {
    XDD_NAME,
    XDD_DENOTATION,
    XDD_TYPE,
    XDD_ACCESS,
    XDD_DEFAULT,
    XDD_VALUE,
    XDD_LOW,
    XDD_HIGH,
    XDD_DISABLED, /* CANopenEditor keeps objects in the file that are not in the device. */
    XDD_TOPICS,
};

struct xdd_fact {
    const char *value; /* NULL where the file is silent. */
    const char *spelling;
    uint32_t line;
};

struct xdd_facts {
    struct xdd_fact on[XDD_TOPICS];
};

struct xdd {
    struct eds *eds;
    struct xdd_target *targets; /* The elements that have a uniqueID, sorted by it. */
    size_t target_count;
};

void weft__xdd_find_targets(struct xdd *xdd, const struct xml_element *root);

/* Fills the gaps in `facts` from the element that the attribute `reference` of `from` names. */
void weft__xdd_follow(struct xdd *xdd, const struct xml_element *from, const char *reference,
                      struct xdd_facts *facts);

/* Adds the sections of a CANopenObject. Returns whether it is part of the device. */
bool weft__xdd_read_object(struct xdd *xdd, const struct xml_element *object);

/* Adds the key `name` to a section, unless the fact has no value. */
static inline void weft__xdd_put(struct xdd *xdd, uint64_t section, const char *name,
                                 struct xdd_fact fact)
{
    if (fact.value)
        weft__eds_add(xdd->eds, (struct eds_key){section, fact.line, .name = name,
                                                 .value = fact.value, .spelling = fact.spelling});
}

static inline struct xdd_fact weft__xdd_attribute(const struct xml_element *element,
                                                  const char *name)
{
    return (struct xdd_fact){weft__xml_attribute(element, name), name, element->line};
}

/* The text of an element; for NULL or an empty one, no value. */
static inline struct xdd_fact weft__xdd_text(const struct xml_element *element)
{
    return element && *element->text
               ? (struct xdd_fact){element->text, element->name, element->line}
               : (struct xdd_fact){0};
}

#endif
