// SPDX-License-Identifier: Apache-2.0
#include "history/advice.h"

#include <stdio.h>

#include "base/escape.h"
#include "base/memory.h"
#include "history/wording.h"
#include "host_name.h"
#include "policy/preset.h"
#include "policy/reason.h"

static const char *const settings[REASON_END] = {
	[REASON_NESTED_SANDBOX] = "set process.nested_sandboxes to allow",
	[REASON_BUDGET_WALL] = "raise budget.wall",
	[REASON_BUDGET_EXECS] = "raise budget.execs",
	[REASON_BUDGET_PROCESSES] = "raise budget.processes",
	[REASON_BUDGET_SENT] = "raise budget.sent",
	[REASON_PRIVATE_ADDRESS] = "write its rule as {host: ..., private: true}",
	[REASON_NO_SERVER_NAME] = "have the client send the name, or allow the address",
	[REASON_NO_ROOM] = "set evidence.on_loss to count, or give a larger --buffer",
	[REASON_ARGS_TOO_LONG] = "remove the args rule for this program from exec.deny",
};

static const char *const obstacles[REASON_END] = {
	[REASON_ANONYMOUS] = "only a file with a path can be allowed to run",
	[REASON_PRIVATE] = "only a file that is visible outside the sandbox can be allowed to run",
	[REASON_PATH_TOO_LONG] = "no rule can match so long a path",
	[REASON_NO_NAME] = "no rule can match a file without a path",
	[REASON_NAME_UNSTABLE] = "no rule was asked; trying again may work",
	[REASON_NO_SCRATCH] = "no rule was asked; trying again may work",
	[REASON_MAP_FULL] = "it is a limit of the host",
	[REASON_CROSSES_RULE] = "copy and delete instead, as mv does by itself",
	[REASON_RESOLVER_PORT] = "it could pose as the resolver; use another port",
	[REASON_NAME_SERVICE] = "none is needed: the lookup falls back to DNS",
	[REASON_ANSWER_EXPIRED] = "the client has to look the name up again",
	[REASON_UNINSPECTED] = "the process has left the cgroup that the run's programs are on",
	[REASON_UNREADABLE] = "only a rule by address lets it through unread",
	[REASON_MASK] = "the file was changed from outside during the run, and is hidden since",
	[REASON_GUARD] = "the boundary is not a matter of policy",
};

/* REASON_END for a policy's file and line. */
static enum reason reason_of(const struct event *denial)
{
	enum reason reason = REASON_NONE;

	while (reason < REASON_END && !text_equal(denial->rule, text_of(reason_name(reason))))
		reason++;
	return reason;
}

static bool is_by_another_run(const struct event *denial)
{
	return denial->denied_by.size && denial->verdict != VERDICT_DENY &&
	       denial->verdict != VERDICT_WOULD_DENY;
}

bool is_preset_rule(struct text rule)
{
	for (const char *const *name = preset_names; *name; name++) {
		AUTO_FREE char *start = format_string("%s.yaml:", *name);

		if (text_starts_with(rule, text_of(start)))
			return true;
	}
	return false;
}

void add_denial_reason(struct buffer *out, const struct event *denial)
{
	const char *meaning = reason_meaning(denial->rule);

	if (is_by_another_run(denial)) {
		buffer_add_string(out, "refused by run ");
		add_for_terminal(out, denial->denied_by);
	} else if (meaning) {
		buffer_add_string(out, meaning);
	} else if (denial->rule.size) {
		buffer_add_string(out, is_preset_rule(denial->rule) ? "preset rule " : "rule ");
		add_for_terminal(out, denial->rule);
	} else {
		buffer_add_string(out, "the log names no rule");
	}
}

void add_endpoint(struct buffer *out, const struct event *event, const struct places *places)
{
	SCOPED(buffer_free) struct buffer address = { 0 };

	if (event->protocol == PROTOCOL_UNIX || event->protocol == PROTOCOL_NONE) {
		buffer_add_string(out, event->protocol == PROTOCOL_UNIX ? "unix:" : "");
		add_short_path(out, event->path, places);
		return;
	}
	if (event->op == OP_DNS) {
		buffer_add_text(out, event->host.size ? event->host : text_of("."));
		return;
	}
	if (event->protocol == PROTOCOL_UDP)
		buffer_add_string(out, "udp/");
	add_address(&address, event->address);
	if (event->host.size)
		buffer_add_text(out, event->host);
	else
		buffer_printf(out, strchr(address.data, ':') ? "[%s]" : "%s", address.data);
	buffer_printf(out, ":%u", event->port);
}

/* The escapes for a terminal are also those of a double-quoted YAML string. */
void add_yaml_string(struct buffer *out, struct text value)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789/._+-~";
	SCOPED(buffer_free) struct buffer safe = { 0 };

	add_for_terminal(&safe, value);
	if (strspn(safe.data, plain) == safe.size && *safe.data != '-' &&
	    !is_one_of(value, "~ null"))
		buffer_add_text(out, buffer_text(&safe));
	else
		add_double_quoted(out, safe.data);
}

