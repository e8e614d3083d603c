// SPDX-License-Identifier: Apache-2.0
/* Edits are matched to the events that put them in place. What is left over is unclaimed. */
#include "base/clock.h"
#include "claims/housekeeping.h"
#include "claims/match.h"

/* One change to a path, however many events it took: an open with its close, or a rename. */
struct landing {
	const struct mutation *mutation;
	bool removes;
	bool certain;
	bool open;    /* more events of the same change may follow */
	bool claimed; /* by an edit, or by the command that made it */
};

typedef ARRAY(struct landing) landing_list;

void landings_free(struct map *landings)
{
	landing_list *list;

	map_for_each(list, landings)
		array_free(list);
	map_free(landings);
}

static void add_landing(struct matching *matching, struct text path,
			const struct mutation *mutation, bool removes)
{
	landing_list *list = map_get(&matching->landings, path, sizeof(*list));
	struct landing *last = list->count ? &list->items[list->count - 1] : NULL;
	enum op op = mutation->op;
	bool continues = op == OP_WRITE ? last && last->open : op == OP_CLOSE || op == OP_METADATA;

	if (last && continues && (op == OP_CLOSE || last->mutation->command == mutation->command)) {
		last->certain |= mutation->certain;
		last->open &= op != OP_CLOSE;
		return;
	}
	array_push(list, (struct landing){ mutation, removes, mutation->certain,
					   op == OP_CREATE || op == OP_WRITE,
					   matching->commands[mutation->command].under });
}

static struct text path_of(struct timeline *timeline, const struct call *call)
{
	struct text folder =
		absolute_path(timeline, timeline->history->places.workspace, call->folder);

	return absolute_path(timeline, folder, call->text);
}

static bool is_edit(const struct call *call)
{
	return call->kind == CALL_CREATE || call->kind == CALL_EDIT || call->kind == CALL_DELETE;
}

static struct landing *find_landing(const struct matching *matching, const struct call *call,
				    struct text path, u64 slack, bool certain)
{
	landing_list *list = map_find(&matching->landings, path);

	if (!list)
		return NULL;
	array_for_each(landing, list)
		if (!landing->claimed && landing->certain == certain &&
		    !landing->mutation->folder && landing->mutation->op != OP_METADATA &&
		    landing->removes == (call->kind == CALL_DELETE) &&
		    is_in_time(call, landing->mutation->time, slack))
			return landing;
	return NULL;
}

void pair_edits(struct matching *matching)
{
	static const u64 slacks[] = { TIGHT_SLACK, LOOSE_SLACK };
	struct timeline *timeline = matching->timeline;

	array_for_each(mutation, &timeline->mutations) {
		if (mutation->op != OP_LINK)
			add_landing(matching, mutation->path, mutation,
				    mutation->op == OP_DELETE || mutation->op == OP_RENAME);
		if (mutation->to.size)
			add_landing(matching, mutation->to, mutation, false);
	}
	for (size_t pass = 0; pass < COUNT_OF(slacks); pass++) {
		for (size_t i = 0; i < matching->transcript->calls.count; i++) {
			const struct call *call = &matching->transcript->calls.items[i];
			struct landing *landing;

			if (!is_edit(call) || matching->pairings[i].landing)
				continue;
			landing = find_landing(matching, call, path_of(timeline, call),
					       slacks[pass], true);
			if (!landing)
				continue;
			landing->claimed = true;
			matching->pairings[i].landing = landing->mutation;
		}
	}
}

/* The digest from the end speaks of this edit only if nothing touched the file afterwards. */
static void compare_content(const struct matching *matching, const struct call *call,
			    const struct mutation *mutation, struct text path, struct claim *claim)
{
	const landing_list *list = map_find(&matching->landings, path);
	const struct digest *digest = digest_at_end(matching->timeline, path);

	if (!call->sha256.size || !digest || digest->result || matching->timeline->hole ||
	    list->items[list->count - 1].mutation != mutation)
		return;
	claim_cite(claim, digest->seq);
	if (!memcmp(digest->sha256, call->sha256.data, SHA256_BYTES)) {
		buffer_add_string(&claim->reason, ", and holds what the transcript says");
		return;
	}
	/* An agent may keep the line ends and the encoding of a file that it overwrites. */
	claim->result = call->kind == CALL_CREATE ? CONTRADICTED : UNKNOWN;
	buffer_add_string(&claim->reason, ", but does not hold what the transcript says");
}

static void explain_absence(struct matching *matching, size_t position, struct text path,
			    struct claim *claim)
{
	const struct call *call = &matching->transcript->calls.items[position];
	const char *hole = call_hole(matching, position);
	struct call timeless = { .kind = call->kind };
	AUTO_FREE char *real = realpath(path.data, NULL);
	const struct landing *near;

