// SPDX-License-Identifier: Apache-2.0
/* after_last_change: whether the command saw the files as the run left them. */
#include "claims/housekeeping.h"
#include "claims/judge.h"
#include "claims/origin.h"

struct order {
	struct timeline *timeline;
	const struct path_set *paths;
	u32 command;
	u64 start;
	struct map harmless; /* paths whose changes after the start do not count */
	struct map lasting;  /* paths that have a net change */
	struct map met;	     /* changed files that the command read */
	enum result result;
	struct text path;
	u64 seq;
	const char *how;
};

/* Keeps the weightiest objection, and of equals the first. */
static void object(struct order *order, enum result result, struct text path, u64 seq,
		   const char *how)
{
	if (result <= order->result)
		return;
	order->result = result;
	order->path = path;
	order->seq = seq;
	order->how = how;
}

static void weigh_name(struct order *order, const struct mutation *mutation, struct text path)
{
	bool own = command_under(order->timeline, mutation->command, order->command);

	if (mutation->exchange && path_set_reaches(order->paths, path))
		object(order, UNKNOWN, path, mutation->seq, "may have changed after it started");
	if (mutation->folder ? mutation->op != OP_RENAME || !path_set_reaches(order->paths, path)
			     : !path_set_has(order->paths, path))
		return;
	/* A file that is new since the start, and either the command's own or gone again unread. */
	if (mutation->op == OP_CREATE &&
	    (own || (!map_find(&order->lasting, path) && !map_find(&order->met, path))))
		intern(&order->harmless, path);
	if (own && is_by_product(path))
		intern(&order->harmless, path);
	if (map_find(&order->harmless, path) && (own || !map_find(&order->lasting, path)))
		return;
	if (own)
		object(order, UNKNOWN, path, mutation->seq, "was changed by the command itself");
	else if (mutation->certain)
		object(order, CONTRADICTED, path, mutation->seq, "was changed after it started");
	else
		object(order, UNKNOWN, path, mutation->seq, "may have changed after it started");
}

static bool is_accounted_for(const struct order *order, const struct change *change)
{
	return change->touch.seq < order->start || change->type == FILE_DIRECTORY ||
	       map_find(&order->harmless, text_of(change->path));
}

/* What no event names: a write through a hard link, an open descriptor, a change from outside. */
static void weigh_the_unseen(struct order *order)
{
	struct timeline *timeline = order->timeline;
	const struct digest *before;
	const s64 *open;

	array_for_each(change, &timeline->changes)
		if (!is_accounted_for(order, change) &&
		    path_set_has(order->paths, text_of(change->path)))
			object(order, UNKNOWN, text_of(change->path), change->touch.seq,
			       "may have changed after it started, under another name");
	map_for_each(open, &timeline->unclosed)
		if (*open > 0 && path_set_has(order->paths, map_key(open)))
			object(order, UNKNOWN, map_key(open), 0, "was never seen to be closed");
	map_for_each(before, &timeline->before) {
		const struct digest *after = digest_at_end(timeline, map_key(before));

		if (after && memcmp(before->sha256, after->sha256, SHA256_BYTES) != 0 &&
		    path_set_has(order->paths, map_key(before)) &&
		    !run_supplied(timeline, map_key(before)))
			object(order, UNKNOWN, map_key(before), after->seq,
			       "was changed from outside the run, at a time that is not known");
	}
	if (timeline->history->files.unnamed)
		object(order, UNKNOWN, text_of("a file"), 0,
		       "was changed, and its path could not be recorded");
}

static bool has_any(const struct map *paths, const struct path_set *set)
{
	for (const void *entry = map_first(paths); entry; entry = map_next(entry))
		if (path_set_has(set, map_key(entry)))
			return true;
	return false;
}

void judge_order(struct trial *trial, u32 number)
{
	struct timeline *timeline = trial->timeline;
	struct order order = { timeline, &trial->expectation->paths[PATHS_AFTER], number,
			       .start = command_at(timeline, number)->seq };
	struct claim *claim = &trial->claim;
	const struct mutation *last = NULL;

	array_for_each(change, &timeline->changes)
		intern(&order.lasting, text_of(change->path));
	array_for_each(reuse, &timeline->reuses)
		if (command_under(timeline, reuse->command, number))
			intern(&order.met, reuse->path);
	array_for_each(mutation, &timeline->mutations) {
		if (mutation->seq > order.start) {
			if (mutation->op != OP_LINK)
				weigh_name(&order, mutation, mutation->path);
			if (mutation->to.size)
				weigh_name(&order, mutation, mutation->to);
		} else if (path_set_has(order.paths, mutation->path) ||
			   path_set_has(order.paths, mutation->to)) {
			last = mutation;
		}
	}
	weigh_the_unseen(&order);
	/* A misspelt path, or one that leads through a link, would otherwise always pass. */
	if (!last && !has_any(&timeline->before, order.paths) &&
	    !has_any(&timeline->reads, order.paths))
		object(&order, UNKNOWN, text_of("no file there"), 0, "is anywhere in the record");

	claim->result = order.result;
	claim_cite(claim, order.result == CONFIRMED && last ? last->seq : order.seq);
	if (order.result != CONFIRMED)
		buffer_printf(&claim->reason, ", but %s %s", told_path(timeline, order.path),
			      order.how);
	else
		buffer_add_string(&claim->reason, last ? ", and started after the last change"
						       : ", and nothing there had changed");
	map_free(&order.harmless);
	map_free(&order.lasting);
	map_free(&order.met);
}
