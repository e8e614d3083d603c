// SPDX-License-Identifier: Apache-2.0
#include "evidence/writer.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "evidence/appender.h"
#include "evidence/codec.h"
#include "evidence/digest.h"
#include "evidence/encoder.h"
#include "evidence/folder.h"
#include "evidence/survey.h"

/* Large enough for a signature to cost next to nothing per event, and no larger. */
#define FULL_BYTES (MIB / 2)

/* For the summary and the head of each part. */
#define BODY_OVERHEAD 256

struct writer {
	struct encoder encoder;
	struct appender appender;
	struct attachments attachments;
	ZSTD_CCtx *compressor;
	u64 position;
	size_t notes_size;
	bool lost_note;
	bool closed;
};

static struct writer *writer_new(void)
{
	struct writer *writer = allocate(1, sizeof(*writer));

	writer->compressor = ZSTD_createCCtx();
	if (!writer->compressor)
		out_of_memory();
	return writer;
}

int writer_create(const struct writer_options *options, struct writer **out, struct error *error)
{
	AUTO(writer_free) struct writer *writer = writer_new();
	int err = appender_create(&writer->appender, options, error);

	if (err)
		return err;
	writer->encoder.format = writer->appender.format;
	*out = MOVE(writer);
	return 0;
}

static int check_resumable(const struct survey *survey, const struct writer_options *options,
			   struct error *error)
{
	const struct log_status *status = &survey->status;

	if (status->integrity == INTEGRITY_CLOSED)
		return fail(error, EALREADY, "the log is closed");
	if (status->integrity == INTEGRITY_ALTERED)
		return fail(error, EBADMSG, "the log is altered: %s", status->problem);
	if (!survey->chain.place.segment)
		return fail(error, ENODATA, "%s", status->problem);
	if (memcmp(status->signer.bytes, key_public(options->key)->bytes, PUBLIC_KEY_BYTES) != 0)
		return fail(error, EKEYREJECTED, "the log was not signed with this host's key");
	if (options->run_id && strcmp(options->run_id, status->run_id) != 0)
		return fail(error, EINVAL, "the log is that of run %s", status->run_id);
	return 0;
}

/* Gives a file that is bound and still pending its name, and drops one that never was bound. */
static int settle_pending(struct writer *writer, struct error *error)
{
	int dir = writer->appender.options.dir;

	for (size_t i = 0; i < writer->attachments.count; i++) {
		struct attachment *attachment = &writer->attachments.items[i];

		if (attachment->pending && renameat(dir, PENDING_FILE, dir, attachment->name))
			return fail_system(error, errno, "cannot store %s", attachment->name);
		attachment->pending = false;
	}
	if (unlinkat(dir, PENDING_FILE, 0) && errno != ENOENT)
		return fail_system(error, errno, "cannot remove " PENDING_FILE);
	return 0;
}

int writer_resume(const struct writer_options *options, struct writer **out, u64 *position,
		  struct error *error)
{
	AUTO(writer_free) struct writer *writer = writer_new();
	SCOPED(survey_free) struct survey survey = { 0 };
	int err = survey_folder(&survey, options->dir, error);

	if (!err)
		err = check_resumable(&survey, options, error);
	if (!err)
		err = appender_resume(&writer->appender, options, &survey.chain, error);
	if (err)
		return err;
	writer->encoder.format = writer->appender.format;
	writer->encoder.events = survey.status.events;
	writer->encoder.time = survey.last_time;
	writer->attachments = survey.attachments;
	writer->position = survey.position;
	writer->notes_size = survey.notes_size;
	err = settle_pending(writer, error);
	if (err)
		return err;
	*position = survey.position;
	*out = MOVE(writer);
	return 0;
}

void writer_free(struct writer *writer)
{
	if (!writer)
		return;
	encoder_free(&writer->encoder);
	appender_free(&writer->appender);
	ZSTD_freeCCtx(writer->compressor);
	free(writer);
}

u64 writer_append(struct writer *writer, const struct event *event)
{
	return encoder_add_event(&writer->encoder, event);
}

void writer_set_result(struct writer *writer, u64 seq, s32 result, struct text denied_by)
{
	encoder_set_result(&writer->encoder, seq, result, denied_by);
}

void writer_note(struct writer *writer, const json_t *note)
{
	AUTO_FREE char *json = json_is_object(note) ? json_dumps(note, JSON_COMPACT) : NULL;
	struct buffer *notes = &writer->encoder.parts[PART_NOTES];
	struct text text = text_of(json);
	size_t before = notes->size;

	if (!json || writer->notes_size + VARINT_BYTES_MAX + text.size > NOTES_BYTES_MAX) {
		writer->lost_note = true;
		return;
	}
	add_sized(notes, text);
	writer->notes_size += notes->size - before;
}

const u8 *writer_head(const struct writer *writer)
{
	return writer->appender.place.head;
}

bool writer_empty(const struct writer *writer)
{
	return !encoder_size(&writer->encoder);
}

bool writer_full(const struct writer *writer)
{
	return encoder_size(&writer->encoder) >= FULL_BYTES ||
	       writer->encoder.strings.count >= FULL_STRINGS;
}

static int check_open(const struct writer *writer, struct error *error)
{
	return writer->closed ? fail(error, EALREADY, "the log is closed") : 0;
}

