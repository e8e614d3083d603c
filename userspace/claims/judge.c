// SPDX-License-Identifier: Apache-2.0
#include "claims/judge.h"

#include <errno.h>

#include "claims/expectation.h"
#include "history/notes.h"

int task_parse_for(const struct timeline *timeline, const char *file, struct text source,
		   struct task *out, struct error *error)
{
	const struct places *places = &timeline->history->places;
	struct policy_context context = { .workspace = places->workspace.data,
					  .home = places->home.data,
					  .tmpdir = places->tmpdir.data };

	if (!text_starts_with(places->workspace, text_of("/")))
		return fail(error, EINVAL, "the run's log does not say where its workspace was");
	return task_parse(file, source, &context, out, error);
}

bool task_was_fixed(const struct timeline *timeline, const struct task *task)
{
	return json_says(fact(timeline->facts, "task", "sha256"), task->sha256);
}

json_t *judge_task(struct timeline *timeline, const struct task *task)
{
	static void (*const judges[EXPECT_END])(struct trial *) = {
		[EXPECT_RAN] = judge_ran,
		[EXPECT_CHANGED] = judge_changed,
		[EXPECT_ONLY_CHANGED] = judge_only_changed,
		[EXPECT_INSPECTED] = judge_inspected,
		[EXPECT_CONNECTED] = judge_connected,
		[EXPECT_CHECK] = judge_check,
	};
	json_t *claims = json_array();

	array_for_each(expectation, &task->expectations) {
		SCOPED(buffer_free) struct buffer statement = { 0 };
		struct trial trial = { timeline, expectation, json_array_size(claims),
				       .fixed = task_was_fixed(timeline, task) };

		add_expectation(&statement, expectation);
		trial.claim = claim_start(expectation_name(expectation->kind), expectation->line,
					  buffer_text(&statement));
		judges[expectation->kind](&trial);
		json_array_append_new(claims, claim_finish(&trial.claim));
	}
	return claims;
}
