/* A dictionary as the text of a DCF. It is gone through twice: to check it, then to write it. */
#include <weft/dcf.h>

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include <weft/alloc.h>

#include "canopen/dictionary/eds.h"
#include "canopen/wire/bytes.h"

enum list { MANDATORY, OPTIONAL, MANUFACTURER };

struct writer {
    const struct weft_dict *dict;
    struct weft_dcf_options options;
    struct weft_constant *values;   /* The ParameterValue of each entry. */
    FILE *stream;                   /* NULL while checking. */
    const struct weft_entry *entry; /* The one being written, if any. */
    size_t size;                    /* Counted while checking. */
    int status;
    struct weft_error *error;
};

WEFT_PRINTF(2, 3) static void put(struct writer *writer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (writer->stream)
        vfprintf(writer->stream, format, args);
    else
        writer->size += (size_t)vsnprintf(NULL, 0, format, args);
    va_end(args);
}

static void refuse_text(struct writer *writer, const char *key)
{
    static const char cause[] = "has a line break or other character that a DCF cannot hold";
    const struct weft_entry *entry = writer->entry;
    writer->status = entry ? WEFT_FAIL(writer->error, -EINVAL, "%s of %04X:%02X %s", key,
                                       entry->index, entry->sub, cause)
                           : WEFT_FAIL(writer->error, -EINVAL, "%s %s", key, cause);
}

/* Quotes keep what a reader would trim. */
static void put_chars(struct writer *writer, const char *key, const char *text, size_t length)
{
    if (memchr(text, '\n', length) || memchr(text, '\r', length) || memchr(text, '\0', length))
        refuse_text(writer, key);
    bool bare = length && !strchr(" \t\f\v\"", text[0]) && !strchr(" \t\f\v", text[length - 1]);
    put(writer, bare ? "%s=%.*s\n" : "%s=\"%.*s\"\n", key, (int)length, text);
}

/* For the dictionary's own texts, which go out as the bytes that they came in as. */
static void put_text(struct writer *writer, const char *key, const char *text)
{
    text = weft__dict_original(text);
    if (text && *text)
        put_chars(writer, key, text, strlen(text));
}

/* Other readers insist on ParameterName, even if it is empty. */
static void put_name(struct writer *writer, const char *name)
{
    if (*name)
        put_text(writer, "ParameterName", name);
    else
        put(writer, "ParameterName=\n");
}

/* For the types whose usual text is also their spelling in a file, if it reads back the same. */
static void put_formatted(struct writer *writer, const char *key, enum weft_type type,
                          const uint8_t *data, size_t size)
{
    char *text = weft_value_format(type, data, size);
    uint8_t *again = NULL;
    size_t again_size = 0;
    if (!text || weft_value_parse(type, text, &again, &again_size, NULL) == -ENOMEM)
        writer->status = WEFT_NO_MEMORY(writer->error);
    else if (again && again_size == size && (!size || !memcmp(again, data, size)))
        put_chars(writer, key, text, strlen(text));
    else if (weft_type_info(type)->size)
        put(writer, "%s=0x%" PRIX64 "\n", key, weft__load(data, size));
    else
        refuse_text(writer, key);
    weft_free(again);
    weft_free(text);
}

static void put_constant(struct writer *writer, const char *key, enum weft_type type,
                         const struct weft_constant *constant)
{
    const struct weft_type_info *info = weft_type_info(type);
    uint8_t bytes[sizeof constant->raw];
    if (!constant->present)
        return;
    if (type == WEFT_VISIBLE_STRING) {
        put_chars(writer, key, constant->size ? (const char *)constant->bytes : "", constant->size);
    } else if (info->kind == WEFT_BYTES) {
        put_formatted(writer, key, type, constant->bytes, constant->size);
    } else if (constant->plus_node_id || info->kind == WEFT_UNSIGNED) {
        put(writer, "%s=%s0x%" PRIX64 "\n", key, constant->plus_node_id ? "$NODEID+" : "",
            constant->raw);
    } else {
        weft__store(bytes, info->size, constant->raw);
        put_formatted(writer, key, type, bytes, info->size);
    }
}

