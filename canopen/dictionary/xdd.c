/* Which XML files describe a CANopen device, and what they say of the device as a whole. */
#include "canopen/dictionary/xdd.h"

#include <errno.h>
#include <stdlib.h>

/* The keys that are the text of an element in `parent`, or else an attribute of an element. */
static const struct device_key {
    const char *parent;
    const char *element;
    const char *attribute;
    uint32_t section;
    const char *key;
} device_keys[] = {
    {"DeviceIdentity", "vendorName", NULL, SECTION_DEVICE_INFO, "VendorName"},
    {"DeviceIdentity", "vendorID", NULL, SECTION_DEVICE_INFO, "VendorNumber"},
    {"DeviceIdentity", "productName", NULL, SECTION_DEVICE_INFO, "ProductName"},
    {"DeviceIdentity", "productID", NULL, SECTION_DEVICE_INFO, "ProductNumber"},
    {"DeviceIdentity", "orderNumber", NULL, SECTION_DEVICE_INFO, "OrderCode"},
    {"identity", "vendorID", NULL, SECTION_DEVICE_INFO, "VendorNumber"},
    {"identity", "productID", NULL, SECTION_DEVICE_INFO, "ProductNumber"},
    {NULL, "CANopenGeneralFeatures", "granularity", SECTION_DEVICE_INFO, "Granularity"},
    {NULL, "CANopenGeneralFeatures", "nrOfRxPDO", SECTION_DEVICE_INFO, "NrOfRXPDO"},
    {NULL, "CANopenGeneralFeatures", "nrOfTxPDO", SECTION_DEVICE_INFO, "NrOfTXPDO"},
    {NULL, "CANopenGeneralFeatures", "layerSettingServiceSlave", SECTION_DEVICE_INFO,
     "LSS_Supported"},
    {NULL, "deviceCommissioning", "nodeID", SECTION_COMMISSIONING, "NodeID"},
    {NULL, "deviceCommissioning", "nodeName", SECTION_COMMISSIONING, "NodeName"},
};

static void read_device_keys(struct xdd *xdd, const struct xml_element *element)
{
    for (size_t i = 0; i < sizeof device_keys / sizeof *device_keys; i++) {
        const struct device_key *key = &device_keys[i];
        if (weft__xml_is(element, key->element) &&
            (key->attribute || weft__xml_is(element->parent, key->parent)))
            weft__xdd_put(xdd, key->section, key->key,
                          key->attribute ? weft__xdd_attribute(element, key->attribute)
                                         : weft__xdd_text(element));
    }
}

/* "500 Kbps", "1 Mbps", "500" and "500000" as a number of kbit/s. Other text stays as it is. */
static struct xdd_fact bit_rate_of(struct xdd *xdd, const struct xml_element *element,
                                   const char *attribute)
{
    enum { KILO = 1000, LEAST_BIT_RATE = 10000 };
    struct xdd_fact fact = weft__xdd_attribute(element, attribute);
    if (!fact.value || strcmp(fact.value, "auto-baudRate") == 0)
        return (struct xdd_fact){0};
    char *unit;
    unsigned long rate = strtoul(fact.value, &unit, 10);
    unit += strspn(unit, " ");
    if (unit == fact.value || !strchr("kKM", *unit))
        return fact;
    if (*unit == 'M')
        rate *= KILO;
    else if (!*unit && rate >= LEAST_BIT_RATE)
        rate /= KILO;
    fact.value = weft__eds_print(xdd->eds, "%lu", rate);
    return fact;
}

static void read_supported_bit_rate(struct xdd *xdd, const struct xml_element *element)
{
    struct xdd_fact rate = bit_rate_of(xdd, element, "value");
    if (rate.value)
        weft__xdd_put(xdd, SECTION_DEVICE_INFO,
                      weft__eds_print(xdd->eds, "BaudRate_%s", rate.value),
                      (struct xdd_fact){"1", .line = rate.line});
}

