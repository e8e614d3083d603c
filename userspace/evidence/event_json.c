// SPDX-License-Identifier: Apache-2.0
#include "evidence/event_json.h"

#include "base/clock.h"
#include "base/escape.h"

/* Written by hand and not through Jansson, which would make a tree for each of millions. */
#define KEY(name) text_of(",\"" name "\":")

#define DATE_BYTES (sizeof("2000-01-01T00:00:00.") - 1)
#define FRACTION_DIGITS 9

static const struct {
	enum event_flag flag;
	const char *name;
} flag_names[] = {
	{ EVENT_UNVERIFIED, "unverified" },   { EVENT_PATH_CUT, "path_truncated" },
	{ EVENT_ARGV_CUT, "argv_truncated" }, { EVENT_REDACTED, "redacted" },
	{ EVENT_DIRECTORY, "directory" },     { EVENT_SPECIAL, "special" },
	{ EVENT_PRIVATE, "private" },	      { EVENT_TRUNCATED, "truncates" },
	{ EVENT_REPLACED, "replaced" },	      { EVENT_MODIFIED, "modified" },
	{ EVENT_INFERRED, "inferred" },	      { EVENT_WITNESS, "witness" },
};

const char *next_flag_name(u32 *flags)
{
	for (size_t i = 0; *flags && i < COUNT_OF(flag_names); i++) {
		if (*flags & flag_names[i].flag) {
			*flags &= ~(u32)flag_names[i].flag;
			return flag_names[i].name;
		}
	}
	return NULL;
}

void add_decimal(struct buffer *out, u64 value, size_t width)
{
	char digits[20];
	size_t at = sizeof(digits);

	do {
		digits[--at] = (char)('0' + value % 10);
		value /= 10;
	} while (at && (value || sizeof(digits) - at < width));
	buffer_add(out, digits + at, sizeof(digits) - at);
}

void add_event_time(struct buffer *out, u64 time)
{
	/* Working out the date takes longer than all the rest of a line, and it seldom changes. */
	static __thread char date[DATE_BYTES];
	static __thread u64 second;
	size_t start = out->size;

	if (date[0] && second == time / SECOND) {
		buffer_add(out, date, sizeof(date));
		add_decimal(out, time % SECOND, FRACTION_DIGITS);
		buffer_add_byte(out, 'Z');
		return;
	}
	add_time(out, time);
	memcpy(date, out->data + start, sizeof(date));
	second = time / SECOND;
}

static inline void add_number(struct buffer *out, struct text key, u64 value)
{
	buffer_add_text(out, key);
	add_decimal(out, value, 0);
}

static inline void open_string(struct buffer *out, struct text key)
{
	buffer_add_text(out, key);
	buffer_add_byte(out, '"');
}

/* For words of our own, which need no escaping. */
static inline void add_word(struct buffer *out, struct text key, const char *word)
{
	open_string(out, key);
	buffer_add_string(out, word);
	buffer_add_byte(out, '"');
}

static void add_sibling_key(struct buffer *out, struct text key)
{
	buffer_add(out, key.data, key.size - strlen("\":"));
	buffer_add_string(out, "_base64\":");
}

void add_json_base64(struct buffer *out, struct text bytes)
{
	buffer_add_byte(out, '"');
	add_base64(out, bytes);
	buffer_add_byte(out, '"');
}

static inline void add_text(struct buffer *out, struct text key, struct text text)
{
	if (!text.size)
		return;
	buffer_add_text(out, key);
	if (add_json_string(out, text))
		return;
	add_sibling_key(out, key);
	add_json_base64(out, text);
}

static void add_items(struct buffer *out, struct text list, bool exact)
{
	struct text item;

	for (char before = '['; text_next_item(&list, &item); before = ',') {
		buffer_add_byte(out, before);
		if (exact)
			add_json_base64(out, item);
		else
			add_json_string(out, item);
	}
	buffer_add_byte(out, ']');
}

void add_json_list(struct buffer *out, struct text list)
{
	add_items(out, list, false);
}

bool event_is_utf8(const struct event *event)
{
	const struct text texts[] = { event->actor.exe, event->path, event->to,	   event->argv,
				      event->cwd,	event->host, event->detail };

	for (size_t i = 0; i < COUNT_OF(texts); i++)
		if (texts[i].size && !is_utf8(texts[i]))
			return false;
	return true;
}

