// SPDX-License-Identifier: Apache-2.0
#include "export/wire.h"

#include <assert.h>
#include <endian.h>

#include "base/escape.h"
#include "evidence/codec.h"
#include "evidence/event_json.h"

enum wire_type {
	WIRE_VARINT,
	WIRE_FIXED64,
	WIRE_SIZED,
	WIRE_FIXED32 = 5,
};

void wire_free(struct wire *wire)
{
	buffer_free(&wire->out);
}

static void start_field(struct wire *wire, u32 number, const char *name, enum wire_type type)
{
	struct buffer *out = &wire->out;

	if (!wire->json) {
		add_varint(out, number << 3 | type);
		return;
	}
	if (out->size && out->data[out->size - 1] != '{' && out->data[out->size - 1] != '[')
		buffer_add_byte(out, ',');
	if (!name)
		return;
	buffer_add_byte(out, '"');
	buffer_add_string(out, name);
	buffer_add_string(out, "\":");
}

static void push(struct wire *wire, bool list)
{
	assert(wire->depth < WIRE_DEPTH_MAX);
	wire->open[wire->depth].start = wire->out.size;
	wire->open[wire->depth++].list = list;
}

/* In protobuf the brace holds the place of the size, for which one byte is mostly enough. */
void wire_open(struct wire *wire, u32 number, const char *name)
{
	start_field(wire, number, name, WIRE_SIZED);
	buffer_add_byte(&wire->out, '{');
	push(wire, false);
}

void wire_open_list(struct wire *wire, const char *name)
{
	if (wire->json) {
		start_field(wire, 0, name, WIRE_SIZED);
		buffer_add_byte(&wire->out, '[');
	}
	push(wire, true);
}

void wire_close(struct wire *wire)
{
	size_t start = wire->open[--wire->depth].start, size = wire->out.size - start, used;
	bool list = wire->open[wire->depth].list;
	char varint[VARINT_BYTES_MAX];

	if (wire->json)
		buffer_add_byte(&wire->out, list ? ']' : '}');
	if (wire->json || list)
		return;
	used = (size_t)(put_varint(varint, size) - varint);
	if (used > 1) {
		buffer_add(&wire->out, varint, used - 1);
		memmove(wire->out.data + start + used - 1, wire->out.data + start, size);
	}
	memcpy(wire->out.data + start - 1, varint, used);
}

void wire_close_all(struct wire *wire)
{
	while (wire->depth)
		wire_close(wire);
}

void wire_text(struct wire *wire, u32 number, const char *name, struct text text)
{
	if (wire->json) {
		start_field(wire, number, name, WIRE_SIZED);
		add_json_string(&wire->out, text);
		return;
	}
	wire_open(wire, number, name);
	add_valid_utf8(&wire->out, text);
	wire_close(wire);
}

void wire_id(struct wire *wire, u32 number, const char *name, struct text bytes)
{
	start_field(wire, number, name, WIRE_SIZED);
	if (wire->json) {
		buffer_add_byte(&wire->out, '"');
		add_hex(&wire->out, bytes);
		buffer_add_byte(&wire->out, '"');
	} else {
		add_sized(&wire->out, bytes);
	}
}

void wire_bool(struct wire *wire, u32 number, const char *name, bool value)
{
	if (wire->json)
		wire_raw(wire, name, text_of(value ? "true" : "false"));
	else
		wire_number(wire, number, name, value);
}

void wire_number(struct wire *wire, u32 number, const char *name, u64 value)
{
	start_field(wire, number, name, WIRE_VARINT);
	if (wire->json)
		add_decimal(&wire->out, value, 0);
	else
		add_varint(&wire->out, value);
}

void wire_integer(struct wire *wire, u32 number, const char *name, s64 value)
{
	start_field(wire, number, name, WIRE_VARINT);
	if (wire->json)
		buffer_printf(&wire->out, "\"%lld\"", value);
	else
		add_varint(&wire->out, (u64)value);
}

void wire_time(struct wire *wire, u32 number, const char *name, u64 value)
{
	u64 little = htole64(value);

	start_field(wire, number, name, WIRE_FIXED64);
	if (wire->json)
		buffer_printf(&wire->out, "\"%llu\"", value);
	else
		buffer_add(&wire->out, &little, sizeof(little));
}

void wire_raw(struct wire *wire, const char *name, struct text encoded)
{
	if (wire->json && encoded.size)
		start_field(wire, 0, name, WIRE_SIZED);
	buffer_add_text(&wire->out, encoded);
}

bool wire_find(struct text message, u32 number, struct text *bytes, u64 *value)
{
	struct cursor cursor = { .rest = message };

	while (cursor.rest.size) {
		u64 key = take_varint(&cursor), found = 0;
		enum wire_type type = key & 7;
		struct text content = { 0 };

		if (type == WIRE_VARINT)
			found = take_varint(&cursor);
		else if (type == WIRE_SIZED)
			content = take_sized(&cursor);
		else if (type == WIRE_FIXED64 || type == WIRE_FIXED32)
			take_bytes(&cursor, type == WIRE_FIXED64 ? 8 : 4);
		else
			cursor_fail(&cursor);
		if (cursor.bad || key >> 3 != number || type != (bytes ? WIRE_SIZED : WIRE_VARINT))
			continue;
		if (bytes)
			*bytes = content;
		else
			*value = found;
		return true;
	}
	return false;
}
