// SPDX-License-Identifier: Apache-2.0
#include "policy/path.h"

#include <ctype.h>
#include <errno.h>

#include "bounds.h"
#include "policy/glob.h"
#include "policy/quota.h"
#include "policy/suggest.h"

enum variable {
	VARIABLE_WORKSPACE,
	VARIABLE_TMPDIR,
	VARIABLE_HOME,
	VARIABLE_GIT_WORKTREE,
	VARIABLE_GIT_SHARED,
	VARIABLE_GIT_OUTER,
	VARIABLE_GIT_OUTER_FOLDERS,
	VARIABLE_WORKSPACE_SLUG,
	VARIABLE_END
};

static const char *const variable_names[VARIABLE_END + 1] = {
	[VARIABLE_WORKSPACE] = "WORKSPACE",
	[VARIABLE_TMPDIR] = "TMPDIR",
	[VARIABLE_HOME] = "HOME",
	[VARIABLE_GIT_WORKTREE] = "GIT_WORKTREE",
	[VARIABLE_GIT_SHARED] = "GIT_SHARED",
	[VARIABLE_GIT_OUTER] = "GIT_OUTER",
	[VARIABLE_GIT_OUTER_FOLDERS] = "GIT_OUTER_FOLDERS",
	[VARIABLE_WORKSPACE_SLUG] = "WORKSPACE_SLUG",
};

#define SLUG_BYTES_MAX 200

/*
 * As Claude Code names a project's folder: a dash for each UTF-16 unit that is no letter or digit.
 * It cuts a long name and adds a hash, which differs between its versions.
 */
static void add_slug(struct buffer *out, const char *path)
{
	size_t start = out->size;

	for (const u8 *byte = (const u8 *)path; *byte; byte++) {
		if (*byte < 0x80 && isalnum(*byte))
			buffer_add_byte(out, (char)*byte);
		else if ((*byte & 0xc0) != 0x80)
			buffer_add_string(out, *byte >= 0xf0 ? "--" : "-");
	}
	if (out->size - start <= SLUG_BYTES_MAX)
		return;
	out->size = start + SLUG_BYTES_MAX;
	buffer_add_string(out, "-*");
}

/* Commas too are escaped, since the value may stand within braces. */
static void add_literal(struct buffer *out, const char *value)
{
	SCOPED(buffer_free) struct buffer escaped = { 0 };

	glob_escape(&escaped, value);
	for (const char *byte = escaped.data; *byte; byte++) {
		if (*byte == ',')
			buffer_add_byte(out, '\\');
		buffer_add_byte(out, *byte);
	}
}

static void add_alternatives(struct buffer *out, const string_list *values)
{
	for (size_t i = 0; i < values->count; i++) {
		if (values->count > 1)
			buffer_add_byte(out, i ? ',' : '{');
		add_literal(out, values->items[i]);
	}
	if (values->count > 1)
		buffer_add_byte(out, '}');
}

/* Returns whether the variable has a value. */
static bool add_variable(struct buffer *out, enum variable variable,
			 const struct path_bases *places)
{
	const char *const values[VARIABLE_END] = {
		[VARIABLE_WORKSPACE] = places->context.workspace,
		[VARIABLE_TMPDIR] = places->context.tmpdir,
		[VARIABLE_HOME] = places->context.home,
		[VARIABLE_GIT_WORKTREE] = places->repository.worktree,
		[VARIABLE_GIT_SHARED] = places->repository.shared,
		[VARIABLE_GIT_OUTER] = places->repository.outer,
	};
	size_t before = out->size;

	if (variable == VARIABLE_GIT_OUTER_FOLDERS)
		add_alternatives(out, &places->repository.outer_folders);
	else if (variable == VARIABLE_WORKSPACE_SLUG)
		add_slug(out, places->context.workspace);
	else if (values[variable])
		add_literal(out, values[variable]);
	return out->size > before;
}

/* `*written` is at a "${". Returns the variable or a negative errno. */
static int take_variable(const char **written, struct error *error)
{
	const char *close = strchr(*written, '}');
	AUTO_FREE char *name = NULL;
	AUTO_FREE char *hint = NULL;
	int variable;

	if (!close)
		return fail(error, EINVAL, "a ${ is never closed");
	name = copy_bytes(*written + 2, (size_t)(close - *written - 2));
	*written = close + 1;
	variable = word_index(name, variable_names);
	if (variable >= 0)
		return variable;
	hint = suggest(name, variable_names);
	return fail(error, EINVAL, "unknown variable ${%s}; %s", name, hint);
}

/* Leaves `out` empty if a variable has no value. */
static int substitute(const char *written, const struct path_bases *places, struct buffer *out,
		      struct error *error)
{
	bool complete = true;

	while (*written && out->size <= POLICY_PATTERN_MAX) {
		int variable;

		if (strncmp(written, "${", 2) != 0) {
			size_t size = 1 + (*written == '\\' && written[1]);

			size += strcspn(written + size, "\\$");
			buffer_add(out, written, size);
			written += size;
			continue;
		}
		variable = take_variable(&written, error);
		if (variable < 0)
			return variable;
		complete &= add_variable(out, (enum variable)variable, places);
	}
	if (out->size > POLICY_PATTERN_MAX)
		return fail(error, EINVAL, "a pattern may have at most %d bytes",
			    POLICY_PATTERN_MAX);
	if (!complete)
		buffer_clear(out);
	return 0;
}

