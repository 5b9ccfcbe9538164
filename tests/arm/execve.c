/*
 * Criterion runs each case by executing the test program again, which the host's kernel cannot do
 * unless it has been told about the emulator. Linked into the program, this starts the emulator.
 */
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_WORDS = 64 };

int execve(const char *path, char *const argv[], char *const envp[])
{
    const char *words[MAX_WORDS] = {EMULATOR, "-0", argv[0], path};
    for (size_t from = 1, to = 4; argv[from]; from++, to++) {
        if (to == MAX_WORDS - 1) {
            errno = E2BIG;
            return -1;
        }
        words[to] = argv[from];
    }
    return (int)syscall(SYS_execve, EMULATOR, words, envp);
}
