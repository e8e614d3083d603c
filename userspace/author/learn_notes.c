// SPDX-License-Identifier: Apache-2.0
/* The comments that end a learnt policy: what it still refuses, and what it may lack. */
#include "author/learner.h"
#include "policy/match.h"
#include "policy/reason.h"

#define NOTES_MAX 8 /* of each kind */

static void note_attempt(const struct learner *learner, struct map *lines,
			 const struct event *event, const char *why)
{
	const struct places places = places_of(&learner->recording->context);
	SCOPED(buffer_free) struct buffer line = { 0 };

	buffer_add_string(&line, "  ");
	add_attempt_words(&line, event, &places);
	buffer_printf(&line, ": %s", why);
	intern(lines, buffer_text(&line));
}

static void add_notes(struct draft *draft, const char *title, const struct map *lines)
{
	const void *line;
	size_t count = 0;

	if (map_count(lines))
		array_push(&draft->notes, copy_string(title));
	map_for_each(line, lines)
		if (count++ < NOTES_MAX)
			array_push(&draft->notes, copy_string(map_key(line).data));
	if (count > NOTES_MAX)
		array_push(&draft->notes, format_string("  and %zu more", count - NOTES_MAX));
}

static void explain_the_rest(struct learner *learner)
{
	SCOPED(map_free) struct map refused = { 0 };
	SCOPED(map_free) struct map secrets = { 0 };
	const struct attempt *attempt;

	map_for_each(attempt, &learner->recording->attempts) {
		const struct event *event = &attempt->tally.first;
		u32 rank = replay_attempt(&learner->book, attempt).rank;
		const char *rule = policy_rule_origin(learner->book.policy, rank_rule(rank));
		AUTO_FREE char *by_rule = NULL;
		const char *why;

		if (rank_allows(rank) && event->op == OP_READ && is_secret_path(event->path))
			note_attempt(learner, &secrets, event, rule);
		if (rank_allows(rank))
			continue;
		by_rule = format_string("%s forbids it", rule);
		why = learner_objection(learner, attempt);
		why = why ? why : reason_meaning(text_of(rule));
		note_attempt(learner, &refused, event, why ? why : by_rule);
	}
	add_notes(learner->draft, "The run also did these, which this policy refuses:", &refused);
	add_notes(learner->draft, "It read credential files that a preset allows:", &secrets);
}

static void note_limits(const struct recording *recording, struct draft *draft)
{
	const struct attempt *attempt;

	if (!recording->whole)
		array_push(&draft->notes,
			   copy_string("The record is incomplete, so rules may be missing."));
	map_for_each(attempt, &recording->attempts) {
		if (attempt->tally.first.verdict != VERDICT_DENY)
			continue;
		array_push(
			&draft->notes,
			copy_string("The run was refused some of this, and may need more once it "
				    "gets further. Learn from run --observe."));
		break;
	}
}

void learn_notes(struct learner *learner)
{
	explain_the_rest(learner);
	note_limits(learner->recording, learner->draft);
}
