// SPDX-License-Identifier: Apache-2.0
#include "evidence/chain.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "evidence/digest.h"
#include "evidence/folder.h"

#define SEGMENT_DIGITS 6
#define SECTOR_BYTES 512

struct segment_name segment_name(u32 number)
{
	struct segment_name name;

	snprintf(name.text, sizeof(name.text), SEGMENT_PREFIX "%0*u", SEGMENT_DIGITS, number);
	return name;
}

u32 segment_number(const char *name)
{
	if (!text_starts_with(text_of(name), text_of(SEGMENT_PREFIX)))
		return 0;
	name += strlen(SEGMENT_PREFIX);
	if (strspn(name, "0123456789") != SEGMENT_DIGITS || name[SEGMENT_DIGITS])
		return 0;
	return (u32)strtoul(name, NULL, 10);
}

void block_digest(const u8 previous[SHA256_BYTES], u32 segment, struct text block,
		  u8 out[SHA256_BYTES])
{
	AUTO(sha256_free) struct sha256 *stream = sha256_new();
	u32 stored = htole32(segment);

	sha256_add(stream, (struct text){ (const char *)previous, SHA256_BYTES });
	sha256_add(stream, (struct text){ (const char *)&stored, sizeof(stored) });
	sha256_add(stream, block);
	sha256_finish(stream, out);
}

int open_required(int dir, const char *name, struct error *error)
{
	int fd = run_folder_open(dir, name, O_RDONLY);

	if (fd == -ENOENT)
		return fail(error, EBADMSG, "%s is missing", name);
	if (fd == -EINVAL)
		return fail(error, EBADMSG, "%s is not a regular file", name);
	return fd < 0 ? fail_system(error, fd, "cannot read %s", name) : fd;
}

static void close_segment(struct chain *chain)
{
	if (chain->open_segment)
		close(chain->fd);
	chain->open_segment = 0;
}

static int open_segment(struct chain *chain, u32 segment, struct error *error)
{
	struct segment_name name;
	AUTO_FD int fd = -1;
	struct stat status;

	if (chain->open_segment == segment)
		return 0;
	name = segment_name(segment);
	fd = open_required(chain->dir, name.text, error);
	if (fd < 0)
		return fd;
	if (fstat(fd, &status))
		return fail_system(error, errno, "cannot read %s", name.text);
	if ((u64)status.st_size > SEGMENT_BYTES_MAX)
		return fail(error, EBADMSG, "%s is over the limit of %zu MiB for a segment",
			    name.text, SEGMENT_BYTES_MAX / MIB);
	close_segment(chain);
	chain->fd = move_fd(&fd);
	chain->open_segment = segment;
	return 0;
}

/* Adds up to `size` bytes of the open segment to `block`; fewer only at the segment's end. */
static int read_more(struct chain *chain, size_t size, struct error *error)
{
	struct buffer *block = &chain->block;

	while (size) {
		ssize_t got = pread(chain->fd, buffer_reserve(block, size), size,
				    (off_t)(chain->block_offset + block->size));

		if (got < 0 && errno == EINTR)
			continue;
		if (got < 0)
			return fail_system(error, errno, "cannot read %s",
					   segment_name(chain->open_segment).text);
		if (!got)
			break;
		block->size += (size_t)got;
		size -= (size_t)got;
	}
	return 0;
}

static int read_at(struct chain *chain, u64 offset, size_t size, struct error *error)
{
	chain->block_offset = offset;
	buffer_clear(&chain->block);
	return read_more(chain, size, error);
}

static bool all_zero(const char *bytes, size_t size)
{
	return !size || (!bytes[0] && !memcmp(bytes, bytes + 1, size - 1));
}

/*
 * After a power cut, some filesystems have a file's new size and zeros for its new sectors. So a
 * bad block is torn if all is zero from its start, or from a sector boundary inside it.
 */
static bool ends_in_zeros(struct chain *chain)
{
	u64 start = chain->block_offset;
	u64 sector = (start + chain->block.size - 1) / SECTOR_BYTES * SECTOR_BYTES;
	off_t at = (off_t)(sector > start ? sector : start);
	char bytes[16 * SECTOR_BYTES];
	ssize_t got;

	while ((got = pread(chain->fd, bytes, sizeof(bytes), at)) > 0) {
		if (!all_zero(bytes, (size_t)got))
			return false;
		at += got;
	}
	return got == 0;
}

int chain_start(struct chain *chain, int dir, char run_id[RUN_ID_BYTES_MAX + 1],
		struct error *error)
{
	struct chain_place place = { .segment = 1, .offset = sizeof(struct log_header) };
	struct segment_name name = segment_name(1);
	struct log_header header;
	u32 format;
	int err;

