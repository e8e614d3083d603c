// SPDX-License-Identifier: Apache-2.0
#include "cli/summary.h"

#include <signal.h>

#include "cli/summary_page.h"
#include "history/notes.h"

/* The heading, the verdicts and the run folder. */
#define FRAME_LINES 3

static struct text member(const json_t *object, const char *key)
{
	return json_text(json_object_get(object, key));
}

static void add_ending(struct buffer *out, const struct page *page)
{
	const json_t *code = fact(page->receipt, "run", "exit_code");
	const json_t *cause = fact(page->receipt, "run", "ended_by");
	struct text budget = text_of("budget:"), words = json_text(cause);
	json_int_t signal = json_integer_value(code) & 127;

	if (!json_is_string(fact(page->receipt, "run", "ended"))) {
		buffer_add_string(out, "has no recorded end");
	} else if (text_starts_with(words, budget)) {
		buffer_add_string(out, "ran out of budget.");
		add_fitted(out, page,
			   (struct text){ words.data + budget.size, words.size - budget.size }, 12);
	} else if (json_says(cause, "stop")) {
		buffer_add_string(out, json_is_true(fact(page->receipt, "run", "adopted"))
					       ? "was let go of"
					       : "was stopped");
	} else if (json_says(cause, "signal") && sigabbrev_np((int)signal)) {
		buffer_printf(out, "was killed by SIG%s", sigabbrev_np((int)signal));
	} else if (json_is_integer(code)) {
		buffer_printf(out, "exited %lld", json_integer_value(code));
	} else {
		buffer_add_string(out, json_says(cause, "recover") ? "ended unattended" : "ended");
	}
	buffer_add_string(out, " after ");
	add_duration(out, page->history->last_time - page->history->first_time);
}

static void print_heading(const struct page *page)
{
	SCOPED(buffer_free) struct buffer argv = { 0 };
	SCOPED(buffer_free) struct buffer ending = { 0 };
	SCOPED(buffer_free) struct buffer line = { 0 };
	struct text target = json_text(fact(page->receipt, "run", "target"));

	add_json_words(&argv, fact(page->receipt, "run", "command"));
	add_ending(&ending, page);
	if (argv.size)
		add_command_line(&line, page, buffer_text(&argv),
				 PAGE_COLUMNS - LABEL_COLUMNS - 1 - columns_of(ending.data));
	else if (target.size)
		add_fitted(&line, page, target,
			   PAGE_COLUMNS - LABEL_COLUMNS - 1 - columns_of(ending.data));
	else
		buffer_add_string(&line, "the run");
	print_label(page, "sworn");
	fprintf(page->out, "%s %s\n", line.data, ending.data);
}

static void print_answer(const struct page *page, const char *question)
{
	struct text answer = json_text(fact(page->receipt, "verdict", question));

	fprintf(page->out, "%s ", question);
	print_toned(page, answer_tone(answer), answer.size ? answer.data : "unknown");
}

static void print_verdicts(const struct page *page)
{
	print_label(page, "Verdict");
	print_answer(page, "containment");
	fputs(page->observing ? " (nothing was refused), " : ", ", page->out);
	print_answer(page, "evidence");
	fputs(", ", page->out);
	if (json_says(fact(page->receipt, "verdict", "outcome"), "none"))
		fputs("no task to judge", page->out);
	else
		print_answer(page, "outcome");
	fputc('\n', page->out);
}

static void tell_text(struct page *page, enum section_name section, struct item item,
		      struct text text)
{
	SCOPED(buffer_free) struct buffer safe = { 0 };

	add_fitted(&safe, page, text, TEXT_COLUMNS + (item.tag ? 0 : TAG_COLUMNS));
	item.text = safe.data;
	page_line(page, section, item);
}

