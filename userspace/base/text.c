// SPDX-License-Identifier: Apache-2.0
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"

bool path_within(struct text path, struct text folder)
{
	if (!folder.size || !text_starts_with(path, folder))
		return false;
	return folder.size == 1 || path.size == folder.size || path.data[folder.size] == '/';
}

bool path_next_name(struct text *path, struct text *name)
{
	const char *slash;

	while (path->size && path->data[0] == '/')
		*path = (struct text){ path->data + 1, path->size - 1 };
	if (!path->size)
		return false;
	slash = memchr(path->data, '/', path->size);
	*name = (struct text){ path->data, slash ? (size_t)(slash - path->data) : path->size };
	*path = (struct text){ path->data + name->size, path->size - name->size };
	return true;
}

bool text_next_item(struct text *list, struct text *item)
{
	size_t taken;

	if (!list->size)
		return false;
	*item = (struct text){ list->data, strnlen(list->data, list->size) };
	taken = item->size < list->size ? item->size + 1 : item->size;
	list->data += taken;
	list->size -= taken;
	return true;
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}

void buffer_grow(struct buffer *buffer, size_t extra)
{
	size_t needed = buffer->size + extra + 1;

	buffer->capacity = needed > 2 * buffer->capacity ? needed + 63 : 2 * buffer->capacity;
	buffer->data = reallocate(buffer->data, buffer->capacity, 1);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list args;
	size_t length;

	va_start(args, format);
	length = (size_t)vsnprintf(NULL, 0, format, args);
	va_end(args);
	va_start(args, format);
	vsnprintf(buffer_reserve(buffer, length), length + 1, format, args);
	va_end(args);
	buffer->size += length;
}

void shorten(struct buffer *text, size_t bytes)
{
	if (text->size <= bytes)
		return;
	while (bytes && ((unsigned char)text->data[bytes] & 0xc0) == 0x80)
		bytes--;
	text->size = bytes;
	buffer_add_string(text, "...");
}
