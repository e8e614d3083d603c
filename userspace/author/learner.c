// SPDX-License-Identifier: Apache-2.0
#include "author/learner.h"

#include <errno.h>

#include "base/escape.h"
#include "policy/reason.h"

#define HAZARDS_MAX 1024 /* bounds the searches that a hostile run can cause */
#define FORBIDDEN "the run's own policy forbade it"

void learner_free(struct learner *learner)
{
	hazards_free(&learner->hazards);
	rulebook_free(&learner->book);
}

int learner_reload(struct learner *learner)
{
	return draft_load(learner->draft, &learner->recording->context, &learner->book,
			  learner->error);
}

static const char *hazard_in(const struct learner *learner, const struct event *event)
{
	const struct text names[] = { event->path, second_name(event) };
	const char *what = NULL;

	for (size_t i = 0; i < COUNT_OF(names) && !what; i++)
		if (text_starts_with(names[i], text_of("/")))
			what = hazard_of(&learner->hazards, access_of(event), names[i].data);
	return what;
}

/* Only a wildcard could stand for these bytes, and it would match other names too. */
static bool can_spell(struct text name)
{
	return is_utf8(name) &&
	       (!name.size || (strlen(name.data) == name.size && !strpbrk(name.data, "\r\n")));
}

/* By a deny or a read_only, and not just for want of an allow. */
static bool was_forbidden(const struct event *event)
{
	return event->verdict != VERDICT_ALLOW && event->rule.size && !reason_meaning(event->rule);
}

const char *learner_objection(const struct learner *learner, const struct attempt *attempt)
{
	const struct event *event = &attempt->tally.first;
	const char *hazard = event->op == OP_GUARD ? NULL : hazard_in(learner, event);

	if (hazard)
		return hazard;
	if (was_forbidden(event))
		return FORBIDDEN;
	if (event->verdict == VERDICT_WOULD_DENY &&
	    tally_results(&attempt->tally, EACCES) == attempt->tally.count)
		return "ordinary permissions refused it anyway";
	if (!can_spell(event->path) || !can_spell(second_name(event)))
		return "a policy cannot spell this name";
	return NULL;
}

bool learner_wants(const struct learner *learner, const struct attempt *attempt)
{
	return !RANK_EFFECT(replay_attempt(&learner->book, attempt).rank) &&
	       !learner_objection(learner, attempt);
}

void learner_find_hazards(struct learner *learner)
{
	struct hazards *hazards = &learner->hazards;
	const struct attempt *attempt;

	hazards_find(&learner->recording->context, learner->recording->uid, hazards);
	map_for_each(attempt, &learner->recording->attempts) {
		const struct event *event = &attempt->tally.first;

		if (!text_starts_with(event->path, text_of("/")) ||
		    hazards->list.count > HAZARDS_MAX)
			continue;
		if (is_secret_path(event->path))
			hazards_add(hazards, ACCESS_READ, event->path.data, CREDENTIALS);
		else if (was_forbidden(event) && access_of(event) <= ACCESS_WRITE &&
			 !event->to.size)
			hazards_add(hazards, access_of(event), event->path.data, FORBIDDEN);
	}
}
