/* C strings: lists of them, and formatting into a field of a fixed size. */
#pragma once

#include "base/bytes.h"

/* It owns the strings. All zeros is an empty list. */
struct strings {
    char **items;
    size_t count;
};

void strings_free(struct strings *strings);

/* A constant list that ends with NULL. */
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Each cuts the text to fit. */
void text_format(char *out, size_t size, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define SET_TEXT(field, ...) text_format(field, sizeof(field), __VA_ARGS__)
#define ADD_TEXT(field, ...) \
    text_format((field) + strlen(field), sizeof(field) - strlen(field), __VA_ARGS__)
