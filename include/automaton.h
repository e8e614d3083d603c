// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A compiled policy: one automaton over bytes, in an array of 32-bit cells. The kernel programs and
 * userspace step it with the same functions.
 *
 * What it is fed (the "subject"):
 *
 *   a file or unix socket   its absolute path, then NUL. The root folder is the empty path.
 *   beneath a folder        its path, "/", NUL. The ranks are those that hold for every descendant,
 *                           and ACCESS_FENCE is set.
 *   an exec                 the file as above; then, unless the state is STATE_DONE, every argument
 *                           from argv[0] on, each with its NUL.
 *   an abstract socket      "@", the name with each NUL as "@", then NUL.
 *   an IP endpoint          what endpoint_subject() writes.
 *   a host name             see host_name.h.
 *
 * A rule's rank is picked up on the way, as soon as the rule is certain to match, and the highest
 * rank for an access wins. States therefore need not remember matches, which is what keeps ten
 * thousand rules from multiplying with the globs.
 *
 * Rows overlap. A state is the index of its row; cell `state + byte` belongs to the row only if its
 * low bits repeat the byte. Otherwise the row named by `state + ROW_FALLBACK` decides, and that one
 * has all 256 transitions.
 */
#pragma once

#include "types.h"
#include "vocabulary.h"

enum access {
	ACCESS_READ,
	ACCESS_WRITE,
	ACCESS_EXEC,
	ACCESS_CONNECT,
	ACCESS_LISTEN,
	/*
	 * Not a rank. Two folders have the same fence if the rules that take access away would
	 * treat their descendants alike; 0 if there are no such rules.
	 */
	ACCESS_FENCE,
	ACCESS_END
};

/*
 * No rule lets a path listen, so that rank holds what else must be looked at before a path is
 * judged. Its effect is one of these, in rising precedence.
 */
#define ACCESS_CONDITION ACCESS_LISTEN
#define CONDITION_REPOSITORY EFFECT_ALLOW_OWN /* a git folder here is kept harmless */
#define CONDITION_SWITCHABLE EFFECT_ALLOW     /* git may replace it, though it is read-only */
#define CONDITION_HIDDEN EFFECT_DENY

/* Set in a fence if a rule depends on this folder's own name, not just on a `**` above it. */
#define FENCE_ANCHORED 1U

/* In rising precedence. */
enum effect {
	EFFECT_NONE,
	EFFECT_ALLOW_OWN, /* allowed if the peer is a loopback server of the run's own */
	EFFECT_ALLOW,
	EFFECT_READ_ONLY,
	EFFECT_DENY,
	EFFECT_GUARD,
};

#define RANK(effect, rule) ((u32)(effect) << 28 | (rule))
#define RANK_EFFECT(rank) ((rank) >> 28)
#define RANK_RULE(rank) ((rank)&0x0fffffff)

#define CELL_BYTE 0x1ffU  /* the byte that a transition is for, or CELL_OTHER */
#define CELL_OTHER 0x100U /* no transition: unused, or part of a row's header */
#define CELL_FLAG 0x200U  /* transition: look at the target's ROW_MARK. There: the match is over */
#define CELL_SHIFT 10	  /* the rest is the index of a cell */

#define TABLE_START 0	 /* this cell's index is the first state */
#define ROW_FALLBACK 256 /* a complete row */
#define ROW_MARK 257	 /* ACCESS_END plain cells to pick up on entry, or 0 */
#define STATE_DONE 0	 /* nothing that follows can change the ranks */

struct match {
	u32 state;
	u32 ranks[ACCESS_END];
};

#define AUTOMATON_INLINE static inline __attribute__((always_inline))

/* Keeps the compiler from using a copy of a value, whose range the verifier would not know. */
#ifdef __bpf__
#define OPAQUE(value) __asm__ volatile("" : "+r"(value))
#else
#define OPAQUE(value) (void)(value)
#endif

/* `mask` is the table's size less one. It lets the verifier see that each index is in range. */
AUTOMATON_INLINE u32 automaton_cell(const u32 *cells, u64 mask, u64 index)
{
#ifdef __bpf__
	const u32 *cell = (const u32 *)index;

	/* In one register, where the compiler would copy the table's address each time. */
	__asm__("%0 &= %1; %0 <<= 2; %0 += %2" : "+&r"(cell) : "r"(mask), "r"(cells));
	return *cell;
#else
	return cells[index & mask];
#endif
}

