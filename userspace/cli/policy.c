// SPDX-License-Identifier: Apache-2.0
/* sworn policy: reads the command line, and loads the policy as `run` would. */
#include "cli/policy.h"

#include <errno.h>
#include <getopt.h>
#include <stdint.h>
#include <sys/stat.h>

#include "cli/cli.h"
#include "cli/open_run.h"
#include "host/user.h"
#include "policy/hostname.h"
#include "policy/suggest.h"
#include "record/ruling.h"

/* Each run gets a new private folder, so outside a run this name stands in for it. */
#define SOME_TMPDIR "/tmp/sworn-RUN"

#define PROCEED (-1)

enum needs {
	NEEDS_POLICY = 1, /* the first word names one */
	NEEDS_GUARDS = 2, /* and it is to decide as it would in a run */
	NEEDS_RUN = 4,	  /* the last word names one */
};

static const char *const subcommand_names[] = { "init", "learn",   "import", "check",
						"show", "explain", "test",   NULL };

static const struct subcommand {
	int (*main)(const struct policy_request *request);
	int needs;
	size_t least; /* words after the subcommand */
	size_t most;
	const char *usage;
	const char *options; /* by the letters in `known_options` */
} subcommands[] = {
	{ policy_init, 0, 0, 0, "no arguments; give another folder with --workspace", "jwu" },
	{ policy_learn, NEEDS_RUN, 1, 1, "one RUN", "jk" },
	{ policy_import, 0, 1, 1, "one FILE", "jwufe" },
	{ policy_check, NEEDS_POLICY, 1, 1, "one FILE", "jwu" },
	{ policy_show, NEEDS_POLICY, 1, 1, "one FILE", "jwub" },
	{ policy_explain, NEEDS_POLICY | NEEDS_GUARDS, 3, SIZE_MAX, "FILE, ACCESS and TARGET",
	  "jwu" },
	{ policy_test, NEEDS_POLICY | NEEDS_GUARDS | NEEDS_RUN, 2, 2, "FILE and RUN", "jka" },
};

static const struct option known_options[] = {
	{ "json", no_argument, NULL, 'j' },	   { "workspace", required_argument, NULL, 'w' },
	{ "user", required_argument, NULL, 'u' },  { "key", required_argument, NULL, 'k' },
	{ "all", no_argument, NULL, 'a' },	   { "from", required_argument, NULL, 'f' },
	{ "best-effort", no_argument, NULL, 'e' }, { "backend", required_argument, NULL, 'b' },
	{ "help", no_argument, NULL, 'h' },	   { 0 },
};

struct arguments {
	string_list words;	  /* the subcommand and the rest */
	const char *options[128]; /* by letter: the value, or "" */
};

static void arguments_free(struct arguments *arguments)
{
	strings_free(&arguments->words);
}

/* After `explain FILE exec PROGRAM`, an option that is not one of ours is the program's. */
static bool belongs_to_program(const string_list *words, const char *word)
{
	static const char *const ours[] = { "--", "--json", "--workspace", "--user", NULL };
	AUTO_FREE char *name = copy_bytes(word, strcspn(word, "="));

	return words->count >= 4 && !strcmp(words->items[2], "exec") && word_index(name, ours) < 0;
}

/* Returns PROCEED or an exit code. */
static int read_arguments(int argc, char **argv, struct arguments *out)
{
	int option;

	while ((option = getopt_long(argc, argv, "-:h", known_options, NULL)) != -1) {
		if (option == 1)
			array_push(&out->words, copy_string(optarg));
		else if (!strchr("h:?", option))
			out->options[option] = optarg ? optarg : "";
		else
			return other_option(&policy_command, option, argv);
		while (optind < argc && belongs_to_program(&out->words, argv[optind]))
			array_push(&out->words, copy_string(argv[optind++]));
	}
	while (optind < argc)
		array_push(&out->words, copy_string(argv[optind++]));
	return PROCEED;
}

static int find_workspace(const char *given, char **out, struct error *error)
{
	AUTO_FREE char *real = realpath(given, NULL);
	struct stat status;

	if (!real || stat(real, &status) != 0)
		return fail_system(error, errno, "cannot use %s as the workspace", given);
	if (!S_ISDIR(status.st_mode))
		return fail_system(error, ENOTDIR, "cannot use %s as the workspace", given);
	*out = MOVE(real);
	return 0;
}

/* What a run adds to the file's rules on this host, less what is about that one run. */
static int complete_as_for_a_run(struct policy *policy, struct error *error)
{
	SCOPED(resolver_free) struct resolver resolver = { 0 };

	resolver_read(-1, &resolver);
	policy_add_search(policy, &resolver.search);
	return ruling_add_guards(policy, &(struct run_plan){ 0 }, error);
}

static int load_and_call(const struct subcommand *subcommand, struct policy_request *request)
{
	SCOPED(table_free) struct table table = { 0 };
	AUTO(policy_free) struct policy *policy = NULL;
	struct error error;

	if (!(subcommand->needs & NEEDS_POLICY))
		return subcommand->main(request);
	if (policy_load(request->name, request->context, &policy, &error))
		return report(&error, EXIT_USAGE);
	if (subcommand->needs & NEEDS_GUARDS && complete_as_for_a_run(policy, &error))
		return report(&error, EXIT_USAGE);
	if (policy_compile(policy, &table, &error))
		return report(&error, EXIT_USAGE);
	request->policy = policy;
	request->table = table;
	return subcommand->main(request);
}

