// SPDX-License-Identifier: Apache-2.0
/* A slot's compiled tables: its policy, the one before that, and its grants. */
#include <bpf/bpf.h>
#include <errno.h>

#include "backend/slot.h"
#include "base/clock.h"

#define FIRST_GRANT_PLACE 2

static enum table_size size_of_table(const struct table *table)
{
	if (table->size == TABLE_CELLS_SMALL)
		return TABLE_SMALL;
	return table->size == TABLE_CELLS_MEDIUM ? TABLE_MEDIUM : TABLE_LARGE;
}

static u32 index_of(const struct backend *backend, u32 place)
{
	return RUN_SLOT(backend->handle) * TABLES_PER_RUN + place;
}

static u32 bit_of(u32 place, u32 size)
{
	_Static_assert(TABLES_PER_RUN * TABLE_SIZES <= 32, "each has a bit");

	return 1U << (place * TABLE_SIZES + size);
}

int install_table(const struct backend *backend, u32 place, u32 generation,
		  const struct table *table, u32 *id)
{
	u32 zero = 0, index = index_of(backend, place), size = size_of_table(table);
	AUTO_FD int map = bpf_map_create(BPF_MAP_TYPE_ARRAY, "sworn_table", sizeof(u32),
					 table->size * (u32)sizeof(u32), 1, NULL);
	int err = map < 0 ? map : bpf_map_update_elem(map, &zero, table->cells, BPF_ANY);

	backend->run->tables_installed |= bit_of(place, size);
	if (!err)
		err = bpf_map_update_elem(backend->set->tables[size], &index, &map, BPF_ANY);
	if (!err)
		*id = TABLE_ID(generation, size, index);
	return err;
}

/* Only those that are there: on Linux 6.1 even a look-up in these maps waits for the programs. */
void remove_tables(const struct backend *backend)
{
	for (u32 place = 0; place < TABLES_PER_RUN; place++) {
		u32 index = index_of(backend, place);

		for (u32 size = 0; size < TABLE_SIZES; size++)
			if (backend->run->tables_installed & bit_of(place, size))
				bpf_map_delete_elem(backend->set->tables[size], &index);
	}
}

int backend_prepare_table(struct backend *backend, const struct table *table, u32 *id)
{
	u32 generation = TABLE_GENERATION_OF(backend->run->table) + 1;

	/* Its place is about to be reused. */
	backend->run->previous_table = backend->run->table;
	return install_table(backend, generation % 2, generation, table, id);
}

void backend_switch_table(struct backend *backend, u32 id)
{
	if (id == backend->run->table)
		return;
	backend->run->previous_table = backend->run->table;
	__atomic_store_n(&backend->run->table, id, __ATOMIC_RELEASE);
}

int backend_read_table(const struct backend *backend, struct table *out)
{
	static const u32 sizes[] = { TABLE_CELLS_SMALL, TABLE_CELLS_MEDIUM, TABLE_CELLS_LARGE };
	u32 table = backend->run->table, size = TABLE_SIZE_OF(table) % TABLE_SIZES;
	u32 index = TABLE_INDEX_OF(table), zero = 0, id;
	AUTO_FREE u32 *cells = allocate(sizes[size], sizeof(u32));
	int err = bpf_map_lookup_elem(backend->set->tables[size], &index, &id);
	AUTO_FD int map = err ? err : bpf_map_get_fd_by_id(id);

	err = map < 0 ? map : bpf_map_lookup_elem(map, &zero, cells);
	if (!err)
		*out = (struct table){ MOVE(cells), sizes[size] };
	return err;
}

int backend_grant(struct backend *backend, const struct table *table, u64 duration,
		  struct error *error)
{
	/* A decision that began just before a grant expired may still be using its table. */
	u64 expired = clock_now(CLOCK_BOOTTIME) - SECOND;

	for (u32 i = 0; i < GRANTS_MAX; i++) {
		struct grant *grant = &backend->run->grants[i];
		u32 id;
		int err;

		if (grant->until > expired)
			continue;
		err = install_table(backend, FIRST_GRANT_PLACE + i, 0, table, &id);
		if (err)
			return fail_system(error, err, "cannot put the grant in the kernel");
		grant->table = id;
		backend->run->granted = true;
		__atomic_store_n(&grant->until, clock_now(CLOCK_BOOTTIME) + duration,
				 __ATOMIC_RELEASE);
		return 0;
	}
	return fail(error, ENOSPC, "a run can have %d grants at a time; reload its policy instead",
		    GRANTS_MAX);
}
