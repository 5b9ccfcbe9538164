/* What the subcommands of `weft` have in common: their table, arguments and exit status. */
#ifndef WEFT_CANOPEN_COMMAND_COMMAND_H
#define WEFT_CANOPEN_COMMAND_COMMAND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <weft/api.h>
#include <weft/indices.h>

enum {
    EXIT_DONE = 0,
    EXIT_FAILED = 1, /* The operation failed: an abort, a timeout, a bus that cannot be reached. */
    EXIT_USAGE = 2,  /* Bad usage or a bad file. */
    EXIT_UNSURE = 3, /* Nothing failed, but a person has to check the result. */
};

struct command {
    const char *name;
    const char *summary;          /* For the list of commands. */
    const char *help;             /* Usage, options and an example. main() prints it for --help. */
    int (*run)(char **arguments); /* Those after the name, up to NULL. Returns the exit status. */
};

extern const struct command run_command;
extern const struct command sim_command;
extern const struct command axis_command;
extern const struct command eds_command;
extern const struct command scan_command;
extern const struct command sdo_command;
extern const struct command nmt_command;
extern const struct command backup_command;
extern const struct command restore_command;
extern const struct command diff_command;
extern const struct command lss_command;
extern const struct command flash_command;
extern const struct command dump_command;

/*
 * "--name", "--name VALUE" or "--name=VALUE". Exactly one of the pointers is set, and what it
 * points to is left alone if the option is not given. A table ends with {0}.
 */
struct command_option {
    const char *name; /* Without the dashes. */
    bool *flag;
    const char **text;
    uint32_t *number;    /* From `least` to `most`. */
    int64_t *seconds_ns; /* A positive number of seconds, perhaps with a fraction. */
    uint32_t least;
    uint32_t most;
};

/* The functions below return false after printing what is wrong; the status is then EXIT_USAGE. */

/* Takes the options out of `arguments`, and leaves the operands, up to NULL. "-5" is an operand. */
bool take_options(char **arguments, const struct command_option *options);

/* Checks the number of operands against their names, such as "BUS NODE [VALUE]". */
bool check_operands(char **operands, const char *names);

/* Reads a decimal or 0x number. `what` names it in the message. */
bool parse_number(const char *what, const char *text, uint32_t least, uint32_t most,
                  uint32_t *number);

/* Reads a finite number, perhaps with a sign and a fraction. */
bool parse_real(const char *what, const char *text, double *number);

/* Prints "weft: MESSAGE" to stderr as one safe line, and returns `status`. */
int complain(int status, bool with_help, const char *format, ...) WEFT_PRINTF(3, 4);
#define fail(status, ...) complain(status, false, __VA_ARGS__)

/* The same with a pointer to the command's --help. They give EXIT_USAGE, and false. */
#define fail_usage(...) complain(EXIT_USAGE, true, __VA_ARGS__)
#define reject(...) (fail_usage(__VA_ARGS__), false)

/* Like fail(), for what does not end the command. The format of a warning is a literal. */
#define notice(...) ((void)fail(EXIT_DONE, __VA_ARGS__))
#define warning(...) notice("warning: " __VA_ARGS__)

/* Returns `memory`, or ends the program if it is NULL. */
void *need(void *memory) __attribute__((returns_nonnull));

#endif