AUTOMATON_INLINE struct match automaton_start(const u32 *cells)
{
	return (struct match){ .state = cells[TABLE_START] >> CELL_SHIFT };
}

/* The transition for a byte that the state's own row lacks. */
AUTOMATON_INLINE u32 automaton_fall_back(const u32 *cells, u64 mask, u64 state, u64 byte)
{
	state = automaton_cell(cells, mask, state + ROW_FALLBACK) >> CELL_SHIFT;
	return automaton_cell(cells, mask, state + byte);
}

/* Moves to a state that has a header, and picks up what it carries. */
AUTOMATON_INLINE void automaton_enter(const u32 *cells, u64 mask, u64 state, struct match *match)
{
	u64 header = automaton_cell(cells, mask, state + ROW_MARK);
	u64 mark = header >> CELL_SHIFT;

	match->state = header & CELL_FLAG ? STATE_DONE : (u32)state;
	if (!mark)
		return;
	/* Every mark lies whole in its table. This shows the verifier so, for all of its cells. */
	OPAQUE(mark);
	if (mark > mask + 1 - ACCESS_END)
		return;
	cells += mark;
	for (int access = 0; access < ACCESS_END; access++)
		if (cells[access] > match->ranks[access])
			match->ranks[access] = cells[access];
}

/*
 * Feeds `left` bytes, at least one, to a match that is not done. Stops early at a state that has a
 * header, and returns how many bytes are left.
 */
AUTOMATON_INLINE s64 automaton_feed(const u32 *cells, u64 mask, const u8 *bytes, s64 left,
				    struct match *match)
{
	u64 state = match->state;

#ifdef __bpf__
#pragma clang loop unroll(disable)
#endif
	do {
		u64 byte = *bytes++;
		u64 cell = automaton_cell(cells, mask, state + byte);

		left--;
		OPAQUE(left);
		/* One test for the usual case: the row has the byte, and the target no header. */
		if (__builtin_expect((cell & (CELL_BYTE | CELL_FLAG)) != byte, false)) {
			if ((cell & CELL_BYTE) != byte)
				cell = automaton_fall_back(cells, mask, state, byte);
			if (cell & CELL_FLAG) {
				automaton_enter(cells, mask, cell >> CELL_SHIFT, match);
				return left;
			}
		}
		state = cell >> CELL_SHIFT;
	} while (left > 0);
	match->state = (u32)state;
	return 0;
}

#define ENDPOINT_SUBJECT_MAX 38

AUTOMATON_INLINE void put_hex(char *out, u32 byte)
{
	/* Sixteen consecutive letters stand for the digits, so a range of digits is a byte range.
	 */
	out[0] = (char)('a' + (byte >> 4 & 15));
	out[1] = (char)('a' + (byte & 15));
}

/* Addresses are always 16 bytes in network order, with IPv4 as ::ffff:a.b.c.d. */
AUTOMATON_INLINE bool address_is_ipv4(const u8 address[16])
{
	u32 zeros = 0;

	for (int i = 0; i < 10; i++)
		zeros |= address[i];
	return !zeros && (address[10] & address[11]) == 0xff;
}

/* Writes "t" or "u", "4" or "6", then port and address a nibble at a time. Returns the length. */
AUTOMATON_INLINE u32 endpoint_subject(char out[ENDPOINT_SUBJECT_MAX], enum protocol protocol,
				      const u8 address[16], u16 port)
{
	out[0] = protocol == PROTOCOL_UDP ? 'u' : 't';
	put_hex(out + 2, port >> 8);
	put_hex(out + 4, port & 0xff);
	if (address_is_ipv4(address)) {
		out[1] = '4';
		for (long i = 0; i < 4; i++)
			put_hex(out + 6 + 2 * i, address[12 + i]);
		return 14;
	}
	out[1] = '6';
	for (long i = 0; i < 16; i++)
		put_hex(out + 6 + 2 * i, address[i]);
	return ENDPOINT_SUBJECT_MAX;
}
