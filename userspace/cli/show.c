// SPDX-License-Identifier: Apache-2.0
/* sworn show: the summary of a run, or its receipt. */
#include <errno.h>
#include <getopt.h>

#include "base/escape.h"
#include "cli/open_run.h"
#include "cli/summary.h"
#include "cli/view.h"
#include "history/receipt.h"

static int print_from_log(const struct opened_run *run, const struct view_options *options,
			  struct error *error)
{
	AUTO(history_free) struct history *history = history_new();
	AUTO(json_decref) json_t *receipt = NULL;
	int err = history_read(history, run->reader, error);

	if (err)
		return err;
	receipt = receipt_brief(history, run->reader);
	if (options->json)
		print_json(receipt_complete(receipt, history));
	else if (options->all)
		print_full_summary(stdout, receipt, history, run->folder);
	else
		print_summary(stdout, receipt, history, run->folder);
	return 0;
}

static int show(const char *name, const struct view_options *options)
{
	SCOPED(opened_run_free) struct opened_run run = { 0 };
	int code = open_run(name, options->key_file, &run);
	AUTO(json_decref) json_t *stored = NULL;
	struct error error;
	int err;

	if (code != EXIT_YES)
		return code;
	err = options->json ? receipt_stored(run.reader, &stored, &error) : -ENOENT;
	if (!err)
		print_json(stored);
	if (err == -ENOENT && reader_status(run.reader)->integrity != INTEGRITY_ALTERED)
		err = print_from_log(&run, options, &error);
	return err ? report_unreadable(&run, &error) : EXIT_YES;
}

static int show_main(int argc, char **argv)
{
	struct view_options options;
	int code;

	if (!take_view_options(&show_command, argc, argv, &options, &code))
		return code;
	if (argc - optind != 1)
		return usage_error(&show_command, "show takes one run: a folder, an id or last");
	if (options.all && options.json)
		return usage_error(&show_command, "--all is for the summary, and not for --json");
	return show(argv[optind], &options);
}

const struct command show_command = {
	.name = "show",
	.summary = "sum up what a run changed, ran, reached and was denied",
	.help = "Usage: sworn show RUN [--all | --json] [--key FILE]\n"
		"\n"
		"Sums up a run in under 25 lines. RUN is a folder, a run id, or last; it may still "
		"be\n"
		"running. Needs no privilege, and shows nothing from a folder that was altered.\n"
		"\n"
		"  --all        list every change, command, connection and denial\n"
		"  --json       print the receipt\n" KEY_HELP "\n"
		"Example:\n"
		"  sworn show last\n",
	.main = show_main,
};