void add_literal_path(struct buffer *out, struct text path, const struct places *places)
{
	SCOPED(buffer_free) struct buffer name = { 0 };
	size_t at = 0;

	add_short_path(&name, path, places);
	if (path_within(path, places->tmpdir))
		at = strcspn(name.data, "/");
	buffer_add(out, name.data, at);
	for (bool is_text = is_utf8(path); at < name.size; at++) {
		char byte = name.data[at];

		/* A policy cannot spell these, so a wildcard is the nearest that it can come. */
		if (byte == '\n' || byte == '\r')
			buffer_add_byte(out, '?');
		else if (!is_text && (byte & 0x80))
			buffer_add_string(out, at && (name.data[at - 1] & 0x80) ? "" : "*");
		else if (strchr("*?[]{}\\$", byte))
			buffer_printf(out, "\\%c", byte);
		else
			buffer_add_byte(out, byte);
	}
}

/* Writes a rule for `path` that will also hold in the next run, with its other pids and inodes. */
static void add_path_rule(struct buffer *out, struct text path, const struct event *denial,
			  const struct places *places)
{
	SCOPED(buffer_free) struct buffer rule = { 0 };
	char own[32];

	snprintf(own, sizeof(own), "/proc/%u", denial->actor.pid);
	if (denial->protocol == PROTOCOL_UNIX)
		buffer_add_string(&rule, "unix:");
	if (denial->action == ACTION_TMPFILE && path.size > base_name(path).size + 1)
		path.size -= base_name(path).size + 1;
	if (path_within(path, text_of(own))) {
		buffer_add_string(&rule, "/proc/self");
		path = (struct text){ path.data + strlen(own), path.size - strlen(own) };
	}
	add_literal_path(&rule, path, places);
	add_yaml_string(out, buffer_text(&rule));
}

static void add_targets(struct buffer *out, const struct event *denial, const struct places *places)
{
	SCOPED(buffer_free) struct buffer endpoint = { 0 };
	struct text second = denial->op == OP_EXEC ? denial->interpreter : denial->to;

	if (denial->protocol == PROTOCOL_TCP || denial->protocol == PROTOCOL_UDP) {
		if (denial->action == ACTION_PROXY)
			buffer_add_text(&endpoint, denial->detail);
		else
			add_endpoint(&endpoint, denial, places);
		/* A question has no port, and this is the one that is nearly always meant. */
		buffer_add_string(&endpoint, denial->op == OP_DNS ? ":443" : "");
		add_yaml_string(out, buffer_text(&endpoint));
		return;
	}
	add_path_rule(out, denial->path, denial, places);
	/* Both names need the right, and the event does not say which one lacked it. */
	if (second.size && denial->action != ACTION_SYMLINK) {
		buffer_add_string(out, " and ");
		add_path_rule(out, second, denial, places);
	}
}

static bool is_nameable(const struct event *denial)
{
	if (denial->protocol == PROTOCOL_TCP || denial->protocol == PROTOCOL_UDP)
		return denial->host.size
			       ? !memchr(denial->host.data, HOST_ODD_BYTE, denial->host.size)
			       : denial->op != OP_DNS;
	return denial->path.size && !(denial->flags & EVENT_PATH_CUT);
}

/* The list of a policy that could allow this, or NULL if there is none. */
static const char *list_for(const struct event *denial)
{
	static const char *const lists[OP_END] = {
		[OP_EXEC] = "exec.allow",	[OP_READ] = "files.read",
		[OP_WRITE] = "files.write",	[OP_CREATE] = "files.write",
		[OP_DELETE] = "files.write",	[OP_RENAME] = "files.write",
		[OP_LINK] = "files.write",	[OP_METADATA] = "files.write",
		[OP_CONNECT] = "network.allow", [OP_LISTEN] = "network.listen",
		[OP_DNS] = "network.allow",
	};

	return denial->op < OP_END && is_nameable(denial) ? lists[denial->op] : NULL;
}

/* No allow beats a deny or a read_only, so the rule itself has to change. */
static void add_rule_fix(struct buffer *out, const struct event *denial,
			 const struct places *places)
{
	const char *list = list_for(denial);
	bool preset = is_preset_rule(denial->rule);

	if (list && text_starts_with(text_of(list), text_of("files."))) {
		buffer_add_string(out, "add ");
		add_targets(out, denial, places);
		buffer_add_string(out, preset ? " to files.except" : " to that rule's except list");
		return;
	}
	buffer_add_string(out, "narrow or remove that rule");
	if (preset)
		buffer_add_string(out, ", in your own copy");
}

bool add_denial_fix(struct buffer *out, const struct event *denial, const struct places *places)
{
	enum reason reason = reason_of(denial);
	const char *list = list_for(denial);

	if (is_by_another_run(denial)) {
		buffer_add_string(out, "only that run's policy can allow it");
		return false;
	}
	if (reason == REASON_END) {
		add_rule_fix(out, denial, places);
		return true;
	}
	if (reason == REASON_DEFAULT && list) {
		buffer_add_string(out, "add ");
		add_targets(out, denial, places);
		buffer_printf(out, " to %s", list);
		return true;
	}
	if (settings[reason]) {
		buffer_add_string(out, settings[reason]);
		return true;
	}
	buffer_add_string(out, obstacles[reason] ? obstacles[reason] : "no rule can name this");
	return false;
}
