// SPDX-License-Identifier: Apache-2.0
#include "cli/summary_page.h"

#include "base/clock.h"
#include "cli/cli.h"
#include "history/notes.h"
#include "history/wording.h"

/* Paths may run past the margin, but not so far as to fill the screen. */
#define PATH_COLUMNS 160

static const char *const labels[SECTION_END] = {
	[SECTION_BECAUSE] = "Because", [SECTION_TASK] = "Task",	    [SECTION_CHANGED] = "Changed",
	[SECTION_OUTSIDE] = "Outside", [SECTION_RAN] = "Ran",	    [SECTION_SECRETS] = "Secrets",
	[SECTION_NETWORK] = "Network", [SECTION_DENIED] = "Denied", [SECTION_SURVIVED] = "Survived",
	[SECTION_CAVEATS] = "Caveats", [SECTION_HIDDEN] = "Hidden", [SECTION_QUARANTINE] = "Undone",
	[SECTION_KEPT] = "Kept",
};

void page_free(struct page *page)
{
	for (int name = 0; name < SECTION_END; name++) {
		array_for_each(line, &page->sections[name].lines)
			buffer_free(&line->text);
		array_free(&page->sections[name].lines);
	}
}

/* Counts a character at its first byte. From U+3000 on, most are wide. */
static size_t byte_columns(char byte)
{
	return (byte & 0xc0) == 0x80 ? 0 : (u8)byte >= 0xe3 ? 2 : 1;
}

size_t columns_of(const char *text)
{
	size_t columns = 0;

	for (; *text; text++)
		columns += byte_columns(*text);
	return columns;
}

/* Keeps more of the end, where a file's name and a wrapper script's command are. */
void add_shortened(struct buffer *out, const struct buffer *safe, size_t columns)
{
	size_t head = 0, tail = safe->size, used = 1;

	if (columns_of(safe->data) <= columns) {
		buffer_add_text(out, buffer_text(safe));
		return;
	}
	while (used + byte_columns(safe->data[head]) <= columns * 2 / 5)
		used += byte_columns(safe->data[head++]);
	while (used + byte_columns(safe->data[tail - 1]) <= columns)
		used += byte_columns(safe->data[--tail]);
	while (!byte_columns(safe->data[tail]))
		tail++;
	buffer_add(out, safe->data, head);
	buffer_printf(out, "…%s", safe->data + tail);
}

void add_fitted(struct buffer *out, const struct page *page, struct text text, size_t columns)
{
	SCOPED(buffer_free) struct buffer safe = { 0 };

	add_for_terminal(&safe, text);
	add_shortened(out, &safe, page->full ? SIZE_MAX : columns);
}

void add_page_path(struct buffer *out, const struct page *page, struct text path)
{
	SCOPED(buffer_free) struct buffer name = { 0 };

	add_short_path(&name, path, &page->history->places);
	add_fitted(out, page, buffer_text(&name), PATH_COLUMNS);
}

void add_command_line(struct buffer *out, const struct page *page, struct text argv, size_t columns)
{
	SCOPED(buffer_free) struct buffer line = { 0 };

	add_shell_words(&line, argv);
	add_shortened(out, &line, page->full ? SIZE_MAX : columns);
}

void add_count(struct buffer *out, u64 count, const char *noun)
{
	char digits[24];
	int size = snprintf(digits, sizeof(digits), "%llu", count);

	for (int i = 0; i < size; i++) {
		if (i && (size - i) % 3 == 0)
			buffer_add_byte(out, ',');
		buffer_add_byte(out, digits[i]);
	}
	if (noun)
		buffer_printf(out, " %s%s", noun, count == 1 ? "" : "s");
}

void add_duration(struct buffer *out, u64 time)
{
	u64 seconds = time / SECOND;

	if (!seconds)
		buffer_printf(out, "%llu ms", time / MILLISECOND);
	else if (seconds < 60)
		buffer_printf(out, "%llu.%llu s", seconds, time % SECOND * 10 / SECOND);
	else if (seconds < 3600)
		buffer_printf(out, "%llu min %llu s", seconds / 60, seconds % 60);
	else
		buffer_printf(out, "%llu h %llu min", seconds / 3600, seconds / 60 % 60);
}

void add_times(struct buffer *out, u64 count)
{
	if (count < 2)
		return;
	buffer_add_string(out, " ×");
	add_count(out, count, NULL);
}

static void add_line(struct section *section, struct item item, bool open)
{
	struct line line = { .tone = item.tone, .things = item.things, .open = open };

	snprintf(line.tag, sizeof(line.tag), "%s", item.tag ? item.tag : "");
	buffer_add_string(&line.text, item.text);
	array_push(&section->lines, line);
}

static bool join_line(struct section *section, struct item item)
{
	struct line *last;

	if (!section->lines.count || section->overflowed)
		return false;
	last = &section->lines.items[section->lines.count - 1];
	if (!last->open || last->tone != item.tone || strcmp(last->tag, item.tag) != 0 ||
	    columns_of(last->text.data) + 2 + columns_of(item.text) > TEXT_COLUMNS)
		return false;
	buffer_printf(&last->text, ", %s", item.text);
	last->things += item.things;
	return true;
}

static void add_item(struct page *page, enum section_name name, struct item item, bool open)
{
	struct section *section = &page->sections[name];

	item.things = item.things ? item.things : 1;
	section->things += item.things;
	if (open && join_line(section, item))
		return;
	section->overflowed = !page->full && section->lines.count >= PAGE_LINES;
	if (!section->overflowed)
		add_line(section, item, open);
}

