// SPDX-License-Identifier: Apache-2.0
#include "history/footprint.h"

#include <ctype.h>

#include "history/changes.h"
#include "history/notes.h"
#include "history/receipt.h"
#include "history/remarks.h"

struct gathering {
	struct footprint *footprint;
	struct history *history;
	struct map seen_reads;
	struct buffer name;
};

void footprint_free(struct footprint *footprint)
{
	for (int aspect = 0; aspect < ASPECT_END; aspect++)
		map_free(&footprint->sets[aspect]);
}

static void keep_name(struct gathering *gathering, enum aspect aspect, u64 seq)
{
	u64 *first = map_get(&gathering->footprint->sets[aspect], buffer_text(&gathering->name),
			     sizeof(*first));

	*first = *first ? *first : seq;
	buffer_clear(&gathering->name);
}

static void add_stable_path(struct buffer *out, struct text path, const struct places *places)
{
	struct text rest = path, name;

	if (!path_within(path, text_of("/proc")) && !path_within(path, text_of("/sys/fs/cgroup"))) {
		add_safe_path(out, path, places);
		return;
	}
	/* Pids, and a run's cgroup, which is named after its id. */
	while (path_next_name(&rest, &name)) {
		buffer_add_byte(out, '/');
		add_for_terminal(out, isdigit((u8)name.data[0]) ? text_of("*") : name);
	}
}

static void keep_path(struct gathering *gathering, enum aspect aspect, struct text path, u64 seq)
{
	add_stable_path(&gathering->name, path, &gathering->history->places);
	keep_name(gathering, aspect, seq);
}

static void take_read(struct gathering *gathering, const struct event *event)
{
	const struct places *places = &gathering->history->places;
	struct text path, folder;

	if (map_find(&gathering->seen_reads, event->path))
		return;
	path = intern(&gathering->seen_reads, event->path);
	if (path.data[0] != '/' || path_within(path, places->tmpdir) ||
	    files_written(&gathering->history->files, path))
		return;
	folder = tool_folder(places, path.data);
	keep_path(gathering, ASPECT_READ, folder.size ? folder : path, event->seq);
}

static void keep_target(struct gathering *gathering, enum aspect aspect, const struct event *event)
{
	struct event plain = *event;

	plain.target = 0;
	if (event->op == OP_DNS)
		plain.detail = text_of("");
	if (aspect == ASPECT_DENIED || event->op != OP_CONNECT)
		buffer_printf(&gathering->name, "%s ", op_name(event->op));
	if (event->protocol == PROTOCOL_NONE && event->path.size)
		add_stable_path(&gathering->name, event->path, &gathering->history->places);
	else
		add_event_target(&gathering->name, &plain, &gathering->history->places);
	keep_name(gathering, aspect, event->seq);
}

static void take_event(struct gathering *gathering, const struct event *event)
{
	history_add(gathering->history, event);
	if (gathering->history->read_secret)
		keep_path(gathering, ASPECT_SECRETS, event->path, event->seq);
	if (!may_have_effect(event))
		return;
	if (event->op == OP_READ)
		take_read(gathering, event);
	else if (event->op == OP_EXEC && event->action != ACTION_MAP)
		keep_path(gathering, ASPECT_PROGRAMS, event->path, event->seq);
}

static void take_tallies(struct gathering *gathering, enum aspect aspect, const struct map *tallies)
{
	const struct tally *tally;

	map_for_each(tally, tallies)
		if (aspect == ASPECT_DENIED || tally->first.op == OP_DNS ||
		    !is_for_lookups(&tally->first))
			keep_target(gathering, aspect, &tally->first);
}

static void take_changes(struct gathering *gathering)
{
	const struct places *places = &gathering->history->places;
	SCOPED(change_list_free) change_list changes = { 0 };

	list_changes(&gathering->history->files, places->tmpdir, &changes);
	array_for_each(change, &changes) {
		struct text group = routine_group(places, change->path, change->from);
		bool in_tool = group.size && group.data[0] == '/' && change->path[group.size];

		if (in_tool)
			buffer_add_string(&gathering->name, "files in ");
		else
			buffer_printf(&gathering->name, "%s ", change_word(change));
		keep_path(gathering, ASPECT_CHANGED, in_tool ? group : text_of(change->path),
			  change->cause);
	}
}

int footprint_read(struct footprint *footprint, struct reader *reader, struct error *error)
{
	AUTO(history_free) struct history *history = history_new();
	struct gathering gathering = { .footprint = footprint, .history = history };
	AUTO(json_decref) json_t *receipt = NULL;
	const struct event *event;
	int got;

	history_take_notes(history, reader_notes(reader));
	while ((got = reader_next(reader, &event, error)) > 0)
		take_event(&gathering, event);
	take_tallies(&gathering, ASPECT_HOSTS, &history->lookups);
	take_tallies(&gathering, ASPECT_HOSTS, &history->connections);
	take_tallies(&gathering, ASPECT_HOSTS, &history->proxied);
	take_tallies(&gathering, ASPECT_HOSTS, &history->listeners);
	take_tallies(&gathering, ASPECT_DENIED, &history->denials);
	take_changes(&gathering);
	receipt = receipt_brief(history, reader);
	footprint->complete = json_says(fact(receipt, "verdict", "evidence"), "complete");
	map_free(&gathering.seen_reads);
	buffer_free(&gathering.name);
	return got;
}
