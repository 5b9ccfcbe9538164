#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <criterion/criterion.h>

#include <weft/clock.h>
#include <weft/stream.h>

#include "support/peer.h"
#include "support/stage.h"

static struct weft_acceptor *acceptor;
static struct weft_error error;
static sem_t accepted, troubled;
static atomic_int trouble, troubles;
static bool close_on_accept;
static char folder[] = "/tmp/weft-XXXXXX";
static char file_address[64];
static const char *path;

static atomic_int failure, failures_left;

/* Takes the place of the C library's, for errors that the kernel cannot be made to give. */
int accept4(int fd, __SOCKADDR_ARG addr, socklen_t *restrict addr_len, int flags)
{
    if (failures_left == 0)
        return (int)syscall(SYS_accept4, fd, addr.__sockaddr__, addr_len, flags);
    failures_left--;
    errno = failure;
    return -1;
}

static void on_accept(void *arg, int fd)
{
    (void)arg;
    CHECK(fcntl(fd, F_GETFL) & O_NONBLOCK && fcntl(fd, F_GETFD) & FD_CLOEXEC);
    close(fd);
    if (close_on_accept) {
        weft_acceptor_close(acceptor);
        acceptor = NULL;
    }
    sem_post(&accepted);
}

static void on_trouble(void *arg, int status)
{
    (void)arg;
    trouble = status;
    troubles++;
    sem_post(&troubled);
}

static int listen_on(const char *address, struct weft_acceptor **result)
{
    struct weft_acceptor_options options = {address, on_accept, on_trouble, NULL};
    return weft_acceptor_open(stage.strand, &options, result, &error);
}

static void expect_to_be_accepted(void)
{
    int peer = peer_connect(weft_acceptor_address(acceptor));
    await(&accepted);
    close(peer);
}

static void set_up(void)
{
    stage_start(0);
    sem_init(&accepted, 0, 0);
    sem_init(&troubled, 0, 0);
    CHECK(mkdtemp(folder));
    snprintf(file_address, sizeof file_address, "unix:%s/socket", folder);
    path = file_address + strlen("unix:");
}

static void tear_down(void)
{
    weft_acceptor_close(acceptor);
    CHECK(rmdir(folder) == 0);
    stage_close();
}

TestSuite(acceptor, .init = set_up, .fini = tear_down);

Test(acceptor, a_bare_port_is_on_loopback_and_is_not_shared)
{
    cr_assert_eq(listen_on("0", &acceptor), 0);
    cr_assert_eq(strncmp(weft_acceptor_address(acceptor), "127.0.0.1:", 10), 0);
    expect_to_be_accepted();
    struct weft_acceptor *second = NULL;
    cr_assert_eq(listen_on(weft_acceptor_address(acceptor), &second), -EADDRINUSE);
    cr_assert(strstr(error.message, "another program listens there"));
}

Test(acceptor, malformed_addresses_are_refused_by_name)
{
    static const char *const wrong[] = {"",   "65536",      "-1",    ":0",    "localhost",
                                        "0 ", "127.0.0.1:", "::1:0", "[::1]", "unix:"};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
        cr_assert_eq(listen_on(wrong[i], &acceptor), -EINVAL, "%s", wrong[i]);
        cr_assert(strstr(error.message, wrong[i]));
    }
}

struct attempt {
    struct weft_task task;
    int status;
};

static void attempt_in_a_task(struct weft_task *task)
{
    WEFT_CONTAINER_OF(task, struct attempt, task)->status = listen_on("localhost:0", &acceptor);
    sem_post(&troubled);
}

Test(acceptor, a_name_is_looked_up_by_an_application_thread_only)
{
    struct attempt attempt = {.task.run = attempt_in_a_task};
    weft_strand_post(stage.strand, &attempt.task);
    await(&troubled);
    cr_assert_eq(attempt.status, -EDEADLK);
    cr_assert_eq(listen_on("localhost:0", &acceptor), 0);
    expect_to_be_accepted();
}