static void tell_reasons(struct page *page)
{
	const json_t *reasons = json_object_get(page->receipt, "reasons");
	SCOPED(map_free) struct map told = { 0 };
	const json_t *reason;
	size_t i;

	json_array_foreach(json_object_get(reasons, "containment"), i, reason)
		intern(&told, json_text(reason));
	json_array_foreach(json_object_get(reasons, "evidence"), i, reason)
		intern(&told, json_text(reason));
	for (const void *once = map_first(&told); once; once = map_next(once))
		tell_text(page, SECTION_BECAUSE, (struct item){ .tone = TONE_WARNING },
			  map_key(once));
}

static void tell_survivors(struct page *page)
{
	bool clean = json_is_true(fact(page->receipt, "teardown", "clean"));
	const json_t *survivor;
	size_t i;

	json_array_foreach(fact(page->receipt, "teardown", "survivors"), i, survivor) {
		SCOPED(buffer_free) struct buffer text = { 0 };

		add_page_path(&text, page, member(survivor, "exe"));
		buffer_printf(&text, " (pid %lld)",
			      json_integer_value(json_object_get(survivor, "pid")));
		page_item(page, SECTION_SURVIVED,
			  (struct item){ clean ? "killed" : "found", TONE_WARNING, text.data, 1 });
	}
}

/* RFC 3339 without the fraction of a second. */
static void add_moment(struct buffer *out, struct text time)
{
	const char *dot = time.size ? memchr(time.data, '.', time.size) : NULL;

	buffer_add(out, time.data, dot ? (size_t)(dot - time.data) : time.size);
	buffer_add_string(out, dot ? "Z" : "");
}

static void tell_holes(struct page *page)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	const json_t *entry;
	size_t i;

	json_array_foreach(fact(page->receipt, "evidence", "outages"), i, entry) {
		buffer_clear(&text);
		buffer_add_string(&text, "no collector from ");
		add_moment(&text, member(entry, "from"));
		buffer_add_string(&text, " to ");
		add_moment(&text, member(entry, "to"));
		tell_text(page, SECTION_CAVEATS, (struct item){ "outage", TONE_WARNING, NULL, 1 },
			  buffer_text(&text));
	}
	json_array_foreach(fact(page->receipt, "policy", "unenforced"), i, entry) {
		/* The same in every run on this host, and counted at its start. */
		if (!page->full && json_is_true(json_object_get(entry, "preset")))
			continue;
		buffer_clear(&text);
		buffer_add_text(&text, member(entry, "rule"));
		buffer_add_string(&text, " was not enforced: ");
		buffer_add_text(&text, member(entry, "reason"));
		tell_text(page, SECTION_CAVEATS, (struct item){ "rule", TONE_WARNING, NULL, 1 },
			  buffer_text(&text));
	}
	if (page->history->counts.unknown_results) {
		buffer_clear(&text);
		add_count(&text, page->history->counts.unknown_results, "attempt");
		buffer_add_string(&text, " whose result was not seen");
		page_line(page, SECTION_CAVEATS,
			  (struct item){ "unknown", TONE_PLAIN, text.data, 1 });
	}
}

static void tell_change(struct page *page, const char *tag, const json_t *entry,
			struct buffer *text)
{
	buffer_add_string(text, ", by ");
	buffer_add_text(text, member(entry, "by"));
	buffer_add_string(text, " at ");
	add_moment(text, member(entry, "time"));
	tell_text(page, SECTION_CAVEATS, (struct item){ tag, TONE_WARNING, NULL, 1 },
		  buffer_text(text));
	buffer_clear(text);
}

