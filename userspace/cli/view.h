// SPDX-License-Identifier: Apache-2.0
/* What the views of a run share: their options, and processes as lines of text. */
#pragma once

#include "cli/cli.h"
#include "cli/summary_page.h"
#include "history/remarks.h"

struct view_options {
	const char *key_file;
	bool json;
	bool all;
};

/* The lines of --help for what every view takes. */
#define KEY_HELP "  --key FILE   trust this public key, and not this host's\n"

/*
 * Takes --all, --json and --key, and leaves `optind` at the first operand. Returns false if the
 * command is to end with `*code`.
 */
bool take_view_options(const struct command *command, int argc, char **argv,
		       struct view_options *out, int *code);

/* For stdout. `history` may be NULL where no path is shortened. */
struct page view_page(const struct view_options *options, const struct history *history);

/* Prints the rest of a line: the command, and the folder if it is not that of the one above. */
void print_command(const struct page *page, const struct lineage *lineage, u32 number);

/* Prints the rest of a line. */
void print_remark(const struct page *page, const struct lineage *lineage,
		  const struct remark *remark);

/*
 * Prints the processes that lead to `number`, each with the files of the run's own that it ran or
 * read before event `seq`. The first line gets the label.
 */
void print_chain(const struct page *page, const char *label, const struct lineage *lineage,
		 u32 number, u64 seq);

/* The same as an array. */
json_t *chain_json(const struct lineage *lineage, u32 number, u64 seq);

/* The object of `sworn log --json`. */
json_t *event_as_json(const struct event *event);

/* "2026-01-02 15:04:05Z". */
void add_second(struct buffer *out, u64 time);
