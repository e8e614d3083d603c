// SPDX-License-Identifier: Apache-2.0
/* The rules that a run gets because of what its files were like when it started. */
#include "policy/glob.h"
#include "policy/reason.h"
#include "protect/state.h"

static bool spare_committed(const struct journal *journal, struct policy *policy)
{
	bool any = false;

	journal_for_each(file, journal, "as committed") {
		array_for_each(rule, &policy->rules)
			if (rule->kind == RULE_HIDE && rule->preset)
				rule_spare(rule, file.fields[0], false);
		any = true;
	}
	return any;
}

static struct rule *add_rule(struct policy *policy, enum rule_kind kind, const char *origin)
{
	array_push(&policy->rules, (struct rule){ .kind = kind,
						  .origin = copy_string(origin),
						  .report = true,
						  .preset = true });
	return &policy->rules.items[policy->rules.count - 1];
}

static void add_path(struct rule *rule, const char *path)
{
	array_push(&rule->paths, (struct pattern){ .glob = glob_of_path(path) });
}

/* The mask of a link's target must be readable wherever that is, or loading it would fail. */
static bool hide_targets(const struct journal *journal, struct policy *policy)
{
	bool any = false;

	journal_for_each(target, journal, "hidden target") {
		add_path(add_rule(policy, RULE_HIDE, target.fields[1]), target.fields[0]);
		add_path(add_rule(policy, RULE_READ, target.fields[1]), target.fields[0]);
		any = true;
	}
	return any;
}

static bool allow_switching(const struct journal *journal, struct policy *policy)
{
	struct rule *rule = NULL;

	journal_for_each(file, journal, "switchable") {
		if (!rule)
			rule = add_rule(policy, RULE_SWITCHABLE, reason_name(REASON_SWITCH));
		add_path(rule, file.fields[0]);
	}
	return rule;
}

bool amend_for_files(const struct journal *journal, struct policy *policy)
{
	bool any = spare_committed(journal, policy);

	any |= hide_targets(journal, policy);
	return allow_switching(journal, policy) || any;
}
