#include "canopen/dictionary/xml.h"

#include <errno.h>
#include <iconv.h>
#include <strings.h>

#define XML_DTD /* Before 2.6, expat.h declares the limit on entities only with this. */
#include <expat.h>

#include <weft/alloc.h>

#include "canopen/wire/text.h"

#define WHITE_SPACE " \t\r\n"

/* The limit on declarations also bounds how deeply entities nest, which expat does not. */
enum { MAX_DEPTH = 64, MAX_DECLARATIONS = 64, MAX_GROWTH = 2, ENCODING_SIZE = 40 };

struct reader {
    struct eds *eds;
    XML_Parser parser;
    struct xml_element *root;
    struct xml_element *open;   /* The innermost element that has not ended. */
    struct xml_element *closed; /* The last child of `open` that has. */
    struct xml_element *last;
    char *text; /* Since the last element began. */
    size_t text_length;
    size_t text_capacity;
    size_t nodes;
    unsigned depth;
    unsigned declarations;
    uint32_t lines_before;
    char encoding[ENCODING_SIZE]; /* A declared one that expat does not know. */
    int result;
    struct weft_error *error;
};

static uint32_t current_line(const struct reader *reader)
{
    return reader->lines_before + (uint32_t)XML_GetCurrentLineNumber(reader->parser);
}

WEFT_PRINTF(3, 4) static void refuse(struct reader *reader, int result, const char *format, ...)
{
    struct weft_error cause;
    FORMAT_ARGUMENTS(cause.message, format);
    if (!reader->result)
        reader->result = WEFT_FAIL(reader->error, result, "%s:%u: %s", reader->eds->dict->info.path,
                                   current_line(reader), cause.message);
    XML_StopParser(reader->parser, XML_FALSE);
}

static void *take(struct reader *reader, size_t size)
{
    void *memory = weft__eds_take(reader->eds, size);
    if (!memory)
        refuse(reader, -ENOMEM, "out of memory");
    return memory;
}

static const char *local_name(const char *name)
{
    const char *colon = strrchr(name, ':');
    return colon ? colon + 1 : name;
}

/* An element with its name and attributes, in one piece of memory. */
static struct xml_element *new_element(struct reader *reader, const char *name,
                                       const char **attributes)
{
    size_t count = 0;
    size_t size = strlen(name) + 1;
    for (; attributes[count]; count++)
        size += strlen(attributes[count]) + 1;
    reader->nodes += 1 + count / 2;
    if (reader->nodes > EDS_MAX_KEYS)
        refuse(reader, -EFBIG, "more than the limit of %d elements and attributes", EDS_MAX_KEYS);
    struct xml_element *element =
        reader->result ? NULL : take(reader, sizeof *element + (count + 1) * sizeof name + size);
    if (!element)
        return NULL;
    element->attributes = (const char **)(element + 1);
    char *next = (char *)(element->attributes + count + 1);
    for (size_t i = 0; i < count; i++) {
        element->attributes[i] = next;
        next = stpcpy(next, i % 2 ? attributes[i] : local_name(attributes[i])) + 1;
    }
    element->name = next;
    stpcpy(next, local_name(name));
    return element;
}

static void on_start(void *arg, const char *name, const char **attributes)
{
    struct reader *reader = arg;
    if (++reader->depth > MAX_DEPTH)
        refuse(reader, -EFBIG, "elements are nested deeper than the limit of %d", MAX_DEPTH);
    struct xml_element *element = new_element(reader, name, attributes);
    if (!element)
        return;
    element->text = "";
    element->line = current_line(reader);
    element->parent = reader->open;
    if (reader->closed)
        reader->closed->next_sibling = element;
    else if (reader->open)
        reader->open->first_child = element;
    *(reader->last ? &reader->last->following : &reader->root) = element;
    reader->open = reader->last = element;
    reader->closed = NULL;
    reader->text_length = 0;
}

