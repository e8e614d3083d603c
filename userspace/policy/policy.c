// SPDX-License-Identifier: Apache-2.0
#include "policy/policy.h"

#include "policy/glob.h"
#include "policy/links.h"
#include "policy/reason.h"
#include "policy/rule.h"

#define READ ACCESS_BIT(ACCESS_READ)
#define WRITE ACCESS_BIT(ACCESS_WRITE)
#define EXEC ACCESS_BIT(ACCESS_EXEC)
#define CONNECT ACCESS_BIT(ACCESS_CONNECT)
#define LISTEN ACCESS_BIT(ACCESS_LISTEN)
#define CONDITION ACCESS_BIT(ACCESS_CONDITION)

const struct rule_meaning rule_meanings[RULE_KIND_END] = {
	[RULE_READ] = { "files.read", EFFECT_ALLOW, READ },
	[RULE_WRITE] = { "files.write", EFFECT_ALLOW, READ | WRITE },
	[RULE_READ_ONLY] = { "files.read_only", EFFECT_READ_ONLY, WRITE },
	[RULE_DENY] = { "files.deny", EFFECT_DENY, READ | WRITE | EXEC | CONNECT },
	[RULE_HIDE] = { "files.hide", CONDITION_HIDDEN, CONDITION },
	[RULE_REPOSITORY] = { "files.repositories", CONDITION_REPOSITORY, CONDITION },
	[RULE_EXEC_ALLOW] = { "exec.allow", EFFECT_ALLOW, READ | EXEC },
	[RULE_EXEC_DENY] = { "exec.deny", EFFECT_DENY, EXEC },
	[RULE_CONNECT_ALLOW] = { "network.allow", EFFECT_ALLOW, CONNECT },
	[RULE_CONNECT_DENY] = { "network.deny", EFFECT_DENY, CONNECT },
	[RULE_LISTEN] = { "network.listen", EFFECT_ALLOW, LISTEN },
	[RULE_CONNECT_OWN] = { "network.allow", EFFECT_ALLOW_OWN, CONNECT },
	[RULE_GUARD_CONTENT] = { "guard.deny", EFFECT_GUARD, READ | WRITE | EXEC | CONNECT },
	[RULE_GUARD_CHANGES] = { "guard.read_only", EFFECT_GUARD, WRITE },
	[RULE_GUARD_ENDPOINT] = { "guard.connect", EFFECT_GUARD, CONNECT },
	[RULE_GUARD_PORT] = { "guard.listen", EFFECT_DENY, LISTEN },
	[RULE_SWITCHABLE] = { "git.switch", CONDITION_SWITCHABLE, CONDITION },
	[RULE_PROGRAM] = { "program", EFFECT_ALLOW, EXEC },
};

void strings_free(string_list *strings)
{
	array_for_each(string, strings)
		free(*string);
	array_free(strings);
}

void pattern_free(struct pattern *pattern)
{
	free(pattern->glob);
	free(pattern->via);
}

void patterns_free(pattern_list *patterns)
{
	array_for_each(pattern, patterns)
		pattern_free(pattern);
	array_free(patterns);
}

void rule_free(struct rule *rule)
{
	free(MOVE(rule->origin));
	patterns_free(&rule->paths);
	patterns_free(&rule->excepts);
	strings_free(&rule->args);
	array_free(&rule->endpoints);
	array_for_each(host, &rule->hosts)
		host_free(host);
	array_free(&rule->hosts);
	patterns_free(&rule->programs);
}

void rules_free(rule_list *rules)
{
	array_for_each(rule, rules)
		rule_free(rule);
	array_free(rules);
}

void policy_free(struct policy *policy)
{
	if (!policy)
		return;
	rules_free(&policy->rules);
	strings_free(&policy->budget_origins);
	patterns_free(&policy->lifted);
	strings_free(&policy->settings.keep_env);
	strings_free(&policy->settings.redact);
	strings_free(&policy->settings.files);
	strings_free(&policy->settings.absent);
	strings_free(&policy->settings.warnings);
	free(policy);
}

struct policy_settings *policy_settings(struct policy *policy)
{
	return &policy->settings;
}

const char *budget_name(enum budget budget)
{
	static const char *const names[BUDGET_END] = {
		[BUDGET_WALL] = "wall",
		[BUDGET_EXECS] = "execs",
		[BUDGET_PROCESSES] = "processes",
		[BUDGET_MEMORY] = "memory",
		[BUDGET_CPU] = "cpu",
		[BUDGET_SENT] = "sent",
	};

	return names[budget];
}

void policy_protect(struct policy *policy, const char *path, enum guard_kind kind)
{
	struct rule rule = { .kind = kind == PROTECT_CONTENT ? RULE_GUARD_CONTENT
							     : RULE_GUARD_CHANGES };
	struct pattern pattern = { .glob = glob_of_path(path), .recursive = true };

	links_add_names(&rule.paths, pattern);
	array_push(&policy->rules, rule);
}

void policy_protect_endpoint(struct policy *policy, const u8 address[16], u16 port)
{
	struct rule rule = { .kind = RULE_GUARD_ENDPOINT };
	struct endpoint endpoint = { .protocol = PROTOCOL_TCP,
				     .prefix = ADDRESS_BITS,
				     .first_port = port,
				     .last_port = port };

	memcpy(endpoint.address, address, sizeof(endpoint.address));
	array_push(&rule.endpoints, endpoint);
	array_push(&policy->rules, rule);
}

void policy_allow_program(struct policy *policy, const char *glob, const char *origin)
{
	struct rule rule = { .kind = RULE_EXEC_ALLOW, .origin = copy_string(origin) };

	array_push(&rule.paths, (struct pattern){ .glob = copy_string(glob) });
	array_push(&policy->rules, rule);
}

const char *policy_rule_origin(const struct policy *policy, u32 rule)
{
	const char *origin;

	if (rule < FIRST_RULE || rule - FIRST_RULE >= policy->rules.count)
		return reason_name(rule < FIRST_RULE ? (enum reason)rule : REASON_END);
	origin = policy->rules.items[rule - FIRST_RULE].origin;
	return origin ? origin : reason_name(REASON_GUARD);
}

const struct rule *policy_rule_of(const struct policy *policy, u32 rank)
{
	return RANK_RULE(rank) < FIRST_RULE ? NULL
					    : &policy->rules.items[RANK_RULE(rank) - FIRST_RULE];
}

u32 policy_rule_end(const struct policy *policy)
{
	return FIRST_RULE + (u32)policy->rules.count;
}

int policy_compile(const struct policy *policy, struct table *out, struct error *error)
{
	return rules_compile(&policy->rules, out, error);
}
