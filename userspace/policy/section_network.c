// SPDX-License-Identifier: Apache-2.0
/* One item of a list under network. */
#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>

#include "policy/section.h"

#define ENDPOINT_CHARGE 256 /* a port range can take seven patterns */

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
	return source_patterns(source, item, name, true, rule, &rule->paths);
}

static int read_destination(const struct source *source, const struct node *item, struct rule *rule)
{
	enum protocol assumed = rule_restricts(rule) ? PROTOCOL_NONE : PROTOCOL_TCP;
	SCOPED(host_free) struct host host = { 0 };
	struct endpoint endpoint;

	if (!strcasecmp(item->text, "self"))
		source_warn(source, item,
			    "here this is a host of that name; write self as an item by itself");
	if (!is_meant_as_host(item->text)) {
		if (endpoint_parse(item->text, assumed, &endpoint, source->error))
			return source_blame(source, item);
		array_push(&rule->endpoints, endpoint);
	} else if (host_parse(item->text, assumed, &host, source->error)) {
		return source_blame(source, item);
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
		source_warn(source, item,
			    "this is a script, and never matches; name its interpreter");
	return source_patterns(source, item, item->text, true, rule, &rule->programs);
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

int read_network_rule(const struct source *source, const struct node *item, struct rule *rule)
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
