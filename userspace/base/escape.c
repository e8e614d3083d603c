// SPDX-License-Identifier: Apache-2.0
#include "base/escape.h"

#include "base/memory.h"
#include "types.h"

#define REPLACEMENT "\xef\xbf\xbd"

/* Returns the length of the character at `at`, or 0 if no valid one starts there. */
static size_t decode(struct text text, size_t at, u32 *code)
{
	static const u32 least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const u8 *bytes = (const u8 *)text.data + at;
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;

	*code = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || length > text.size - at)
		return 0;
	*code &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < least[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

bool is_utf8(struct text text)
{
	u32 code;

	for (size_t at = 0, length; at < text.size; at += length) {
		length = decode(text, at, &code);
		if (!length)
			return false;
	}
	return true;
}

/* Characters that move the cursor, reorder text or cannot be seen. */
static bool is_unsafe(u32 code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == 0x61c ||
	       (code >= 0x200b && code <= 0x200f) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2060 && code <= 0x2069) || code == 0xfeff || code == 0xfffe ||
	       code == 0xffff;
}

static void add_escaped(struct buffer *out, struct text text, bool message)
{
	u32 code;

	buffer_add(out, "", 0);
	for (size_t at = 0, length; at < text.size; at += length ? length : 1) {
		length = decode(text, at, &code);
		if (!length)
			buffer_printf(out, "\\x%02x", (u8)text.data[at]);
		else if (code == '\n')
			buffer_add_string(out, message ? "\n" : "\\n");
		else if (code == '\\')
			buffer_add_string(out, message ? "\\" : "\\\\");
		else if (code == '\t')
			buffer_add_string(out, "\\t");
		else if (is_unsafe(code))
			buffer_printf(out, code < 0x80 ? "\\x%02x" : "\\u%04x", code);
		else
			buffer_add(out, text.data + at, length);
	}
}

void add_for_terminal(struct buffer *out, struct text text)
{
	add_escaped(out, text, false);
}

void add_message_for_terminal(struct buffer *out, struct text text)
{
	add_escaped(out, text, true);
}

#define EVERY_BYTE(byte) (0x0101010101010101ULL * (byte))

/* plain_run()'s test on eight bytes at once. One that fails sets the top bit of a term's byte. */
static bool is_plain_word(const char *bytes)
{
	u64 word, low, high, quote, backslash;

	memcpy(&word, bytes, sizeof(word));
	low = word - EVERY_BYTE(0x20);
	high = word | (word + EVERY_BYTE(1));
	quote = (word ^ EVERY_BYTE('"')) - EVERY_BYTE(1);
	backslash = (word ^ EVERY_BYTE('\\')) - EVERY_BYTE(1);
	return !((low | high | quote | backslash) & EVERY_BYTE(0x80));
}

/* How many bytes from `at` on can go into a JSON string as they are. */
static size_t plain_run(struct text text, size_t at)
{
	size_t end = at;

	while (text.size - end >= sizeof(u64) && is_plain_word(text.data + end))
		end += sizeof(u64);
	while (end < text.size && (u8)text.data[end] >= 0x20 && (u8)text.data[end] < 0x7f &&
	       text.data[end] != '"' && text.data[end] != '\\')
		end++;
	return end - at;
}

bool add_json_string(struct buffer *out, struct text text)
{
	bool exact = true;
	u32 code;

	buffer_add_byte(out, '"');
	for (size_t at = 0, length; at < text.size; at += length ? length : 1) {
		length = plain_run(text, at);
		if (length) {
			buffer_add(out, text.data + at, length);
			continue;
		}
		length = decode(text, at, &code);
		exact = exact && length;
		if (!length)
			buffer_add_string(out, REPLACEMENT);
		else if (code == '"' || code == '\\')
			buffer_printf(out, "\\%c", (char)code);
		else if (is_unsafe(code))
			buffer_printf(out, "\\u%04x", code);
		else
			buffer_add(out, text.data + at, length);
	}
	buffer_add_byte(out, '"');
	return exact;
}

void add_base64(struct buffer *out, struct text bytes)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	buffer_add(out, "", 0);
	for (size_t at = 0; at < bytes.size; at += 3) {
		size_t have = bytes.size - at < 3 ? bytes.size - at : 3;
		u32 group = 0;

		for (size_t i = 0; i < have; i++)
			group |= (u32)(u8)bytes.data[at + i] << (16 - 8 * i);
		for (size_t i = 0; i < 4; i++)
			buffer_add(out, i <= have ? &digits[group >> (18 - 6 * i) & 63] : "=", 1);
	}
}

void add_hex(struct buffer *out, struct text bytes)
{
	static const char digits[] = "0123456789abcdef";

	buffer_add(out, "", 0);
	for (size_t at = 0; at < bytes.size; at++) {
		buffer_add_byte(out, digits[(u8)bytes.data[at] >> 4]);
		buffer_add_byte(out, digits[bytes.data[at] & 15]);
	}
}

void add_valid_utf8(struct buffer *out, struct text text)
{
	size_t start = 0;
	u32 code;

	if (!text.size)
		text = text_of("");
	for (size_t at = 0, length; at < text.size; at += length ? length : 1) {
		length = decode(text, at, &code);
		if (length)
			continue;
		buffer_add(out, text.data + start, at - start);
		buffer_add_string(out, REPLACEMENT);
		start = at + 1;
	}
	buffer_add(out, text.data + start, text.size - start);
}

static json_t *json_replaced(struct text text)
{
	SCOPED(buffer_free) struct buffer valid = { 0 };

	add_valid_utf8(&valid, text);
	return json_stringn_nocheck(valid.data, valid.size);
}

static json_t *json_base64(struct text text)
{
	SCOPED(buffer_free) struct buffer encoded = { 0 };

	add_base64(&encoded, text);
	return json_string(encoded.data);
}

static void set_exact_sibling(json_t *object, const char *key, json_t *value)
{
	AUTO_FREE char *sibling = format_string("%s_base64", key);

	json_object_set_new(object, sibling, value);
}

void json_set_text(json_t *object, const char *key, struct text text)
{
	json_object_set_new(object, key, json_replaced(text));
	if (!is_utf8(text))
		set_exact_sibling(object, key, json_base64(text));
}

static json_t *json_items(struct text list, json_t *(*convert)(struct text))
{
	json_t *items = json_array();
	struct text item;

	while (text_next_item(&list, &item))
		json_array_append_new(items, convert(item));
	return items;
}

void json_set_list(json_t *object, const char *key, struct text list)
{
	json_object_set_new(object, key, json_items(list, json_replaced));
	if (!is_utf8(list))
		set_exact_sibling(object, key, json_items(list, json_base64));
}
