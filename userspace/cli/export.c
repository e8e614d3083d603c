// SPDX-License-Identifier: Apache-2.0
/* sworn export: a run in the format of another tool. */
#include "cli/export.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <libgen.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "cli/cli.h"
#include "cli/log_filter.h"
#include "export/export.h"
#include "policy/quantity.h"

static const struct format {
	const char *name;
	int (*write)(const struct export_job *job, struct error *error); /* NULL for OTLP */
} formats[] = {
	{ "html", export_html }, { "sqlite", export_sqlite },	{ "otlp", NULL },
	{ "ocsf", export_ocsf }, { "in-toto", export_in_toto },
};

/* A regular file gets its name only once it is whole, so a failure leaves what was there. */
struct output {
	FILE *stream;
	char *target;
	char *temporary;
};

static const char *volatile unfinished_file;

static void remove_unfinished(int number)
{
	if (unfinished_file)
		unlink(unfinished_file);
	signal(number, SIG_DFL);
	raise(number);
}

static void output_release(struct output *output)
{
	if (output->stream && output->stream != stdout)
		fclose(output->stream);
	if (unfinished_file)
		unlink(MOVE(unfinished_file));
	free(output->temporary);
	free(output->target);
}

static bool is_in_run_folder(const char *path)
{
	AUTO_FREE char *copy = copy_string(path);
	AUTO_FREE char *log = format_string("%s/log.000001", dirname(copy));

	return !access(log, F_OK);
}

static int open_temporary(struct output *output, const struct stat *replaced)
{
	static const int endings[] = { SIGHUP, SIGINT, SIGTERM };
	mode_t mask = umask(0);
	int fd;

	umask(mask);
	output->temporary = format_string("%s.XXXXXX", output->target);
	fd = mkostemp(output->temporary, O_CLOEXEC);
	if (fd < 0)
		return fd;
	unfinished_file = output->temporary;
	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if (signal(endings[i], remove_unfinished) == SIG_IGN)
			signal(endings[i], SIG_IGN);
	fchmod(fd, replaced ? replaced->st_mode & 0777 : 0666 & ~mask);
	return fd;
}

static int output_open(struct output *output, const struct export_options *options,
		       struct error *error)
{
	const char *path = options->output;
	struct stat status;
	bool exists = !stat(path, &status);
	int fd;

	if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout")) {
		output->stream = stdout;
		return 0;
	}
	output->target = realpath(path, NULL) ?: copy_string(path);
	if (is_in_run_folder(output->target))
		return fail(error, EINVAL,
			    "%s is in a run folder, which would then count as altered", path);
	/* What follows a run is read as it grows, and with a position it goes on where it stopped.
	 */
	if (options->follow || options->position || (exists && !S_ISREG(status.st_mode)))
		fd = open(path,
			  O_WRONLY | O_CREAT | O_CLOEXEC | (options->position ? O_APPEND : O_TRUNC),
			  0666);
	else
		fd = open_temporary(output, exists ? &status : NULL);
	output->stream = fd < 0 ? NULL : fdopen(fd, "w");
	return output->stream ? 0 : fail_system(error, errno, "cannot write %s", path);
}

/* Returns the command's exit code. A failure to write stdout is told as for any command. */
static int output_finish(struct output *output, int code)
{
	if (output->stream == stdout)
		return code;
	if (fflush(output->stream) || ferror(output->stream) ||
	    (code == EXIT_YES && output->temporary && rename(output->temporary, output->target))) {
		say("cannot write %s: %s", output->target, strerror(errno));
		return EXIT_USAGE;
	}
	if (code == EXIT_YES)
		unfinished_file = NULL;
	return code;
}

int report_export_failure(const struct opened_run *run, int err, const struct error *error)
{
	if (reader_status(run->reader)->integrity == INTEGRITY_ALTERED)
		return report_unreadable(run, error);
	if (err == -ECOMM || err == -EPROTO || err == -EKEYREJECTED)
		return report(error, EXIT_UNKNOWN);
	return report(error, EXIT_USAGE);
}

static int write_run(const struct format *format, const struct export_options *options,
		     const struct output *output)
{
	SCOPED(opened_run_free) struct opened_run run = { 0 };
	int code = open_run(options->run, options->key_file, &run);
	struct export_job job = { run.reader, output->stream, output->temporary, options->ops,
				  options->signing_key };
	struct error error;
	int err;

	if (code != EXIT_YES)
		return code;
	if (!output->temporary)
		reader_on_progress(run.reader, NULL);
	err = format->write(&job, &error);
	return err && !ferror(output->stream) ? report_export_failure(&run, err, &error) : EXIT_YES;
}

static int export_as(const struct format *format, const struct export_options *options)
{
	SCOPED(output_release) struct output output = { 0 };
	struct error error;

	if (!options->output)
		return export_otlp(options, NULL);
	if (output_open(&output, options, &error))
		return report(&error, EXIT_USAGE);
	return output_finish(&output, format->write ? write_run(format, options, &output)
						    : export_otlp(options, output.stream));
}

