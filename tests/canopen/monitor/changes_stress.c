/* A monitor in a program whose network changes, stalls and floods, and whose clients misbehave. */
#include <arpa/inet.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <weft/can_model.h>
#include <weft/monitor.h>
#include <weft/view.h>

#include "support/check.h"

enum { ANSWER_SIZE = 1 << 20, PATIENCE_MS = 60000, WRITERS = 3, NOTES = 15000 };

static struct weft_config *config;
static struct weft_loop *loop;
static struct weft_network *network;
static struct weft_monitor *monitor;
static char answer[ANSWER_SIZE];

static int connect_client(void)
{
    uint16_t port = (uint16_t)strtoul(strrchr(weft_monitor_address(monitor), ':') + 1, NULL, 10);
    struct sockaddr_in server = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(connect(fd, (struct sockaddr *)&server, sizeof server) == 0);
    return fd;
}

static const char *get(const char *path)
{
    int fd = connect_client();
    char request[128];
    snprintf(request, sizeof request, "GET %s HTTP/1.0\r\nHost: localhost\r\n\r\n", path);
    send(fd, request, strlen(request), MSG_NOSIGNAL);
    size_t size = 0;
    for (ssize_t got; (got = read(fd, answer + size, sizeof answer - 1 - size)) > 0;)
        size += (size_t)got;
    answer[size] = '\0';
    close(fd);
    return answer;
}

static void await_text(const char *path, const char *text)
{
    for (int64_t end_ns = weft_now_ns() + PATIENCE_MS * WEFT_MS; !strstr(get(path), text);) {
        CHECK(weft_now_ns() < end_ns);
        pause_ms(40);
    }
}

static double number_after(const char *text, const char *key)
{
    const char *at = strstr(text, key);
    CHECK(at);
    return strtod(at + strlen(key), NULL);
}

static void open_monitor(struct weft_monitor_options options)
{
    options.address = "0";
    CHECK(weft_monitor_open(network, &options, &monitor, NULL) == 0);
}

static void it_opens_before_the_loop_runs_and_only_once(void)
{
    open_monitor((struct weft_monitor_options){0});
    CHECK(strstr(get("/status.json"), "\"grid\":\" ....\""));
    struct weft_monitor *second;
    struct weft_monitor_options options = {.address = "0"};
    CHECK(weft_monitor_open(network, &options, &second, NULL) == -EBUSY && !second);
}

static void it_shows_outputs_and_a_stall(void)
{
    struct weft_view *view;
    struct weft_var target;
    struct weft_var controlword;
    CHECK(weft_view_open(weft_network_master(network, "line1"), &view, NULL) == 0);
    CHECK(weft_view_output(view, 2, "607A", &target, NULL) == 0);
    CHECK(weft_view_output(view, 2, "6040", &controlword, NULL) == 0);
    do { /* The monitor's samples must not pass for signs of this thread's life. */
        weft_view_wait(view, PATIENCE_MS);
        weft_view_acknowledge(view, 2);
        weft_view_set(view, &target, -77);
        weft_view_set(view, &controlword, 0);
        weft_view_resume(view);
        weft_view_commit(view);
    } while (!strstr(get("/status.json?bus=line1&node=2"), "\"text\":\"-77\""));
    await_text("/status.json?after=0", "\"stalled\":true");
    CHECK(weft_view_stalled(view));
    weft_view_resume(view);
    weft_view_close(view);
}

