// SPDX-License-Identifier: Apache-2.0
/* files.except: exceptions to the presets' rules, which a policy cannot edit. */
#include <fnmatch.h>

#include "policy/glob.h"
#include "policy/rule.h"

bool patterns_may_overlap(const struct pattern *first, const struct pattern *second)
{
	SCOPED(buffer_free) struct buffer outer = { 0 };
	SCOPED(buffer_free) struct buffer inner = { 0 };

	glob_literal_prefix(first->glob, &outer);
	glob_literal_prefix(second->glob, &inner);
	return text_starts_with(buffer_text(&inner), buffer_text(&outer)) ||
	       text_starts_with(buffer_text(&outer), buffer_text(&inner));
}

static bool is_liftable(const struct rule *rule)
{
	return rule->preset && rule->kind >= RULE_READ_ONLY && rule->kind <= RULE_REPOSITORY;
}

/* Where a lifted name is a link, the rule also names its target, and that must go with it. */
static void drop_targets(pattern_list *patterns, const struct pattern *lifted)
{
	bool dropping = false;
	size_t kept = 0;

	array_for_each(pattern, patterns) {
		if (!pattern->via)
			dropping = !fnmatch(lifted->glob, pattern->glob,
					    lifted->recursive ? FNM_LEADING_DIR : 0);
		if (pattern->via && dropping)
			pattern_free(pattern);
		else
			patterns->items[kept++] = *pattern;
	}
	patterns->count = kept;
}

static bool touches(const struct rule *rule, const struct pattern *lifted)
{
	array_for_each(pattern, &rule->paths)
		if (patterns_may_overlap(pattern, lifted))
			return true;
	return false;
}

static void lift(struct rule *rule, const struct pattern *lifted)
{
	drop_targets(&rule->paths, lifted);
	if (touches(rule, lifted))
		array_push(&rule->excepts, (struct pattern){ .glob = copy_string(lifted->glob),
							     .recursive = lifted->recursive });
}

/* No link is followed, since a run could point it at a secret for the next one. */
void policy_lift(struct policy *policy)
{
	array_for_each(rule, &policy->rules)
		array_for_each(lifted, &policy->lifted)
			if (is_liftable(rule) && !lifted->via)
				lift(rule, lifted);
}
