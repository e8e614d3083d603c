// SPDX-License-Identifier: Apache-2.0
/* The sections that hold settings: process, env, budget and evidence. */
#include "policy/quantity.h"
#include "policy/section.h"

int section_process(const struct source *source, const struct node *node)
{
	static const char *const keys[] = { "nested_sandboxes", NULL };
	static const char *const choices[] = { "deny", "allow", NULL };
	const struct node *value = NULL;
	int allowed = false;
	int err = field_map(node, "process", keys, &value, source->error);

	if (!err)
		err = field_choice(value, "process.nested_sandboxes", choices, &allowed,
				   source->error);
	if (source->top) {
		source->policy->settings.nested_sandboxes = allowed;
		source->policy->settings.nested_report = source->report;
	}
	return err;
}

int section_env(const struct source *source, const struct node *node)
{
	static const char *const keys[] = { "keep", NULL };
	string_list *names = &source->policy->settings.keep_env;
	const struct node *list = NULL;
	size_t first = names->count;
	int err = field_map(node, "env", keys, &list, source->error);

	if (err || !list)
		return err;
	err = source_strings(source, list, "env.keep", names);
	for (size_t i = first; i < names->count && !err; i++)
		if (!*names->items[i] || strpbrk(names->items[i], "=$ "))
			return fail_at(
				list, source->error,
				"env.keep takes bare names, such as MY_KEY, with no $, = or space");
	return err;
}

static int read_budget(const struct source *source, const struct node *node, enum budget budget)
{
	static const char *(*const parsers[BUDGET_END])(const char *, u64 *) = {
		[BUDGET_WALL] = quantity_duration,   [BUDGET_EXECS] = quantity_count,
		[BUDGET_PROCESSES] = quantity_count, [BUDGET_MEMORY] = quantity_size,
		[BUDGET_CPU] = quantity_duration,    [BUDGET_SENT] = quantity_size,
	};
	struct budget_rule *rule = &source->policy->settings.budgets[budget];
	u64 limit = 0;
	const char *problem = parsers[budget](node->text, &limit);

	if (!problem && !limit)
		problem = "it must be more than zero; leave the key out for no limit";
	if (problem)
		return fail_at(node, source->error, "budget.%s cannot be \"%.80s\": %s",
			       budget_name(budget), node->text, problem);
	/* A file that insists on its limit still does when a tighter one takes its place. */
	rule->report = source->report && (rule->report || !rule->limit);
	if (!rule->limit || limit <= rule->limit) {
		char *origin = format_string("%s:%zu", node->file, node->line);

		array_push(&source->policy->budget_origins, origin);
		rule->limit = limit;
		rule->origin = origin;
	}
	return 0;
}

int section_budget(const struct source *source, const struct node *node)
{
	const char *keys[BUDGET_END + 1] = { 0 };
	const struct node *values[BUDGET_END] = { 0 };
	int err;

	for (int budget = 0; budget < BUDGET_END; budget++)
		keys[budget] = budget_name((enum budget)budget);
	err = field_map(node, "budget", keys, values, source->error);
	for (int budget = 0; budget < BUDGET_END && !err; budget++)
		if (values[budget])
			err = read_budget(source, values[budget], (enum budget)budget);
	return err;
}

int section_evidence(const struct source *source, const struct node *node)
{
	static const char *const keys[] = { "on_loss", "redact", NULL };
	static const char *const choices[] = { "count", "deny", NULL };
	struct policy_settings *settings = &source->policy->settings;
	const struct node *values[2] = { 0 };
	int deny = false;
	int err = field_map(node, "evidence", keys, values, source->error);

	if (!err)
		err = field_choice(values[0], "evidence.on_loss", choices, &deny, source->error);
	if (!err)
		err = source_strings(source, values[1], "evidence.redact", &settings->redact);
	settings->deny_on_loss |= deny;
	return err;
}
