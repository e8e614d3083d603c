// SPDX-License-Identifier: Apache-2.0
/* ran: the program, its arguments, and how its last run ended. */
#include "claims/judge.h"
#include "claims/program.h"

/* Of each likeness, the command that ended last: a recursive make ends after those it starts. */
struct runs {
	u32 last[LIKE_SURELY + 1];
	u32 elsewhere;
};

static bool is_in_its_folder(const struct trial *trial, const struct execution *command)
{
	const struct path_set *folders = &trial->expectation->paths[PATHS_FOLDER];

	if (!folders->roots.count)
		return path_within(command->cwd, trial->timeline->history->places.workspace);
	return path_set_has(folders, command->cwd);
}

static struct runs find_runs(const struct trial *trial)
{
	const struct expectation *expectation = trial->expectation;
	struct timeline *timeline = trial->timeline;
	struct runs runs = { 0 };

	for (u32 number = 1; number <= timeline->agent_commands; number++) {
		enum likeness likeness =
			command_likeness(timeline, number, buffer_text(&expectation->words),
					 timeline->history->places.workspace, expectation->exact);
		const struct execution *command = command_at(timeline, number);
		u32 *last;

		if (likeness == LIKE_NOT)
			continue;
		if (likeness == LIKE_IN_NAME && expectation->built)
			likeness = command->unsure || command->flags & ~EVENT_INFERRED
					   ? LIKE_PERHAPS
					   : LIKE_SURELY;
		last = is_in_its_folder(trial, command) ? &runs.last[likeness] : &runs.elsewhere;
		if (!*last || command_end(timeline, number) > command_end(timeline, *last))
			*last = number;
	}
	return runs;
}

static void explain_absence(struct trial *trial, const struct runs *runs)
{
	struct timeline *timeline = trial->timeline;
	struct claim *claim = &trial->claim;
	u32 namesake = runs->last[LIKE_IN_NAME];

	if (runs->elsewhere) {
		claim_cite(claim, command_at(timeline, runs->elsewhere)->seq);
		claim_decide(claim, UNKNOWN, "%s ran only in another folder, %s; \"in\" names one",
			     told_command(timeline, runs->elsewhere),
			     told_path(timeline, command_at(timeline, runs->elsewhere)->cwd));
	} else if (namesake) {
		claim_cite(claim, command_at(timeline, namesake)->seq);
		claim_absent(
			claim, timeline->hole,
			"what ran under that name is %s, which the run itself wrote or named so",
			told_path(timeline, command_at(timeline, namesake)->path));
		/* A path does name that file, whatever it has come to hold. */
		if (strchr(trial->expectation->words.data, '/'))
			claim->result = UNKNOWN;
	} else {
		claim_absent(claim, timeline->hole, "no such command ran");
	}
}

static void judge_ending(struct trial *trial, u32 number)
{
	const struct execution *command = command_at(trial->timeline, number);
	int expected = trial->expectation->exit_code;
	struct claim *claim = &trial->claim;

	claim_cite(claim, command->seq);
	claim_cite(claim, command_end(trial->timeline, number));
	claim_decide(claim, CONFIRMED, "%s ", told_command(trial->timeline, number));
	if (command->ended)
		add_command_ending(&claim->reason, command);
	else
		buffer_add_string(&claim->reason, "started, and its end is not recorded");
	if (expected == ANY_EXIT || (command->ended && shell_status(command) == expected))
		return;
	claim->result = !command->ended || was_cut_off(command) ? UNKNOWN : CONTRADICTED;
}

static void mention_orders(struct trial *trial, u32 number)
{
	const struct reuse *orders = first_reuse(trial->timeline, number, true);

	if (!orders)
		return;
	buffer_printf(&trial->claim.reason, "; it read %s, which the run had changed",
		      told_path(trial->timeline, orders->path));
	claim_cite(&trial->claim, orders->seq);
}

void judge_ran(struct trial *trial)
{
	const struct expectation *expectation = trial->expectation;
	bool last_counts =
		expectation->exit_code != ANY_EXIT || expectation->paths[PATHS_AFTER].written.count;
	struct timeline *timeline = trial->timeline;
	struct runs runs = find_runs(trial);
	u32 sure = runs.last[LIKE_SURELY], unsure = runs.last[LIKE_PERHAPS];
	struct claim *claim = &trial->claim;

	if (unsure && (!sure || (last_counts &&
				 command_end(timeline, unsure) > command_end(timeline, sure)))) {
		claim_cite(claim, command_at(timeline, unsure)->seq);
		claim_decide(claim, UNKNOWN,
			     "%s (%s) may be that command, but the record does not prove it",
			     told_command(timeline, unsure),
			     told_path(timeline, command_at(timeline, unsure)->path));
		return;
	}
	if (!sure) {
		explain_absence(trial, &runs);
		return;
	}
	judge_ending(trial, sure);
	/* What is missing could be a later run, a later change, or the writing of this program. */
	if (timeline->hole &&
	    (last_counts || timeline->first_gap < command_at(timeline, sure)->seq)) {
		claim->result = UNKNOWN;
		buffer_printf(&claim->reason, ", but the record has holes: %s", timeline->hole);
	}
	if (claim->result == CONFIRMED && expectation->paths[PATHS_AFTER].written.count)
		judge_order(trial, sure);
	if (claim->result == CONFIRMED && reliance_holds(trial, 0))
		mention_orders(trial, sure);
}
