#include <sys/socket.h>
#include <unistd.h>

#include <criterion/criterion.h>

#include <weft/objects.h>

#include "support/check.h"
#include "support/gateway_rig.h"
#include "support/peer.h"

#define IDENTITY "0x57454654 0x00000402 0x00010000"

enum { NEW_DEVICES = 2 };

static struct weft_node *devices[NEW_DEVICES];

static _Atomic uint32_t activated_bit_rate;

static void on_bit_rate(void *arg, struct weft_node *node, uint32_t bit_rate)
{
    (void)arg;
    (void)node;
    activated_bit_rate = bit_rate;
}

/* Serial numbers 100 and 101. They share the master's core, so they answer before any timeout. */
static void set_up(void)
{
    gateway_rig_open();
    struct weft_core *core = weft_master_core(weft_network_master(gateway_rig.network, "one"));
    for (int i = 0; i < NEW_DEVICES; i++) {
        struct weft_node_options options = {gateway_rig.drives.dict, .id = WEFT_UNCONFIGURED,
                                            .on_bit_rate = on_bit_rate};
        CHECK(weft_node_open(core, &options, &devices[i], NULL) == 0);
        CHECK(weft_node_set(devices[i], weft_dict_find(gateway_rig.drives.dict, 0x1018, 4),
                            100 + i) == 0);
        CHECK(weft_node_start(devices[i]) == 0);
    }
    gateway_rig_expect(gateway_rig.client, "set command_timeout 1", "OK");
}

static void tear_down(void)
{
    for (int i = 0; i < NEW_DEVICES; i++)
        weft_node_close(devices[i]);
    gateway_rig_close();
}

TestSuite(lss, .init = set_up, .fini = tear_down);

static void expect(const char *request, const char *answer)
{
    gateway_rig_expect(gateway_rig.client, request, answer);
}

Test(lss, a_device_is_selected_asked_and_given_a_node_id)
{
    expect("lss_get_node", "ERROR:103 #no device answered");
    expect("1 lss_switch_sel " IDENTITY " 101", "OK");
    expect("lss_inquire_addr", IDENTITY " 0x00000065");
    expect("lss_inquire_addr 1", "0x00000402");
    expect("lss_inquire_addr 0x5D", "0x00000065");
    expect("lss_inquire_addr 4", "ERROR:101 #");
    expect("lss_get_node", "0xFF");
    expect("lss_set_node 200", "ERROR:502 #");
    expect("lss_set_node 40", "OK");
    expect("lss_store", "ERROR:504 #");
    expect("lss_switch_glob 0", "OK");
    expect("40 r 0x1200 1 x32", "0x00000628");
}

Test(lss, a_device_is_given_a_bit_rate)
{
    expect("lss_switch_sel " IDENTITY " 100", "OK");
    expect("lss_conf_bitrate 0 5", "ERROR:503 #");
    expect("lss_conf_bitrate 0 2", "OK");
    expect("lss_activate_bitrate 1", "OK");
    cr_assert_eq(activated_bit_rate, 500000);
}

Test(lss, devices_are_found_with_the_arguments_of_either_dialect)
{
    expect("lss_ident_nonconf", "OK");
    expect("lss_identity " IDENTITY " 0x10000 101 200", "OK");
    expect("lss_identity " IDENTITY " 0x10000 102 200", "ERROR:103 #");
    expect("_lss_fastscan 1", IDENTITY " 0x00000064");
    expect("lss_switch_glob 0", "OK");
    expect("_lss_fastscan 0x57454654 0xFFFFFFFF 0 0 0 0 1 1", IDENTITY " 0x00000065");
    expect("lss_switch_glob 0", "OK");
    expect("_lss_slowscan " IDENTITY " 0x10000 101 200", IDENTITY " 0x00000065");
}

Test(lss, all_new_devices_get_node_ids_that_nobody_has)
{
    peer_send(gateway_rig.client, "[1] lss_allnodes 1 1 0\n");
    cr_assert_str_eq(gateway_rig_line(gateway_rig.client),
                     "# Node-ID 12 assigned to: " IDENTITY " 0x00000064");
    cr_assert_str_eq(gateway_rig_line(gateway_rig.client),
                     "# Node-ID 13 assigned to: " IDENTITY " 0x00000065");
    cr_assert_str_eq(gateway_rig_line(gateway_rig.client), "# Found 2 nodes, search finished.");
    cr_assert_str_eq(gateway_rig_line(gateway_rig.client), "[1] OK");
    expect("13 r 0x1200 1 x32", "0x0000060D");
}

Test(lss, one_client_cannot_command_the_device_that_another_has_selected)
{
    int other = gateway_rig_connect();
    expect("lss_switch_sel " IDENTITY " 100", "OK");
    gateway_rig_expect(other, "lss_set_node 41", "ERROR:102 #");
    gateway_rig_expect(other, "2 lss_switch_glob 0", "OK");
    expect("lss_switch_glob 0", "OK");
    gateway_rig_expect(other, "lss_switch_sel " IDENTITY " 101", "OK");
    expect("lss_get_node", "ERROR:102 #");
    shutdown(other, SHUT_WR);
    cr_assert(peer_sees_end(other));
    expect("lss_inquire_addr 3", "0x00000065");
    close(other);
}

static void expect_on_own_connection(const char *request, const char *answer)
{
    int client = gateway_rig_connect();
    gateway_rig_expect(client, request, answer);
    shutdown(client, SHUT_WR);
    cr_assert(peer_sees_end(client));
    close(client);
}

Test(lss, a_selection_outlasts_its_client_until_another_client_selects)
{
    expect_on_own_connection("lss_switch_sel " IDENTITY " 100", "OK");
    expect_on_own_connection("lss_inquire_addr 3", "0x00000064");
    expect_on_own_connection("lss_switch_sel " IDENTITY " 101", "OK");
    expect_on_own_connection("lss_set_node 40", "OK");
    expect("lss_switch_glob 0", "OK");
    expect("_lss_fastscan 1", IDENTITY " 0x00000064"); /* It is still without a node-ID. */
    expect("40 r 0x1200 1 x32", "0x00000628");
}

Test(lss, a_failed_search_leaves_the_selected_device_to_its_client)
{
    int other = gateway_rig_connect();
    expect("lss_switch_sel " IDENTITY " 102", "ERROR:103 #");
    gateway_rig_expect(other, "lss_switch_sel " IDENTITY " 100", "OK");
    gateway_rig_expect(other, "lss_switch_sel " IDENTITY " 102", "ERROR:103 #");
    expect("lss_set_node 41", "ERROR:102 #");
    gateway_rig_expect(other, "_lss_fastscan 1 1 0 0 0 0 0 0", "ERROR:103 #");
    expect("lss_set_node 41", "ERROR:102 #");
    close(other);
}
