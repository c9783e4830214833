/* Messages for the operator, on standard error. Each is one line, with control bytes escaped. */
#pragma once

#include "base/buffer.h"

void log_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
void log_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Redraws a passing line on a terminal; the next message, or an empty text, erases it. */
void log_progress(const char *text);

/* Why something could not be done: the cause, and the remedy. */
struct problem {
    char text[768];
};

void problem_set(struct problem *problem, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* For `return FAIL(...)`. */
#define FAIL(problem, ...) (problem_set(problem, __VA_ARGS__), false)

/* Appends text in a form that cannot steer a terminal. */
void add_printable(struct buffer *out, struct slice text);
