/* The sections of an EDS that describe the device as a whole. */
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "canopen/dictionary/eds.h"

enum { KEY_SIZE = 24 };

const uint16_t weft__eds_kbit_rates[] = {10, 20, 50, 125, 250, 500, 800, 1000};

static void read_bit_rates(struct eds *eds, struct eds_section section)
{
    uint32_t *next = eds->dict->info.bit_rates;
    for (size_t i = 0; i < EDS_BIT_RATES; i++) {
        char name[KEY_SIZE];
        snprintf(name, sizeof name, "BaudRate_%u", weft__eds_kbit_rates[i]);
        if (weft__eds_number(eds, section, name, WEFT_U8).raw)
            *next++ = weft__eds_kbit_rates[i] * 1000U;
    }
}

static void read_device_info(struct eds *eds, struct eds_section section)
{
    struct weft_dict_info *info = &eds->dict->info;
    info->vendor_name = weft__eds_text(eds, weft__eds_key(section, "VendorName"));
    info->product_name = weft__eds_text(eds, weft__eds_key(section, "ProductName"));
    info->order_code = weft__eds_text(eds, weft__eds_key(section, "OrderCode"));
    info->vendor_id = weft__eds_number(eds, section, "VendorNumber", WEFT_U32);
    info->product_code = weft__eds_number(eds, section, "ProductNumber", WEFT_U32);
    info->revision_number = weft__eds_number(eds, section, "RevisionNumber", WEFT_U32);
    info->granularity = (uint8_t)weft__eds_number(eds, section, "Granularity", WEFT_U8).raw;
    info->lss_supported = weft__eds_number(eds, section, "LSS_Supported", WEFT_U8).raw;
    read_bit_rates(eds, section);
}

static void read_commissioning(struct eds *eds, struct eds_section section)
{
    struct weft_dict_info *info = &eds->dict->info;
    const struct eds_key *key = weft__eds_key(section, "NodeID");
    uint8_t node_id = (uint8_t)weft__eds_constant(eds, key, WEFT_U8).raw;
    if (key && node_id && !weft__node_id_is_allowed(node_id))
        weft__eds_warn(eds, key->line, "NodeID %u is not 1 to 127, or 255; it is ignored", node_id);
    else
        info->node_id = node_id;
    info->node_name = weft__eds_text(eds, weft__eds_key(section, "NodeName"));
    info->bit_rate = (uint32_t)weft__eds_number(eds, section, "Baudrate", WEFT_U16).raw * 1000;
    info->serial_number = weft__eds_number(eds, section, "LSS_SerialNumber", WEFT_U32);
    /* Tools write deviceCommissioning into an XDD too, so there it takes a node-ID or a value. */
    const char *extension = strrchr(info->path, '.');
    info->commissioned =
        (eds->is_xml ? info->commissioned || info->node_id : section.line > 0) ||
        (extension && (strcasecmp(extension, ".dcf") == 0 || strcasecmp(extension, ".xdc") == 0));
}

static void read_dummies(struct eds *eds, struct eds_section section)
{
    for (unsigned type = WEFT_BOOL; type <= WEFT_U64; type++) {
        char name[KEY_SIZE];
        snprintf(name, sizeof name, "Dummy%04X", type);
        if (weft__eds_number(eds, section, name, WEFT_U8).raw)
            eds->dict->info.dummy_types |= 1U << type;
    }
}

void weft__eds_read_device(struct eds *eds)
{
    read_device_info(eds, weft__eds_section(eds, SECTION_DEVICE_INFO));
    read_commissioning(eds, weft__eds_section(eds, SECTION_COMMISSIONING));
    read_dummies(eds, weft__eds_section(eds, SECTION_DUMMY_USAGE));
}
