// SPDX-License-Identifier: Apache-2.0
#include "history/command_json.h"

#include "base/escape.h"
#include "evidence/event_json.h"
#include "history/room.h"

#define KEY(name) text_of(", \"" name "\": ")

size_t execution_bytes(const struct execution *command)
{
	return command->argv.size + command->path.size + command->cwd.size +
	       command->interpreter.size;
}

static bool fits(struct room *room, const struct execution *command)
{
	return take_room(room, execution_bytes(command),
			 execution_failed(command) || execution_doubt(command));
}

static inline void add_name(struct buffer *out, const char *key, struct text name)
{
	buffer_add_string(out, ", \"");
	buffer_add_string(out, key);
	buffer_add_string(out, "\": ");
	if (add_json_string(out, name))
		return;
	buffer_printf(out, ", \"%s_base64\": ", key);
	add_json_base64(out, name);
}

static void add_argv(struct buffer *out, struct text argv)
{
	struct text rest = argv, argument;
	bool exact = true;

	buffer_add_string(out, "\"argv\": [");
	while (text_next_item(&rest, &argument)) {
		exact &= add_json_string(out, argument);
		buffer_add_string(out, rest.size ? ", " : "");
	}
	buffer_add_byte(out, ']');
	if (exact)
		return;
	buffer_add_string(out, ", \"argv_base64\": [");
	while (text_next_item(&argv, &argument)) {
		add_json_base64(out, argument);
		buffer_add_string(out, argv.size ? ", " : "]");
	}
}

static inline void add_number(struct buffer *out, struct text key, u64 number)
{
	buffer_add_text(out, key);
	add_decimal(out, number, 0);
}

static inline void add_if_true(struct buffer *out, struct text key, bool value)
{
	if (!value)
		return;
	buffer_add_text(out, key);
	buffer_add_string(out, "true");
}

/* Leaves the object open. */
static void add_execution(struct buffer *out, const struct execution *command)
{
	buffer_add_byte(out, '{');
	add_argv(out, command->argv);
	add_name(out, "path", command->path);
	add_name(out, "cwd", command->cwd);
	if (command->interpreter.size)
		add_name(out, "interpreter", command->interpreter);
	if (command->ended && !command->signal)
		add_number(out, KEY("exit_code"), command->exit_code);
	else
		buffer_add_string(out, ", \"exit_code\": null");
	if (command->signal)
		add_number(out, KEY("signal"), command->signal);
	add_if_true(out, KEY("replaced"), command->replaced);
	add_if_true(out, KEY("unverified"), command->flags & EVENT_UNVERIFIED);
	add_if_true(out, KEY("path_truncated"), command->flags & EVENT_PATH_CUT);
	add_if_true(out, KEY("argv_truncated"), command->flags & EVENT_ARGV_CUT);
	add_if_true(out, KEY("redacted"), command->flags & EVENT_REDACTED);
	add_number(out, KEY("pid"), command->pid);
	add_number(out, KEY("seq"), command->seq);
}

void add_commands_json(struct buffer *out, const struct commands *commands, struct text start,
		       struct text end)
{
	struct room room = { 0 };

	buffer_add_byte(out, '[');
	array_for_each(command, &commands->list) {
		if (!fits(&room, command))
			continue;
		if (room.entries > 1)
			buffer_add_byte(out, ',');
		buffer_add_text(out, start);
		add_execution(out, command);
		if (command->caller)
			add_number(out, KEY("caller"),
				   commands->list.items[command->caller - 1].seq);
		buffer_add_byte(out, '}');
	}
	if (room.entries)
		buffer_add_text(out, end);
	buffer_add_byte(out, ']');
}

u64 commands_omitted(const struct commands *commands)
{
	struct room room = { 0 };

	array_for_each(command, &commands->list)
		fits(&room, command);
	return commands->list.count - room.entries;
}

/* The text is our own, so only memory can be lacking. */
static json_t *parse(const struct buffer *text)
{
	json_t *value = json_loadb(text->data, text->size, JSON_ALLOW_NUL, NULL);

	if (!value)
		out_of_memory();
	return value;
}

json_t *commands_to_json(const struct commands *commands)
{
	SCOPED(buffer_free) struct buffer text = { 0 };

	add_commands_json(&text, commands, text_of(""), text_of(""));
	return parse(&text);
}

json_t *execution_to_json(const struct execution *command)
{
	SCOPED(buffer_free) struct buffer text = { 0 };

	add_execution(&text, command);
	buffer_add_byte(&text, '}');
	return parse(&text);
}