static void on_text(void *arg, const char *text, int length)
{
    struct reader *reader = arg;
    if (reader->closed || reader->result)
        return;
    size_t total = reader->text_length + (size_t)length;
    char *grown = weft_grow(reader->text, &reader->text_capacity, total + 1, 1);
    if (!grown) {
        refuse(reader, -ENOMEM, "out of memory");
        return;
    }
    memcpy(grown + reader->text_length, text, (size_t)length);
    reader->text = grown;
    reader->text_length = total;
}

static void on_end(void *arg, const char *name)
{
    (void)name;
    struct reader *reader = arg;
    if (reader->result)
        return;
    size_t length = reader->closed ? 0 : reader->text_length;
    while (length && strchr(WHITE_SPACE, reader->text[length - 1]))
        length--;
    char *text = length ? take(reader, length + 1) : NULL;
    if (text) {
        memcpy(text, reader->text, length);
        reader->open->text = text + strspn(text, WHITE_SPACE);
    }
    reader->closed = reader->open;
    reader->open = reader->open->parent;
    reader->depth--;
}

static void on_entity(void *arg, const char *name, int is_parameter, const char *value, int length,
                      const char *base, const char *system, const char *public,
                      const char *notation)
{
    (void)is_parameter, (void)length, (void)base, (void)value, (void)public, (void)notation;
    struct reader *reader = arg;
    if (system)
        refuse(reader, -EINVAL,
               "the external entity '%.40s' is never loaded; put its text in the file", name);
    if (++reader->declarations > MAX_DECLARATIONS)
        refuse(reader, -EFBIG, "more than the limit of %d entities", MAX_DECLARATIONS);
}

/* A default attribute would be copied into any number of elements, outside expat's limit. */
static void on_attribute_list(void *arg, const char *element, const char *name, const char *type,
                              const char *value, int required)
{
    (void)element, (void)name, (void)type, (void)value, (void)required;
    refuse(arg, -EINVAL, "an ATTLIST has no place in a device's description; remove the DOCTYPE");
}

/* With a DTD that it has not read, expat would drop an unknown entity from a value in silence. */
static int on_external_dtd(void *arg)
{
    refuse(arg, -EINVAL, "an external DTD or parameter entity is never loaded; remove the DOCTYPE");
    return XML_STATUS_ERROR;
}

static int on_unknown_encoding(void *arg, const char *name, XML_Encoding *info)
{
    (void)info;
    struct reader *reader = arg;
    snprintf(reader->encoding, sizeof reader->encoding, "%s", name);
    return XML_STATUS_ERROR;
}

/* With an `encoding`, the file's declaration of one is passed over. */
static enum XML_Error parse(struct reader *reader, const char *data, size_t size,
                            const char *encoding)
{
    XML_ParserFree(reader->parser);
    XML_Parser parser = reader->parser = XML_ParserCreate(encoding);
    if (!parser)
        return XML_ERROR_NO_MEMORY;
    XML_SetUserData(parser, reader);
    XML_SetElementHandler(parser, on_start, on_end);
    XML_SetCharacterDataHandler(parser, on_text);
    XML_SetEntityDeclHandler(parser, on_entity);
    XML_SetAttlistDeclHandler(parser, on_attribute_list);
    XML_SetNotStandaloneHandler(parser, on_external_dtd);
    XML_SetUnknownEncodingHandler(parser, on_unknown_encoding, reader);
    XML_SetBillionLaughsAttackProtectionMaximumAmplification(parser, MAX_GROWTH);
    XML_Parse(parser, data, (int)size, XML_TRUE);
    return XML_GetErrorCode(parser);
}

