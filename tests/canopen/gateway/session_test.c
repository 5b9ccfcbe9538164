#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <criterion/criterion.h>

#include "support/gateway_rig.h"
#include "support/peer.h"

enum { MAX_LINE = 1024 * 1024 };

TestSuite(session, .init = gateway_rig_open, .fini = gateway_rig_close);

static void expect(const char *request, const char *answer)
{
    gateway_rig_expect(gateway_rig.client, request, answer);
}

Test(session, lines_may_be_typed_in_any_case_with_comments_blanks_and_either_line_end)
{
    int client = gateway_rig_connect();
    peer_send(client, "\xEF\xBB\xBF# a comment\r\n\r\n \t[ 0x10 ]1\t2  READ 0X1018 01 X32 # id\r\n"
                      "[4294967295] 2 Re 4120 4 U32#serial\n");
    cr_assert_str_eq(gateway_rig_line(client), "[16] 0x57454654");
    cr_assert_str_eq(gateway_rig_line(client), "[4294967295] 1");
    close(client);
}

Test(session, a_number_that_could_be_octal_is_refused_wherever_it_stands)
{
    static const char *const requests[] = {
        "1 010 stop",
        "010 2 stop",
        "1 2 r 010030 1 u32",
        "1 2 r 0x1018 010 u32",
        "1 2 w 0x1017 0 u16 010",
        "1 2 w 0x1017 0 x16 0010",
        "1 2 w 0x607A 0 i32 -010",
        "1 2 w 0x2000 0 td 010 0",
        "set sdo_timeout 010",
        "1 lss_set_node 010",
        "1 write pdo 1 1 010",
    };
    expect("1 set tpdo 1 0x3F0 event 1 u8", "OK");
    for (size_t i = 0; i < sizeof requests / sizeof *requests; i++)
        expect(requests[i], "ERROR:101 #");
    expect("1 010 stop",
           "ERROR:101 #010 could be octal or decimal; drop the leading zero, or use 0x");
    peer_send(gateway_rig.client, "[010] 1 2 stop\n");
    cr_assert(strstr(gateway_rig_line(gateway_rig.client), "[0] ERROR:101 #010 could"));
    expect("01 002 r 0x01018 04 u32", "1");
    expect("1 2 w 0x2000 0 vs 010", "OK");
    expect("1 2 r 0x2000 0 vs", "\"010\"");
}

Test(session, defaults_belong_to_one_client_and_are_never_guessed)
{
    int other = peer_connect(weft_gateway_address(gateway_rig.gateway));
    expect("set node 3", "OK");
    expect("r 0x1200 1 x32", "0x00000603");
    gateway_rig_expect(other, "3 stop", "ERROR:104 #");
    gateway_rig_expect(other, "set network 2", "OK");
    gateway_rig_expect(other, "stop", "ERROR:105 #");
    gateway_rig_expect(other, "w 0x2000 0 vs two", "ERROR:105 #");
    gateway_rig_expect(other, "3 w 0x2000 0 vs two", "OK");
    expect("w 0x2000 0 vs one", "OK");
    expect("1 3 r 0x2000 0 vs", "\"one\"");
    expect("2 3 r 0x2000 0 vs", "\"two\"");
    close(other);
}

Test(session, a_default_node_of_one_network_is_not_addressed_on_another)
{
    expect("3 set node 4", "ERROR:106 #");
    expect("2 set node 4", "OK");
    expect("stop", "ERROR:105 #");
    expect("set network 2", "OK");
    expect("r 0x1200 1 x32", "0x00000604");
    expect("set node 5", "OK");
    expect("set network 1", "OK");
    expect("r 0x1200 1 x32", "0x00000605");
}

