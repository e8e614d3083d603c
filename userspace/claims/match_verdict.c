// SPDX-License-Identifier: Apache-2.0
/* What a call's command, or the lack of one, makes of its claim. */
#include <signal.h>

#include "base/clock.h"
#include "claims/match.h"
#include "claims/program.h"
#include "claims/shell.h"

#define FAILURES_TOLD 3

static bool could_hide(const struct execution *command, struct timeline *timeline, u32 number,
		       const struct call *call)
{
	SCOPED(buffer_free) struct buffer words = { 0 };

	if (!(command->flags & ~EVENT_INFERRED) && !command->unsure)
		return false;
	buffer_add_text(&words, call->words);
	return (words.size || shell_split(call->text, &words)) &&
	       command_likeness(timeline, number, buffer_text(&words), command->cwd, true) ==
		       LIKE_PERHAPS;
}

static void explain_absence(struct matching *matching, size_t position, struct claim *claim)
{
	const struct call *call = &matching->transcript->calls.items[position];
	struct timeline *timeline = matching->timeline;

	for (u32 number = 1; number <= timeline->agent_commands; number++) {
		const struct shell_use *use = &matching->commands[number];
		bool in_time = is_in_time(call, launch_at(timeline, number)->time, LOOSE_SLACK);

		if (use->under)
			continue;
		if (use->script.size && text_equal(use->script, call->text))
			claim_decide(claim, UNKNOWN, "such a command ran, but %s",
				     in_time ? "its start is not recorded" : "not at that time");
		else if (in_time && (use->opaque || could_hide(command_at(timeline, number),
							       timeline, number, call)))
			claim_decide(claim, UNKNOWN,
				     "a command ran whose text is not recorded whole");
		else
			continue;
		claim_cite(claim, command_at(timeline, number)->seq);
		return;
	}
	claim_absent(claim, call_hole(matching, position), "no such command ran");
}

static bool started_under(const struct matching *matching, u32 top, struct text name)
{
	struct timeline *timeline = matching->timeline;
	bool by_path = base_name(name).size < name.size;

	for (u32 number = top; number <= timeline->agent_commands; number++) {
		enum likeness likeness;

		if (matching->commands[number].under != matching->commands[top].under)
			continue;
		likeness = program_likeness(timeline, number, base_name(name), text_of(""));
		if (likeness > LIKE_IN_NAME || (likeness == LIKE_IN_NAME && by_path))
			return true;
	}
	return false;
}

/* A function, an alias or a program of the run's own making can answer to any name. */
static bool started_its_programs(const struct matching *matching, const struct call *call, u32 top,
				 struct claim *claim)
{
	SCOPED(buffer_free) struct buffer programs = { 0 };
	const struct execution *shell = command_at(matching->timeline, top);
	struct text rest, name;

	if (!text_equal(matching->commands[top].script, call->text) || !shell->ended ||
	    shell_status(shell))
		return true;
	shell_needed_programs(call->text, &programs);
	rest = buffer_text(&programs);
	while (text_next_item(&rest, &name)) {
		if (started_under(matching, top, name))
			continue;
		claim_decide(
			claim, UNKNOWN,
			"the shell exited 0, but it started no %s, or only one that the run made",
			name.data);
		return false;
	}
	return true;
}

/* A shell's exit 0 says nothing of `make` in `make test | tail`. */
static void mention_failures(const struct matching *matching, u32 top, struct claim *claim)
{
	struct timeline *timeline = matching->timeline;
	size_t told = 0;

	for (u32 number = top + 1; number <= timeline->agent_commands && told < FAILURES_TOLD;
	     number++) {
		const struct execution *command = command_at(timeline, number);

		if (command->caller != top || !execution_failed(command) ||
		    command->signal == SIGPIPE)
			continue;
		buffer_printf(&claim->reason, "%s%s ", told++ ? ", " : "; under it, ",
			      told_command(timeline, number));
		add_command_ending(&claim->reason, command);
		claim_cite(claim, command_end(timeline, number));
	}
}

void judge_command(struct matching *matching, size_t position, struct claim *claim)
{
	const struct call *call = &matching->transcript->calls.items[position];
	const struct pairing *pairing = &matching->pairings[position];
	struct timeline *timeline = matching->timeline;
	const struct execution *command;

	if (!pairing->command) {
		explain_absence(matching, position, claim);
		return;
	}
	command = command_at(timeline, pairing->command);
	claim_cite(claim, command->seq);
	claim_cite(claim, command_end(timeline, pairing->command));
	claim_decide(claim, CONFIRMED, "it ");
	if (command->ended)
		add_command_ending(&claim->reason, command);
	else
		buffer_add_string(&claim->reason, "started, and its end is not recorded");

	if (pairing->ambiguous) {
		claim_decide(claim, UNKNOWN,
			     "it ran more often than the transcript says, with different results");
	} else if (pairing->redacted) {
		claim->result = UNKNOWN;
		buffer_add_string(&claim->reason,
				  ", if it is this one: the record's copy is redacted");
	} else if (!ended_as_said(call, command)) {
		/* Agents give codes of their own to what they stop, and a lost run shifts the
		 * pairs. */
		bool unsure = !command->ended || (was_cut_off(command) && call->exit_code) ||
			      timeline->first_gap != NEVER;

		claim->result = unsure ? UNKNOWN : CONTRADICTED;
	} else if (started_its_programs(matching, call, pairing->command, claim) &&
		   !call->exit_code) {
		mention_failures(matching, pairing->command, claim);
	}
}
