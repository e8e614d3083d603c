// SPDX-License-Identifier: Apache-2.0
/* The sections that hold rules: files, exec and network. */
#include <ctype.h>
#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>

#include "policy/glob.h"
#include "policy/links.h"
#include "policy/section.h"

#define LISTS_MAX 4	    /* in one section */
#define PATTERN_OVERHEAD 32 /* charged for each pattern on top of its bytes */
#define ENDPOINT_CHARGE 256 /* a port range can take seven patterns */

/* Pairs of a path and an except to compare for a warning; past this the rule goes without. */
#define OVERLAP_CHECKS_MAX 4096

enum item_key {
	ITEM_PATH,
	ITEM_RECURSIVE,
	ITEM_EXCEPT,
	ITEM_ARGS,
	ITEM_END
};

/* Puts the place and the value before a cause that was described without them. */
static int blame(const struct source *source, const struct node *node)
{
	return fail_at(node, source->error, "\"%.200s\": %s", node->text, source->error->text);
}

static void warn(const struct source *source, const struct node *node, const char *advice)
{
	array_push(&source->policy->settings.warnings,
		   format_string("%s:%zu: \"%.200s\": %s", node->file, node->line, node->text,
				 advice));
}

/* Names, not inodes, are judged, so a rule for what is not there yet stands. It may be a slip. */
static void note_missing(const struct source *source, const struct node *node,
			 const struct rule *rule, const char *glob)
{
	struct buffer path = { 0 };

	if (!rule_restricts(rule)) {
		glob_literal_prefix(glob, &path);
		array_push(&source->policy->settings.absent, path.data);
	} else if (rule->kind == RULE_EXEC_DENY && !strchr(node->text, '/')) {
		warn(source, node,
		     "this is a path in the workspace; for a program on PATH, write its full path");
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

/* Adds what `written`, which is the text of `node` or its end, stands for to a list of `rule`. */
static int add_patterns(const struct source *source, const struct node *node, const char *written,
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
		err = blame(source, node);
	else if (slip)
		warn(source, node, slip);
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
static int read_path(const struct source *source, const struct node *item, struct rule *rule,
		     pattern_list *out, const struct node *values[ITEM_END])
{
	static const char *const keys[] = { "path", "recursive", "except", "args", NULL };
	SCOPED(node_list_free) node_list paths = { 0 };
	const char *name = rule_meanings[rule->kind].name;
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
			err = add_patterns(source, paths.items[i], paths.items[i]->text, recursive,
					   rule, out);
	}
	return err;
}

static bool could_overlap(const struct pattern *path, const struct pattern *except)
{
	SCOPED(buffer_free) struct buffer outer = { 0 };
	SCOPED(buffer_free) struct buffer inner = { 0 };

	glob_literal_prefix(path->glob, &outer);
	glob_literal_prefix(except->glob, &inner);
	return text_starts_with(buffer_text(&inner), buffer_text(&outer)) ||
	       text_starts_with(buffer_text(&outer), buffer_text(&inner));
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
			if (could_overlap(path, &rule->excepts.items[i]))
				return;
	warn(source, item,
	     "this except lies outside its rule; relative paths start at the workspace");
}

static int read_excepts(const struct source *source, const struct node *list, struct rule *rule)
{
	SCOPED(node_list_free) node_list items = { 0 };
	int err = field_list(list, "except", &items, source->error);

	for (size_t i = 0; i < items.count && !err; i++) {
		const struct node *values[ITEM_END] = { 0 };
		size_t first = rule->excepts.count;

		err = read_path(source, items.items[i], rule, &rule->excepts, values);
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

static int read_path_rule(const struct source *source, const struct node *item, struct rule *rule)
{
	const struct node *values[ITEM_END] = { 0 };
	int err = read_path(source, item, rule, &rule->paths, values);

	if (!err)
		err = read_excepts(source, values[ITEM_EXCEPT], rule);
	if (!err && values[ITEM_ARGS])
		err = read_args(source, values[ITEM_ARGS], rule);
	return err;
}

static int read_self(const struct source *source, const struct node *item, struct rule *rule)
{
	static const struct endpoint loopback[] = {
		{ .address = { [10] = 0xff, 0xff, 127 },
		  .prefix = IPV4_PREFIX_BITS + 8,
		  .last_port = 65535 },
		{ .address = { [15] = 1 }, .prefix = ADDRESS_BITS, .last_port = 65535 },
	};

	if (rule->kind != RULE_CONNECT_ALLOW)
		return fail_at(item, source->error, "self works only under network.allow");
	rule->kind = RULE_CONNECT_OWN;
	for (size_t i = 0; i < COUNT_OF(loopback); i++)
		array_push(&rule->endpoints, loopback[i]);
	return 0;
}

static int read_unix(const struct source *source, const struct node *item, struct rule *rule)
{
	const char *name = item->text + strlen("unix:");

	if (*name == ' ')
		return fail_at(item, source->error, "remove the space after unix:");
	if (rule->kind == RULE_LISTEN && *name != '@')
		return fail_at(item, source->error,
			       "to listen at a path is to make a file there; "
			       "remove this, and add %.200s to files.write",
			       name);
	return add_patterns(source, item, name, true, rule, &rule->paths);
}

static int read_destination(const struct source *source, const struct node *item, struct rule *rule)
{
	enum protocol assumed = rule_restricts(rule) ? PROTOCOL_NONE : PROTOCOL_TCP;
	SCOPED(host_free) struct host host = { 0 };
	struct endpoint endpoint;

	if (!strcasecmp(item->text, "self"))
		warn(source, item,
		     "here this is a host of that name; write self as an item by itself");
	if (!is_meant_as_host(item->text)) {
		if (endpoint_parse(item->text, assumed, &endpoint, source->error))
			return blame(source, item);
		array_push(&rule->endpoints, endpoint);
	} else if (host_parse(item->text, assumed, &host, source->error)) {
		return blame(source, item);
	} else if (!host.wildcard && !strcmp(host.names.items[0], "localhost")) {
		array_push(&rule->endpoints, endpoint_of_localhost(host.ports, false));
		array_push(&rule->endpoints, endpoint_of_localhost(host.ports, true));
	} else if (rule->kind == RULE_LISTEN) {
		return fail_at(item, source->error,
			       "network.listen takes addresses, not host names");
	} else {
		array_push(&rule->hosts, host);
		host = (struct host){ 0 };
	}
	return source_charge(source, item, ENDPOINT_CHARGE + strlen(item->text));
}

static bool is_script(const char *path)
{
	AUTO_FD int file = -1;
	struct stat status;
	char start[2];

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return false;
	file = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	return read(file, start, sizeof(start)) == sizeof(start) && !memcmp(start, "#!", 2);
}

static int read_program(const struct source *source, const struct node *item, struct rule *rule)
{
	int err = field_filled(item, "programs", source->error);

	if (err)
		return err;
	if (!strchr(item->text, '/'))
		return fail_at(item, source->error, "write a program's path, as in /usr/bin/%.200s",
			       item->text);
	if (*item->text == '/' && is_script(item->text))
		warn(source, item, "this is a script, and never matches; name its interpreter");
	return add_patterns(source, item, item->text, true, rule, &rule->programs);
}

typedef int item_reader(const struct source *source, const struct node *item, struct rule *rule);

/* Left empty, either list would make a rule mean something far from what it says. */
static int read_each(const struct source *source, const struct node *list, const char *name,
		     item_reader *read_item, struct rule *rule)
{
	SCOPED(node_list_free) node_list items = { 0 };
	int err = field_list(list, name, &items, source->error);

	if (!err && !items.count)
		return fail_at(list, source->error, "%s is empty", name);
	for (size_t i = 0; i < items.count && !err; i++) {
		err = field_text(items.items[i], name, source->error);
		if (!err)
			err = read_item(source, items.items[i], rule);
	}
	return err;
}

static bool has_key(const struct node *map, const char *key)
{
	for (size_t i = 0; i < map->children.count; i += 2)
		if (!strcmp(map->children.items[i]->text, key))
			return true;
	return false;
}

static int read_host_map(const struct source *source, const struct node *item, struct rule *rule)
{
	static const char *const keys[] = { "host", "private", "programs", NULL };
	const struct node *values[3] = { 0 };
	const char *name = rule_meanings[rule->kind].name;
	int err = field_map(item, name, keys, values, source->error);

	if (err)
		return err;
	if (!values[0])
		return fail_at(item, source->error, "this item of %s needs a host", name);
	if (rule->kind != RULE_CONNECT_ALLOW && (values[1] || values[2]))
		return fail_at(item, source->error,
			       "private and programs work only under network.allow");
	if (!values[2] && has_key(item, "programs"))
		return fail_at(item, source->error, "programs is empty");
	err = field_bool(values[1], "private", &rule->private, source->error);
	if (!err && values[2])
		err = read_each(source, values[2], "programs", read_program, rule);
	return err ? err : read_each(source, values[0], "host", read_destination, rule);
}

static int read_network_rule(const struct source *source, const struct node *item,
			     struct rule *rule)
{
	int err;

	/* Any other map is more likely "host: port", with a space that YAML takes seriously. */
	if (item->kind == NODE_MAP && (item->children.count > 2 || has_key(item, "host")))
		return read_host_map(source, item, rule);
	err = field_text(item, rule_meanings[rule->kind].name, source->error);
	if (err)
		return err;
	if (!strcasecmp(item->text, "self"))
		return read_self(source, item, rule);
	if (!strncasecmp(item->text, "unix:", strlen("unix:")))
		return read_unix(source, item, rule);
	if (*item->text && strchr("/~@", *item->text))
		return fail_at(item, source->error, "a socket is written as unix:%.200s",
			       item->text);
	return read_destination(source, item, rule);
}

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

/* The keys are in the order of `enum rule_kind`, from `first` on. */
static int read_lists(const struct source *source, const struct node *node, const char *name,
		      const char *const *keys, enum rule_kind first)
{
	const struct node *lists[LISTS_MAX] = { 0 };
	int err = field_map(node, name, keys, lists, source->error);

	for (size_t i = 0; keys[i] && !err; i++)
		err = read_list(source, lists[i], (enum rule_kind)(first + i));
	return err;
}

int section_files(const struct source *source, const struct node *node)
{
	static const char *const keys[] = { "read", "write", "read_only", "deny", NULL };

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
