/* sdo, sdo-block, nodes and eds on Lely. */
#include <string.h>

#include <lely/co/csdo.h>
#include <lely/co/dcf.h>
#include <lely/co/dev.h>
#include <lely/co/obj.h>
#include <lely/util/diag.h>
#include <lely/util/endian.h>

#include "lely.h"
#include "subjects.h"

enum { SERVER_ID = 1 };

static struct runtime runtime;
static co_nmt_t *server;
static uint64_t transfers;
static uint64_t sum_read;
static uint8_t *block;

/* The client has no timeout, which would cost it timer calls. */
static void measure(const struct job *job, struct result *result,
                    void (*request)(co_csdo_t *client))
{
    runtime = open_runtime();
    io_can_ctrl_t *bus = create_virtual_bus();
    server = boot_device(join_virtual_bus(&runtime, bus), SERVER_ID);
    co_csdo_t *client = co_csdo_create(join_virtual_bus(&runtime, bus), NULL, SERVER_ID);
    REQUIRE(client);
    start_countdown(job);
    start_timing(result);
    request(client);
    ev_loop_run(runtime.loop);
    stop_timing(result);
}

static co_csdo_up_con_t on_read;
static co_csdo_dn_con_t on_written;

static void read_next(co_csdo_t *client)
{
    co_unsigned8_t sub = (co_unsigned8_t)(1 + transfers % VALUES);
    REQUIRE(co_csdo_up_req(client, CONSTANT_INDEX, sub, on_read, NULL) == 0);
}

static void write_next(co_csdo_t *client)
{
    block[0] = (uint8_t)transfers;
    REQUIRE(co_csdo_blk_dn_req(client, DOMAIN_INDEX, 0, block, BLOCK_SIZE, on_written, NULL) == 0);
}

static void go_on(co_csdo_t *client, void (*request)(co_csdo_t *client))
{
    transfers++;
    if (time_is_up)
        ev_loop_stop(runtime.loop);
    else
        request(client);
}

static void on_read(co_csdo_t *client, co_unsigned16_t index, co_unsigned8_t sub,
                    co_unsigned32_t abort_code, const void *data, size_t size, void *arg)
{
    (void)sub;
    (void)arg;
    REQUIRE(abort_code == 0 && index == CONSTANT_INDEX && size == sizeof(uint32_t));
    sum_read += ldle_u32(data);
    go_on(client, read_next);
}

static void on_written(co_csdo_t *client, co_unsigned16_t index, co_unsigned8_t sub,
                       co_unsigned32_t abort_code, void *arg)
{
    (void)sub;
    (void)arg;
    REQUIRE(abort_code == 0 && index == DOMAIN_INDEX);
    go_on(client, write_next);
}

void sdo_lely(const struct job *job, struct result *result)
{
    measure(job, result, read_next);
    result->ops = transfers;
    check_reads(transfers, sum_read);
}

void sdo_block_lely(const struct job *job, struct result *result)
{
    block = make_block();
    measure(job, result, write_next);
    result->ops = transfers * BLOCK_SIZE;
    const co_sub_t *domain = co_dev_find_sub(co_nmt_get_dev(server), DOMAIN_INDEX, 0);
    REQUIRE(co_sub_sizeof_val(domain) == BLOCK_SIZE);
    REQUIRE(memcmp(co_sub_addressof_val(domain), block, BLOCK_SIZE) == 0);
}

/*
 * Lely shares nothing between nodes, so it stops after the bus on which time runs out, rather than
 * take a gigabyte. Carrying the boot-up messages to every other node is not counted against it.
 */
void nodes_lely(const struct job *job, struct result *result)
{
    runtime = open_runtime();
    start_countdown(job);
    double kib_before = resident_kib();
    start_timing(result);
    do {
        io_can_ctrl_t *bus = create_virtual_bus();
        for (unsigned id = 1; id <= DEVICES; id++, result->ops++) {
            co_dev_t *dictionary = co_dev_create_from_dcf_file(job->eds);
            if (!dictionary || co_dev_set_id(dictionary, (co_unsigned8_t)id) < 0)
                fail("Lely cannot use %s; choose another with --eds", job->eds);
            co_nmt_t *node = boot_node(join_virtual_bus(&runtime, bus), dictionary);
            REQUIRE(co_nmt_get_id(node) == id && co_nmt_get_st(node) != CO_NMT_ST_BOOTUP);
        }
    } while (result->ops < job->buses * DEVICES && !time_is_up);
    stop_timing(result);
    result->notes[0] = (resident_kib() - kib_before) / (double)result->ops;
}

static size_t load_device(const char *path)
{
    co_dev_t *device = co_dev_create_from_dcf_file(path);
    if (!device)
        fail("Lely cannot read %s", path);
    size_t objects = co_dev_get_idx(device, 0, NULL);
    co_dev_destroy(device);
    return objects;
}

void eds_lely(const struct job *job, struct result *result)
{
    diag_set_handler(NULL, NULL);
    diag_at_set_handler(NULL, NULL);
    measure_loads(job, result, load_device);
}
