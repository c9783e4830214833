/* A delivery's figures, as /status, /metrics and the summary show them. */
#pragma once

#include "output/delivery/delivery.h"
#include "output/json.h"

void write_delivery(struct json *json, const struct delivery_figures *delivery);
void write_delivery_metrics(struct buffer *out, const struct delivery_figures *delivery);
void log_delivery(const struct delivery_figures *delivery);
