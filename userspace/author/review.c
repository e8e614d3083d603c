// SPDX-License-Identifier: Apache-2.0
#include "author/review.h"

#include "author/grants.h"
#include "author/range.h"
#include "policy/glob.h"
#include "policy/match.h"
#include "policy/rule.h"

#define ENGINE_PORT 2375

struct review {
	const struct rulebook *book;
	const struct hazards *hazards;
	struct map said; /* each rule is blamed once for each kind of hazard */
};

static void warn(const struct review *review, const struct rule *rule, char *text)
{
	array_push(&review->book->policy->settings.warnings,
		   format_string("%s: %s", rule->origin, text));
	free(text);
}

/* The right that a rule is written for; some include others. */
static enum access purpose_of(const struct rule *rule)
{
	return (enum access)(31 - __builtin_clz(rule_meanings[rule->kind].accesses));
}

/* The rule that takes away all that an allow's pattern names, or NULL. */
static const struct rule *overruling(const struct review *review, const struct pattern *pattern,
				     enum access access)
{
	SCOPED(buffer_free) struct buffer literal = { 0 };
	bool wild = *glob_literal_prefix(pattern->glob, &literal);
	const struct table *table = &review->book->table;
	u32 itself = match_unix(table, buffer_text(&literal)).ranks[access];
	u32 beneath = match_beneath(table, buffer_text(&literal)).ranks[access];

	if (*pattern->glob == '@')
		return !wild && RANK_EFFECT(itself) > EFFECT_ALLOW
			       ? policy_rule_of(review->book->policy, itself)
			       : NULL;
	if ((!wild && RANK_EFFECT(itself) <= EFFECT_ALLOW) ||
	    ((wild || pattern->recursive) && RANK_EFFECT(beneath) <= EFFECT_ALLOW))
		return NULL;
	return policy_rule_of(review->book->policy, wild ? beneath : itself);
}

static bool is_excepted(const struct rule *rule, const struct pattern *pattern)
{
	array_for_each(except, &rule->excepts)
		if (except->recursive && path_within(text_of(pattern->glob), text_of(except->glob)))
			return true;
	return false;
}

/* Why the kernel never shows a rule such a name, or NULL. */
static const char *never_named(const char *glob)
{
	if (path_within(text_of(glob), text_of("/proc/self/fd")))
		return "an open file is judged by its own path, and standard streams need no rule";
	if (path_within(text_of(glob), text_of("/proc/thread-self")))
		return "write /proc/self/task/*";
	return NULL;
}

static void review_pattern(const struct review *review, const struct rule *rule,
			   const struct pattern *pattern)
{
	AUTO_FREE char *path = NULL;
	const struct rule *stronger =
		rule_restricts(rule) ? NULL : overruling(review, pattern, purpose_of(rule));
	const char *cause = never_named(pattern->glob);

	if (!cause && is_excepted(rule, pattern))
		cause = "its own except takes all of it out";
	if (!cause && !stronger && !strchr(pattern->glob, ' '))
		return;
	path = *pattern->glob == '@' ? copy_string(pattern->glob)
				     : spell_glob(pattern->glob, &review->hazards->context);
	if (strstr(pattern->glob, "/ ") || (*path && path[strlen(path) - 1] == ' '))
		warn(review, rule,
		     format_string("\"%s\" has a name that starts or ends with a space", path));
	if (cause)
		warn(review, rule, format_string("%s can never match: %s", path, cause));
	else if (stronger)
		warn(review, rule,
		     format_string("%s under %s is never allowed: %s at %s beats every allow", path,
				   rule_meanings[rule->kind].name,
				   rule_meanings[stronger->kind].name, stronger->origin));
}

static void review_args(const struct review *review, const struct rule *rule)
{
	struct text program = base_name(text_of(rule->paths.items[0].glob));

	if (text_equal(text_of(rule->args.items[0]), program))
		warn(review, rule,
		     format_string("args start after the program's name, so this matches only "
				   "\"%s %s ...\"; remove the first one",
				   rule->args.items[0], rule->args.items[0]));
}

static bool covers(const struct endpoint *outer, const struct endpoint *inner)
{
	if ((outer->protocol != PROTOCOL_NONE && outer->protocol != inner->protocol) ||
	    outer->first_port > inner->first_port || outer->last_port < inner->last_port)
		return false;
	return range_within(inner, outer);
}

static void warn_of_deny(const struct review *review, const struct rule *rule, const char *target,
			 const struct rule *deny)
{
	warn(review, rule,
	     format_string("%s is never allowed: network.deny at %s beats every allow", target,
			   deny->origin));
}

