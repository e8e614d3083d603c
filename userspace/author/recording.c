// SPDX-License-Identifier: Apache-2.0
#include "author/recording.h"

#include <errno.h>

#include "author/ancestry.h"
#include "history/advice.h"
#include "history/notes.h"
#include "history/protection.h"
#include "policy/reason.h"
#include "policy/resolver.h"
#include "policy/rule.h"

#define COMMAND_BYTES_MAX 48

/* These change a verdict, and so tell two attempts apart. */
#define TELLING_FLAGS \
	(EVENT_DIRECTORY | EVENT_PATH_CUT | EVENT_ARGV_CUT | EVENT_REDACTED | EVENT_PRIVATE)

struct reading {
	struct recording *recording;
	json_t *facts;
	struct map self_rules; /* origins of the run's `self` rules: whether alone on their line */
	struct map servers;    /* the addresses that the run has listened on */
	struct map sent_to;    /* the addresses that a connected UDP socket has sent to */
	struct protection_facts protection;
	struct ancestry ancestry;
	struct resolver resolver; /* this host's, since the log does not name the run's */
	struct buffer key;
	u64 first_time;
	u64 checks_from; /* the first event of a task's checks, or 0 */
	bool adopted;
};

static void reading_free(struct reading *reading)
{
	json_decref(reading->facts);
	map_free(&reading->self_rules);
	map_free(&reading->servers);
	map_free(&reading->sent_to);
	protection_facts_free(&reading->protection);
	ancestry_free(&reading->ancestry);
	resolver_free(&reading->resolver);
	buffer_free(&reading->key);
}

void recording_free(struct recording *recording)
{
	free(recording->id);
	free(recording->command);
	strings_free(&recording->keep_env);
	tallies_free(&recording->attempts);
	map_free(&recording->made);
	map_free(&recording->pool);
}

enum access access_of(const struct event *event)
{
	switch (event->op) {
	case OP_READ:
		return ACCESS_READ;
	case OP_EXEC:
		return ACCESS_EXEC;
	case OP_CONNECT:
	case OP_DNS:
		return ACCESS_CONNECT;
	case OP_LISTEN:
		/* To make a socket's file took write access, and listening takes no more. */
		return text_starts_with(event->path, text_of("/")) ? ACCESS_WRITE : ACCESS_LISTEN;
	case OP_WRITE:
	case OP_CREATE:
	case OP_DELETE:
	case OP_RENAME:
	case OP_LINK:
	case OP_METADATA:
		return ACCESS_WRITE;
	default:
		return ACCESS_END;
	}
}

struct text second_name(const struct event *event)
{
	if (event->op == OP_RENAME || event->op == OP_LINK)
		return event->to;
	return event->op == OP_EXEC ? event->interpreter : text_of(NULL);
}

void add_attempt_words(struct buffer *out, const struct event *event, const struct places *places)
{
	buffer_add_string(out, op_name(event->op));
	if (event->op == OP_GUARD)
		buffer_printf(out, " %s", action_name(event->action));
	if (event->detail.size) {
		buffer_add_byte(out, ' ');
		buffer_add_text(out, event->detail);
	}
	if (event->path.size || is_ip(event)) {
		buffer_add_byte(out, ' ');
		add_endpoint(out, event, places);
	}
	if (second_name(event).size) {
		buffer_add_string(out, event->op == OP_EXEC ? " with " : " to ");
		add_short_path(out, second_name(event), places);
	}
}

/* NULL unless the note gives an absolute path. */
static const char *folder_of(struct reading *reading, const char *key)
{
	struct text path = json_text(fact(reading->facts, "run", key));

	if (!text_starts_with(path, text_of("/")) || memchr(path.data, '\0', path.size))
		return NULL;
	return intern(&reading->recording->pool, path).data;
}

static char *abridge_command(const json_t *command)
{
	struct buffer words = { 0 };

	buffer_add_string(&words, "");
	for (size_t i = 0; i < json_array_size(command); i++) {
		buffer_add_string(&words, i ? " " : "");
		buffer_add_text(&words, json_text(json_array_get(command, i)));
	}
	shorten(&words, COMMAND_BYTES_MAX);
	return words.data;
}

static int take_notes(struct reading *reading, struct error *error)
{
	struct recording *recording = reading->recording;
	const json_t *facts = reading->facts;

	protection_facts_take(&reading->protection, facts);
	recording->context = (struct policy_context){ .workspace = folder_of(reading, "workspace"),
						      .home = folder_of(reading, "home"),
						      .tmpdir = folder_of(reading, "tmpdir") };
	if (!recording->context.workspace)
		return fail(error, ENODATA, "the log does not say where the run's workspace was");
	reading->adopted = json_is_true(fact(facts, "run", "adopted"));
	reading->checks_from = (u64)json_integer_value(fact(facts, "task", "checks_from"));
	recording->command = abridge_command(fact(facts, "run", "command"));
	recording->uid = (uid_t)json_integer_value(fact(facts, "run", "uid"));
	recording->landlock = json_says(fact(facts, "runtime", "backend"), "tracepoint");
	recording->nested_sandboxes = json_says(fact(facts, "policy", "nested_sandboxes"), "allow");
	return 0;
}

