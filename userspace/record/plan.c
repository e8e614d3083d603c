// SPDX-License-Identifier: Apache-2.0
#include "record/plan.h"

#include <errno.h>
#include <stddef.h>

#define FIELD(name)                                    \
	{                                              \
#name, offsetof(struct run_plan, name) \
	}
#define AT(type, plan, field) ((type *)((char *)(plan) + (field).offset))

struct field {
	const char *name;
	size_t offset;
};

static const struct field strings[] = {
	FIELD(id),     FIELD(folder),  FIELD(state),	FIELD(workspace), FIELD(tmpdir),
	FIELD(cgroup), FIELD(watched), FIELD(selector), FIELD(program),	  FIELD(config),
	FIELD(target), FIELD(home),    FIELD(digest),	FIELD(settings),
};
static const struct field numbers[] = {
	FIELD(watched_id), FIELD(boot_time), FIELD(wall_limit),	     FIELD(cpu_limit), FIELD(uid),
	FIELD(invoker),	   FIELD(owner),     FIELD(stored_policies), FIELD(changes),
};
static const struct field flags[] = {
	FIELD(adopted),	       FIELD(ambient),	     FIELD(foreign_root),
	FIELD(outlasts_empty), FIELD(limits_memory),
};
static const struct field lists[] = {
	FIELD(rules[0]),
	FIELD(rules[1]),
	FIELD(redactions),
	FIELD(environment),
};

json_t *plan_to_json(const struct run_plan *plan)
{
	json_t *facts = json_object();

	for (size_t i = 0; i < COUNT_OF(strings); i++)
		json_object_set_new(facts, strings[i].name,
				    json_pack_string(*AT(char *, plan, strings[i])));
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		json_object_set_new(facts, numbers[i].name,
				    json_integer(*AT(json_int_t, plan, numbers[i])));
	for (size_t i = 0; i < COUNT_OF(flags); i++)
		json_object_set_new(facts, flags[i].name, json_boolean(*AT(bool, plan, flags[i])));
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		json_object_set_new(facts, lists[i].name,
				    json_pack_strings(AT(string_list, plan, lists[i])));
	return facts;
}

static void find_user(const struct run_plan *plan, struct user *user)
{
	user_by_uid((uid_t)plan->uid, user);
	if (plan->home) {
		free(user->home);
		user->home = copy_string(plan->home);
	}
}

int plan_from_json(const json_t *facts, struct run_plan *plan, struct user *user,
		   struct error *error)
{
	plan_free(plan);
	if (!json_object_get(facts, "id"))
		return fail(error, ENODATA, "the run never started");
	for (size_t i = 0; i < COUNT_OF(strings); i++)
		*AT(char *, plan, strings[i]) = json_unpack_string(facts, strings[i].name);
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		*AT(u64, plan, numbers[i]) = json_number(facts, numbers[i].name);
	for (size_t i = 0; i < COUNT_OF(flags); i++)
		*AT(bool, plan, flags[i]) = json_flag(facts, flags[i].name);
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		json_unpack_strings(facts, lists[i].name, AT(string_list, plan, lists[i]));
	find_user(plan, user);
	if (plan->cgroup)
		rights_adapt_to(plan->workspace);
	return 0;
}

static void copy_strings(const string_list *from, string_list *to)
{
	array_for_each(item, from)
		array_push(to, copy_string(*item));
}

void plan_copy(const struct run_plan *from, struct run_plan *plan, struct user *user)
{
	*plan = *from;
	for (size_t i = 0; i < COUNT_OF(strings); i++) {
		char **string = AT(char *, plan, strings[i]);

		*string = *string ? copy_string(*string) : NULL;
	}
	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		*AT(string_list, plan, lists[i]) = (string_list){ 0 };
		copy_strings(AT(string_list, from, lists[i]), AT(string_list, plan, lists[i]));
	}
	find_user(plan, user);
}

void plan_free(struct run_plan *plan)
{
	for (size_t i = 0; i < COUNT_OF(strings); i++)
		free(*AT(char *, plan, strings[i]));
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		strings_free(AT(string_list, plan, lists[i]));
	*plan = (struct run_plan){ 0 };
}

static bool has_string(const string_list *list, const char *string)
{
	array_for_each(item, list)
		if (!strcmp(*item, string))
			return true;
	return false;
}

void add_origins(string_list *out, struct policy *policy)
{
	for (u32 rule = FIRST_RULE; rule < policy_rule_end(policy); rule++)
		array_push(out, copy_string(policy_rule_origin(policy, rule)));
}

void plan_take_rules(struct run_plan *plan, const string_list *origins,
		     const string_list *redactions, u32 generation)
{
	strings_free(&plan->rules[generation % 2]);
	copy_strings(origins, &plan->rules[generation % 2]);
	array_for_each(pattern, redactions)
		if (!has_string(&plan->redactions, *pattern))
			array_push(&plan->redactions, copy_string(*pattern));
}

void plan_take_policy(struct run_plan *plan, struct policy *policy, u32 generation)
{
	SCOPED(strings_free) string_list origins = { 0 };

	add_origins(&origins, policy);
	plan_take_rules(plan, &origins, &policy_settings(policy)->redact, generation);
}

void plan_take_limits(struct run_plan *plan, const struct policy_settings *settings)
{
	plan->wall_limit = settings->budgets[BUDGET_WALL].limit;
	plan->cpu_limit = settings->budgets[BUDGET_CPU].limit;
	plan->limits_memory = settings->budgets[BUDGET_MEMORY].limit;
}
