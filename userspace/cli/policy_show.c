// SPDX-License-Identifier: Apache-2.0
/* sworn policy check and sworn policy show. */
#include <stdio.h>

#include "author/review.h"
#include "base/clock.h"
#include "base/escape.h"
#include "cli/cli.h"
#include "cli/policy.h"
#include "cli/policy_host.h"
#include "policy/rule.h"

#define ORIGIN_WIDTH 18
#define ABSENT_SHOWN 10

static void say_notes(const struct policy_settings *settings)
{
	array_for_each(warning, &settings->warnings)
		say("warning: %s", *warning);
	for (size_t i = 0; i < settings->absent.count && i < ABSENT_SHOWN; i++)
		say("note: %s is allowed, but does not exist", settings->absent.items[i]);
	if (settings->absent.count > ABSENT_SHOWN)
		say("note: and %zu more; --json lists them all",
		    settings->absent.count - ABSENT_SHOWN);
}

static void review(const struct policy_request *request)
{
	SCOPED(hazards_free) struct hazards hazards = { 0 };

	hazards_find(request->context, request->uid, &hazards);
	review_policy(&(struct rulebook){ request->policy, request->table }, &hazards);
}

int policy_check(const struct policy_request *request)
{
	size_t rules = request->policy->rules.count;
	size_t table_bytes = request->table.size * sizeof(u32);
	SCOPED(buffer_free) struct buffer name = { 0 };

	review(request);
	if (request->json) {
		AUTO(json_decref) json_t *full = policy_to_json(request->policy);
		AUTO(json_decref)
		json_t *result =
			json_pack("{sb sI sI sO sO}", "valid", true, "rules", (json_int_t)rules,
				  "table_bytes", (json_int_t)table_bytes, "absent",
				  json_object_get(full, "absent"), "warnings",
				  json_object_get(full, "warnings"));

		print_json(result);
		return EXIT_YES;
	}
	say_notes(&request->policy->settings);
	add_for_terminal(&name, text_of(request->name));
	printf("%s: valid, %zu rules in a table of %zu KiB\n", name.data, rules, table_bytes >> 10);
	return EXIT_YES;
}

/* Starts a line with an origin, which may be empty. */
static void add_origin(struct buffer *out, const char *origin)
{
	size_t start = out->size;

	buffer_add_string(out, "  ");
	add_for_terminal(out, text_of(origin));
	do
		buffer_add_byte(out, ' ');
	while (out->size - start < 2 + ORIGIN_WIDTH);
}

/* Its backslashes are its own escapes, and must not be doubled. A link can put a newline in it. */
static void add_glob(struct buffer *out, const char *glob)
{
	for (const char *end; (end = strchr(glob, '\n')); glob = end + 1) {
		add_message_for_terminal(out, (struct text){ glob, (size_t)(end - glob) });
		add_for_terminal(out, text_of("\n"));
	}
	add_message_for_terminal(out, text_of(glob));
}

static void add_pattern(struct buffer *out, const struct pattern *pattern)
{
	add_glob(out, *pattern->glob ? pattern->glob : "/");
	if (!pattern->recursive && *pattern->glob != '@')
		buffer_add_string(out, "  (not recursive)");
	if (pattern->via) {
		buffer_add_string(out, "  (through the link ");
		add_for_terminal(out, text_of(pattern->via));
		buffer_add_byte(out, ')');
	}
}

