// SPDX-License-Identifier: Apache-2.0
#include "policy/dfa.h"

#include <errno.h>

#include "bounds.h"
#include "policy/quota.h"

/* A state's key is these words, then its threads. */
enum {
	KEY_MARK,
	KEY_AFTER_SLASH, /* a NUL now asks about a folder's descendants */
	KEY_THREADS
};

/* Each state takes two cells or more, so there is no point in building further. */
#define STATES_MAX (TABLE_CELLS_LARGE / 2)

/* An edge takes a cell too, unless the fallback row has the same one, as about half do. */
#define EDGES_MAX (2 * TABLE_CELLS_LARGE)

/* What looking a state up costs, counted in thread steps. */
#define LOOKUP_WORK 16

struct builder {
	const struct nfa *nfa;
	struct dfa *dfa;
	struct interner keys;
	struct interner fences;
	word_list waiting; /* a stack, so that the states along one path end up side by side */
	word_list current;
	word_list next;
	u64 work;
};

static struct words threads_of(const word_list *key)
{
	return (struct words){ key->items + KEY_THREADS, key->count - KEY_THREADS };
}

static void begin_key(word_list *key)
{
	static const u32 header[KEY_THREADS];

	key->count = 0;
	words_append(key, (struct words){ header, KEY_THREADS });
}

/* Returns the state that has these ranks and the threads in `builder->next`. */
static u32 find_state(struct builder *builder, const u32 ranks[ACCESS_END])
{
	struct dfa *dfa = builder->dfa;
	word_list *key = &builder->next;
	u32 any = 0;
	u32 state;

	for (int access = 0; access < ACCESS_END; access++)
		any |= ranks[access];
	if (!any && key->count == KEY_THREADS && dfa->states.count)
		return DFA_DEAD;
	if (any)
		key->items[KEY_MARK] =
			interner_add(&dfa->marks, (struct words){ ranks, ACCESS_END });
	state = interner_add(&builder->keys, (struct words){ key->items, key->count });
	if (state == dfa->states.count) {
		array_push(&dfa->states, (struct dfa_state){ .mark = key->items[KEY_MARK],
							     .final = key->count == KEY_THREADS });
		array_push(&builder->waiting, state);
	}
	return state;
}

static u32 find_fence(struct builder *builder, struct words threads)
{
	word_list *fence = &builder->next;
	bool anchored;

	fence->count = 0;
	anchored = nfa_fence(builder->nfa, threads, fence);
	if (!fence->count)
		return 0;
	return (interner_add(&builder->fences, (struct words){ fence->items, fence->count }) + 1)
		       << 1 |
	       (anchored ? FENCE_ANCHORED : 0);
}

static u32 follow(struct builder *builder, u32 byte)
{
	struct words threads = threads_of(&builder->current);
	word_list *next = &builder->next;
	u32 ranks[ACCESS_END] = { 0 };

	builder->work += threads.count + LOOKUP_WORK;
	if (!byte && builder->current.items[KEY_AFTER_SLASH]) {
		/* The ranks that hold for every descendant were picked up by the slash. */
		ranks[ACCESS_FENCE] = find_fence(builder, threads);
		begin_key(next);
		return find_state(builder, ranks);
	}
	begin_key(next);
	nfa_step(builder->nfa, threads, byte, next, ranks);
	if (byte == '/' && next->count > KEY_THREADS)
		next->items[KEY_AFTER_SLASH] =
			builder->nfa->code.items[next->items[KEY_THREADS]].flags & NFA_IN_PATH;
	return find_state(builder, ranks);
}

static void expand(struct builder *builder, u32 state)
{
	struct dfa *dfa = builder->dfa;
	size_t first_edge = dfa->edges.count;
	struct byte_set special;
	u32 other;

	builder->current.count = 0;
	words_append(&builder->current, interner_key(&builder->keys, state));
	special = nfa_special_bytes(builder->nfa, threads_of(&builder->current));
	if (builder->current.items[KEY_AFTER_SLASH])
		byte_set_list(&special, '\0');
	other = follow(builder, OTHER_BYTE);
	for (u32 word = 0; word < COUNT_OF(special.listed); word++) {
		for (u64 bits = special.listed[word]; bits; bits &= bits - 1) {
			u32 byte = 64 * word + (u32)__builtin_ctzll(bits);
			u32 target = follow(builder, byte);

			if (target != other)
				array_push(&dfa->edges, EDGE(byte, target));
		}
	}
	dfa->states.items[state].other = other;
	dfa->states.items[state].first_edge = (u32)first_edge;
	dfa->states.items[state].edge_count = (u16)(dfa->edges.count - first_edge);
}

static bool within_limits(const struct builder *builder)
{
	return builder->work <= POLICY_WORK_MAX && builder->keys.pool.count <= POLICY_THREADS_MAX &&
	       builder->dfa->states.count <= STATES_MAX && builder->dfa->edges.count <= EDGES_MAX;
}

static u32 busiest_rule(const struct nfa *nfa, struct words threads)
{
	u32 busiest = 0;
	u32 previous = 0;
	size_t most = 0;
	size_t count = 0;

	for (size_t i = 0; i < threads.count; i++) {
		u32 rule = nfa->code.items[threads.items[i]].rule;

		count = rule == previous ? count + 1 : 1;
		previous = rule;
		if (count >= most) {
			most = count;
			busiest = rule;
		}
	}
	return busiest;
}

static void builder_free(struct builder *builder)
{
	interner_free(&builder->keys);
	interner_free(&builder->fences);
	array_free(&builder->waiting);
	array_free(&builder->current);
	array_free(&builder->next);
}

int dfa_build(const struct nfa *nfa, struct dfa *out, u32 *suspect)
{
	SCOPED(builder_free) struct builder builder = { .nfa = nfa, .dfa = out };
	static const u32 no_ranks[ACCESS_END];

	/* The first mark and the first state get the numbers NO_MARK and DFA_DEAD. */
	*out = (struct dfa){ 0 };
	interner_add(&out->marks, (struct words){ no_ranks, ACCESS_END });
	begin_key(&builder.next);
	find_state(&builder, no_ranks);
	nfa_start(nfa, &builder.next);
	out->start = find_state(&builder, no_ranks);
	while (builder.waiting.count) {
		expand(&builder, builder.waiting.items[--builder.waiting.count]);
		if (!within_limits(&builder)) {
			*suspect = busiest_rule(nfa, threads_of(&builder.current));
			return -E2BIG;
		}
	}
	return 0;
}

void dfa_free(struct dfa *dfa)
{
	array_free(&dfa->states);
	array_free(&dfa->edges);
	interner_free(&dfa->marks);
}
