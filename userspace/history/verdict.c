// SPDX-License-Identifier: Apache-2.0
#include "history/verdict.h"

#include <stdarg.h>

#include "history/notes.h"

__attribute__((format(printf, 2, 3))) static void add_reason(json_t *reasons, const char *format,
							     ...)
{
	va_list args;

	va_start(args, format);
	json_array_append_new(reasons, json_vsprintf(format, args));
	va_end(args);
}

static const char *plural(u64 count)
{
	return count == 1 ? "" : "s";
}

static bool has_ended(const json_t *facts)
{
	return json_is_string(fact(facts, "run", "ended"));
}

static bool is_count(const json_t *value)
{
	return json_is_integer(value) && json_integer_value(value) >= 0;
}

static void check_accounts(json_t *reasons, const struct counts *counts, const json_t *facts)
{
	const json_t *attempted = fact(facts, "evidence", "attempted");
	const json_t *missed = fact(facts, "evidence", "missed_probes");

	if (!is_count(attempted))
		add_reason(reasons, "the kernel's count of attempts is missing");
	else if ((u64)json_integer_value(attempted) != counts->recorded + counts->lost)
		add_reason(reasons, "the kernel's count of attempts is %lld, and the log's is %llu",
			   json_integer_value(attempted), counts->recorded + counts->lost);

	if (!is_count(missed))
		add_reason(reasons, "the kernel's count of skipped programs is missing");
	else if (json_integer_value(missed))
		add_reason(reasons, "the kernel skipped sworn's programs %lld time%s",
			   json_integer_value(missed), plural(json_integer_value(missed)));
}

static void check_coverage(json_t *reasons, const json_t *facts)
{
	if (json_is_true(fact(facts, "evidence", "missed_process")))
		add_reason(reasons, "a process went uncovered: it had no room for another run, or "
				    "its cgroup is too deep");
}

static const char *judge_evidence(json_t *reasons, const struct counts *counts, const json_t *facts)
{
	if (counts->lost)
		add_reason(reasons, "%llu event%s lost, in %llu gap%s", counts->lost,
			   counts->lost == 1 ? " was" : "s were", counts->gaps,
			   plural(counts->gaps));
	if (counts->unrefused_guards)
		add_reason(reasons, "%llu attempt%s on sworn itself went unrefused",
			   counts->unrefused_guards, plural(counts->unrefused_guards));
	if (json_is_true(fact(facts, "evidence", "used_io_uring")))
		add_reason(reasons,
			   "io_uring was used, and this backend does not see its requests");
	check_coverage(reasons, facts);
	if (has_ended(facts))
		check_accounts(reasons, counts, facts);
	else
		add_reason(reasons, "the log has no end: the run is live, or its collector died");
	return json_array_size(reasons) ? "incomplete" : "complete";
}

static void check_probes(json_t *reasons, const json_t *probes)
{
	const json_t *probe;
	size_t i;

	json_array_foreach(probes, i, probe) {
		struct text kind = json_text(json_object_get(probe, "kind"));
		const char *name = is_one_of(kind, "file exec network") ? kind.data : "start-up";

		if (!json_is_true(json_object_get(probe, "denied")))
			add_reason(reasons, "the %s probe was not denied", name);
		else if (!json_is_true(json_object_get(probe, "control")))
			add_reason(reasons, "the control of the %s probe failed", name);
	}
}

static const char *judge_containment(json_t *reasons, const struct history *history,
				     const json_t *facts)
{
	const json_t *mode = fact(facts, "policy", "mode");
	const struct tally *tally;
	u64 breaches = 0, doubts = 0;

	if (json_says(mode, "observe"))
		return "observed";
	if (!json_says(mode, "enforce")) {
		add_reason(reasons, "the log does not say whether the policy was enforced");
		return "unknown";
	}
	map_for_each(tally, &history->denials) {
		if (tally->first.verdict == VERDICT_WOULD_DENY && !tally->first.denied_by.size &&
		    !was_taken_back(&history->protection, &tally->first)) {
			breaches += tally_succeeded(tally);
			doubts += tally_results(tally, RESULT_UNKNOWN);
		}
	}
	if (breaches) {
		add_reason(reasons, "%llu attempt%s against the policy took effect", breaches,
			   plural(breaches));
		return "breached";
	}
	if (doubts)
		add_reason(reasons, "%llu attempt%s against the policy may have taken effect",
			   doubts, plural(doubts));
	check_coverage(reasons, facts);
	check_probes(reasons, json_object_get(facts, "probes"));
	if (!has_ended(facts))
		add_reason(reasons, "the log has no end: the run is live, or its collector died");
	else if (!json_is_true(fact(facts, "teardown", "clean")))
		add_reason(reasons, "the teardown was not clean");
	return json_array_size(reasons) ? "unknown" : "held";
}

void add_verdict(json_t *receipt, const struct history *history)
{
	json_t *not_held = json_array();
	json_t *not_complete = json_array();
	const char *containment = judge_containment(not_held, history, receipt);
	const char *evidence = judge_evidence(not_complete, &history->counts, receipt);

	json_object_set_new(receipt, "verdict",
			    json_pack("{ss ss ss}", "containment", containment, "evidence",
				      evidence, "outcome", "none"));
	json_object_set_new(
		receipt, "reasons",
		json_pack("{so so}", "containment", not_held, "evidence", not_complete));
}
