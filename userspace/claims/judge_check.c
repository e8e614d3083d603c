// SPDX-License-Identifier: Apache-2.0
/* check: what an independent check found, and whether the run had a hand in the check itself. */
#include "base/clock.h"
#include "claims/judge.h"
#include "claims/origin.h"
#include "claims/own_script.h"
#include "history/notes.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

struct check {
	struct trial *trial;
	struct timeline *timeline;
	const json_t *facts;
	u64 first; /* its events */
	u64 last;
};

static bool is_within(const struct check *check, u64 seq)
{
	return seq >= check->first && seq <= check->last;
}

static bool is_untouched(struct check *check)
{
	struct timeline *timeline = check->timeline;
	struct claim *claim = &check->trial->claim;

	for (u32 number = timeline->agent_commands + 1; number <= timeline->launches.count;
	     number++) {
		struct text path;

		if (!is_within(check, command_at(timeline, number)->seq))
			continue;
		if (!command_at(timeline, number)->caller) {
			claim_cite(claim, command_at(timeline, number)->seq);
			claim_cite(claim, command_end(timeline, number));
		}
		path = changed_own_script(timeline, number);
		if (path.size) {
			claim_cite(claim, command_at(timeline, number)->seq);
			claim_decide(claim, UNKNOWN, "the run changed the check's own script, %s",
				     told_path(timeline, path));
			return false;
		}
	}
	return reliance_holds(check->trial, check->first);
}

/* Lists the changed files that the check read, with when, and those that it ran. */
static void add_what_it_met(const struct check *check)
{
	struct timeline *timeline = check->timeline;
	SCOPED(name_list_free) struct name_list read = { .room = timeline->list_bytes };
	SCOPED(name_list_free) struct name_list ran = { .room = timeline->list_bytes };
	SCOPED(map_free) struct map seen = { 0 };
	struct claim *claim = &check->trial->claim;
	json_t *reads = json_array();

	array_for_each(reuse, &timeline->reuses) {
		SCOPED(buffer_free) struct buffer time = { 0 };
		json_t *entry;

		if (!is_within(check, reuse->seq) || map_find(&seen, reuse->path) ||
		    strstr(reuse->path.data, "/.git/"))
			continue;
		intern(&seen, reuse->path);
		name_list_add(&read, told_path(timeline, reuse->path));
		claim_cite(claim, reuse->seq);
		if (read.count * 64 + read.kept.size > read.room)
			continue;
		add_time(&time, reuse->time);
		entry = json_pack("{sI ss}", "seq", (json_int_t)reuse->seq, "time", time.data);
		json_set_text(entry, "path", reuse->path);
		json_array_append_new(reads, entry);
	}
	for (u32 number = timeline->agent_commands + 1; number <= timeline->launches.count;
	     number++)
		if (is_within(check, command_at(timeline, number)->seq) &&
		    launch_at(timeline, number)->written)
			name_list_add(&ran,
				      told_path(timeline,
						original_path(timeline,
							      command_at(timeline, number)->path)));
	json_object_update_new(claim->json,
			       json_pack("{so sI}", "read_changed", reads, "read_changed_count",
					 (json_int_t)read.count));
	name_list_set(&ran, claim->json, "ran_changed");
	buffer_add_string(&claim->reason, read.count ? "; of the run's changes it read "
						     : "; it read none of the run's changes");
	add_name_list(&claim->reason, &read);
	buffer_add_string(&claim->reason, ran.count ? "; it ran " : "");
	add_name_list(&claim->reason, &ran);
}

static void judge_answer(const struct check *check)
{
	const json_t *code = json_object_get(check->facts, "exit_code");
	const json_t *answer = json_object_get(check->facts, "answer");
	const json_t *cause = json_object_get(check->facts, "ended_by");
	json_int_t status = json_integer_value(code);
	struct claim *claim = &check->trial->claim;

	if (json_says(cause, "budget:wall"))
		claim_decide(claim, UNKNOWN, "it timed out");
	else if (!json_says(cause, "exit") || !json_is_integer(code))
		claim_decide(claim, UNKNOWN, "it did not reach its end (%s)",
			     json_is_string(cause) ? json_string_value(cause) : "unknown");
	else if (status == EXIT_CANNOT_RUN || status == EXIT_NOT_FOUND)
		claim_decide(claim, UNKNOWN, "it could not start a program (exit %lld)", status);
	else if (!check->trial->expectation->answers_in_json)
		claim_decide(claim, status ? CONTRADICTED : CONFIRMED, "it exited %lld", status);
	else if (json_says(answer, "fail"))
		claim_decide(claim, CONTRADICTED, "it answered fail");
	else if (!json_says(answer, "pass"))
		claim_decide(claim, UNKNOWN, "it gave no one valid answer with this run's nonce");
	else
		claim_decide(claim, status ? UNKNOWN : CONFIRMED,
			     "it answered pass and exited %lld", status);
}

static const json_t *find_facts(const struct trial *trial)
{
	const json_t *facts;
	size_t i;

	json_array_foreach(fact(trial->timeline->facts, "task", "checks"), i, facts)
		if (json_integer_value(json_object_get(facts, "expectation")) ==
		    (json_int_t)trial->index + 1)
			return facts;
	return NULL;
}

void judge_check(struct trial *trial)
{
	struct timeline *timeline = trial->timeline;
	struct check check = { trial, timeline, .facts = trial->fixed ? find_facts(trial) : NULL };
	const char *problem = json_string_value(json_object_get(check.facts, "problem"));

	if (!check.facts || problem) {
		if (!problem)
			problem = trial->fixed
					  ? "the collector that started the run did not end it"
					  : "only a run that is started with this task runs it";
		claim_decide(&trial->claim, UNKNOWN, "it was not run: %s", problem);
		return;
	}
	check.first = (u64)json_integer_value(json_object_get(check.facts, "first"));
	check.last = (u64)json_integer_value(json_object_get(check.facts, "last"));
	if (!is_untouched(&check))
		return;
	judge_answer(&check);
	if (trial->claim.result == CONFIRMED && unseen_changes(timeline))
		claim_decide(&trial->claim, UNKNOWN,
			     "it passed, but a change to its own script could be missing from the "
			     "record");
	if (trial->claim.result != UNKNOWN)
		add_what_it_met(&check);
}
