// SPDX-License-Identifier: Apache-2.0
#include "history/effects.h"

#include "base/escape.h"
#include "history/advice.h"
#include "history/changes.h"
#include "history/command_json.h"
#include "history/notes.h"
#include "history/room.h"

struct list {
	const char *name;
	json_t *items;
	json_t *omitted; /* counts by the list's name */
	struct room room;
};

static struct list start_list(json_t *parent, const char *name, json_t *omitted)
{
	struct list list = { name, json_array(), omitted, { 0 } };

	json_object_set_new(parent, name, list.items);
	return list;
}

/* Appends an object for an entry with so much text, or counts it as omitted and returns NULL. */
static json_t *add_entry(struct list *list, size_t bytes, bool matters_most)
{
	json_t *entry;

	if (!take_room(&list->room, bytes, matters_most)) {
		set_number(list->omitted, list->name,
			   json_integer_value(json_object_get(list->omitted, list->name)) + 1);
		return NULL;
	}
	entry = json_object();
	json_array_append_new(list->items, entry);
	return entry;
}

static void set_digest(json_t *entry, const struct digest *digest)
{
	SCOPED(buffer_free) struct buffer hex = { 0 };

	if (!digest || digest->result) {
		json_object_set_new(entry, "sha256", json_null());
		if (digest)
			set_word(entry, "digest_error", result_name(digest->result));
		return;
	}
	add_hex(&hex, (struct text){ (const char *)digest->sha256, SHA256_BYTES });
	set_word(entry, "sha256", hex.data);
}

static void describe_change(json_t *entry, const struct change *change)
{
	static const char *const types[] = {
		[FILE_DIRECTORY] = "directory",
		[FILE_SYMLINK] = "symlink",
		[FILE_SPECIAL] = "special",
	};

	set_word(entry, "path", change->path);
	set_word(entry, "change", change_name(change->kind));
	set_if_any(entry, "from", text_of(change->from));
	set_if_any(entry, "type", text_of(types[change->type]));
	set_if_true(entry, "metadata_only", change->metadata_only);
	set_if_true(entry, "modified", change->content == CONTENT_CHANGED);
	set_if_true(entry, "maybe_modified", change->content == CONTENT_MAYBE);
	set_if_true(entry, "replaced", change->replaced);
	set_if_true(entry, "path_truncated", change->cut);
	set_digest(entry, change->digest);
	if (change->touch.seq)
		set_number(entry, "seq", change->touch.seq);
	set_if_any(entry, "exe", change->touch.exe);
}

static void list_changed(struct list list, const struct history *history)
{
	SCOPED(change_list_free) change_list changes = { 0 };

	list_changes(&history->files, history->places.tmpdir, &changes);
	array_for_each(change, &changes) {
		size_t bytes = strlen(change->path) + text_of(change->from).size;
		bool matters = change->kind != CHANGE_CREATED || control_file_kind(change->path);
		json_t *entry = add_entry(&list, bytes + change->touch.exe.size, matters);

		if (entry)
			describe_change(entry, change);
	}
}

static void set_marks(json_t *entry, u32 flags)
{
	set_if_true(entry, "unverified", flags & EVENT_UNVERIFIED);
	set_if_true(entry, "path_truncated", flags & EVENT_PATH_CUT);
	set_if_true(entry, "argv_truncated", flags & EVENT_ARGV_CUT);
	set_if_true(entry, "redacted", flags & EVENT_REDACTED);
}

static void count_commands(struct list list, const struct commands *commands)
{
	u64 omitted = commands_omitted(commands);

	if (omitted)
		set_number(list.omitted, list.name, omitted);
}

static size_t event_bytes(const struct event *event)
{
	return event->path.size + event->to.size + event->argv.size + event->actor.exe.size +
	       event->rule.size + event->host.size + event->detail.size + event->denied_by.size;
}

static void set_destination(json_t *entry, const struct event *event)
{
	SCOPED(buffer_free) struct buffer address = { 0 };

	if (event->protocol == PROTOCOL_NONE)
		return;
	set_word(entry, "protocol", protocol_name(event->protocol));
	if (event->protocol == PROTOCOL_UNIX)
		return;
	add_address(&address, event->address);
	set_word(entry, "address", address.data);
	set_number(entry, "port", event->port);
	set_if_any(entry, "host", event->host);
	set_if_true(entry, "inferred", event->flags & EVENT_INFERRED);
}

static void describe_tally(json_t *entry, const struct tally *tally)
{
	const struct event *event = &tally->first;

	set_word(entry, "op", op_name(event->op));
	if (event->action != ACTION_NONE)
		set_word(entry, "action", action_name(event->action));
	set_if_any(entry, "path", event->path);
	set_if_any(entry, "to", event->to);
	set_destination(entry, event);
	if (event->argv.size)
		json_set_list(entry, "argv", event->argv);
	set_if_any(entry, "detail", event->detail);
	if (event->target)
		set_number(entry, "target_pid", event->target);
	set_marks(entry, event->flags);
	json_set_text(entry, "exe", event->actor.exe);
	set_number(entry, "pid", event->actor.pid);
	set_number(entry, "seq", event->seq);
	set_number(entry, "count", tally->count);
	if (!tally->closed)
		return;
	set_number(entry, "sent", tally->sent);
	set_number(entry, "received", tally->received);
}

static void set_results(json_t *entry, const struct tally *tally)
{
	json_t *results = json_object();

	array_for_each(known, &tally->results)
		set_number(results, result_name(known->result), known->count);
	json_object_set_new(entry, "results", results);
}