/* What it borrowed is freed as soon as it has been removed, for the sanitizers to notice. */
static void it_follows_buses_and_nodes_that_come_and_go(void)
{
    struct weft_bus_config *bus = malloc(sizeof *bus);
    struct weft_node_config *node = malloc(sizeof *node);
    char *name = strdup("added");
    CHECK(bus && node && name);
    *bus = config->buses[0];
    bus->name = name;
    *node = bus->nodes[0];
    node->name = "two\nlines\xFF";
    node->id = 9;
    CHECK(weft_network_add(network, bus, NULL) == 0);
    await_text("/status.json?after=0", "\"event\":\"ready\",\"bus\":\"added\"");
    struct weft_master *master = weft_network_master(network, "added");
    CHECK(weft_master_add(master, node, NULL) == 0);
    await_text("/status.json?bus=added&node=9", "\"name\":\"two\\\\x0Alines\\\\xFF\"");
    await_text("/metrics", "node=\"9\",name=\"two\\\\x0Alines\\\\xFF\"} 1\n");
    CHECK(weft_master_remove(master, 9) == 0);
    free(node);
    await_text("/status.json?bus=added&node=9", "404");
    CHECK(weft_network_remove(network, "added") == 0);
    free(name);
    free(bus);
    await_text("/status.json?bus=added", "404");
}

static void a_node_that_is_added_again_has_no_past(void)
{
    enum { EMERGENCIES = 20 };
    static const char path[] = "/status.json?bus=line1&node=5";
    static const char code[] = "\"code\":8976";
    struct weft_can *sender;
    struct weft_can_options options = {.address = "virtual:line1"};
    struct weft_strand *strand = weft_bus_strand(weft_network_bus(network, "line1"), 0);
    CHECK(weft_can_open(strand, &options, &sender, NULL) == 0);
    struct weft_frame emergency = {0x85, 8, .data = {0x10, 0x23, 1}};
    for (int i = 0; i < EMERGENCIES; i++)
        CHECK(weft_can_send(sender, &emergency, 1) >= 0);
    while (number_after(get(path), "\"emergencies\":") < EMERGENCIES || !strstr(answer, code))
        pause_ms(40);
    weft_can_close(sender);
    struct weft_master *master = weft_network_master(network, "line1");
    CHECK(weft_master_remove(master, 5) == 0);
    CHECK(weft_master_add(master, &config->buses[0].nodes[3], NULL) == 0);
    for (int64_t end_ns = weft_now_ns() + PATIENCE_MS * WEFT_MS;
         strstr(get(path), code) || !strstr(answer, "\"emergencies\":"); pause_ms(40))
        CHECK(weft_now_ns() < end_ns);
    CHECK(number_after(answer, "\"emergencies\":") < EMERGENCIES);
}

static void the_load_is_shown_only_while_the_bit_rate_is_known(void)
{
    static const char busy_time[] = "weft_bus_busy_seconds_total{bus=\"line1\"}";
    CHECK(!strstr(get("/metrics"), busy_time));
    await_text("/status.json?bus=line1", "\"history\":[{");
    CHECK(strstr(answer, "\"load\":null") && !strstr(answer, "\"load\":0"));
    struct weft_can_model *wire;
    struct weft_can_model_options options = {"virtual:line1", .bit_rate = 125000};
    struct weft_strand *strand = weft_bus_strand(weft_network_bus(network, "line1"), 0);
    CHECK(weft_can_model_open(strand, &options, &wire, NULL) == 0);
    await_text("/metrics", busy_time);
    await_text("/status.json?bus=line1", "\"load\":0.");
    weft_can_model_close(wire);
}

static sem_t released;

static void block(struct weft_task *task)
{
    (void)task;
    while (sem_wait(&released) < 0)
        continue;
}

static void *flood(void *arg)
{
    (void)arg;
    static const char words[] = "a message that takes more than one cell of the monitor's inbox";
    for (int i = 0; i < NOTES; i++)
        weft_monitor_note(monitor,
                          &(struct weft_event){WEFT_EVENT_READY, .message = words + i % 50});
    return NULL;
}

