// SPDX-License-Identifier: Apache-2.0
/* The daemon's counters, as a file for Prometheus's textfile collector. */
#pragma once

#include "base/error.h"
#include "types.h"
#include "vocabulary.h"

/* Counts are since the daemon started. */
struct host_metrics {
	u64 runs_live;
	u64 runs_started;
	u64 events[VERDICT_END]; /* recorded, by verdict */
	u64 denials;		 /* of those, the refused ones */
	u64 lost;
	u64 ring_waiting; /* bytes not yet drained */
	u64 lag;	  /* nanoseconds from an event to its collection; written as seconds */
	u64 reloads;	  /* of the config, failed ones included */
	u64 reloads_failed;
	u64 unrecorded_matches; /* a selector matched, and no run could be started for it */
};

/* Replaces the file in one step, so that no reader sees part of it. All users may read it. */
int metrics_write(const char *path, const struct host_metrics *metrics, struct error *error);
