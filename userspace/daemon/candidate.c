// SPDX-License-Identifier: Apache-2.0
#include "daemon/candidate.h"

#include <errno.h>

#include "evidence/store.h"
#include "policy/rule.h"

/* Stands in for "/", where a service starts: `write: [.]` must not come to mean everything. */
#define NO_WORKSPACE RUNTIME_DIR "/no-workspace"

void candidate_free(struct candidate *candidate)
{
	plan_free(&candidate->plan);
	user_free(&candidate->user);
	ruling_free(&candidate->ruling);
	free(candidate->identity);
	json_decref(candidate->edition);
}

static int find_places(struct candidate *candidate, struct error *error)
{
	const struct host_rule *rule = candidate->rule;
	struct run_plan *plan = &candidate->plan;

	plan->workspace = realpath(rule->workspace ? rule->workspace : ".", NULL);
	if (!plan->workspace && rule->workspace)
		return fail_system(error, errno, "cannot use %s as the workspace", rule->workspace);
	if (!rule->workspace && (!plan->workspace || !plan->workspace[1])) {
		free(plan->workspace);
		plan->workspace = copy_string(NO_WORKSPACE);
	}
	plan->tmpdir = copy_string(NO_TMPDIR);
	if (rule->user)
		return user_find(rule->user, &candidate->user, error);
	user_by_uid(rule->match.kind == SELECT_USER ? rule->match.uid : 0, &candidate->user);
	return 0;
}

static int check_workspace(const struct policy *policy, struct error *error)
{
	array_for_each(rule, &policy->rules)
		array_for_each(path, &rule->paths)
			if (text_starts_with(text_of(path->glob), text_of(NO_WORKSPACE)))
				return fail(error, EINVAL,
					    "%s is relative to the workspace, so give this rule a "
					    "workspace",
					    rule->origin);
	return 0;
}

static int check_budgets(const struct candidate *candidate, struct error *error)
{
	const struct budget_rule *budgets = policy_settings(candidate->ruling.policy)->budgets;

	for (int kind = 0; kind < BUDGET_END; kind++) {
		if (budgets[kind].limit && candidate->plan.ambient)
			return fail(
				error, ENOTSUP,
				"%s: a budget that ran out would kill all that this rule covers",
				budgets[kind].origin);
		if (budgets[kind].limit && (kind == BUDGET_MEMORY || kind == BUDGET_CPU))
			return fail(error, ENOTSUP,
				    "%s: budget.%s needs a cgroup of the run's own; limit the unit "
				    "instead",
				    budgets[kind].origin, budget_name(kind));
	}
	return 0;
}

static json_t *list_exempt(const struct host_config *config)
{
	json_t *exempt = json_pack("[s, s, s]", "process 1",
				   "kernel threads, and the helpers that they start", "sworn");

	array_for_each(admin, &config->admins)
		json_array_append_new(exempt, json_sprintf("admin %s", admin->text));
	return exempt;
}

static char *identify(const struct host_config *config, const struct candidate *candidate)
{
	const struct selector *match = &candidate->rule->match;
	struct buffer words = { 0 };

	buffer_printf(&words, "%s\n%s\n%s\n%u %u %d\n%s", match->text,
		      match->pattern ? match->pattern : "", candidate->plan.workspace, match->uid,
		      candidate->user.uid, policy_settings(candidate->ruling.policy)->observe,
		      candidate->plan.settings);
	if (match->kind == SELECT_HOST)
		array_for_each(admin, &config->admins)
			buffer_printf(&words, "\n%s", admin->text);
	return words.data;
}

static int load_policy(struct candidate *candidate, struct error *error)
{
	struct ruling_source source = { candidate->rule->policy, NULL, -1, -1 };
	struct ruling *ruling = &candidate->ruling;
	int err = ruling_load(&source, &candidate->plan, &candidate->user, ruling, error);

	if (!err)
		err = check_workspace(ruling->policy, error);
	if (!err)
		err = check_budgets(candidate, error);
	if (!err)
		err = ruling_protect(ruling, &candidate->plan, error);
	return err ? err : ruling_compile(ruling, error);
}

int candidate_load(const struct daemon *daemon, const struct host_config *config,
		   const struct host_rule *rule, struct candidate *out, struct error *error)
{
	struct run_plan *plan = &out->plan;
	int err;

	out->rule = rule;
	plan->id = run_id_new();
	plan->selector = copy_string(rule->match.text);
	plan->program = rule->match.kind == SELECT_EXE ? copy_string(rule->match.pattern) : NULL;
	plan->config = copy_string(daemon->config_path);
	plan->adopted = true;
	plan->ambient = rule->match.kind == SELECT_USER || rule->match.kind == SELECT_HOST;
	err = find_places(out, error);
	if (!err)
		err = load_policy(out, error);
	if (err)
		return fail(error, err, "%s: %s", rule->origin, error->text);
	plan->uid = out->user.uid;
	plan->home = copy_string(out->user.home);
	plan->settings = ruling_settings(&out->ruling);
	plan_take_limits(plan, policy_settings(out->ruling.policy));
	out->identity = identify(config, out);
	array_for_each(warning, &policy_settings(out->ruling.policy)->warnings)
		daemon->notice(*warning);
	return 0;
}

int candidate_prove(const struct daemon *daemon, const struct host_config *config,
		    struct candidate *candidate, struct error *error)
{
	const struct ruling *ruling = &candidate->ruling;
	AUTO(json_decref) json_t *unenforced = json_array();
	AUTO_FREE char *id = run_id_new();
	struct backend_request request = {
		.run_id = id,
		.table = &ruling->table,
		.settings = policy_settings(ruling->policy),
		.ring_bytes = 16 * (u32)getpagesize(),
		.kind = BACKEND_LSM,
		.beside = daemon->home,
	};
	struct probe_result probes[PROBE_KINDS];
	int err = probes_try_policy(&request, ruling->policy, probes, error);
	json_t *note;

	if (err)
		return fail(error, err, "%s: %s", candidate->rule->origin, error->text);
	note = policy_note(ruling, probes, unenforced);
	json_object_set_new(json_object_get(note, "runtime"), "bpf_sha256",
			    json_string(daemon->programs));
	if (candidate->rule->match.kind == SELECT_HOST)
		json_object_set_new(json_object_get(note, "policy"), "exempt", list_exempt(config));
	candidate->edition = json_pack("{s:s, s:o}", "file", ruling->file, "note", note);
	return 0;
}

bool candidate_is_policy_of(const struct daemon *daemon, const struct candidate *candidate,
			    u32 slot)
{
	const struct standing *standing = candidate->standing;
	u32 table = backend_guest(daemon->home, slot)->table;
	const char *digest = daemon->sessions[slot] ? daemon->sessions[slot]->plan.digest : NULL;

	if (standing_has_table(standing, table))
		digest = edition_says(standing_edition(standing, table), "sha256");
	return digest && !strcmp(digest, candidate->ruling.digest);
}
