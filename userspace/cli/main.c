// SPDX-License-Identifier: Apache-2.0
/* Finds the command and runs it. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/scope.h"
#include "cli/cli.h"
#include "policy/suggest.h"
#include "record/join.h"

// clang-format off
static const struct command *const commands[] = {
	&doctor_command,
	&selftest_command,
	&run_command,
	&watch_command,
	&daemon_command,
	&reload_command,
	&grant_command,
	&recover_command,
	&stop_command,
	&ps_command,
	&list_command,
	&show_command,
	&log_command,
	&tree_command,
	&why_command,
	&who_command,
	&diff_command,
	&query_command,
	&export_command,
	&verify_command,
	&check_command,
	&hook_command,
	&key_command,
	&policy_command,
	NULL,
};
// clang-format on

/* Words that people take for a command, and what they were after. */
static const struct {
	const char *typed;
	const char *meant;
} guesses[] = {
	{ "observe", "run --observe" }, { "enforce", "run --policy" },
	{ "init", "policy init" },	{ "learn", "policy learn" },
	{ "import", "policy import" },	{ "explain", "policy explain" },
	{ "version", "--version" },	{ "--version", "--version" },
	{ "--help", "--help" },
};

static void print_usage(FILE *out)
{
	fputs("Usage: sworn COMMAND [OPTIONS]\n\n"
	      "Enforces a policy in the kernel, and keeps signed evidence of what was done.\n\n",
	      out);
	for (const struct command *const *command = commands; *command; command++)
		fprintf(out, "  %-10s %s\n", (*command)->name, (*command)->summary);
	fputs("\n'sworn COMMAND --help' has the options and an example.\n"
	      "'sworn --version' prints the version.\n\n"
	      "Example: sudo sworn run -- make test\n",
	      out);
}

static const char *likely_meaning(const char *name)
{
	const char *names[COUNT_OF(commands) + COUNT_OF(guesses)] = { 0 };
	const char *nearest;
	size_t count = 0;

	for (; commands[count]; count++)
		names[count] = commands[count]->name;
	for (size_t i = 0; i < COUNT_OF(guesses); i++)
		names[count++] = guesses[i].typed;
	nearest = nearest_word(name, names);
	for (size_t i = 0; i < COUNT_OF(guesses); i++)
		if (nearest == guesses[i].typed)
			return guesses[i].meant;
	return nearest;
}

static int unknown_command(const char *name)
{
	const char *meant = likely_meaning(name);

	if (meant)
		say("unknown command \"%s\"; did you mean \"%s\"?", name, meant);
	else if (name[0] == '-')
		say("the command comes before options such as %s; 'sworn --help' lists them", name);
	else
		say("unknown command \"%s\"; 'sworn --help' lists them", name);
	return EXIT_USAGE;
}

static const struct command *find_command(const char *name)
{
	const struct command *const *command = commands;

	while (*command && strcmp(name, (*command)->name) != 0)
		command++;
	return *command;
}

static int print_help(const char *topic)
{
	const struct command *command = topic ? find_command(topic) : NULL;

	if (command)
		fputs(command->help, stdout);
	else
		print_usage(stdout);
	return EXIT_YES;
}

static int dispatch(int argc, char **argv)
{
	const char *name = argv[0];
	const struct command *command = find_command(name);

	if (command)
		return command->main(argc, argv);
	if (!strcmp(name, "--help") || !strcmp(name, "-h") || !strcmp(name, "help"))
		return print_help(argv[1]);
	if (!strcmp(name, "--version")) {
		puts("sworn " SWORN_VERSION);
		return EXIT_YES;
	}
	return unknown_command(name);
}

int main(int argc, char **argv)
{
	int code;

	/* A copy that was given capabilities must do nothing else with them. */
	if (is_join_helper())
		join_helper_main(argc, argv);
	if (argc < 2) {
		print_usage(stderr);
		return EXIT_USAGE;
	}
	code = dispatch(argc - 1, argv + 1);
	if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE) {
		say("cannot write the output: %s", strerror(errno));
		return EXIT_USAGE;
	}
	return code;
}
