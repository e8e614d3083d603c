// SPDX-License-Identifier: Apache-2.0
#include "evidence/appender.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "evidence/digest.h"
#include "evidence/folder.h"
#include "evidence/syncer.h"

/* With so few, whole names cost little, and a reader that knows only the first format will do. */
#define FEW_RULES 1000

static int adopt(struct appender *appender, const struct writer_options *options, int *fd,
		 struct error *error)
{
	int err = syncer_start(options->dir, &appender->syncer);

	if (err)
		return fail_system(error, err, "cannot start a thread for the log");
	appender->options = *options;
	if (!options->segment_bytes || options->segment_bytes > SEGMENT_BYTES_MAX)
		appender->options.segment_bytes = SEGMENT_BYTES_MAX;
	appender->fd = move_fd(fd);
	syncer_request(appender->syncer, appender->fd, true);
	return 0;
}

/* Returns a descriptor at the end of the new segment. On failure, there is no such segment. */
static int create_segment(const struct writer_options *options, u32 number, struct text bytes)
{
	struct segment_name name = segment_name(number);
	AUTO_FD int fd = run_folder_create(options->dir, name.text, options->reader);
	int err;

	if (fd < 0)
		return fd;
	err = write_all(fd, bytes);
	if (!err)
		return move_fd(&fd);
	unlinkat(options->dir, name.text, 0);
	return err;
}

int appender_create(struct appender *appender, const struct writer_options *options,
		    struct error *error)
{
	enum log_format format = options->rules <= FEW_RULES ? FORMAT_FIRST : FORMAT_RULE_LINES;
	struct log_header header = {
		.magic = HEADER_MAGIC,
		.version = htole32(format),
		.signer = *key_public(options->key),
	};
	struct text bytes = { (const char *)&header, sizeof(header) };
	struct text id = text_of(options->run_id);
	AUTO_FD int fd = -1;
	int err;

	if (!id.size || id.size > RUN_ID_BYTES_MAX)
		return fail(error, EINVAL, "a run id has 1 to %u bytes", RUN_ID_BYTES_MAX);
	memcpy(header.run_id, id.data, id.size);
	appender->format = format;
	appender->place = (struct chain_place){ .segment = 1, .offset = sizeof(header) };
	sha256_of(SIGNED_BYTES(&header), appender->place.head);
	err = key_sign(options->key, PURPOSE_HEADER, appender->place.head, header.signature);
	fd = err ? err : create_segment(options, 1, bytes);
	if (fd < 0)
		return fail_system(error, fd, "cannot start the log");
	return adopt(appender, options, &fd, error);
}

int appender_resume(struct appender *appender, const struct writer_options *options,
		    const struct chain *chain, struct error *error)
{
	const struct chain_place *end = &chain->place;
	AUTO_FD int fd = run_folder_open(options->dir, segment_name(end->segment).text, O_RDWR);

	if (fd < 0)
		return fail_system(error, fd, "cannot open the log for writing");
	if ((chain->last_segment > end->segment &&
	     unlinkat(options->dir, segment_name(chain->last_segment).text, 0)) ||
	    ftruncate(fd, (off_t)end->offset))
		return fail_system(error, errno, "cannot remove the log's torn end");
	appender->format = chain->format;
	appender->place = *end;
	return adopt(appender, options, &fd, error);
}

void appender_free(struct appender *appender)
{
	if (appender->syncer) {
		syncer_free(appender->syncer);
		close(appender->fd);
	}
	buffer_free(&appender->block);
}

struct buffer *appender_begin(struct appender *appender)
{
	static const struct block_head blank;

	buffer_clear(&appender->block);
	buffer_add(&appender->block, &blank, sizeof(blank));
	return &appender->block;
}

static int extend_segment(struct appender *appender)
{
	off_t end = (off_t)appender->place.offset;
	int err;

	/* Another writer has taken over, or the remains of a failed write could not be removed. */
	if (lseek(appender->fd, 0, SEEK_END) != end)
		return -ESTALE;
	err = write_all(appender->fd, buffer_text(&appender->block));
	return err && ftruncate(appender->fd, end) ? -errno : err;
}

static int start_segment(struct appender *appender, u32 number)
{
	/* Were this one to reach the disk before the last, a power cut would look like tampering.
	 */
	int err = number > SEGMENTS_MAX ? -EFBIG : syncer_wait(appender->syncer);
	int fd;

	if (err)
		return err;
	fd = create_segment(&appender->options, number, buffer_text(&appender->block));
	if (fd < 0)
		return fd;
	close(appender->fd);
	appender->fd = fd;
	return 0;
}

int appender_commit(struct appender *appender, enum block_kind kind, struct error *error)
{
	struct buffer *block = &appender->block;
	struct block_head head = { htole32(kind), htole32((u32)(block->size - sizeof(head))), 0 };
	struct chain_place next = appender->place;
	bool new_segment =
		next.offset + block->size + SIGNATURE_BYTES > appender->options.segment_bytes;
	u8 signature[SIGNATURE_BYTES] = { 0 };
	int err = syncer_failure(appender->syncer);

	if (new_segment) {
		next.segment++;
		next.offset = 0;
	}
	head.check = block_check(head.kind, head.size);
	memcpy(block->data, &head, sizeof(head));
	block_digest(appender->place.head, next.segment, buffer_text(block), next.head);
	if (!err)
		err = key_sign(appender->options.key, PURPOSE_BLOCK, next.head, signature);
	buffer_add(block, signature, sizeof(signature));
	if (!err)
		err = new_segment ? start_segment(appender, next.segment)
				  : extend_segment(appender);
	if (err == -ESTALE)
		return fail(error, err, "something else has written to the log");
	if (err)
		return fail_system(error, err, "cannot write the log");
	next.offset += block->size;
	next.blocks++;
	appender->place = next;
	syncer_request(appender->syncer, appender->fd, new_segment);
	return 0;
}

int appender_sync(struct appender *appender, struct error *error)
{
	int err = syncer_wait(appender->syncer);

	return err ? fail_system(error, err, "cannot sync the log") : 0;
}
