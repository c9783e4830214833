/* SIGINT and SIGTERM ask egret to stop, SIGHUP to reload. */
#pragma once

#include <stdbool.h>

void signals_install(void);
bool stop_requested(void);
/* Stops as a signal would. Safe from any thread. */
void request_stop(void);
/* True once for each SIGHUP. */
bool take_reload_request(void);