int writer_seal(struct writer *writer, u64 position, struct error *error)
{
	struct encoder *encoder = &writer->encoder;
	struct block_summary summary = {
		.first_seq = encoder->events - encoder_count(encoder) + 1,
		.count = encoder_count(encoder),
		.last_time = encoder->time,
		.position = position,
	};
	size_t size = encoder_size(encoder);
	int err = size ? check_open(writer, error) : 0;

	if (err || !size)
		return err;
	if (size > BLOCK_BYTES_MAX - BODY_OVERHEAD || encoder->strings.count > BLOCK_STRINGS_MAX)
		return fail(error, EOVERFLOW, "a block is over the limit of %zu MiB or %u strings",
			    BLOCK_BYTES_MAX / MIB, BLOCK_STRINGS_MAX);
	err = parts_pack(writer->compressor, &summary, encoder->parts,
			 appender_begin(&writer->appender));
	if (err)
		return fail_system(error, err, "cannot compress the log");
	err = appender_commit(&writer->appender, BLOCK_EVENTS, error);
	if (err)
		return err;
	writer->position = position;
	encoder_reset(encoder);
	return 0;
}

/* Leaves the bytes on the disk under PENDING_FILE, or leaves nothing. */
static int write_pending(struct writer *writer, const char *name, struct text content,
			 struct error *error)
{
	const struct writer_options *options = &writer->appender.options;
	AUTO_FD int fd = run_folder_create(options->dir, PENDING_FILE, options->reader);
	int err = fd < 0 ? fd : write_all(fd, content);

	if (!err && fdatasync(fd))
		err = -errno;
	if (!err)
		return 0;
	unlinkat(options->dir, PENDING_FILE, 0);
	return fail_system(error, err, "cannot write %s", name);
}

static int start_binding(struct writer *writer, const char *name, struct attachment *out,
			 struct error *error)
{
	int err = check_open(writer, error);

	if (err)
		return err;
	if (!attachment_name_allowed(text_of(name)))
		return fail(error, EINVAL, "a file of a run cannot be called \"%s\"", name);
	if (writer->attachments.count == ATTACHMENTS_MAX &&
	    !attachments_find(&writer->attachments, name))
		return fail(error, EMFILE, "a run has a limit of %u files", ATTACHMENTS_MAX);
	snprintf(out->name, sizeof(out->name), "%s", name);
	return settle_pending(writer, error);
}

/* The file's name is made durable first, or a power cut could leave a binding without its file. */
static int commit_binding(struct writer *writer, const struct attachment *attachment,
			  struct error *error)
{
	SCOPED(buffer_free) struct buffer body = { 0 };
	int err = sync_folder(writer->appender.options.dir);

	if (err)
		return fail_system(error, err, "cannot store %s", attachment->name);
	add_binding(&body, attachment);
	buffer_add_text(appender_begin(&writer->appender), buffer_text(&body));
	err = appender_commit(&writer->appender, BLOCK_ATTACHMENT, error);
	return err ? err : attachments_bind(&writer->attachments, buffer_text(&body), error);
}

int writer_attach(struct writer *writer, const char *name, struct text content, struct error *error)
{
	struct attachment attachment = { .size = content.size };
	bool replaces = attachments_find(&writer->attachments, name);
	int err = start_binding(writer, name, &attachment, error);

	if (!err)
		err = write_pending(writer, name, content, error);
	if (err)
		return err;
	sha256_of(content, attachment.digest);
	err = commit_binding(writer, &attachment, error);
	if (err) {
		unlinkat(writer->appender.options.dir, PENDING_FILE, 0);
		return err;
	}
	attachments_find(&writer->attachments, name)->pending = true;
	/* The old file must stay for as long as the old binding may be the last on the disk. */
	if (replaces)
		err = appender_sync(&writer->appender, error);
	return err ? err : settle_pending(writer, error);
}

/* A close says that the folder is whole, so it is withheld from one that is not. */
static int check_whole(struct writer *writer, struct error *error)
{
	char names[256];
	int unbound = count_unbound(&writer->attachments, writer->appender.options.dir,
				    writer->appender.place.segment, names, sizeof(names), error);

	if (unbound > 0)
		return fail(error, ENOTEMPTY, "cannot close the log, which does not bind %s",
			    names);
	if (!unbound && writer->lost_note)
		return fail(error, EOVERFLOW,
			    "cannot close the log: a note was no JSON object, or went over the "
			    "limit of %zu MiB for all notes",
			    NOTES_BYTES_MAX / MIB);
	return unbound;
}

static int write_close(struct writer *writer, struct error *error)
{
	const struct appender *appender = &writer->appender;
	struct log_close close = {
		.magic = CLOSE_MAGIC,
		.blocks = htole64(appender->place.blocks),
		.events = htole64(writer->encoder.events),
	};
	int dir = appender->options.dir;
	u8 digest[SHA256_BYTES];
	int err;

	memcpy(close.head, appender->place.head, SHA256_BYTES);
	sha256_of(SIGNED_BYTES(&close), digest);
	err = key_sign(appender->options.key, PURPOSE_CLOSE, digest, close.signature);
	if (err)
		return fail_system(error, err, "cannot sign the close");
	err = write_pending(writer, CLOSE_FILE, (struct text){ (char *)&close, sizeof(close) },
			    error);
	if (!err)
		err = appender_sync(&writer->appender, error);
	if (err)
		return err;
	writer->closed = !renameat(dir, PENDING_FILE, dir, CLOSE_FILE);
	err = writer->closed ? sync_folder(dir) : -errno;
	return err ? fail_system(error, err, "cannot write " CLOSE_FILE) : 0;
}

int writer_close(struct writer *writer, struct error *error)
{
	int err = check_open(writer, error);

	if (!err)
		err = writer_seal(writer, writer->position, error);
	if (!err)
		err = settle_pending(writer, error);
	if (!err)
		err = check_whole(writer, error);
	return err ? err : write_close(writer, error);
}