static void tell_coverage(struct page *page)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	const json_t *entry;
	size_t i;

	if (json_is_true(fact(page->receipt, "run", "adopted"))) {
		buffer_add_string(&text, "nothing is known from before ");
		add_moment(&text, json_text(fact(page->receipt, "run", "started")));
		tell_text(page, SECTION_CAVEATS, (struct item){ "adopted", TONE_PLAIN, NULL, 1 },
			  buffer_text(&text));
		buffer_clear(&text);
	}
	json_array_foreach(fact(page->receipt, "policy", "grants"), i, entry) {
		buffer_add_text(&text, member(entry, "access"));
		buffer_add_byte(&text, ' ');
		buffer_add_text(&text, member(entry, "target"));
		tell_change(page, "grant", entry, &text);
	}
	json_array_foreach(fact(page->receipt, "policy", "reloads"), i, entry) {
		buffer_add_text(&text, member(entry, "name"));
		tell_change(page, "reload", entry, &text);
	}
}

static void tell_background(struct page *page)
{
	const json_t *entry;
	size_t i;

	json_array_foreach(fact(page->receipt, "policy", "absent"), i, entry) {
		SCOPED(buffer_free) struct buffer text = { 0 };

		add_page_path(&text, page, json_text(entry));
		buffer_add_string(&text, " is allowed, and did not exist at the start");
		if (fact(page->receipt, "runtime", "landlock_abi") &&
		    !is_in_private_folder(&page->history->protection, json_text(entry)))
			buffer_add_string(&text, "; for Landlock, make it first");
		page_line(page, SECTION_CAVEATS,
			  (struct item){ "absent", TONE_ROUTINE, text.data, 1 });
	}
	if (!page->full)
		return;
	json_array_foreach(fact(page->receipt, "run", "inherited"), i, entry) {
		SCOPED(buffer_free) struct buffer text = { 0 };

		buffer_printf(&text, "descriptor %lld, ",
			      json_integer_value(json_object_get(entry, "fd")));
		add_page_path(&text, page, member(entry, "path"));
		page_line(page, SECTION_CAVEATS,
			  (struct item){ "inherited", TONE_ROUTINE, text.data, 1 });
	}
	json_array_foreach(fact(page->receipt, "evidence", "blind_spots"), i, entry)
		tell_text(page, SECTION_CAVEATS, (struct item){ "not seen", TONE_ROUTINE, NULL, 1 },
			  json_text(entry));
}

static void print_record(const struct page *page, const char *folder)
{
	const struct counts *counts = &page->history->counts;
	SCOPED(buffer_free) struct buffer line = { 0 };
	SCOPED(buffer_free) struct buffer routine = { 0 };

	add_for_terminal(&line, text_of(folder));
	buffer_add_string(&line, " (");
	add_count(&line, counts->events, "event");
	buffer_add_string(&routine, ": ");
	add_count(&routine, counts->reads, "read");
	buffer_add_string(&routine, ", ");
	add_count(&routine, counts->missing, "missing name");
	if (page->full || LABEL_COLUMNS + columns_of(line.data) + routine.size < PAGE_COLUMNS)
		buffer_add_text(&line, buffer_text(&routine));
	print_label(page, "Record");
	fprintf(page->out, "%s)\n", line.data);
}

static void print_page(FILE *out, const json_t *receipt, const struct history *history,
		       const char *folder, bool full)
{
	SCOPED(page_free)
	struct page page = {
		.out = out,
		.full = full,
		.colour = wants_colour(out),
		.observing = json_says(fact(receipt, "verdict", "containment"), "observed"),
		.receipt = receipt,
		.history = history,
	};

	tell_reasons(&page);
	summarize_task(&page);
	tell_survivors(&page);
	tell_holes(&page);
	tell_coverage(&page);
	summarize_changes(&page);
	summarize_commands(&page);
	summarize_access(&page);
	summarize_protection(&page);
	tell_background(&page);

	print_heading(&page);
	print_verdicts(&page);
	page_print(&page, PAGE_LINES - FRAME_LINES);
	print_record(&page, folder);
}

void print_summary(FILE *out, const json_t *receipt, const struct history *history,
		   const char *folder)
{
	print_page(out, receipt, history, folder, false);
}

void print_full_summary(FILE *out, const json_t *receipt, const struct history *history,
			const char *folder)
{
	print_page(out, receipt, history, folder, true);
}
