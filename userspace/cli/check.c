// SPDX-License-Identifier: Apache-2.0
/* sworn check: a task or an agent's transcript against the record of a run. */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>

#include "base/file.h"
#include "claims/judge.h"
#include "claims/match.h"
#include "cli/check_report.h"
#include "cli/cli.h"
#include "cli/open_run.h"
#include "history/notes.h"
#include "history/outcome.h"

struct check_options {
	const char *key_file;
	const char *task;
	ARRAY(const char *) transcripts;
	bool strict;
	bool json;
};

static void options_free(struct check_options *options)
{
	array_free(&options->transcripts);
}

static int check_task(struct timeline *timeline, const char *file, json_t *report,
		      struct error *error)
{
	SCOPED(buffer_free) struct buffer source = { 0 };
	SCOPED(task_free) struct task task = { 0 };
	int err = task_read(file, &source, error);

	if (!err)
		err = task_parse_for(timeline, file, buffer_text(&source), &task, error);
	if (err)
		return err;
	json_object_update_new(report,
			       json_pack("{s{ss? ss? ss sb} so s[]}", "task", "id", task.id,
					 "owner", task.owner, "sha256", task.sha256,
					 "fixed_in_advance", task_was_fixed(timeline, &task),
					 "claims", judge_task(timeline, &task), "unclaimed"));
	return 0;
}

static int check_transcripts(struct timeline *timeline, const struct check_options *options,
			     json_t *report, struct error *error)
{
	SCOPED(transcript_free) struct transcript transcript = { 0 };

	array_for_each(file, &options->transcripts) {
		SCOPED(buffer_free) struct buffer source = { 0 };
		int err = read_file(AT_FDCWD, *file, TRANSCRIPT_BYTES_MAX, &source);

		if (err == -EFBIG)
			return fail(error, err, "%s: a transcript may have at most 1 GiB", *file);
		if (err)
			return fail_system(error, err, "cannot read the transcript %s", *file);
		err = transcript_add(&transcript, *file, buffer_text(&source), error);
		if (err)
			return err;
	}
	json_object_set_new(report, "transcript", json_pack("{ss?}", "format", transcript.format));
	match_transcript(timeline, &transcript, report);
	if (options->strict && unseen_changes(timeline))
		json_set_text(report, "unclaimed_unknown", text_of(unseen_changes(timeline)));
	return 0;
}

/* Anyone can write a log that bears out anything. */
static void distrust(json_t *report)
{
	json_t *claim;
	size_t i;

	json_array_foreach(json_object_get(report, "claims"), i, claim) {
		AUTO_FREE char *reason =
			format_string("%s, by a log whose signer is not trusted: %s",
				      json_string_value(json_object_get(claim, "result")),
				      json_string_value(json_object_get(claim, "reason")));

		json_set_text(claim, "reason", text_of(reason));
		json_object_set_new(claim, "result", json_string(claim_result_name(UNKNOWN)));
	}
}

static int conclude(json_t *report, bool trusted, const struct check_options *options)
{
	bool unclaimed = json_array_size(json_object_get(report, "unclaimed")) ||
			 json_array_size(json_object_get(report, "unclaimed_commands"));
	const char *outcome;

	if (!trusted)
		distrust(report);
	outcome = trusted && options->strict && unclaimed
			  ? "rejected"
			  : outcome_of(json_object_get(report, "claims"));
	if (!strcmp(outcome, "accepted") && json_object_get(report, "unclaimed_unknown"))
		outcome = "unknown";
	json_object_set_new(report, "outcome", json_string(outcome));
	if (!strcmp(outcome, "accepted"))
		return EXIT_YES;
	return strcmp(outcome, "rejected") ? EXIT_UNKNOWN : EXIT_NO;
}

static int check(const char *name, const struct check_options *options)
{
	SCOPED(opened_run_free) struct opened_run run = { 0 };
	SCOPED(timeline_free) struct timeline timeline = { 0 };
	AUTO(json_decref) json_t *findings = NULL;
	int code = open_run(name, options->key_file, &run);
	struct error error;

	if (code != EXIT_YES)
		return code;
	if (timeline_read(&timeline, run.reader, &error))
		return report_unreadable(&run, &error);
	findings = json_pack("{sn sn sb sO}", "outcome", "run", "trusted",
			     reader_status(run.reader)->trusted, "evidence",
			     fact(timeline.facts, "verdict", "evidence"));
	json_set_text(findings, "run", text_of(reader_status(run.reader)->run_id));
	if (options->task ? check_task(&timeline, options->task, findings, &error)
			  : check_transcripts(&timeline, options, findings, &error))
		return report(&error, EXIT_USAGE);
	code = conclude(findings, reader_status(run.reader)->trusted, options);
	if (options->json)
		print_json(findings);
	else
		print_check_report(findings, timeline.history);
	return code;
}

static int check_main(int argc, char **argv)
{
	static const struct option known[] = {
		{ "task", required_argument, NULL, 't' },
		{ "transcript", required_argument, NULL, 'r' },
		{ "strict", no_argument, NULL, 's' },
		{ "json", no_argument, NULL, 'j' },
		{ "key", required_argument, NULL, 'k' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	SCOPED(options_free) struct check_options options = { 0 };
	int option, tasks = 0;

	while ((option = getopt_long(argc, argv, ":h", known, NULL)) != -1) {
		tasks += option == 't';
		if (option == 't')
			options.task = optarg;
		else if (option == 'r')
			array_push(&options.transcripts, optarg);
		else if (option == 's')
			options.strict = true;
		else if (option == 'j')
			options.json = true;
		else if (option == 'k')
			options.key_file = optarg;
		else
			return other_option(&check_command, option, argv);
	}
	if (argc - optind != 1)
		return usage_error(&check_command, "check takes one run: a folder, an id or last");
	if (tasks + (options.transcripts.count > 0) != 1)
		return usage_error(&check_command, "give either one --task, or --transcript. For a "
						   "policy, use 'sworn policy check'");
	if (tasks && options.strict)
		return usage_error(&check_command, "--strict goes with --transcript");
	return check(argv[optind], &options);
}

const struct command check_command = {
	.name = "check",
	.summary = "hold a task or an agent's transcript against the record",
	.help = "Usage: sworn check RUN (--task FILE | --transcript FILE) [OPTIONS]\n"
		"\n"
		"Answers confirmed, contradicted or unknown for each claim, with the events that\n"
		"show it. RUN is a folder, a run id, or last. Needs no privilege.\n"
		"\n"
		"  --task FILE        what should have happened; stronger as 'sworn run --task'\n"
		"  --transcript FILE  what the agent says it did: Claude Code's or Codex's, or\n"
		"                     plain JSON Lines. Give it again for each subagent's\n"
		"  --strict           also reject if anything is unclaimed\n"
		"  --json             print the report as JSON\n"
		"  --key FILE         trust this public key, and not this host's\n"
		"\n"
		"The exit status is 1 if a claim is contradicted, else 3 if one is unknown, else "
		"0.\n"
		"\n"
		"Example:\n"
		"  sworn check last --transcript ~/.codex/sessions/2026/01/02/rollout-1.jsonl\n",
	.main = check_main,
};
