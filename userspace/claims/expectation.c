// SPDX-License-Identifier: Apache-2.0
#include "claims/expectation.h"

#include <ctype.h>
#include <strings.h>

#include "base/clock.h"
#include "claims/shell.h"
#include "policy/field.h"
#include "policy/quantity.h"

#define CHECK_TIMEOUT (600 * SECOND)
#define EXIT_CODE_MAX 255

/* The first are those of enum expectation_kind. */
enum key {
	KEY_EXIT = EXPECT_END,
	KEY_EXACT,
	KEY_BUILT,
	KEY_IN,
	KEY_AFTER,
	KEY_RELIES_ON,
	KEY_EXCLUDE,
	KEY_FRESH,
	KEY_TIMEOUT,
	KEY_OUTPUT,
	KEY_END
};

static const char *const keys[KEY_END + 1] = {
	"ran",	   "changed", "only_changed", "inspected", "connected",		"check",
	"exit",	   "exact",   "built",	      "in",	   "after_last_change", "relies_on",
	"exclude", "fresh",   "timeout",      "output",
};

/* For each option, a bit for each kind that takes it. */
static const u32 takers[KEY_END] = {
	[KEY_EXIT] = 1 << EXPECT_RAN,
	[KEY_EXACT] = 1 << EXPECT_RAN,
	[KEY_BUILT] = 1 << EXPECT_RAN,
	[KEY_IN] = 1 << EXPECT_RAN,
	[KEY_AFTER] = 1 << EXPECT_RAN,
	[KEY_RELIES_ON] = 1 << EXPECT_RAN | 1 << EXPECT_CHECK,
	[KEY_EXCLUDE] = 1 << EXPECT_INSPECTED,
	[KEY_FRESH] = 1 << EXPECT_CHECK,
	[KEY_TIMEOUT] = 1 << EXPECT_CHECK,
	[KEY_OUTPUT] = 1 << EXPECT_CHECK,
};

struct parser {
	const struct policy_context *context;
	struct task *task;
	struct error *error;
	const struct node *values[KEY_END];
};

const char *expectation_name(enum expectation_kind kind)
{
	return keys[kind];
}

static int read_paths(const struct parser *parser, int key, const struct node *node,
		      struct path_set *set)
{
	SCOPED(node_list_free) node_list items = { 0 };
	struct error *error = parser->error;
	int err = field_list(node, keys[key], &items, error);
	size_t culprit;

	set->shallow = key == KEY_IN;
	for (size_t i = 0; i < items.count && !err; i++) {
		err = field_filled(items.items[i], keys[key], error);
		array_push(&set->written, copy_string(items.items[i]->text));
	}
	if (err || !node)
		return err;
	if (!items.count)
		return key == EXPECT_ONLY_CHANGED || key == KEY_EXCLUDE
			       ? 0
			       : fail_at(node, error, "%s needs at least one path", keys[key]);
	if (path_set_compile(set, parser->context, &culprit, error))
		return fail_at(items.items[culprit], error, "%s cannot be \"%.80s\": %s", keys[key],
			       items.items[culprit]->text, error->text);
	return 0;
}

static int read_command(const struct parser *parser, struct expectation *expectation)
{
	const struct node *node = parser->values[expectation->kind];
	const char *name = keys[expectation->kind];
	struct buffer *words = &expectation->words;
	int err = node->kind == NODE_LIST ? 0 : field_filled(node, name, parser->error);

	if (!err && node->kind == NODE_TEXT && !shell_split(text_of(node->text), words))
		return fail_at(node, parser->error,
			       "%s takes a program and its arguments, and no shell reads them; "
			       "write a list, such as [make, test] or [sh, -c, \"...\"]",
			       name);
	for (size_t i = 0; i < node->children.count && !err; i++) {
		const struct node *word = node->children.items[i];

		if (word->kind != NODE_TEXT || word->plain)
			err = field_text(word, name, parser->error);
		buffer_add(words, word->text, strlen(word->text) + 1);
	}
	if (!err && (!words->size || !*words->data))
		return fail_at(node, parser->error, "%s needs a program", name);
	if (!err && strchr(words->data, ' ') && !strchr(words->data, '/'))
		return fail_at(
			node, parser->error,
			"put commas between the program and its arguments, as in [make, test]");
	return err;
}

