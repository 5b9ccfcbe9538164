#include "network.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#include <weft/alloc.h>

#include "../command.h"
#include "../lss/devices.h"
#include "yaml.h"

/* The first line. Its checksum covers all the others. */
#define SEAL                                                                                       \
    "# Written by weft scan, which replaces it only while it is unedited (%08" PRIX32 ").\n"
enum { SEAL_ROOM = 128, MAX_FILE_SIZE = 1 << 22 };

struct writer {
    FILE *out;
    const struct survey *survey;
    char *way; /* From the network file to the folder of descriptions. */
};

/* FNV-1a. */
static size_t format_seal(char seal[SEAL_ROOM], const uint8_t *body, size_t size)
{
    uint32_t hash = 0x811C9DC5;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ body[i]) * 0x01000193;
    return (size_t)snprintf(seal, SEAL_ROOM, SEAL, hash);
}

static int check_unedited(const char *path)
{
    struct stat status;
    if (!strcmp(path, "-") || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        !status.st_size)
        return EXIT_DONE;
    char seal[SEAL_ROOM];
    size_t length = format_seal(seal, NULL, 0);
    uint8_t *text = NULL;
    size_t size = 0;
    bool unedited = status.st_size <= MAX_FILE_SIZE &&
                    read_input_file(path, &text, &size) == EXIT_DONE && size > length &&
                    !memcmp(text, seal, format_seal(seal, text + length, size - length));
    weft_free(text);
    return unedited ? EXIT_DONE
                    : fail(EXIT_USAGE,
                           "%s has been edited, or is not from a scan; write to another name, or "
                           "remove it first",
                           path);
}

int open_network_file(struct output_file *file, const char *path)
{
    const char *ending = strrchr(path, '.');
    if (ending && !strcasecmp(ending, ".dcf"))
        return fail_usage("--output writes a network file, so give it a name like machine.yml");
    int status = check_unedited(path);
    return status == EXIT_DONE ? open_output_file(file, path) : status;
}

static void put_bus(const struct writer *writer)
{
    FILE *out = writer->out;
    uint32_t bit_rate = writer->survey->bit_rate;
    uint8_t master_id = free_master_id(writer->survey);
    fputs("# See what it would write to the nodes with: weft run FILE --dry-run\n"
          "# To use a key that is commented out, remove its '# '.\n"
          "interface: ",
          out);
    put_scalar(out, writer->survey->address);
    fputs("\nmaster:\n", out);
    if (!master_id)
        fputs("  node_id: 255  # none is free, so the nodes cannot monitor the master\n", out);
    else
        fprintf(out, "  node_id: %u%s\n", master_id, master_id == 1 ? "" : "  # 1 is taken");
    if (bit_rate)
        fprintf(out, "  baudrate: %" PRIu32 "  # %s\n",
                bit_rate % 1000 ? bit_rate : bit_rate / 1000, bit_rate % 1000 ? "bit/s" : "kbit/s");
    else
        fputs("  # baudrate: 500  # kbit/s, so that the wire's load is known\n", out);
    fputs("  # sync_period: 10000  # microseconds; axes get a SYNC without it\nnodes:\n", out);
}

/* Names are made of the profile, and never of a device's own text. */
static const char *kind_of(const struct device *device, const struct match *match)
{
    if (match->axis_count)
        return "drive";
    switch ((uint16_t)device->identity[WEFT_DEVICE_TYPE]) {
    case 401:
        return "io";
    case 402:
        return "drive";
    case 406:
        return "encoder";
    default:
        return "node";
    }
}

static void put_path(const struct writer *writer, const struct description *file)
{
    char *path; /* A path that began with @ could pass for a placeholder. */
    const char *start = *writer->way ? writer->way : file->name;
    if (asprintf(&path, "%s%s%s", *start == '@' ? "./" : "", writer->way, file->name) < 0)
        path = NULL;
    put_scalar(writer->out, need(path));
    free(path);
}

static void put_heading(FILE *out, const struct device *device, const struct match *match)
{
    char address[ADDRESS_TEXT];
    fputs("\n  # ", out);
    if (device->told_name && *device->name) {
        put_comment_text(out, device->name);
        fputs(", ", out);
    }
    fprintf(out, "%s\n", format_address(device->identity + WEFT_VENDOR_ID, address));
    if (device->id == WEFT_UNCONFIGURED)
        fprintf(out, "  # It waits for a node-ID: weft lss BUS set --address %s --node-id N\n",
                address);
    if (*match->note.message) {
        fputs(match->runs ? "  # Check: " : "  # Left out: ", out);
        put_comment_text(out, match->note.message);
        fputc('\n', out);
    }
}

static void put_axes(FILE *out, const struct match *match)
{
    fprintf(out, "    # axis: %s{mode: %s, counts_per_unit: 1}", match->axis_count > 1 ? "[" : "",
            weft_mode_name(match->mode));
    for (size_t i = 1; i < match->axis_count; i++)
        fputs(", {counts_per_unit: 1}", out);
    fprintf(out, "%s  # for weft axis, in your units\n", match->axis_count > 1 ? "]" : "");
}

/* A node that is left out is written all the same, as a comment for the user to complete. */
static void put_node(const struct writer *writer, const struct device *device,
                     const struct match *match)
{
    FILE *out = writer->out;
    const char *margin = match->runs ? "  " : "  # ";
    const struct description *file = match->file ? match->file : match->near;
    put_heading(out, device, match);
    if (device->id == WEFT_UNCONFIGURED)
        return;
    fprintf(out, "%s%s_%u:\n%s  node_id: %u\n%s  dcf: ", margin, kind_of(device, match), device->id,
            margin, device->id, margin);
    if (file)
        put_path(writer, file);
    fputs(file ? "\n" : "FILE.eds\n", out);
    if (file && file->is_dcf)
        fprintf(out, "%s  parameters: ignore  # without this, each boot writes the DCF's values\n",
                margin);
    if (match->other_revision)
        fprintf(out, "%s  revision_number: 0x%08" PRIX32 "  # the device's; 0 accepts any\n",
                margin, device->identity[WEFT_REVISION_NUMBER]);
    if (match->lacks_modules)
        fprintf(out, "%s  # modules: []  # slot by slot; weft eds lists the types\n", margin);
    if (match->axis_count)
        put_axes(out, match);
    if (match->runs && weft_dict_info(match->file->dict)->lss_supported)
        fputs("    # lss: true  # a spare without a node-ID takes its place\n", out);
}

int write_network_file(struct output_file *file, const struct survey *survey,
                       const struct catalog *catalog, const struct match *matches)
{
    char *text;
    size_t size;
    char seal[SEAL_ROOM];
    struct writer writer = {need(open_memstream(&text, &size)), survey,
                            way_to_folder(file->path, catalog->folder)};
    size_t length = format_seal(seal, NULL, 0);
    fputs(seal, writer.out);
    put_bus(&writer);
    for (size_t i = 0; i < survey->count; i++)
        put_node(&writer, &survey->devices[i], &matches[i]);
    need(fclose(writer.out) ? NULL : text);
    memcpy(text, seal, format_seal(seal, (const uint8_t *)text + length, size - length));
    int status = check_unedited(file->path); /* It may have been edited during the scan. */
    if (status == EXIT_DONE)
        status = commit_output_file(file, text, size);
    free(text);
    free(writer.way);
    return status;
}
