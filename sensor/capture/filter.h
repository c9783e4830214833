/* --filter for capture files, in which each interface may have its own link type. */
#pragma once

#include "egret/packet.h"
#include "system/log.h"

struct filter;

/* Checks the expression. It is borrowed. */
struct filter *filter_new(const char *expression, struct problem *problem);
void filter_free(struct filter *filter);

enum filter_result { FILTER_PASS, FILTER_DROP, FILTER_ERROR };
enum filter_result filter_apply(struct filter *filter, const struct frame *frame,
                                struct problem *problem);