Test(acceptor, a_socket_file_is_its_owners_alone_whatever_the_umask)
{
    umask(0);
    cr_assert_eq(listen_on(file_address, &acceptor), 0);
    struct stat file;
    cr_assert_eq(stat(path, &file), 0);
    cr_assert_eq(file.st_mode & 0777, 0600);
    expect_to_be_accepted();
}

Test(acceptor, a_stale_socket_file_is_replaced_and_a_live_one_is_not)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path, sizeof name.sun_path, "%s", path);
    int stale = socket(AF_UNIX, SOCK_STREAM, 0);
    cr_assert_eq(bind(stale, (struct sockaddr *)&name, sizeof name), 0);
    close(stale);
    cr_assert_eq(listen_on(file_address, &acceptor), 0);
    struct weft_acceptor *second = NULL;
    cr_assert_eq(listen_on(file_address, &second), -EADDRINUSE);
    await(&accepted); /* That was the second one, finding out. */
    expect_to_be_accepted();
}

Test(acceptor, another_kind_of_file_is_never_removed)
{
    cr_assert_eq(listen_on(file_address, &acceptor), 0);
    cr_assert_eq(unlink(path), 0);
    close(creat(path, 0600));
    weft_acceptor_close(acceptor);
    cr_assert_eq(listen_on(file_address, &acceptor), -EEXIST);
    cr_assert_eq(unlink(path), 0);
}

Test(acceptor, it_may_be_closed_from_on_accept)
{
    close_on_accept = true;
    cr_assert_eq(listen_on(file_address, &acceptor), 0);
    expect_to_be_accepted();
    cr_assert_neq(access(path, F_OK), 0);
}

Test(acceptor, it_pauses_after_each_kind_of_error_and_then_carries_on)
{
    enum { IN_A_ROW = 5, LEAST_PAUSE_MS = 1 + 2 + 4 + 8 + 16 };
    static const int errors[] = {EMFILE, ENFILE, ECONNABORTED, ENOBUFS, ENOMEM, EPERM};
    cr_assert_eq(listen_on("0", &acceptor), 0);
    for (int i = 0; i < (int)(sizeof errors / sizeof *errors); i++) {
        int64_t start_ns = weft_now_ns();
        failure = errors[i];
        failures_left = IN_A_ROW;
        expect_to_be_accepted();
        cr_assert(weft_now_ns() - start_ns >= LEAST_PAUSE_MS * WEFT_MS, "it spun on %d", errors[i]);
        cr_assert_eq(failures_left, 0);
        cr_assert_eq(trouble, -errors[i]);
        cr_assert_eq(troubles, i + 1);
    }
}

static int connect_and_use_up_descriptors(void *peer)
{
    *(int *)peer = peer_connect(weft_acceptor_address(acceptor));
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = (rlim_t) * (int *)peer;
    return setrlimit(RLIMIT_NOFILE, &limit);
}

Test(acceptor, a_connection_waits_until_the_process_has_a_descriptor_again)
{
    cr_assert_eq(listen_on("0", &acceptor), 0);
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    int peer = -1;
    weft_strand_call(stage.strand, connect_and_use_up_descriptors, &peer);
    await(&troubled);
    cr_assert_eq(trouble, -EMFILE);
    cr_assert_eq(setrlimit(RLIMIT_NOFILE, &before), 0);
    await(&accepted);
    close(peer);
}

static int open_from_another_strand(void *other)
{
    struct weft_acceptor_options options = {.address = "0", .on_accept = on_accept};
    return weft_acceptor_open(other, &options, &acceptor, &error);
}

Test(acceptor, opening_from_another_strand_is_refused_in_words)
{
    struct weft_strand *other;
    cr_assert_eq(weft_strand_open(stage.loop, &other, NULL), 0);
    cr_assert_eq(weft_strand_call(stage.strand, open_from_another_strand, other), -EDEADLK);
    cr_assert_not_null(strstr(error.message, "its own strand"));
    weft_strand_close(other);
}
