/*
 * A fiber awaits two results that another worker makes with blocking calls.
 * Prints: 6 x 7 = 42
 */
#include <stdio.h>
#include <unistd.h>

#include <weft/future.h>
#include <weft/worker.h>

static struct measurement {
    struct weft_task task;
    struct weft_future *done;
    int value;
} width = {.value = 6}, height = {.value = 7};

static void measure(struct weft_task *task)
{
    struct measurement *measurement = WEFT_CONTAINER_OF(task, struct measurement, task);
    usleep(10000); /* A slow instrument. */
    weft_future_complete(measurement->done, 0, &measurement->value);
}

static void multiply(void *instrument)
{
    width.task.run = height.task.run = measure;
    weft_worker_post(instrument, &width.task);
    weft_worker_post(instrument, &height.task);
    struct weft_future *both = NULL;
    if (weft_future_all((struct weft_future *[]){width.done, height.done}, 2, &both, NULL) == 0 &&
        weft_future_wait(both, WEFT_NEVER, NULL) == 0)
        printf("%d x %d = %d\n", width.value, height.value, width.value * height.value);
    weft_future_close(both);
}

int main(void)
{
    struct weft_error error = {"out of memory for a fiber"};
    struct weft_worker *instrument = NULL;
    struct weft_worker *logic = NULL;
    int failed = weft_future_open(&width.done, &error) || weft_future_open(&height.done, &error) ||
                 weft_worker_open(&instrument, &error) || weft_worker_open(&logic, &error) ||
                 weft_fiber_spawn(logic, multiply, instrument, 0);
    if (failed)
        fprintf(stderr, "%s\n", error.message);
    weft_worker_close(logic); /* Waits for the fiber. */
    weft_worker_close(instrument);
    weft_future_close(width.done);
    weft_future_close(height.done);
    return failed;
}
