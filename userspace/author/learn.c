// SPDX-License-Identifier: Apache-2.0
/*
 * Each step adds to the draft, loads it as `run` would, and replays the run to see what is still
 * refused. So the notes at the end are true of the very text that is printed.
 */
#include "author/learn.h"

#include <fnmatch.h>

#include "author/grants.h"
#include "author/learner.h"
#include "policy/match.h"
#include "policy/rule.h"

static int learn_paths(struct learner *learner, enum access access, enum draft_list list)
{
	SCOPED(grants_free)
	struct grants grants = { learner->recording, &learner->hazards, access, { 0 } };
	const struct attempt *attempt;

	map_for_each(attempt, &learner->recording->attempts) {
		const struct event *event = &attempt->tally.first;
		const struct text names[] = { event->path, second_name(event) };

		if (access_of(event) != access || !learner_wants(learner, attempt))
			continue;
		for (size_t i = 0; i < COUNT_OF(names); i++)
			if (text_starts_with(names[i], text_of("/")) &&
			    !match_path(&learner->book.table, names[i]).ranks[access])
				grants_want(&grants, event, names[i].data);
	}
	if (!map_count(&grants.wanted))
		return 0;
	learner->inexact |= grants_propose(&grants, learner->draft, list);
	return learner_reload(learner);
}

static bool keeps_variable(const struct policy *policy, const char *name)
{
	array_for_each(pattern, &policy->settings.keep_env)
		if (!fnmatch(*pattern, name, 0))
			return true;
	return false;
}

/* The log does not show which variables were read, nor a mount that was allowed. */
static void learn_settings(struct learner *learner)
{
	const struct recording *recording = learner->recording;
	const struct attempt *attempt;

	array_for_each(name, &recording->keep_env)
		if (!keeps_variable(learner->book.policy, *name))
			draft_add(learner->draft, DRAFT_ENV, *name, NULL);
	learner->draft->nested_sandboxes = recording->nested_sandboxes;
	map_for_each(attempt, &recording->attempts)
		if (RANK_RULE(replay_attempt(&learner->book, attempt).rank) ==
		    REASON_NESTED_SANDBOX)
			learner->draft->nested_sandboxes = true;
	learner->inexact |= learner->draft->nested_sandboxes;
}

/* A run chooses its own names, and may have chosen one whose glob or link reaches a hazard. */
static int close_hazards(struct learner *learner)
{
	const struct policy *policy = learner->book.policy;

	array_for_each(hazard, &learner->hazards.list) {
		u32 rank = match_path(&learner->book.table, text_of(hazard->example))
				   .ranks[hazard->access];
		AUTO_FREE char *path = NULL;

		if (!rank_allows(rank) || policy->rules.items[RANK_RULE(rank) - FIRST_RULE].preset)
			continue;
		path = spell_path(hazard->example, &learner->recording->context);
		draft_add(learner->draft,
			  hazard->access == ACCESS_WRITE ? DRAFT_READ_ONLY : DRAFT_DENY, path,
			  hazard->what);
		learner->inexact = true;
	}
	return learner_reload(learner);
}

int learn_policy(const struct recording *recording, struct draft *out, struct error *error)
{
	/* The stronger rights come first, since they include reading. */
	static const struct {
		enum access access;
		enum draft_list list;
	} steps[] = { { ACCESS_WRITE, DRAFT_WRITE },
		      { ACCESS_EXEC, DRAFT_EXEC },
		      { ACCESS_READ, DRAFT_READ },
		      { ACCESS_CONNECT, DRAFT_CONNECT } };
	SCOPED(learner_free)
	struct learner learner = { .recording = recording, .draft = out, .error = error };
	int err;

	array_push(&out->heading,
		   format_string("Learnt from run %s: %s", recording->id, recording->command));
	array_push(&out->heading,
		   copy_string("It allows what that run did, wanted or not. Read it before use."));
	learner_find_hazards(&learner);
	err = learn_presets(&learner);
	for (size_t i = 0; i < COUNT_OF(steps) && !err; i++)
		err = learn_paths(&learner, steps[i].access, steps[i].list);
	if (!err)
		err = learn_network(&learner);
	if (err)
		return err;
	learn_settings(&learner);
	err = close_hazards(&learner);
	if (!err && learner.inexact && recording->landlock) {
		out->report = "Landlock cannot do all of this; policy show tells what";
		err = learner_reload(&learner);
	}
	if (err)
		return err;
	learn_notes(&learner);
	return 0;
}
