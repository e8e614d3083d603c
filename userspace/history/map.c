// SPDX-License-Identifier: Apache-2.0
#include "history/map.h"

#include <stdlib.h>

#include "base/hash.h"

/* The key follows the value. */
struct map_entry {
	UT_hash_handle hh;
	u64 value[];
};

static struct map_entry *entry_of(const void *value)
{
	return (struct map_entry *)((const char *)value - offsetof(struct map_entry, value));
}

static void *value_of(struct map_entry *entry)
{
	return entry ? entry->value : NULL;
}

static struct map_entry *find(const struct map *map, struct text key, unsigned int *hash)
{
	const char *bytes = key.data ? key.data : "";
	struct map_entry *entry;

	HASH_VALUE(bytes, key.size, *hash);
	HASH_FIND_BYHASHVALUE(hh, map->entries, bytes, key.size, *hash, entry);
	return entry;
}

void *map_find(const struct map *map, struct text key)
{
	unsigned int hash;

	return map->entries ? value_of(find(map, key, &hash)) : NULL;
}

void *map_get(struct map *map, struct text key, size_t size)
{
	unsigned int hash;
	struct map_entry *entry = find(map, key, &hash);
	char *copy;

	if (entry)
		return entry->value;
	entry = allocate(1, sizeof(*entry) + size + key.size + 1);
	copy = (char *)entry->value + size;
	if (key.size)
		memcpy(copy, key.data, key.size);
	HASH_ADD_KEYPTR_BYHASHVALUE(hh, map->entries, copy, key.size, hash, entry);
	return entry->value;
}

void map_remove(struct map *map, void *value)
{
	struct map_entry *entry = entry_of(value);

	HASH_DELETE(hh, map->entries, entry);
	free(entry);
}

void map_free(struct map *map)
{
	struct map_entry *entry = map->entries;

	HASH_CLEAR(hh, map->entries);
	while (entry) {
		struct map_entry *next = entry->hh.next;

		free(entry);
		entry = next;
	}
}

size_t map_count(const struct map *map)
{
	return HASH_COUNT(map->entries);
}

struct text map_key(const void *value)
{
	const struct map_entry *entry = entry_of(value);

	return (struct text){ entry->hh.key, entry->hh.keylen };
}

void *map_first(const struct map *map)
{
	return value_of(map->entries);
}

void *map_next(const void *value)
{
	return value_of(entry_of(value)->hh.next);
}

struct text intern(struct map *pool, struct text text)
{
	return text.size ? map_key(map_get(pool, text, 0)) : text_of("");
}

void add_key_field(struct buffer *key, struct text field)
{
	buffer_add(key, &field.size, sizeof(field.size));
	buffer_add_text(key, field);
}
