// SPDX-License-Identifier: Apache-2.0
/*
 * Measures the log: bytes per event, and how fast events are written, read and turned into JSON.
 *
 *	bench_log [-r RUN | -p PATHS] FOLDER [COUNT...]
 *
 * The events are those of the run folder RUN, or reads of the files listed in PATHS, or else of
 * 5,000 files in turn; repeated up to each COUNT (by default one million, then ten). They go to
 * FOLDER/COUNT, signed with a key made in FOLDER. For instructions, run it under
 * `valgrind --tool=callgrind --toggle-collect='writer_*'`.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "evidence/chain.h"
#include "evidence/event_json.h"
#include "evidence/fields.h"
#include "evidence/writer.h"

#define FILES 5000
#define PATH_LIST_BYTES_MAX (256 * MIB)

/* Each event's `time` is how long it came after the one before. */
static ARRAY(struct event) source;

static void own(struct text *text)
{
	if (text->size)
		text->data = copy_bytes(text->data, text->size);
}

static void add_read(struct text path)
{
	/* Up to 65 us, and as random as real timestamps, since those are what does not compress. */
	static u64 state = 1;

	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	own(&path);
	array_push(&source, (struct event){
				    .time = state >> 48,
				    .op = OP_READ,
				    .verdict = VERDICT_ALLOW,
				    .actor = { 4242, 7, 3, 1000, text_of("/usr/bin/git") },
				    .rule = text_of("default.yaml:12"),
				    .path = path,
			    });
}

static void invent_reads(void)
{
	for (int i = 0; i < 20 * FILES; i++) {
		AUTO_FREE char *path = format_string("/home/user/project/src/dir%02d/file%04d.c",
						     i % FILES / 100, i % FILES);

		add_read(text_of(path));
	}
}

static int load_paths(const char *file, struct error *error)
{
	SCOPED(buffer_free) struct buffer list = { 0 };
	int err = read_file(AT_FDCWD, file, PATH_LIST_BYTES_MAX, &list);
	char *rest = list.data;

	if (err)
		return fail_system(error, err, "cannot read %s", file);
	while (rest && *rest)
		add_read(text_of(strsep(&rest, "\n")));
	return 0;
}

static int load_run(const char *folder, struct error *error)
{
	AUTO_FD int dir = open(folder, O_RDONLY | O_DIRECTORY);
	AUTO(reader_free) struct reader *reader = NULL;
	const struct event *event;
	int got = reader_open(dir, NULL, &reader, error);
	u64 previous = 0;

	while (got >= 0 && (got = reader_next(reader, &event, error)) > 0) {
		struct event copy = *event;

		own(&copy.actor.exe);
		own(&copy.rule);
		own(&copy.path);
		for (enum field field = FIELD_TO; field < FIELD_END; field++)
			if (text_fields[field].limit)
				own((struct text *)((char *)&copy + text_fields[field].offset));
		copy.time = previous ? event->time - previous : 0;
		previous = event->time;
		array_push(&source, copy);
	}
	return got;
}

static int write_events(int dir, const struct signing_key *key, u64 count, struct error *error)
{
	struct writer_options options = {
		.dir = dir, .reader = getuid(), .run_id = "bench", .key = key
	};
	AUTO(writer_free) struct writer *writer = NULL;
	int err = writer_create(&options, &writer, error);
	u64 time = clock_now(CLOCK_REALTIME);
	u64 sealed = time;

	for (size_t done = 0, at = 0; !err && done < count; done++) {
		struct event event = source.items[at];
		s32 result = event.result;

		time += event.time;
		event.time = time;
		event.result = RESULT_UNKNOWN;
		writer_set_result(writer, writer_append(writer, &event), result, event.denied_by);
		if (writer_full(writer) || time - sealed >= SECOND) {
			err = writer_seal(writer, done, error);
			sealed = time;
		}
		at = at + 1 < source.count ? at + 1 : 0;
	}
	return err ? err : writer_close(writer, error);
}

static int read_events(int dir, u64 count, bool as_json, struct error *error)
{
	SCOPED(buffer_free) struct buffer line = { 0 };
	AUTO(reader_free) struct reader *reader = NULL;
	const struct event *event;
	int got = reader_open(dir, NULL, &reader, error);
	u64 seen = 0;

	while (got >= 0 && (got = reader_next(reader, &event, error)) > 0) {
		seen++;
		buffer_clear(&line);
		if (as_json)
			add_event_json(&line, event);
	}
	if (!got && (seen != count || reader_status(reader)->integrity != INTEGRITY_CLOSED))
		return fail(error, EIO, "read %llu events of %llu", seen, count);
	return got;
}

static double log_bytes(int dir)
{
	struct stat status;
	double total = 0;

	for (u32 segment = 1; !fstatat(dir, segment_name(segment).text, &status, 0); segment++)
		total += (double)status.st_size;
	return total;
}

/* Millions a second of processor time, which holds still on a busy machine. */
static double rate_since(u64 *start, u64 count)
{
	u64 before = *start;

	*start = clock_now(CLOCK_PROCESS_CPUTIME_ID);
	return 1e3 * (double)count / (double)(*start - before);
}

static long peak_kib(void)
{
	struct rusage usage;

	return getrusage(RUSAGE_SELF, &usage) ? 0 : usage.ru_maxrss;
}

static int measure(const char *folder, const struct signing_key *key, u64 count,
		   struct error *error)
{
	AUTO_FREE char *path = format_string("%s/%llu", folder, count);
	AUTO_FD int dir = mkdir(path, 0700) ? -1 : open(path, O_RDONLY | O_DIRECTORY);
	u64 start = clock_now(CLOCK_PROCESS_CPUTIME_ID);
	double rates[3] = { 0 };
	int err = dir < 0 ? fail_system(error, errno, "cannot make %s", path) : 0;

	for (size_t pass = 0; !err && pass < COUNT_OF(rates); pass++) {
		err = pass ? read_events(dir, count, pass == 2, error)
			   : write_events(dir, key, count, error);
		rates[pass] = rate_since(&start, count);
	}
	if (!err)
		printf("%10llu %11.2f %9.1f %8.1f %8.1f", count, log_bytes(dir) / (double)count,
		       rates[0], rates[1], rates[2]);
	return err;
}

static int bench(int argc, char **argv, struct error *error)
{
	static char *usual[] = { "1000000", "10000000", NULL };
	AUTO(key_free) struct signing_key *key = NULL;
	int option = getopt(argc, argv, "r:p:");
	long base_kib;
	int err = 0;

	if (option == '?' || optind == argc)
		return fail(error, EINVAL,
			    "usage: bench_log [-r RUN | -p PATHS] FOLDER [COUNT...]");
	if (option == -1)
		invent_reads();
	else
		err = option == 'r' ? load_run(optarg, error) : load_paths(optarg, error);
	if (!err && !source.count)
		err = fail(error, EINVAL, "%s has no events", optarg);
	if (!err)
		err = key_load(argv[optind], &key, error);
	if (err)
		return err;
	base_kib = peak_kib();
	puts("    events bytes/event write M/s read M/s JSON M/s added KiB");
	for (char **count = argv[optind + 1] ? argv + optind + 1 : usual; *count; count++) {
		err = measure(argv[optind], key, strtoull(*count, NULL, 10), error);
		if (err)
			return err;
		printf(" %9ld\n", peak_kib() - base_kib);
	}
	return 0;
}

int main(int argc, char **argv)
{
	struct error error;

	if (!bench(argc, argv, &error))
		return 0;
	fprintf(stderr, "bench_log: %s\n", error.text);
	return 1;
}
