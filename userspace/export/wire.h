// SPDX-License-Identifier: Apache-2.0
/*
 * Writes nested fields as they come, as protobuf or as JSON. Each call gives a field's number for
 * the one and its name for the other; an item of a list has no name.
 */
#pragma once

#include "base/text.h"
#include "types.h"

#define WIRE_DEPTH_MAX 12

struct wire {
	struct buffer out;
	bool json;
	size_t depth;
	struct {
		size_t start;
		bool list;
	} open[WIRE_DEPTH_MAX];
};

void wire_free(struct wire *wire);

void wire_open(struct wire *wire, u32 number, const char *name);
void wire_open_list(struct wire *wire, const char *name);
void wire_close(struct wire *wire);
void wire_close_all(struct wire *wire);

/* Bytes that are not UTF-8 are replaced, since a receiver would refuse the whole message. */
void wire_text(struct wire *wire, u32 number, const char *name, struct text text);

/* Bytes, which JSON has in hex. */
void wire_id(struct wire *wire, u32 number, const char *name, struct text bytes);

void wire_bool(struct wire *wire, u32 number, const char *name, bool value);
void wire_number(struct wire *wire, u32 number, const char *name, u64 value);

/* An int64 and a fixed64, which JSON has as strings. */
void wire_integer(struct wire *wire, u32 number, const char *name, s64 value);
void wire_time(struct wire *wire, u32 number, const char *name, u64 value);

/* Adds what is encoded already: JSON values, or whole protobuf fields. */
void wire_raw(struct wire *wire, const char *name, struct text encoded);

/* Finds a field of a protobuf message: its bytes, or its number. */
bool wire_find(struct text message, u32 number, struct text *bytes, u64 *value);

/* For JSON alone. The first leaves out an empty text. */
static inline void put_json_text(struct wire *wire, const char *name, struct text text)
{
	if (text.size || !name)
		wire_text(wire, 0, name, text);
}

static inline void put_json_word(struct wire *wire, const char *name, const char *word)
{
	put_json_text(wire, name, text_of(word));
}

static inline void put_json_number(struct wire *wire, const char *name, u64 value)
{
	wire_number(wire, 0, name, value);
}
