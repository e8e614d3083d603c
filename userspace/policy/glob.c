// SPDX-License-Identifier: Apache-2.0
#include "policy/glob.h"

#include <glob.h>

#include "policy/quota.h"
#include "policy/rule.h"

static struct token invalid(const char *problem)
{
	return (struct token){ .kind = TOKEN_INVALID, .problem = problem };
}

/* Returns 0 at the end of the glob. */
static u8 take_class_member(const char **glob)
{
	if (**glob == '\\')
		(*glob)++;
	return **glob ? (u8) * (*glob)++ : 0;
}

/* `*glob` is just past the opening bracket. */
static struct token take_class(const char **glob)
{
	struct token token = { .kind = TOKEN_CHARACTER };

	token.set.negated = **glob == '!' || **glob == '^';
	*glob += token.set.negated;
	do {
		u8 low;
		u8 high;

		if (!strncmp(*glob, "[:", 2))
			return invalid(
				"named classes are not supported; write a range, as in [0-9]");
		low = high = take_class_member(glob);
		if (**glob == '-' && (*glob)[1] != ']') {
			(*glob)++;
			high = take_class_member(glob);
		}
		if (!low || !high || low == '/' || high == '/')
			return invalid("a [ is never closed; write \\[ for the character itself");
		if (low > 127 || high > 127)
			return invalid("[...] takes only ASCII; list other characters as {a,b}");
		if (low > high)
			return invalid("a range in [...] runs backwards");
		for (u32 byte = low; byte <= high; byte++)
			byte_set_list(&token.set, (u8)byte);
	} while (**glob != ']');
	(*glob)++;
	return token;
}

struct token glob_next(const char **glob)
{
	char next = **glob;

	if (!next)
		return (struct token){ .kind = TOKEN_END };
	(*glob)++;
	if (next == '*')
		return (struct token){ .kind = TOKEN_STAR };
	if (next == '?')
		return (struct token){ .kind = TOKEN_CHARACTER, .set.negated = true };
	if (next == '[')
		return take_class(glob);
	if (next == '\\') {
		if (!**glob || **glob == '/')
			return invalid(
				"a backslash ends a name; write \\\\ for the character itself");
		next = *(*glob)++;
	}
	return (struct token){ .kind = TOKEN_BYTE, .byte = (u8)next };
}

const char *glob_problem(const char *glob)
{
	struct token token;

	do
		token = glob_next(&glob);
	while (token.kind != TOKEN_END && token.kind != TOKEN_INVALID);
	return token.problem;
}

/* Finds the first of `wanted` that is not escaped, in a class or within further braces. */
static const char *find_outermost(const char *glob, const char *wanted)
{
	for (int depth = 0; *glob; glob_next(&glob)) {
		if (!depth && strchr(wanted, *glob))
			return glob;
		depth += (*glob == '{') - (*glob == '}');
	}
	return NULL;
}

/* Appends one glob for each alternative of the braces that start at `open`. */
static const char *split_braces(const char *glob, const char *open, string_list *out)
{
	const char *close = *open == '{' ? find_outermost(open + 1, "}") : NULL;

	if (!close)
		return "its braces do not pair up; write \\{ or \\} for the character itself";
	if (find_outermost(open + 1, ",}") == close)
		return "braces need a comma, as in {a,b}; write \\{ and \\} for the characters";
	for (const char *start = open + 1; start <= close;) {
		const char *end = find_outermost(start, ",}");

		if (*start == ' ' && start[-1] == ',')
			return "a space follows a comma in braces; remove it, or put \\ before it";
		array_push(out, format_string("%.*s%.*s%s", (int)(open - glob), glob,
					      (int)(end - start), start, close + 1));
		start = end + 1;
	}
	return NULL;
}

const char *glob_expand_braces(const char *glob, string_list *out)
{
	SCOPED(strings_free) string_list waiting = { 0 };
	const char *problem;
	size_t finished = 0;

	if (!strpbrk(glob, "\\[{}")) {
		array_push(out, copy_string(glob));
		return NULL;
	}
	problem = glob_problem(glob);
	array_push(&waiting, copy_string(glob));
	for (size_t i = 0; i < waiting.count && !problem; i++) {
		AUTO_FREE char *next = MOVE(waiting.items[i]);
		const char *open = find_outermost(next, "{}");

		if (open) {
			problem = split_braces(next, open, &waiting);
		} else {
			array_push(out, MOVE(next));
			finished++;
		}
		if (finished + waiting.count - (i + 1) > POLICY_BRACES_MAX)
			problem = "its braces stand for more than 1024 patterns; use * or [...]";
	}
	return problem;
}

void glob_escape(struct buffer *out, const char *literal)
{
	do {
		size_t plain = strcspn(literal, "\\*?[]{}");

		buffer_add(out, literal, plain);
		literal += plain;
		if (*literal) {
			buffer_add_byte(out, '\\');
			buffer_add_byte(out, *literal++);
		}
	} while (*literal);
}

char *glob_of_path(const char *path)
{
	struct buffer glob = { 0 };

	glob_escape(&glob, path);
	while (glob.size && glob.data[glob.size - 1] == '/')
		glob.data[--glob.size] = '\0';
	return glob.data;
}

const char *glob_literal_prefix(const char *glob, struct buffer *out)
{
	const char *rest = glob;
	size_t whole_names = out->size;

	buffer_add_string(out, "");
	for (;;) {
		size_t plain = strcspn(glob, "\\*?[/");
		struct token token;

		buffer_add(out, glob, plain);
		glob += plain;
		if (!*glob || *glob == '/') {
			rest = glob;
			whole_names = out->size;
		}
		token = glob_next(&glob);
		if (token.kind != TOKEN_BYTE)
			break;
		buffer_add_byte(out, (char)token.byte);
	}
	out->size = whole_names;
	out->data[whole_names] = '\0';
	return rest;
}

static const char *wildcards_of(const char *glob)
{
	SCOPED(buffer_free) struct buffer prefix = { 0 };

	return glob_literal_prefix(glob, &prefix);
}

bool glob_is_literal(const char *glob)
{
	return !*wildcards_of(glob);
}

bool glob_is_whole_prefix(const char *glob, bool recursive)
{
	const char *rest = wildcards_of(glob);

	return !*rest || (recursive && (!strcmp(rest, "/*") || !strcmp(rest, "/**")));
}

void glob_find_matches(const char *pattern, string_list *out)
{
	SCOPED(globfree) glob_t matches = { 0 };

	if (!glob_is_literal(pattern))
		glob(pattern, GLOB_PERIOD | GLOB_NOSORT, NULL, &matches);
	for (size_t i = 0; i < matches.gl_pathc; i++) {
		AUTO_FREE char *padded = format_string("%s/", matches.gl_pathv[i]);

		if (!strstr(padded, "/./") && !strstr(padded, "/../"))
			array_push(out, copy_string(matches.gl_pathv[i]));
	}
}
