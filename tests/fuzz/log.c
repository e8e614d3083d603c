// SPDX-License-Identifier: Apache-2.0
/*
 * Fuzzes the reader. Mutated bytes never pass a signature, so the first byte picks how the rest
 * gets in: straight to the decoder as one block's body in either format, which is fastest; as
 * bodies that are signed and read back from a folder; or as they are after a good header, which is
 * how a tamperer has them.
 */
#include <assert.h>
#include <fcntl.h>
#include <stdint.h>

#include "base/escape.h"
#include "base/file.h"
#include "evidence/appender.h"
#include "evidence/decoder.h"
#include "evidence/event_json.h"
#include "evidence/folder.h"
#include "evidence/late.h"

/* A small input may stand for millions of events, and the first show as much as the rest. */
#define EVENTS_MAX 200
#define BLOCKS_MAX 4

/* Syncing costs nothing there. */
static char folder[] = "/dev/shm/sworn-fuzz-XXXXXX";
static struct writer_options options = { .run_id = "fuzz", .segment_bytes = 1024 };
static struct signing_key *key;
static ZSTD_DCtx *decompressor;
static struct error error;

static void empty_folder(void)
{
	AUTO(listing_free) DIR *listing = listing_open(options.dir);
	const char *name;

	while (listing && (name = listing_next(listing)))
		unlinkat(options.dir, name, 0);
}

static void remove_folder(void)
{
	empty_folder();
	rmdir(folder);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	(void)argc;
	(void)argv;
	if (!mkdtemp(folder) || key_load(folder, &key, &error) || atexit(remove_folder))
		abort();
	options.dir = open(folder, O_RDONLY | O_DIRECTORY);
	options.reader = getuid();
	options.key = key;
	decompressor = ZSTD_createDCtx();
	return 0;
}

static void check_event(const struct event *event)
{
	SCOPED(buffer_free) struct buffer line = { 0 };
	AUTO(json_decref) json_t *parsed = NULL;
	json_error_t problem;

	assert(event->op < OP_END && event->verdict < VERDICT_END);
	add_event_json(&line, event);
	parsed =
		json_loadb(line.data, line.size, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &problem);
	assert(parsed || json_error_code(&problem) == json_error_numeric_overflow);
	assert(!memchr(line.data, '\n', line.size));
}

static void decode_body(struct text body, enum log_format format)
{
	SCOPED(decoder_free) struct decoder decoder = { 0 };
	SCOPED(late_free) struct late_results late = { 0 };
	SCOPED(buffer_free) struct buffer part = { 0 };
	struct events_block block;

	if (parts_find(body, &block, &error) ||
	    part_unpack(decompressor, &block.parts[PART_LATE_RESULTS], &part, &error) ||
	    late_gather(&late, buffer_text(&part), block.summary.count, &error) ||
	    decoder_load(&decoder, decompressor, &block, format, &error))
		return;
	for (int i = 0; i < EVENTS_MAX && decoder.left && !decoder_next(&decoder, &error); i++) {
		late_apply(&late, &decoder.event);
		check_event(&decoder.event);
	}
}

/* Signed input is a row of blocks, each a kind and a sized body. */
static void write_folder(struct text input, bool sign)
{
	SCOPED(appender_free) struct appender appender = { 0 };
	struct cursor cursor = { .rest = input };
	int err;

	empty_folder();
	err = appender_create(&appender, &options, &error);
	if (!err && !sign)
		err = write_all(appender.fd, input);
	for (int i = 0; !err && sign && i < BLOCKS_MAX && cursor.rest.size; i++) {
		u64 kind = take_varint(&cursor);

		buffer_add_text(appender_begin(&appender), take_sized(&cursor));
		err = appender_commit(&appender, (enum block_kind)kind, &error);
	}
	if (err)
		abort();
}

/* Returns how many blocks verified. */
static u64 read_folder(void)
{
	AUTO(reader_free) struct reader *reader = NULL;
	const struct event *event;
	u64 time = 0;

	if (reader_open(options.dir, NULL, &reader, &error))
		abort();
	for (u64 seq = 1; seq < EVENTS_MAX && reader_next(reader, &event, &error) > 0; seq++) {
		assert(event->seq == seq && event->time >= time);
		time = event->time;
		check_event(event);
	}
	assert(reader_status(reader)->integrity != INTEGRITY_CLOSED);
	return reader_status(reader)->blocks;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor cursor = { .rest = { (const char *)data, size } };
	char way = take_bytes(&cursor, 1).data[0];

	if (way == 's' || way == 'u') {
		write_folder(cursor.rest, way == 's');
		if (read_folder() && way == 'u')
			abort();
	} else {
		decode_body(cursor.rest, way == '2' ? FORMAT_RULE_LINES : FORMAT_FIRST);
	}
	return 0;
}
