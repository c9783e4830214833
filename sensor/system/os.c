#include "os.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <limits.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

static int64_t time_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

int64_t wall_time(void) {
    return time_on(CLOCK_REALTIME);
}

int64_t steady_time(void) {
    return time_on(CLOCK_MONOTONIC);
}

void random_fill(void *out, size_t size) {
    if (getentropy(out, size) != 0) {
        log_note("the kernel gives no random bytes (%m); egret needs Linux 3.17 or later");
        _Exit(2);
    }
}

void thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    errno = pthread_create(thread, NULL, run, argument);
    if (errno) {
        log_note("cannot start a thread (%m); lower --threads or raise the limit on tasks");
        _Exit(2);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_setname_np(*thread, name);
}

void condition_wait_for(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t duration) {
    int64_t until = steady_time() + duration;
    pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC,
                           &(struct timespec){until / SECOND, until % SECOND * 1000});
}

bool write_all(int fd, struct slice bytes) {
    while (bytes.len) {
        ssize_t written = write(fd, bytes.data, bytes.len);
        if (written >= 0) {
            slice_take(&bytes, (size_t)written);
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){fd, POLLOUT, 0}, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

bool read_all(int fd, size_t limit, struct buffer *contents) {
    while (contents->len <= limit) {
        ssize_t got = read(fd, buffer_room(contents, 64 * KIB), 64 * KIB);
        if (got <= 0) {
            return got == 0;
        }
        contents->len += (size_t)got;
    }
    errno = EFBIG;
    return false;
}

bool file_read(const char *path, size_t limit, struct buffer *contents, struct problem *problem) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool is_read = (fd >= 0 && read_all(fd, limit, contents)) ||
                   FAIL(problem, "cannot read %s: %m; check the path and its permissions", path);
    if (fd >= 0) {
        close(fd);
    }
    return is_read;
}

char *file_read_secret(const char *path, struct problem *problem) {
    struct buffer contents = {.secret = true};
    char *secret = NULL;
    if (file_read(path, 64 * KIB, &contents, problem)) {
        struct slice line =
            slice_first(buffer_slice(&contents), slice_find_any(buffer_slice(&contents), "\r\n"));
        secret = line.len ? string_copy(line) : NULL;
        problem_set(problem, "%s is empty; put the secret on its first line", path);
    }
    buffer_free(&contents);
    return secret;
}

bool endpoint_from_sockaddr(const struct sockaddr *socket_address, struct endpoint *endpoint) {
    *endpoint = (struct endpoint){IPV4(0, 0, 0, 0), 0};
    if (socket_address && socket_address->sa_family == AF_INET) {
        struct sockaddr_in v4;
        memcpy(&v4, socket_address, sizeof v4);
        memcpy(endpoint->address.bytes + 12, &v4.sin_addr, 4);
        endpoint->port = ntohs(v4.sin_port);
        return true;
    }
    if (socket_address && socket_address->sa_family == AF_INET6) {
        struct sockaddr_in6 v6;
        memcpy(&v6, socket_address, sizeof v6);
        memcpy(endpoint->address.bytes, &v6.sin6_addr, 16);
        endpoint->port = ntohs(v6.sin6_port);
        return true;
    }
    return false;
}

socklen_t endpoint_to_sockaddr(const struct endpoint *endpoint,
                               struct sockaddr_storage *socket_address) {
    struct sockaddr_in v4 = {.sin_family = AF_INET, .sin_port = htons(endpoint->port)};
    struct sockaddr_in6 v6 = {.sin6_family = AF_INET6, .sin6_port = htons(endpoint->port)};
    if (address_is_v4(&endpoint->address)) {
        memcpy(&v4.sin_addr, endpoint->address.bytes + 12, 4);
        memcpy(socket_address, &v4, sizeof v4);
        return sizeof v4;
    }
    memcpy(&v6.sin6_addr, endpoint->address.bytes, 16);
    memcpy(socket_address, &v6, sizeof v6);
    return sizeof v6;
}

struct local_addresses local_addresses_read(void) {
    struct local_addresses addresses = {0};
    struct ifaddrs *interfaces;
    if (getifaddrs(&interfaces) == 0) {
        for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next) {
            struct endpoint endpoint;
            if (endpoint_from_sockaddr(each->ifa_addr, &endpoint)) {
                *ARRAY_ADD(addresses.items, addresses.count) = endpoint.address;
            }
        }
        freeifaddrs(interfaces);
    }
    return addresses;
}

bool local_addresses_contain(const struct local_addresses *addresses,
                             const struct address *address) {
    for (size_t i = 0; i < addresses->count; i++) {
        if (address_equal(&addresses->items[i], address)) {
            return true;
        }
    }
    return address_is_loopback(address);
}

static size_t limit_in(struct slice root, struct slice group, const char *file) {
    char path[PATH_MAX];
    struct buffer text = {0};
    uint64_t limit;
    SET_TEXT(path, "%.*s%.*s/%s", (int)root.len, (const char *)root.data, (int)group.len,
             (const char *)group.data, file);
    bool is_set = file_read(path, 64, &text, &(struct problem){""}) &&
                  slice_to_number(slice_trim(buffer_slice(&text)), 10, &limit);
    buffer_free(&text);
    return is_set ? limit : SIZE_MAX;
}

size_t memory_size(void) {
    size_t size = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    struct buffer groups = {0};
    file_read("/proc/self/cgroup", 64 * KIB, &groups, &(struct problem){""});
    for (struct slice lines = buffer_slice(&groups); lines.len;) {
        struct slice group = slice_split(&lines, '\n');
        slice_split(&group, ':');
        bool is_version_1 = slice_is(slice_split(&group, ':'), "memory");
        for (bool is_root = false; !is_root;
             group = slice_first(group, slice_find_last_byte(group, '/'))) {
            size = size_min(
                size, is_version_1
                          ? limit_in(SLICE("/sys/fs/cgroup/memory"), group, "memory.limit_in_bytes")
                          : limit_in(SLICE("/sys/fs/cgroup"), group, "memory.max"));
            is_root = !slice_starts(group, "/");
        }
    }
    buffer_free(&groups);
    return size;
}

bool time_parse(const char *text, int64_t *time) {
    struct tm parts = {0};
    int64_t fraction = 0;
    const char *rest = strptime(text, "%Y-%m-%d", &parts);
    if (rest && *rest && (rest = strptime(rest, "T%H:%M:%S", &parts))) {
        for (int64_t unit = *rest == '.' ? SECOND / 10 : -1; unit >= 0 && is_digit(*++rest);
             unit /= 10) {
            fraction += (*rest - '0') * unit;
        }
        rest = strcmp(rest, "Z") == 0 ? rest : NULL;
    }
    if (rest) {
        *time = timegm(&parts) * SECOND + fraction;
    }
    return rest != NULL;
}
