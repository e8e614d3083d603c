// SPDX-License-Identifier: Apache-2.0
/* One item of a list under files or exec. */
#include <ctype.h>

#include "policy/glob.h"
#include "policy/links.h"
#include "policy/section.h"

#define PATTERN_OVERHEAD 32 /* charged for each pattern on top of its bytes */

/* Pairs of a path and an except to compare for a warning; past this the rule goes without. */
#define OVERLAP_CHECKS_MAX 4096

enum item_key {
	ITEM_PATH,
	ITEM_RECURSIVE,
	ITEM_EXCEPT,
	ITEM_ARGS,
	ITEM_END
};

/* Names, not inodes, are judged, so a rule for what is not there yet stands. It may be a slip. */
static void note_missing(const struct source *source, const struct node *node,
			 const struct rule *rule, const char *glob)
{
	struct buffer path = { 0 };

	if (!rule_restricts(rule) && !rule_is_conditional(rule)) {
		glob_literal_prefix(glob, &path);
		array_push(&source->policy->settings.absent, path.data);
	} else if (rule->kind == RULE_EXEC_DENY && !strchr(node->text, '/')) {
		source_warn(source, node,
			    "this is a path in the workspace; for a program on PATH, write its "
			    "full path");
	}
}

/* A habit from Windows, a shell or .gitignore that is valid here and means something else. */
static const char *slip_in(const char *path)
{
	if (*path == '!')
		return "! is part of the name; to leave a path out of a rule, use except";
	for (const char *at = path; *at; at++) {
		if (*at == '\\' && isalnum((u8)at[1]))
			return "a backslash only escapes what follows; separate folders with /";
		if (*at == '/' && at[1] == '$' && isupper((u8)at[2]))
			return "$ is part of the name; a variable is written as ${HOME}";
		if (*at == '*' && at[1] == '*' &&
		    !((at == path || strchr("/{,}", at[-1])) && strchr("/{,}", at[2])))
			return "** crosses folders only as a whole name, as in **/*.key";
		at += *at == '\\' && at[1];
	}
	return NULL;
}

int source_patterns(const struct source *source, const struct node *node, const char *written,
		    bool recursive, struct rule *rule, pattern_list *out)
{
	bool notable = out != &rule->excepts && !source->preset;
	bool abstract = written != node->text && *written == '@';
	const char *slip = abstract ? NULL : slip_in(written);
	pattern_list patterns = { 0 };
	int err = abstract ? path_expand_abstract(written, &patterns, source->error)
			   : path_expand(written, recursive, source->places, &patterns,
					 source->error);

	if (err)
		err = source_blame(source, node);
	else if (slip)
		source_warn(source, node, slip);
	array_for_each(pattern, &patterns) {
		size_t added = out->count;

		if (err)
			pattern_free(pattern);
		else if (!links_add_names(out, *pattern) && notable)
			note_missing(source, node, rule, pattern->glob);
		for (; added < out->count && !err; added++)
			err = source_charge(source, node,
					    strlen(out->items[added].glob) + PATTERN_OVERHEAD);
	}
	array_free(&patterns);
	return err;
}

/* Reads "P" or {path: P, ...} into `out`. Leaves the keys that it does not handle in `values`. */
static int read_path(const struct source *source, const struct node *item, const char *name,
		     struct rule *rule, pattern_list *out, const struct node *values[ITEM_END])
{
	static const char *const keys[] = { "path", "recursive", "except", "args", NULL };
	SCOPED(node_list_free) node_list paths = { 0 };
	bool recursive = true;
	int err = 0;

	if (item->kind == NODE_MAP)
		err = field_map(item, name, keys, values, source->error);
	else
		values[ITEM_PATH] = item;
	if (!err)
		err = field_bool(values[ITEM_RECURSIVE], "recursive", &recursive, source->error);
	if (err)
		return err;
	if (!values[ITEM_PATH])
		return fail_at(item, source->error, "this item of %s needs a path", name);
	if (values[ITEM_PATH]->kind == NODE_LIST)
		err = field_list(values[ITEM_PATH], name, &paths, source->error);
	else
		array_push(&paths, values[ITEM_PATH]);
	for (size_t i = 0; i < paths.count && !err; i++) {
		err = field_text(paths.items[i], name, source->error);
		if (!err)
			err = source_patterns(source, paths.items[i], paths.items[i]->text,
					      recursive, rule, out);
	}
	return err;
}

/* `except: [key]` starts at the workspace, not at the rule's path, and so may take nothing out. */
static void check_except(const struct source *source, const struct node *item,
			 const struct rule *rule, size_t first)
{
	size_t count = rule->excepts.count - first;

	if (source->preset || !count ||
	    rule->paths.count * rule->excepts.count > OVERLAP_CHECKS_MAX)
		return;
	array_for_each(path, &rule->paths)
		for (size_t i = first; i < rule->excepts.count; i++)
			if (patterns_may_overlap(path, &rule->excepts.items[i]))
				return;
	source_warn(source, item,
		    "this except lies outside its rule; relative paths start at the workspace");
}

static int read_excepts(const struct source *source, const struct node *list, struct rule *rule)
{
	SCOPED(node_list_free) node_list items = { 0 };
	int err = field_list(list, "except", &items, source->error);

	for (size_t i = 0; i < items.count && !err; i++) {
		const struct node *values[ITEM_END] = { 0 };
		size_t first = rule->excepts.count;

		err = read_path(source, items.items[i], rule_meanings[rule->kind].name, rule,
				&rule->excepts, values);
		if (!err)
			check_except(source, values[ITEM_PATH], rule, first);
		if (!err && (values[ITEM_EXCEPT] || values[ITEM_ARGS]))
			return fail_at(items.items[i], source->error,
				       "an item of except takes only path and recursive");
	}
	return err;
}

static int read_args(const struct source *source, const struct node *list, struct rule *rule)
{
	if (rule->kind != RULE_EXEC_DENY)
		return fail_at(list, source->error, "args works only under exec.deny");
	if (list->kind == NODE_TEXT && strchr(list->text, ' '))
		return fail_at(list, source->error,
			       "this could be one argument or several; write a "
			       "list, as in [push, --force]");
	return source_strings(source, list, "args", &rule->args);
}

int read_path_rule(const struct source *source, const struct node *item, struct rule *rule)
{
	const struct node *values[ITEM_END] = { 0 };
	int err =
		read_path(source, item, rule_meanings[rule->kind].name, rule, &rule->paths, values);

	if (!err)
		err = read_excepts(source, values[ITEM_EXCEPT], rule);
	if (!err && values[ITEM_ARGS])
		err = read_args(source, values[ITEM_ARGS], rule);
	return err;
}

int read_lifted_path(const struct source *source, const struct node *item)
{
	const struct node *values[ITEM_END] = { 0 };
	SCOPED(rule_free) struct rule rule = { .kind = RULE_DENY };
	int err = read_path(source, item, "files.except", &rule, &source->policy->lifted, values);

	if (!err && (values[ITEM_EXCEPT] || values[ITEM_ARGS]))
		return fail_at(item, source->error,
			       "an item of files.except takes only path and recursive");
	return err;
}