void page_line(struct page *page, enum section_name name, struct item item)
{
	add_item(page, name, item, false);
}

void page_item(struct page *page, enum section_name name, struct item item)
{
	add_item(page, name, item, !page->full);
}

void page_if_empty(struct page *page, enum section_name name, const char *words)
{
	/* Absence from a record with holes proves nothing. */
	bool complete = json_says(fact(page->receipt, "verdict", "evidence"), "complete");
	AUTO_FREE char *text = format_string("%s%s", words, complete ? "" : " on record");

	if (!page->sections[name].things)
		page_line(page, name, (struct item){ .text = text });
}

void page_continue(struct page *page, enum section_name name, const char *text)
{
	if (!page->sections[name].overflowed)
		add_line(&page->sections[name], (struct item){ .tag = " ", .text = text }, false);
}

static size_t things_hidden(const struct section *section, size_t shown)
{
	size_t hidden = section->things;

	for (size_t i = 0; i < shown; i++)
		hidden -= section->lines.items[i].things;
	return hidden;
}

static size_t height(const struct section *section, size_t shown)
{
	return shown + (things_hidden(section, shown) > 0);
}

/* Shows one more entry of the section if `room` has the lines for it. */
static bool grow(struct section *section, size_t *room, bool routine_too)
{
	size_t shown = section->shown, cost;

	if (shown == section->lines.count ||
	    (section->lines.items[shown].tone == TONE_ROUTINE && !routine_too))
		return false;
	do
		shown++;
	while (shown < section->lines.count && !section->lines.items[shown].things);
	cost = height(section, shown) - height(section, section->shown);
	if (cost > *room)
		return false;
	*room -= cost;
	section->shown = shown;
	return true;
}

/* In turns, so that a flood in one section cannot push another off. Two get a second turn. */
static void share_lines(struct page *page, size_t room)
{
	static const enum section_name turns[] = {
		SECTION_DENIED,	 SECTION_BECAUSE, SECTION_QUARANTINE, SECTION_HIDDEN,
		SECTION_KEPT,	 SECTION_CHANGED, SECTION_OUTSIDE,    SECTION_RAN,
		SECTION_SECRETS, SECTION_NETWORK, SECTION_SURVIVED,   SECTION_CAVEATS,
		SECTION_DENIED,	 SECTION_CHANGED, SECTION_TASK,	      SECTION_TASK,
	};

	for (int name = 0; name < SECTION_END; name++)
		room -= height(&page->sections[name], 0);
	for (int routine_too = 0; routine_too <= 1; routine_too++) {
		for (bool grew = true; grew;) {
			grew = false;
			for (size_t i = 0; i < COUNT_OF(turns); i++)
				grew |= grow(&page->sections[turns[i]], &room, routine_too);
		}
	}
}

bool wants_colour(FILE *out)
{
	const char *no_colour = getenv("NO_COLOR");

	return !(no_colour && *no_colour) && is_terminal(out);
}

enum tone answer_tone(struct text answer)
{
	if (is_one_of(answer, "held complete accepted confirmed"))
		return TONE_GOOD;
	return is_one_of(answer, "breached rejected contradicted") ? TONE_BAD : TONE_WARNING;
}

void print_toned(const struct page *page, enum tone tone, const char *text)
{
	static const char *const codes[] = {
		[TONE_GOOD] = "32",   [TONE_WARNING] = "33", [TONE_BAD] = "1;31",
		[TONE_ROUTINE] = "2", [TONE_LABEL] = "1",
	};

	if (page->colour && codes[tone] && *text)
		fprintf(page->out, "\033[%sm%s\033[0m", codes[tone], text);
	else
		fputs(text, page->out);
}

void print_column(const struct page *page, enum tone tone, const char *text, int width)
{
	int padding = width - (int)columns_of(text);

	print_toned(page, tone, text);
	fprintf(page->out, "%*s", padding > 1 ? padding : 1, "");
}

void print_label(const struct page *page, const char *label)
{
	print_column(page, TONE_LABEL, label, LABEL_COLUMNS);
}

static void print_section(const struct page *page, enum section_name name)
{
	const struct section *section = &page->sections[name];
	size_t hidden = page->full ? 0 : things_hidden(section, section->shown);
	const char *label = name == SECTION_DENIED && page->observing ? "Flagged" : labels[name];
	SCOPED(buffer_free) struct buffer more = { 0 };

	for (size_t i = 0; i < section->shown; i++) {
		const struct line *line = &section->lines.items[i];

		print_label(page, i ? "" : label);
		if (line->tag[0])
			print_column(page, line->tone, line->tag, TAG_COLUMNS);
		print_toned(page, line->tag[0] ? TONE_PLAIN : line->tone, line->text.data);
		fputc('\n', page->out);
	}
	if (!hidden)
		return;
	buffer_add_string(&more, section->shown ? "and " : "");
	add_count(&more, hidden, NULL);
	buffer_printf(&more, " %s; 'sworn show --all' lists them",
		      section->shown ? "more" : "not shown");
	print_label(page, section->shown ? "" : label);
	fprintf(page->out, "%s\n", more.data);
}

void page_print(struct page *page, size_t room)
{
	if (!page->full)
		share_lines(page, room);
	for (int name = 0; name < SECTION_END; name++) {
		if (page->full)
			page->sections[name].shown = page->sections[name].lines.count;
		print_section(page, name);
	}
}
