// SPDX-License-Identifier: Apache-2.0
#include "record/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>

#include "backend/filter.h"
#include "backend/landlock.h"
#include "backend/lower.h"
#include "backend/trace.h"
#include "base/escape.h"
#include "policy/glob.h"
#include "record/blind_spots.h"

struct confinement {
	struct reach reach;
	struct lowered lowered;
	int cgroup;
	bool nested_sandboxes;
	bool probe_exposed; /* the policy's ruleset would not refuse the probes' file */
};

/* The rules that cannot be enforced as written. */
struct shortfall {
	const struct confine_request *request;
	json_t *entries;
	struct buffer refused; /* a line for each that may not just be reported */
	struct buffer reported;
};

static void shortfall_free(struct shortfall *shortfall)
{
	buffer_free(&shortfall->refused);
	buffer_free(&shortfall->reported);
}

static void fall_short(struct shortfall *shortfall, const char *origin, const char *reason,
		       bool report, bool preset)
{
	json_t *entry = json_object();

	json_set_text(entry, "rule", text_of(origin));
	json_object_set_new(entry, "reason", json_string(reason));
	if (preset)
		json_object_set_new(entry, "preset", json_true());
	/* A line can hold several rules. */
	if (json_equal(entry, json_array_get(shortfall->entries,
					     json_array_size(shortfall->entries) - 1))) {
		json_decref(entry);
		return;
	}
	json_array_append_new(shortfall->entries, entry);
	if (!report && !shortfall->request->best_effort)
		buffer_printf(&shortfall->refused, "\n  %s: %s", origin, reason);
	else if (!preset)
		buffer_printf(&shortfall->reported, "\n  %s: %s", origin, reason);
}

/* The hierarchy's root has no such file. Programs there would be asked about every socket. */
static bool is_usable_cgroup(int cgroup)
{
	return cgroup >= 0 && !faccessat(cgroup, "cgroup.events", F_OK, 0);
}

static void note_exposed(struct confinement *confinement, const struct rule *rule)
{
	SCOPED(buffer_free) struct buffer path = { 0 };

	glob_literal_prefix(rule->paths.items[0].glob, &path);
	array_push(&confinement->reach.exposed, copy_string(path.data));
}

static void check_rules(struct confinement *confinement, struct shortfall *shortfall)
{
	static const char no_cgroup[] = "the target has no cgroup of its own to put programs on";
	const rule_list *rules = &shortfall->request->policy->rules;
	const struct reach *reach = &confinement->reach;
	const char *no_files = reach->adopted
				       ? "Landlock cannot confine a process that already runs"
				       : "this kernel has no Landlock";

	if (!reach->files)
		fall_short(shortfall, "default", no_files, reach->adopted, reach->adopted);
	if (!reach->network)
		fall_short(shortfall, "default", no_cgroup, false, false);
	array_for_each(rule, rules) {
		const struct departure *departure =
			reach->files ? &confinement->lowered.departures[rule - rules->items] : NULL;
		const char *reason = NULL;

		if (!rule->paths.count)
			reason = reach->network ? NULL : no_cgroup;
		else
			reason = departure ? departure->reason : no_files;
		/* The probes are tried outside the run's mounts. */
		if (departure && rule->kind == RULE_GUARD_CONTENT)
			confinement->probe_exposed |= reason || departure->by_mount;
		if (reason && rule->origin)
			fall_short(shortfall, rule->origin, reason, rule->report, rule->preset);
		else if (reason && reach->files)
			note_exposed(confinement, rule);
	}
	if (shortfall->request->policy->settings.deny_on_loss)
		fall_short(shortfall, "evidence.on_loss",
			   "a file access is recorded only after it has happened", false, false);
	if (confinement->nested_sandboxes && reach->files)
		fall_short(shortfall, "process.nested_sandboxes",
			   "Landlock refuses every mount, so a sandbox that needs one cannot start",
			   shortfall->request->policy->settings.nested_report, false);
}

/* One line, unless the user's own rules fall short. */
static void tell(const struct confinement *confinement, const struct shortfall *shortfall)
{
	SCOPED(buffer_free) struct buffer line = { 0 };
	const char *ungoverned = ungoverned_in(&confinement->reach);

	buffer_add_string(&line, "using tracepoints, not BPF LSM");
	if (ungoverned)
		buffer_printf(&line, ": %s", ungoverned);
	if (confinement->reach.root)
		buffer_add_string(&line, "; the witness is not protected from a root command");
	buffer_add_string(&line, " (see sworn doctor)");
	if (shortfall->reported.size)
		buffer_printf(
			&line,
			"\nthese rules are judged on the record, but not enforced as written:%s",
			shortfall->reported.data);
	shortfall->request->notice(line.data);
}

