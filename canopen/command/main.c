/* The `weft` command: finds the subcommand, and reports its messages and exit status. */
#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <weft/alloc.h>
#include <weft/version.h>

#include "command.h"
#include "output.h"
#include "progress.h"
#include "spool.h"

static const struct command *const commands[] = {
    &run_command,  &sim_command, &axis_command,   &eds_command,     &scan_command, &sdo_command,
    &nmt_command,  &lss_command, &backup_command, &restore_command, &diff_command, &flash_command,
    &dump_command, NULL,
};

static const struct command *current;

int complain(int status, bool with_help, const char *format, ...)
{
    if (spool_is_full(stderr))
        return status;
    char *message;
    va_list args;
    va_start(args, format);
    if (vasprintf(&message, format, args) < 0)
        message = NULL;
    va_end(args);
    char *safe = safe_text(need(message));
    progress_clear();
    fflush(stdout);
    if (with_help)
        fprintf(stderr, "weft: %s; see 'weft %s%s--help'\n", safe, current ? current->name : "",
                current ? " " : "");
    else
        fprintf(stderr, "weft: %s\n", safe);
    fflush(stderr);
    weft_free(safe);
    free(message);
    return status;
}

static void list_commands(FILE *stream)
{
    fputs(
        "Usage: weft COMMAND [ARGUMENTS]\n\nRuns, simulates and commissions CANopen networks.\n\n",
        stream);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(stream, "  %-9s%s\n", (*command)->name, (*command)->summary);
    fputs("\nA BUS is can0, virtual:NAME, fd:N or socketcand://HOST:PORT/NAME.\n"
          "Exit status: 0 done, 1 the operation failed, 2 bad usage or a bad file.\n"
          "'weft COMMAND --help' tells more, and 'weft --version' the version.\n\n"
          "Example:\n  weft scan can0\n",
          stream);
}

static bool wants_help(char **arguments)
{
    for (; *arguments && strcmp(*arguments, "--") != 0; arguments++)
        if (!strcmp(*arguments, "--help") || !strcmp(*arguments, "-h"))
            return true;
    return false;
}

static int dispatch(char **arguments)
{
    if (!*arguments) {
        list_commands(stderr);
        return EXIT_USAGE;
    }
    bool help = !strcmp(*arguments, "help");
    const char *name = arguments[help && arguments[1]];
    for (const struct command *const *command = commands; *command; command++)
        if (!strcmp(name, (*command)->name))
            current = *command;
    help |= wants_help(arguments);
    if (current && !help)
        return current->run(arguments + 1);
    if (current)
        fputs(current->help, stdout);
    else if (help)
        list_commands(stdout);
    else if (!strcmp(name, "--version"))
        printf("weft %s\n", weft_version());
    else
        return fail_usage("there is no command '%s'", name);
    return EXIT_DONE;
}

int main(int argc, char **argv)
{
    signal(SIGXFSZ, SIG_IGN); /* Past `ulimit -f` a write then fails, as on a full disk. */
    int status = dispatch(argv + (argc > 0));
    if (fflush(stdout) != 0)
        return fail(EXIT_FAILED, "cannot write the output: %s", strerror(errno));
    return ferror(stdout) ? fail(EXIT_FAILED, "some of the output could not be written") : status;
}
