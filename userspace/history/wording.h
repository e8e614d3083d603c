// SPDX-License-Identifier: Apache-2.0
/* Commands and events in a few words, so that every view names them alike. */
#pragma once

#include "evidence/event.h"
#include "history/paths.h"

#define STATUS_BYTES 32

/* Programs whose children are their own business. */
#define COMPILERS "cc gcc g++ c++ clang clang++ rustc"
#define TOOLS COMPILERS " make gmake ninja cmake git npm yarn pnpm cargo go pip pip3"

/* The file that ran, or the name it was called by where that is a link such as cc or python3. */
struct text program_name(struct text path, struct text argv);

/*
 * A process chooses its own argv[0], so this is the file's name wherever that is unlike it, and its
 * path where argv[0] would pass it off as one of the system's.
 */
struct text honest_name(struct text path, struct text argv);

/* Ends the name that `list` holds, and appends all of `argv` but its first item. */
void add_arguments(struct buffer *list, struct text argv);

/* "exit 2", "SIGKILL" or "unknown". */
void word_status(char out[STATUS_BYTES], bool known, u32 exit_code, u32 signal);

/* The rest write one line of UTF-8 that is safe for a terminal. */

/* `safe` comes from add_for_terminal(), which has doubled its backslashes. */
void add_double_quoted(struct buffer *out, const char *safe);

void add_shell_words(struct buffer *out, struct text argv);

/* A command line that starts with the honest name. */
void add_honest_command(struct buffer *out, struct text path, struct text argv);

void add_safe_path(struct buffer *out, struct text path, const struct places *places);

/* What the event was aimed at, or for an exit its status. May write nothing. */
void add_event_target(struct buffer *out, const struct event *event, const struct places *places);

/* The op and its target, and how it went unless it was allowed and done. */
void add_event_words(struct buffer *out, const struct event *event, const struct places *places);
