// SPDX-License-Identifier: Apache-2.0
/* The form for any other agent. It is strict: a misspelt key would quietly claim less. */
#include <errno.h>

#include "claims/timeline.h"
#include "claims/transcript.h"
#include "history/notes.h"
#include "policy/suggest.h"

/* The first four are in the order of enum call_kind. */
static const char *const keys[] = { "command", "create", "edit", "delete", "exit_code",
				    "started", "ended",	 "cwd",	 "note",   NULL };

bool has_plain_deed(const json_t *row)
{
	for (int deed = 0; deed <= CALL_DELETE - CALL_COMMAND; deed++)
		if (json_object_get(row, keys[deed]))
			return true;
	return false;
}

static bool recognises(const json_t *row)
{
	return has_plain_deed(row) && !json_object_get(row, "type");
}

static int read_time(const json_t *row, const char *key, u64 *out, struct error *error)
{
	const json_t *value = json_object_get(row, key);

	*out = time_of(value);
	if (value && !json_is_null(value) && !*out)
		return fail(error, EINVAL, "%s takes a time such as 2026-01-02T15:04:05.000Z", key);
	return 0;
}

/* Returns the position of the one key that says what was done, or a negative errno. */
static int find_deed(const json_t *row, struct error *error)
{
	int deed = -1, deeds = 0;
	const char *key;
	json_t *value;

	json_object_foreach((json_t *)row, key, value) {
		int index = word_index(key, keys);
		AUTO_FREE char *hint = index < 0 ? suggest(key, keys) : NULL;

		if (index < 0)
			return fail(error, EINVAL, "unknown key \"%.80s\"; %s", key, hint);
		if (index <= CALL_DELETE - CALL_COMMAND) {
			deed = index;
			deeds++;
		}
	}
	if (deeds != 1)
		return fail(error, EINVAL, "a line needs one of command, create, edit and delete");
	return deed;
}

static int read_row(struct transcript *transcript, const json_t *row, struct error *error)
{
	const json_t *code = json_object_get(row, "exit_code"),
		     *folder = json_object_get(row, "cwd");
	int deed = find_deed(row, error), err;
	struct call *call;

	if (deed < 0)
		return deed;
	call = call_new(transcript, (enum call_kind)(CALL_COMMAND + deed));
	call->folder = kept_member(transcript, row, "cwd");
	if (folder && !json_is_null(folder) && !json_is_string(folder))
		return fail(error, EINVAL, "cwd takes a string");
	if (code && !json_is_null(code) &&
	    (call->kind != CALL_COMMAND || !call_set_exit(call, code)))
		return fail(error, EINVAL, "exit_code takes a whole number, and goes with command");
	if (call->kind == CALL_COMMAND)
		call_set_command(transcript, call, json_object_get(row, keys[deed]));
	else
		call_set_path(call, kept_member(transcript, row, keys[deed]));
	if (call->kind == CALL_UNREADABLE)
		return fail(error, EINVAL, "%s takes a string%s", keys[deed],
			    deed ? "" : " or a list of strings");
	err = read_time(row, "started", &call->from, error);
	return err ? err : read_time(row, "ended", &call->to, error);
}

const struct transcript_form plain_form = { "plain", recognises, read_row };