static void put_entry(struct writer *writer, const struct weft_entry *entry,
                      enum weft_object_code code)
{
    if (writer->size > WEFT_DICT_MAX_FILE_SIZE)
        return;
    writer->entry = entry;
    put_name(writer, entry->name);
    put_text(writer, "Denotation", entry->denotation);
    put(writer, "ObjectType=0x%X\nDataType=0x%04X\nAccessType=%s\nPDOMapping=%d\n", code,
        entry->type, weft_access_name(entry->access), entry->mappable);
    if (entry->flags)
        put(writer, "ObjFlags=%u\n", entry->flags);
    put_constant(writer, "LowLimit", entry->type, &entry->low);
    put_constant(writer, "HighLimit", entry->type, &entry->high);
    /* Other programs know no fallbacks, so what a node would start with is spelled out. */
    bool is_fallback = !entry->default_value.present && !entry->value.present;
    put_constant(writer, "DefaultValue", entry->type,
                 is_fallback ? &entry->initial : &entry->default_value);
    put_constant(writer, "ParameterValue", entry->type,
                 &writer->values[entry - writer->dict->entries]);
    put_text(writer, "UploadFile", entry->upload_file);
    put_text(writer, "DownloadFile", entry->download_file);
}

static void put_object(struct writer *writer, const struct weft_dict_object *object)
{
    put(writer, "\n[%04X]\n", object->index);
    if (!weft__has_members(object->code)) {
        put_entry(writer, object->entries, object->code);
        return;
    }
    writer->entry = object->entries;
    put_name(writer, object->name);
    put(writer, "ObjectType=0x%X\nSubNumber=%zu\n", object->code, object->entry_count);
    for (size_t i = 0; i < object->entry_count; i++) {
        put(writer, "\n[%04Xsub%X]\n", object->index, object->entries[i].sub);
        put_entry(writer, &object->entries[i], WEFT_OBJECT_VAR);
    }
}

static enum list list_of(uint16_t index)
{
    if (index == WEFT_INDEX_DEVICE_TYPE || index == WEFT_INDEX_ERROR_REGISTER ||
        index == WEFT_INDEX_IDENTITY)
        return MANDATORY;
    return index >= WEFT_INDEX_MANUFACTURER && index < WEFT_INDEX_PROFILE ? MANUFACTURER : OPTIONAL;
}

static void put_list(struct writer *writer, enum list list, const char *name)
{
    const struct weft_dict_object *first = writer->dict->objects;
    size_t total = writer->dict->object_count;
    unsigned count = 0;
    for (size_t i = 0; i < total; i++)
        count += list_of(first[i].index) == list;
    put(writer, "\n[%sObjects]\nSupportedObjects=%u\n", name, count);
    count = 0;
    for (size_t i = 0; i < total; i++)
        if (list_of(first[i].index) == list)
            put(writer, "%u=0x%04X\n", ++count, first[i].index);
    for (size_t i = 0; i < total; i++)
        if (list_of(first[i].index) == list)
            put_object(writer, &first[i]);
}

static void put_device_info(struct writer *writer, const struct weft_dict_info *info)
{
    put(writer, "\n[DeviceInfo]\n");
    put_text(writer, "VendorName", info->vendor_name);
    put_constant(writer, "VendorNumber", WEFT_U32, &info->vendor_id);
    put_text(writer, "ProductName", info->product_name);
    put_constant(writer, "ProductNumber", WEFT_U32, &info->product_code);
    put_constant(writer, "RevisionNumber", WEFT_U32, &info->revision_number);
    put_text(writer, "OrderCode", info->order_code);
    const uint32_t *supported = info->bit_rates;
    for (size_t i = 0; i < EDS_BIT_RATES; i++) {
        bool has = *supported == weft__eds_kbit_rates[i] * 1000U;
        put(writer, "BaudRate_%u=%d\n", weft__eds_kbit_rates[i], has);
        supported += has;
    }
    put(writer, "SimpleBootUpMaster=0\nSimpleBootUpSlave=1\nGranularity=%u\n", info->granularity);
    put(writer, "DynamicChannelsSupported=0\nGroupMessaging=0\nNrOfRXPDO=%u\nNrOfTXPDO=%u\n",
        weft__dict_pdo_count(writer->dict, WEFT_INDEX_RPDO),
        weft__dict_pdo_count(writer->dict, WEFT_INDEX_TPDO));
    put(writer, "LSS_Supported=%d\n\n[DummyUsage]\n", info->lss_supported);
    for (unsigned type = WEFT_BOOL; type <= WEFT_U64; type++)
        if (type <= WEFT_U32 || info->dummy_types >> type & 1)
            put(writer, "Dummy%04X=%u\n", type, info->dummy_types >> type & 1);
}

/* The modules' objects are written as ordinary ones. This only records which modules they are of.
 */
static void put_modules(struct writer *writer, const struct weft_dict_info *info)
{
    put(writer, "\n[SupportedModules]\nNrOfEntries=%zu\n", info->module_type_count);
    for (size_t i = 0; i < info->module_type_count; i++) {
        put(writer, "\n[M%uModuleInfo]\n", info->module_types[i].number);
        put_text(writer, "ProductName", info->module_types[i].name);
        put_text(writer, "OrderCode", info->module_types[i].order_code);
    }
    put(writer, "\n[ConnectedModules]\nNrOfEntries=%zu\n", info->module_count);
    for (size_t i = 0; i < info->module_count; i++)
        put(writer, "%zu=%u\n", i + 1, info->modules[i]->number);
}

