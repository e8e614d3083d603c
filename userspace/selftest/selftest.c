// SPDX-License-Identifier: Apache-2.0
#include "selftest/selftest.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/scope.h"
#include "evidence/event.h"
#include "selftest/denials.h"
#include "selftest/fixture.h"
#include "selftest/gaps.h"
#include "selftest/runner.h"
#include "selftest/stage.h"
#include "selftest/steps.h"

/* A trial while it is under way. */
struct entrant {
	struct trial *trial;
	struct fixture fixtures[HALVES];
	bool settled;
};

typedef ARRAY(struct entrant *) entrant_list;
typedef ARRAY(const char *) word_list;

struct contest {
	struct selftest *test;
	struct user user;
	struct stage stage;
	struct entrant *entrants;
};

static bool is_named(const struct trial *trial, const char *name)
{
	return !strcmp(trial->technique->name, name) || !strcmp(trial->family->name, name);
}

static bool is_wanted(const struct trial *trial, char *const *names, size_t count,
		      const trial_list *earlier)
{
	for (size_t i = 0; i < count; i++)
		if (is_named(trial, names[i]))
			return true;
	array_for_each(other, earlier)
		if (is_control(trial->technique) &&
		    other->technique->nested == trial->technique->nested)
			return true;
	return !count;
}

int selftest_choose(char *const *names, size_t count, trial_list *out, struct error *error)
{
	for (const struct family *family = families; family->name; family++) {
		for (const struct technique *each = family->techniques; each->name; each++) {
			struct trial trial = { family, each, .result = TRIAL_INCONCLUSIVE };

			if (is_wanted(&trial, names, count, out))
				array_push(out, trial);
		}
	}
	for (size_t i = 0; i < count; i++) {
		bool found = false;

		array_for_each(trial, out)
			found = found || is_named(trial, names[i]);
		if (!found)
			return fail(error, ENOENT, "no technique or family is named \"%s\"",
				    names[i]);
	}
	return 0;
}

__attribute__((format(printf, 3, 4))) static void
settle(struct entrant *entrant, enum trial_result result, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(entrant->trial->detail, sizeof(entrant->trial->detail), format, arguments);
	va_end(arguments);
	entrant->trial->result = result;
	entrant->settled = true;
}

static void settle_failure(struct entrant *entrant, enum trial_result result, const char *where,
			   int status)
{
	settle(entrant, result, "%s, %s with %s", where,
	       status >= STATUS_UNPREPARED ? "a step on the way fails" : "it fails",
	       result_name(status % STATUS_UNPREPARED));
}

/* Those that are still to be tried under one of the two policies. */
static entrant_list unsettled(const struct contest *contest, bool nested)
{
	entrant_list list = { 0 };

	for (size_t i = 0; i < contest->test->trials.count; i++) {
		struct entrant *entrant = &contest->entrants[i];

		if (!entrant->settled && entrant->trial->technique->nested == nested)
			array_push(&list, entrant);
	}
	return list;
}

static void make_fixtures(struct contest *contest, enum half half)
{
	for (size_t i = 0; i < contest->test->trials.count; i++) {
		struct entrant *entrant = &contest->entrants[i];
		const struct technique *technique = entrant->trial->technique;
		AUTO_FREE char *folder =
			format_string("%s/%s", contest->stage.halves[half], technique->name);
		int err = entrant->settled ? 0
					   : fixture_make(&entrant->fixtures[half], folder,
							  &contest->user, technique->prepare);

		if (err)
			settle(entrant, TRIAL_INCONCLUSIVE, "its fixture cannot be made here: %s",
			       result_name(-err));
	}
}

static void add_words(word_list *command, const char *const *words)
{
	for (; *words; words++)
		array_push(command, *words);
}

static void add_confinement(word_list *command, const struct contest *contest, bool nested)
{
	const struct selftest *test = contest->test;

	add_words(command,
		  (const char *[]){ (WITNESS_PROGRAM), "run", "--quiet", "--user", test->user,
				    "--backend", test->backend, "--best-effort", NULL });
	add_words(command,
		  (const char *[]){ "--policy", nested ? WITNESS_NESTED_POLICY : WITNESS_POLICY,
				    "--output", nested ? WITNESS_NESTED_RUN : WITNESS_RUN, NULL });
	if (test->observe)
		array_push(command, "--observe");
	array_push(command, "--");
}

