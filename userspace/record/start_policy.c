// SPDX-License-Identifier: Apache-2.0
/* The step that loads a run's policy and task, and weighs its budgets against this host. */
#include <errno.h>

#include "record/cgroup.h"
#include "record/setup.h"
#include "record/task.h"

/* Says that a rule is not enforced. Fails with that, unless it may be reported. */
static int fall_short(struct setup *setup, const char *origin, const char *cause, bool report,
		      struct error *error)
{
	AUTO_FREE char *notice = format_string("%s is not enforced: %s", origin, cause);
	json_t *rule;

	if (!report && !setup->request->best_effort)
		return fail(error, ENOTSUP, "%s: %s; --best-effort runs without it", origin, cause);
	setup->session->notice(notice);
	rule = json_pack("{s:s}", "reason", cause);
	json_set_text(rule, "rule", text_of(origin));
	json_array_append_new(setup->unenforced, rule);
	return 0;
}

static const char *budget_obstacle(const struct run_plan *plan, enum budget budget)
{
	if (budget != BUDGET_MEMORY && budget != BUDGET_CPU)
		return NULL;
	if (plan->adopted)
		return "this budget needs a cgroup of the run's own, and adopted processes stay in "
		       "theirs";
	if (budget == BUDGET_CPU)
		return NULL;
	if (plan->owner)
		return "budget.memory takes the command out of your own cgroup, so it needs sudo";
	return cgroup_limits_memory()
		       ? NULL
		       : "budget.memory needs cgroup v2's memory controller, which this "
			 "host does not offer";
}

static int check_budgets(struct setup *setup, struct error *error)
{
	struct budget_rule *budgets = policy_settings(setup->ruling.policy)->budgets;

	for (int kind = 0; kind < BUDGET_END; kind++) {
		struct budget_rule *budget = &budgets[kind];
		const char *cause =
			budget->limit ? budget_obstacle(&setup->session->plan, kind) : NULL;
		int err =
			cause ? fall_short(setup, budget->origin, cause, budget->report, error) : 0;

		if (err)
			return err;
		if (cause)
			budget->limit = 0;
	}
	return 0;
}

int setup_policy(struct setup *setup, struct error *error)
{
	struct session *session = setup->session;
	struct ruling_source source = { setup->request->policy, NULL, session->root,
					session->client };
	int err = setup->request->checked ? task_lend_policy(setup->request->checked,
							     &session->plan, &setup->ruling)
					  : ruling_load(&source, &session->plan, &session->user,
							&setup->ruling, error);
	struct policy_settings *settings;

	if (err)
		return err;
	settings = policy_settings(setup->ruling.policy);
	session->plan.settings = ruling_settings(&setup->ruling);
	settings->observe |= setup->request->observe;
	array_for_each(warning, &settings->warnings)
		session->notice(*warning);
	err = task_load(session, setup->request, setup->ruling.policy, error);
	return err ? err : check_budgets(setup, error);
}