	if ((near = find_landing(matching, call, path, LOOSE_SLACK, false)))
		claim_decide(claim, UNKNOWN, "it was opened for writing, and nothing shows more");
	else if ((near = find_landing(matching, &timeless, path, 0, true)))
		claim_decide(claim, UNKNOWN, "that was done, but not at that time");
	else if (real && (near = find_landing(matching, call, text_of(real), LOOSE_SLACK, true)))
		claim_decide(claim, UNKNOWN, "%s was written, to which that name leads now",
			     told_path(matching->timeline, text_of(real)));
	else
		claim_absent(claim, hole ? hole : unseen_changes(matching->timeline),
			     map_find(&matching->landings, path)
				     ? "all that was done to it is the work of other calls"
				     : "the run did not touch it");
	claim_cite(claim, near ? near->mutation->seq : 0);
}

void judge_edit(struct matching *matching, size_t position, struct claim *claim)
{
	const struct call *call = &matching->transcript->calls.items[position];
	const struct mutation *mutation = matching->pairings[position].landing;
	struct text path = path_of(matching->timeline, call);

	json_set_text(claim->json, "path", path);
	if (!mutation) {
		explain_absence(matching, position, path, claim);
		return;
	}
	claim_cite(claim, mutation->seq);
	claim_decide(claim, CONFIRMED, "it was %s",
		     call->kind == CALL_DELETE	 ? "removed"
		     : mutation->op == OP_RENAME ? "put in place by a rename"
						 : "written");
	compare_content(matching, call, mutation, path, claim);
}

/* The last change to the path that no call explains. Sets `*claimed` if a call explains any. */
static const struct mutation *last_unclaimed(const struct matching *matching, struct text path,
					     bool *claimed)
{
	const landing_list *list = map_find(&matching->landings, path);
	const struct mutation *found = NULL;

	if (!list)
		return NULL;
	array_for_each(landing, list) {
		*claimed |= landing->claimed;
		if (!landing->claimed)
			found = landing->mutation;
	}
	return found;
}

/* The event that took a name away, unless a call explains it. */
static const struct mutation *unclaimed_removal(const struct matching *matching, struct text path)
{
	const landing_list *list = map_find(&matching->landings, path);

	for (size_t i = 0; list && i < list->count; i++)
		if (list->items[i].removes && !list->items[i].claimed)
			return list->items[i].mutation;
	return NULL;
}

static int compare_seq(const void *seq, const void *mutation)
{
	u64 a = *(const u64 *)seq, b = ((const struct mutation *)mutation)->seq;

	return (a > b) - (a < b);
}

/* Returns the seq of an event behind the change that no call explains, or 0. */
static u64 unexplained(const struct matching *matching, const struct change *change)
{
	const struct timeline *timeline = matching->timeline;
	bool claimed = false;
	const struct mutation *found = last_unclaimed(matching, text_of(change->path), &claimed);

	if (!found && claimed && change->from)
		found = unclaimed_removal(matching, text_of(change->from));
	if (found || claimed)
		return found ? found->seq : 0;
	/* It was changed under another name, or has moved with its folder since. */
	if (timeline->mutations.count)
		found = bsearch(&change->touch.seq, timeline->mutations.items,
				timeline->mutations.count, sizeof(*found), compare_seq);
	return found && matching->commands[found->command].under ? 0 : change->touch.seq;
}

/* A folder that was made for a file is told of by that file. Each is listed just before its own. */
static bool is_mere_folder(const change_list *changes, const struct change *change)
{
	return change->type == FILE_DIRECTORY && change->kind == CHANGE_CREATED &&
	       change + 1 < changes->items + changes->count &&
	       path_within(text_of(change[1].path), text_of(change->path));
}

void list_unclaimed_changes(struct matching *matching, json_t *report)
{
	const struct timeline *timeline = matching->timeline;
	json_t *list = json_array();
	json_int_t housekeeping = 0;

	array_for_each(change, &timeline->changes) {
		u64 seq = unexplained(matching, change);
		json_t *entry;

		if (!seq || is_mere_folder(&timeline->changes, change))
			continue;
		if (is_housekeeping(change, &timeline->history->places)) {
			housekeeping++;
			continue;
		}
		entry = json_pack("{sn ss sI}", "path", "change", change_name(change->kind), "seq",
				  (json_int_t)seq);
		json_set_text(entry, "path", text_of(change->path));
		if (change->from)
			json_set_text(entry, "from", text_of(change->from));
		json_set_text(entry, "last_changed_by", change->touch.exe);
		json_array_append_new(list, entry);
	}
	json_object_set_new(report, "unclaimed", list);
	json_object_set_new(report, "housekeeping", json_integer(housekeeping));
}
