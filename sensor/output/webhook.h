/* A URL to which each notice is posted. The URL is a secret; only its host is ever shown. */
#pragma once

#include "delivery/destination.h"

struct webhook_settings {
    struct delivery_settings delivery;
    enum level level;
    char *dashboard_url;
};

/* Writes the scheme and the host to `shown`. */
bool webhook_url_parse(const char *text, char shown[SERVER_TEXT_SIZE], struct problem *problem);
/* Does not connect yet. The settings are borrowed. */
struct destination *webhook_new(const struct webhook_settings *settings, struct problem *problem);
