// SPDX-License-Identifier: Apache-2.0
#include "evidence/reader.h"

#include <errno.h>
#include <stdint.h>

#include "base/clock.h"
#include "evidence/decoder.h"
#include "evidence/survey.h"

/* A block is sealed each second, so by now a result is either in the log or slow in coming. */
#define RESULT_WAIT (2 * SECOND)

/*
 * Events come from a second pass, which checks the chain again: the folder may have changed since
 * the survey.
 */
struct reader {
	struct survey survey;
	struct chain chain;
	struct chain before_block; /* where the block now in the decoder starts */
	struct decoder decoder;
	bool has_trusted;
	struct public_key trusted;
	void (*progress)(u64 done, u64 total);
	bool broken; /* the second pass found what the survey could not */
};

/* A log with no whole header has no signer, and nowhere to start from. */
static void adopt_header(struct reader *reader)
{
	struct survey *survey = &reader->survey;

	if (reader->chain.place.segment || !survey->start.place.segment)
		return;
	reader->chain = chain_copy(&survey->start);
	survey->status.trusted =
		reader->has_trusted &&
		!memcmp(reader->trusted.bytes, survey->status.signer.bytes, PUBLIC_KEY_BYTES);
}

static int open_folder(int dir, const struct public_key *trusted, u64 vouched, struct reader **out,
		       struct error *error)
{
	AUTO(reader_free) struct reader *reader = allocate(1, sizeof(*reader));
	int err;

	reader->survey.chain.vouched = vouched;
	err = survey_folder(&reader->survey, dir, error);
	if (err)
		return err;
	reader->has_trusted = trusted;
	if (trusted)
		reader->trusted = *trusted;
	adopt_header(reader);
	*out = MOVE(reader);
	return 0;
}

int reader_open(int dir, const struct public_key *trusted, struct reader **out, struct error *error)
{
	return open_folder(dir, trusted, 0, out, error);
}

int reader_open_own(int dir, const struct public_key *trusted, const u8 head[SHA256_BYTES],
		    struct reader **out, struct error *error)
{
	AUTO(reader_free) struct reader *reader = NULL;
	int err = open_folder(dir, trusted, UINT64_MAX, &reader, error);

	/* Checking them all then says where it was altered. */
	if (err || reader->survey.status.integrity != INTEGRITY_UNFINISHED ||
	    memcmp(reader->survey.status.head, head, SHA256_BYTES) != 0)
		return reader_open(dir, trusted, out, error);
	reader->survey.chain.vouched = reader->chain.vouched = reader->survey.status.blocks;
	*out = MOVE(reader);
	return 0;
}

void reader_free(struct reader *reader)
{
	if (!reader)
		return;
	survey_free(&reader->survey);
	chain_free(&reader->chain);
	decoder_free(&reader->decoder);
	free(reader);
}

const struct log_status *reader_status(const struct reader *reader)
{
	return &reader->survey.status;
}

void reader_on_progress(struct reader *reader, void (*tell)(u64 done, u64 total))
{
	reader->progress = tell;
}

const json_t *reader_notes(const struct reader *reader)
{
	return reader->survey.notes;
}

/* Returns 1 and the next block of events, or 0 at the end of what the survey verified. */
static int next_block(struct reader *reader, struct chain *chain, struct events_block *out,
		      struct error *error)
{
	const struct log_status *status = &reader->survey.status;

	chain->last_segment = reader->survey.chain.last_segment;
	while (chain->place.blocks < status->blocks) {
		struct block block;
		int got = chain_next(chain, &block, error);

		if (got < 0)
			return got;
		if (!got || (chain->place.blocks == status->blocks &&
			     memcmp(chain->place.head, status->head, SHA256_BYTES) != 0))
			return fail(error, EBADMSG, "the log changed while it was being read");
		if (block.kind == BLOCK_EVENTS)
			return parts_find(block.body, out, error) ? chain_blame(chain, error) : 1;
	}
	return 0;
}

static int load_block(struct reader *reader, struct error *error)
{
	struct chain before = chain_copy(&reader->chain);
	struct events_block block;
	int got = next_block(reader, &reader->chain, &block, error);
	u64 total = reader->survey.status.events;

	if (reader->progress)
		reader->progress(got > 0 ? reader->decoder.event.seq : total, total);
	if (got <= 0)
		return got;
	reader->before_block = before;
	if (decoder_load(&reader->decoder, reader->survey.decompressor, &block, before.format,
			 error))
		return chain_blame(&reader->chain, error);
	return 1;
}

/* Reads ahead for the late results that there was no room for, from `seq` on. */
static int gather_again(struct reader *reader, u64 seq, struct error *error)
{
	SCOPED(chain_free) struct chain ahead = chain_copy(&reader->before_block);
	struct late_results *late = &reader->survey.late;
	struct events_block block;
	int got;

	late_restart(late, seq);
	while ((got = next_block(reader, &ahead, &block, error)) > 0) {
		/* No result waits long enough to be found further on. */
		if (late->horizon && block.summary.first_seq > late->horizon + late->longest_wait)
			return 0;
		if (survey_late_results(&reader->survey, &block, error))
			return chain_blame(&ahead, error);
	}
	return got;
}

static int finish_event(struct reader *reader, struct error *error)
{
	struct late_results *late = &reader->survey.late;
	struct event *event = &reader->decoder.event;
	int err = late_covers(late, event->seq) ? 0 : gather_again(reader, event->seq, error);

	if (!err)
		late_apply(late, event);
	return err;
}

static int next_event(struct reader *reader, struct error *error)
{
	int err;

	while (!reader->decoder.left) {
		int got = load_block(reader, error);

		if (got <= 0)
			return got;
	}
	if (decoder_next(&reader->decoder, error))
		return chain_blame(&reader->chain, error);
	err = finish_event(reader, error);
	return err ? err : 1;
}

int reader_next(struct reader *reader, const struct event **event, struct error *error)
{
	int got;

	if (reader->broken)
		return fail(error, EBADMSG, "%s", reader->survey.status.problem);
	got = next_event(reader, error);
	if (got > 0)
		*event = &reader->decoder.event;
	if (got == -EBADMSG) {
		survey_condemn(&reader->survey, error);
		reader->broken = true;
	}
	return got;
}

int reader_refresh(struct reader *reader, struct error *error)
{
	int err;

	if (reader->survey.status.integrity != INTEGRITY_UNFINISHED)
		return 0;
	err = survey_update(&reader->survey, error);
	if (err)
		return err;
	adopt_header(reader);
	return reader->decoder.event.seq ? finish_event(reader, error) : 0;
}

bool result_may_come(const struct reader *reader, const struct event *event)
{
	return event->result == RESULT_UNKNOWN &&
	       reader->survey.status.integrity == INTEGRITY_UNFINISHED &&
	       clock_now(CLOCK_REALTIME) - event->time < RESULT_WAIT;
}

int reader_attachment(struct reader *reader, const char *name, struct buffer *out,
		      struct error *error)
{
	const struct attachment *attachment = attachments_find(&reader->survey.attachments, name);

	if (!attachment)
		return fail(error, ENOENT, "the run has no %s", name);
	return attachment_read(attachment, reader->survey.chain.dir, out, error);
}
