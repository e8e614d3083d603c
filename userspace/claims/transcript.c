// SPDX-License-Identifier: Apache-2.0
#include "claims/transcript.h"

#include <errno.h>
#include <limits.h>

#include "base/escape.h"
#include "claims/shell.h"
#include "evidence/digest.h"
#include "history/notes.h"

#define ROW_BYTES_MAX (64 << 20)
#define ESCAPE_BYTES 6 /* \uXXXX */

void transcript_free(struct transcript *transcript)
{
	array_free(&transcript->calls);
	map_free(&transcript->ids);
	map_free(&transcript->times);
	map_free(&transcript->pool);
}

struct call *call_new(struct transcript *transcript, enum call_kind kind)
{
	array_push(&transcript->calls, (struct call){ .kind = kind,
						      .file = transcript->file,
						      .line = transcript->line,
						      .folder = transcript->folder,
						      .exit_code = EXIT_UNSTATED });
	return &transcript->calls.items[transcript->calls.count - 1];
}

struct call *call_named(struct transcript *transcript, struct text id)
{
	const size_t *position = id.size ? map_find(&transcript->ids, id) : NULL;

	return position ? &transcript->calls.items[*position - 1] : NULL;
}

void call_name_last(struct transcript *transcript, struct text id)
{
	if (id.size)
		*(size_t *)map_get(&transcript->ids, id, sizeof(size_t)) = transcript->calls.count;
}

struct text kept_member(struct transcript *transcript, const json_t *object, const char *key)
{
	return intern(&transcript->pool, json_text(json_object_get(object, key)));
}

void call_set_unreadable(struct call *call, const char *why)
{
	call->kind = CALL_UNREADABLE;
	call->text = text_of(why);
}

static bool has_nul(struct text text)
{
	return text.size && memchr(text.data, '\0', text.size);
}

void call_set_words(struct transcript *transcript, struct call *call, struct text words)
{
	struct text script;

	if (!words.size)
		call_set_unreadable(call, "the command cannot be read");
	else if (shell_script(text_of(words.data), words, &script) && script.size &&
		 script.data + script.size + 1 == words.data + words.size)
		call->text = intern(&transcript->pool, script);
	else
		call->words = intern(&transcript->pool, words);
}

void call_set_command(struct transcript *transcript, struct call *call, const json_t *command)
{
	SCOPED(buffer_free) struct buffer words = { 0 };
	const json_t *word;
	size_t i;

	if (json_text(command).size && !has_nul(json_text(command))) {
		call->text = intern(&transcript->pool, json_text(command));
		return;
	}
	json_array_foreach(command, i, word) {
		if (!json_is_string(word) || has_nul(json_text(word))) {
			buffer_clear(&words);
			break;
		}
		buffer_add(&words, json_string_value(word), json_string_length(word) + 1);
	}
	call_set_words(transcript, call, buffer_text(&words));
}

void call_set_path(struct call *call, struct text path)
{
	call->text = path;
	if (!path.size || has_nul(path))
		call_set_unreadable(call, "the path cannot be read");
}

void call_set_content(struct transcript *transcript, struct call *call, const json_t *content)
{
	u8 digest[SHA256_BYTES];

	if (!json_is_string(content))
		return;
	sha256_of(json_text(content), digest);
	call->sha256 = intern(&transcript->pool, (struct text){ (char *)digest, sizeof(digest) });
}

bool call_set_exit(struct call *call, const json_t *value)
{
	double code = json_number_value(value);

	if (!json_is_number(value) || code < INT_MIN || code > INT_MAX || code != (int)code)
		return false;
	call->exit_code = code < 0 ? EXIT_FAILED : (int)code;
	return true;
}

/* 'h' or 'l' if a \u escape for the high or low half of a pair starts here, else 0. */
static char surrogate_at(const char *at, const char *end)
{
	if (end - at < ESCAPE_BYTES || at[0] != '\\' || at[1] != 'u' || (at[2] | ' ') != 'd' ||
	    !at[3])
		return 0;
	return strchr("89abAB", at[3]) ? 'h' : strchr("cdefCDEF", at[3]) ? 'l' : 0;
}

/* JavaScript leaves half a pair where it cuts a string short, and Jansson refuses that. */
static void mend_surrogates(struct buffer *row)
{
	const char *end = row->data + row->size;

	for (char *at = row->data; at < end; at++) {
		if (surrogate_at(at, end) == 'h' && surrogate_at(at + ESCAPE_BYTES, end) == 'l') {
			at += 2 * ESCAPE_BYTES - 1;
		} else if (surrogate_at(at, end)) {
			at[2] = at[3] = at[4] = 'f';
			at[5] = 'd';
		} else if (*at == '\\') {
			at++;
		}
	}
}