Test(session, a_command_for_a_whole_network_is_not_run_in_the_name_of_a_node)
{
    expect("1 4 set heartbeat 100", "ERROR:101 #");
    expect("1 4 lss_set_node 40", "ERROR:101 #");
    expect("1 4 info version", "ERROR:101 #");
    expect("1 4 set node 5", "ERROR:101 #");
    expect("1 set tpdo 1 0x3F0 event 1 u8", "OK");
    expect("1 4 write pdo 1 1 7", "OK"); /* As in Lely. */
}

Test(session, each_mistake_gets_its_code_and_the_connection_goes_on)
{
    expect("3 2 start", "ERROR:106 #the networks are 1 to 2");
    expect("0 2 start", "ERROR:106 #");
    expect("set network 3", "ERROR:106 #");
    expect("128 start", "ERROR:107 #node-IDs are 1 to 127");
    expect("256 start", "ERROR:107 #");
    expect("0 r 0x1000 0", "ERROR:107 #");
    expect("set node 0", "ERROR:107 #");
    expect("2 st", "ERROR:100 #unknown command 'st'; 'help' lists them");
    expect("2 \x1B[2Jx", "ERROR:100 #unknown command '?[2Jx'; 'help' lists them");
    expect("2 stop now", "ERROR:101 #'now' is one word too many");
    expect("2 r 0x10000 0", "ERROR:101 #expected an index from 0 to 65535, not '0x10000'");
    expect("2 r 0x1000", "ERROR:101 #expected a sub-index");
    expect("", "ERROR:101 #");
    expect("init 0", "ERROR:100 #");
    expect("set command_size 2000000", "ERROR:600 #");
    peer_send(gateway_rig.client, "2 stop\n");
    cr_assert(strstr(gateway_rig_line(gateway_rig.client),
                     "[0] ERROR:101 #a request begins with a number"));
    cr_assert_str_eq(gateway_rig_frames(0), "");
}

Test(session, it_names_its_commands_and_its_master)
{
    peer_send(gateway_rig.client, "[1] help\n");
    gateway_rig_await_line(gateway_rig.client, "# [[NET] NODE] r[ead] INDEX SUB [TYPE]");
    gateway_rig_await_line(gateway_rig.client, "[1] OK");
    expect("info version", "9 0 2.3 0 3 2.0 2.1");
}

/* The gateway answers with one error, closes, and has commanded nobody. */
static void expect_refusal(const char *data, size_t size, const char *cause)
{
    int client = gateway_rig_connect();
    send(client, data, size, MSG_NOSIGNAL);
    shutdown(client, SHUT_WR);
    const char *line = gateway_rig_line(client);
    cr_assert(strstr(line, "ERROR:101") && strstr(line, cause), "%s", line);
    cr_assert(peer_sees_end(client));
    cr_assert_str_eq(gateway_rig_frames(0), "");
    close(client);
}

Test(session, http_is_closed_before_any_of_its_lines_is_run)
{
    static const char post[] = "POST /a HTTP/1.1\r\nHost: x\r\n\r\n[1] 1 0 stop\n";
    expect_refusal(post, strlen(post), "not a web server");
}

Test(session, a_line_past_the_limit_cannot_hide_that_it_is_http)
{
    static char post[MAX_LINE + 64];
    snprintf(post, sizeof post, "POST /%0*d HTTP/1.1\r\n\r\n[1] 1 0 stop\n", MAX_LINE, 0);
    expect_refusal(post, strlen(post), "longer than 1 MiB");
}

Test(session, binary_data_and_a_line_that_was_cut_short_are_not_run)
{
    static const char binary[] = "[1] 0 stop\0\n[2] 0 stop\n";
    expect_refusal(binary, sizeof binary - 1, "NUL");
    expect_refusal("[1] 0 stop", 10, "does not end with a newline");
}

Test(session, a_client_that_has_finished_sending_gets_all_its_answers)
{
    int client = gateway_rig_connect();
    peer_send(client, "[1] 2 r 0x1018 4 u32\n[2] 2 stop\n");
    shutdown(client, SHUT_WR);
    cr_assert_str_eq(gateway_rig_line(client), "[1] 1");
    cr_assert_str_eq(gateway_rig_line(client), "[2] OK");
    cr_assert(peer_sees_end(client));
    close(client);
}

