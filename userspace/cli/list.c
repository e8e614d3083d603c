// SPDX-License-Identifier: Apache-2.0
/* sworn list: the stored runs that the caller may read. */
#include <errno.h>
#include <getopt.h>

#include "cli/open_run.h"
#include "cli/view.h"
#include "evidence/store.h"
#include "history/notes.h"
#include "history/receipt.h"

#define RUNS_SHOWN 30
#define COMMAND_COLUMNS 60

/* The stored receipt spares reading the events. A run that is still going has none. */
static json_t *receipt_of(const struct opened_run *run)
{
	AUTO(history_free) struct history *history = NULL;
	json_t *receipt = NULL;
	struct error error;
	int err = receipt_stored(run->reader, &receipt, &error);

	if (err == -ENOENT) {
		history = history_new();
		err = history_read(history, run->reader, &error);
		receipt = err ? NULL : receipt_brief(history, run->reader);
	}
	if (err && reader_status(run->reader)->integrity != INTEGRITY_ALTERED)
		report_unreadable(run, &error);
	return receipt;
}

static void set_count(json_t *entry, const json_t *receipt, const char *list)
{
	set_number(entry, list,
		   json_array_size(fact(receipt, "effects", list)) +
			   json_integer_value(fact(receipt, "omitted", list)));
}

static const char *state_of(const struct log_status *status, const json_t *receipt)
{
	if (status->integrity == INTEGRITY_ALTERED)
		return "altered";
	if (!receipt)
		return "unreadable";
	return status->integrity == INTEGRITY_CLOSED ? "closed" : "unfinished";
}

static json_t *describe_run(const char *id, const char *key_file)
{
	static const char *const copied[] = { "started",   "ended", "exit_code", "command",
					      "workspace", "user",  "adopted" };
	SCOPED(opened_run_free) struct opened_run run = { 0 };
	AUTO(json_decref) json_t *receipt = NULL;
	json_t *entry = json_object();
	const struct log_status *status;

	set_word(entry, "id", id);
	set_word(entry, "state", "unreadable");
	if (open_run_as_it_is(id, key_file, &run) != EXIT_YES)
		return entry;
	status = reader_status(run.reader);
	receipt = status->integrity == INTEGRITY_ALTERED ? NULL : receipt_of(&run);
	set_word(entry, "state", state_of(status, receipt));
	set_word(entry, "folder", run.folder);
	if (!receipt)
		return entry;
	json_object_set_new(entry, "trusted", json_boolean(status->trusted));
	for (size_t i = 0; i < COUNT_OF(copied); i++)
		json_object_set(entry, copied[i], fact(receipt, "run", copied[i]) ?: json_null());
	json_object_set(entry, "verdict", json_object_get(receipt, "verdict"));
	set_number(entry, "events", status->events);
	set_count(entry, receipt, "changed");
	set_count(entry, receipt, "denied");
	return entry;
}

/* The worst that can be said of a run, in a word. */
static const char *headline(const json_t *entry, enum tone *tone)
{
	static const char *const worst_first[] = { "breached", "rejected", "incomplete", "unknown",
						   "accepted", "observed", "held" };
	const char *state = json_string_value(json_object_get(entry, "state"));
	const char *word = json_is_false(json_object_get(entry, "trusted")) ? "untrusted" : NULL;
	json_t *answer;
	const char *key;

	if (strcmp(state, "closed") != 0)
		word = state;
	for (size_t i = 0; !word && i < COUNT_OF(worst_first); i++)
		json_object_foreach(json_object_get(entry, "verdict"), key, answer)
			if (json_says(answer, worst_first[i]))
				word = worst_first[i];
	word = word ? word : "unknown";
	*tone = is_one_of(text_of(word), "accepted observed held") ? TONE_PLAIN : TONE_WARNING;
	if (is_one_of(text_of(word), "altered breached rejected"))
		*tone = TONE_BAD;
	return word;
}

static void print_number(const json_t *entry, const char *key, int width)
{
	const json_t *value = json_object_get(entry, key);

	if (json_is_integer(value))
		printf("%*lld  ", width, json_integer_value(value));
	else
		printf("%*s  ", width, "-");
}

static void print_run(const struct page *page, const json_t *entry)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	SCOPED(buffer_free) struct buffer argv = { 0 };
	enum tone tone;
	const char *word = headline(entry, &tone);

	add_for_terminal(&text, json_text(json_object_get(entry, "id")));
	printf("%-28s ", text.data);
	print_column(page, tone, word, 11);
	print_number(entry, "exit_code", 4);
	print_number(entry, "changed", 7);
	print_number(entry, "denied", 6);
	buffer_clear(&text);
	add_json_words(&argv, json_object_get(entry, "command"));
	add_command_line(&text, page, buffer_text(&argv), COMMAND_COLUMNS);
	buffer_add_string(&text,
			  json_is_true(json_object_get(entry, "adopted")) ? " (adopted)" : "");
	fputs(text.data, stdout);
	buffer_clear(&text);
	buffer_add_string(&text, "  in ");
	add_fitted(&text, page, json_text(json_object_get(entry, "workspace")), COMMAND_COLUMNS);
	print_toned(page, TONE_ROUTINE, text.size > strlen("  in ") ? text.data : "");
	putchar('\n');
}

static int list_main(int argc, char **argv)
{
	SCOPED(buffer_free) struct buffer ids = { 0 };
	AUTO(json_decref) json_t *runs = json_array();
	struct view_options options;
	size_t closed, count = 0, older;
	struct text left, id;
	struct page page;
	int code;

	if (!take_view_options(&list_command, argc, argv, &options, &code))
		return code;
	if (optind != argc)
		return usage_error(&list_command, "list takes no operand");
	if (check_key_file(options.key_file) != EXIT_YES)
		return EXIT_USAGE;
	page = view_page(&options, NULL);
	closed = store_list_runs(&ids);
	for (left = buffer_text(&ids); text_next_item(&left, &id);)
		count++;
	older = options.all || options.json || count < RUNS_SHOWN ? 0 : count - RUNS_SHOWN;
	if (count && !options.json)
		printf("%-28s VERDICT    EXIT  CHANGED  DENIED  COMMAND\n", "RUN");
	left = buffer_text(&ids);
	for (size_t i = 0; text_next_item(&left, &id); i++) {
		if (i < older)
			continue;
		json_array_append_new(runs, describe_run(id.data, options.key_file));
		if (!options.json)
			print_run(&page, json_array_get(runs, i - older));
	}
	if (options.json)
		print_json(runs);
	fflush(stdout);
	if (!count)
		say("%s/runs has no run that you may read", state_dir());
	if (older)
		say("%zu older runs are not shown; --all lists them", older);
	if (closed)
		say("%zu stored runs are not yours to read", closed);
	return EXIT_YES;
}

const struct command list_command = {
	.name = "list",
	.summary = "list the stored runs",
	.help = "Usage: sworn list [--all] [--json] [--key FILE]\n"
		"\n"
		"Verifies and lists the newest 30 stored runs that you may read, oldest first. An "
		"id\n"
		"starts with the run's date and time in UTC. VERDICT is the worst of its "
		"verdicts.\n"
		"\n"
		"  --all        list every run, and shorten nothing\n"
		"  --json       print every run, with all three verdicts\n" KEY_HELP "\n"
		"Example:\n"
		"  sworn list\n",
	.main = list_main,
};
