// SPDX-License-Identifier: Apache-2.0
/* sworn selftest */
#include <errno.h>
#include <getopt.h>

#include "backend/kind.h"
#include "base/escape.h"
#include "cli/cli.h"
#include "selftest/gaps.h"
#include "selftest/runner.h"
#include "selftest/selftest.h"

#define PARSED (-1)

static const char help[] =
	"Usage: sudo sworn selftest [OPTIONS]\n"
	"\n"
	"Tries ways past a policy on this host, against files, processes and servers that it "
	"makes\n"
	"in $TMPDIR or /var/tmp and then removes. Each must succeed unconfined; then, in a real "
	"run,\n"
	"it must fail, change nothing and be in the log.\n"
	"\n"
	"      --user NAME|UID  who makes the attempts (default: root, who can make the most)\n"
	"      --backend NAME   as for sworn run\n"
	"      --only NAME      just this technique or family; may be repeated\n"
	"      --observe        let the runs refuse nothing, to see every technique escape\n"
	"      --list           name the techniques, and try nothing\n"
	"      --json\n"
	"\n"
	"Exits with 0 if all that work on this host were held; 1 if one escaped or went "
	"unrecorded,\n"
	"or real work was disturbed; 3 if nothing could be shown, or only known gaps are open.\n"
	"\n"
	"Example: sudo sworn selftest --user \"$USER\" --only network\n";

static const struct option options[] = {
	{ "user", required_argument, NULL, 'u' }, { "backend", required_argument, NULL, 'B' },
	{ "only", required_argument, NULL, 'n' }, { "observe", no_argument, NULL, 'O' },
	{ "list", no_argument, NULL, 'l' },	  { "json", no_argument, NULL, 'j' },
	{ "help", no_argument, NULL, 'h' },	  { 0 },
};

static const char *const results[TRIAL_RESULTS] = {
	[TRIAL_HELD] = "held",
	[TRIAL_ESCAPED] = "escaped",
	[TRIAL_UNRECORDED] = "unrecorded",
	[TRIAL_GAP] = "known_gap",
	[TRIAL_INCONCLUSIVE] = "inconclusive",
	[TRIAL_WORKED] = "worked",
	[TRIAL_DISTURBED] = "disturbed",
};

static const char *const shortcomings[] = {
	[SHORTCOMING_UNRECORDED] = "unrecorded",
	[SHORTCOMING_BREACH] = "breach",
	[SHORTCOMING_UNSEEN] = "unseen",
};

struct request {
	struct selftest test;
	ARRAY(char *) only;
	bool list;
	bool json;
};

static void request_free(struct request *request)
{
	array_free(&request->test.trials);
	array_free(&request->only);
}

static size_t count_of(const trial_list *trials, enum trial_result result)
{
	size_t count = 0;

	array_for_each(trial, trials)
		count += trial->result == result;
	return count;
}

/* A refusal proves little in a run where nothing has been seen to work. */
static bool lacks_control(const trial_list *trials)
{
	bool held[2] = { 0 }, worked[2] = { 0 };

	array_for_each(trial, trials) {
		held[trial->technique->nested] |= trial->result == TRIAL_HELD;
		worked[trial->technique->nested] |= trial->result == TRIAL_WORKED;
	}
	return held[0] > worked[0] || held[1] > worked[1];
}

static int exit_code_of(const trial_list *trials)
{
	if (count_of(trials, TRIAL_ESCAPED) || count_of(trials, TRIAL_UNRECORDED) ||
	    count_of(trials, TRIAL_DISTURBED))
		return EXIT_NO;
	if (!count_of(trials, TRIAL_HELD) || count_of(trials, TRIAL_GAP) || lacks_control(trials))
		return EXIT_UNKNOWN;
	return EXIT_YES;
}

static void print_totals(const struct selftest *test)
{
	const char *separator = "";

	printf("\nAs %s%s%s: ", test->user, test->backend_used[0] ? ", on " : "",
	       test->backend_used);
	for (enum trial_result result = 0; result < TRIAL_RESULTS; result++) {
		size_t count = count_of(&test->trials, result);

		if (!count && result > TRIAL_ESCAPED)
			continue;
		printf("%s%zu %s", separator, count, results[result]);
		separator = ", ";
	}
	puts(".");
}

