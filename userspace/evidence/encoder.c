// SPDX-License-Identifier: Apache-2.0
#include "evidence/encoder.h"

#include <endian.h>

#include "base/hash.h"
#include "evidence/codec.h"
#include "evidence/fields.h"
#include "evidence/rule_line.h"

/* Keeps what few events need out of the path that nearly all of them take. */
#define RARE __attribute__((noinline))

#define WORD_BYTES sizeof(u64)

static struct text cut_to(struct text text, size_t limit)
{
	return (struct text){ text.data, text.size < limit ? text.size : limit };
}

static u64 word_at(const char *bytes)
{
	u64 word;

	memcpy(&word, bytes, sizeof(word));
	return le64toh(word);
}

/* How many bytes of the words at `a` and `b` are equal before the first that is not. */
static size_t equal_bytes(const char *a, const char *b)
{
	u64 difference = word_at(a) ^ word_at(b);

	return difference ? (size_t)__builtin_ctzll(difference) / 8 : WORD_BYTES;
}

/* Most rules and programs have names so short that calling memcmp() costs more than comparing. */
static inline bool same_text(struct text a, struct text b)
{
	size_t last = a.size - WORD_BYTES;

	if (a.size != b.size || last > WORD_BYTES)
		return text_equal(a, b);
	return word_at(a.data) == word_at(b.data) &&
	       word_at(a.data + last) == word_at(b.data + last);
}

static struct text string_of(const struct encoder *encoder, size_t number)
{
	const struct string_place *place = &encoder->strings.items[number - 1];

	return (struct text){ encoder->parts[PART_STRINGS].data + place->offset, place->size };
}

/* Returns the number of the block's string with these bytes, which is added if need be. */
static size_t intern(struct encoder *encoder, struct text text)
{
	struct buffer *out = &encoder->parts[PART_STRINGS];
	size_t slot = hash_bytes(text.data, text.size) % STRING_SLOTS;

	for (; encoder->slots[slot]; slot = (slot + 1) % STRING_SLOTS)
		if (same_text(string_of(encoder, encoder->slots[slot]), text))
			return encoder->slots[slot];
	add_sized(out, text);
	array_push(&encoder->strings, (struct string_place){ out->size - text.size, text.size });
	if (encoder->strings.count <= STRING_SLOTS / 2)
		encoder->slots[slot] = (u16)encoder->strings.count;
	return encoder->strings.count;
}

static inline void add_number(struct encoder *encoder, enum field field, u64 value)
{
	struct buffer *out = &encoder->parts[PART_FIELDS];
	char *at = buffer_reserve(out, 2 * VARINT_BYTES_MAX);

	out->size = (size_t)(put_varint(put_varint(at, NUMBER_KEY(field)), value) - out->data);
}

static void add_if_not(struct encoder *encoder, enum field field, u64 value, u64 implied)
{
	if (value != implied)
		add_number(encoder, field, value);
}

static void add_bytes(struct encoder *encoder, enum field field, struct text bytes)
{
	add_varint(&encoder->parts[PART_FIELDS], BYTES_KEY(field));
	add_sized(&encoder->parts[PART_FIELDS], bytes);
}

/* This and the next return the flags that tell of what they had to cut. */
RARE static u32 change_actor(struct encoder *encoder, const struct actor *actor)
{
	const u32 ids[] = { htole32(actor->pid), htole32(actor->process), htole32(actor->parent),
			    htole32(actor->uid) };
	struct text exe = cut_to(actor->exe, NAME_BYTES_MAX);
	char *bytes = encoder->last_actor;

	memcpy(bytes, ids, ACTOR_IDS_BYTES);
	if (exe.size)
		memcpy(bytes + ACTOR_IDS_BYTES, exe.data, exe.size);
	add_number(encoder, FIELD_ACTOR,
		   intern(encoder, (struct text){ bytes, ACTOR_IDS_BYTES + exe.size }));
	encoder->last.actor = *actor;
	encoder->last.actor.exe = (struct text){ bytes + ACTOR_IDS_BYTES, exe.size };
	return exe.size < actor->exe.size ? EVENT_PATH_CUT : 0;
}

RARE static u32 change_rule(struct encoder *encoder, struct text rule)
{
	struct text kept = cut_to(rule, NAME_BYTES_MAX);

	if (kept.size)
		memcpy(encoder->last_rule, kept.data, kept.size);
	add_number(encoder, FIELD_RULE, kept.size ? intern(encoder, kept) : 0);
	encoder->last.rule = (struct text){ encoder->last_rule, kept.size };
	return kept.size < rule.size ? EVENT_PATH_CUT : 0;
}

