/* Leaks in models' replies that wait for their send or their result. */
#pragma once

#include "agent/talk/call_leak.h"
#include "watch/watcher.h"

struct held_call {
    struct timer wait;
    struct link in_agent;
    struct watcher *watcher;
    struct call_leak *leak;
    struct part call;        /* without its arguments */
    struct rule_event event; /* of the reply; it holds its agent, and borrows from what follows */
    struct target target;
    struct process process;
    struct buffer texts;
};

struct list *held_calls_of(struct agent *agent);
/* Takes over the leak. */
void held_call_add(struct watcher *watcher, const struct rule_event *event, const struct part *call,
                   struct call_leak *leak);
/* Reports it, as of the reply unless `send` is given, and frees it. */
void held_call_report(struct held_call *held, const struct rule_event *send, enum call_fate fate);
/* Frees it and `other`, which may be NULL, but returns the graver of their leaks. */
struct call_leak *held_call_merge(struct held_call *held, struct call_leak *other);

void call_leak_report(struct watcher *watcher, struct rule_event event, struct call_leak *leak,
                      enum call_fate fate);
/* An agent may run a tool before its model's reply has ended. That reply is then no news. */
void sent_call_note(struct agent *agent, const struct call_story *story);
