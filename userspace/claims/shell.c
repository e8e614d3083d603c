// SPDX-License-Identifier: Apache-2.0
#include "claims/shell.h"

#include "base/scope.h"
#include "history/paths.h"

#define BLANKS " \t"
#define OPERATORS "|&;<>()\n"
#define SAFE "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%"

enum word {
	WORD_LITERAL,
	WORD_EXPANDS,
	WORD_OPAQUE, /* not even its end is known */
};

static bool is_in(char byte, const char *set)
{
	return byte && strchr(set, byte);
}

static char take_byte(struct text *rest)
{
	rest->size--;
	return *rest->data++;
}

static bool take(struct text *rest, const char *start)
{
	size_t size = strlen(start);

	if (!text_starts_with(*rest, text_of(start)))
		return false;
	*rest = (struct text){ rest->data + size, rest->size - size };
	return true;
}

static void skip_any(struct text *rest, const char *set)
{
	while (rest->size && is_in(*rest->data, set))
		take_byte(rest);
}

static void take_escaped(struct text *rest, char quote, struct buffer *out)
{
	char byte = take_byte(rest);

	if (quote && !is_in(byte, "$`\"\\\n"))
		buffer_add_byte(out, '\\');
	if (byte != '\n')
		buffer_add_byte(out, byte);
}

/* Appends the next word without its quotes. At an operator it takes nothing. */
static enum word take_word(struct text *rest, struct buffer *out)
{
	enum word word = WORD_LITERAL;
	char quote = 0;

	while (rest->size && (quote || !is_in(*rest->data, BLANKS OPERATORS))) {
		char byte = take_byte(rest);

		if (quote ? byte == quote : is_in(byte, "'\"")) {
			quote = (char)(quote ? 0 : byte);
		} else if (quote != '\'' && byte == '\\' && rest->size) {
			take_escaped(rest, quote, out);
		} else if (!byte || (quote != '\'' && byte == '`')) {
			return WORD_OPAQUE;
		} else {
			if (quote != '\'' && byte == '$' && rest->size && is_in(*rest->data, "('"))
				return WORD_OPAQUE;
			if (quote ? quote == '"' && byte == '$' : is_in(byte, "$*?[{~#!"))
				word = WORD_EXPANDS;
			buffer_add_byte(out, byte);
		}
	}
	return quote ? WORD_OPAQUE : word;
}

bool shell_split(struct text command, struct buffer *list)
{
	for (skip_any(&command, BLANKS); command.size; skip_any(&command, BLANKS)) {
		if (is_in(*command.data, OPERATORS) || take_word(&command, list) != WORD_LITERAL)
			return false;
		buffer_add_byte(list, '\0');
	}
	return list->size > 0;
}

void shell_join(struct buffer *out, struct text list)
{
	struct text word;

	for (const char *gap = ""; text_next_item(&list, &word); gap = " ") {
		struct text unsafe = word;
		bool quoted;

		skip_any(&unsafe, SAFE);
		quoted = unsafe.size || !word.size;
		buffer_printf(out, "%s%s", gap, quoted ? "'" : "");
		for (size_t i = 0; i < word.size; i++)
			if (word.data[i] == '\'')
				buffer_add_string(out, "'\\''");
			else
				buffer_add_byte(out, word.data[i]);
		buffer_add_string(out, quoted ? "'" : "");
	}
}

bool is_shell(struct text path)
{
	return is_one_of(base_name(path), "sh bash dash zsh ksh ash");
}

bool shell_script(struct text path, struct text argv, struct text *script)
{
	bool has_script = false;

	if (!is_shell(path) || !text_next_item(&argv, script))
		return false;
	while (text_next_item(&argv, script)) {
		struct text letters = *script;

		if (is_one_of(letters, "--login --noprofile --norc"))
			continue;
		if (!take(&letters, "-"))
			return has_script;
		has_script |= memchr(letters.data, 'c', letters.size) != NULL;
		/* Others, such as -n, change what running the script means. */
		skip_any(&letters, "celiux");
		if (letters.size)
			return false;
	}
	return false;
}

enum wrapping shell_unwrap(struct text script, struct buffer *command)
{
	static const char start[] = " && eval ", end[] = " && pwd -P >| ";
	const char *at =
		script.size ? memmem(script.data, script.size, start, strlen(start)) : NULL;
	SCOPED(buffer_free) struct buffer file = { 0 };
	struct text rest;

	if (!at)
		return WRAPPING_NONE;
	rest = (struct text){ at, script.size - (size_t)(at - script.data) };
	if (!memmem(rest.data, rest.size, end, strlen(end)))
		return WRAPPING_NONE;
	take(&rest, start);
	if (take_word(&rest, command) == WORD_OPAQUE)
		return WRAPPING_UNREADABLE;
	if (!take(&rest, " < /dev/null"))
		take(&rest, " \\< /dev/null");
	if (!take(&rest, end) || take_word(&rest, &file) == WORD_OPAQUE || rest.size)
		return WRAPPING_UNREADABLE;
	return WRAPPING_OPENED;
}

static bool starts_syntax(struct text word)
{
	return is_one_of(word,
			 "if for while until case select function time coproc exec exit return "
			 "eval source . alias trap logout");
}

/* Claude Code puts functions of its own in the place of the last few. */
static bool needs_no_program(struct text word)
{
	return is_one_of(word,
			 "cd echo printf pwd test true false : export unset set read wait kill "
			 "umask ulimit type command builtin hash pushd popd dirs shift local "
			 "declare typeset readonly let jobs shopt history times mapfile "
			 "getopts unalias disown help compgen which grep find rg pkill");
}

/* Takes a redirection's operator. A here-document is left, and so ends the reading. */
static bool take_redirection(struct text *rest)
{
	if (!is_in(*rest->data, "<>") || text_starts_with(*rest, text_of("<<")))
		return false;
	skip_any(rest, "<>");
	take(rest, "&");
	return true;
}

/* Takes one simple command, and appends its program. False if what follows cannot be told. */
static bool take_command(struct text *rest, struct buffer *list)
{
	SCOPED(buffer_free) struct buffer word = { 0 };
	bool named = false;

	for (skip_any(rest, BLANKS); rest->size; skip_any(rest, BLANKS)) {
		enum word kind;

		if (named && take_redirection(rest))
			continue;
		if (is_in(*rest->data, OPERATORS))
			return named;
		buffer_clear(&word);
		kind = take_word(rest, &word);
		if (kind == WORD_OPAQUE || (word.size && word.data[0] == '#'))
			return false;
		if (named || (word.size && strchr(word.data, '=')))
			continue;
		if (kind != WORD_LITERAL || !word.size || starts_syntax(buffer_text(&word)) ||
		    (rest->size && is_in(*rest->data, "(<>")))
			return false;
		named = true;
		if (!needs_no_program(buffer_text(&word)))
			buffer_add(list, word.data, word.size + 1);
	}
	return true;
}

void shell_needed_programs(struct text script, struct buffer *list)
{
	size_t certain = list->size; /* what ran whatever comes later */
	bool conditional = false;

	for (bool readable = true; readable;) {
		readable = take_command(&script, list);
		if (!conditional)
			certain = list->size;
		if (readable && !script.size)
			return;
		if (take(&script, "&&")) {
			conditional = true;
		} else if (take(&script, ";") || take(&script, "\n")) {
			list->size = certain;
			conditional = false;
		} else if (take(&script, "||") || !take(&script, "|")) {
			break;
		}
	}
	list->size = certain;
}