static void put_file(struct writer *writer)
{
    const struct weft_dict_info *info = &writer->dict->info;
    const struct weft_dcf_options *options = &writer->options;
    unsigned node_id = options->node_id ? options->node_id : info->node_id;
    uint32_t bit_rate = options->bit_rate ? options->bit_rate : info->bit_rate;
    writer->entry = NULL;
    put(writer, "[FileInfo]\nFileVersion=1\nFileRevision=0\nEDSVersion=4.0\nCreatedBy=Weft\n");
    put(writer, "\n[DeviceComissioning]\n");
    if (node_id)
        put(writer, "NodeID=%u\n", node_id);
    if (bit_rate)
        put(writer, "Baudrate=%" PRIu32 "\n", bit_rate / 1000);
    if (!options->node_name)
        put_text(writer, "NodeName", info->node_name);
    else if (*options->node_name)
        put_chars(writer, "NodeName", options->node_name, strlen(options->node_name));
    if (!options->only_values)
        put_constant(writer, "LSS_SerialNumber", WEFT_U32, &info->serial_number);
    put_device_info(writer, info);
    put_list(writer, MANDATORY, "Mandatory");
    put_list(writer, OPTIONAL, "Optional");
    put_list(writer, MANUFACTURER, "Manufacturer");
    writer->entry = NULL;
    if (info->modules)
        put_modules(writer, info);
}

static int take_value(struct writer *writer, const struct weft_write *write)
{
    const struct weft_entry *entry = weft_dict_find(writer->dict, write->index, write->sub);
    if (!entry)
        return WEFT_FAIL(writer->error, -ENOENT, "the dictionary has no entry %04X:%02X",
                         write->index, write->sub);
    if (entry->size ? write->size != entry->size : write->size > WEFT_DICT_MAX_FILE_SIZE / 2)
        return WEFT_FAIL(writer->error, -EMSGSIZE, "%04X:%02X is %s and cannot take %zu bytes",
                         entry->index, entry->sub, weft_type_info(entry->type)->name, write->size);
    if (entry->type == WEFT_BOOL && *write->data > 1)
        return WEFT_FAIL(writer->error, -EINVAL, "%04X:%02X is BOOLEAN and cannot take %u",
                         entry->index, entry->sub, *write->data);
    struct weft_constant *value = &writer->values[entry - writer->dict->entries];
    *value = (struct weft_constant){
        .present = true, .size = (uint32_t)write->size, .bytes = write->data};
    if (entry->size)
        *value =
            (struct weft_constant){.present = true, .raw = weft__load(write->data, write->size)};
    return 0;
}

static int check_and_write(struct writer *writer, FILE *stream)
{
    const struct weft_dcf_options *options = &writer->options;
    if ((options->node_id && !weft__node_id_is_allowed(options->node_id)) ||
        options->bit_rate % 1000 || options->bit_rate > 1000000)
        return WEFT_FAIL(writer->error, -EINVAL,
                         "a DCF needs a node-ID of 1 to 127 or 255, and whole kbit/s up to 1000");
    for (size_t i = 0; i < writer->dict->entry_count && !options->only_values; i++)
        writer->values[i] = writer->dict->entries[i].value;
    for (size_t i = 0; i < options->value_count && !writer->status; i++)
        writer->status = take_value(writer, &options->values[i]);
    put_file(writer);
    if (writer->status)
        return writer->status;
    if (writer->size > WEFT_DICT_MAX_FILE_SIZE)
        return WEFT_FAIL(
            writer->error, -EFBIG,
            "the DCF would be larger than the limit of %d MiB, and could not be loaded",
            WEFT_DICT_MAX_FILE_SIZE >> 20);
    writer->stream = stream;
    put_file(writer);
    if (fflush(stream) != 0 || ferror(stream))
        return WEFT_FAIL(writer->error, -EIO, "cannot write the DCF: %s", strerror(errno));
    return writer->status;
}

int weft_dcf_write(const struct weft_dict *dict, const struct weft_dcf_options *options,
                   FILE *stream, struct weft_error *error)
{
    struct writer writer = {.dict = dict, .error = error};
    if (options)
        writer.options = *options;
    writer.values = weft_alloc(dict->entry_count * sizeof *writer.values);
    if (!writer.values)
        return WEFT_NO_MEMORY(error);
    int result = check_and_write(&writer, stream);
    weft_free(writer.values);
    return result;
}
