/* --evidence. The router hands over every frame, the analysis says which belong to an incident, and
 * a thread of its own writes those. No lock is held while the disk is used. */
#pragma once

#include "engine/flows.h"
#include "evidence_settings.h"
#include "report/packet_keeper.h"
#include "secrets/keyring.h"

/* All is borrowed. */
struct recorder_setup {
    const struct evidence_settings *settings;
    const struct limits *limits;
    const struct tunnel_ports *tunnel_ports;
    struct keyring *secrets;
    int state_folder;
    bool is_live; /* so findings go without packets where a file would wait for the disk */
};

struct recorder;

struct recorder *recorder_start(const struct recorder_setup *setup);
/* Writes what is left. These two take NULL too. */
void recorder_finish(struct recorder *recorder);
void recorder_free(struct recorder *recorder);

/* For the engine's setup; `context` is the recorder. */
void recorder_frame(void *context, const struct frame *frame, const struct routed_packet *routed,
                    const struct policy *policy);
/* NULL for NULL. */
const struct packet_keeper *recorder_keeper(struct recorder *recorder);
struct counters recorder_counters(struct recorder *recorder);

enum completeness { CAPTURE_WHOLE, CAPTURE_GROWING, CAPTURE_INCOMPLETE };

/* The incident's file, or -1. It waits a moment for one that is about to be written. */
int recorder_open_capture(struct recorder *recorder, struct slice incident,
                          enum completeness *completeness);