static int make_absolute(const char *glob, const struct policy_context *context, struct buffer *out,
			 struct error *error)
{
	if (!*glob)
		return fail(error, EINVAL, "the path is empty; write . for the workspace");
	if (*glob == '$' && isalpha((u8)glob[1]))
		return fail(error, EINVAL,
			    "a variable needs braces, as in ${WORKSPACE}; for a name "
			    "that starts with $, put ./ before it");
	if (*glob == '~') {
		if (glob[1] && glob[1] != '/')
			return fail(error, EINVAL,
				    "~ stands only for the run's own home; write "
				    "another in full, or ./~ for a name that starts so");
		if (!context->home || *context->home != '/')
			return fail(error, EINVAL, "the run's user has no home folder");
		glob_escape(out, context->home);
		glob++;
	} else if (*glob != '/') {
		glob_escape(out, context->workspace);
		buffer_add_byte(out, '/');
	}
	buffer_add_string(out, glob);
	return 0;
}

/* Returns false, and leaves `glob` alone, if the last name has a wildcard. */
static bool drop_literal_name(struct buffer *glob)
{
	SCOPED(buffer_free) struct buffer literal = { 0 };
	char *slash = strrchr(glob->data, '/');

	if (!slash)
		return true;
	if (*glob_literal_prefix(slash, &literal))
		return false;
	*slash = '\0';
	glob->size = (size_t)(slash - glob->data);
	return true;
}

static int normalize(const char *absolute, struct buffer *out, struct error *error)
{
	buffer_add_string(out, "");
	while (*absolute) {
		struct text name = { absolute, strcspn(absolute, "/") };

		absolute += name.size ? name.size : 1;
		if (text_equal(name, text_of(".."))) {
			if (!drop_literal_name(out))
				return fail(error, EINVAL, ".. cannot follow a wildcard");
		} else if (name.size && !text_equal(name, text_of("."))) {
			buffer_add_byte(out, '/');
			buffer_add_text(out, name);
		}
	}
	return 0;
}

static int add_pattern(const char *alternative, bool recursive, const struct path_bases *places,
		       pattern_list *out, struct error *error)
{
	SCOPED(buffer_free) struct buffer absolute = { 0 };
	SCOPED(buffer_free) struct buffer glob = { 0 };
	int err = make_absolute(alternative, &places->context, &absolute, error);

	if (!err)
		err = normalize(absolute.data, &glob, error);
	if (err)
		return err;
	/* Any number of names, also none, is what `recursive` means. */
	while (glob.size >= 3 && !strcmp(glob.data + glob.size - 3, "/**")) {
		glob.size -= 3;
		glob.data[glob.size] = '\0';
		recursive = true;
	}
	buffer_clear(&absolute);
	glob_literal_prefix(glob.data, &absolute);
	if (absolute.size > PATH_BYTES_MAX)
		return fail(error, EINVAL, "a path may have at most %d bytes", PATH_BYTES_MAX);
	array_push(out, (struct pattern){ .glob = copy_string(glob.data), .recursive = recursive });
	return 0;
}

int path_expand(const char *written, bool recursive, const struct path_bases *places,
		pattern_list *out, struct error *error)
{
	SCOPED(buffer_free) struct buffer glob = { 0 };
	SCOPED(strings_free) string_list alternatives = { 0 };
	const char *problem;
	int err;

	if (strstr(written, "://"))
		return fail(error, EINVAL, "a URL cannot be a rule; write a path");
	err = substitute(written, places, &glob, error);
	if (err || (*written && !glob.size))
		return err;
	problem = glob_expand_braces(glob.size ? glob.data : "", &alternatives);
	if (problem)
		return fail(error, EINVAL, "%s", problem);
	for (size_t i = 0; i < alternatives.count && !err; i++)
		err = add_pattern(alternatives.items[i], recursive, places, out, error);
	return err;
}

int path_expand_alone(const char *written, pattern_list *out, struct error *error)
{
	static const struct path_bases nowhere = { .context.workspace = "/" };

	return path_expand(written, false, &nowhere, out, error);
}

int path_expand_abstract(const char *written, pattern_list *out, struct error *error)
{
	SCOPED(strings_free) string_list alternatives = { 0 };
	const char *problem;

	if (strlen(written) > POLICY_PATTERN_MAX)
		return fail(error, EINVAL, "a pattern may have at most %d bytes",
			    POLICY_PATTERN_MAX);
	if (strstr(written, "${"))
		return fail(error, EINVAL, "an abstract name cannot have variables");
	problem = glob_expand_braces(written, &alternatives);
	if (problem)
		return fail(error, EINVAL, "%s", problem);
	array_for_each(glob, &alternatives)
		array_push(out, (struct pattern){ .glob = MOVE(*glob) });
	return 0;
}
