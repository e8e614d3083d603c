// SPDX-License-Identifier: Apache-2.0
/* The summary's account of what the run reached for: the network, secrets, and what was denied. */
#include <errno.h>

#include "base/escape.h"
#include "cli/summary_page.h"
#include "history/advice.h"
#include "history/notes.h"

/* Past this many denials, lines go to naming more of them and not to fixing each. */
#define FIXES_MAX 5
#define FIXES_AMONG_MANY 2

void add_actor(struct buffer *out, const struct page *page, const struct tally *tally)
{
	const struct actor *actor = &tally->first.actor;

	add_times(out, tally->count);
	if (!actor->exe.size) {
		buffer_printf(out, " by pid %u", actor->pid);
		return;
	}
	buffer_add_string(out, " by ");
	add_fitted(out, page, page->full ? actor->exe : base_name(actor->exe), 24);
	if (page->full)
		buffer_printf(out, " (pid %u, event %llu)", actor->pid, tally->first.seq);
}

static void add_destination(struct buffer *out, const struct page *page, const struct event *event)
{
	SCOPED(buffer_free) struct buffer endpoint = { 0 };

	add_endpoint(&endpoint, event, &page->history->places);
	add_fitted(out, page, buffer_text(&endpoint), TEXT_COLUMNS);
}

static void tell_connection(struct page *page, const struct tally *tally)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	const char *tag = tally_results(tally, 0) ? "connected" : "failed";

	/* The run ended before the handshake did, or its packets were not seen. */
	if (!tally_results(tally, 0) &&
	    (tally_results(tally, EINPROGRESS) || tally_results(tally, RESULT_UNKNOWN)))
		tag = "dialled";
	else if (tally_results(tally, 0) && tally->first.action == ACTION_SEND)
		tag = "sent to";
	add_destination(&text, page, &tally->first);
	add_actor(&text, page, tally);
	array_for_each(known, &tally->results) {
		if (!known->result || known->result == EINPROGRESS)
			continue;
		buffer_printf(&text, " (%s", result_name(known->result));
		if (known->count != tally->count)
			buffer_printf(&text, " ×%llu", known->count);
		buffer_add_byte(&text, ')');
	}
	if (tally->sent || tally->received)
		buffer_printf(&text, ", %llu bytes out, %llu in", tally->sent, tally->received);
	if (tally->first.flags & EVENT_INFERRED)
		buffer_add_string(&text, " (name inferred)");
	page_item(page, SECTION_NETWORK, (struct item){ tag, TONE_PLAIN, text.data, 1 });
}

static void tell_proxied(struct page *page, const struct tally *tally)
{
	SCOPED(buffer_free) struct buffer text = { 0 };

	add_fitted(&text, page, tally->first.detail.size ? tally->first.detail : text_of("SOCKS"),
		   TEXT_COLUMNS);
	buffer_add_string(&text, " via ");
	add_destination(&text, page, &tally->first);
	buffer_add_string(&text, "; the final host was not seen");
	page_item(page, SECTION_NETWORK, (struct item){ "proxied", TONE_PLAIN, text.data, 1 });
}

static void tell_accepted(struct page *page, const struct tally *tally)
{
	SCOPED(buffer_free) struct buffer text = { 0 };

	add_address(&text, tally->first.address);
	buffer_printf(&text, " on port %u", tally->first.port);
	add_actor(&text, page, tally);
	page_item(page, SECTION_NETWORK, (struct item){ "accepted", TONE_PLAIN, text.data, 1 });
}

static void tell_network(struct page *page)
{
	const struct tally *tally;

	map_for_each(tally, &page->history->connections)
		if (page->full || !is_for_lookups(&tally->first))
			tell_connection(page, tally);
	map_for_each(tally, &page->history->proxied)
		tell_proxied(page, tally);
	map_for_each(tally, &page->history->accepted)
		tell_accepted(page, tally);
	map_for_each(tally, &page->history->listeners) {
		SCOPED(buffer_free) struct buffer text = { 0 };

		add_destination(&text, page, &tally->first);
		add_actor(&text, page, tally);
		page_item(page, SECTION_NETWORK,
			  (struct item){ "listened", TONE_PLAIN, text.data, 1 });
	}
	page_if_empty(page, SECTION_NETWORK, "no connections");
}

static void tell_secrets(struct page *page)
{
	const struct tally *tally;

	map_for_each(tally, &page->history->secret_reads) {
		SCOPED(buffer_free) struct buffer text = { 0 };

		add_page_path(&text, page, tally->first.path);
		add_actor(&text, page, tally);
		page_item(page, SECTION_SECRETS,
			  (struct item){ "read", TONE_WARNING, text.data, 1 });
	}
}

