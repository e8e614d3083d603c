// SPDX-License-Identifier: Apache-2.0
#include "cli/run_options.h"

#include <fcntl.h>
#include <getopt.h>
#include <limits.h>

#include "policy/quantity.h"
#include "record/client.h"

#define BUFFER_DEFAULT (8U << 20)
#define BUFFER_MAX (1U << 30)

static const struct option long_options[] = {
	{ "policy", required_argument, NULL, 'p' },
	{ "output", required_argument, NULL, 'o' },
	{ "workspace", required_argument, NULL, 'w' },
	{ "user", required_argument, NULL, 'u' },
	{ "pid", required_argument, NULL, 'P' },
	{ "cgroup", required_argument, NULL, 'C' },
	{ "unit", required_argument, NULL, 'U' },
	{ "task", required_argument, NULL, 't' },
	{ "observe", no_argument, NULL, 'O' },
	{ "best-effort", no_argument, NULL, 'e' },
	{ "backend", required_argument, NULL, 'B' },
	{ "buffer", required_argument, NULL, 'b' },
	{ "capture", no_argument, NULL, 'c' },
	{ "ready-file", required_argument, NULL, 'r' },
	{ "json", no_argument, NULL, 'j' },
	{ "quiet", no_argument, NULL, 'q' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

/* The kernel takes only a power of two, of at least a page, so the size is rounded up. */
static bool parse_buffer(const char *text, u32 *out)
{
	u64 bytes;

	if (quantity_size(text, &bytes) || !bytes || bytes > BUFFER_MAX)
		return false;
	for (*out = (u32)getpagesize(); *out < bytes;)
		*out *= 2;
	return true;
}

static bool parse_pid(const char *text, pid_t *out)
{
	char *end;
	long number = strtol(text, &end, 10);

	*out = (pid_t)number;
	return !*end && number > 0 && number <= INT_MAX;
}

static int take_option(const struct command *command, int option, char **argv,
		       struct run_options *out)
{
	struct run_request *request = &out->request;

	switch (option) {
	case 'p':
		request->policy = optarg;
		return PARSED;
	case 'o':
		request->output = optarg;
		return PARSED;
	case 'w':
		request->workspace = optarg;
		return PARSED;
	case 'u':
		request->user = optarg;
		return PARSED;
	case 'r':
		request->ready_file = optarg;
		return PARSED;
	case 't':
		request->task = optarg;
		return PARSED;
	case 'C':
		request->cgroup = optarg;
		return PARSED;
	case 'U':
		request->unit = optarg;
		return PARSED;
	case 'P':
		if (parse_pid(optarg, &request->pid))
			return PARSED;
		return usage_error(command, "--pid is a process's number, not \"%s\"", optarg);
	case 'O':
		request->observe = true;
		return PARSED;
	case 'e':
		request->best_effort = true;
		return PARSED;
	case 'c':
		request->capture = true;
		return PARSED;
	case 'j':
	case 'q':
		out->telling = option == 'j' ? TELL_RECEIPT : TELL_NOTHING;
		return PARSED;
	case 'B':
		if (backend_parse(optarg, &request->backend))
			return PARSED;
		return usage_error(command, "--backend is auto, lsm or tracepoint, not \"%s\"",
				   optarg);
	case 'b':
		if (parse_buffer(optarg, &request->ring_bytes))
			return PARSED;
		return usage_error(command,
				   "--buffer is a size such as 64MiB, up to 1GiB, not \"%s\"",
				   optarg);
	default:
		return other_option(command, option, argv);
	}
}

/* getopt would read -observe as -o bserve, and the run would enforce. */
static bool lacks_a_dash(const char *word)
{
	for (const struct option *option = long_options; word && option->name; option++)
		if (word[0] == '-' && !strcmp(word + 1, option->name) && option->val != 'h')
			return true;
	return false;
}

int parse_run_options(const struct command *command, int argc, char **argv, struct run_options *out)
{
	int code = PARSED, option;

	*out = (struct run_options){ .request.ring_bytes = BUFFER_DEFAULT,
				     .telling = TELL_SUMMARY };
	while (code == PARSED) {
		if (lacks_a_dash(argv[optind]))
			return usage_error(command, "unknown option %s; did you mean -%s?",
					   argv[optind], argv[optind]);
		option = getopt_long(argc, argv, "+:p:o:qh", long_options, NULL);
		if (option == -1)
			break;
		code = take_option(command, option, argv, out);
	}
	return code;
}

/* A closed standard stream would be taken by the next file that sworn opens, such as the log. */
static void fill_streams(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDWR);
	while (fd >= 0 && fd <= STDERR_FILENO);
	close_fd(&fd);
}

static enum run_fate ask_daemon(const struct run_options *options, FILE *out,
				struct run_outcome *outcome)
{
	struct error error;
	int err = client_run(&options->request, print_notice, outcome, &error);

	if (err) {
		say("%s", error.text);
		return err < 0 ? RUN_NOT_STARTED : RUN_UNFINISHED;
	}
	if (outcome->receipt)
		tell_outcome(outcome, options->telling, out);
	return RUN_CLOSED_WHOLE;
}

enum run_fate carry_out(const struct run_options *options, FILE *out, struct run_outcome *outcome)
{
	AUTO(session_free) struct session *session = NULL;
	struct error error;

	fill_streams();
	if (geteuid() != 0 && client_has_daemon())
		return ask_daemon(options, out, outcome);
	if (session_start(&options->request, print_notice, &session, &error))
		return report(&error, RUN_NOT_STARTED);
	return see_through(session, options->telling, out, outcome) ? RUN_CLOSED_WHOLE
								    : RUN_UNFINISHED;
}
