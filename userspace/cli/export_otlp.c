// SPDX-License-Identifier: Apache-2.0
/* sworn export --format otlp: one run or the whole store, once or as it grows. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "cli/cli.h"
#include "cli/export.h"
#include "cli/outcome.h"
#include "evidence/folder.h"
#include "evidence/store.h"
#include "export/otlp_feed.h"
#include "export/otlp_records.h"
#include "export/position.h"

#define POLL_MICROSECONDS 250000
#define USUAL_PATIENCE (60 * SECOND)

/* A run whose collector died stays unfinished for good, and must not hold memory for good. */
#define IDLE_TIME (300 * SECOND)

struct sending {
	const struct export_options *options;
	struct outlet outlet;
	int positions;
	struct map runs; /* of struct source, by id */
	int code;
};

struct source {
	struct opened_run run;
	struct feed *feed; /* NULL while the run is not open */
	int position;
	u64 stamp; /* of its folder, when it was last opened or read */
	bool over;
	bool listed;
	bool unreadable;
	bool refused; /* the receiver will not take its next records */
};

static void source_close(struct source *source)
{
	if (source->feed)
		close_fd(&source->position);
	feed_free(MOVE(source->feed));
	opened_run_free(&source->run);
}

static void sending_release(struct sending *sending)
{
	struct source *source;

	map_for_each(source, &sending->runs)
		source_close(source);
	map_free(&sending->runs);
	close_fd(&sending->positions);
	courier_stop(sending->outlet.courier);
}

/* Takes `position`, which may be -1. */
static void source_start(struct sending *sending, struct source *source, int position, u64 sent)
{
	if (sending->options->follow || sending->outlet.file == stdout)
		reader_on_progress(source->run.reader, NULL);
	source->position = position;
	source->feed = feed_new(&(struct feed_options){
		.reader = source->run.reader,
		.outlet = &sending->outlet,
		.ops = sending->options->ops,
		.following = sending->options->follow,
		.position = position,
		.sent = sent,
	});
}

/* Returns an exit code, having said what went wrong. */
static int source_pump(struct source *source)
{
	struct error error = { "" };
	int got = reader_refresh(source->run.reader, &error);

	if (!got && reader_status(source->run.reader)->integrity == INTEGRITY_ALTERED)
		got = -EBADMSG;
	source->unreadable = got != 0;
	got = got ?: feed_pump(source->feed, &error);
	source->over = got != 0;
	source->refused = got == -EPROTO;
	if (got == -EPIPE)
		return EXIT_YES;
	return got < 0 ? report_export_failure(&source->run, got, &error) : EXIT_YES;
}

/* A run of the store has the same position whether it is sent alone or with the others. */
static char *position_name(const char *id, const struct opened_run *run)
{
	SCOPED(buffer_free) struct buffer hex = { 0 };
	u8 identity[SHA256_BYTES];

	if (id)
		return format_string("run-%s", id);
	run_identity(reader_status(run->reader), identity);
	add_hex(&hex, (struct text){ (const char *)identity, TRACE_ID_BYTES });
	return format_string("folder-%s", hex.data);
}

static int send_run(struct sending *sending, const char *given)
{
	SCOPED(source_close) struct source source = { 0 };
	/* `last` may come to mean another run at any moment. */
	AUTO_FREE char *id = store_id_of(given);
	int code = open_run(id ? id : given, sending->options->key_file, &source.run);
	AUTO_FREE char *name = code == EXIT_YES ? position_name(id, &source.run) : NULL;
	AUTO_FD int position = -1;
	struct error error;
	u64 sent = 0;

	if (code != EXIT_YES)
		return code;
	if (sending->positions >= 0) {
		position = position_take(sending->positions, name, &sent, &error);
		if (position < 0)
			return report(&error, EXIT_USAGE);
	}
	if (sent == POSITION_DONE) {
		say("by its saved position, all of this run was delivered before");
		return EXIT_YES;
	}
	source_start(sending, &source, move_fd(&position), sent);
	while ((code = source_pump(&source)) == EXIT_YES && !source.over &&
	       sending->options->follow)
		usleep(POLL_MICROSECONDS);
	return code;
}

/* Changes whenever a log grows or is closed. */
static u64 folder_stamp(const char *id)
{
	AUTO_FREE char *path = format_string("%s/runs/%s", state_dir(), id);
	AUTO_FD int dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO(listing_free) DIR *listing = dir < 0 ? NULL : listing_open(dir);
	struct stat status;
	const char *name;
	u64 stamp = 1;

	while (listing && (name = listing_next(listing)))
		if (!fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW))
			stamp += 1 + (u64)status.st_size;
	return stamp;
}

