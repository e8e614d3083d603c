// SPDX-License-Identifier: Apache-2.0
#include "claims/timeline.h"

#include "base/clock.h"
#include "claims/claim.h"
#include "claims/origin.h"
#include "claims/shell.h"
#include "history/notes.h"
#include "history/verdict.h"
#include "policy/reason.h"

#define TOLD_COMMAND_BYTES 120

struct process {
	u32 command;
	u64 end;
};

u64 time_of(const json_t *value)
{
	u64 time;

	/* Far enough from the end of the range that adding a little cannot wrap. */
	return json_is_string(value) && parse_date(json_string_value(value), &time) &&
			       time <= INT64_MAX
		       ? time
		       : 0;
}

void timeline_start(struct timeline *timeline, const json_t *notes)
{
	*timeline = (struct timeline){ .history = history_new(),
				       .facts = merge_notes(notes),
				       .first_gap = NEVER,
				       .list_bytes = SIZE_MAX };
	history_take_notes(timeline->history, notes);
}

void timeline_free(struct timeline *timeline)
{
	struct map *maps[] = { &timeline->reads,       &timeline->reads_by_command,
			       &timeline->before,      &timeline->unclosed,
			       &timeline->processes,   &timeline->made_names,
			       &timeline->pool,	       &timeline->check_changes,
			       &timeline->check_makes, &timeline->check_moves };

	for (size_t i = 0; i < COUNT_OF(maps); i++)
		map_free(maps[i]);
	change_list_free(&timeline->changes);
	tallies_free(&timeline->connections);
	array_free(&timeline->launches);
	array_free(&timeline->mutations);
	array_free(&timeline->reuses);
	buffer_free(&timeline->key);
	json_decref(timeline->facts);
	history_free(timeline->history);
}

/* Unlike the history's, these outlast the process: its files are closed after its exit. */
static struct process *process_at(struct timeline *timeline, u32 id)
{
	return map_get(&timeline->processes, (struct text){ (char *)&id, sizeof(id) },
		       sizeof(struct process));
}

u64 command_end(const struct timeline *timeline, u32 number)
{
	const struct execution *command = command_at(timeline, number);
	const struct process *process =
		map_find(&timeline->processes,
			 (struct text){ (const char *)&command->process, sizeof(u32) });

	return command->ended && process ? process->end : NEVER;
}

bool command_under(const struct timeline *timeline, u32 number, u32 top)
{
	while (number > top)
		number = command_at(timeline, number)->caller;
	return number == top;
}

struct text absolute_path(struct timeline *timeline, struct text folder, struct text path)
{
	struct text parts[] = { text_starts_with(path, text_of("/")) ? text_of("") : folder, path };
	struct buffer *key = &timeline->key;
	struct text name;

	buffer_clear(key);
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		while (path_next_name(&parts[i], &name)) {
			if (text_equal(name, text_of(".."))) {
				key->size -= key->size ? base_name(buffer_text(key)).size + 1 : 0;
			} else if (!text_equal(name, text_of("."))) {
				buffer_add_byte(key, '/');
				buffer_add_text(key, name);
			}
		}
	}
	return intern(&timeline->pool, key->size ? buffer_text(key) : text_of("/"));
}

static void add_launch(struct timeline *timeline, const struct event *event)
{
	u32 number = (u32)timeline->launches.count + 1;
	bool written;

	if (!is_of_check(timeline->history, event->seq))
		timeline->agent_commands = number;
	else if (!command_at(timeline, number)->caller)
		timeline->check = event->seq;
	written = (event->flags & EVENT_PRIVATE) ||
		  supplied_to(timeline, timeline->check, event->seq, event->path) ||
		  supplied_to(timeline, timeline->check, event->seq, event->interpreter);
	array_push(&timeline->launches,
		   (struct launch){
			   .time = event->time,
			   .check = timeline->check,
			   .typed = intern(&timeline->pool, event->typed),
			   .written = written,
			   .name_made = map_find(&timeline->made_names, base_name(event->typed)),
			   .links_moved = timeline->links_moved,
		   });
	process_at(timeline, event->actor.process)->command = number;
}

static struct text read_key(struct timeline *timeline, u32 number, struct text path)
{
	buffer_clear(&timeline->key);
	buffer_add(&timeline->key, &number, sizeof(number));
	buffer_add_text(&timeline->key, path);
	return buffer_text(&timeline->key);
}

