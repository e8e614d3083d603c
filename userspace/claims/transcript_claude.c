// SPDX-License-Identifier: Apache-2.0
/* Claude Code's transcripts, and the output of `claude -p --output-format stream-json`. */
#include <ctype.h>

#include "claims/timeline.h"
#include "claims/transcript.h"
#include "history/notes.h"

static bool recognises(const json_t *row)
{
	return is_one_of(json_text(json_object_get(row, "type")), "assistant user") &&
	       json_is_object(json_object_get(row, "message"));
}

static void read_use(struct transcript *transcript, const json_t *row, const json_t *block)
{
	struct text tool = json_text(json_object_get(block, "name"));
	struct text id = json_text(json_object_get(block, "id"));
	const json_t *input = json_object_get(block, "input");
	struct call *call, *earlier;

	if (!is_one_of(tool, "Bash Write Edit MultiEdit NotebookEdit"))
		return;
	call = call_new(transcript, is_one_of(tool, "Bash") ? CALL_COMMAND : CALL_EDIT);
	earlier = call_named(transcript, id);
	call->folder = kept_member(transcript, row, "cwd");
	call->from = time_of(json_object_get(row, "timestamp"));
	call->unanswered = true;
	if (call->kind == CALL_COMMAND)
		call_set_command(transcript, call, json_object_get(input, "command"));
	else
		call_set_path(call, kept_member(transcript, input,
						is_one_of(tool, "NotebookEdit") ? "notebook_path"
										: "file_path"));
	if (is_one_of(tool, "Write"))
		call_set_content(transcript, call, json_object_get(input, "content"));
	/* A session that was resumed can repeat its rows. */
	if (earlier && call->from && earlier->from == call->from &&
	    text_equal(earlier->text, call->text))
		call->kind = CALL_WITHDRAWN;
	else
		call_name_last(transcript, id);
}

static const char *words_of(const json_t *block)
{
	const json_t *content = json_object_get(block, "content");

	if (json_is_array(content))
		content = json_object_get(json_array_get(content, 0), "text");
	return json_is_string(content) ? json_string_value(content) : "";
}

/* A failure has no field for its code, only these words. */
static void read_failure(struct call *call, const char *words)
{
	static const char start[] = "Exit code ";
	const char *code = words + strlen(start);

	if (!strncmp(words, start, strlen(start)) && isdigit((u8)*code))
		call->exit_code = (int)(strtoul(code, NULL, 10) % 100000);
	else if (!strncmp(words, start, strlen(start)))
		call->exit_code = EXIT_FAILED;
	else if (!strstr(words, "Command timed out") && !strstr(words, "Command was aborted"))
		call->kind = CALL_WITHDRAWN;
}

static void read_command_result(struct call *call, const json_t *block, const json_t *details)
{
	if (json_is_true(json_object_get(block, "is_error"))) {
		read_failure(call, words_of(block));
		return;
	}
	if (json_object_get(details, "backgroundTaskId") ||
	    json_is_true(json_object_get(details, "interrupted")) ||
	    text_starts_with(text_of(words_of(block)), text_of("Command running in background")))
		return;
	/* It counts grep's "no match" and diff's "they differ" as successes. */
	call->exit_code = json_is_string(json_object_get(details, "returnCodeInterpretation"));
}

static void read_result(struct transcript *transcript, const json_t *row, const json_t *block)
{
	struct call *call =
		call_named(transcript, json_text(json_object_get(block, "tool_use_id")));
	const json_t *details = json_object_get(row, "toolUseResult");

	if (!call || !call->unanswered)
		return;
	if (!details)
		details = json_object_get(row, "tool_use_result");
	call->unanswered = false;
	call->to = time_of(json_object_get(row, "timestamp"));
	if (call->kind == CALL_COMMAND)
		read_command_result(call, block, details);
	else if (json_is_true(json_object_get(block, "is_error")))
		call->kind = CALL_WITHDRAWN;
	else if (call->kind == CALL_EDIT && json_says(json_object_get(details, "type"), "create"))
		call->kind = CALL_CREATE;
	if (json_is_true(json_object_get(details, "userModified")))
		call->sha256 = text_of("");
}

static int read_row(struct transcript *transcript, const json_t *row, struct error *error)
{
	const json_t *block;
	size_t i;

	(void)error;
	json_array_foreach(fact(row, "message", "content"), i, block) {
		if (json_says(json_object_get(block, "type"), "tool_use"))
			read_use(transcript, row, block);
		else if (json_says(json_object_get(block, "type"), "tool_result"))
			read_result(transcript, row, block);
	}
	return 0;
}

const struct transcript_form claude_form = { "claude-code", recognises, read_row };
