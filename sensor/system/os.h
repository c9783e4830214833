/* Small services of the operating system. Times are microseconds. */
#pragma once

#include <pthread.h>
#include <sys/socket.h>

#include "base/address.h"
#include "base/timer.h"
#include "log.h"

int64_t wall_time(void);
int64_t steady_time(void);
/* 2026-02-25, or 2026-02-25T06:13:21Z with or without a fraction. */
bool time_parse(const char *text, int64_t *time);
/* The memory of the machine, or of this process's cgroup if that has less. */
size_t memory_size(void);
void random_fill(void *out, size_t size);

/* The thread takes no signals, so they all reach the main one. */
void thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);
/* Waits `duration` at most. */
void condition_wait_for(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t duration);

bool write_all(int fd, struct slice bytes);
/* Fails with EFBIG beyond the limit. */
bool read_all(int fd, size_t limit, struct buffer *contents);
bool file_read(const char *path, size_t limit, struct buffer *contents, struct problem *problem);
/* The file's first line, which must not be empty. The caller frees it. */
char *file_read_secret(const char *path, struct problem *problem);

bool endpoint_from_sockaddr(const struct sockaddr *socket_address, struct endpoint *endpoint);
socklen_t endpoint_to_sockaddr(const struct endpoint *endpoint,
                               struct sockaddr_storage *socket_address);

/* This host's addresses, at the time of asking. */
struct local_addresses {
    struct address *items;
    size_t count;
};

struct local_addresses local_addresses_read(void);
bool local_addresses_contain(const struct local_addresses *addresses,
                             const struct address *address);
