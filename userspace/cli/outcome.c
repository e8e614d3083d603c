// SPDX-License-Identifier: Apache-2.0
#include "cli/outcome.h"

#include "cli/cli.h"
#include "cli/summary.h"
#include "history/notes.h"
#include "history/receipt.h"

void print_notice(const char *text)
{
	say("%s", text);
}

void tell_outcome(const struct run_outcome *outcome, enum telling telling, FILE *out)
{
	if (telling == TELL_SUMMARY)
		print_summary(out, outcome->receipt, outcome->history, outcome->folder);
	if (telling == TELL_RECEIPT) {
		json_dumpf(receipt_complete(outcome->receipt, outcome->history), out,
			   JSON_COMPACT | JSON_ENSURE_ASCII);
		fputc('\n', out);
	}
}

bool see_through(struct session *session, enum telling telling, FILE *out,
		 struct run_outcome *outcome)
{
	struct error error;

	session_collect(session);
	if (session_finish(session, outcome, &error)) {
		say("%s", error.text);
		return false;
	}
	tell_outcome(outcome, telling, out);
	return true;
}

int take_over(const char *run, bool stop, enum telling telling)
{
	SCOPED(run_outcome_free) struct run_outcome outcome = { 0 };
	AUTO(session_free) struct session *session = NULL;
	struct error error;
	int err = session_resume(run, stop, print_notice, &session, &error);

	if (err < 0)
		return report(&error, EXIT_USAGE);
	if (!session) {
		if (telling != TELL_NOTHING)
			say("run %s has ended", run);
		return EXIT_YES;
	}
	return see_through(session, telling, stdout, &outcome) ? EXIT_YES : EXIT_UNKNOWN;
}

int task_exit_code(const json_t *receipt)
{
	const json_t *containment = fact(receipt, "verdict", "containment");
	const json_t *outcome = fact(receipt, "verdict", "outcome");

	if (json_says(outcome, "rejected") || json_says(containment, "breached"))
		return EXIT_NO;
	if (!json_says(outcome, "accepted") || json_says(containment, "unknown") ||
	    !json_says(fact(receipt, "verdict", "evidence"), "complete"))
		return EXIT_UNKNOWN;
	return EXIT_YES;
}