/* One bad run must not hold up the others, so only a bad position is an error here. */
static int open_stored(struct sending *sending, struct source *source, const char *id)
{
	AUTO_FREE char *name = format_string("run-%s", id);
	struct error error;
	u64 sent;
	AUTO_FD int position = position_take(sending->positions, name, &sent, &error);
	int code;

	if (position < 0)
		return report(&error, EXIT_USAGE);
	source->over = sent == POSITION_DONE;
	if (source->over)
		return EXIT_YES;
	code = open_run_as_it_is(id, sending->options->key_file, &source->run);
	if (code == EXIT_YES)
		source_start(sending, source, move_fd(&position), sent);
	else
		sending->code = sending->code ?: EXIT_UNKNOWN;
	return EXIT_YES;
}

static int visit_stored(struct sending *sending, struct source *source, const char *id)
{
	u64 stamp = folder_stamp(id);
	bool quiet = stamp == source->stamp;
	int code = source->feed || quiet ? EXIT_YES : open_stored(sending, source, id);

	source->stamp = stamp;
	if (source->feed)
		code = source_pump(source);
	if (!source->feed || source->over || !sending->options->follow ||
	    (quiet && clock_now(CLOCK_REALTIME) - feed_last_time(source->feed) > IDLE_TIME))
		source_close(source);
	if (source->refused)
		say("run %s is passed over, and the next export will try it again", id);
	if (code != EXIT_NO && !source->unreadable && !source->refused)
		return code;
	sending->code = code == EXIT_NO ? EXIT_NO : sending->code ?: EXIT_UNKNOWN;
	return EXIT_YES;
}

static int visit_store(struct sending *sending, size_t *closed_before)
{
	SCOPED(buffer_free) struct buffer ids = { 0 };
	size_t closed = store_list_runs(&ids);
	struct text left = buffer_text(&ids), id;
	struct source *source, *next;
	int code = EXIT_YES;

	if (closed > *closed_before)
		say("%zu stored runs are not yours to read, and are not sent", closed);
	*closed_before = closed;
	while (code == EXIT_YES && text_next_item(&left, &id)) {
		source = map_get(&sending->runs, id, sizeof(*source));
		source->listed = true;
		if (!source->over)
			code = visit_stored(sending, source, id.data);
	}
	for (source = map_first(&sending->runs); source; source = next) {
		next = map_next(source);
		if (!source->listed) {
			source_close(source);
			map_remove(&sending->runs, source);
			continue;
		}
		source->listed = false;
	}
	return code;
}

static int send_store(struct sending *sending)
{
	struct rlimit files;
	size_t closed = 0;
	int code = check_key_file(sending->options->key_file);

	if (code != EXIT_YES)
		return code;
	/* Each live run holds a few descriptors. */
	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	for (u64 round = 0;; round++) {
		if (round % 3600 == 0)
			positions_prune(sending->positions);
		code = visit_store(sending, &closed);
		if (code != EXIT_YES || !sending->options->follow)
			return code ?: sending->code;
		sleep(1);
	}
}

static int get_ready(struct sending *sending, const struct otlp_settings *settings,
		     struct error *error)
{
	const struct export_options *options = sending->options;
	struct outlet *outlet = &sending->outlet;
	int err = outlet->file ? 0 : courier_start(settings, &outlet->courier, error);

	outlet->settings = settings;
	outlet->notice = print_notice;
	outlet->patience = options->follow ? PATIENT_FOREVER : USUAL_PATIENCE;
	if (options->has_patience)
		outlet->patience = options->patience;
	if (err || !(options->position || (options->follow && !outlet->file)))
		return err;
	sending->positions = positions_open(options->position, settings, error);
	return sending->positions < 0 ? sending->positions : 0;
}

int export_otlp(const struct export_options *options, FILE *file)
{
	SCOPED(otlp_settings_free) struct otlp_settings settings = { 0 };
	SCOPED(sending_release)
	struct sending sending = { .options = options, .outlet.file = file, .positions = -1 };
	struct error error;
	int code;

	if (!file)
		signal(SIGPIPE, SIG_IGN);
	if (otlp_settings_read(&settings, options->endpoint, !file, &error) ||
	    get_ready(&sending, &settings, &error))
		return report(&error, EXIT_USAGE);
	if (!options->run && sending.positions < 0)
		return usage_error(&export_command, "writing every stored run needs --position");
	if (settings.bad_parent)
		say("TRACEPARENT is not a W3C trace context, so each run starts a trace of its "
		    "own");
	code = options->run ? send_run(&sending, options->run) : send_store(&sending);
	if (!file && (code == EXIT_YES || sending.outlet.sent[OTLP_LOGS]))
		say("delivered %llu log records and %llu spans", sending.outlet.sent[OTLP_LOGS],
		    sending.outlet.sent[OTLP_TRACES]);
	return code == EXIT_YES && sending.outlet.rejected ? EXIT_UNKNOWN : code;
}
