// SPDX-License-Identifier: Apache-2.0
#include "record/grant_check.h"

#include <errno.h>
#include <sys/stat.h>

#include "policy/glob.h"
#include "policy/match.h"
#include "policy/reason.h"
#include "policy/rule.h"

static enum access access_of_grant(const struct rule *rule)
{
	switch (rule->kind) {
	case RULE_READ:
		return ACCESS_READ;
	case RULE_WRITE:
		return ACCESS_WRITE;
	case RULE_EXEC_ALLOW:
		return ACCESS_EXEC;
	default:
		return ACCESS_CONNECT;
	}
}

/* With a wildcard, a rule is in the way only if it holds for all that the wildcard could match. */
static u32 rank_of_path(const struct table *table, const struct pattern *pattern,
			enum access access)
{
	SCOPED(buffer_free) struct buffer path = { 0 };
	struct stat status;

	if (*glob_literal_prefix(pattern->glob, &path))
		return *pattern->glob == '/'
			       ? match_beneath(table, buffer_text(&path)).ranks[access]
			       : 0;
	if (!lstat(path.data, &status) && S_ISDIR(status.st_mode))
		return match_unhidden(table, buffer_text(&path)).ranks[access];
	return match_unix(table, buffer_text(&path)).ranks[access];
}

/* Only a single destination is looked at, since a part of a range may well be free. */
static u32 rank_of_destination(const struct table *table, const struct rule *rule)
{
	const struct endpoint *endpoint = rule->endpoints.items;
	const struct host *host = rule->hosts.items;

	if (endpoint && endpoint->prefix == ADDRESS_BITS &&
	    endpoint->first_port == endpoint->last_port)
		return match_endpoint(table, endpoint->protocol, endpoint->address,
				      endpoint->first_port)
			.ranks[ACCESS_CONNECT];
	if (host && !host->wildcard && host->ports.first_port == host->ports.last_port)
		return match_host(table, text_of(host->names.items[0]), host->ports.protocol,
				  host->ports.first_port)
			.ranks[ACCESS_CONNECT];
	return 0;
}

static int refuse_for_rule(const struct session *session, u32 rank, struct error *error)
{
	u32 generation = TABLE_GENERATION_OF(backend_run(session->backend)->table);
	const string_list *origins = &session->plan.rules[generation % 2];
	u32 rule = RANK_RULE(rank);

	if (rule < FIRST_RULE || rule - FIRST_RULE >= origins->count)
		return fail(error, EPERM, "that is sworn's own (%s), and nothing can grant it",
			    reason_name(REASON_GUARD));
	return fail(
		error, EPERM,
		"the rule at %s takes that away, and a grant cannot lift a rule. Reload a policy "
		"that has an except for it",
		origins->items[rule - FIRST_RULE]);
}

static int check_mounts(const struct session *session, const struct pattern *pattern,
			struct error *error)
{
	SCOPED(buffer_free) struct buffer path = { 0 };

	glob_literal_prefix(pattern->glob, &path);
	if (!protect_replaces(session->plan.state, session->plan.id, path.data))
		return 0;
	return fail(error, EPERM,
		    "the run does not see the real %s, and its mounts cannot be changed. Start it "
		    "again with a rule that names this",
		    path.data);
}

int check_grant(const struct session *session, const struct policy *grant, struct error *error)
{
	SCOPED(table_free) struct table table = { 0 };
	const struct rule *rule = grant->rules.items;
	/* The last pattern is where any links lead, which is what the kernel judges. */
	const struct pattern *pattern =
		rule && rule->paths.count ? &rule->paths.items[rule->paths.count - 1] : NULL;
	int err = rule ? backend_read_table(session->backend, &table) : 0;
	u32 rank;

	if (err || !rule)
		return err ? fail_system(error, err, "cannot read the run's policy") : 0;
	rank = pattern ? rank_of_path(&table, pattern, access_of_grant(rule))
		       : rank_of_destination(&table, rule);
	if (RANK_EFFECT(rank) > EFFECT_ALLOW)
		return refuse_for_rule(session, rank, error);
	return pattern ? check_mounts(session, pattern, error) : 0;
}