static void take_self_rules(struct reading *reading, const json_t *rules)
{
	const json_t *rule;
	size_t index;

	json_array_foreach(rules, index, rule)
		if (json_is_true(json_object_get(rule, "self")))
			*(bool *)map_get(&reading->self_rules,
					 json_text(json_object_get(rule, "origin")), sizeof(bool)) =
				true;
	json_array_foreach(rules, index, rule) {
		bool *alone =
			map_find(&reading->self_rules, json_text(json_object_get(rule, "origin")));

		if (alone && !json_object_get(rule, "self") &&
		    json_says(json_object_get(rule, "list"), "network.allow"))
			*alone = false;
	}
}

static int take_policy(struct reading *reading, struct reader *reader, struct error *error)
{
	SCOPED(buffer_free) struct buffer stored = { 0 };
	AUTO(json_decref) json_t *policy = NULL;
	int err = reader_attachment(reader, "policy.json", &stored, error);
	const json_t *name;
	size_t index;

	if (err)
		return err == -ENOENT ? 0 : err;
	policy = json_loadb(stored.size ? stored.data : "", stored.size, 0, NULL);
	take_self_rules(reading, json_object_get(policy, "rules"));
	json_array_foreach(fact(policy, "env", "keep"), index, name)
		if (json_string_length(name) && !strpbrk(json_string_value(name), "=$ \n"))
			array_push(&reading->recording->keep_env,
				   copy_string(json_string_value(name)));
	return 0;
}

static struct text server_key(struct reading *reading, const struct event *event,
			      const u8 address[16])
{
	const u32 numbers[] = { event->protocol, event->port };

	buffer_clear(&reading->key);
	buffer_add(&reading->key, numbers, sizeof(numbers));
	buffer_add(&reading->key, address, sizeof(event->address));
	return buffer_text(&reading->key);
}

/* Where the run's own policy had `self`, the kernel has answered. Otherwise the log must. */
static bool is_own_server(struct reading *reading, const struct event *event)
{
	static const u8 any_ipv4[16] = { [10] = 0xff, 0xff }, any[16] = { 0 };
	const bool *alone = map_find(&reading->self_rules, event->rule);

	if (alone && *alone)
		return true;
	if (map_count(&reading->self_rules) && reason_meaning(event->rule))
		return false;
	return map_find(&reading->servers, server_key(reading, event, event->address)) ||
	       map_find(&reading->servers, server_key(reading, event, any)) ||
	       (address_is_ipv4(event->address) &&
		map_find(&reading->servers, server_key(reading, event, any_ipv4)));
}

static bool is_stream(const struct reading *reading, const struct event *event)
{
	const json_t *stream;
	size_t index;

	if (text_equal(event->rule, text_of(reason_name(REASON_STREAM))))
		return true;
	if ((event->op != OP_READ && event->op != OP_WRITE) || reading->adopted)
		return false;
	json_array_foreach(fact(reading->facts, "run", "inherited"), index, stream) {
		const json_t *access = json_object_get(stream, "access");

		if (json_integer_value(json_object_get(stream, "fd")) <= STDERR_FILENO &&
		    text_equal(json_text(json_object_get(stream, "path")), event->path) &&
		    (json_says(access, "read-write") || json_says(access, op_name(event->op))))
			return true;
	}
	return false;
}

static void note_made(struct recording *recording, struct text path, u32 flags, bool gone)
{
	*(struct made *)map_get(&recording->made, path, sizeof(struct made)) =
		(struct made){ .folder = flags & EVENT_DIRECTORY, .gone = gone };
}

/* A name counts as made even if that was refused, since the next run will try again. */
static void follow_names(struct recording *recording, const struct event *event)
{
	struct made *old;

	if (event->op == OP_CREATE || event->action == ACTION_TMPFILE)
		note_made(recording, event->path, event->flags, event->action == ACTION_TMPFILE);
	if (event->op == OP_LINK || (event->op == OP_RENAME && !(event->flags & EVENT_REPLACED)))
		note_made(recording, event->to, event->flags, false);
	if ((event->op != OP_DELETE && event->op != OP_RENAME) || !may_have_effect(event))
		return;
	old = map_find(&recording->made, event->path);
	if (old)
		old->gone = true;
}

