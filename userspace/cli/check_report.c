// SPDX-License-Identifier: Apache-2.0
#include "cli/check_report.h"

#include "cli/summary_page.h"
#include "history/notes.h"

#define RESULT_COLUMNS 14
#define EVENTS_TOLD 4

static struct text member(const json_t *object, const char *key)
{
	return json_text(json_object_get(object, key));
}

static void print_line(const struct page *page, const char *tag, enum tone tone, struct text text)
{
	SCOPED(buffer_free) struct buffer safe = { 0 };

	add_for_terminal(&safe, text);
	print_column(page, tone, tag, RESULT_COLUMNS);
	fprintf(page->out, "%s\n", safe.size ? safe.data : "");
}

static void print_claim(const struct page *page, const json_t *claim)
{
	const json_t *events = json_object_get(claim, "events");
	struct text result = member(claim, "result");
	SCOPED(buffer_free) struct buffer reason = { 0 };

	print_line(page, result.data, answer_tone(result), member(claim, "claim"));
	buffer_add_text(&reason, member(claim, "reason"));
	buffer_printf(&reason, " (line %lld", json_integer_value(json_object_get(claim, "line")));
	for (size_t i = 0; i < json_array_size(events) && i < EVENTS_TOLD; i++)
		buffer_printf(&reason, "%s%lld", i ? ", " : "; events ",
			      json_integer_value(json_array_get(events, i)));
	buffer_add_string(&reason, json_array_size(events) > EVENTS_TOLD ? ", ...)" : ")");
	print_line(page, "", TONE_PLAIN, buffer_text(&reason));
}

static void print_unclaimed(const struct page *page, const json_t *entry)
{
	SCOPED(buffer_free) struct buffer line = { 0 };

	if (json_object_get(entry, "path")) {
		buffer_printf(&line, "%s ", member(entry, "change").data);
		add_short_path(&line, member(entry, "path"), &page->history->places);
	} else {
		buffer_add_string(&line, "ran ");
		buffer_add_text(&line, member(entry, "command"));
	}
	buffer_printf(&line, " (event %lld)", json_integer_value(json_object_get(entry, "seq")));
	print_line(page, "unclaimed", TONE_WARNING, buffer_text(&line));
}

static void add_tally(struct buffer *out, const json_t *report)
{
	static const char *const results[] = { "confirmed", "contradicted", "unknown" };
	const json_t *claim;
	size_t i;

	for (size_t kind = 0; kind < COUNT_OF(results); kind++) {
		size_t count = 0;

		json_array_foreach(json_object_get(report, "claims"), i, claim)
			count += json_says(json_object_get(claim, "result"), results[kind]);
		buffer_printf(out, "%s%zu %s", kind ? ", " : "", count, results[kind]);
	}
	if (json_object_get(report, "transcript"))
		buffer_printf(
			out, ", %zu unclaimed",
			json_array_size(json_object_get(report, "unclaimed")) +
				json_array_size(json_object_get(report, "unclaimed_commands")));
}

void print_check_report(const json_t *report, const struct history *history)
{
	struct page page = { .out = stdout, .colour = wants_colour(stdout), .history = history };
	const json_t *task = json_object_get(report, "task"), *entry;
	SCOPED(buffer_free) struct buffer last = { 0 };
	size_t i;

	json_array_foreach(json_object_get(report, "claims"), i, entry)
		print_claim(&page, entry);
	json_array_foreach(json_object_get(report, "unclaimed_commands"), i, entry)
		print_unclaimed(&page, entry);
	json_array_foreach(json_object_get(report, "unclaimed"), i, entry)
		print_unclaimed(&page, entry);
	if (task && !json_is_true(json_object_get(task, "fixed_in_advance")))
		print_line(&page, "note", TONE_WARNING,
			   text_of("these expectations were not fixed in advance of the run"));
	if (member(report, "unclaimed_unknown").size) {
		AUTO_FREE char *note = format_string("more may be unclaimed: %s",
						     member(report, "unclaimed_unknown").data);

		print_line(&page, "note", TONE_WARNING, text_of(note));
	}
	add_tally(&last, report);
	if (member(task, "id").size)
		buffer_printf(&last, "; task %s", member(task, "id").data);
	if (member(task, "owner").size)
		buffer_printf(&last, "; owner %s", member(task, "owner").data);
	fputc('\n', page.out);
	print_line(&page, member(report, "outcome").data, answer_tone(member(report, "outcome")),
		   buffer_text(&last));
}
