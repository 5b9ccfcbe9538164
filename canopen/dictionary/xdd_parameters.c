/* The parameters, templates and data types of an XDD. Each is read once, however often named. */
#include <stdlib.h>
#include <strings.h>

#include "canopen/dictionary/xdd.h"
#include "canopen/wire/text.h"

/* A parameter leads to a template, a derived type and that type's base. More is a circle. */
enum { MAX_REFERENCES = 16 };

struct xdd_target {
    const char *id;
    const struct xml_element *element;
    const struct xdd_facts *facts; /* Once it has been read. */
};

/* The types of IEC 61131-3. What a BITSTRING stands for depends on its entry. */
static const char *const simple_types[][2] = {
    {"BOOL", "BOOLEAN"},        {"SINT", "INTEGER8"},         {"INT", "INTEGER16"},
    {"DINT", "INTEGER32"},      {"LINT", "INTEGER64"},        {"USINT", "UNSIGNED8"},
    {"UINT", "UNSIGNED16"},     {"UDINT", "UNSIGNED32"},      {"ULINT", "UNSIGNED64"},
    {"BYTE", "UNSIGNED8"},      {"WORD", "UNSIGNED16"},       {"DWORD", "UNSIGNED32"},
    {"LWORD", "UNSIGNED64"},    {"REAL", "REAL32"},           {"LREAL", "REAL64"},
    {"CHAR", "VISIBLE_STRING"}, {"STRING", "VISIBLE_STRING"}, {"WSTRING", "UNICODE_STRING"},
    {"BITSTRING", "BITSTRING"},
};

static int by_id(const void *a, const void *b)
{
    return strcmp(((const struct xdd_target *)a)->id, ((const struct xdd_target *)b)->id);
}

static int by_id_and_line(const void *a, const void *b)
{
    const struct xdd_target *left = a;
    const struct xdd_target *right = b;
    int order = by_id(a, b);
    return order ? order : (int)left->element->line - (int)right->element->line;
}

void weft__xdd_find_targets(struct xdd *xdd, const struct xml_element *root)
{
    size_t count = 0;
    for (const struct xml_element *element = root; element; element = element->following)
        count += weft__xml_attribute(element, "uniqueID") != NULL;
    struct xdd_target *targets = weft__eds_take(xdd->eds, (count + 1) * sizeof *targets);
    if (!targets)
        return;
    count = 0;
    for (const struct xml_element *element = root; element; element = element->following) {
        targets[count] =
            (struct xdd_target){weft__xml_attribute(element, "uniqueID"), .element = element};
        count += targets[count].id != NULL;
    }
    qsort(targets, count, sizeof *targets, by_id_and_line);
    xdd->targets = targets;
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count && by_id(&targets[i], &targets[i + 1]) == 0)
            weft__eds_warn(xdd->eds, targets[i + 1].element->line,
                           "uniqueID %.40s is given twice; it replaces the one on line %u",
                           targets[i].id, targets[i].element->line);
        else
            targets[xdd->target_count++] = targets[i];
    }
}

/* As in <defaultValue value="1"/>. `element` may be NULL. */
static struct xdd_fact value_of(const struct xml_element *element)
{
    return element ? (struct xdd_fact){weft__xml_attribute(element, "value"), element->name,
                                       element->line}
                   : (struct xdd_fact){0};
}

/* Good enough to put allowed values in order. Their entry's type decides what they are. */
static double rank_of(const char *text)
{
    const char *rest = text = weft__skip_blanks(text);
    struct integer integer;
    if (weft__scan_integer(&rest, false, &integer) == 0 && integer.hex)
        return integer.negative ? -(double)integer.magnitude : (double)integer.magnitude;
    uint64_t raw = 0;
    weft__scan_raw(&text, weft_type_info(WEFT_R64), &raw);
    return weft_raw_to_real(WEFT_R64, raw);
}

struct bound {
    struct xdd_fact fact;
    double rank;
};

/* `outwards` is -1 for a low limit and 1 for a high one. */
static void widen(struct bound *bound, struct xdd_fact value, double outwards)
{
    double rank = value.value ? outwards * rank_of(value.value) : 0;
    if (value.value && (!bound->fact.value || rank > bound->rank))
        *bound = (struct bound){value, rank};
}