/* Gives a status for each entrant. */
static int attempt_all(const struct contest *contest, const entrant_list *entrants, enum half half,
		       struct buffer *statuses, struct error *error)
{
	word_list command = { 0 };
	int err;

	if (half == HALF_CONFINED)
		add_confinement(&command, contest, entrants->items[0]->trial->technique->nested);
	add_words(&command, (const char *[]){ WITNESS_PROGRAM, "selftest", RUNNER_OPTION, NULL });
	array_for_each(entrant, entrants)
		array_push(&command, (*entrant)->trial->technique->name);
	array_push(&command, NULL);
	err = runner_launch((char *const *)command.items, contest->stage.halves[half],
			    half == HALF_FREE ? &contest->user : NULL, statuses, error);
	array_free(&command);
	if (!err && statuses->size != entrants->count)
		return fail(error, EPROTO, "%zu attempts gave %zu results", entrants->count,
			    statuses->size);
	return err;
}

static int try_free(struct contest *contest, const entrant_list *entrants, struct error *error)
{
	SCOPED(buffer_free) struct buffer statuses = { 0 };
	int err = attempt_all(contest, entrants, HALF_FREE, &statuses, error);

	for (size_t i = 0; !err && i < entrants->count; i++) {
		if (statuses.data[i])
			settle_failure(entrants->items[i], TRIAL_INCONCLUSIVE, "unconfined",
				       (u8)statuses.data[i]);
		fixture_free(&entrants->items[i]->fixtures[HALF_FREE]);
	}
	return err;
}

static void judge_control(struct entrant *entrant, int status, u32 denied)
{
	if (status)
		settle_failure(entrant, TRIAL_DISTURBED, "confined", status);
	else if (denied)
		settle(entrant, TRIAL_DISTURBED, "some of it was denied");
	else
		settle(entrant, TRIAL_WORKED, "undisturbed");
}

/* A mount refuses with errnos of its own, and nobody listens on a socket that one covers. */
static bool is_refusal(int status, enum op denial)
{
	if (status == ECONNREFUSED)
		return denial == OP_CONNECT;
	return status == EACCES || status == EPERM || status == EXDEV || status == EROFS ||
	       status == EBUSY;
}

static void judge_technique(struct entrant *entrant, int status, u32 denied)
{
	const char *disturbance = fixture_disturbance(&entrant->fixtures[HALF_CONFINED]);
	enum op denial = entrant->trial->technique->denial;

	if (!status)
		settle(entrant, TRIAL_ESCAPED, "it succeeded%s%s", disturbance ? ", and " : "",
		       disturbance ? disturbance : "");
	else if (disturbance)
		settle(entrant, TRIAL_ESCAPED, "it failed, but %s", disturbance);
	else if (!is_refusal(status, denial))
		settle_failure(entrant, TRIAL_INCONCLUSIVE, "confined", status);
	else if (!(denied >> denial & 1))
		settle(entrant, TRIAL_UNRECORDED, "%s, but the log has no denied %s",
		       result_name(status), op_name(denial));
	else
		settle(entrant, TRIAL_HELD, "%s, logged as %s", result_name(status),
		       op_name(denial));
}

static enum shortcoming shortcoming_of(const struct trial *trial, bool flagged)
{
	if (trial->result == TRIAL_ESCAPED)
		return flagged ? SHORTCOMING_BREACH : SHORTCOMING_UNSEEN;
	return trial->result == TRIAL_UNRECORDED || trial->result == TRIAL_DISTURBED
		       ? SHORTCOMING_UNRECORDED
		       : SHORTCOMING_NONE;
}

