// SPDX-License-Identifier: Apache-2.0
#include "history/history.h"

#include <errno.h>
#include <limits.h>

#include "history/changes.h"
#include "history/notes.h"
#include "policy/reason.h"

#define MISSED_IN_PRIVATE_MAX 10000

struct history *history_new(void)
{
	struct history *history = allocate(1, sizeof(*history));

	files_init(&history->files);
	return history;
}

void history_free(struct history *history)
{
	if (!history)
		return;
	files_free(&history->files);
	commands_free(&history->commands);
	tallies_free(&history->denials);
	tallies_free(&history->connections);
	tallies_free(&history->lookups);
	tallies_free(&history->proxied);
	tallies_free(&history->accepted);
	tallies_free(&history->listeners);
	tallies_free(&history->secret_reads);
	tallies_free(&history->hidden_reads);
	tallies_free(&history->missed_in_private);
	protection_facts_free(&history->protection);
	tallies_free(&history->own_programs);
	tallies_free(&history->permission_errors);
	map_free(&history->pool);
	buffer_free(&history->key);
	free(history);
}

/* Of a git configuration only a setting goes, and other changes may stay. */
static void note_undone(struct files *files, const json_t *entries)
{
	const json_t *entry;
	size_t i;

	json_array_foreach(entries, i, entry)
		if (!json_says(json_object_get(entry, "kind"), "git setting"))
			intern(&files->undone, json_text(json_object_get(entry, "path")));
}

void history_take_notes(struct history *history, const json_t *notes)
{
	AUTO(json_decref) json_t *facts = merge_notes(notes);

	history->checks_from = (u64)json_integer_value(fact(facts, "task", "checks_from"));
	history->places = (struct places){
		.workspace = intern(&history->pool, json_text(fact(facts, "run", "workspace"))),
		.home = intern(&history->pool, json_text(fact(facts, "run", "home"))),
		.tmpdir = intern(&history->pool, json_text(fact(facts, "run", "tmpdir"))),
	};
	protection_facts_take(&history->protection, facts);
	note_undone(&history->files, fact(facts, "protection", "quarantined"));
	note_undone(&history->files, fact(facts, "protection", "removed_folders"));
}

/* Starts a key with what the event was aimed at. */
static struct buffer *target_key(struct history *history, const struct event *event)
{
	const u32 numbers[] = { event->op, event->protocol, event->port };
	struct buffer *key = &history->key;

	buffer_clear(key);
	buffer_add(key, numbers, sizeof(numbers));
	buffer_add(key, event->address, sizeof(event->address));
	add_key_field(key, event->path);
	add_key_field(key, event->host);
	return key;
}

static void tally_target(struct history *history, struct map *tallies, const struct event *event)
{
	tally_add(tallies, buffer_text(target_key(history, event)), event, &history->pool);
}

static void add_denial(struct history *history, const struct event *event)
{
	const u32 numbers[] = { event->action, event->verdict };
	struct buffer *key = target_key(history, event);

	buffer_add(key, numbers, sizeof(numbers));
	add_key_field(key, event->to);
	add_key_field(key, event->actor.exe);
	add_key_field(key, event->rule);
	add_key_field(key, event->detail);
	add_key_field(key, event->denied_by);
	tally_add(&history->denials, buffer_text(key), event, &history->pool);
}

static bool is_by_reason(const struct event *event, enum reason reason)
{
	return text_equal(event->rule, text_of(reason_name(reason)));
}

static void check_secret(struct history *history, const struct event *event)
{
	if (!may_have_effect(event) || event->flags & EVENT_DIRECTORY)
		return;
	if (is_by_reason(event, REASON_MASK)) {
		tally_add(&history->hidden_reads, event->path, event, &history->pool);
	} else if (is_secret_path(event->path) &&
		   !map_find(&history->protection.as_committed, event->path)) {
		const struct node *node = tree_find(&history->files.tree, event->path);

		history->read_secret = !node || node->original;
		if (history->read_secret)
			tally_target(history, &history->secret_reads, event);
	}
}