/* What is wrong with these options together, or NULL. */
static const char *objection(const struct format *format, const struct export_options *options)
{
	if (options->output && options->endpoint)
		return "give -o or --endpoint, and not both";
	if (options->signing_key && format->write != export_in_toto)
		return "--sign-with is for in-toto";
	if (options->ops && format->write && format->write != export_ocsf)
		return "--op is for otlp and ocsf";
	if (!format->write)
		return options->run || options->follow || options->position
			       ? NULL
			       : "give a run; or -f or --position, to send every stored run";
	if (options->endpoint || options->follow || options->position || options->has_patience)
		return "--endpoint, -f, --position and --retry-for are for otlp";
	if (!options->run)
		return "export takes one run: a folder, an id or last";
	return options->output ? NULL : "give -o FILE, or -o - for standard output";
}

/* Returns false if the command is to end with `*code`. */
static bool take_options(int argc, char **argv, struct export_options *options, int *code)
{
	static const struct option known[] = {
		{ "format", required_argument, NULL, 'F' },
		{ "output", required_argument, NULL, 'o' },
		{ "endpoint", required_argument, NULL, 'e' },
		{ "position", required_argument, NULL, 'p' },
		{ "key", required_argument, NULL, 'k' },
		{ "sign-with", required_argument, NULL, 's' },
		{ "op", required_argument, NULL, 'O' },
		{ "retry-for", required_argument, NULL, 'r' },
		{ "follow", no_argument, NULL, 'f' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	static const char letters[] = "Foepks";
	const char **texts[] = { &options->format,   &options->output,	 &options->endpoint,
				 &options->position, &options->key_file, &options->signing_key };
	struct log_filter filter = { 0 };
	int option;

	while ((option = getopt_long(argc, argv, ":fho:", known, NULL)) != -1) {
		*code = EXIT_YES;
		if (strchr(letters, option))
			*texts[strchr(letters, option) - letters] = optarg;
		else if (option == 'O' && !filter_by_ops(&filter, optarg))
			*code = usage_error(&log_command, "\"%s\" is not an op", optarg);
		else if (option == 'r' && quantity_duration(optarg, &options->patience))
			*code = usage_error(&export_command, "\"%s\" is not a duration", optarg);
		else if (!strchr("Orf", option))
			*code = other_option(&export_command, option, argv);
		if (*code != EXIT_YES || option == 'h')
			return false;
		options->follow |= option == 'f';
		options->has_patience |= option == 'r';
	}
	options->ops = filter.ops;
	return true;
}

static int export_main(int argc, char **argv)
{
	struct export_options options = { 0 };
	const char *problem;
	int code;

	if (!take_options(argc, argv, &options, &code))
		return code;
	if (argc - optind > 1)
		return usage_error(&export_command,
				   "export takes one run: a folder, an id or last");
	options.run = argv[optind];
	for (size_t i = 0; options.format && i < COUNT_OF(formats); i++) {
		if (strcmp(options.format, formats[i].name) != 0)
			continue;
		problem = objection(&formats[i], &options);
		return problem ? usage_error(&export_command, "%s", problem)
			       : export_as(&formats[i], &options);
	}
	return usage_error(&export_command, "give --format html, sqlite, otlp, ocsf or in-toto");
}

const struct command export_command = {
	.name = "export",
	.summary = "write a run as HTML, SQLite, OCSF or in-toto, or send it as OTLP",
	.help = "Usage: sworn export RUN --format FORMAT -o FILE\n"
		"       sworn export [RUN] --format otlp [--endpoint URL] [-f]\n"
		"\n"
		"  html      one page that needs nothing else\n"
		"  sqlite    the tables of 'sworn query'\n"
		"  ocsf      an OCSF event a line\n"
		"  in-toto   a signed runtime-trace attestation\n"
		"  otlp      OpenTelemetry logs, and a span for each process; reads OTEL_* and\n"
		"            TRACEPARENT. Without RUN, every stored run\n"
		"\n"
		"  -o, --output FILE  where to write; - is standard output\n"
		"  --endpoint URL     otlp: the receiver, such as http://127.0.0.1:4318\n"
		"  -f, --follow       otlp: go on until RUN is closed, or for ever without one\n"
		"  --position DIR     otlp: remember here what was delivered, and send only the "
		"rest.\n"
		"                     -f keeps one under ~/.local/state/sworn by itself\n"
		"  --retry-for T      otlp: give up after so long; 1m, or never with -f\n"
		"  --op OP,...        otlp, ocsf: only these ops, with all denials and gaps\n"
		"  --sign-with FILE   in-toto: an Ed25519 private key in PEM, and not this host's\n"
		"  --key FILE         trust this public key, and not this host's\n"
		"\n"
		"Exits 1 if a run was altered, and 3 if not all was delivered or it cannot be\n"
		"attested.\n"
		"\n"
		"Example:\n"
		"  sworn export last --format html -o report.html\n",
	.main = export_main,
};