static int call_for_folder(const struct subcommand *subcommand, const struct arguments *arguments,
			   struct policy_request request)
{
	const char *given = arguments->options['w'];
	SCOPED(user_free) struct user user = { 0 };
	AUTO_FREE char *workspace = NULL;
	struct error error;

	if (user_find(arguments->options['u'], &user, &error) ||
	    find_workspace(given ? given : ".", &workspace, &error))
		return report(&error, EXIT_USAGE);
	request.context = &(struct policy_context){ .workspace = workspace,
						    .home = user.home,
						    .tmpdir = SOME_TMPDIR };
	request.uid = user.uid;
	return load_and_call(subcommand, &request);
}

/* Relative paths, ~ and ${TMPDIR} then mean what they meant in that run. */
static int call_for_run(const struct subcommand *subcommand, const struct arguments *arguments,
			struct policy_request request)
{
	SCOPED(opened_run_free) struct opened_run run = { 0 };
	SCOPED(recording_free) struct recording recording = { 0 };
	int code = open_run(arguments->words.items[arguments->words.count - 1],
			    arguments->options['k'], &run);
	struct error error;

	if (code != EXIT_YES)
		return code;
	if (recording_read(run.reader, &recording, &error))
		return report_unreadable(&run, &error);
	request.recording = &recording;
	request.context = &recording.context;
	request.uid = recording.uid;
	return load_and_call(subcommand, &request);
}

static int call(const struct subcommand *subcommand, const struct arguments *arguments)
{
	const string_list *words = &arguments->words;
	struct policy_request request = { .json = arguments->options['j'],
					  .all = arguments->options['a'],
					  .best_effort = arguments->options['e'],
					  .from = arguments->options['f'],
					  .backend = arguments->options['b'] };

	if (words->count - 1 < subcommand->least || words->count - 1 > subcommand->most)
		return usage_error(&policy_command, "policy %s takes %s", words->items[0],
				   subcommand->usage);
	for (const struct option *option = known_options; option->name; option++)
		if (arguments->options[option->val] && !strchr(subcommand->options, option->val))
			return usage_error(&policy_command, "policy %s does not take --%s",
					   words->items[0], option->name);
	if (words->count > 1) {
		request.name = words->items[1];
		request.words = words->items + 2;
		request.word_count = words->count - 2;
	}
	return subcommand->needs & NEEDS_RUN ? call_for_run(subcommand, arguments, request)
					     : call_for_folder(subcommand, arguments, request);
}

static int policy_main(int argc, char **argv)
{
	SCOPED(arguments_free) struct arguments arguments = { 0 };
	const string_list *words = &arguments.words;
	int code = read_arguments(argc, argv, &arguments);
	AUTO_FREE char *hint = NULL;
	int index;

	if (code != PROCEED)
		return code;
	if (!words->count)
		return usage_error(
			&policy_command,
			"policy needs init, learn, import, check, show, explain or test");
	index = word_index(words->items[0], subcommand_names);
	if (index >= 0)
		return call(&subcommands[index], &arguments);
	hint = suggest(words->items[0], subcommand_names);
	return usage_error(&policy_command, "unknown command \"policy %s\"; %s", words->items[0],
			   hint);
}

const struct command policy_command = {
	.name = "policy",
	.summary = "draft a policy, check it, or ask what it would decide",
	.help = "Usage: sworn policy init\n"
		"       sworn policy learn RUN\n"
		"       sworn policy import --from openshell|srt|mxc FILE [--best-effort]\n"
		"       sworn policy check FILE\n"
		"       sworn policy show FILE [--backend lsm|tracepoint]\n"
		"       sworn policy explain FILE ACCESS TARGET [ARG...]\n"
		"       sworn policy test FILE RUN [--all]\n"
		"\n"
		"  init      print a first policy for the project in this folder\n"
		"  learn     print the least policy that would have allowed a run\n"
		"  import    print another sandbox's policy as one of sworn's; exit 2 if that\n"
		"            would allow more than the original, unless --best-effort is given\n"
		"  check     exit 0, or 2 with the file, line and cause; warn of doubtful rules\n"
		"  show      list each expanded rule, its origin, and whether this host enforces "
		"it\n"
		"  explain   print allow (exit 0) or deny (exit 1), then the rule that decides\n"
		"  test      list what FILE would have refused in a run; exit 1 if anything,\n"
		"            or 3 if the record cannot tell\n"
		"\n"
		"RUN is a folder, a run id, or last. FILE is a policy file or a preset:\n"
		"  base  default  read-only  strict  claude-code  codex  c\n"
		"  go  node  python  rust, and each of these four with -offline\n"
		"\n"
		"ACCESS is read, write or exec with a path; or connect or listen with\n"
		"[udp/]ADDRESS:PORT, [udp/]HOST:PORT, unix:PATH or unix:@NAME. For exec, ARGs are\n"
		"the program's arguments. For connect, an ARG is the program that connects.\n"
		"\n"
		"  --workspace DIR   where relative paths start (default: the current folder)\n"
		"  --user USER       whose home ~ is (default: who called sudo, else you)\n"
		"  --key FILE        for a RUN: trust this public key, and not this host's\n"
		"  --json            print JSON\n"
		"\n"
		"Example:\n"
		"  sworn policy init >policy.yaml\n"
		"  sworn policy learn last >policy.yaml     # after 'sudo sworn run --observe'\n"
		"  sworn policy import --from srt srt-settings.json >policy.yaml\n"
		"  sworn policy check policy.yaml\n"
		"  sworn policy show default\n"
		"  sworn policy explain policy.yaml write src/main.c\n"
		"  sworn policy test policy.yaml last\n",
	.main = policy_main,
};
