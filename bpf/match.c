// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "match.h"

/*
 * A map's value has one size, and looking up each cell would triple the cost. So a table is a
 * single value, in one of three sizes.
 */
#define TABLES(name, cells)                                                \
	struct {                                                           \
		__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);                  \
		__uint(max_entries, TABLES_PER_RUN *RUNS_MAX);             \
		__type(key, u32);                                          \
		__array(                                                   \
			values, struct {                                   \
				__uint(type, BPF_MAP_TYPE_ARRAY);          \
				__uint(max_entries, 1);                    \
				__uint(key_size, sizeof(u32));             \
				__uint(value_size, (cells) * sizeof(u32)); \
			});                                                \
	} name SEC(".maps")

TABLES(small_tables, TABLE_CELLS_SMALL);
TABLES(medium_tables, TABLE_CELLS_MEDIUM);
TABLES(large_tables, TABLE_CELLS_LARGE);

/*
 * The verifier goes through a chunk three times for each program that matches. The tracepoint
 * backend gains little from a long one.
 */
#define CHUNK_BYTES 16
#define SHORT_CHUNK_BYTES 2

struct feeding {
	struct scratch *scratch;
	const u32 *cells;
	u64 mask;
};

static long feed_chunk(u32 round, struct feeding *feeding)
{
	struct scratch *scratch = feeding->scratch;
	const u8 *bytes = (u8 *)text_at(scratch, scratch->fed);
	u64 count = scratch->feed_end - scratch->fed;

	BOUND(count, CHUNK_BYTES);
	if (!on_lsm)
		BOUND(count, SHORT_CHUNK_BYTES);
	scratch->fed += count;
	scratch->fed -=
		automaton_feed(feeding->cells, feeding->mask, bytes, (s64)count, &scratch->match);
	return scratch->fed == scratch->feed_end || scratch->match.state == STATE_DONE;
}

INLINE bool feed_table(struct scratch *scratch, void *tables, u32 size, bool restart)
{
	u32 index = TABLE_INDEX_OF(scratch->table);
	void *table = bpf_map_lookup_elem(tables, &index);
	struct feeding feeding = { scratch, NULL, size - 1 };

	index = 0;
	feeding.cells = table ? bpf_map_lookup_elem(table, &index) : NULL;
	if (!feeding.cells)
		return false;
	if (restart)
		scratch->match = automaton_start(feeding.cells);
	if (scratch->match.state != STATE_DONE && scratch->fed < scratch->feed_end)
		bpf_loop(TEXT_END, feed_chunk, &feeding, 0);
	return true;
}

GLOBAL int feed(struct scratch *scratch, u32 from, u32 to, bool restart)
{
	bool found;

	if (!scratch)
		return 0;
	scratch->fed = from;
	scratch->feed_end = to;
	if (TABLE_SIZE_OF(scratch->table) == TABLE_SMALL)
		found = feed_table(scratch, &small_tables, TABLE_CELLS_SMALL, restart);
	else if (TABLE_SIZE_OF(scratch->table) == TABLE_MEDIUM)
		found = feed_table(scratch, &medium_tables, TABLE_CELLS_MEDIUM, restart);
	else
		found = feed_table(scratch, &large_tables, TABLE_CELLS_LARGE, restart);
	if (found)
		return 0;
	scratch->match.state = STATE_DONE;
	for (int access = 0; access < ACCESS_END; access++)
		scratch->match.ranks[access] = DENIED(REASON_NO_POLICY);
	return 0;
}

GLOBAL u32 rank_granted(struct scratch *scratch, struct run *run, u32 from, u32 to, u32 access)
{
	u64 now = bpf_ktime_get_boot_ns();
	bool granted = false;
	u32 table;

	if (!scratch || !run)
		return 0;
	table = scratch->table;
	scratch->policy_match = scratch->match;
	ROLLED
	for (int i = 0; i < GRANTS_MAX && !granted; i++) {
		if (run->grants[i].until <= now)
			continue;
		scratch->table = run->grants[i].table;
		feed(scratch, from, to, true);
		granted = allows(rank_of(scratch, access));
	}
	scratch->table = table;
	scratch->match = scratch->policy_match;
	return granted ? ALLOWED(REASON_GRANT) : 0;
}
