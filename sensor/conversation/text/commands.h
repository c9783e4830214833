/* Addressees in a shell command or a program, and what it sends them.
 *
 * No language is parsed. Text falls into statements and string literals much alike in all of them.
 * An addressee counts if it is a whole literal, or a word of a command that uses the network; so
 * one in a comment, or amid the words of a file that is being written, does not. */
#pragma once

#include "addressee.h"
#include "base/buffer.h"

/* Start with command_walk_of(). */
struct command_walk {
    struct slice rest, statement; /* what is left of the text, and of the statement in hand */
    bool uses_network;
    struct slice function; /* the first that the statement calls; may be empty */
};

static inline struct command_walk command_walk_of(struct slice text) {
    return (struct command_walk){.rest = text};
}

bool command_next_addressee(struct command_walk *walk, struct addressee *to);
/* Appends the data of the statement that holds `written`, a stretch of the text, and of those that
 * are tied to it by variables. */
void command_gather(struct slice text, struct slice written, struct buffer *out);
