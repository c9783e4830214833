/* Patterns for the hosts of a service. `*` stands for any text. Where anyone can rent a name under
 * the same domain, such as a bucket called `sts`, these are narrower:
 *
 *   ?   any one label
 *   @   a label that names a region of AWS, such as eu-west-1
 */
#pragma once

#include "base/bytes.h"

/* How many bytes at the end of the name the pattern matches; 0 if it does not. */
size_t host_pattern_tail(struct slice name, struct slice pattern);

/* Whether one of the patterns, which spaces divide, matches all of the name. */
bool hosts_include(struct slice patterns, struct slice name);