static void add_rule(struct buffer *out, const struct rule *rule)
{
	array_for_each(endpoint, &rule->endpoints) {
		add_origin(out, rule->origin);
		endpoint_format(out, endpoint);
		buffer_add_string(
			out, rule->kind == RULE_CONNECT_OWN ? "  (the run's own servers)\n" : "\n");
	}
	array_for_each(host, &rule->hosts) {
		add_origin(out, rule->origin);
		host_format(out, host);
		buffer_add_string(out, rule->private ? "  (also at private addresses)\n" : "\n");
	}
	array_for_each(pattern, &rule->programs) {
		add_origin(out, "");
		buffer_add_string(out, "  for the program ");
		add_pattern(out, pattern);
		buffer_add_byte(out, '\n');
	}
	array_for_each(pattern, &rule->paths) {
		add_origin(out, rule->origin);
		buffer_add_string(out, rule->kind >= RULE_CONNECT_ALLOW ? "unix:" : "");
		add_pattern(out, pattern);
		buffer_add_byte(out, '\n');
	}
	array_for_each(pattern, &rule->excepts) {
		add_origin(out, "");
		buffer_add_string(out, "  except ");
		add_pattern(out, pattern);
		buffer_add_byte(out, '\n');
	}
	array_for_each(arg, &rule->args) {
		add_origin(out, "");
		buffer_add_string(out, arg == rule->args.items ? "  with the argument "
							       : "  and later ");
		add_for_terminal(out, text_of(*arg));
		buffer_add_byte(out, '\n');
	}
}

static void add_rules(struct buffer *out, const rule_list *rules, const char *list,
		      const struct host_fit *fit)
{
	bool first = true;

	array_for_each(rule, rules) {
		if (strcmp(rule_meanings[rule->kind].name, list) != 0)
			continue;
		if (first)
			buffer_printf(out, "\n%s\n", list);
		first = false;
		add_rule(out, rule);
		if (!shortfall_of(fit, rule - rules->items))
			continue;
		add_origin(out, "");
		buffer_printf(out, "  ! not enforced as written here: %s\n",
			      shortfall_of(fit, rule - rules->items));
	}
}

static void add_budget(struct buffer *out, enum budget budget, const struct budget_rule *rule)
{
	buffer_printf(out, "budget.%s: ", budget_name(budget));
	if (budget == BUDGET_WALL || budget == BUDGET_CPU)
		buffer_printf(out, "%.10gs", (double)rule->limit / SECOND);
	else if (budget == BUDGET_MEMORY || budget == BUDGET_SENT)
		buffer_printf(out, "%.10gMiB", (double)rule->limit / (1 << 20));
	else
		buffer_printf(out, "%llu", rule->limit);
	buffer_add_string(out, "  (");
	add_for_terminal(out, text_of(rule->origin));
	buffer_add_string(out, ")\n");
}

static void add_words(struct buffer *out, const char *name, const string_list *words)
{
	buffer_printf(out, "%s:", name);
	array_for_each(word, words) {
		buffer_add_byte(out, ' ');
		add_for_terminal(out, text_of(*word));
	}
	buffer_add_byte(out, '\n');
}

static void add_settings(struct buffer *out, const struct policy_settings *settings)
{
	buffer_printf(out, "mode: %s\n", settings->observe ? "observe" : "enforce");
	buffer_printf(out, "process.nested_sandboxes: %s\n",
		      settings->nested_sandboxes ? "allow" : "deny");
	add_words(out, "env.keep", &settings->keep_env);
	for (int budget = 0; budget < BUDGET_END; budget++)
		if (settings->budgets[budget].limit)
			add_budget(out, (enum budget)budget, &settings->budgets[budget]);
	buffer_printf(out, "evidence.on_loss: %s\n", settings->deny_on_loss ? "deny" : "count");
	add_words(out, "evidence.redact", &settings->redact);
}

int policy_show(const struct policy_request *request)
{
	SCOPED(buffer_free) struct buffer out = { 0 };
	SCOPED(host_fit_free) struct host_fit fit = { 0 };
	struct error error;

	if (host_fit_find(request, &fit, &error))
		return report(&error, EXIT_USAGE);
	review(request);
	if (request->json) {
		AUTO(json_decref) json_t *document = policy_to_json(request->policy);

		host_fit_describe(&fit, document);
		print_json(document);
		return EXIT_YES;
	}
	add_host_fit(&out, &fit);
	add_settings(&out, &request->policy->settings);
	for (int kind = RULE_READ; kind <= RULE_LISTEN; kind++)
		add_rules(&out, &request->policy->rules, rule_meanings[kind].name, &fit);
	fputs(out.data, stdout);
	say_notes(&request->policy->settings);
	return EXIT_YES;
}