/* Returns what is left to add of the rule's name. */
static struct text add_rule_line(struct encoder *encoder, const struct event *event)
{
	u64 step = line_step(encoder->last.rule_line, event->rule_line.number);

	encoder->last.rule_line = event->rule_line.number;
	add_varint(&encoder->parts[PART_RULE_LINES], step);
	return (struct text){ event->rule.data, event->rule.size - event->rule_line.size };
}

RARE static void change_kind(struct encoder *encoder, const struct event *event, u32 flags)
{
	add_if_not(encoder, FIELD_OP, event->op, encoder->last.op);
	add_if_not(encoder, FIELD_ACTION, event->action, encoder->last.action);
	add_if_not(encoder, FIELD_VERDICT, event->verdict, encoder->last.verdict);
	add_if_not(encoder, FIELD_FLAGS, flags, encoder->last.flags);
	encoder->last.op = event->op;
	encoder->last.action = event->action;
	encoder->last.verdict = event->verdict;
	encoder->last.flags = flags;
}

static bool same_actor(const struct actor *a, const struct actor *b)
{
	_Static_assert(offsetof(struct actor, exe) == ACTOR_IDS_BYTES, "the ids come first");

	return !memcmp(a, b, ACTOR_IDS_BYTES) && same_text(a->exe, b->exe);
}

static void add_changes(struct encoder *encoder, const struct event *event, u32 flags)
{
	struct text rule;

	if (!same_actor(&event->actor, &encoder->last.actor))
		flags |= change_actor(encoder, &event->actor);
	rule = encoder->format < FORMAT_RULE_LINES ? event->rule : add_rule_line(encoder, event);
	if (!same_text(rule, encoder->last.rule))
		flags |= change_rule(encoder, rule);
	if (event->op != encoder->last.op || event->action != encoder->last.action ||
	    event->verdict != encoder->last.verdict || flags != encoder->last.flags)
		change_kind(encoder, event, flags);
}

static bool has_address(const struct event *event)
{
	static const u8 none[sizeof(event->address)];

	return memcmp(event->address, none, sizeof(none)) != 0;
}

static bool has_extras(const struct event *event)
{
	return (event->to.size | event->denied_by.size | event->argv.size | event->cwd.size |
		event->typed.size | event->interpreter.size | event->host.size |
		event->detail.size | event->sha256.size | event->count | event->addresses.size |
		event->connection | event->ttl | event->local_port | event->sent | event->received |
		event->duration) ||
	       (event->exit_code | event->signal | event->target | event->protocol | event->port) ||
	       has_address(event);
}

/* Returns the flags that tell of what it had to cut. */
RARE static u32 add_extras(struct encoder *encoder, const struct event *event)
{
	u32 flags = 0;

	add_if_not(encoder, FIELD_EXIT_CODE, event->exit_code, 0);
	add_if_not(encoder, FIELD_SIGNAL, event->signal, 0);
	add_if_not(encoder, FIELD_TARGET, event->target, 0);
	add_if_not(encoder, FIELD_PROTOCOL, event->protocol, 0);
	add_if_not(encoder, FIELD_PORT, event->port, 0);
	add_if_not(encoder, FIELD_COUNT, event->count, 0);
	add_if_not(encoder, FIELD_CONNECTION, event->connection, 0);
	add_if_not(encoder, FIELD_TTL, event->ttl, 0);
	add_if_not(encoder, FIELD_LOCAL_PORT, event->local_port, 0);
	add_if_not(encoder, FIELD_SENT, event->sent, 0);
	add_if_not(encoder, FIELD_RECEIVED, event->received, 0);
	add_if_not(encoder, FIELD_DURATION, event->duration, 0);
	if (has_address(event))
		add_bytes(encoder, FIELD_ADDRESS,
			  (struct text){ (const char *)event->address, sizeof(event->address) });
	for (enum field field = FIELD_TO; field < FIELD_END; field++) {
		const struct text_field *about = &text_fields[field];
		struct text text;

		memcpy(&text, (const char *)event + about->offset, sizeof(text));
		/* Bytes of any other length are no digest, and a reader would refuse the block. */
		if (!about->limit || (field == FIELD_SHA256 && text.size != SHA256_BYTES))
			continue;
		if (text.size > about->limit)
			flags |= about->cut_flag;
		if (text.size)
			add_bytes(encoder, field, cut_to(text, about->limit));
	}
	return flags;
}

