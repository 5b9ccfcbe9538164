/* The result of an SDO transfer: for a person, for a pipe, or as JSON. */
#include <inttypes.h>
#include <time.h>

#include <weft/alloc.h>
#include <weft/clock.h>

#include "../command.h"
#include "../output.h"
#include "job.h"
#include "meaning.h"

struct reading {
    const struct weft_sdo_request *request;
    const struct weft_type_info *type; /* The given one, or a guess. */
    const char *name;                  /* NULL without an EDS. */
    char object[sizeof "1018:01"];
    struct meaning meaning;
};

static struct reading interpret(const struct sdo_job *job, const struct weft_sdo_request *request)
{
    const struct weft_dict *dict = job->client.dict;
    const struct weft_entry *entry =
        dict ? weft_dict_find(dict, request->index, request->sub) : NULL;
    struct reading reading = {request, .name = entry ? entry->name : NULL};
    snprintf(reading.object, sizeof reading.object, "%04X:%02X", request->index, request->sub);
    if (request->status < 0 || request->write || job->output)
        return reading;
    reading.type = weft_type_info(
        request->type ? request->type : guess_type(request->index, request->data, request->size));
    if (reading.type->kind <= WEFT_SIGNED && request->size <= sizeof(uint32_t))
        reading.meaning = meaning_of(dict, request->index, request->sub,
                                     (uint32_t)little_endian(request->data, request->size));
    return reading;
}

static void print_as_json(uint8_t node_id, const struct reading *reading, const char *failure)
{
    const struct weft_sdo_request *request = reading->request;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    char time[48];
    snprintf(time, sizeof time, "%lld.%03ld", (long long)now.tv_sec, now.tv_nsec / 1000000);
    json_t *json = need(json_pack("{so si ss}", "time", json_digits(time), "node", node_id,
                                  "object", reading->object));
    if (reading->name)
        set_json(json, "name", json_text(reading->name));
    if (failure)
        set_json(json, "error", json_text(failure));
    else
        set_json(json, "size", json_integer((json_int_t)request->size));
    if (request->status == -EREMOTEIO)
        set_json(json, "abort", json_integer(request->abort));
    if (reading->type) {
        set_json(json, "type", json_string(reading->type->short_name));
        set_json(json, "value", json_value(reading->type->type, request->data, request->size));
    }
    if (*reading->meaning.text)
        set_json(json, "meaning", json_text(reading->meaning.text));
    print_json(json);
}

static void print_value(const struct reading *reading, bool in_hex)
{
    const struct weft_sdo_request *request = reading->request;
    if (in_hex && reading->type->kind <= WEFT_SIGNED) {
        printf("0x%0*" PRIX64, 2 * (int)request->size, little_endian(request->data, request->size));
        return;
    }
    char *text = need(weft_value_format(reading->type->type, request->data, request->size));
    fputs(text, stdout);
    weft_free(text);
}

static void print_for_pipe(const struct sdo_job *job, uint8_t node_id,
                           const struct reading *reading)
{
    if (job->node_count > 1)
        printf("%u\t", node_id);
    if (job->whole)
        printf("%s\t", reading->object);
    print_value(reading, job->in_hex);
    putchar('\n');
}

/* The length of the longest name among the entries of an object. */
static int name_width(const struct weft_dict_object *object)
{
    size_t width = 0;
    for (size_t i = 0; i < object->entry_count; i++)
        if (strlen(object->entries[i].name) > width)
            width = strlen(object->entries[i].name);
    return (int)width;
}

/* SDO carries no type. The communication objects are all unsigned. */
static bool may_be_negative(const struct reading *reading)
{
    const struct weft_sdo_request *request = reading->request;
    return !request->type && reading->type->size && !reading->meaning.is_bits &&
           request->index >= WEFT_INDEX_MANUFACTURER &&
           ((const uint8_t *)request->data)[request->size - 1] & 0x80;
}

static void print_as_negative(const struct weft_sdo_request *request)
{
    uint64_t all_bits = UINT64_MAX >> 8 * (sizeof all_bits - request->size);
    printf(", or -%" PRIu64 " if it is signed",
           all_bits - little_endian(request->data, request->size) + 1);
}

static void print_for_person(const struct sdo_job *job, uint8_t node_id,
                             const struct reading *reading, int64_t time_ns)
{
    uint16_t index = reading->request->index;
    const struct weft_dict_object *object =
        job->client.dict ? weft_dict_find_object(job->client.dict, index) : NULL;
    if (job->poll_ms)
        printf("%8.3f s  ", (double)time_ns / (double)WEFT_SECOND);
    if (job->node_count > 1)
        printf("node %3u  ", node_id);
    if (job->whole)
        printf("%s  ", reading->object);
    if (job->whole && object)
        printf("%-*s  ", name_width(object), reading->name);
    print_value(reading, job->in_hex || reading->meaning.is_bits);
    if (may_be_negative(reading))
        print_as_negative(reading->request);
    if (*reading->meaning.text)
        printf("  %s", reading->meaning.text);
    bool is_record = object ? object->entry_count > 1
                            : index == WEFT_INDEX_IDENTITY ||
                                  (index >= WEFT_INDEX_SDO_SERVER && index < WEFT_INDEX_PDO_END);
    if (is_record && !job->whole && !reading->request->sub)
        fputs("  (sub-index 0; --all reads the others too)", stdout);
    putchar('\n');
}

/* It is said once, however many values there are. */
static void warn_of_sign(const struct reading *reading)
{
    static bool warned;
    if (warned || !may_be_negative(reading))
        return;
    warning("the value is shown as unsigned but may be negative; add --type or --eds");
    warned = true;
}

/* A record may have entries that hold nothing to read, such as the free ones of 1003. */
static bool has_no_value(const struct weft_sdo_request *request)
{
    return request->status == -EREMOTEIO && request->sub &&
           (request->abort == WEFT_ABORT_NO_DATA || request->abort == WEFT_ABORT_WRITE_ONLY ||
            request->abort == WEFT_ABORT_NO_SUB);
}

int show_transfer(const struct sdo_job *job, uint8_t node_id, const struct transfer *transfer,
                  int64_t time_ns)
{
    const struct weft_sdo_request *request = &transfer->request;
    struct reading reading = interpret(job, request);
    if (!transfer->failure && job->output &&
        commit_output_file(job->output, request->data, request->size) != EXIT_DONE)
        return EXIT_FAILED;
    if (job->json)
        print_as_json(node_id, &reading, transfer->failure);
    if (transfer->failure)
        return fail(job->whole && has_no_value(request) ? EXIT_DONE : EXIT_FAILED, "%s",
                    transfer->failure);
    if (!reading.type)
        return EXIT_DONE;
    if (!job->json && job->on_terminal) {
        print_for_person(job, node_id, &reading, time_ns);
        return EXIT_DONE;
    }
    if (!job->json)
        print_for_pipe(job, node_id, &reading);
    warn_of_sign(&reading);
    return EXIT_DONE;
}
