// SPDX-License-Identifier: Apache-2.0
/*
 * Walks a log's segments and yields each block once its place in the chain and its signature have
 * been checked. Here and in all that reads a log, -EBADMSG means that the folder is altered.
 */
#pragma once

#include "base/error.h"
#include "evidence/format.h"

/* A point between two blocks, with all that is needed to go on from there. */
struct chain_place {
	u32 segment; /* from 1 */
	u64 offset;
	u64 blocks;
	u8 head[SHA256_BYTES];
};

struct segment_name {
	char text[sizeof(SEGMENT_PREFIX) + 10];
};

struct segment_name segment_name(u32 number);

/* The number in a segment's name, or 0 if it is some other file's. */
u32 segment_number(const char *name);

static inline u32 block_check(u32 kind, u32 size)
{
	return ~(kind ^ size);
}

/* The chain's head after `block`, its head and body, is added to `segment`. */
void block_digest(const u8 previous[SHA256_BYTES], u32 segment, struct text block,
		  u8 out[SHA256_BYTES]);

/* Three days of a block a second. */
#define KNOWN_HEADS_MAX (1U << 18)

struct chain {
	int dir;
	struct buffer *known; /* borrowed: the head after each of the first blocks, once verified */
	struct public_key signer;
	enum log_format format;
	struct chain_place place; /* after the last block yielded */
	u32 last_segment;	  /* the caller's to set, and to raise as the log grows */
	u64 vouched; /* so many blocks need no signature: the caller knows the head after them */
	bool torn;   /* the log ends in part of a block */

	u32 open_segment; /* 0 if `fd` is not open */
	int fd;
	u64 block_offset;
	struct buffer block;
};

struct block {
	u32 kind;
	struct text body; /* valid until the next block is read */
};

/*
 * Reads the header and puts a zeroed chain just after it. -ENODATA if only part of it was written,
 * -ENOTSUP if it is signed and of an unknown format.
 */
int chain_start(struct chain *chain, int dir, char run_id[RUN_ID_BYTES_MAX + 1],
		struct error *error);

/* A second chain at the same place, which moves and is freed on its own. */
struct chain chain_copy(const struct chain *chain);
void chain_free(struct chain *chain);

/* Returns 1 and a block, or 0 at the end of the last segment. Moves only past a good block. */
int chain_next(struct chain *chain, struct block *out, struct error *error);

/* Puts where the block last yielded is before the cause in `error`. Returns -EBADMSG. */
int chain_blame(const struct chain *chain, struct error *error);

/* Opens a file that the folder must have: it is altered if the file is absent or not regular. */
int open_required(int dir, const char *name, struct error *error);
