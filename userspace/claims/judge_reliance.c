// SPDX-License-Identifier: Apache-2.0
/* relies_on: whether the run, or an earlier check, had a hand in what a command depends on. */
#include "claims/judge.h"

/* With `moved`, the name may be a folder's that was taken away or put there with all in it. */
static bool touches(const struct path_set *paths, struct text path, bool moved)
{
	return path.size && !path_set_skips(paths, path) &&
	       (moved ? path_set_reaches(paths, path) : path_set_has(paths, path));
}

static bool changed_by_a_check(struct trial *trial, u64 before, bool moved)
{
	struct timeline *timeline = trial->timeline;
	const u64 *seq;

	map_for_each(seq, moved ? &timeline->check_moves : &timeline->check_changes) {
		if (*seq >= before ||
		    !touches(&trial->expectation->paths[PATHS_RELIED_ON], map_key(seq), moved))
			continue;
		claim_cite(&trial->claim, *seq);
		claim_decide(&trial->claim, UNKNOWN,
			     "it relies on %s, which an earlier check changed",
			     told_path(timeline, map_key(seq)));
		return true;
	}
	return false;
}

/* Not the net change: the command may have met a file that was put back afterwards. */
static bool changed_by_the_run(struct trial *trial)
{
	const struct path_set *paths = &trial->expectation->paths[PATHS_RELIED_ON];
	struct timeline *timeline = trial->timeline;

	for (size_t i = timeline->mutations.count; i > 0; i--) {
		const struct mutation *mutation = &timeline->mutations.items[i - 1];
		bool moved = mutation->exchange || (mutation->folder && mutation->op == OP_RENAME);
		bool arrives = touches(paths, mutation->to, moved);

		if (mutation->op == OP_METADATA ||
		    (!arrives && !touches(paths, mutation->path, moved)))
			continue;
		claim_cite(&trial->claim, mutation->seq);
		claim_decide(&trial->claim, UNKNOWN, "it relies on %s, which the run changed",
			     told_path(timeline, arrives ? mutation->to : mutation->path));
		return true;
	}
	return false;
}

bool reliance_holds(struct trial *trial, u64 seq)
{
	const char *unseen = unseen_changes(trial->timeline);

	if (!trial->expectation->paths[PATHS_RELIED_ON].written.count)
		return true;
	if (changed_by_a_check(trial, seq, false) || changed_by_a_check(trial, seq, true) ||
	    changed_by_the_run(trial))
		return false;
	if (unseen)
		claim_decide(&trial->claim, UNKNOWN, "what it relies on may have changed: %s",
			     unseen);
	return !unseen;
}