bool check_has_read(struct timeline *timeline, u32 number, struct text path)
{
	return map_find(&timeline->reads_by_command, read_key(timeline, number, path));
}

static void add_read(struct timeline *timeline, const struct event *event)
{
	u32 command = process_at(timeline, event->actor.process)->command;
	bool reused = supplied_to(timeline, timeline->check, event->seq, event->path);
	bool by_check = is_of_check(timeline->history, event->seq);
	u64 *seq = by_check ? NULL : map_get(&timeline->reads, event->path, sizeof(*seq));

	if (seq && !*seq)
		*seq = event->seq;
	if ((!by_check && !reused) || check_has_read(timeline, command, event->path))
		return;
	intern(&timeline->reads_by_command, read_key(timeline, command, event->path));
	if (reused)
		array_push(&timeline->reuses,
			   (struct reuse){
				   event->seq, event->time,
				   intern(&timeline->pool, original_path(timeline, event->path)),
				   command });
}

static bool is_certain(const struct event *event)
{
	if (event->result || event->flags & (EVENT_UNVERIFIED | EVENT_PATH_CUT))
		return false;
	if (event->op == OP_WRITE)
		return event->action == ACTION_TRUNCATE || event->flags & EVENT_TRUNCATED;
	return event->op == OP_CLOSE ? event->flags & EVENT_MODIFIED : event->op != OP_METADATA;
}

static void add_mutation(struct timeline *timeline, const struct event *event)
{
	bool two_names = event->op == OP_RENAME || event->op == OP_LINK;

	if (two_names || event->action == ACTION_SYMLINK)
		intern(&timeline->made_names, base_name(two_names ? event->to : event->path));
	if (event->action == ACTION_EXCHANGE)
		intern(&timeline->made_names, base_name(event->path));
	timeline->links_moved |= event->action == ACTION_SYMLINK;
	if (event->flags & (EVENT_PRIVATE | EVENT_SPECIAL))
		return;
	if (event->op == OP_CLOSE || (event->op == OP_WRITE && event->action != ACTION_TRUNCATE))
		*(s64 *)map_get(&timeline->unclosed, event->path, sizeof(s64)) +=
			event->op == OP_WRITE ? 1 : -1;
	array_push(&timeline->mutations,
		   (struct mutation){
			   .seq = event->seq,
			   .time = event->time,
			   .op = event->op,
			   .path = intern(&timeline->pool, event->path),
			   .to = intern(&timeline->pool, two_names ? event->to : text_of("")),
			   .command = process_at(timeline, event->actor.process)->command,
			   .certain = is_certain(event),
			   .folder = event->flags & EVENT_DIRECTORY,
			   .exchange = event->action == ACTION_EXCHANGE,
		   });
}

static void add_first_digest(struct timeline *timeline, const struct event *event)
{
	const struct digest *digest = map_find(&timeline->history->files.digests, event->path);

	if (digest &&
	    event->seq <= (u64)json_integer_value(fact(timeline->facts, "task", "listed")))
		*(struct digest *)map_get(&timeline->before, event->path, sizeof(*digest)) =
			*digest;
}

/* Only a full buffer tells when it was that events went missing. */
static void add_gap(struct timeline *timeline, const struct event *event)
{
	u64 since = text_equal(event->detail, text_of("the buffer was full")) ? event->seq : 0;

	if (since < timeline->first_gap)
		timeline->first_gap = since;
}

static void add_connection(struct timeline *timeline, const struct event *event)
{
	const u32 numbers[] = { event->protocol, event->port, event->action, event->verdict,
				event->flags };
	struct buffer *key = &timeline->key;

	if (is_of_check(timeline->history, event->seq) || event->action == ACTION_PROXY ||
	    text_equal(event->rule, text_of(reason_name(REASON_ROUTE_ONLY))))
		return;
	buffer_clear(key);
	buffer_add(key, numbers, sizeof(numbers));
	buffer_add(key, event->address, sizeof(event->address));
	add_key_field(key, event->path);
	add_key_field(key, event->host);
	tally_add(&timeline->connections, buffer_text(key), event, &timeline->pool);
}

static void add_change(struct timeline *timeline, const struct event *event)
{
	if (is_of_check(timeline->history, event->seq))
		note_check_change(timeline, event);
	else
		add_mutation(timeline, event);
}

