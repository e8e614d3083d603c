// SPDX-License-Identifier: Apache-2.0
/*
 * Writes a run folder from a script on stdin, so that tests can make any log without a kernel.
 *
 *	write_run FOLDER RUN_ID [SEGMENT_BYTES [READER_UID [RULES]]]
 *
 * It signs with the key in $SWORN_STATE_DIR, and resumes the log if FOLDER has one. A FOLDER of "-"
 * is made in the store. Each line is a JSON array, and each but an event is answered with a line:
 *
 *	["event", {"op": 4, "path": HEX, ...}]	["result", SEQ, ERRNO, RUN_ID]	["note", {...}]
 *	["seal", POSITION]	["attach", NAME, TEXT]	["close"]
 */
#include <errno.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/escape.h"
#include "evidence/folder.h"
#include "evidence/key.h"
#include "evidence/rule_line.h"
#include "evidence/store.h"
#include "evidence/writer.h"

static ARRAY(unsigned char *) decoded;

static u64 number(const json_t *object, const char *key)
{
	return (u64)json_integer_value(json_object_get(object, key));
}

static struct text bytes(const json_t *object, const char *key)
{
	const char *hex = json_string_value(json_object_get(object, key));
	long size = 0;
	unsigned char *data = hex && *hex ? OPENSSL_hexstr2buf(hex, &size) : NULL;

	array_push(&decoded, data);
	return (struct text){ (const char *)data, (size_t)size };
}

static void append(struct writer *writer, const json_t *from)
{
	struct text address = bytes(from, "address");
	struct event event = {
		.time = number(from, "time"),
		.op = (enum op)number(from, "op"),
		.action = (enum action)number(from, "action"),
		.verdict = (enum verdict)number(from, "verdict"),
		.result = (s32)number(from, "result"),
		.flags = (u32)number(from, "flags"),
		.actor = { (u32)number(from, "pid"), (u32)number(from, "process"),
			   (u32)number(from, "parent"), (u32)number(from, "uid"),
			   bytes(from, "exe") },
		.rule = bytes(from, "rule"),
		.path = bytes(from, "path"),
		.to = bytes(from, "to"),
		.denied_by = bytes(from, "denied_by"),
		.argv = bytes(from, "argv"),
		.cwd = bytes(from, "cwd"),
		.typed = bytes(from, "typed"),
		.interpreter = bytes(from, "interpreter"),
		.host = bytes(from, "host"),
		.detail = bytes(from, "detail"),
		.sha256 = bytes(from, "sha256"),
		.exit_code = (u32)number(from, "exit_code"),
		.signal = (u32)number(from, "signal"),
		.target = (u32)number(from, "target"),
		.protocol = (enum protocol)number(from, "protocol"),
		.port = (u16)number(from, "port"),
		.count = number(from, "count"),
		.connection = number(from, "connection"),
		.addresses = bytes(from, "addresses"),
		.ttl = (u32)number(from, "ttl"),
		.local_port = (u16)number(from, "local_port"),
		.sent = number(from, "sent"),
		.received = number(from, "received"),
		.duration = number(from, "duration"),
	};

	if (address.size == sizeof(event.address))
		memcpy(event.address, address.data, address.size);
	event.rule_line = rule_line_of(event.rule);
	writer_append(writer, &event);
	array_for_each(data, &decoded)
		OPENSSL_free(*data);
	decoded.count = 0;
}

static int perform(struct writer *writer, const char *verb, const json_t *step, struct error *error)
{
	const json_t *first = json_array_get(step, 1);
	const json_t *second = json_array_get(step, 2);

	if (!strcmp(verb, "seal"))
		return writer_seal(writer, (u64)json_integer_value(first), error);
	if (!strcmp(verb, "attach"))
		return writer_attach(writer, json_string_value(first),
				     text_of(json_string_value(second)), error);
	if (!strcmp(verb, "close"))
		return writer_close(writer, error);
	if (!strcmp(verb, "event"))
		append(writer, first);
	else if (!strcmp(verb, "note"))
		writer_note(writer, first);
	else if (!strcmp(verb, "result"))
		writer_set_result(writer, (u64)json_integer_value(first),
				  (s32)json_integer_value(second),
				  text_of(json_string_value(json_array_get(step, 3))));
	else
		return fail(error, EINVAL, "unknown step %s", verb);
	return 0;
}

static int follow_script(struct writer *writer, struct error *error)
{
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;
	int err = 0;

	while (!err && getline(&line, &capacity, stdin) > 0) {
		AUTO(json_decref) json_t *step = json_loads(line, JSON_ALLOW_NUL, NULL);
		const char *verb = json_string_value(json_array_get(step, 0));

		if (!verb)
			return fail(error, EINVAL, "not a step: %s", line);
		err = perform(writer, verb, step, error);
		if (!err && strcmp(verb, "event") != 0)
			dprintf(STDOUT_FILENO, "%s\n", verb);
	}
	return err;
}

static int open_folder(const char *path, const struct writer_options *options, struct error *error)
{
	AUTO_FREE char *stored = NULL;
	int dir;

	if (!strcmp(path, "-"))
		return store_add_run(options->run_id, NULL, options->reader, &stored, error);
	dir = mkdir(path, 0700) && errno != EEXIST ? -1 : open(path, O_RDONLY | O_DIRECTORY);
	if (dir < 0 || run_folder_restrict(dir, options->reader))
		return fail_system(error, errno, "cannot make %s", path);
	return dir;
}

static int write_run(const char *path, struct writer_options options, struct error *error)
{
	AUTO(key_free) struct signing_key *key = NULL;
	AUTO(writer_free) struct writer *writer = NULL;
	int err = key_load(state_dir(), &key, error);
	u64 position;

	options.key = key;
	options.dir = err ? err : open_folder(path, &options, error);
	if (options.dir < 0)
		return options.dir;
	err = writer_resume(&options, &writer, &position, error);
	if (!err)
		dprintf(STDOUT_FILENO, "resumed at %llu\n", position);
	if (err == -ENOENT)
		err = writer_create(&options, &writer, error);
	return err ? err : follow_script(writer, error);
}

int main(int argc, char **argv)
{
	struct writer_options options = { .reader = getuid() };
	struct error error = {
		"usage: write_run FOLDER RUN_ID [SEGMENT_BYTES [READER_UID [RULES]]]"
	};

	if (argc > 3)
		options.segment_bytes = strtoul(argv[3], NULL, 10);
	if (argc > 4)
		options.reader = (uid_t)strtoul(argv[4], NULL, 10);
	if (argc > 5)
		options.rules = strtoul(argv[5], NULL, 10);
	options.run_id = argc > 2 ? argv[2] : NULL;
	if (options.run_id && !write_run(argv[1], options, &error))
		return 0;
	fprintf(stderr, "write_run: %s\n", error.text);
	return 1;
}