static struct text attempt_key(struct reading *reading, const struct event *event,
			       const struct attempt *attempt)
{
	const u32 numbers[] = { event->op,	     event->action,
				event->verdict,	     event->flags & TELLING_FLAGS,
				event->protocol,     event->port,
				attempt->own_server, attempt->stream };
	const struct text texts[] = { event->path, event->to,	     event->interpreter,
				      event->argv, event->host,	     event->detail,
				      event->rule, attempt->programs };

	buffer_clear(&reading->key);
	buffer_add(&reading->key, numbers, sizeof(numbers));
	buffer_add(&reading->key, event->address, sizeof(event->address));
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		add_key_field(&reading->key, texts[i]);
	return buffer_text(&reading->key);
}

static void describe_connection(struct reading *reading, const struct event *event,
				struct attempt *attempt)
{
	SCOPED(buffer_free) struct buffer programs = { 0 };

	ancestry_programs(&reading->ancestry, &event->actor, &programs);
	attempt->programs = intern(&reading->recording->pool, buffer_text(&programs));
	attempt->own_server = is_own_server(reading, event);
	array_for_each(server, &reading->resolver.servers)
		attempt->resolver |= !memcmp(server->bytes, event->address, sizeof(event->address));
}

static void add_attempt(struct reading *reading, const struct event *event)
{
	struct recording *recording = reading->recording;
	struct attempt found = { .stream = is_stream(reading, event),
				 .as_committed =
					 map_find(&reading->protection.as_committed, event->path) },
		       *attempt;
	struct text key;

	if (is_ip(event) && event->op == OP_LISTEN && may_have_effect(event))
		*(bool *)map_get(&reading->servers, server_key(reading, event, event->address),
				 sizeof(bool)) = true;
	if (is_ip(event) && event->op == OP_CONNECT)
		describe_connection(reading, event, &found);
	key = attempt_key(reading, event, &found);
	attempt = map_get(&recording->attempts, key, sizeof(*attempt));
	if (!attempt->tally.count)
		*attempt = found;
	tally_add(&recording->attempts, key, event, &recording->pool);
	follow_names(recording, event);
	recording->count += event->action != ACTION_ADOPT;
}

/* A task's checks have budgets of their own. */
static void charge_budgets(struct reading *reading, const struct event *event)
{
	struct recording *recording = reading->recording;

	if (reading->checks_from && event->seq >= reading->checks_from)
		return;
	if (!reading->first_time)
		reading->first_time = event->time;
	if (event->time > reading->first_time + recording->duration)
		recording->duration = event->time - reading->first_time;
	recording->execs += event->op == OP_EXEC && event->action == ACTION_NONE;
}

static void add_event(struct reading *reading, const struct event *event)
{
	struct recording *recording = reading->recording;

	ancestry_add(&reading->ancestry, event);
	if (event->op == OP_DISCONNECT && event->protocol == PROTOCOL_UDP)
		intern(&reading->sent_to, server_key(reading, event, event->address));
	if (event->op == OP_EXIT)
		charge_budgets(reading, event);
	if (event->op == OP_GAP) {
		recording->whole = false;
		recording->lost += event->count < ~recording->lost ? event->count : 0;
	}
	if ((event->verdict == VERDICT_NONE && event->action != ACTION_ADOPT) ||
	    (event->op != OP_GUARD && access_of(event) == ACCESS_END))
		return;
	charge_budgets(reading, event);
	add_attempt(reading, event);
}

/* A socket tells what it sent when it is closed, which a watch may not wait for. */
static void mark_senders(struct reading *reading)
{
	struct attempt *attempt;

	map_for_each(attempt, &reading->recording->attempts) {
		const struct event *event = &attempt->tally.first;

		if (event->protocol != PROTOCOL_UDP)
			continue;
		attempt->sent =
			event->action == ACTION_SEND ||
			map_find(&reading->sent_to, server_key(reading, event, event->address));
		attempt->may_be_open = reading->adopted;
	}
}

int recording_read(struct reader *reader, struct recording *out, struct error *error)
{
	SCOPED(reading_free)
	struct reading reading = { .recording = out, .facts = merge_notes(reader_notes(reader)) };
	const struct event *event;
	int got;

	*out = (struct recording){ .id = copy_string(reader_status(reader)->run_id),
				   .whole = reader_status(reader)->integrity == INTEGRITY_CLOSED };
	got = take_notes(&reading, error);
	if (!got)
		got = take_policy(&reading, reader, error);
	if (got)
		return got;
	resolver_read(-1, &reading.resolver);
	while ((got = reader_next(reader, &event, error)) > 0)
		add_event(&reading, event);
	mark_senders(&reading);
	return got;
}