static void list_tallies(struct list list, const struct map *tallies)
{
	const struct tally *tally;

	map_for_each(tally, tallies) {
		json_t *entry = add_entry(&list, event_bytes(&tally->first), false);

		if (!entry)
			continue;
		describe_tally(entry, tally);
		set_results(entry, tally);
	}
}

static void list_not_started(struct list list, const struct map *tallies)
{
	const struct tally *tally;

	map_for_each(tally, tallies) {
		json_t *entry =
			tally->count ? add_entry(&list, event_bytes(&tally->first), false) : NULL;

		if (!entry)
			continue;
		describe_tally(entry, tally);
		set_word(entry, "result", result_name(tally->first.result));
	}
}

static void describe_denial(json_t *entry, const struct tally *tally)
{
	describe_tally(entry, tally);
	set_word(entry, "verdict", verdict_name(tally->first.verdict));
	json_set_text(entry, "rule", tally->first.rule);
	set_if_any(entry, "denied_by", tally->first.denied_by);
}

static void set_advice(json_t *entry, const struct event *denial, const struct places *places)
{
	SCOPED(buffer_free) struct buffer reason = { 0 };
	SCOPED(buffer_free) struct buffer fix = { 0 };

	add_denial_reason(&reason, denial);
	set_word(entry, "reason", reason.data);
	if (add_denial_fix(&fix, denial, places)) {
		set_word(entry, "fix", fix.data);
	} else {
		json_object_set_new(entry, "fix", json_null());
		set_word(entry, "why_no_fix", fix.data);
	}
}

json_t *denial_to_json(const struct tally *tally, const struct places *places)
{
	json_t *entry = json_object();

	describe_denial(entry, tally);
	set_advice(entry, &tally->first, places);
	return entry;
}

static void list_denied(struct list list, const struct history *history)
{
	const struct tally *tally;

	map_for_each(tally, &history->denials) {
		json_t *entry = add_entry(&list, 2 * event_bytes(&tally->first),
					  tally_succeeded(tally) > 0);

		if (!entry)
			continue;
		describe_denial(entry, tally);
		set_results(entry, tally);
		set_if_true(entry, "taken_back",
			    was_taken_back(&history->protection, &tally->first));
		set_advice(entry, &tally->first, &history->places);
	}
}

static void list_findings(struct list list, const struct history *history)
{
	const struct tally *tally;

	map_for_each(tally, &history->denials) {
		json_t *entry = add_entry(&list, event_bytes(&tally->first), false);

		if (!entry)
			continue;
		set_word(entry, "kind", "policy_deny");
		describe_denial(entry, tally);
	}
	array_for_each(command, &history->commands.list) {
		const char *doubt = execution_doubt(command);
		json_t *entry = doubt ? add_entry(&list, execution_bytes(command), true) : NULL;

		if (!entry)
			continue;
		set_word(entry, "kind", "tool_uncertain");
		set_word(entry, "reason", doubt);
		json_object_update_new(entry, execution_to_json(command));
	}
}

static void note_proxies(json_t *receipt, const struct history *history)
{
	json_t *spots = json_object_get(json_object_get(receipt, "evidence"), "blind_spots");

	if (!map_count(&history->proxied))
		return;
	/* The list is still the one in the log's notes. */
	spots = json_is_array(spots) ? json_copy(spots) : json_array();
	json_array_append_new(spots,
			      json_string("a proxy was used, so the final host was not seen; "
					  "effects.proxied has what was asked of it"));
	json_object_set_new(json_object_get(receipt, "evidence"), "blind_spots", spots);
}

/* The receipt of a run from before these were recorded stays as it was. */
static void add_protection(json_t *effects, json_t *receipt, const struct history *history,
			   json_t *omitted)
{
	json_t *notes = json_object_get(receipt, "protection");
	json_t *quarantined = json_object_get(notes, "quarantined");
	json_t *more = json_object_get(json_object_get(notes, "omitted"), "quarantined");

	if (!json_is_object(notes))
		return;
	list_tallies(start_list(effects, "hidden_reads", omitted), &history->hidden_reads);
	json_object_set_new(effects, "quarantined",
			    json_is_array(quarantined) ? json_incref(quarantined) : json_array());
	if (json_is_integer(more))
		json_object_set(omitted, "quarantined", more);
	/* The object is still the one in the log's notes. */
	notes = json_copy(notes);
	json_object_del(notes, "quarantined");
	json_object_set_new(receipt, "protection", notes);
}

void add_effects(json_t *receipt, const struct history *history)
{
	json_t *effects = json_object();
	json_t *omitted = json_object();

	list_changed(start_list(effects, "changed", omitted), history);
	list_denied(start_list(effects, "denied", omitted), history);
	count_commands(start_list(effects, "commands", omitted), &history->commands);
	list_not_started(start_list(effects, "not_started", omitted),
			 &history->commands.not_started);
	list_tallies(start_list(effects, "connections", omitted), &history->connections);
	list_tallies(start_list(effects, "lookups", omitted), &history->lookups);
	list_tallies(start_list(effects, "proxied", omitted), &history->proxied);
	list_tallies(start_list(effects, "accepted", omitted), &history->accepted);
	note_proxies(receipt, history);
	list_tallies(start_list(effects, "listeners", omitted), &history->listeners);
	list_tallies(start_list(effects, "secret_reads", omitted), &history->secret_reads);
	list_tallies(start_list(effects, "own_programs", omitted), &history->own_programs);
	add_protection(effects, receipt, history, omitted);
	set_number(effects, "unnamed_changes", history->files.unnamed);
	json_object_set_new(receipt, "effects", effects);
	list_findings(start_list(receipt, "findings", omitted), history);
	json_object_set_new(receipt, "omitted", omitted);
}
