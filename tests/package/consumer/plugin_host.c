/* Loads libweft-canopen as a plug-in would be, runs a loop, unloads it, and forks. */
#include <dlfcn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <weft/weft.h>

#define FIND(name) ((__typeof__(name) *)dlsym(library, #name))

int main(int argc, char **argv)
{
    void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!library) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    struct weft_loop *loop;
    if (FIND(weft_loop_open)(NULL, &loop, NULL) || FIND(weft_loop_start)(loop, NULL))
        return 1;
    FIND(weft_loop_close)(loop);
    puts(FIND(weft_nmt_state_name)(WEFT_OPERATIONAL));
    dlclose(library);

    int status;
    if (fork() == 0)
        _exit(0);
    return wait(&status) < 0 || status != 0;
}
