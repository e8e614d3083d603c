// SPDX-License-Identifier: Apache-2.0
/* sworn who: what created, changed, renamed or deleted a path, in any number of runs. */
#include <getopt.h>

#include "cli/open_run.h"
#include "cli/who.h"
#include "evidence/store.h"
#include "history/custody.h"
#include "history/notes.h"
#include "history/verdict.h"

struct source {
	char *name;
	char *workspace;
	struct log_status status;
	ARRAY(u64) chosen; /* events, in order */
};

struct search {
	struct view_options options;
	ARRAY(struct source) sources;
	struct custody custody;
	json_t *unread;
	json_t *incomplete;
	size_t forbidden; /* stored runs that are not the caller's */
};

static void search_release(struct search *search)
{
	array_for_each(source, &search->sources) {
		free(source->name);
		free(source->workspace);
		array_free(&source->chosen);
	}
	array_free(&search->sources);
	custody_free(&search->custody);
	json_decref(search->unread);
	json_decref(search->incomplete);
}

static void add_name(json_t *list, const char *name)
{
	SCOPED(buffer_free) struct buffer valid = { 0 };

	add_valid_utf8(&valid, text_of(name));
	json_array_append_new(list, json_string(valid.data));
}

/* Whether the run accounts for every attempt, by the receipt's test and without its cost. */
static bool is_complete(const struct history *counted, const struct reader *reader)
{
	AUTO(json_decref) json_t *facts = merge_notes(reader_notes(reader));

	add_verdict(facts, counted);
	return json_says(fact(facts, "verdict", "evidence"), "complete");
}

static bool is_known(const struct search *search, const struct log_status *status)
{
	array_for_each(source, &search->sources)
		if (!memcmp(source->status.head, status->head, sizeof(status->head)))
			return true;
	return false;
}

static int gather(struct search *search, const char *name)
{
	SCOPED(opened_run_free) struct opened_run run = { 0 };
	AUTO(history_free) struct history *history = history_new();
	int code = open_one_of_many(name, search->options.key_file, &run);
	size_t before = search->custody.deeds.count;
	const struct event *event;
	struct error error;
	int got;

	if (code != EXIT_YES || is_known(search, reader_status(run.reader)))
		return code;
	history_take_notes(history, reader_notes(run.reader));
	while ((got = reader_next(run.reader, &event, &error)) > 0) {
		history_add(history, event);
		custody_add(&search->custody, (u32)search->sources.count, event);
	}
	if (got) {
		search->custody.deeds.count = before;
		return report_unreadable(&run, &error);
	}
	if (!is_complete(history, run.reader))
		add_name(search->incomplete, name);
	array_push(&search->sources,
		   (struct source){ .name = copy_string(run.folder),
				    .workspace = copy_string(history->places.workspace.data),
				    .status = *reader_status(run.reader) });
	return EXIT_YES;
}

static void gather_store(struct search *search)
{
	SCOPED(buffer_free) struct buffer ids = { 0 };
	struct text left, id;

	search->forbidden = store_list_runs(&ids);
	left = buffer_text(&ids);
	if (search->forbidden)
		say("stored runs that are not yours to read, and were not searched: %zu",
		    search->forbidden);
	while (text_next_item(&left, &id))
		if (gather(search, id.data) != EXIT_YES)
			add_name(search->unread, id.data);
}

/*
 * Appends `path`, taken from `folder`, and a NUL. The log has real paths, so links on the way are
 * followed as far as they still exist here; the last name only if `follow_last`.
 */
static void add_resolved(struct buffer *list, const char *folder, const char *path,
			 bool follow_links, bool follow_last)
{
	AUTO_FREE char *whole = format_string("%s/%s", *path == '/' ? "" : folder, path);
	SCOPED(buffer_free) struct buffer so_far = { 0 };
	struct text rest = text_of(whole), name;

	while (path_next_name(&rest, &name)) {
		AUTO_FREE char *real = NULL;

		if (text_equal(name, text_of(".."))) {
			so_far.size -= so_far.size ? base_name(buffer_text(&so_far)).size + 1 : 0;
		} else if (!text_equal(name, text_of("."))) {
			buffer_add_byte(&so_far, '/');
			buffer_add_text(&so_far, name);
			real = follow_links && (rest.size || follow_last)
				       ? realpath(so_far.data, NULL)
				       : NULL;
		}
		if (real) {
			buffer_clear(&so_far);
			buffer_add_string(&so_far, real[1] ? real : "");
		}
	}
	buffer_add_text(list, so_far.size ? buffer_text(&so_far) : text_of("/"));
	buffer_add_byte(list, '\0');
}

static size_t choose_here(struct search *search, const char *path)
{
	SCOPED(buffer_free) struct buffer paths = { 0 };
	AUTO_FREE char *here = getcwd(NULL, 0);

	if (!here && *path != '/')
		return 0;
	add_resolved(&paths, here, path, false, false);
	add_resolved(&paths, here, path, true, false);
	add_resolved(&paths, here, path, true, true);
	return custody_choose(&search->custody, buffer_text(&paths));
}