	chain->dir = dir;
	close_segment(chain);
	err = open_segment(chain, 1, error);
	if (!err)
		err = read_at(chain, 0, sizeof(header), error);
	if (err)
		return err;
	if (chain->block.size < sizeof(header) || ends_in_zeros(chain))
		return fail(error, ENODATA, "%s ends within its header", name.text);
	memcpy(&header, chain->block.data, sizeof(header));
	sha256_of(SIGNED_BYTES(&header), place.head);
	if (memcmp(header.magic, HEADER_MAGIC, sizeof(header.magic)) != 0 ||
	    header.run_id[RUN_ID_BYTES_MAX] ||
	    !signature_holds(&header.signer, PURPOSE_HEADER, place.head, header.signature))
		return fail(error, EBADMSG, "%s: the header is not as it was signed", name.text);
	format = le32toh(header.version);
	if (format < FORMAT_FIRST || format > FORMAT_LATEST)
		return fail(error, ENOTSUP, "the log has format %u, and this sworn reads %d to %d",
			    format, FORMAT_FIRST, FORMAT_LATEST);
	memcpy(run_id, header.run_id, sizeof(header.run_id));
	chain->signer = header.signer;
	chain->format = (enum log_format)format;
	chain->place = place;
	return 0;
}

struct chain chain_copy(const struct chain *chain)
{
	return (struct chain){
		.dir = chain->dir,
		.known = chain->known,
		.signer = chain->signer,
		.format = chain->format,
		.place = chain->place,
		.last_segment = chain->last_segment,
		.vouched = chain->vouched,
	};
}

void chain_free(struct chain *chain)
{
	close_segment(chain);
	buffer_free(&chain->block);
}

static int blame(const struct chain *chain, u64 block, struct error *error)
{
	return fail(error, EBADMSG, "%s, block %llu at byte %llu: %s",
		    segment_name(chain->open_segment).text, block, chain->block_offset,
		    error->text);
}

int chain_blame(const struct chain *chain, struct error *error)
{
	return blame(chain, chain->place.blocks, error);
}

/* Only the very end of a log can be torn: the writer syncs a segment before it starts the next. */
static int stop_at(struct chain *chain, bool torn, const char *cause, struct error *error)
{
	if (torn && chain->open_segment == chain->last_segment) {
		chain->torn = true;
		return 0;
	}
	error_set(error, 0, "%s", cause);
	return blame(chain, chain->place.blocks + 1, error);
}

/* Signatures take most of the time on a long and quiet run, so each is verified only once. */
static bool is_signed(const struct chain *chain, const struct chain_place *place,
		      const u8 signature[SIGNATURE_BYTES])
{
	struct buffer *known = chain->known;
	u64 at = (place->blocks - 1) * SHA256_BYTES;
	char both[SHA256_BYTES + SIGNATURE_BYTES];
	u8 mark[SHA256_BYTES];

	memcpy(both, place->head, SHA256_BYTES);
	memcpy(both + SHA256_BYTES, signature, SIGNATURE_BYTES);
	sha256_of((struct text){ both, sizeof(both) }, mark);
	if (at < known->size && !memcmp(known->data + at, mark, SHA256_BYTES))
		return true;
	if (!signature_holds(&chain->signer, PURPOSE_BLOCK, place->head, signature))
		return false;
	if (at == known->size && place->blocks <= KNOWN_HEADS_MAX)
		buffer_add(known, mark, SHA256_BYTES);
	return true;
}

/* Takes up from a read of the block's head. */
static int read_block(struct chain *chain, struct block *out, struct error *error)
{
	struct buffer *block = &chain->block;
	struct chain_place next = { chain->open_segment, 0, chain->place.blocks + 1, { 0 } };
	struct block_head head;
	struct text covered;
	u32 size;
	int err;

	if (block->size < sizeof(head))
		return stop_at(chain, true, "it is cut short", error);
	memcpy(&head, block->data, sizeof(head));
	size = le32toh(head.size);
	if (head.check != block_check(head.kind, head.size))
		return stop_at(chain, ends_in_zeros(chain), "its head is damaged", error);
	if (size > BLOCK_BYTES_MAX) {
		error_set(error, 0, "it is over the limit of %zu MiB", BLOCK_BYTES_MAX / MIB);
		return blame(chain, next.blocks, error);
	}
	err = read_more(chain, size + SIGNATURE_BYTES, error);
	if (err)
		return err;
	covered = (struct text){ block->data, sizeof(head) + size };
	if (block->size < covered.size + SIGNATURE_BYTES)
		return stop_at(chain, true, "it is cut short", error);
	block_digest(chain->place.head, next.segment, covered, next.head);
	if (next.blocks > chain->vouched &&
	    !is_signed(chain, &next, (const u8 *)block->data + covered.size))
		return stop_at(chain, ends_in_zeros(chain),
			       "its signature fails: it was changed, or does not belong here",
			       error);
	next.offset = chain->block_offset + block->size;
	chain->place = next;
	*out = (struct block){ le32toh(head.kind), { block->data + sizeof(head), size } };
	return 1;
}

static int read_head(struct chain *chain, u32 segment, u64 offset, struct error *error)
{
	int err = open_segment(chain, segment, error);

	return err ? err : read_at(chain, offset, sizeof(struct block_head), error);
}

int chain_next(struct chain *chain, struct block *out, struct error *error)
{
	int err = read_head(chain, chain->place.segment, chain->place.offset, error);

	chain->torn = false;
	if (!err && !chain->block.size) {
		if (chain->place.segment >= chain->last_segment)
			return 0;
		err = read_head(chain, chain->place.segment + 1, 0, error);
	}
	return err ? err : read_block(chain, out, error);
}
