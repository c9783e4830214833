#include "input.h"
#include "system/os.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>
#include <zlib.h>

/* Small enough to stay in the cache between the kernel's copy and the analysis. */
#define BLOCK (256 * KIB)
enum { GZIP_ONLY = 15 + 16, WAIT_MILLISECONDS = 100 };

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

static bool inflate_some(struct input *input) {
    z_stream *z = input->gzip;
    z->next_out = buffer_room(&input->plain, BLOCK);
    z->avail_out = BLOCK;
    int status = inflate(z, Z_NO_FLUSH);
    input->plain.len += BLOCK - z->avail_out;
    if (status == Z_STREAM_END) {
        inflateReset(z); /* files joined by cat */
    } else if (status == Z_BUF_ERROR) {
        input->packed.len = 0;
        z->avail_in = (uInt)read_some(input, &input->packed);
        z->next_in = input->packed.data;
        input->error = !input->error && !z->avail_in && z->total_in ? EILSEQ : input->error;
        return z->avail_in > 0;
    } else if (status != Z_OK) {
        input->error = EILSEQ;
    }
    return !input->error;
}

static void start(struct input *input) {
    input->started = true;
    while (input->plain.len < 2 && !input->ended) {
        input->ended = !read_some(input, &input->plain);
    }
    if (slice_starts(buffer_slice(&input->plain), "\x1f\x8b")) {
        input->packed = input->plain;
        input->plain = (struct buffer){0};
        input->gzip = allocate(sizeof(z_stream));
        require_memory(inflateInit2(input->gzip, GZIP_ONLY) == Z_OK ? input : NULL);
        input->gzip->next_in = input->packed.data;
        input->gzip->avail_in = (uInt)input->packed.len;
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
        input->ended = input->gzip ? !inflate_some(input) : !read_some(input, &input->plain);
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
    if (input->gzip) {
        inflateEnd(input->gzip);
        free(input->gzip);
    }
    buffer_free(&input->plain);
    buffer_free(&input->packed);
    if (input->fd > STDIN_FILENO) {
        close(input->fd);
    }
}
