// SPDX-License-Identifier: Apache-2.0
/* The presets that a learnt policy extends. */
#include "author/learner.h"
#include "author/toolchain.h"

static size_t count_wanted(const struct learner *learner)
{
	const struct attempt *attempt;
	size_t count = 0;

	map_for_each(attempt, &learner->recording->attempts)
		count += learner_wants(learner, attempt);
	return count;
}

/* `read-only` or `default` if the run used its workspace, and they accept that folder as one. */
static const char *foundation(const struct recording *recording)
{
	struct text workspace = text_of(recording->context.workspace);
	const struct attempt *attempt;
	const char *preset = "base";

	if (is_one_of(workspace, "/ /home") ||
	    text_equal(workspace, text_of(recording->context.home)))
		return preset;
	map_for_each(attempt, &recording->attempts) {
		const struct event *event = &attempt->tally.first;

		if (attempt->stream || (!path_within(event->path, workspace) &&
					!path_within(second_name(event), workspace)))
			continue;
		if (access_of(event) == ACCESS_WRITE)
			return "default";
		preset = "read-only";
	}
	return preset;
}

static bool run_used(const struct recording *recording, const struct toolchain *toolchain)
{
	const struct attempt *attempt;

	map_for_each(attempt, &recording->attempts) {
		const struct event *event = &attempt->tally.first;

		if (event->op == OP_EXEC &&
		    (toolchain_has_program(toolchain, base_name(event->path)) ||
		     toolchain_has_program(toolchain, base_name(event->typed)) ||
		     toolchain_has_program(toolchain, base_name(event->interpreter))))
			return true;
	}
	return false;
}

/* Keeps a preset only if it allows something that the run needs. Returns whether it did. */
static int try_preset(struct learner *learner, const char *preset)
{
	size_t before = count_wanted(learner);
	int err;

	if (!preset || !before)
		return false;
	draft_add(learner->draft, DRAFT_EXTENDS, preset, NULL);
	err = learner_reload(learner);
	if (err || count_wanted(learner) < before)
		return err ? err : true;
	draft_remove(learner->draft, DRAFT_EXTENDS, preset);
	return learner_reload(learner);
}

int learn_presets(struct learner *learner)
{
	const char *first = foundation(learner->recording);
	int kept;

	draft_add(learner->draft, DRAFT_EXTENDS, first, NULL);
	kept = learner_reload(learner);
	/* The others all extend `default`, and would open the workspace. */
	if (!strcmp(first, "base"))
		return kept;
	for (const struct toolchain *tool = toolchains; tool->preset && kept >= 0; tool++) {
		if (!run_used(learner->recording, tool))
			continue;
		kept = try_preset(learner, tool->offline);
		if (kept >= 0)
			kept = try_preset(learner, tool->preset);
		if (kept > 0 && tool->offline)
			draft_remove(learner->draft, DRAFT_EXTENDS, tool->offline);
	}
	return kept < 0 ? kept : 0;
}
