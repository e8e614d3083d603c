// SPDX-License-Identifier: Apache-2.0
#include "history/wording.h"

#include <stdio.h>

#include "base/escape.h"
#include "history/advice.h"

static struct text first_of(struct text argv)
{
	struct text first = { 0 };

	text_next_item(&argv, &first);
	return first;
}

struct text program_name(struct text path, struct text argv)
{
	struct text real = base_name(path), first = base_name(first_of(argv));

	if (first.size && real.size && memmem(real.data, real.size, first.data, first.size))
		return first;
	return real;
}

static bool is_systems(struct text path)
{
	return path_within(path, text_of("/usr")) || path_within(path, text_of("/bin")) ||
	       path_within(path, text_of("/sbin"));
}

struct text honest_name(struct text path, struct text argv)
{
	struct text name = program_name(path, argv), first = first_of(argv);

	if (!text_equal(name, base_name(first)))
		return name;
	return is_systems(first) && !is_systems(path) ? path : first;
}

void add_arguments(struct buffer *list, struct text argv)
{
	struct text first;

	text_next_item(&argv, &first);
	buffer_add_byte(list, '\0');
	buffer_add_text(list, argv);
}

void word_status(char out[STATUS_BYTES], bool known, u32 exit_code, u32 signal)
{
	const char *name = sigabbrev_np((int)signal);

	if (!known)
		snprintf(out, STATUS_BYTES, "unknown");
	else if (!signal)
		snprintf(out, STATUS_BYTES, "exit %u", exit_code);
	else if (name)
		snprintf(out, STATUS_BYTES, "SIG%s", name);
	else
		snprintf(out, STATUS_BYTES, "signal %u", signal);
}

void add_double_quoted(struct buffer *out, const char *safe)
{
	buffer_add_byte(out, '"');
	for (; *safe; safe++) {
		if (*safe == '"')
			buffer_add_byte(out, '\\');
		buffer_add_byte(out, *safe);
	}
	buffer_add_byte(out, '"');
}

static void add_shell_word(struct buffer *out, const char *safe)
{
	if (*safe && !strpbrk(safe, " '\"|&;<>()$`*?")) {
		buffer_add_string(out, safe);
	} else if (!strchr(safe, '\'')) {
		buffer_printf(out, "'%s'", safe);
	} else {
		add_double_quoted(out, safe);
	}
}

void add_shell_words(struct buffer *out, struct text argv)
{
	SCOPED(buffer_free) struct buffer safe = { 0 };
	struct text argument;

	buffer_add(out, "", 0);
	for (const char *blank = ""; text_next_item(&argv, &argument); blank = " ") {
		buffer_clear(&safe);
		add_for_terminal(&safe, argument);
		buffer_add_string(out, blank);
		add_shell_word(out, safe.data);
	}
}

void add_honest_command(struct buffer *out, struct text path, struct text argv)
{
	SCOPED(buffer_free) struct buffer list = { 0 };

	buffer_add_text(&list, honest_name(path, argv));
	add_arguments(&list, argv);
	add_shell_words(out, buffer_text(&list));
}

void add_safe_path(struct buffer *out, struct text path, const struct places *places)
{
	SCOPED(buffer_free) struct buffer name = { 0 };

	add_short_path(&name, path, places);
	add_for_terminal(out, buffer_text(&name));
}

/* Puts a blank before each part of a target but its first. */
static struct buffer *next_part(struct buffer *out, size_t start)
{
	if (out->size > start)
		buffer_add_byte(out, ' ');
	return out;
}

static void add_place(struct buffer *out, size_t start, const struct event *event,
		      const struct places *places)
{
	SCOPED(buffer_free) struct buffer endpoint = { 0 };

	if (event->op == OP_DNS) {
		add_for_terminal(next_part(out, start), event->host);
	} else if (event->protocol != PROTOCOL_NONE) {
		add_endpoint(&endpoint, event, places);
		add_for_terminal(next_part(out, start), buffer_text(&endpoint));
	} else if (event->op == OP_EXEC && event->argv.size && !event->result) {
		add_honest_command(next_part(out, start), event->path, event->argv);
	} else if (event->path.size) {
		add_safe_path(next_part(out, start), event->path, places);
	}
	if (event->to.size) {
		buffer_add_string(out, " → ");
		add_safe_path(out, event->to, places);
	}
}

void add_event_target(struct buffer *out, const struct event *event, const struct places *places)
{
	size_t start = out->size;
	char status[STATUS_BYTES];

	buffer_add_string(out, event->action ? action_name(event->action) : "");
	add_place(out, start, event, places);
	if (event->op == OP_EXIT) {
		word_status(status, true, event->exit_code, event->signal);
		buffer_add_string(next_part(out, start), status);
	} else if (event->signal) {
		buffer_printf(next_part(out, start), "signal %u", event->signal);
	}
	if (event->target)
		buffer_printf(next_part(out, start), "to pid %u", event->target);
	if (event->op == OP_GAP)
		buffer_printf(next_part(out, start), "%llu event%s lost", event->count,
			      event->count == 1 ? "" : "s");
	if (event->op == OP_DISCONNECT)
		buffer_printf(next_part(out, start), "sent %llu, received %llu", event->sent,
			      event->received);
	if (event->addresses.size)
		add_addresses(next_part(out, start), event->addresses, " ");
	if (event->op == OP_GAP && event->detail.size)
		buffer_add_byte(out, ':');
	if (event->detail.size)
		add_for_terminal(next_part(out, start), event->detail);
}

void add_event_words(struct buffer *out, const struct event *event, const struct places *places)
{
	if (event->op != OP_EXIT) {
		buffer_add_string(out, op_name(event->op));
		buffer_add_byte(out, ' ');
	}
	add_event_target(out, event, places);
	if (out->data[out->size - 1] == ' ')
		out->data[--out->size] = '\0';
	if (event_refused(event))
		buffer_add_string(out, ": denied");
	else if (event->verdict == VERDICT_WOULD_DENY)
		buffer_add_string(out, ": against the policy");
	else if (event->result)
		buffer_printf(out, ": %s", result_name(event->result));
}