/* An entry has one pair of limits, so they take in every range, and the single values beside. */
static void read_allowed_values(const struct xml_element *allowed, struct xdd_facts *facts)
{
    struct bound low = {0};
    struct bound high = {0};
    FOR_EACH_CHILD (range, allowed) {
        widen(&low, value_of(weft__xml_child(range, "minValue")), -1);
        widen(&high, value_of(weft__xml_child(range, "maxValue")), 1);
    }
    FOR_EACH_CHILD (value, allowed) {
        if (low.fact.value)
            widen(&low, value_of(value), -1);
        if (high.fact.value)
            widen(&high, value_of(value), 1);
    }
    facts->on[XDD_LOW] = low.fact;
    facts->on[XDD_HIGH] = high.fact;
}

static bool attribute_is(const struct xml_element *element, const char *name, const char *wanted)
{
    const char *value = weft__xml_attribute(element, name);
    return value && strcasecmp(value, wanted) == 0;
}

static void read_own_facts(const struct xml_element *element, struct xdd_facts *facts)
{
    const struct xml_element *denotation = weft__xml_child(element, "denotation");
    facts->on[XDD_NAME] = weft__xdd_text(weft__xml_child(element, "label"));
    facts->on[XDD_DENOTATION] = weft__xdd_text(weft__xml_child(denotation, "label"));
    facts->on[XDD_ACCESS] = weft__xdd_attribute(element, "access");
    facts->on[XDD_DEFAULT] = value_of(weft__xml_child(element, "defaultValue"));
    facts->on[XDD_VALUE] = value_of(weft__xml_child(element, "actualValue"));
    const struct xml_element *allowed = weft__xml_child(element, "allowedValues");
    if (allowed || weft__xml_is(element, "allowedValuesTemplate"))
        read_allowed_values(allowed ? allowed : element, facts);
    FOR_EACH_CHILD (child, element) {
        if (weft__xml_is(child, "property") && attribute_is(child, "name", "CO_disabled") &&
            attribute_is(child, "value", "true"))
            facts->on[XDD_DISABLED] = value_of(child);
        for (size_t i = 0; i < sizeof simple_types / sizeof *simple_types; i++)
            if (weft__xml_is(child, simple_types[i][0]))
                facts->on[XDD_TYPE] =
                    (struct xdd_fact){simple_types[i][1], child->name, child->line};
    }
}

static void fill_gaps(struct xdd_facts *facts, const struct xdd_facts *from)
{
    for (size_t topic = 0; topic < XDD_TOPICS; topic++)
        if (!facts->on[topic].value)
            facts->on[topic] = from->on[topic];
}

// NOLINTNEXTLINE(misc-no-recursion): MAX_REFERENCES bounds it.
static void follow(struct xdd *xdd, const struct xml_element *from, const char *reference,
                   struct xdd_facts *facts, unsigned depth)
{
    struct xdd_target wanted = {.id = from ? weft__xml_attribute(from, reference) : NULL};
    if (!wanted.id || xdd->eds->dict->status)
        return;
    struct xdd_target *target =
        bsearch(&wanted, xdd->targets, xdd->target_count, sizeof wanted, by_id);
    if (!target || depth == MAX_REFERENCES) {
        weft__eds_warn(xdd->eds, from->line, "%s=%.40s %s; it is ignored", reference, wanted.id,
                       target ? "ends too long a chain of references" : "names no uniqueID");
        return;
    }
    if (!target->facts) {
        const struct xml_element *element = target->element;
        struct xdd_facts *own = weft__eds_take(xdd->eds, sizeof *own);
        target->facts = own; /* Already now, so that a circle ends here. */
        /* The type in an array is that of its members, not of an entry that holds all of them. */
        if (!own || weft__xml_is(element, "array"))
            return;
        read_own_facts(element, own);
        follow(xdd, weft__xml_child(element, "allowedValues"), "templateIDRef", own, depth + 1);
        follow(xdd, element, "templateIDRef", own, depth + 1);
        follow(xdd, weft__xml_child(element, "dataTypeIDRef"), "uniqueIDRef", own, depth + 1);
        follow(xdd, weft__xml_child(weft__xml_child(element, "variableRef"), "variableIDRef"),
               "uniqueIDRef", own, depth + 1);
    }
    fill_gaps(facts, target->facts);
}

void weft__xdd_follow(struct xdd *xdd, const struct xml_element *from, const char *reference,
                      struct xdd_facts *facts)
{
    follow(xdd, from, reference, facts, 0);
    if (!facts->on[XDD_ACCESS].value && weft__xml_attribute(from, reference))
        facts->on[XDD_ACCESS] = (struct xdd_fact){"read", "access", from->line};
}