/* <dummy entry="Dummy0005=1"/> */
static void read_dummy(struct xdd *xdd, const struct xml_element *element)
{
    const char *entry = weft__xml_attribute(element, "entry");
    int length = entry ? (int)strcspn(entry, "=") : 0;
    if (length && entry[length])
        weft__xdd_put(xdd, SECTION_DUMMY_USAGE, weft__eds_print(xdd->eds, "%.*s", length, entry),
                      (struct xdd_fact){entry + length + 1, .line = element->line});
}

/* In CiA 311 each module has a file of its own, and only the file that is named is ever opened. */
static void pass_over_modules(struct weft_dict *dict, const struct xml_element *element)
{
    dict->info.lacks_modules = true;
    weft__dict_warn(dict, DICT_MODULES, element->line,
                    "moduleManagement is not read, so the modules' objects are missing unless "
                    "the file lists them; use the vendor's modular EDS");
}

/* Returns whether it is one of the device's objects. */
static bool read_element(struct xdd *xdd, const struct xml_element *element)
{
    if (weft__xml_is(element, "CANopenObject"))
        return weft__xdd_read_object(xdd, element);
    read_device_keys(xdd, element);
    if (weft__xml_is(element, "supportedBaudRate"))
        read_supported_bit_rate(xdd, element);
    else if (weft__xml_is(element, "dummy"))
        read_dummy(xdd, element);
    else if (weft__xml_is(element, "deviceCommissioning"))
        weft__xdd_put(xdd, SECTION_COMMISSIONING, "Baudrate",
                      bit_rate_of(xdd, element, "actualBaudRate"));
    else if (weft__xml_is(element, "moduleManagement") && element->first_child)
        pass_over_modules(xdd->eds->dict, element);
    return false;
}

static int refuse_root(const char *path, const struct xml_element *root, struct weft_error *error)
{
    return WEFT_FAIL(
        error, -EINVAL,
        "%s:%u: the root is <%.40s>, %sso this is not an XDD of CiA 311; use the vendor's EDS",
        path, root->line, root->name,
        weft__xml_is(root, "ProfileContainer") ? "as in maxon's own format, " : "");
}

/* POWERLINK, EtherNet/IP and others have the same root, and name themselves in a ProfileBody. */
static int refuse_empty(const char *path, const struct xml_element *root, struct weft_error *error)
{
    const struct xml_element *body = weft__xml_child(root->first_child, "ProfileBody");
    const char *type = body ? weft__xml_attribute(body, "type") : NULL;
    if (type && !strcasestr(type, "CANopen"))
        return WEFT_FAIL(error, -EINVAL,
                         "%s:%u: this is a %.60s, not a CANopen device; use its CANopen XDD or EDS",
                         path, body->line, type);
    return WEFT_FAIL(error, -EINVAL,
                     "%s:%u: no CANopenObject describes an object; is it the whole XDD?", path,
                     root->line);
}

int weft__xdd_read(struct eds *eds, const char *data, size_t size, struct weft_error *error)
{
    const struct xml_element *root;
    int result = weft__xml_read(eds, data, size, &root, error);
    if (result < 0)
        return result;
    if (!weft__xml_is(root, "ISO15745ProfileContainer"))
        return refuse_root(eds->dict->info.path, root, error);
    struct xdd xdd = {.eds = eds};
    weft__xdd_find_targets(&xdd, root);
    for (uint32_t section = SECTION_DEVICE_INFO; section <= SECTION_DUMMY_USAGE; section++)
        weft__xdd_put(&xdd, section, "", (struct xdd_fact){"", .line = root->line});
    bool has_objects = false;
    for (const struct xml_element *at = root; at && !eds->dict->status; at = at->following)
        has_objects |= read_element(&xdd, at);
    return has_objects || eds->dict->status ? 0 : refuse_empty(eds->dict->info.path, root, error);
}
