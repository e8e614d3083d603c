// SPDX-License-Identifier: Apache-2.0
/*
 * The layout of the summary: labelled sections of tagged lines. A brief page shares its lines out
 * among the sections, and each says how much of it did not fit.
 */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/array.h"
#include "history/history.h"

#define PAGE_LINES 24
#define PAGE_COLUMNS 100
#define LABEL_COLUMNS 10
#define TAG_COLUMNS 10
#define TEXT_COLUMNS (PAGE_COLUMNS - LABEL_COLUMNS - TAG_COLUMNS)

enum tone {
	TONE_PLAIN,
	TONE_GOOD,
	TONE_WARNING,
	TONE_BAD,
	TONE_ROUTINE, /* gets only the lines that nothing else wants, and must come last */
	TONE_LABEL,
};

enum section_name {
	SECTION_BECAUSE,
	SECTION_TASK,
	SECTION_CHANGED,
	SECTION_OUTSIDE,
	SECTION_RAN,
	SECTION_SECRETS,
	SECTION_HIDDEN,
	SECTION_NETWORK,
	SECTION_DENIED,
	SECTION_QUARANTINE,
	SECTION_KEPT,
	SECTION_SURVIVED,
	SECTION_CAVEATS,
	SECTION_END
};

struct line {
	char tag[32];
	enum tone tone;
	struct buffer text;
	size_t things; /* how many it tells of; 0 if it continues the line above */
	bool open;     /* more items may join it */
};

struct section {
	ARRAY(struct line) lines;
	size_t things; /* also counts those whose lines were never kept */
	size_t shown;
	bool overflowed;
};

struct page {
	FILE *out;
	bool full;
	bool colour;
	bool observing; /* the policy refused nothing */
	const json_t *receipt;
	const struct history *history;
	struct section sections[SECTION_END];
};

/* A thing to tell. `text` is safe for a terminal; a `tag` of NULL gives it the tag's room too. */
struct item {
	const char *tag;
	enum tone tone;
	const char *text;
	size_t things; /* 0 means 1 */
};

void page_free(struct page *page);

/* Gives the item a line of its own. */
void page_line(struct page *page, enum section_name name, struct item item);

/* On a brief page, lets the item share a line with others of its tag. */
void page_item(struct page *page, enum section_name name, struct item item);

/* If the section is empty, says so in `words`. */
void page_if_empty(struct page *page, enum section_name name, const char *words);

/* Adds a line that is shown if and only if the one before it is. */
void page_continue(struct page *page, enum section_name name, const char *text);

/* Prints the sections, in at most `room` lines if the page is brief. */
void page_print(struct page *page, size_t room);

bool wants_colour(FILE *out);

/* Of a verdict or a claim's result. */
enum tone answer_tone(struct text answer);

void print_toned(const struct page *page, enum tone tone, const char *text);
void print_column(const struct page *page, enum tone tone, const char *text, int width);
void print_label(const struct page *page, const char *label);

/* An estimate of how wide UTF-8 text is on a terminal. */
size_t columns_of(const char *text);

/* These write text that is safe for a terminal. A brief page cuts the middle out of long ones. */
void add_fitted(struct buffer *out, const struct page *page, struct text text, size_t columns);
void add_page_path(struct buffer *out, const struct page *page, struct text path);
void add_command_line(struct buffer *out, const struct page *page, struct text argv,
		      size_t columns);

/* Cuts the middle out of text that is safe already, if it is wider than `columns`. */
void add_shortened(struct buffer *out, const struct buffer *safe, size_t columns);

void add_duration(struct buffer *out, u64 time);

/* "1 file", "1,024 files". `noun` may be NULL. */
void add_count(struct buffer *out, u64 count, const char *noun);

/* " ×3", or nothing for one. */
void add_times(struct buffer *out, u64 count);

/* " ×3 by cat": how often, and who. */
void add_actor(struct buffer *out, const struct page *page, const struct tally *tally);

/* Each fills its sections, in the file of its name. */
void summarize_task(struct page *page);
void summarize_changes(struct page *page);
void summarize_commands(struct page *page);
void summarize_access(struct page *page);
void summarize_protection(struct page *page);
