// SPDX-License-Identifier: Apache-2.0
/* The numbers and names of the log's formats, which docs/evidence-format.md specifies. */
#pragma once

#include "evidence/key.h"

enum log_format {
	FORMAT_FIRST = 1,
	FORMAT_RULE_LINES, /* adds PART_RULE_LINES */
	FORMAT_LATEST = FORMAT_RULE_LINES
};

#define SEGMENT_PREFIX "log."
#define CLOSE_FILE "signature"
#define PENDING_FILE ".pending" /* a file on its way to its real name */

#define HEADER_MAGIC "swornlog"
#define CLOSE_MAGIC "swornend"

#define PURPOSE_HEADER "sworn log header"
#define PURPOSE_BLOCK "sworn log block"
#define PURPOSE_CLOSE "sworn log close"

#define MIB ((size_t)1 << 20)

/* A reader refuses what goes past these, and so the writer never does. */
#define SEGMENTS_MAX 999999U
#define SEGMENT_BYTES_MAX (64 * MIB)
#define BLOCK_BYTES_MAX (8 * MIB) /* a body as stored, and also its parts once unpacked */
#define BLOCK_STRINGS_MAX 65536U
#define NOTES_BYTES_MAX (4 * MIB) /* in the whole log */
#define NAME_BYTES_MAX 16384U	  /* any text in an event but its arguments */
#define LIST_BYTES_MAX MIB	  /* its arguments */
#define RUN_ID_BYTES_MAX 63U
#define ERRNO_MAX 4095
#define ATTACHMENTS_MAX 64U
#define ATTACHMENT_NAME_MAX 63U

/* Integers in these three are little-endian. */
struct log_header {
	char magic[8];
	u32 version;
	struct public_key signer;
	char run_id[RUN_ID_BYTES_MAX + 1];
	u8 signature[SIGNATURE_BYTES];
};

struct block_head {
	u32 kind;
	u32 size;
	u32 check; /* tells a damaged size from a block that the writer did not finish */
};

struct log_close {
	char magic[8];
	u64 blocks;
	u64 events;
	u8 head[SHA256_BYTES];
	u8 signature[SIGNATURE_BYTES];
};

_Static_assert(sizeof(struct log_header) == 172, "the header is stored as it is");
_Static_assert(sizeof(struct block_head) == 12, "a block's head is stored as it is");
_Static_assert(sizeof(struct log_close) == 120, "the close is stored as it is");

/* What a header's or a close's signature covers. */
#define SIGNED_BYTES(record) \
	((struct text){ (const char *)(record), sizeof(*(record)) - SIGNATURE_BYTES })

enum block_kind {
	BLOCK_EVENTS = 1,
	BLOCK_ATTACHMENT,
};

/* Like bytes are kept together, which is what makes them compress. */
enum part {
	PART_FIELDS = 1,
	PART_TIMES,
	PART_PATHS,
	PART_RESULTS,
	PART_STRINGS,
	PART_LATE_RESULTS,
	PART_NOTES,
	PART_RULE_LINES,
	PART_END
};

/* In PART_RESULTS, where any other byte is 0 or an errno. */
#define RESULT_BYTE_UNKNOWN 255

/* An actor's string has its pid, process, parent and uid before its program. */
#define ACTOR_IDS_BYTES 16