static void add_target(struct buffer *out, const struct page *page, const struct event *event)
{
	SCOPED(buffer_free) struct buffer words = { 0 };

	if (event->op == OP_GUARD || event->action == ACTION_SYMLINK)
		buffer_printf(&words, " %s", action_name(event->action));
	if (event->detail.size) {
		buffer_add_byte(&words, ' ');
		add_fitted(&words, page, event->detail, TEXT_COLUMNS / 2);
	}
	if (event->protocol != PROTOCOL_NONE) {
		buffer_add_byte(&words, ' ');
		add_destination(&words, page, event);
	} else if (event->path.size) {
		buffer_add_byte(&words, ' ');
		add_page_path(&words, page, event->path);
	}
	if (event->to.size) {
		buffer_add_string(&words, " → ");
		add_page_path(&words, page, event->to);
	}
	if (event->target)
		buffer_printf(&words, " to pid %u", event->target);
	buffer_add_string(out, words.size ? words.data + 1 : "attempt");
}

/* What is put after a denial's actor to say that nothing stopped it. */
static const char *unrefused_words(const struct page *page, const struct tally *tally)
{
	if (was_taken_back(&page->history->protection, &tally->first))
		return ", taken back";
	if (tally->first.verdict != VERDICT_WOULD_DENY || tally->first.denied_by.size)
		return "";
	return tally_succeeded(tally) ? ", not stopped" : ", not refused";
}

static void tell_fix(struct page *page, const struct event *denial)
{
	SCOPED(buffer_free) struct buffer advice = { 0 };
	bool fixable = add_denial_fix(&advice, denial, &page->history->places);
	AUTO_FREE char *text =
		format_string("%s: %s", fixable ? "to allow" : "no fix", advice.data);
	/* Half a rule would be worse than none. */
	bool fits = page->full || columns_of(text) <= 2 * PAGE_COLUMNS;

	page_continue(page, SECTION_DENIED, fits ? text : "to allow: see 'sworn show --all'");
}

static bool is_hidden_by(const struct page *page, const struct event *denial)
{
	const json_t *entry;
	size_t i;

	json_array_foreach(fact(page->receipt, "protection", "hidden"), i, entry)
		if (text_equal(json_text(json_object_get(entry, "rule")), denial->rule))
			return true;
	return false;
}

static void tell_denial(struct page *page, const struct tally *tally)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	SCOPED(buffer_free) struct buffer reason = { 0 };
	const struct event *event = &tally->first;
	bool one_line;

	add_target(&text, page, event);
	add_actor(&text, page, tally);
	if (!page->observing)
		buffer_add_string(&text, unrefused_words(page, tally));
	if (is_hidden_by(page, event))
		buffer_add_string(&reason, "the file is hidden, by ");
	add_denial_reason(&reason, event);
	one_line = columns_of(text.data) + 2 + columns_of(reason.data) <= TEXT_COLUMNS;
	if (one_line)
		buffer_printf(&text, ": %s", reason.data);
	page_line(page, SECTION_DENIED,
		  (struct item){ op_name(event->op), page->observing ? TONE_WARNING : TONE_BAD,
				 text.data, 1 });
	if (!one_line)
		page_continue(page, SECTION_DENIED, reason.data);
}

/* What got through, and what aimed at the boundary, must not be crowded out by everyday denials. */
static bool is_grave(const struct page *page, const struct tally *tally)
{
	return tally->first.op == OP_GUARD || (!page->observing && tally_succeeded(tally)) ||
	       is_secret_path(tally->first.path);
}

static void tell_denials(struct page *page)
{
	const struct map *denials = &page->history->denials;
	size_t fixes = page->full || map_count(denials) <= FIXES_MAX ? SIZE_MAX : FIXES_AMONG_MANY;
	const struct tally *tally;
	size_t told = 0;

	for (int grave = 1; grave >= 0; grave--) {
		map_for_each(tally, denials) {
			if (is_grave(page, tally) != grave ||
			    (!page->full &&
			     was_taken_back(&page->history->protection, &tally->first)))
				continue;
			tell_denial(page, tally);
			if (told++ < fixes)
				tell_fix(page, &tally->first);
		}
	}
	page_if_empty(page, SECTION_DENIED, "nothing");
}

static const char *cause_of(int result, bool landlock)
{
	if (result == EBUSY)
		return ": it has a mount on it, and cannot be removed or replaced";
	if (result == EROFS)
		return landlock ? ": a read-only mount, or it cannot be granted without BPF LSM"
				: ": a read-only mount, not the policy";
	return landlock ? ": ordinary permissions, or Landlock cannot grant it"
			: ": ordinary permissions, not the policy";
}

/* These look like denials to the user, and no change of policy would help. */
static void tell_permission_errors(struct page *page)
{
	bool landlock = fact(page->receipt, "runtime", "landlock_abi");
	const struct tally *tally;

	map_for_each(tally, &page->history->permission_errors) {
		SCOPED(buffer_free) struct buffer text = { 0 };

		add_target(&text, page, &tally->first);
		add_actor(&text, page, tally);
		buffer_add_string(&text, cause_of(tally->first.result, landlock));
		page_line(page, SECTION_CAVEATS,
			  (struct item){ strerrorname_np(tally->first.result), TONE_ROUTINE,
					 text.data, 1 });
	}
}

void summarize_access(struct page *page)
{
	tell_network(page);
	tell_secrets(page);
	tell_denials(page);
	tell_permission_errors(page);
}