static void add_list(struct buffer *out, struct text key, struct text list)
{
	if (!list.size)
		return;
	buffer_add_text(out, key);
	add_items(out, list, false);
	if (is_utf8(list))
		return;
	add_sibling_key(out, key);
	add_items(out, list, true);
}

bool event_has_address(const struct event *event)
{
	static const u8 none[sizeof(event->address)];

	return event->protocol == PROTOCOL_TCP || event->protocol == PROTOCOL_UDP ||
	       memcmp(event->address, none, sizeof(none)) != 0;
}

static void add_endpoint(struct buffer *out, const struct event *event)
{
	if (event->protocol)
		add_word(out, KEY("protocol"), protocol_name(event->protocol));
	if (event_has_address(event)) {
		open_string(out, KEY("address"));
		add_address(out, event->address);
		buffer_add_byte(out, '"');
		add_number(out, KEY("port"), event->port);
	}
	add_text(out, KEY("host"), event->host);
}

void add_json_addresses(struct buffer *out, struct text addresses)
{
	buffer_add_string(out, "[\"");
	add_addresses(out, addresses, "\",\"");
	buffer_add_string(out, "\"]");
}

static void add_traffic(struct buffer *out, const struct event *event)
{
	if (event->connection)
		add_number(out, KEY("connection"), event->connection);
	if (event->local_port)
		add_number(out, KEY("local_port"), event->local_port);
	if (event->op == OP_DISCONNECT) {
		add_number(out, KEY("sent"), event->sent);
		add_number(out, KEY("received"), event->received);
		add_number(out, KEY("duration_ns"), event->duration);
	}
	if (event->addresses.size < sizeof(event->address))
		return;
	buffer_add_text(out, KEY("addresses"));
	add_json_addresses(out, event->addresses);
	add_number(out, KEY("ttl"), event->ttl);
}

static void add_particulars(struct buffer *out, const struct event *event)
{
	add_text(out, KEY("path"), event->path);
	add_text(out, KEY("to"), event->to);
	add_list(out, KEY("argv"), event->argv);
	add_text(out, KEY("cwd"), event->cwd);
	add_text(out, KEY("typed"), event->typed);
	add_text(out, KEY("interpreter"), event->interpreter);
	if (event->op == OP_EXIT && !event->signal)
		add_number(out, KEY("exit_code"), event->exit_code);
	if (event->signal)
		add_number(out, KEY("signal"), event->signal);
	if (event->target)
		add_number(out, KEY("target_pid"), event->target);
	add_endpoint(out, event);
	add_traffic(out, event);
	if (event->op == OP_GAP || event->count)
		add_number(out, KEY("count"), event->count);
	add_text(out, KEY("detail"), event->detail);
	if (event->sha256.size) {
		open_string(out, KEY("sha256"));
		add_hex(out, event->sha256);
		buffer_add_byte(out, '"');
	}
}

void add_event_json(struct buffer *out, const struct event *event)
{
	u32 flags = event->flags;
	const char *flag;

	add_number(out, text_of("{\"seq\":"), event->seq);
	open_string(out, KEY("time"));
	add_event_time(out, event->time);
	buffer_add_byte(out, '"');
	add_word(out, KEY("op"), op_name(event->op));
	if (event->action)
		add_word(out, KEY("action"), action_name(event->action));
	add_word(out, KEY("verdict"), verdict_name(event->verdict));
	add_text(out, KEY("rule"), event->rule);
	add_text(out, KEY("denied_by"), event->denied_by);
	add_word(out, KEY("result"), result_name(event->result));
	add_number(out, KEY("pid"), event->actor.pid);
	add_number(out, KEY("process"), event->actor.process);
	add_number(out, KEY("parent"), event->actor.parent);
	add_number(out, KEY("uid"), event->actor.uid);
	add_text(out, KEY("exe"), event->actor.exe);
	add_particulars(out, event);
	while ((flag = next_flag_name(&flags))) {
		buffer_add_string(out, ",\"");
		buffer_add_string(out, flag);
		buffer_add_string(out, "\":true");
	}
	buffer_add_byte(out, '}');
}
