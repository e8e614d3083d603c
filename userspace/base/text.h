// SPDX-License-Identifier: Apache-2.0
/* Borrowed bytes, and a buffer to build them in. Neither assumes UTF-8 or excludes NUL. */
#pragma once

#include <stdbool.h>
#include <string.h>

struct text {
	const char *data; /* may be NULL when empty */
	size_t size;
};

static inline struct text text_of(const char *string)
{
	return (struct text){ string, string ? strlen(string) : 0 };
}

static inline bool text_equal(struct text a, struct text b)
{
	return a.size == b.size && (!a.size || !memcmp(a.data, b.data, a.size));
}

static inline bool text_starts_with(struct text text, struct text start)
{
	return text.size >= start.size && text_equal((struct text){ text.data, start.size }, start);
}

/* Whether `path` is `folder` or lies beneath it. Both are absolute and without a trailing slash. */
bool path_within(struct text path, struct text folder);

/* Takes the first name off `path`. Returns false if none is left. */
bool path_next_name(struct text *path, struct text *name);

/* Takes the next item off a list in which each ends with NUL, such as an event's arguments. */
bool text_next_item(struct text *list, struct text *item);

/* All zeros is an empty buffer. Once anything was added, `data` has a NUL after its `size` bytes.
 */
struct buffer {
	char *data;
	size_t size;
	size_t capacity;
};

void buffer_free(struct buffer *buffer);
void buffer_grow(struct buffer *buffer, size_t extra);
void buffer_printf(struct buffer *buffer, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Cuts text to about this many bytes, between characters, and marks the cut. */
void shorten(struct buffer *text, size_t bytes);

/* Returns room for `extra` bytes and a NUL at the end. The caller fills it and adds to `size`. */
static inline char *buffer_reserve(struct buffer *buffer, size_t extra)
{
	if (buffer->capacity - buffer->size <= extra)
		buffer_grow(buffer, extra);
	return buffer->data + buffer->size;
}

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
	char *end = buffer_reserve(buffer, size);

	if (size)
		memcpy(end, bytes, size);
	end[size] = '\0';
	buffer->size += size;
}

static inline void buffer_add_text(struct buffer *buffer, struct text text)
{
	buffer_add(buffer, text.data, text.size);
}

static inline void buffer_add_string(struct buffer *buffer, const char *string)
{
	buffer_add(buffer, string, strlen(string));
}

static inline void buffer_add_byte(struct buffer *buffer, char byte)
{
	buffer_add(buffer, &byte, 1);
}

static inline void buffer_clear(struct buffer *buffer)
{
	buffer->size = 0;
	if (buffer->data)
		buffer->data[0] = '\0';
}

static inline struct text buffer_text(const struct buffer *buffer)
{
	return (struct text){ buffer->data, buffer->size };
}
