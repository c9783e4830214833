#include "input.h"
#include "system/os.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

/* Small enough to stay in the cache between the kernel's copy and the analysis. */
#define BLOCK (256 * KIB)
enum { WAIT_MILLISECONDS = 100 };

static size_t read_some(struct input *input, struct buffer *into) {
    while (input->is_pipe &&
           poll(&(struct pollfd){input->fd, POLLIN, 0}, 1, WAIT_MILLISECONDS) <= 0) {
        if (input->hooks.keep_waiting && !input->hooks.keep_waiting(input->hooks.context)) {
            input->error = ECANCELED;
            return 0;
        }
    }
    ssize_t got;
    while ((got = read(input->fd, buffer_room(into, BLOCK), BLOCK)) < 0 && errno == EINTR) {
    }
    if (got < 0) {
        input->error = errno;
        return 0;
    }
    into->len += (size_t)got;
    input->file_bytes += (uint64_t)got;
    return (size_t)got;
}

static bool unpack_some(struct input *input) {
    size_t made =
        unpack(input->unpacker, &input->packed_rest, buffer_room(&input->plain, BLOCK), BLOCK);
    input->plain.len += made;
    input->damage = unpacker_damage(input->unpacker);
    if (!input->damage && !made && !input->packed_rest.len) {
        input->packed.len = 0;
        size_t got = read_some(input, &input->packed);
        input->packed_rest = buffer_slice(&input->packed);
        if (got || input->error || !unpacker_is_within_frame(input->unpacker)) {
            return got > 0;
        }
        input->damage = "it ends within a frame";
    }
    input->error = input->damage ? EILSEQ : 0;
    return !input->error;
}

static void start(struct input *input) {
    input->started = true;
    while (input->plain.len < PACKING_MAGIC_SIZE && !input->ended) {
        input->ended = !read_some(input, &input->plain);
    }
    input->unpacker = input->ended ? NULL : unpacker_new(buffer_slice(&input->plain));
    if (input->unpacker) {
        input->packed = input->plain;
        input->packed_rest = buffer_slice(&input->packed);
        input->plain = (struct buffer){0};
    }
}

static void let_go(const struct input *input) {
    if (input->hooks.let_go) {
        input->hooks.let_go(input->hooks.context);
    }
}

bool input_fill(struct input *input, size_t count) {
    let_go(input);
    buffer_drop_front(&input->plain, input->plain.len - input->rest.len);
    if (!input->started) {
        start(input);
    }
    while (input->plain.len < count && !input->ended) {
        input->ended = input->unpacker ? !unpack_some(input) : !read_some(input, &input->plain);
    }
    input->rest = buffer_slice(&input->plain);
    return input->rest.len >= count;
}

void input_read_ahead(struct input *input, size_t count) {
    int64_t deadline = steady_time() + SECOND;
    while (input->rest.len < count && !input->ended && steady_time() < deadline &&
           poll(&(struct pollfd){input->fd, POLLIN, 0}, 1, WAIT_MILLISECONDS) > 0) {
        input_fill(input, input->rest.len + 1);
    }
}

void input_free(struct input *input) {
    let_go(input);
    unpacker_free(input->unpacker);
    buffer_free(&input->plain);
    buffer_free(&input->packed);
    if (input->fd > STDIN_FILENO) {
        close(input->fd);
    }
}