static void a_bus_that_hangs_holds_up_no_other_bus_and_no_event(void)
{
    static struct weft_task task = {.run = block};
    struct weft_bus_config other = config->buses[0];
    other.name = "other";
    CHECK(weft_network_add(network, &other, NULL) == 0);
    await_text("/status.json?bus=other", "\"ready\":true");
    sem_init(&released, 0, 0);
    weft_strand_post(weft_bus_strand(weft_network_bus(network, "line1"), 0), &task);
    while (number_after(get("/status.json?bus=line1"), "\"age_s\":") < 0.6)
        pause_ms(40);
    CHECK(strstr(get("/metrics"), "weft_nodes{bus=\"line1\"} 4"));
    CHECK(weft_master_remove(weft_network_master(network, "other"), 5) == 0);
    await_text("/metrics", "weft_nodes{bus=\"other\"} 3");
    weft_monitor_note(monitor, &(struct weft_event){WEFT_EVENT_WARNING, .message = "meanwhile"});
    await_text("/status.json?after=0", "meanwhile");
    sem_post(&released);
    CHECK(weft_network_remove(network, "other") == 0);
    while (number_after(get("/status.json?bus=line1"), "\"age_s\":") >= 0.6)
        pause_ms(40);
}

/* Run while the network is held, so that the monitor takes no event meanwhile. */
static int flood_from_threads(void *arg)
{
    weft_monitor_note(monitor,
                      &(struct weft_event){WEFT_EVENT_LOST, .message = "before the flood"});
    pthread_t writers[WRITERS];
    for (int i = 0; i < WRITERS; i++)
        CHECK(pthread_create(&writers[i], NULL, flood, arg) == 0);
    for (int i = 0; i < WRITERS; i++)
        pthread_join(writers[i], NULL);
    return 0;
}

static void it_counts_the_events_that_it_cannot_keep(void)
{
    CHECK(weft_network_hold(network, flood_from_threads, NULL) == 0);
    double lost;
    while ((lost = number_after(get("/status.json?after=999999"), "\"events_lost\":")) == 0)
        pause_ms(40);
    CHECK(lost < WRITERS * NOTES - 20000);
    CHECK(strstr(get("/status.json?after=0"), "before the flood"));
    weft_monitor_note(monitor, &(struct weft_event){WEFT_EVENT_WARNING, .message = "after it"});
    await_text("/status.json?after=20000", "\"message\":\"after it\"");
}

static void a_client_that_never_ends_its_request_loses_its_place(void)
{
    weft_monitor_close(monitor);
    open_monitor((struct weft_monitor_options){.max_clients = 1, .timeout_ms = 100});
    struct pollfd client = {connect_client(), POLLIN, 0};
    for (int bytes = 0; poll(&client, 1, 20) == 0; bytes++) {
        CHECK(bytes < PATIENCE_MS / 20);
        send(client.fd, "G", 1, MSG_NOSIGNAL);
    }
    CHECK(read(client.fd, answer, 1) <= 0);
    await_text("/metrics", "weft_nodes{");
    close(client.fd);
}

int main(void)
{
    leaks_begin();
    CHECK(weft_config_load(WEFT_SOURCE_DIR "/docs/examples/machine.yml", &config, NULL) == 0);
    struct weft_network_options options = {config, .simulate = true};
    CHECK(weft_loop_open(&(struct weft_loop_options){.threads = 2}, &loop, NULL) == 0);
    CHECK(weft_network_open(loop, &options, &network, NULL) == 0);
    it_opens_before_the_loop_runs_and_only_once();
    CHECK(weft_loop_start(loop, NULL) == 0 && weft_network_start(network) == 0);
    it_shows_outputs_and_a_stall();
    it_follows_buses_and_nodes_that_come_and_go();
    a_node_that_is_added_again_has_no_past();
    the_load_is_shown_only_while_the_bit_rate_is_known();
    a_bus_that_hangs_holds_up_no_other_bus_and_no_event();
    it_counts_the_events_that_it_cannot_keep();
    a_client_that_never_ends_its_request_loses_its_place();
    weft_monitor_close(monitor);
    weft_network_close(network);
    weft_loop_close(loop);
    weft_config_close(config);
    leaks_end();
    return 0;
}
