// SPDX-License-Identifier: Apache-2.0
/* Codex's rollouts, and the output of `codex exec --json`. They hold the same items in two shapes.
 */
#include "base/clock.h"
#include "claims/shell.h"
#include "claims/timeline.h"
#include "claims/transcript.h"
#include "history/notes.h"

/* An item's own start can be later than its process's exit. */
#define START_DOUBT (10 * SECOND)

static bool has_status(const json_t *item, const char *words)
{
	return is_one_of(json_text(json_object_get(item, "status")), words);
}

/* `words` stand for the item's command, unless they are empty. */
static void add_command(struct transcript *transcript, const json_t *item, struct text words)
{
	const json_t *code = json_object_get(item, "exit_code");
	struct call *call = call_new(transcript, CALL_COMMAND);

	if (has_status(item, "failed"))
		call->exit_code = EXIT_FAILED;
	if (code && !json_is_null(code) && !call_set_exit(call, code))
		call_set_unreadable(call, "the exit code is not a whole number");
	else if (words.size)
		call_set_words(transcript, call, words);
	else
		call_set_command(transcript, call, json_object_get(item, "command"));
}

static void add_change(struct transcript *transcript, struct text path, const json_t *kind,
		       const json_t *change)
{
	struct text moved = kept_member(transcript, change, "move_path");
	struct call *call = call_new(transcript, CALL_EDIT);

	if (json_says(kind, "delete") || moved.size) {
		call->kind = CALL_DELETE;
	} else if (json_says(kind, "add")) {
		call->kind = CALL_CREATE;
		call_set_content(transcript, call, json_object_get(change, "content"));
	}
	call_set_path(call, intern(&transcript->pool, path));
	if (moved.size)
		call_set_path(call_new(transcript, CALL_EDIT), moved);
}

static bool is_rollout_row(const json_t *row)
{
	return is_one_of(json_text(json_object_get(row, "type")),
			 "session_meta turn_context response_item event_msg") &&
	       json_is_object(json_object_get(row, "payload"));
}

/* When the model asked for the call. In code mode the item has another id than that request. */
static u64 earliest_start(struct transcript *transcript, const json_t *payload)
{
	const u64 *asked = map_find(&transcript->times, json_text(fact(payload, "item", "id")));
	double started = json_number_value(json_object_get(payload, "started_at_ms"));

	if (asked)
		return *asked;
	if (started < (double)START_DOUBT || started > 1000.0 * UINT32_MAX)
		return 0;
	return (u64)started * MILLISECOND - START_DOUBT;
}

static void read_rollout_item(struct transcript *transcript, const json_t *item)
{
	const json_t *type = json_object_get(item, "type");
	const char *path;
	json_t *change;

	if (json_says(type, "CommandExecution") && !has_status(item, "declined"))
		add_command(transcript, item, text_of(""));
	if (!json_says(type, "FileChange") || has_status(item, "declined failed"))
		return;
	json_object_foreach(json_object_get(item, "changes"), path, change)
		add_change(transcript, text_of(path), json_object_get(change, "type"), change);
	if (!json_is_object(json_object_get(item, "changes")))
		call_set_path(call_new(transcript, CALL_EDIT), text_of(""));
}

static int read_rollout_row(struct transcript *transcript, const json_t *row, struct error *error)
{
	const json_t *payload = json_object_get(row, "payload");
	struct text type = json_text(json_object_get(payload, "type"));
	struct text id = json_text(json_object_get(payload, "call_id"));
	u64 time = time_of(json_object_get(row, "timestamp"));
	size_t first = transcript->calls.count;

	(void)error;
	if (!type.size && json_is_string(json_object_get(payload, "cwd")))
		transcript->folder = kept_member(transcript, payload, "cwd");
	if (is_one_of(type, "function_call custom_tool_call") && id.size)
		*(u64 *)map_get(&transcript->times, id, sizeof(time)) = time;
	if (is_one_of(type, "item_completed"))
		read_rollout_item(transcript, json_object_get(payload, "item"));
	for (size_t i = first; i < transcript->calls.count; i++) {
		transcript->calls.items[i].from = earliest_start(transcript, payload);
		transcript->calls.items[i].to = time;
	}
	return 0;
}

static bool is_exec_row(const json_t *row)
{
	return is_one_of(json_text(json_object_get(row, "type")),
			 "thread.started turn.started item.started item.completed");
}

static int read_exec_row(struct transcript *transcript, const json_t *row, struct error *error)
{
	const json_t *item = json_object_get(row, "item"), *type = json_object_get(item, "type");
	SCOPED(buffer_free) struct buffer words = { 0 };
	const json_t *change;
	size_t i;

	(void)error;
	if (!json_says(json_object_get(row, "type"), "item.completed"))
		return 0;
	if (json_says(type, "command_execution") && !has_status(item, "declined")) {
		if (!shell_split(json_text(json_object_get(item, "command")), &words))
			buffer_clear(&words);
		add_command(transcript, item, buffer_text(&words));
	}
	if (!json_says(type, "file_change") || has_status(item, "declined failed"))
		return 0;
	json_array_foreach(json_object_get(item, "changes"), i, change)
		add_change(transcript, json_text(json_object_get(change, "path")),
			   json_object_get(change, "kind"), change);
	if (!json_is_array(json_object_get(item, "changes")))
		call_set_path(call_new(transcript, CALL_EDIT), text_of(""));
	return 0;
}

const struct transcript_form rollout_form = { "codex-rollout", is_rollout_row, read_rollout_row };
const struct transcript_form codex_exec_form = { "codex-exec", is_exec_row, read_exec_row };
