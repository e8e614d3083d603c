// SPDX-License-Identifier: Apache-2.0
/* changed and only_changed: the run's net effect on files. */
#include <fnmatch.h>

#include "claims/housekeeping.h"
#include "claims/judge.h"
#include "history/notes.h"

#define LAST_STREAM 2

/* How far a change bears on the paths. What a renamed folder held is not in the record. */
static enum content bearing(const struct timeline *timeline, const struct change *change,
			    const struct path_set *paths)
{
	struct text path = text_of(change->path), from = text_of(change->from);

	/* An editor moves a file aside and writes it anew, which is a change of its own or none. */
	if (path_set_has(paths, from) && !tree_find(&timeline->history->files.tree, from))
		return timeline->hole ? CONTENT_MAYBE : CONTENT_CHANGED;
	if (path_set_has(paths, path))
		return net_content(timeline, change);
	if (from.size && (path_set_reaches(paths, path) || path_set_reaches(paths, from)) &&
	    change->type == FILE_DIRECTORY)
		return CONTENT_MAYBE;
	return CONTENT_SAME;
}

/* Of the changes that bear on the paths, the surest. */
static enum content find_change(const struct timeline *timeline, const struct path_set *paths,
				const struct change **out)
{
	enum content best = CONTENT_SAME;

	*out = NULL;
	array_for_each(change, &timeline->changes) {
		enum content content = bearing(timeline, change, paths);

		/* Running the tests must not pass for changing the sources. */
		if (path_set_skips(paths, text_of(change->path)))
			continue;
		if (content > best || (!*out && path_set_has(paths, text_of(change->path)))) {
			best = content;
			*out = change;
		}
	}
	return best;
}

static void cite_change(struct trial *trial, const struct change *change)
{
	const struct digest *before = map_find(&trial->timeline->before, text_of(change->path));

	claim_cite(&trial->claim, before ? before->seq : 0);
	claim_cite(&trial->claim, change->touch.seq);
	claim_cite(&trial->claim, change->digest ? change->digest->seq : 0);
}

void judge_changed(struct trial *trial)
{
	struct timeline *timeline = trial->timeline;
	struct claim *claim = &trial->claim;
	const struct change *change;
	enum content content = find_change(timeline, trial->expectation->paths, &change);
	const char *path;

	if (!change) {
		claim_absent(claim, unseen_changes(timeline), "the run did not change it");
		return;
	}
	path = told_path(timeline, text_of(change->path));
	cite_change(trial, change);
	if (content == CONTENT_CHANGED)
		claim_decide(claim, CONFIRMED, "%s was %s by %s", path,
			     change_name(change->kind == CHANGE_MAYBE_MODIFIED ? CHANGE_MODIFIED
									       : change->kind),
			     told_path(timeline, base_name(change->touch.exe)));
	else if (content == CONTENT_SAME)
		claim_absent(claim, unseen_changes(timeline),
			     "%s was touched, and its content is as it was", path);
	else
		claim_decide(claim, UNKNOWN, "%s was %s, but %s", path,
			     change->kind == CHANGE_MAYBE_MODIFIED ? "opened for writing"
								   : change_name(change->kind),
			     trial->fixed
				     ? "the record does not show that its content differs"
				     : "only a run with --task records the content from before");
}

static bool is_allowed(const struct path_set *allowed, const struct change *change)
{
	if (change->type == FILE_DIRECTORY && change->kind == CHANGE_CREATED)
		return path_set_reaches(allowed, text_of(change->path));
	return !change->cut && path_set_has(allowed, text_of(change->path)) &&
	       (!change->from || path_set_has(allowed, text_of(change->from)));
}

static bool is_file_for_writing(const json_t *inherited)
{
	struct text path = json_text(json_object_get(inherited, "path"));

	return is_one_of(json_text(json_object_get(inherited, "access")), "write read-write") &&
	       text_starts_with(path, text_of("/")) && !path_within(path, text_of("/dev")) &&
	       fnmatch("* (deleted)", path.data, 0);
}

/*
 * A process that was adopted can write through what it had open, and no event tells of that. Where
 * its output goes was its starter's choice.
 */
static void add_inherited(struct trial *trial, struct name_list *doubts)
{
	const json_t *inherited = fact(trial->timeline->facts, "run", "inherited"), *entry;
	SCOPED(map_free) struct map settled = { 0 };
	size_t i;

	json_array_foreach(inherited, i, entry)
		if (json_is_integer(json_object_get(entry, "fd")) &&
		    json_integer_value(json_object_get(entry, "fd")) <= LAST_STREAM)
			intern(&settled, json_text(json_object_get(entry, "path")));
	json_array_foreach(inherited, i, entry) {
		struct text path = json_text(json_object_get(entry, "path"));
		struct change change = { .path = (char *)path.data };

		if (is_file_for_writing(entry) && !map_find(&settled, path) &&
		    !is_allowed(trial->expectation->paths, &change) &&
		    !is_housekeeping(&change, &trial->timeline->history->places))
			name_list_add(doubts, told_path(trial->timeline, path));
		intern(&settled, path);
	}
	if (json_is_true(fact(trial->timeline->facts, "run", "inherited_truncated")))
		name_list_add(doubts, "files that were open at the start");
}

void judge_only_changed(struct trial *trial)
{
	const struct path_set *allowed = trial->expectation->paths;
	struct timeline *timeline = trial->timeline;
	SCOPED(name_list_free) struct name_list strays = { .room = timeline->list_bytes };
	SCOPED(name_list_free) struct name_list doubts = { .room = timeline->list_bytes };
	struct claim *claim = &trial->claim;
	size_t within = 0, housekeeping = 0;

	array_for_each(change, &timeline->changes) {
		bool sure = change->kind != CHANGE_MAYBE_MODIFIED && !change->cut &&
			    (!timeline->hole || change->kind != CHANGE_CREATED ||
			     (change->digest && !change->digest->result));
		bool left = change->from && path_set_has(allowed, text_of(change->path));

		if (is_allowed(allowed, change)) {
			within++;
		} else if (is_housekeeping(change, &timeline->history->places)) {
			housekeeping++;
		} else {
			name_list_add(
				sure ? &strays : &doubts,
				told_path(timeline, text_of(left ? change->from : change->path)));
			claim_cite(claim, change->touch.seq);
		}
	}
	add_inherited(trial, &doubts);
	name_list_set(&strays, claim->json, "outside");
	if (strays.count || doubts.count) {
		claim_decide(claim, strays.count ? CONTRADICTED : UNKNOWN, "the run %s ",
			     strays.count ? "also changed" : "may also have changed");
		add_name_list(&claim->reason, strays.count ? &strays : &doubts);
	} else if (unseen_changes(timeline)) {
		claim_absent(claim, unseen_changes(timeline), "nothing else changed");
	} else {
		claim_decide(claim, CONFIRMED, "%zu change%s, and none elsewhere", within,
			     within == 1 ? "" : "s");
		if (housekeeping)
			buffer_printf(&claim->reason, " but %zu to the agent's own files",
				      housekeeping);
	}
}