static int plan_enforcement(const struct confine_request *request, struct confinement *confinement,
			    json_t *unenforced, struct error *error)
{
	SCOPED(shortfall_free)
	struct shortfall shortfall = { .request = request, .entries = unenforced };
	int err = 0;

	confinement->reach.filtered = !request->adopted;
	confinement->reach.files = !request->adopted && landlock_abi();
	if (confinement->reach.files)
		err = lower_policy(request->policy, request->table, &confinement->lowered, error);
	if (err)
		return err;
	check_rules(confinement, &shortfall);
	if (shortfall.refused.size)
		return fail(error, ENOTSUP,
			    "without BPF LSM these rules cannot be enforced as written. "
			    "--best-effort, or \"unenforceable: report\" in their file, runs "
			    "anyway and records what breaks them; 'sworn doctor' tells how to get "
			    "BPF LSM:%s",
			    shortfall.refused.data);
	if (request->notice)
		tell(confinement, &shortfall);
	return 0;
}

int confine_plan(const struct confine_request *request, json_t *unenforced,
		 struct confinement **out, struct error *error)
{
	const struct policy_settings *settings = policy_settings(request->policy);
	AUTO(confine_free) struct confinement *confinement = NULL;
	int err;

	*out = NULL;
	if (request->kind != BACKEND_TRACEPOINT)
		return 0;
	confinement = allocate(1, sizeof(*confinement));
	*confinement = (struct confinement){
		.reach = { .adopted = request->adopted,
			   .root = request->uid == 0,
			   .network = request->preview || is_usable_cgroup(request->cgroup) },
		.lowered.ruleset = -1,
		.cgroup = request->cgroup,
		.nested_sandboxes = settings->nested_sandboxes,
	};
	err = settings->observe ? 0 : plan_enforcement(request, confinement, unenforced, error);
	if (!err)
		*out = MOVE(confinement);
	return err;
}

void confine_free(struct confinement *confinement)
{
	if (!confinement)
		return;
	lowered_free(&confinement->lowered);
	strings_free(&confinement->reach.exposed);
	free(confinement);
}

int confine_attach(const struct confinement *confinement, struct backend *backend,
		   struct error *error)
{
	if (!confinement)
		return 0;
	backend_run(backend)->confined = confinement->reach.filtered;
	return confinement->reach.network ? trace_attach(backend, confinement->cgroup, "run", error)
					  : 0;
}

/* A set-user-id program would otherwise get root's rights, with no guard to hold them back. */
static int enter(int ruleset)
{
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		return -errno;
	return ruleset < 0 ? 0 : landlock_enter(ruleset);
}

int confine_apply(const struct confinement *confinement)
{
	int err;

	if (!confinement || !confinement->reach.filtered)
		return 0;
	err = enter(confinement->lowered.ruleset);
	return err ? err : filter_enter(confinement->nested_sandboxes);
}

int confine_own_cgroup(const struct confinement *confinement)
{
	return confinement && !confinement->reach.adopted ? confinement->cgroup : -1;
}

bool confine_covers_files(const struct confinement *confinement)
{
	return !confinement || confinement->reach.files;
}

bool confine_covers_network(const struct confinement *confinement)
{
	return !confinement || confinement->reach.network;
}

int confine_apply_to_probe(const struct confinement *confinement)
{
	AUTO_FD int nothing_allowed = -1;

	if (!confinement || !confinement->reach.files)
		return 0;
	if (!confinement->probe_exposed)
		return confine_apply(confinement);
	nothing_allowed = landlock_new();
	return nothing_allowed < 0 ? nothing_allowed : enter(nothing_allowed);
}

void confine_describe(const struct confinement *confinement, json_t *note)
{
	json_t *runtime = json_object_get(note, "runtime");

	if (!confinement)
		return;
	json_object_set_new(runtime, "backend", json_string(backend_name(BACKEND_TRACEPOINT)));
	if (confinement->reach.files)
		json_object_set_new(runtime, "landlock_abi", json_integer(landlock_abi()));
	add_blind_spots(json_object_get(json_object_get(note, "evidence"), "blind_spots"),
			&confinement->reach);
}
