// SPDX-License-Identifier: Apache-2.0
/* Variable-length integers and sized bytes, and the one bounded way to read them back. */
#pragma once

#include "base/text.h"
#include "types.h"

#define VARINT_BYTES_MAX ((size_t)10)

/* Writes at `at`, which has room for VARINT_BYTES_MAX, and returns the end. */
static inline char *put_varint(char *at, u64 value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = (char)(value | 0x80);
	*at++ = (char)value;
	return at;
}

/* Unlike buffer_add(), leaves no NUL after what it wrote. */
static inline void add_varint(struct buffer *out, u64 value)
{
	char *end = put_varint(buffer_reserve(out, VARINT_BYTES_MAX), value);

	out->size = (size_t)(end - out->data);
}

static inline void add_sized(struct buffer *out, struct text bytes)
{
	add_varint(out, bytes.size);
	buffer_add_text(out, bytes);
}

/* After a read past the end, `bad` is set and all reads give nothing: check it once, afterwards. */
struct cursor {
	struct text rest;
	bool bad;
};

static inline void cursor_fail(struct cursor *cursor)
{
	cursor->rest.size = 0;
	cursor->bad = true;
}

static inline u64 take_varint(struct cursor *cursor)
{
	u64 value = 0;

	/* Most are a single byte. */
	if (__builtin_expect(cursor->rest.size && (u8)*cursor->rest.data < 0x80, true)) {
		cursor->rest.size--;
		return (u8)*cursor->rest.data++;
	}
	for (unsigned int shift = 0; cursor->rest.size; shift += 7) {
		u8 byte = (u8)*cursor->rest.data++;

		cursor->rest.size--;
		if (shift == 63 && byte > 1)
			break;
		value |= (u64)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	cursor_fail(cursor);
	return 0;
}

static inline struct text take_bytes(struct cursor *cursor, u64 size)
{
	struct text bytes = { cursor->rest.data, size };

	if (size > cursor->rest.size)
		cursor_fail(cursor);
	if (cursor->bad || !size)
		return (struct text){ "", 0 };
	cursor->rest.data += size;
	cursor->rest.size -= size;
	return bytes;
}

static inline struct text take_sized(struct cursor *cursor)
{
	return take_bytes(cursor, take_varint(cursor));
}