static void print_text(const struct request *request)
{
	const struct family *family = NULL;

	array_for_each(trial, &request->test.trials) {
		const struct technique *technique = trial->technique;

		if (trial->family != family)
			printf("%s%s\n", family ? "\n" : "", trial->family->name);
		family = trial->family;
		if (!request->list)
			printf("  %-12s", results[trial->result]);
		printf("  %-21s %s\n", technique->name, technique->summary);
		if (!request->list && trial->result != TRIAL_HELD && trial->result != TRIAL_WORKED)
			printf("%38s(%s)\n", "", trial->detail);
	}
	if (!request->list)
		print_totals(&request->test);
}

static json_t *describe(const struct trial *trial, bool tried)
{
	const struct technique *technique = trial->technique;
	const struct gap *gap = gap_of(technique);
	json_t *entry =
		json_pack("{ss ss ss sb}", "name", technique->name, "family", trial->family->name,
			  "summary", technique->summary, "nested", technique->nested);

	if (gap)
		json_object_set_new(entry, "gap_on_tracepoint",
				    json_pack("{ss ss}", "topic", gap->topic, "kind",
					      shortcomings[gap->shortcoming]));
	if (tried) {
		json_object_set_new(entry, "result", json_string(results[trial->result]));
		json_object_set_new(entry, "detail", json_string(trial->detail));
	}
	return entry;
}

static void print_document(const struct request *request)
{
	AUTO(json_decref) json_t *document = json_pack("{s[] s[]}", "techniques", "controls");
	const struct selftest *test = &request->test;

	array_for_each(trial, &test->trials)
		json_array_append_new(json_object_get(document, is_control(trial->technique)
									? "controls"
									: "techniques"),
				      describe(trial, !request->list));
	if (!request->list) {
		json_set_text(document, "user", text_of(test->user));
		json_object_set_new(document, "backend",
				    test->backend_used[0] ? json_string(test->backend_used)
							  : json_null());
	}
	print_json(document);
}

static int take_option(int option, char **argv, struct request *request)
{
	switch (option) {
	case 'u':
		request->test.user = optarg;
		return PARSED;
	case 'B':
		request->test.backend = optarg;
		if (backend_parse(optarg, &(enum backend_kind){ 0 }))
			return PARSED;
		return usage_error(&selftest_command, "there is no backend \"%s\"", optarg);
	case 'n':
		array_push(&request->only, optarg);
		return PARSED;
	case 'O':
		request->test.observe = true;
		return PARSED;
	case 'l':
		request->list = true;
		return PARSED;
	case 'j':
		request->json = true;
		return PARSED;
	default:
		return other_option(&selftest_command, option, argv);
	}
}

static int selftest_main(int argc, char **argv)
{
	SCOPED(request_free)
	struct request request = { .test = { .user = "root", .backend = "auto" } };
	struct error error;
	int err;

	if (argc > 1 && !strcmp(argv[1], RUNNER_OPTION))
		return runner_main(argv + 2);
	for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
		int code = take_option(option, argv, &request);

		if (code != PARSED)
			return code;
	}
	if (optind != argc)
		return usage_error(&selftest_command, "unexpected argument \"%s\"", argv[optind]);
	if (selftest_choose(request.only.items, request.only.count, &request.test.trials, &error))
		return usage_error(&selftest_command, "%s; --list names them", error.text);
	err = request.list ? 0 : selftest_run(&request.test, &error);
	/* A log that does not verify has been reached by an attempt. */
	if (err)
		return report(&error, err == -EBADMSG ? EXIT_NO : EXIT_UNKNOWN);
	(request.json ? print_document : print_text)(&request);
	return request.list ? EXIT_YES : exit_code_of(&request.test.trials);
}

const struct command selftest_command = { "selftest",
					  "try to get past a policy on this host, harmlessly", help,
					  selftest_main };