static void check_own_program(struct history *history, const struct event *event, struct text path)
{
	struct event use = *event;

	if (!files_written(&history->files, path))
		return;
	use.path = history->own_program = intern(&history->pool, path);
	tally_target(history, &history->own_programs, &use);
}

/* For `sh ./x` and the like, which the kernel sees as a read of x. A guess from the arguments. */
static void add_script_path(struct buffer *out, const struct event *event)
{
	struct text arguments = event->argv, script;
	struct text program = base_name(event->path);

	if (!is_one_of(program, "sh bash dash zsh node perl ruby") &&
	    !text_starts_with(program, text_of("python")))
		return;
	text_next_item(&arguments, &script);
	do {
		if (!text_next_item(&arguments, &script) || is_one_of(script, "-c -m"))
			return;
	} while (text_starts_with(script, text_of("-")));

	if (text_starts_with(script, text_of("./")))
		script = (struct text){ script.data + 2, script.size - 2 };
	if (!text_starts_with(script, text_of("/"))) {
		buffer_add_text(out, event->cwd);
		buffer_add_byte(out, '/');
	}
	buffer_add_text(out, script);
}

static void check_own_programs(struct history *history, const struct event *event)
{
	SCOPED(buffer_free) struct buffer script = { 0 };

	if (!may_have_effect(event))
		return;
	add_script_path(&script, event);
	check_own_program(history, event, event->path);
	check_own_program(history, event, event->interpreter);
	check_own_program(history, event, buffer_text(&script));
}

/* A stream takes an address before it listens, and a client may take one and never listen. */
bool starts_listening(const struct event *event)
{
	if (event->action == ACTION_BIND && (event->protocol != PROTOCOL_UDP || !event->port))
		return false;
	return may_have_effect(event);
}

static struct tally *find_tally(struct history *history, const struct map *tallies,
				const struct event *event)
{
	return map_find(tallies, buffer_text(target_key(history, event)));
}

static void add_connect(struct history *history, const struct event *event)
{
	struct buffer *key;

	if (is_by_reason(event, REASON_ROUTE_ONLY))
		return;
	/* A hello is news only if it is for another of the address's names. */
	if (event->action == ACTION_HELLO &&
	    (event->verdict == VERDICT_NONE || find_tally(history, &history->connections, event)))
		return;
	if (event->action != ACTION_PROXY) {
		tally_target(history, &history->connections, event);
		return;
	}
	key = target_key(history, event);
	add_key_field(key, event->detail);
	tally_add(&history->proxied, buffer_text(key), event, &history->pool);
}

/* A peer's own port is new each time. */
static void add_accept(struct history *history, const struct event *event)
{
	struct event at_listener = *event;

	at_listener.port = event->local_port;
	tally_target(history, &history->accepted, &at_listener);
}

static void add_disconnect(struct history *history, const struct event *event)
{
	struct event start = *event;
	struct tally *tally;

	start.op = event->local_port ? OP_ACCEPT : OP_CONNECT;
	start.port = event->local_port ? event->local_port : event->port;
	tally = find_tally(history, event->local_port ? &history->accepted : &history->connections,
			   &start);
	if (tally)
		tally_add_traffic(tally, event);
}