void timeline_add(struct timeline *timeline, const struct event *event)
{
	const u32 no_name = EVENT_UNVERIFIED | EVENT_PATH_CUT | EVENT_PRIVATE | EVENT_DIRECTORY;

	history_add(timeline->history, event);
	if (timeline->launches.count < timeline->history->commands.list.count)
		add_launch(timeline, event);
	else if (event->op == OP_FORK)
		process_at(timeline, event->actor.process)->command =
			process_at(timeline, event->actor.parent)->command;
	else if (event->op == OP_EXIT)
		process_at(timeline, event->actor.process)->end = event->seq;
	else if (event->op == OP_GAP)
		add_gap(timeline, event);
	else if (event->op == OP_CONNECT)
		add_connection(timeline, event);
	else if (event->op == OP_DIGEST)
		add_first_digest(timeline, event);
	else if (event->op == OP_READ && !event->result && !(event->flags & no_name))
		add_read(timeline, event);
	else if (event->op == OP_GUARD && event->action == ACTION_MOUNT)
		timeline->links_moved |= may_have_effect(event);
	else if (event->op >= OP_WRITE && event->op <= OP_METADATA && may_have_effect(event))
		add_change(timeline, event);
}

void timeline_finish(struct timeline *timeline)
{
	const struct history *history = timeline->history;
	u64 started = time_of(fact(timeline->facts, "run", "started"));
	u64 ended = time_of(fact(timeline->facts, "run", "ended"));

	add_verdict(timeline->facts, history);
	timeline->hole =
		json_string_value(json_array_get(fact(timeline->facts, "reasons", "evidence"), 0));
	if (timeline->hole && ended && timeline->first_gap == NEVER)
		timeline->first_gap = 0;
	/* A watch notes its start a little before it covers anything. */
	timeline->started = started && !json_is_true(fact(timeline->facts, "run", "adopted"))
				    ? started
				    : history->first_time;
	timeline->ended = ended ? ended : history->last_time;
	list_changes(&history->files, history->places.tmpdir, &timeline->changes);
}

int timeline_read(struct timeline *out, struct reader *reader, struct error *error)
{
	const struct event *event;
	int got;

	timeline_start(out, reader_notes(reader));
	while ((got = reader_next(reader, &event, error)) > 0)
		timeline_add(out, event);
	timeline_finish(out);
	return got;
}

const char *unseen_changes(const struct timeline *timeline)
{
	if (!timeline->hole && timeline->history->files.unnamed)
		return "the paths of some changes could not be recorded";
	return timeline->hole;
}

const struct digest *digest_at_end(const struct timeline *timeline, struct text path)
{
	const struct digest *first = map_find(&timeline->before, path);
	const struct digest *last = map_find(&timeline->history->files.digests, path);

	return first && last && first->seq == last->seq ? NULL : last;
}

enum content net_content(const struct timeline *timeline, const struct change *change)
{
	const struct digest *before = map_find(&timeline->before, text_of(change->path));
	const struct digest *after = digest_at_end(timeline, text_of(change->path));
	bool had_content = before && !before->result;

	if (change->cut)
		return CONTENT_MAYBE;
	if (had_content && after && !after->result)
		return memcmp(before->sha256, after->sha256, SHA256_BYTES) ? CONTENT_CHANGED
									   : CONTENT_SAME;
	if (change->metadata_only && !timeline->hole)
		return CONTENT_SAME;
	if (change->kind == CHANGE_MODIFIED || change->kind == CHANGE_MAYBE_MODIFIED ||
	    change->replaced)
		return CONTENT_MAYBE;
	return timeline->hole ? CONTENT_MAYBE : CONTENT_CHANGED;
}

const char *told_path(struct timeline *timeline, struct text path)
{
	SCOPED(buffer_free) struct buffer told = { 0 };

	add_short_path(&told, path, &timeline->history->places);
	return intern(&timeline->pool, buffer_text(&told)).data;
}

const char *told_command(struct timeline *timeline, u32 number)
{
	SCOPED(buffer_free) struct buffer told = { 0 };
	const struct execution *command = number ? command_at(timeline, number) : NULL;
	struct text typed, arguments, skipped;

	if (!command)
		return "a process that was there at the start";
	/* Not argv[0], which is whatever the caller likes. */
	typed = launch_at(timeline, number)->typed;
	buffer_add_text(&told, base_name(typed.size ? typed : command->path));
	arguments = command->argv;
	if (text_next_item(&arguments, &skipped) && arguments.size)
		buffer_add_byte(&told, ' ');
	shell_join(&told, arguments);
	shorten(&told, TOLD_COMMAND_BYTES);
	return intern(&timeline->pool, buffer_text(&told)).data;
}
