// SPDX-License-Identifier: Apache-2.0
#include "host/metrics.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/scope.h"
#include "evidence/event.h"

/* Prometheus's convention is that counters, and nothing else, end in _total. */
static void add_heading(struct buffer *out, const char *name, const char *help)
{
	buffer_printf(out, "# HELP sworn_%s %s\n# TYPE sworn_%s %s\n", name, help, name,
		      strstr(name, "_total") ? "counter" : "gauge");
}

static void add_metrics(struct buffer *out, const struct host_metrics *metrics)
{
	const struct {
		const char *name;
		u64 value;
		const char *help;
	} plain[] = {
		{ "runs_live", metrics->runs_live, "Runs that the daemon is collecting." },
		{ "runs_started_total", metrics->runs_started, "Runs started." },
		{ "denials_total", metrics->denials, "Recorded attempts that were refused." },
		{ "events_lost_total", metrics->lost, "Events that could not be recorded." },
		{ "ring_waiting_bytes", metrics->ring_waiting, "Bytes not yet collected." },
		{ "config_reloads_total", metrics->reloads, "Reloads, failed ones included." },
		{ "config_reloads_failed_total", metrics->reloads_failed,
		  "Reloads that left the old config in force, or part of it." },
		{ "unrecorded_matches_total", metrics->unrecorded_matches,
		  "Matches of a selector for which no run could be started." },
	};

	for (size_t i = 0; i < COUNT_OF(plain); i++) {
		add_heading(out, plain[i].name, plain[i].help);
		buffer_printf(out, "sworn_%s %llu\n", plain[i].name, plain[i].value);
	}
	add_heading(out, "events_total", "Events recorded.");
	for (int verdict = 0; verdict < VERDICT_END; verdict++)
		buffer_printf(out, "sworn_events_total{verdict=\"%s\"} %llu\n",
			      verdict_name((enum verdict)verdict), metrics->events[verdict]);
	add_heading(out, "lag_seconds", "Time from an event to its collection.");
	buffer_printf(out, "sworn_lag_seconds %llu.%09llu\n", metrics->lag / SECOND,
		      metrics->lag % SECOND);
}

int metrics_write(const char *path, const struct host_metrics *metrics, struct error *error)
{
	SCOPED(buffer_free) struct buffer content = { 0 };
	/* The folder may be the exporter's, so the name is a new one, and not one that it reads. */
	AUTO_FREE char *aside = format_string("%s.XXXXXX", path);
	AUTO_FD int fd = mkostemp(aside, O_CLOEXEC);
	int err = fd < 0 ? negative(errno) : 0;

	add_metrics(&content, metrics);
	if (!err)
		err = write_all(fd, buffer_text(&content));
	if (!err && (fchmod(fd, 0644) || rename(aside, path)))
		err = negative(errno);
	if (err && fd >= 0)
		unlink(aside);
	return err ? fail_system(error, err, "cannot write the metrics to %s", path) : 0;
}
