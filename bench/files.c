/* eds and dump: reading files, which are in memory. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <weft/dict.h>

#include "canopen_work.h"
#include "subjects.h"

/* The log has a line for each LINE_NS of the run's length, from the drives of machine.yml. */
enum { LINE_NS = 500, FIRST_DRIVE = 2, DRIVES = 4, STEP_US = 125 };

void measure_loads(const struct job *job, struct result *result, size_t (*load)(const char *path))
{
    size_t objects = load(job->eds);
    start_countdown(job);
    start_timing(result);
    do {
        REQUIRE(objects > 0 && load(job->eds) == objects);
        result->ops++;
    } while (!time_is_up);
    stop_timing(result);
    result->notes[0] = (double)objects;
}

static size_t load_dict(const char *path)
{
    struct weft_dict *dict;
    size_t objects;
    REQUIRE_WEFT(weft_dict_load(path, &dict, &last_error));
    weft_dict_objects(dict, &objects);
    weft_dict_close(dict);
    return objects;
}

void eds_weft(const struct job *job, struct result *result)
{
    measure_loads(job, result, load_dict);
}

static FILE *make_log(uint64_t lines)
{
    FILE *log = fdopen(REQUIRE_SYSTEM(memfd_create("log", MFD_CLOEXEC)), "w+");
    REQUIRE(log);
    for (uint64_t n = 0; n < lines; n++)
        fprintf(log, "(%" PRIu64 ".%06" PRIu64 ") can0 %03" PRIX64 "#%012" PRIX64 "\n",
                1700000000 + n * STEP_US / 1000000, n * STEP_US % 1000000,
                TPDO_ID + FIRST_DRIVE + n % DRIVES, pdo_payload(n) >> 16);
    REQUIRE(fseek(log, 0, SEEK_SET) == 0);
    return log;
}

static uint64_t count_decoded(int fd)
{
    FILE *output = fdopen(fd, "r");
    REQUIRE(output);
    uint64_t decoded = 0;
    for (char line[1024]; fgets(line, sizeof line, output);)
        decoded += strstr(line, "Position actual value") != NULL;
    fclose(output);
    return decoded;
}

static int64_t to_ns(struct timeval time)
{
    return time.tv_sec * WEFT_SECOND + time.tv_usec * WEFT_US;
}

/* The CPU time is the command's, from its start to its exit. */
void dump_weft(const struct job *job, struct result *result)
{
    result->ops = (uint64_t)(job->duration_ns / LINE_NS);
    FILE *log = make_log(result->ops);
    int ends[2];
    REQUIRE_SYSTEM(pipe2(ends, O_CLOEXEC));
    start_timing(result);
    pid_t command = REQUIRE_SYSTEM(fork());
    if (command == 0) {
        REQUIRE_SYSTEM(dup2(fileno(log), STDIN_FILENO));
        REQUIRE_SYSTEM(dup2(ends[1], STDOUT_FILENO));
        REQUIRE_SYSTEM(execl(WEFT_COMMAND, "weft", "dump", "-", "--network",
                             EXAMPLES "/machine.yml", job->variant ? "--json" : NULL, NULL));
    }
    close(ends[1]);
    REQUIRE(count_decoded(ends[0]) == result->ops);
    int status;
    struct rusage usage;
    REQUIRE(wait4(command, &status, 0, &usage) == command && status == 0);
    stop_timing(result);
    result->cpu_ns = to_ns(usage.ru_utime) + to_ns(usage.ru_stime);
    result->notes[0] = (double)usage.ru_maxrss;
    fclose(log);
}
