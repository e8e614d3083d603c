// SPDX-License-Identifier: Apache-2.0
/* The sections that hold rules: files, exec and network. */
#include "policy/section.h"

#define LISTS_MAX 7 /* in one section */

static int read_rule(const struct source *source, const struct node *item, enum rule_kind kind)
{
	struct rule rule = { .kind = kind, .report = source->report, .preset = source->preset };
	int err = kind < RULE_CONNECT_ALLOW ? read_path_rule(source, item, &rule)
					    : read_network_rule(source, item, &rule);

	if (err || (!rule.paths.count && !rule.endpoints.count && !rule.hosts.count)) {
		rule_free(&rule);
		return err;
	}
	rule.origin = format_string("%s:%zu", item->file, item->line);
	rule.line = item->line;
	rule.column = item->column;
	array_push(&source->policy->rules, rule);
	return source_charge(source, item, strlen(rule.origin));
}

static int read_list(const struct source *source, const struct node *list, enum rule_kind kind)
{
	SCOPED(node_list_free) node_list items = { 0 };
	int err = field_list(list, rule_meanings[kind].name, &items, source->error);

	for (size_t i = 0; i < items.count && !err; i++)
		err = read_rule(source, items.items[i], kind);
	return err;
}

static int read_lifted(const struct source *source, const struct node *list)
{
	SCOPED(node_list_free) node_list items = { 0 };
	int err = field_list(list, "files.except", &items, source->error);

	for (size_t i = 0; i < items.count && !err; i++)
		err = read_lifted_path(source, items.items[i]);
	return err;
}

/* The keys are in the order of `enum rule_kind`, from `first` on. `except` holds no rules. */
static int read_lists(const struct source *source, const struct node *node, const char *name,
		      const char *const *keys, enum rule_kind first)
{
	const struct node *lists[LISTS_MAX] = { 0 };
	int err = field_map(node, name, keys, lists, source->error);

	for (size_t i = 0; keys[i] && !err; i++)
		err = strcmp(keys[i], "except") != 0
			      ? read_list(source, lists[i], (enum rule_kind)(first + i))
			      : read_lifted(source, lists[i]);
	return err;
}

int section_files(const struct source *source, const struct node *node)
{
	static const char *const keys[] = { "read", "write",	    "read_only", "deny",
					    "hide", "repositories", "except",	 NULL };

	return read_lists(source, node, "files", keys, RULE_READ);
}

int section_exec(const struct source *source, const struct node *node)
{
	static const char *const keys[] = { "allow", "deny", NULL };

	return read_lists(source, node, "exec", keys, RULE_EXEC_ALLOW);
}

int section_network(const struct source *source, const struct node *node)
{
	static const char *const keys[] = { "allow", "deny", "listen", NULL };

	return read_lists(source, node, "network", keys, RULE_CONNECT_ALLOW);
}