json_t *parse_agents_json(struct text line, json_error_t *problem)
{
	const size_t flags = JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL;
	json_t *row = json_loadb(line.data, line.size, flags, problem);
	SCOPED(buffer_free) struct buffer mended = { 0 };

	if (row)
		return row;
	buffer_add_text(&mended, line);
	mend_surrogates(&mended);
	return json_loadb(mended.data, mended.size, flags, problem);
}

static const struct transcript_form *form_of(const json_t *row)
{
	static const struct transcript_form *const forms[] = { &claude_form, &rollout_form,
							       &codex_exec_form, &plain_form };

	for (size_t i = 0; i < COUNT_OF(forms); i++)
		if (forms[i]->recognises(row))
			return forms[i];
	return NULL;
}

static bool is_blank(struct text line)
{
	for (size_t i = 0; i < line.size; i++)
		if (line.data[i] != ' ' && line.data[i] != '\t' && line.data[i] != '\r')
			return false;
	return true;
}

/* The agents' rows have a type, and most of those are no calls. Any other may be meant as one. */
static void pass_over(struct transcript *transcript, const json_t *row)
{
	bool typed = json_object_get(row, "type");

	if (transcript->form ? transcript->form != &plain_form : typed && !has_plain_deed(row))
		return;
	call_set_unreadable(
		call_new(transcript, CALL_UNREADABLE),
		typed ? "the line has a type that sworn does not know; the plain form has none"
		      : "the line has none of command, create, edit and delete");
}

static bool repeats_a_key(struct text line, json_error_t *problem)
{
	AUTO(json_decref)
	json_t *row =
		json_loadb(line.data, line.size, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, problem);

	return !row && json_error_code(problem) == json_error_duplicate_key;
}

/* Each row is recognised by itself, so none is passed over for being in the wrong file. */
static int read_line(struct transcript *transcript, struct text line, bool torn,
		     struct error *error)
{
	const struct transcript_form *form;
	AUTO(json_decref) json_t *row = NULL;
	json_error_t problem;

	if (line.size > ROW_BYTES_MAX)
		return fail(error, E2BIG, "a line may have at most %d MiB", ROW_BYTES_MAX >> 20);
	row = parse_agents_json(line, &problem);
	if (!row && torn && line.data[0] == '{' && transcript->format) {
		call_set_unreadable(call_new(transcript, CALL_UNREADABLE),
				    "the last line is cut short");
		return 0;
	}
	if (!json_is_object(row))
		return fail(error, EINVAL, "a transcript has one JSON object on each line%s%s",
			    row ? "" : "; here: ", row ? "" : problem.text);
	form = form_of(row);
	if (!form) {
		pass_over(transcript, row);
		return 0;
	}
	if (form == &plain_form && repeats_a_key(line, &problem))
		return fail(error, EINVAL, "%s", problem.text);
	if (!transcript->form)
		transcript->form = form;
	if (!transcript->format)
		transcript->format = form->name;
	return form->read_row(transcript, row, error);
}

int transcript_add(struct transcript *transcript, const char *file, struct text source,
		   struct error *error)
{
	static const char mark[] = "\xef\xbb\xbf";

	transcript->file = file;
	transcript->form = NULL;
	transcript->folder = text_of("");
	if (source.size > 1 && (!source.data[0] || !source.data[1] || (u8)source.data[0] >= 0xfe))
		return fail(error, EINVAL, "%s:1: this is not UTF-8 text; save it as that", file);
	if (text_starts_with(source, text_of(mark)))
		source = (struct text){ source.data + strlen(mark), source.size - strlen(mark) };
	for (transcript->line = 1; source.size; transcript->line++) {
		const char *end = memchr(source.data, '\n', source.size);
		struct text line = { source.data, end ? (size_t)(end - source.data) : source.size };
		int err = is_blank(line) ? 0 : read_line(transcript, line, !end, error);

		if (!err && transcript->calls.count > CALLS_MAX)
			err = fail(error, E2BIG, "a transcript may have at most %d calls",
				   CALLS_MAX);
		if (err)
			return fail(error, err, "%s:%zu: %s", file, transcript->line, error->text);
		source.data += line.size + (end != NULL);
		source.size -= line.size + (end != NULL);
	}
	return 0;
}
