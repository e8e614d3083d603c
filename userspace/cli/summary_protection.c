// SPDX-License-Identifier: Apache-2.0
/* The summary's account of hidden files, of what was taken back, and of the run's own /tmp. */
#include "cli/summary_page.h"
#include "history/advice.h"
#include "history/notes.h"

static const json_t *find_entry(const struct page *page, const char *list, struct text path)
{
	const json_t *entry;
	size_t i;

	json_array_foreach(fact(page->receipt, "protection", list), i, entry)
		if (text_equal(json_text(json_object_get(entry, "path")), path))
			return entry;
	return NULL;
}

static void add_advice(struct buffer *out, const struct page *page, const char *start,
		       struct text path, const char *list)
{
	SCOPED(buffer_free) struct buffer rule = { 0 };

	add_literal_path(&rule, path, &page->history->places);
	buffer_printf(out, "%s: add ", start);
	add_yaml_string(out, buffer_text(&rule));
	buffer_printf(out, " to %s", list);
}

static void tell_how_to_show(struct page *page, struct text path, const json_t *hidden)
{
	SCOPED(buffer_free) struct buffer fix = { 0 };
	struct text rule = json_text(json_object_get(hidden, "rule"));
	bool users = rule.size && !is_preset_rule(rule);

	add_advice(&fix, page, "to show it", path, users ? "the except of rule " : "files.except");
	if (users)
		add_for_terminal(&fix, rule);
	page_continue(page, SECTION_HIDDEN, fix.data);
}

static void tell_kept_from_git(struct page *page, struct text path)
{
	SCOPED(buffer_free) struct buffer text = { 0 };

	add_page_path(&text, page, path);
	buffer_add_string(&text, " to git, which might have recorded the mask in its place");
	page_line(page, SECTION_HIDDEN, (struct item){ "refused", TONE_WARNING, text.data, 1 });
	tell_how_to_show(page, path, find_entry(page, "hidden", path));
}

static void tell_hidden(struct page *page, const struct tally *tally)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	struct text path = tally->first.path;
	const json_t *hidden = find_entry(page, "hidden", path);
	const json_t *link = find_entry(page, "hidden_links", path);

	if (link)
		path = json_text(json_object_get(link, "link"));
	add_page_path(&text, page, path);
	add_actor(&text, page, tally);
	buffer_add_string(&text, json_says(json_object_get(hidden, "reads_as"), "committed")
					 ? ", which got it as committed"
					 : ", which got it empty");
	page_line(page, SECTION_HIDDEN, (struct item){ "read", TONE_WARNING, text.data, 1 });
	tell_how_to_show(page, path, hidden);
}

static void tell_quarantined(struct page *page, const json_t *entry)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	struct text setting = json_text(json_object_get(entry, "setting"));
	bool restored = json_says(json_object_get(entry, "kind"), "deletion");

	if (setting.size) {
		add_fitted(&text, page, setting, TEXT_COLUMNS / 2);
		buffer_add_string(&text, " in ");
	}
	add_page_path(&text, page, json_text(json_object_get(entry, "path")));
	if (page->full && json_object_get(entry, "kept")) {
		buffer_add_string(&text, " → ");
		add_for_terminal(&text, json_text(json_object_get(entry, "kept")));
	} else if (!restored && !json_object_get(entry, "kept")) {
		buffer_add_string(&text, " (not kept)");
	}
	page_item(page, SECTION_QUARANTINE,
		  (struct item){ restored ? "restored" : "taken", TONE_WARNING, text.data, 1 });
}

static void tell_quarantine(struct page *page)
{
	const json_t *list = fact(page->receipt, "effects", "quarantined"), *entry;
	SCOPED(buffer_free) struct buffer where = { 0 };
	SCOPED(buffer_free) struct buffer fix = { 0 };
	struct text kept = json_text(json_object_get(json_array_get(list, 0), "kept"));
	size_t i;

	json_array_foreach(list, i, entry)
		tell_quarantined(page, entry);
	if (!json_array_size(list))
		return;
	if (kept.size) {
		buffer_add_string(&where, "kept in ");
		add_for_terminal(&where,
				 (struct text){ kept.data, kept.size - base_name(kept).size });
		page_continue(page, SECTION_QUARANTINE, where.data);
	}
	add_advice(&fix, page, "to allow",
		   json_text(json_object_get(json_array_get(list, 0), "path")), "files.except");
	page_continue(page, SECTION_QUARANTINE, fix.data);
}

static void tell_unshared(struct page *page, const json_t *entry)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	SCOPED(buffer_free) struct buffer fix = { 0 };
	struct text path = json_text(json_object_get(entry, "path"));
	struct event missed = { .op = OP_EXEC, .path = path, .verdict = VERDICT_DENY };

	while (missed.op < OP_END - 1 &&
	       !json_says(json_object_get(entry, "op"), op_name(missed.op)))
		missed.op++;
	missed.protocol = missed.op == OP_CONNECT ? PROTOCOL_UNIX : PROTOCOL_NONE;
	missed.rule = text_of("default");
	add_page_path(&text, page, path);
	buffer_add_string(&text, " exists, but not in the run's own temporary folders");
	page_line(page, SECTION_HIDDEN, (struct item){ "missed", TONE_WARNING, text.data, 1 });
	buffer_add_string(&fix, "to show it: ");
	if (add_denial_fix(&fix, &missed, &page->history->places))
		page_continue(page, SECTION_HIDDEN, fix.data);
}

static void tell_kept(struct page *page, const json_t *entry)
{
	SCOPED(buffer_free) struct buffer text = { 0 };

	buffer_add_string(&text, "what it left in ");
	add_for_terminal(&text, json_text(json_object_get(entry, "folder")));
	buffer_add_string(&text, " is in ");
	add_for_terminal(&text, json_text(json_object_get(entry, "path")));
	page_line(page, SECTION_KEPT, (struct item){ NULL, TONE_PLAIN, text.data, 1 });
}

static void tell_failure(struct page *page, const json_t *entry)
{
	SCOPED(buffer_free) struct buffer text = { 0 };

	buffer_add_string(&text, "could not ");
	add_for_terminal(&text, json_text(json_object_get(entry, "action")));
	buffer_add_byte(&text, ' ');
	add_page_path(&text, page, json_text(json_object_get(entry, "path")));
	buffer_add_string(&text, ": ");
	add_for_terminal(&text, json_text(json_object_get(entry, "reason")));
	page_line(page, SECTION_BECAUSE, (struct item){ NULL, TONE_BAD, text.data, 1 });
}

void summarize_protection(struct page *page)
{
	const struct tally *tally;
	const json_t *entry;
	size_t i;

	json_array_foreach(fact(page->receipt, "protection", "failures"), i, entry)
		tell_failure(page, entry);
	json_array_foreach(fact(page->receipt, "protection", "kept_from_git"), i, entry)
		tell_kept_from_git(page, json_text(json_object_get(entry, "path")));
	map_for_each(tally, &page->history->hidden_reads)
		tell_hidden(page, tally);
	json_array_foreach(fact(page->receipt, "protection", "unshared"), i, entry)
		tell_unshared(page, entry);
	tell_quarantine(page);
	json_array_foreach(fact(page->receipt, "protection", "kept"), i, entry)
		tell_kept(page, entry);
}
