/* Records as ECS, as OCSF and as text. Each appends whole lines but the last break. */
#pragma once

#include "base/buffer.h"
#include "egret/finding.h"

/* FORMAT_JSON is ECS. */
enum format { FORMAT_AUTO, FORMAT_TEXT, FORMAT_JSON, FORMAT_OCSF, FORMAT_COUNT };

struct observer {
    const char *name;
    const struct strings *sources; /* files or interfaces, by stamp.source */
    bool is_live;
};

void ecs_finding(struct buffer *out, const struct finding *finding,
                 const struct observer *observer);
void ecs_transaction(struct buffer *out, const struct transaction *transaction,
                     const struct observer *observer);

void ocsf_finding(struct buffer *out, const struct finding *finding,
                  const struct observer *observer);

void text_finding(struct buffer *out, const struct finding *finding, bool in_colour);
void text_transaction(struct buffer *out, const struct transaction *transaction);

enum { COMMUNITY_ID_SIZE = 31 };
void community_id(const struct ends *ends, char id[COMMUNITY_ID_SIZE]);
