/*
 * Runs a simulated machine with a flight recorder, and asks for a recording. Run as
 * `recorder FOLDER`, in the folder of machine.yml.
 */
#include <stdio.h>

#include <weft/network.h>

static void on_event(void *arg, const struct weft_event *event)
{
    (void)arg;
    printf("%s: %s\n", weft_event_name(event->kind), event->message);
}

int main(int argc, char **argv)
{
    struct weft_error error = {"cannot start"};
    struct weft_config *config = NULL;
    struct weft_loop *loop = NULL;
    struct weft_recorder *recorder = NULL;
    struct weft_network *network = NULL;
    struct weft_recorder_options recording = {argc > 1 ? argv[1] : NULL, .on_event = on_event};
    int failed = weft_config_load("machine.yml", &config, &error) ||
                 weft_recorder_open(&recording, &recorder, &error);
    struct weft_network_options options = {config, .simulate = true, .recorder = recorder};
    failed = failed || weft_loop_open(NULL, &loop, &error) || weft_loop_start(loop, &error) ||
             weft_network_open(loop, &options, &network, &error) || weft_network_start(network) ||
             weft_recorder_trigger(recorder, "line1", "part-jammed");
    if (failed)
        fprintf(stderr, "%s\n", error.message);
    weft_network_close(network);
    weft_recorder_close(recorder); /* Writes the recording that is under way. */
    weft_loop_close(loop);
    weft_config_close(config);
    return failed;
}