static int read_ran(const struct parser *parser, struct expectation *expectation)
{
	const struct node *const *values = parser->values;
	struct error *error = parser->error;
	int err = read_command(parser, expectation);
	u64 code;

	if (!err)
		err = field_bool(values[KEY_EXACT], keys[KEY_EXACT], &expectation->exact, error);
	if (!err)
		err = field_bool(values[KEY_BUILT], keys[KEY_BUILT], &expectation->built, error);
	if (err || !values[KEY_EXIT])
		return err;
	if (quantity_count(values[KEY_EXIT]->text, &code) || code > EXIT_CODE_MAX)
		return fail_at(values[KEY_EXIT], error, "exit takes a number from 0 to 255");
	expectation->exit_code = (int)code;
	return 0;
}

static int read_check(const struct parser *parser, struct expectation *expectation)
{
	static const char *const outputs[] = { "exit", "json", NULL };
	const struct node *const *values = parser->values;
	struct error *error = parser->error;
	int err = read_command(parser, expectation);
	const char *problem;
	int json = false;

	if (!err)
		err = field_bool(values[KEY_FRESH], keys[KEY_FRESH], &expectation->fresh, error);
	if (!err)
		err = field_choice(values[KEY_OUTPUT], keys[KEY_OUTPUT], outputs, &json, error);
	expectation->answers_in_json = json;
	expectation->timeout = CHECK_TIMEOUT;
	if (err || !values[KEY_TIMEOUT])
		return err;
	problem = quantity_duration(values[KEY_TIMEOUT]->text, &expectation->timeout);
	if (problem || !expectation->timeout)
		return fail_at(values[KEY_TIMEOUT], error, "timeout cannot be \"%.80s\": %s",
			       values[KEY_TIMEOUT]->text,
			       problem ? problem : "it must be more than zero");
	return 0;
}

/* If the destination has a host name, takes it out and returns the rest with any address for it. */
static char *take_host(const char *text, char **host)
{
	static const char name_bytes[] = "abcdefghijklmnopqrstuvwxyz0123456789.-_*";
	AUTO_FREE char *lower = copy_string(text);
	int start;
	size_t size;

	for (char *at = lower; *at; at++)
		*at = (char)tolower((u8)*at);
	start = !strncmp(lower, "tcp/", 4) || !strncmp(lower, "udp/", 4) ? 4 : 0;
	size = strspn(lower + start, name_bytes);
	if (strspn(lower + start, "0123456789.*") == size || strstr(text, "://") ||
	    strchr(text, ':') != strrchr(text, ':'))
		return copy_string(text);
	*host = copy_bytes(lower + start, size - (lower[start + size - 1] == '.'));
	return format_string("%.*s0.0.0.0/0%s", start, lower, lower + start + size);
}

static int read_destination(const struct parser *parser, const struct node *node,
			    struct expectation *expectation)
{
	int err = field_filled(node, keys[EXPECT_CONNECTED], parser->error);
	AUTO_FREE char *address = NULL;
	struct node socket = *node;

	if (err)
		return err;
	buffer_add(&expectation->words, node->text, strlen(node->text) + 1);
	if (!strncasecmp(node->text, "unix:", strlen("unix:"))) {
		socket.text += strlen("unix:");
		expectation->endpoint.protocol = PROTOCOL_UNIX;
		if (*socket.text == '@')
			return fail_at(node, parser->error, "connected takes no abstract socket");
		return read_paths(parser, EXPECT_CONNECTED, &socket, expectation->paths);
	}
	address = take_host(node->text, &expectation->host);
	if (endpoint_parse(address, PROTOCOL_TCP, &expectation->endpoint, parser->error))
		return fail_at(node, parser->error, "connected cannot be \"%.80s\": %s", node->text,
			       parser->error->text);
	return 0;
}

