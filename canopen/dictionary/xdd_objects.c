/* The CANopenObjects and CANopenSubObjects of an XDD, as the sections of an EDS. */
#include <stdlib.h>
#include <strings.h>

#include "canopen/dictionary/xdd.h"

/* For each topic: the attribute of an object, and the key of an EDS. */
static const char *const names[XDD_DISABLED][2] = {
    [XDD_NAME] = {"name", "ParameterName"},
    [XDD_DENOTATION] = {"denotation", "Denotation"},
    [XDD_TYPE] = {"dataType", "DataType"},
    [XDD_ACCESS] = {"accessType", "AccessType"},
    [XDD_DEFAULT] = {"defaultValue", "DefaultValue"},
    [XDD_VALUE] = {"actualValue", "ParameterValue"},
    [XDD_LOW] = {"lowLimit", "LowLimit"},
    [XDD_HIGH] = {"highLimit", "HighLimit"},
};

/* Tables of a word of CiA 311 and that of CiA 306. */
static const char *const access_words[][2] = {
    {"read", "ro"},      {"readOnly", "ro"},         {"write", "wo"},
    {"writeOnly", "wo"}, {"readWrite", "rw"},        {"readWriteInput", "rwr"},
    {"noAccess", "ro"},  {"readWriteOutput", "rww"}, {NULL, NULL}};
static const char *const mapping_words[][2] = {{"no", "0"},   {"default", "1"}, {"optional", "1"},
                                               {"TPDO", "1"}, {"RPDO", "1"},    {NULL, NULL}};

static bool says(struct xdd_fact fact, const char *word)
{
    return fact.value && strcasecmp(fact.value, word) == 0;
}

/* An unknown word stays, for the warning that an EDS would get. */
static struct xdd_fact translated(struct xdd_fact fact, const char *const (*words)[2])
{
    while ((*words)[0] && !says(fact, (*words)[0]))
        words++;
    fact.value = (*words)[0] ? (*words)[1] : fact.value;
    return fact;
}

/* Indices, types and flags are hexadecimal with or without 0x. -1 for anything else. */
static int64_t hex_of(const char *text, uint32_t most)
{
    char *end;
    int64_t number = text ? strtoll(text, &end, 16) : -1;
    return number >= 0 && number <= most && end > text && !end[strspn(end, " ")] ? number : -1;
}

static struct xdd_fact as_hex(struct xdd *xdd, struct xdd_fact fact)
{
    int64_t number = hex_of(fact.value, UINT32_MAX);
    if (number >= 0)
        fact.value = weft__eds_print(xdd->eds, "0x%04X", (unsigned)number);
    return fact;
}

/* Tools disagree on which way "input" is, but PDOmapping leaves no doubt. */
static struct xdd_fact access_of(struct xdd_fact access, struct xdd_fact mapping)
{
    access = translated(access, access_words);
    if ((says(access, "rw") || says(access, "rwr") || says(access, "rww")) &&
        (says(mapping, "TPDO") || says(mapping, "RPDO")))
        access.value = says(mapping, "TPDO") ? "rwr" : "rww";
    return access;
}

static struct xdd_facts facts_of(struct xdd *xdd, const struct xml_element *element)
{
    struct xdd_facts facts = {0};
    for (size_t topic = 0; topic < XDD_DISABLED; topic++)
        facts.on[topic] = weft__xdd_attribute(element, names[topic][0]);
    facts.on[XDD_TYPE] = as_hex(xdd, facts.on[XDD_TYPE]);
    weft__xdd_follow(xdd, element, "uniqueIDRef", &facts);
    if (says(facts.on[XDD_TYPE], "BITSTRING"))
        facts.on[XDD_TYPE].value = facts.on[XDD_DEFAULT].value ? "OCTET_STRING" : "DOMAIN";
    return facts;
}

static void put_section(struct xdd *xdd, uint64_t section, const char *heading,
                        const struct xml_element *element, struct xdd_facts facts)
{
    struct xdd_fact mapping = weft__xdd_attribute(element, "PDOmapping");
    struct xdd_fact flags = as_hex(xdd, weft__xdd_attribute(element, "objFlags"));
    /* No AccessType says so, but these flags keep a master from reading and writing the entry. */
    if (says(facts.on[XDD_ACCESS], "noAccess") && !element->first_child)
        flags.value = weft__eds_print(xdd->eds, "%d", WEFT_REFUSE_DOWNLOAD | WEFT_REFUSE_SCAN);
    facts.on[XDD_ACCESS] = access_of(facts.on[XDD_ACCESS], mapping);
    xdd->eds->dict->info.commissioned |= facts.on[XDD_VALUE].value != NULL;

    weft__xdd_put(xdd, section, "", (struct xdd_fact){heading, .line = element->line});
    for (size_t topic = 0; topic < XDD_DISABLED; topic++)
        weft__xdd_put(xdd, section, names[topic][1], facts.on[topic]);
    weft__xdd_put(xdd, section, "PDOMapping", translated(mapping, mapping_words));
    weft__xdd_put(xdd, section, "ObjFlags", flags);
}

static int64_t number_of(struct xdd *xdd, const struct xml_element *element, const char *attribute,
                         uint32_t most)
{
    const char *text = weft__xml_attribute(element, attribute);
    int64_t number = hex_of(text, most);
    if (number < 0)
        weft__eds_warn(xdd->eds, element->line,
                       "%s='%.20s' is no hexadecimal number up to %X; the %s is left out",
                       attribute, text ? text : "", most, element->name);
    return number;
}

bool weft__xdd_read_object(struct xdd *xdd, const struct xml_element *object)
{
    struct xdd_facts facts = facts_of(xdd, object);
    int64_t found = facts.on[XDD_DISABLED].value ? -1 : number_of(xdd, object, "index", UINT16_MAX);
    if (found < 0)
        return false;
    uint16_t index = (uint16_t)found;
    uint64_t section = weft__eds_object_section(index, PART_OBJECT);
    put_section(xdd, section, weft__eds_print(xdd->eds, "%04X", index), object, facts);
    weft__xdd_put(xdd, section, "ObjectType", weft__xdd_attribute(object, "objectType"));
    weft__xdd_put(xdd, section, "SubNumber", weft__xdd_attribute(object, "subNumber"));
    FOR_EACH_CHILD (child, object) {
        int64_t sub = weft__xml_is(child, "CANopenSubObject")
                          ? number_of(xdd, child, "subIndex", UINT8_MAX)
                          : -1;
        if (sub >= 0)
            put_section(xdd, weft__eds_object_section(index, PART_SUB + (unsigned)sub),
                        weft__eds_print(xdd->eds, "%04X:%02X", index, (unsigned)sub), child,
                        facts_of(xdd, child));
    }
    return true;
}
