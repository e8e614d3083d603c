// SPDX-License-Identifier: Apache-2.0
#include "evidence/decoder.h"

#include <endian.h>
#include <errno.h>
#include <stddef.h>
#include <stdint.h>

#include "evidence/fields.h"

static struct cursor cursor_on(const struct decoder *decoder, enum part part)
{
	return (struct cursor){ .rest = buffer_text(&decoder->parts[part]) };
}

static int index_strings(struct decoder *decoder, struct error *error)
{
	struct cursor cursor = cursor_on(decoder, PART_STRINGS);

	decoder->strings.count = 0;
	while (cursor.rest.size) {
		if (decoder->strings.count == BLOCK_STRINGS_MAX)
			return fail(error, EBADMSG, "it has more than the limit of %u strings",
				    BLOCK_STRINGS_MAX);
		array_push(&decoder->strings, take_sized(&cursor));
	}
	return cursor.bad ? fail(error, EBADMSG, "its strings are malformed") : 0;
}

static bool has_bytes_left(const struct decoder *decoder)
{
	return decoder->fields.rest.size || decoder->times.rest.size || decoder->paths.rest.size ||
	       decoder->rule_lines.rest.size;
}

int decoder_load(struct decoder *decoder, ZSTD_DCtx *decompressor, const struct events_block *block,
		 enum log_format format, struct error *error)
{
	int err = 0;

	decoder->left = 0;
	for (enum part part = PART_FIELDS; !err && part <= PART_STRINGS; part++)
		err = part_unpack(decompressor, &block->parts[part], &decoder->parts[part], error);
	if (!err && format >= FORMAT_RULE_LINES)
		err = part_unpack(decompressor, &block->parts[PART_RULE_LINES],
				  &decoder->parts[PART_RULE_LINES], error);
	if (!err)
		err = index_strings(decoder, error);
	if (err)
		return err;
	decoder->format = format;
	decoder->fields = cursor_on(decoder, PART_FIELDS);
	decoder->times = cursor_on(decoder, PART_TIMES);
	decoder->paths = cursor_on(decoder, PART_PATHS);
	decoder->results = cursor_on(decoder, PART_RESULTS);
	decoder->rule_lines = cursor_on(decoder, PART_RULE_LINES);
	decoder->event = (struct event){ .seq = block->summary.first_seq - 1 };
	decoder->earliest = decoder->latest;
	decoder->latest = block->summary.last_time;
	decoder->path_size = 0;
	decoder->rule_line = 0;
	decoder->left = block->summary.count;
	return 0;
}

static bool find_string(const struct decoder *decoder, u64 number, struct text *out)
{
	if (number > decoder->strings.count)
		return false;
	*out = number ? decoder->strings.items[number - 1] : (struct text){ 0 };
	return true;
}

static bool set_actor(struct decoder *decoder, u64 number)
{
	struct text string;
	u32 ids[4];

	if (!find_string(decoder, number, &string) || string.size < sizeof(ids))
		return false;
	memcpy(ids, string.data, sizeof(ids));
	decoder->event.actor = (struct actor){
		.pid = le32toh(ids[0]),
		.process = le32toh(ids[1]),
		.parent = le32toh(ids[2]),
		.uid = le32toh(ids[3]),
		.exe = { string.data + sizeof(ids), string.size - sizeof(ids) },
	};
	return decoder->event.actor.exe.size <= NAME_BYTES_MAX;
}

static bool set_u32(u32 *field, u64 value)
{
	*field = (u32)value;
	return value <= UINT32_MAX;
}

static bool set_traffic(struct event *event, u64 field, u64 value)
{
	switch (field) {
	case FIELD_CONNECTION:
		event->connection = value;
		return true;
	case FIELD_TTL:
		return set_u32(&event->ttl, value);
	case FIELD_LOCAL_PORT:
		event->local_port = (u16)value;
		return value <= UINT16_MAX;
	case FIELD_SENT:
		event->sent = value;
		return true;
	case FIELD_RECEIVED:
		event->received = value;
		return true;
	case FIELD_DURATION:
		event->duration = value;
		return true;
	default:
		return true;
	}
}

