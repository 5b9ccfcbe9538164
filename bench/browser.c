#include "browser.h"

#include <arpa/inet.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CHUNK = 1 << 16 };

uint64_t browser_answers;

void browser_open(struct browser *browser, const char *address)
{
    uint16_t port = (uint16_t)strtoul(strrchr(address, ':') + 1, NULL, 10);
    struct sockaddr_in server = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    browser->fd = REQUIRE_SYSTEM(socket(AF_INET, SOCK_STREAM, 0));
    REQUIRE_SYSTEM(connect(browser->fd, (struct sockaddr *)&server, sizeof server));
}

static void read_more(struct browser *browser)
{
    if (browser->size + CHUNK >= browser->capacity) {
        browser->capacity = 2 * (browser->size + CHUNK);
        char *larger = realloc(browser->answer, browser->capacity);
        REQUIRE(larger);
        browser->answer = larger;
    }
    ssize_t size = read(browser->fd, browser->answer + browser->size, CHUNK);
    REQUIRE(size > 0);
    browser->size += (size_t)size;
    browser->answer[browser->size] = '\0';
}

void browser_get(struct browser *browser, const char *expected, const char *path, ...)
{
    char target[128];
    va_list args;
    va_start(args, path);
    vsnprintf(target, sizeof target, path, args);
    va_end(args);
    REQUIRE(dprintf(browser->fd, "GET %s HTTP/1.1\r\nHost: localhost\r\n\r\n", target) > 0);
    const char *blank = NULL;
    for (browser->size = 0; !blank; blank = strstr(browser->answer, "\r\n\r\n"))
        read_more(browser);
    const char *length = strstr(browser->answer, "Content-Length:");
    REQUIRE(length && strncmp(browser->answer, "HTTP/1.1 200", 12) == 0);
    size_t size = (size_t)(blank + 4 - browser->answer) + strtoul(strchr(length, ' '), NULL, 10);
    while (browser->size < size)
        read_more(browser);
    REQUIRE(strstr(browser->answer, expected));
    browser_answers++;
}

void browser_note_id(const struct browser *browser, unsigned long long *id)
{
    static const char key[] = "\"id\":";
    for (const char *at = browser->answer; (at = strstr(at, key)); at++)
        *id = strtoull(at + strlen(key), NULL, 10);
}
