// SPDX-License-Identifier: Apache-2.0
#include "policy/links.h"

#include <errno.h>

#include "policy/glob.h"
#include "policy/match.h"
#include "policy/sort.h"
#include "policy/trail.h"

bool links_add_names(pattern_list *out, struct pattern pattern)
{
	SCOPED(buffer_free) struct buffer prefix = { 0 };
	SCOPED(trail_free) struct trail trail = { 0 };
	const char *wildcards = glob_literal_prefix(pattern.glob, &prefix);

	array_push(out, pattern);
	if (*pattern.glob != '/')
		return true;
	trail_follow(prefix.data, &trail);
	array_for_each(hop, &trail.hops) {
		bool last = hop + 1 == trail.hops.items + trail.hops.count;
		AUTO_FREE char *path = last ? copy_string(trail.real)
					    : format_string("%s%s", hop[1].link, hop[1].rest);
		AUTO_FREE char *glob = glob_of_path(path);

		array_push(out, (struct pattern){ .glob = format_string("%s%s", glob, wildcards),
						  .via = copy_string(hop->link),
						  .recursive = pattern.recursive });
	}
	return trail.stopped != -ENOENT && trail.stopped != -ENOTDIR;
}

/* The patterns of a rule that give more access the more they match. */
static pattern_list *widening(struct rule *rule)
{
	if (rule->programs.count)
		return &rule->programs;
	return rule_restricts(rule) ? &rule->excepts : &rule->paths;
}

/* The links in question, sorted. */
static string_list links_to_judge(rule_list *rules)
{
	string_list links = { 0 };

	array_for_each(rule, rules)
		array_for_each(pattern, widening(rule))
			if (pattern->via)
				array_push(&links, copy_string(pattern->via));
	strings_sort(&links);
	return links;
}

static int compare_to_start(const void *prefix, const void *link)
{
	const struct buffer *start = prefix;

	return strncmp(start->data, *(char *const *)link, start->size);
}

/* Leaving out the patterns that cannot match a link spares a large policy a second compilation. */
static void copy_relevant(pattern_list *out, const pattern_list *patterns, bool widens,
			  const string_list *links)
{
	array_for_each(pattern, patterns) {
		SCOPED(buffer_free) struct buffer prefix = { 0 };

		if (pattern->via && !widens)
			continue;
		glob_literal_prefix(pattern->glob, &prefix);
		if (bsearch(&prefix, links->items, links->count, sizeof(char *), compare_to_start))
			array_push(out, (struct pattern){ .glob = copy_string(pattern->glob),
							  .recursive = pattern->recursive });
	}
}

/*
 * The most that the run might write. A restriction counts only as written, or one planted link
 * could make a second look protected, and so have it followed.
 */
static int compile_writable(const rule_list *rules, const string_list *links, struct table *out,
			    struct error *error)
{
	SCOPED(rules_free) rule_list relevant = { 0 };

	array_for_each(rule, rules) {
		struct rule copy = { .kind = rule->kind };

		if (!(rule_meanings[rule->kind].accesses & ACCESS_BIT(ACCESS_WRITE)))
			continue;
		copy_relevant(&copy.paths, &rule->paths, !rule_restricts(rule), links);
		if (!copy.paths.count)
			continue;
		copy_relevant(&copy.excepts, &rule->excepts, rule_restricts(rule), links);
		copy.origin = copy_string(rule->origin);
		array_push(&relevant, copy);
	}
	return rules_compile(&relevant, out, error);
}

static void drop_from_rule(struct rule *rule, const struct table *writable, string_list *warnings)
{
	pattern_list *patterns = widening(rule);
	bool trusted = true;
	size_t kept = 0;

	array_for_each(pattern, patterns) {
		if (!pattern->via) {
			trusted = true;
		} else if (trusted && rank_allows(match_path(writable, text_of(pattern->via))
							  .ranks[ACCESS_WRITE])) {
			trusted = false;
			if (!rule->preset)
				array_push(
					warnings,
					format_string(
						"%s: %s is a link that the run could replace, so "
						"it is not followed; name its target instead",
						rule->origin, pattern->via));
		}
		if (trusted)
			patterns->items[kept++] = *pattern;
		else
			pattern_free(pattern);
	}
	patterns->count = kept;
}

int links_drop_untrusted(struct policy *policy, struct error *error)
{
	SCOPED(strings_free) string_list links = links_to_judge(&policy->rules);
	SCOPED(table_free) struct table writable = { 0 };
	int err;

	if (!links.count)
		return 0;
	err = compile_writable(&policy->rules, &links, &writable, error);
	if (err)
		return err;
	array_for_each(rule, &policy->rules)
		drop_from_rule(rule, &writable, &policy->settings.warnings);
	return 0;
}
