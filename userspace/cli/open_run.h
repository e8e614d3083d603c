// SPDX-License-Identifier: Apache-2.0
/* How every reading command gets from RUN to a verified reader. */
#pragma once

#include "evidence/reader.h"

/* Declare as `SCOPED(opened_run_free) struct opened_run run = { 0 }`. */
struct opened_run {
	char *folder;
	int dir;
	struct reader *reader;
};

void opened_run_free(struct opened_run *run);

/*
 * Opens a folder, an id or `last`, trusting the key in `key_file` or, if that is NULL, this host's.
 * Returns EXIT_YES, or says why not and returns the command's exit code: EXIT_NO for an altered
 * folder, EXIT_USAGE for one that cannot be read. A run that is unfinished, or whose signer is not
 * trusted, opens with a word on stderr.
 */
int open_run(const char *name, const char *key_file, struct opened_run *out);

/* The same, but opens an altered folder too, and leaves it to the caller to say what was found. */
int open_run_as_it_is(const char *name, const char *key_file, struct opened_run *out);

/* As open_run(), but its words name the run, and it is silent about one that is unfinished. */
int open_one_of_many(const char *name, const char *key_file, struct opened_run *out);

/* For a command that goes on past a bad run, and must not past a bad key. Returns as open_run(). */
int check_key_file(const char *key_file);

/* Says why reading an open run failed. Returns EXIT_NO if it proved altered, else EXIT_USAGE. */
int report_unreadable(const struct opened_run *run, const struct error *error);