/* `subject` is the value of the kind's own key, or one item of it. */
static int add(const struct parser *parser, enum expectation_kind kind, const struct node *subject)
{
	static const int path_keys[PATHS_END] = {
		[PATHS_AFTER] = KEY_AFTER,
		[PATHS_EXCLUDE] = KEY_EXCLUDE,
		[PATHS_RELIED_ON] = KEY_RELIES_ON,
		[PATHS_FOLDER] = KEY_IN,
	};
	struct task *task = parser->task;
	struct expectation *expectation;
	int err;

	if (task->expectations.count == EXPECTATIONS_MAX)
		return fail_at(subject, parser->error, "a task may have at most %d expectations",
			       EXPECTATIONS_MAX);
	array_push(
		&task->expectations,
		(struct expectation){ .kind = kind, .line = subject->line, .exit_code = ANY_EXIT });
	expectation = &task->expectations.items[task->expectations.count - 1];
	if (kind == EXPECT_RAN)
		err = read_ran(parser, expectation);
	else if (kind == EXPECT_CHECK)
		err = read_check(parser, expectation);
	else if (kind == EXPECT_CONNECTED)
		err = read_destination(parser, subject, expectation);
	else
		err = read_paths(parser, kind, subject, &expectation->paths[PATHS_MAIN]);
	for (int role = PATHS_AFTER; role < PATHS_END && !err; role++)
		err = read_paths(parser, path_keys[role], parser->values[path_keys[role]],
				 &expectation->paths[role]);
	return err;
}

/* In a policy a key without a value is as good as none. Here that would quietly ask for less. */
static int refuse_empty_values(const struct parser *parser, const struct node *map)
{
	for (size_t i = 0; i < map->children.count; i += 2)
		for (int key = 0; key < KEY_END; key++)
			if (!strcmp(map->children.items[i]->text, keys[key]) &&
			    !parser->values[key])
				return fail_at(map->children.items[i], parser->error,
					       "%s has no value", keys[key]);
	return 0;
}

/* Returns the kind, or a negative errno. */
static int find_kind(const struct parser *parser, const struct node *map)
{
	int kind = 0;

	while (kind < EXPECT_END && !parser->values[kind])
		kind++;
	if (kind == EXPECT_END)
		return fail_at(map, parser->error,
			       "an expectation needs one of ran, changed, only_changed, inspected, "
			       "connected and check; its other keys go in the same list item");
	for (int key = kind + 1; key < KEY_END; key++)
		if (parser->values[key] && !(takers[key] & 1U << kind))
			return fail_at(parser->values[key], parser->error,
				       "%s does not go with %s%s", keys[key], keys[kind],
				       key < EXPECT_END ? "; start another list item with -" : "");
	return kind;
}

int expectation_read(const struct node *map, const struct policy_context *context,
		     struct task *task, struct error *error)
{
	struct parser parser = { .context = context, .task = task, .error = error };
	SCOPED(node_list_free) node_list subjects = { 0 };
	int kind, err;

	err = field_map(map, "expect", keys, parser.values, error);
	if (!err)
		err = refuse_empty_values(&parser, map);
	kind = err ? err : find_kind(&parser, map);
	if (kind < 0)
		return kind;
	if (kind != EXPECT_CHANGED && kind != EXPECT_CONNECTED)
		return add(&parser, kind, parser.values[kind]);
	err = field_list(parser.values[kind], keys[kind], &subjects, error);
	if (!err && !subjects.count)
		return fail_at(map, error, "%s has no value", keys[kind]);
	for (size_t i = 0; i < subjects.count && !err; i++)
		err = add(&parser, kind, subjects.items[i]);
	return err;
}

static void add_paths(struct buffer *out, const char *before, const struct path_set *set)
{
	for (size_t i = 0; i < set->written.count; i++)
		buffer_printf(out, "%s%s", i ? ", " : before, set->written.items[i]);
}

void add_expectation(struct buffer *out, const struct expectation *expectation)
{
	const struct path_set *paths = expectation->paths;

	buffer_printf(out, "%s ", keys[expectation->kind]);
	if (expectation->kind == EXPECT_CONNECTED)
		buffer_add_string(out, expectation->words.data);
	else if (expectation->words.size)
		shell_join(out, buffer_text(&expectation->words));
	else if (!paths[PATHS_MAIN].written.count)
		buffer_add_string(out, "nothing");
	else
		add_paths(out, "", &paths[PATHS_MAIN]);
	add_paths(out, " in ", &paths[PATHS_FOLDER]);
	if (expectation->exit_code != ANY_EXIT)
		buffer_printf(out, ", exit %d", expectation->exit_code);
	add_paths(out, ", after the last change to ", &paths[PATHS_AFTER]);
	add_paths(out, ", but not ", &paths[PATHS_EXCLUDE]);
	if (expectation->fresh)
		buffer_add_string(out, ", in a fresh copy");
}