/* For windows-1252 and the like. The text ends at a byte that the encoding lacks. */
static enum XML_Error parse_converted(struct reader *reader, const char *data, size_t size)
{
    iconv_t converter = iconv_open("UTF-8", reader->encoding);
    if ((intptr_t)converter == -1)
        return errno == ENOMEM ? XML_ERROR_NO_MEMORY : XML_ERROR_UNKNOWN_ENCODING;
    size_t room = 4 * size;
    char *text = weft__eds_take(reader->eds, room);
    enum XML_Error code = XML_ERROR_NO_MEMORY;
    if (text) {
        char *end = text;
        bool whole = iconv(converter, (char **)&data, &size, &end, &room) != (size_t)-1;
        code = parse(reader, text, (size_t)(end - text), "UTF-8");
        code = whole ? code : XML_ERROR_INVALID_TOKEN;
    }
    iconv_close(converter);
    return code;
}

static void explain(struct reader *reader, enum XML_Error code)
{
    switch (code) {
    case XML_ERROR_NO_MEMORY:
        reader->result =
            WEFT_FAIL(reader->error, -ENOMEM, "%s: out of memory", reader->eds->dict->info.path);
        break;
    case XML_ERROR_AMPLIFICATION_LIMIT_BREACH:
        refuse(reader, -EFBIG, "entities expand past the limit of %d times the file", MAX_GROWTH);
        break;
    case XML_ERROR_UNKNOWN_ENCODING:
        refuse(reader, -EINVAL, "the encoding '%s' is unknown; save the file as UTF-8",
               reader->encoding);
        break;
    case XML_ERROR_INVALID_TOKEN:
        refuse(reader, -EINVAL,
               "the XML has a character that is not allowed there, or not in the encoding that its "
               "first line declares (UTF-8 by default)");
        break;
    case XML_ERROR_NO_ELEMENTS:
    case XML_ERROR_UNCLOSED_TOKEN:
        refuse(reader, -EINVAL, "the XML ends too early; is the file cut short?");
        break;
    default:
        refuse(reader, -EINVAL, "the XML is not well-formed: %s", XML_ErrorString(code));
    }
}

bool weft__is_xml(const char *data, size_t size)
{
    static const char before[] = WHITE_SPACE "\xEF\xBB\xBF\xFE\xFF"; /* With the NUL of UTF-16. */
    size_t at = 0;
    while (at < size && memchr(before, data[at], sizeof before))
        at++;
    return at < size && data[at] == '<';
}

int weft__xml_read(struct eds *eds, const char *data, size_t size, const struct xml_element **root,
                   struct weft_error *error)
{
    struct reader reader = {.eds = eds, .error = error};
    /* An editor that saves in another encoding leaves the declaration as it was, so what the first
     * bytes prove counts for more. */
    bool is_wide = memchr(data, '\0', size < 4 ? size : 4);
    const char *encoding = is_wide ? "UTF-16" : *data == '\xEF' ? "UTF-8" : NULL;
    for (; !is_wide && *data && strchr(WHITE_SPACE, *data); data++, size--)
        reader.lines_before += *data == '\n';
    while (!is_wide && size && (!data[size - 1] || data[size - 1] == '\x1A'))
        size--;
    enum XML_Error code = parse(&reader, data, size, encoding);
    if (code == XML_ERROR_INCORRECT_ENCODING)
        code = parse(&reader, data, size, "UTF-8");
    else if (code == XML_ERROR_UNKNOWN_ENCODING)
        code = parse_converted(&reader, data, size);
    if (code && !reader.result)
        explain(&reader, code);
    XML_ParserFree(reader.parser);
    weft_free(reader.text);
    *root = reader.root;
    return reader.result;
}

const char *weft__xml_attribute(const struct xml_element *element, const char *name)
{
    for (const char **pair = element->attributes; *pair; pair += 2)
        if (strcasecmp(pair[0], name) == 0)
            return *pair[1] ? pair[1] : NULL;
    return NULL;
}

const struct xml_element *weft__xml_child(const struct xml_element *element, const char *name)
{
    const struct xml_element *child = element ? element->first_child : NULL;
    while (child && !weft__xml_is(child, name))
        child = child->next_sibling;
    return child;
}