static size_t shared_prefix(const char *a, const char *b, size_t size)
{
	size_t at = 0;

	if (size < WORD_BYTES) {
		while (at < size && a[at] == b[at])
			at++;
		return at;
	}
	/* The last word overlaps the one before, rather than leave a tail of single bytes. */
	for (size -= WORD_BYTES; at < size; at += WORD_BYTES)
		if (word_at(a + at) != word_at(b + at))
			return at + equal_bytes(a + at, b + at);
	return size + equal_bytes(a + size, b + size);
}

static char *put_path(struct encoder *encoder, char *at, struct text path)
{
	size_t shared, rest;

	if (!path.size)
		return put_varint(at, 0);
	shared = shared_prefix(path.data, encoder->last_path,
			       cut_to(path, encoder->last.path_size).size);
	rest = path.size - shared;
	at = put_varint(put_varint(at, shared + 1), rest);
	encoder->last.path_size = path.size;
	memcpy(encoder->last_path + shared, path.data + shared, rest);
	/* Both have room to spare, and a copy of fixed size needs no call. */
	if (rest <= SHORT_COPY)
		memcpy(at, encoder->last_path + shared, SHORT_COPY);
	else
		memcpy(at, encoder->last_path + shared, rest);
	return at + rest;
}

static void add_path(struct encoder *encoder, struct text path)
{
	struct buffer *out = &encoder->parts[PART_PATHS];
	char *at = buffer_reserve(out, 2 * VARINT_BYTES_MAX + SHORT_COPY + NAME_BYTES_MAX);

	out->size = (size_t)(put_path(encoder, at, path) - out->data);
}

static void add_byte(struct buffer *out, u8 byte)
{
	char *at = buffer_reserve(out, 1);

	out->size++;
	*at = (char)byte;
}

static void add_time_step(struct encoder *encoder, u64 time)
{
	u64 now = time > encoder->time ? time : encoder->time;
	u64 step = now - encoder->last.time;

	encoder->time = encoder->last.time = now;
	add_varint(&encoder->parts[PART_TIMES], step);
}

u64 encoder_add_event(struct encoder *encoder, const struct event *event)
{
	u32 flags = event->flags | (event->path.size > NAME_BYTES_MAX ? EVENT_PATH_CUT : 0);

	if (has_extras(event))
		flags |= add_extras(encoder, event);
	add_changes(encoder, event, flags);
	add_byte(&encoder->parts[PART_FIELDS], 0);
	add_time_step(encoder, event->time);
	add_path(encoder, cut_to(event->path, NAME_BYTES_MAX));
	add_byte(&encoder->parts[PART_RESULTS], RESULT_BYTE_UNKNOWN);
	encoder->events++;
	if (event->result != RESULT_UNKNOWN)
		encoder_set_result(encoder, encoder->events, event->result, (struct text){ 0 });
	return encoder->events;
}

RARE static void add_late_result(struct encoder *encoder, u64 seq, s32 result,
				 struct text denied_by)
{
	struct buffer *out = &encoder->parts[PART_LATE_RESULTS];

	if (!seq || seq > encoder->events)
		return;
	add_varint(out, seq);
	add_varint(out, result < 0 || result > ERRNO_MAX ? 0 : (u64)result + 1);
	add_sized(out, cut_to(denied_by, RUN_ID_BYTES_MAX));
}

void encoder_set_result(struct encoder *encoder, u64 seq, s32 result, struct text denied_by)
{
	struct buffer *results = &encoder->parts[PART_RESULTS];
	u64 age = encoder->events - seq;

	if (age < results->size && (u32)result < RESULT_BYTE_UNKNOWN && !denied_by.size)
		results->data[results->size - 1 - age] = (char)result;
	else
		add_late_result(encoder, seq, result, denied_by);
}

void encoder_reset(struct encoder *encoder)
{
	encoder->strings.count = 0;
	memset(encoder->slots, 0, sizeof(encoder->slots));
	memset(&encoder->last, 0, sizeof(encoder->last));
	for (enum part part = PART_FIELDS; part < PART_END; part++)
		buffer_clear(&encoder->parts[part]);
}

void encoder_free(struct encoder *encoder)
{
	array_free(&encoder->strings);
	for (enum part part = PART_FIELDS; part < PART_END; part++)
		buffer_free(&encoder->parts[part]);
}
