// SPDX-License-Identifier: Apache-2.0
/* The writing end of the chain: signs each block and adds it to a segment, whole or not at all. */
#pragma once

#include "evidence/chain.h"
#include "evidence/writer.h"

struct appender {
	struct writer_options options;
	enum log_format format;
	struct chain_place place;
	int fd; /* of the last segment; valid once there is a `syncer` */
	struct syncer *syncer;
	struct buffer block;
};

/* Both fill a zeroed appender, which is to be freed even if they fail. */
int appender_create(struct appender *appender, const struct writer_options *options,
		    struct error *error);

/* Goes on from where `chain` stopped, and removes the torn block there, if any. */
int appender_resume(struct appender *appender, const struct writer_options *options,
		    const struct chain *chain, struct error *error);

void appender_free(struct appender *appender);

/* Starts a block. The caller adds its body to the buffer, and commits. */
struct buffer *appender_begin(struct appender *appender);
int appender_commit(struct appender *appender, enum block_kind kind, struct error *error);

/* Waits until every committed block is on the disk. */
int appender_sync(struct appender *appender, struct error *error);