/* A reviewer with only the run folders has no workspace to stand in. */
static size_t choose_in_workspaces(struct search *search, const char *path)
{
	SCOPED(buffer_free) struct buffer paths = { 0 };
	SCOPED(map_free) struct map seen = { 0 };
	size_t chosen;

	array_for_each(source, &search->sources) {
		if (*source->workspace && !map_find(&seen, text_of(source->workspace)))
			add_resolved(&paths, source->workspace, path, false, false);
		intern(&seen, text_of(source->workspace));
	}
	chosen = custody_choose(&search->custody, buffer_text(&paths));
	if (chosen)
		say("no run touched %s here, so it was taken from each run's workspace", path);
	return chosen;
}

static int tell_source(const struct search *search, const struct source *source, json_t *runs)
{
	SCOPED(opened_run_free) struct opened_run run = { 0 };
	int code = open_run_as_it_is(source->name, search->options.key_file, &run);
	const struct log_status *status = code == EXIT_YES ? reader_status(run.reader) : NULL;
	struct error error = { "it changed while it was being read" };

	if (!status)
		return code;
	if (status->integrity == INTEGRITY_ALTERED || status->events < source->status.events ||
	    strcmp(status->run_id, source->status.run_id) != 0 ||
	    memcmp(&status->signer, &source->status.signer, sizeof(status->signer)) != 0 ||
	    tell_deeds(&run, source->chosen.items, source->chosen.count, &search->options, runs,
		       &error))
		return report_unreadable(&run, &error);
	return EXIT_YES;
}

/* Tells the runs in the order of their first deeds. */
static void tell_sources(struct search *search, json_t *runs)
{
	ARRAY(struct source *) order = { 0 };

	array_for_each(deed, &search->custody.deeds) {
		struct source *source = &search->sources.items[deed->run];

		if (deed->chosen && !source->chosen.count)
			array_push(&order, source);
		if (deed->chosen)
			array_push(&source->chosen, deed->seq);
	}
	for (size_t i = 0; i < order.count; i++) {
		if (i && !runs)
			putchar('\n');
		if (tell_source(search, order.items[i], runs) != EXIT_YES)
			add_name(search->unread, order.items[i]->name);
	}
	array_free(&order);
}

static int answer(struct search *search, const char *path)
{
	json_t *runs = search->options.json ? json_array() : NULL;
	AUTO(json_decref) json_t *document = json_object();
	size_t chosen = choose_here(search, path);
	size_t holes = json_array_size(search->incomplete);

	if (!chosen && *path != '/')
		chosen = choose_in_workspaces(search, path);
	tell_sources(search, runs);
	if (runs) {
		set_word(document, "path", path);
		set_number(document, "searched", search->sources.count);
		json_object_set_new(document, "runs", runs);
		json_object_set(document, "incomplete", search->incomplete);
		json_object_set(document, "unread", search->unread);
		set_number(document, "forbidden", search->forbidden);
		print_json(document);
	}
	fflush(stdout);
	if (!chosen)
		say("nothing changed %s in the %zu run%s searched", path, search->sources.count,
		    search->sources.count == 1 ? "" : "s");
	if (holes)
		say("the evidence of %zu run%s is incomplete, so there may be more", holes,
		    holes == 1 ? "" : "s");
	if (search->custody.overflowed)
		say("only %d other names were followed at a time; give a narrower path",
		    ALIASES_MAX);
	if (json_array_size(search->unread) || (!chosen && (holes || search->forbidden)))
		return EXIT_UNKNOWN;
	return chosen ? EXIT_YES : EXIT_NO;
}

static int who_main(int argc, char **argv)
{
	SCOPED(search_release)
	struct search search = { .unread = json_array(), .incomplete = json_array() };
	int code;

	if (!take_view_options(&who_command, argc, argv, &search.options, &code))
		return code;
	if (optind == argc || !*argv[optind])
		return usage_error(&who_command, "who takes a path, and then any runs to search");
	if (check_key_file(search.options.key_file) != EXIT_YES)
		return EXIT_USAGE;
	if (optind + 1 == argc)
		gather_store(&search);
	for (int i = optind + 1; i < argc; i++) {
		code = gather(&search, argv[i]);
		if (code == EXIT_USAGE)
			return code;
		if (code != EXIT_YES)
			add_name(search.unread, argv[i]);
	}
	return answer(&search, argv[optind]);
}

const struct command who_command = {
	.name = "who",
	.summary = "find what created, changed, renamed or deleted a path",
	.help = "Usage: sworn who PATH [RUN...] [--all] [--json] [--key FILE]\n"
		"\n"
		"Lists what was done to PATH and to all beneath it, also under earlier and later\n"
		"names, and the chain of processes behind each step. It searches the runs given, "
		"or\n"
		"else every stored run that you may read. PATH need not exist any more.\n"
		"\n"
		"Exits 0 if it found something, 1 if nothing, and 3 if a run could not be read or\n"
		"it found nothing in evidence that is incomplete.\n"
		"\n"
		"  --all        list every event, and shorten nothing\n"
		"  --json       print one object\n" KEY_HELP "\n"
		"Example:\n"
		"  sworn who tests/fixtures\n",
	.main = who_main,
};