static bool set_number(struct decoder *decoder, u64 field, u64 value)
{
	struct event *event = &decoder->event;

	switch (field) {
	case FIELD_OP:
		event->op = value < OP_END ? (enum op)value : 0;
		return true;
	case FIELD_ACTION:
		event->action = value < ACTION_END ? (enum action)value : ACTION_END;
		return true;
	case FIELD_VERDICT:
		event->verdict = (enum verdict)value;
		return value < VERDICT_END;
	case FIELD_FLAGS:
		event->flags = (u32)value;
		return true;
	case FIELD_ACTOR:
		return set_actor(decoder, value);
	case FIELD_RULE:
		return find_string(decoder, value, &event->rule) &&
		       event->rule.size <= NAME_BYTES_MAX;
	case FIELD_EXIT_CODE:
		return set_u32(&event->exit_code, value);
	case FIELD_SIGNAL:
		return set_u32(&event->signal, value);
	case FIELD_TARGET:
		return set_u32(&event->target, value);
	case FIELD_PROTOCOL:
		event->protocol = value < PROTOCOL_END ? (enum protocol)value : PROTOCOL_END;
		return true;
	case FIELD_PORT:
		event->port = (u16)value;
		return value <= UINT16_MAX;
	case FIELD_COUNT:
		event->count = value;
		return true;
	default:
		return set_traffic(event, field, value);
	}
}

static bool set_bytes(struct event *event, u64 field, struct text bytes)
{
	if (field == FIELD_ADDRESS) {
		if (bytes.size != sizeof(event->address))
			return false;
		memcpy(event->address, bytes.data, bytes.size);
	}
	if (field < FIELD_TO || field >= FIELD_END || !text_fields[field].limit)
		return true;
	memcpy((char *)event + text_fields[field].offset, &bytes, sizeof(bytes));
	return field == FIELD_SHA256 ? bytes.size == SHA256_BYTES
				     : bytes.size <= text_fields[field].limit;
}

static bool read_fields(struct decoder *decoder)
{
	const size_t extras = offsetof(struct event, to);
	struct cursor *fields = &decoder->fields;
	u64 key;

	/* A late result may have set this one since. */
	decoder->event.denied_by = (struct text){ 0 };
	if (decoder->has_extras)
		memset((char *)&decoder->event + extras, 0, sizeof(decoder->event) - extras);
	decoder->has_extras = false;
	while ((key = take_varint(fields))) {
		u64 field = key >> 1;

		if (field > FIELD_RULE)
			decoder->has_extras = true;
		if (key & 1 ? !set_bytes(&decoder->event, field, take_sized(fields))
			    : !set_number(decoder, field, take_varint(fields)))
			return false;
	}
	return !fields->bad;
}

static bool read_time(struct decoder *decoder)
{
	u64 step = take_varint(&decoder->times);

	if (decoder->times.bad || step > decoder->latest - decoder->event.time)
		return false;
	decoder->event.time += step;
	return decoder->event.time >= decoder->earliest;
}

static bool read_path(struct decoder *decoder)
{
	u64 code = take_varint(&decoder->paths);

	decoder->event.path = (struct text){ 0 };
	if (code) {
		struct text rest = take_sized(&decoder->paths);
		u64 shared = code - 1;

		if (shared > decoder->path_size || rest.size > NAME_BYTES_MAX - shared)
			return false;
		memcpy(decoder->path + shared, rest.data, rest.size);
		decoder->path_size = shared + rest.size;
		decoder->event.path = (struct text){ decoder->path, decoder->path_size };
	}
	return !decoder->paths.bad;
}

/* Unless this event's fields have named a string, the last one is in `decoder->rule` already. */
static bool read_rule_line(struct decoder *decoder)
{
	u64 line = line_after(decoder->rule_line, take_varint(&decoder->rule_lines));
	struct text *rule = &decoder->event.rule;

	if (decoder->rule_lines.bad || line > LAST_RULE_LINE)
		return false;
	decoder->rule_line = line;
	if (rule->data != decoder->rule) {
		if (rule->size)
			memcpy(decoder->rule, rule->data, rule->size);
		decoder->rule_size = rule->size;
		rule->data = decoder->rule;
	}
	rule->size = decoder->rule_size;
	if (line)
		rule->size += put_rule_line(decoder->rule + rule->size, (u32)line);
	return rule->size <= NAME_BYTES_MAX;
}

int decoder_next(struct decoder *decoder, struct error *error)
{
	u8 result = (u8)take_bytes(&decoder->results, 1).data[0];

	decoder->event.seq++;
	decoder->event.result = result == RESULT_BYTE_UNKNOWN ? RESULT_UNKNOWN : result;
	decoder->left--;
	if (read_fields(decoder) && read_time(decoder) && read_path(decoder) &&
	    (decoder->format < FORMAT_RULE_LINES || read_rule_line(decoder)) &&
	    (decoder->left || !has_bytes_left(decoder)))
		return 0;
	decoder->left = 0;
	return fail(error, EBADMSG,
		    "event %llu is malformed, or over the limit of %u bytes for a name or %zu MiB "
		    "for arguments",
		    decoder->event.seq, NAME_BYTES_MAX, LIST_BYTES_MAX / MIB);
}

void decoder_free(struct decoder *decoder)
{
	for (size_t part = 0; part < COUNT_OF(decoder->parts); part++)
		buffer_free(&decoder->parts[part]);
	array_free(&decoder->strings);
}