/* A deny that covers a whole range also decides its first address, so only that one is tried. */
static void review_endpoint(const struct review *review, const struct rule *rule,
			    const struct endpoint *endpoint)
{
	u32 rank = match_endpoint(&review->book->table, endpoint->protocol, endpoint->address,
				  endpoint->first_port)
			   .ranks[ACCESS_CONNECT];
	const struct rule *deny = RANK_EFFECT(rank) == EFFECT_DENY
					  ? policy_rule_of(review->book->policy, rank)
					  : NULL;
	SCOPED(buffer_free) struct buffer text = { 0 };

	if (!deny || !deny->endpoints.count || !covers(deny->endpoints.items, endpoint))
		return;
	endpoint_format(&text, endpoint);
	warn_of_deny(review, rule, text.data, deny);
}

/* One name on one port is the usual case, and the only one that a single question settles. */
static void review_host(const struct review *review, const struct rule *rule,
			const struct host *host)
{
	u32 rank = match_host(&review->book->table, text_of(host->names.items[0]),
			      host->ports.protocol, host->ports.first_port)
			   .ranks[ACCESS_CONNECT];
	SCOPED(buffer_free) struct buffer text = { 0 };

	if (RANK_EFFECT(rank) != EFFECT_DENY || host->wildcard ||
	    host->ports.first_port != host->ports.last_port)
		return;
	host_format(&text, host);
	warn_of_deny(review, rule, text.data, policy_rule_of(review->book->policy, rank));
}

static void blame(struct review *review, u32 rank, const char *deed, const char *target,
		  const char *what)
{
	const struct rule *rule =
		rank_allows(rank) ? policy_rule_of(review->book->policy, rank) : NULL;
	AUTO_FREE char *key = rule ? format_string("%s %s", rule->origin, what) : NULL;

	if (!rule || rule->preset || map_find(&review->said, text_of(key)))
		return;
	intern(&review->said, text_of(key));
	warn(review, rule,
	     format_string("this lets a run %s %s, which is %s%s", deed, target,
			   what == CREDENTIALS ? "a place for " : "a way out: ", what));
}

static void try_path(struct review *review, enum access access, const char *path, const char *what)
{
	static const char *const deeds[ACCESS_END] = {
		[ACCESS_READ] = "read", [ACCESS_WRITE] = "write", [ACCESS_CONNECT] = "connect to"
	};
	AUTO_FREE char *spelt = spell_path(path, &review->hazards->context);

	access = what == CREDENTIALS ? ACCESS_READ : access;
	blame(review, match_path(&review->book->table, text_of(path)).ranks[access], deeds[access],
	      spelt, what);
}

/* A rule may name something within a hazard, or one that is not where the examples are. */
static void try_own_name(struct review *review, const struct rule *rule,
			 const struct pattern *pattern)
{
	SCOPED(buffer_free) struct buffer literal = { 0 };
	const char *what;

	if (rule_restricts(rule) || *glob_literal_prefix(pattern->glob, &literal) ||
	    *pattern->glob != '/')
		return;
	what = hazard_of(review->hazards, purpose_of(rule), literal.data);
	if (what)
		try_path(review, purpose_of(rule), literal.data, what);
}

static void review_rule(struct review *review, const struct rule *rule)
{
	array_for_each(pattern, &rule->paths) {
		/* The name before a link is never matched; it is its target that counts. */
		if (pattern + 1 == rule->paths.items + rule->paths.count || !pattern[1].via)
			review_pattern(review, rule, pattern);
		try_own_name(review, rule, pattern);
	}
	array_for_each(endpoint, &rule->endpoints)
		if (rule->kind == RULE_CONNECT_ALLOW)
			review_endpoint(review, rule, endpoint);
	array_for_each(host, &rule->hosts)
		if (rule->kind == RULE_CONNECT_ALLOW)
			review_host(review, rule, host);
	if (rule->args.count && rule->paths.count)
		review_args(review, rule);
}

void review_policy(const struct rulebook *book, const struct hazards *hazards)
{
	static const u8 loopback[16] = { [10] = 0xff, 0xff, 127, 0, 0, 1 };
	struct review review = { book, hazards, { 0 } };

	array_for_each(rule, &book->policy->rules)
		if (!rule->preset && rule->origin && rule->kind != RULE_REPOSITORY)
			review_rule(&review, rule);
	array_for_each(hazard, &hazards->list)
		try_path(&review, hazard->access, hazard->example, hazard->what);
	blame(&review,
	      match_endpoint(&book->table, PROTOCOL_TCP, loopback, ENGINE_PORT)
		      .ranks[ACCESS_CONNECT],
	      "connect to", "127.0.0.1:2375",
	      "the port on which a container engine may take orders");
	map_free(&review.said);
}
