// SPDX-License-Identifier: Apache-2.0
#include "cli/cli.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/escape.h"
#include "base/memory.h"
#include "policy/policy.h"
#include "policy/suggest.h"

__attribute__((format(printf, 1, 0))) static void say_list(const char *format, va_list args)
{
	SCOPED(buffer_free) struct buffer safe = { 0 };
	AUTO_FREE char *message = NULL;

	if (vasprintf(&message, format, args) < 0)
		out_of_memory();
	add_message_for_terminal(&safe, text_of(message));
	fprintf(stderr, "sworn: %s\n", safe.data);
}

void say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say_list(format, args);
	va_end(args);
}

int report(const struct error *error, int code)
{
	say("%s", error->text);
	return code;
}

int usage_error(const struct command *command, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say_list(format, args);
	va_end(args);
	fprintf(stderr, "Try 'sworn %s --help'.\n", command->name);
	return EXIT_USAGE;
}

/* The help names every option, so no command needs a second list of them. */
static int unknown_long_option(const struct command *command, const char *word)
{
	SCOPED(strings_free) string_list names = { 0 };
	AUTO_FREE char *typed = copy_bytes(word + 2, strcspn(word + 2, "="));
	const char *nearest;

	for (const char *at = command->help; (at = strstr(at, "--"));) {
		size_t length = strspn(at += 2, "abcdefghijklmnopqrstuvwxyz-");

		if (length)
			array_push(&names, copy_bytes(at, length));
	}
	array_push(&names, NULL);
	nearest = nearest_word(typed, (const char *const *)names.items);
	if (nearest && strcmp(nearest, typed) != 0)
		return usage_error(command, "unknown option %s; did you mean --%s?", word, nearest);
	return usage_error(command, "unknown option %s", word);
}

int other_option(const struct command *command, int option, char **argv)
{
	const char *word = argv[optind - 1];

	if (option == 'h') {
		fputs(command->help, stdout);
		return EXIT_YES;
	}
	if (option == ':')
		return usage_error(command, "%s needs a value", word);
	if (strncmp(word, "--", 2) != 0 || (optopt && !strchr(word, '=')))
		return usage_error(command, "unknown option -%c", optopt);
	if (optopt)
		return usage_error(command, "%.*s takes no value", (int)strcspn(word, "="), word);
	return unknown_long_option(command, word);
}

void print_json(const json_t *document)
{
	/* ASCII only, so that no character in a name can act on a terminal. */
	json_dumpf(document, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
	putchar('\n');
}

bool is_terminal(FILE *stream)
{
	const char *kind = getenv("TERM");

	return !(kind && !strcmp(kind, "dumb")) && isatty(fileno(stream));
}