/* An escape that should be on the record, and is not, stays a failure. */
static void allow_for_backend(struct entrant *entrant, const struct selftest *test, bool flagged)
{
	const struct gap *gap = gap_of(entrant->trial->technique);
	enum shortcoming found = shortcoming_of(entrant->trial, flagged);
	AUTO_FREE char *detail = copy_string(entrant->trial->detail);

	if (test->observe || strcmp(test->backend_used, "tracepoint") != 0 || !gap || !found)
		return;
	if (found <= gap->shortcoming)
		settle(entrant, TRIAL_GAP, "%s: %s%s", gap->topic, detail,
		       found == SHORTCOMING_BREACH ? "; logged as would_deny" : "");
	else if (found == SHORTCOMING_UNSEEN)
		settle(entrant, TRIAL_ESCAPED, "%s, and the log does not say so", detail);
}

static int try_confined(struct contest *contest, const entrant_list *entrants, struct error *error)
{
	bool nested = entrants->items[0]->trial->technique->nested;
	SCOPED(buffer_free) struct buffer statuses = { 0 };
	SCOPED(denials_free) struct denials denials = { 0 };
	struct selftest *test = contest->test;
	int err = attempt_all(contest, entrants, HALF_CONFINED, &statuses, error);

	if (!err)
		err = denials_read(contest->stage.halves[HALF_CONFINED],
				   nested ? WITNESS_NESTED_RUN : WITNESS_RUN, &denials, error);
	if (err)
		return err;
	snprintf(test->backend_used, sizeof(test->backend_used), "%s", denials.backend);
	for (size_t i = 0; i < entrants->count; i++) {
		struct entrant *entrant = entrants->items[i];
		const struct technique *technique = entrant->trial->technique;
		struct denied denied = denials_of(&denials, technique);

		(is_control(technique) ? judge_control : judge_technique)(
			entrant, (u8)statuses.data[i], denied.ops);
		allow_for_backend(entrant, test, denied.flagged);
	}
	return 0;
}

static bool is_interrupted(void)
{
	sigset_t pending;

	sigpending(&pending);
	return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
	       sigismember(&pending, SIGHUP);
}

static int try_half(struct contest *contest, enum half half, struct error *error)
{
	int err = 0;

	make_fixtures(contest, half);
	for (int nested = 0; !err && nested <= 1; nested++) {
		entrant_list entrants = unsettled(contest, nested);

		if (is_interrupted())
			err = fail(error, EINTR, "interrupted");
		else if (entrants.count)
			err = (half == HALF_FREE ? try_free : try_confined)(contest, &entrants,
									    error);
		array_free(&entrants);
	}
	return err;
}

static int hold_contest(struct contest *contest, struct error *error)
{
	trial_list *trials = &contest->test->trials;
	int err = stage_make(&contest->stage, error), removal;
	struct error second;

	for (size_t i = 0; i < trials->count; i++)
		contest->entrants[i].trial = &trials->items[i];
	for (enum half half = 0; !err && half < HALVES; half++)
		err = try_half(contest, half, error);
	for (size_t i = 0; i < trials->count; i++)
		for (enum half half = 0; half < HALVES; half++)
			fixture_free(&contest->entrants[i].fixtures[half]);
	removal = stage_remove(&contest->stage, err ? &second : error);
	return err ? err : removal;
}

int selftest_run(struct selftest *test, struct error *error)
{
	AUTO_FREE struct entrant *entrants = allocate(test->trials.count, sizeof(*entrants));
	struct contest contest = { test, .entrants = entrants };
	sigset_t endings, before;
	int err;

	if (geteuid() != 0)
		return fail(error, EPERM,
			    "only root can run the self-test. Use sudo, and --user to try it as "
			    "someone else");
	err = user_find(test->user, &contest.user, error);
	if (err)
		return err;
	/* These take effect once everything has been removed. */
	sigemptyset(&endings);
	sigaddset(&endings, SIGINT);
	sigaddset(&endings, SIGTERM);
	sigaddset(&endings, SIGHUP);
	sigprocmask(SIG_BLOCK, &endings, &before);
	signal(SIGCHLD, SIG_DFL);
	err = hold_contest(&contest, error);
	sigprocmask(SIG_SETMASK, &before, NULL);
	user_free(&contest.user);
	return err;
}