Test(session, commands_are_run_even_if_the_client_does_not_wait)
{
    int client = gateway_rig_connect();
    peer_send(client, "[1] 2 r 0x1000 0\n[2] 3 r 0x1000 0\n[3] 4 r 0x1000 0\n[4] 5 stop\n");
    close(client);
    struct weft_frame frame;
    while ((frame = endpoint_frame(gateway_rig.wire)).id != 0)
        ;
    cr_assert_eq(frame_number(frame) & 0xFFFF, 0x0502);
}

Test(session, a_client_past_the_limit_is_turned_away)
{
    int clients[GATEWAY_RIG_MAX_CLIENTS];
    for (size_t i = 1; i < GATEWAY_RIG_MAX_CLIENTS; i++)
        clients[i] = gateway_rig_connect();
    clients[0] = peer_connect(weft_gateway_address(gateway_rig.gateway));
    cr_assert_str_eq(gateway_rig_line(clients[0]), "[0] ERROR:600 #too many clients");
    for (size_t i = 0; i < GATEWAY_RIG_MAX_CLIENTS; i++)
        close(clients[i]);
}

Test(session, closing_cancels_what_is_under_way)
{
    static const char *const waits[] = {"[1] 99 r 0x1000 0\n", "[1] _lss_fastscan 60000\n",
                                        "[1] set rpdo 1 0x1F0 rtr 1 u8\n[2] r p 1\n"};
    int clients[3];
    for (size_t i = 0; i < 3; i++) {
        clients[i] = gateway_rig_connect();
        gateway_rig_expect(clients[i], "set command_timeout 60000", "OK");
        peer_send(clients[i], waits[i]);
        endpoint_frame(gateway_rig.wire);
    }
    cr_assert_str_eq(gateway_rig_line(clients[2]), "[1] OK");
    weft_gateway_close(gateway_rig.gateway);
    gateway_rig.gateway = NULL;
    for (size_t i = 0; i < 3; i++) {
        cr_assert(peer_sees_end(clients[i]));
        close(clients[i]);
    }
}

Test(session, every_line_of_random_words_gets_exactly_one_answer)
{
    static const char *const words[] = {"2",
                                        "1",
                                        "0",
                                        "0x2000",
                                        "r",
                                        "w",
                                        "p",
                                        "set",
                                        "tpdo",
                                        "rpdo",
                                        "tpdox",
                                        "sync",
                                        "vs",
                                        "hex",
                                        "d",
                                        "event",
                                        "t",
                                        "r32",
                                        "x8",
                                        "b",
                                        "\"",
                                        "\"a b\"",
                                        "#",
                                        "]",
                                        "-1",
                                        "0x",
                                        "\xFF",
                                        "AA==",
                                        "64",
                                        "0x3F0",
                                        "99999999999999999999"};
    static const char *const starts[] = {
        "", "2 w 0x2001 0", "2 r 0x2001 0", "set tpdo 1 0x3F0", "set tpdo 1 0x3F0 event", "w p 1"};
    expect("set sdo_timeout 1", "OK");
    unsigned seed = 1;
    for (int i = 0; i < 3000; i++) {
        char line[256];
        char *end = stpcpy(line, starts[(size_t)rand_r(&seed) % (sizeof starts / sizeof *starts)]);
        for (int count = rand_r(&seed) % 5; count > 0; count--)
            end = stpcpy(stpcpy(end, " "),
                         words[(size_t)rand_r(&seed) % (sizeof words / sizeof *words)]);
        cr_assert_null(strpbrk(gateway_rig_ask(gateway_rig.client, line), "\r\n"));
    }
    expect("info version", "9 0 2.3 0 3 2.0 2.1");
}