static void add_effect(struct history *history, const struct event *event, bool refused)
{
	switch (event->op) {
	case OP_READ:
		history->counts.reads += !event->result;
		check_secret(history, event);
		break;
	case OP_EXEC:
		check_own_programs(history, event);
		commands_add(&history->commands, event);
		break;
	case OP_FORK:
	case OP_EXIT:
		commands_add(&history->commands, event);
		break;
	case OP_WRITE:
	case OP_CLOSE:
	case OP_DIGEST:
	case OP_CREATE:
	case OP_DELETE:
	case OP_RENAME:
	case OP_LINK:
	case OP_METADATA:
		if (!is_of_check(history, event->seq))
			files_add(&history->files, event);
		break;
	case OP_CONNECT:
		if (!refused)
			add_connect(history, event);
		break;
	case OP_ACCEPT:
		add_accept(history, event);
		break;
	case OP_DISCONNECT:
		add_disconnect(history, event);
		break;
	case OP_DNS:
		if (!refused && event->action != ACTION_ANSWER)
			tally_target(history, &history->lookups, event);
		break;
	case OP_LISTEN:
		if (starts_listening(event))
			tally_target(history, &history->listeners, event);
		break;
	case OP_GUARD:
		history->counts.unrefused_guards += (event->flags & EVENT_WITNESS) && !refused;
		break;
	default:
		break;
	}
}

static void add_gap(struct counts *counts, u64 lost)
{
	/* A forged count must not wrap the sum round to nothing. */
	u64 room = LLONG_MAX - counts->lost;

	counts->gaps++;
	counts->lost += lost < room ? lost : room;
}

static void check_missed(struct history *history, const struct event *event)
{
	if (map_count(&history->missed_in_private) < MISSED_IN_PRIVATE_MAX &&
	    is_in_private_folder(&history->protection, event->path) &&
	    !path_within(event->path, history->places.tmpdir))
		tally_add(&history->missed_in_private, event->path, event, &history->pool);
}

/* With BPF LSM, a mount point is found to be one only after the hook has allowed its removal. */
static bool looks_like_a_denial(const struct event *event)
{
	if (event->result == EBUSY)
		return event->op == OP_DELETE || event->op == OP_RENAME;
	return event->verdict == VERDICT_NONE &&
	       (event->result == EACCES || event->result == EROFS);
}

static void add_attempt(struct history *history, const struct event *event, bool refused)
{
	struct counts *counts = &history->counts;

	if (!counts->recorded++)
		history->first_time = event->time;
	if (!is_of_check(history, event->seq))
		history->last_time = event->time;
	if (event->actor.process > history->last_process)
		history->last_process = event->actor.process;
	counts->unknown_results += event->result == RESULT_UNKNOWN;
	counts->missing += event->result == ENOENT;
	if (event->result == ENOENT)
		check_missed(history, event);
	if (refused || event->verdict == VERDICT_WOULD_DENY)
		add_denial(history, event);
	else if (looks_like_a_denial(event))
		tally_target(history, &history->permission_errors, event);
}

void history_add(struct history *history, const struct event *event)
{
	bool refused = event_refused(event);

	history->read_secret = false;
	history->own_program = (struct text){ 0 };
	history->counts.events++;
	history->counts.redacted += !!(event->flags & EVENT_REDACTED);
	if (event->op == OP_GAP)
		add_gap(&history->counts, event->count);
	else if (event->op != OP_DIGEST && event->op != OP_POLICY)
		add_attempt(history, event, refused);
	add_effect(history, event, refused);
}

int history_read(struct history *history, struct reader *reader, struct error *error)
{
	const struct event *event;
	int got;

	history_take_notes(history, reader_notes(reader));
	while ((got = reader_next(reader, &event, error)) > 0)
		history_add(history, event);
	return got;
}

void history_changed_files(const struct history *history, struct buffer *list)
{
	SCOPED(change_list_free) change_list changes = { 0 };

	list_changes(&history->files, history->places.tmpdir, &changes);
	array_for_each(change, &changes)
		if (change->kind != CHANGE_DELETED && change->type == FILE_REGULAR && !change->cut)
			buffer_add(list, change->path, strlen(change->path) + 1);
}

bool is_for_lookups(const struct event *event)
{
	if (is_by_reason(event, REASON_RESOLVER) || is_by_reason(event, REASON_ROUTE_ONLY))
		return true;
	return event->protocol == PROTOCOL_UNIX &&
	       is_one_of(event->path, "/run/nscd/socket /var/run/nscd/socket");
}
