/* egret --console: the findings of all sensors, from Redis into one state and one dashboard. */
#pragma once

#include "config/settings.h"

/* Until a signal comes. False if it cannot start. */
bool console_run(const struct settings *settings, struct problem *problem);
