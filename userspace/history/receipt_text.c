// SPDX-License-Identifier: Apache-2.0
/* Writes a receipt as text, a line for each entry, and much faster than Jansson's own writer. */
#include "base/escape.h"
#include "evidence/event_json.h"
#include "history/command_json.h"
#include "history/notes.h"
#include "history/receipt.h"

/* What lies deeper, such as each command, takes one line. */
#define LEVELS_SPREAD 3

struct printer {
	struct buffer *out;
	const json_t *place_of_commands;
	const struct commands *commands;
};

static void add_value(const struct printer *printer, const json_t *value, int level);

static void add_integer(struct buffer *out, json_int_t number)
{
	if (number < 0)
		buffer_add_byte(out, '-');
	add_decimal(out, number < 0 ? -(u64)number : (u64)number, 0);
}

static struct text new_line(int level)
{
	return (struct text){ "\n      ", 1 + 2 * (size_t)level };
}

static void begin_member(struct buffer *out, bool first, int level)
{
	if (!first)
		buffer_add_byte(out, ',');
	if (level < LEVELS_SPREAD)
		buffer_add_text(out, new_line(level + 1));
	else if (!first)
		buffer_add_byte(out, ' ');
}

static void end_members(struct buffer *out, bool none, int level, char bracket)
{
	if (!none && level < LEVELS_SPREAD)
		buffer_add_text(out, new_line(level));
	buffer_add_byte(out, bracket);
}

static void add_object(const struct printer *printer, json_t *object, int level)
{
	struct buffer *out = printer->out;
	bool first = true;

	buffer_add_byte(out, '{');
	for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
		begin_member(out, first, level);
		add_json_string(out, (struct text){ json_object_iter_key(at),
						    json_object_iter_key_len(at) });
		buffer_add(out, ": ", 2);
		add_value(printer, json_object_iter_value(at), level + 1);
		first = false;
	}
	end_members(out, first, level, '}');
}

static void add_array(const struct printer *printer, const json_t *array, int level)
{
	struct buffer *out = printer->out;
	size_t count = json_array_size(array);

	buffer_add_byte(out, '[');
	for (size_t i = 0; i < count; i++) {
		begin_member(out, !i, level);
		add_value(printer, json_array_get(array, i), level + 1);
	}
	end_members(out, !count, level, ']');
}

static void add_value(const struct printer *printer, const json_t *value, int level)
{
	struct buffer *out = printer->out;

	if (value == printer->place_of_commands) {
		add_commands_json(out, printer->commands, new_line(level + 1), new_line(level));
	} else if (json_is_string(value)) {
		add_json_string(out, json_text(value));
	} else if (json_is_integer(value)) {
		add_integer(out, json_integer_value(value));
	} else if (json_is_object(value)) {
		add_object(printer, (json_t *)value, level);
	} else if (json_is_array(value)) {
		add_array(printer, value, level);
	} else {
		AUTO_FREE char *word = json_dumps(value, JSON_ENCODE_ANY);

		buffer_add_string(out, word ? word : "null");
	}
}

void add_receipt_text(struct buffer *out, const json_t *brief, const struct history *history)
{
	const struct printer printer = { out, fact(brief, "effects", "commands"),
					 &history->commands };

	add_value(&printer, brief, 0);
	buffer_add_byte(out, '\n');
}
