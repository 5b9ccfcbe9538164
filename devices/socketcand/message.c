#include "devices/socketcand/message.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <weft/clock.h>

#include "devices/can/wire.h"

enum { STANDARD_DIGITS = 3, EXTENDED_DIGITS = 8 };

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

static void split(struct message *message)
{
    message->text[message->length] = '\0';
    message->count = 0;
    for (size_t i = 0; i < MAX_WORDS; i++)
        message->words[i] = "";
    char *rest = NULL;
    for (char *word = strtok_r(message->text, " ", &rest); word;
         word = strtok_r(NULL, " ", &rest)) {
        if (message->count < MAX_WORDS)
            message->words[message->count] = word;
        message->count++;
    }
}

int weft__message_read(struct message *message, const char **data, const char *end)
{
    while (*data < end) {
        char c = *(*data)++;
        if (!message->open) {
            if (c != '<' && !is_blank(c))
                return -EPROTO;
            message->open = c == '<';
            message->length = 0;
        } else if (c == '>') {
            message->open = false;
            split(message);
            return 1;
        } else if (c == '\0' || message->length == MAX_MESSAGE - 1) {
            return -EPROTO;
        } else {
            message->text[message->length++] = (char)(is_blank(c) ? ' ' : c);
        }
    }
    return 0;
}

bool weft__message_is(const struct message *message, const char *command)
{
    return strcmp(message->words[0], command) == 0;
}

bool weft__message_is_from_weft(const struct message *message)
{
    return weft__message_is(message, "echo") && strcmp(message->words[1], "weft") == 0;
}

uint64_t weft__message_number(const struct message *message, size_t word)
{
    return strtoull(message->words[word], NULL, 16);
}

int64_t weft__message_time_ms(const struct message *message, size_t word)
{
    uint64_t time_ms = weft__message_number(message, word);
    return time_ms <= INT64_MAX / WEFT_MS ? (int64_t)time_ms : 0;
}

static bool parse_hex(const char *word, size_t max_digits, uint32_t *value)
{
    size_t digits = strspn(word, "0123456789abcdefABCDEF");
    *value = (uint32_t)strtoul(word, NULL, 16);
    return digits > 0 && digits <= max_digits && word[digits] == '\0';
}

/* Some clients do not pad, so a number too large for 11 bits has 29 as well. */
static bool parse_id(const char *word, uint32_t *id)
{
    if (!parse_hex(word, EXTENDED_DIGITS, id) || *id > WEFT_ID_MASK)
        return false;
    if (strlen(word) == EXTENDED_DIGITS || *id > WEFT_ID_STANDARD_MASK)
        *id |= WEFT_ID_EXTENDED;
    return true;
}

static bool append_byte(const char *word, struct weft_frame *frame)
{
    uint32_t byte = 0;
    if (!parse_hex(word, 2, &byte))
        return false;
    frame->data[frame->len++] = (uint8_t)byte;
    return true;
}

int weft__message_parse_send(const struct message *message, struct weft_frame *frame)
{
    enum { ID = 1, LENGTH, BYTES };
    *frame = (struct weft_frame){0};
    if (message->count > MAX_WORDS)
        return -EMSGSIZE;
    uint32_t length = 0;
    if (!parse_id(message->words[ID], &frame->id) || !parse_hex(message->words[LENGTH], 2, &length))
        return -EINVAL;
    if (BYTES + length != message->count)
        return message->count == BYTES ? -ENODATA : -EINVAL;
    for (size_t i = BYTES; i < message->count; i++)
        if (!append_byte(message->words[i], frame))
            return -EINVAL;
    return 0;
}

/* SECONDS.MICROSECONDS, or 0 if it is something else. */
static int64_t parse_time(const char *word)
{
    char *point = NULL;
    unsigned long long seconds = strtoull(word, &point, 10);
    if (*point != '.' || seconds > UINT32_MAX)
        return 0;
    unsigned long long microseconds = strtoull(point + 1, NULL, 10) % (WEFT_SECOND / WEFT_US);
    return (int64_t)seconds * WEFT_SECOND + (int64_t)microseconds * WEFT_US;
}

/* Servers send the bytes as one word or as several. */
int weft__message_parse_frame(const struct message *message, struct weft_frame *frame)
{
    enum { ID = 1, TIME, BYTES };
    *frame = (struct weft_frame){.time_ns = parse_time(message->words[TIME])};
    if (message->count > MAX_WORDS)
        return -EMSGSIZE;
    if (message->count < BYTES || !parse_id(message->words[ID], &frame->id))
        return -EINVAL;
    for (size_t i = BYTES; i < message->count; i++) {
        for (const char *pair = message->words[i]; *pair; pair += 2) {
            if (frame->len == CLASSIC_MAX_LEN)
                return -EMSGSIZE;
            if (!pair[1] || !append_byte((char[]){pair[0], pair[1], '\0'}, frame))
                return -EINVAL;
        }
    }
    return 0;
}

static char *put_hex(char *text, uint32_t value, unsigned digits)
{
    while (digits-- > 0)
        *text++ = "0123456789ABCDEF"[value >> digits * 4 & 0xF];
    return text;
}

static char *put_id(char *text, uint32_t id)
{
    return put_hex(text, id & WEFT_ID_MASK,
                   id & WEFT_ID_EXTENDED ? EXTENDED_DIGITS : STANDARD_DIGITS);
}

size_t weft__message_format_send(char *text, const struct weft_frame *frame)
{
    char *end = put_id(stpcpy(text, "< send "), frame->id);
    end = put_hex(stpcpy(end, " "), frame->len, 1);
    for (size_t i = 0; i < frame->len; i++)
        end = put_hex(stpcpy(end, " "), frame->data[i], 2);
    return (size_t)(stpcpy(end, " >") - text);
}

/*
 * python-can needs two blanks where there are no bytes. Some versions skip the character after the
 * last whole message of a read, and others warn of anything behind it; a newline in front of each
 * frame suits both.
 */
size_t weft__message_format_frame(char *text, const struct weft_frame *frame)
{
    char *end = put_id(stpcpy(text, "\n< frame "), frame->id);
    end += snprintf(end, MAX_FRAME_TEXT / 2, " %" PRId64 ".%06" PRId64 " ",
                    frame->time_ns / WEFT_SECOND, frame->time_ns % WEFT_SECOND / WEFT_US);
    for (size_t i = 0; i < frame->len; i++)
        end = put_hex(end, frame->data[i], 2);
    return (size_t)(stpcpy(end, " >") - text);
}

const char *weft__message_refusal(const struct weft_frame *frame)
{
    if (frame->flags & WEFT_FRAME_FD)
        return "CAN FD";
    if (frame->id & WEFT_ID_ERROR)
        return "error";
    return frame->id & WEFT_ID_REMOTE ? "remote" : NULL;
}

bool weft__message_takes_name(const char *name)
{
    size_t length = strcspn(name, "<> \t\r\n");
    return length > 0 && length < MAX_BUS_NAME && name[length] == '\0';
}
