// SPDX-License-Identifier: Apache-2.0
#include "export/otlp_feed.h"

#include "base/clock.h"
#include "export/export.h"
#include "export/otlp_records.h"
#include "export/position.h"
#include "history/notes.h"
#include "history/receipt.h"

/* Receivers commonly refuse a request of more than 4 MiB. */
#define BATCH_BYTES (1 << 20)

struct batch {
	struct wire records;
	u64 count;
};

struct feed {
	struct feed_options options;
	struct otlp_run run;
	struct lineage *lineage;
	json_t *facts;
	const struct event *waiting; /* read, and not yet taken */
	u64 taken;
	struct batch batches[OTLP_SIGNALS];
};

struct feed *feed_new(const struct feed_options *options)
{
	struct feed *feed = allocate(1, sizeof(*feed));

	feed->options = *options;
	feed->run.settings = options->outlet->settings;
	feed->run.status = reader_status(options->reader);
	for (int signal = 0; signal < OTLP_SIGNALS; signal++)
		feed->batches[signal].records.json = feed->run.settings->to[signal].json;
	return feed;
}

void feed_free(struct feed *feed)
{
	if (!feed)
		return;
	lineage_free(feed->lineage);
	json_decref(feed->facts);
	for (int signal = 0; signal < OTLP_SIGNALS; signal++)
		wire_free(&feed->batches[signal].records);
	free(feed);
}

u64 feed_last_time(const struct feed *feed)
{
	return feed->lineage ? feed->lineage->history->last_time : 0;
}

/* Not before the first event: a run that has only just started has no header or notes yet. */
static void begin(struct feed *feed)
{
	if (feed->lineage)
		return;
	feed->run.lineage = feed->lineage = lineage_new(reader_notes(feed->options.reader));
	feed->facts = merge_notes(reader_notes(feed->options.reader));
	run_identity(feed->run.status, feed->run.identity);
}

static int send_batches(struct feed *feed, struct error *error)
{
	for (int signal = 0; signal < OTLP_SIGNALS; signal++) {
		struct batch *batch = &feed->batches[signal];
		SCOPED(wire_free) struct wire request = { .json = batch->records.json };
		int err;

		if (!batch->count)
			continue;
		add_request(&request, &feed->run, feed->facts, signal,
			    buffer_text(&batch->records.out));
		err = outlet_send(feed->options.outlet, signal, buffer_text(&request.out),
				  batch->count, error);
		if (err)
			return err;
		buffer_clear(&batch->records.out);
		batch->count = 0;
	}
	return 0;
}

static int flush(struct feed *feed, u64 position, struct error *error)
{
	int err = send_batches(feed, error);

	if (err || feed->options.position < 0 || position <= feed->options.sent)
		return err;
	feed->options.sent = position;
	return position_save(feed->options.position, position, error);
}

/* Makes room for one record, and gives the batch to add it to, or NULL if it is not wanted. */
static int next_record(struct feed *feed, enum otlp_signal signal, struct wire **out,
		       struct error *error)
{
	const struct destination *to = &feed->run.settings->to[signal];
	struct batch *batch = &feed->batches[signal];
	bool full = batch->count >= to->batch || batch->records.out.size >= BATCH_BYTES;
	int err = full ? flush(feed, feed->taken, error) : 0;

	*out = !err && to->wanted ? &batch->records : NULL;
	batch->count += *out != NULL;
	return err;
}

static int take_process(struct feed *feed, u32 number, struct error *error)
{
	struct wire *batch;
	int err = next_record(feed, OTLP_TRACES, &batch, error);

	if (batch)
		add_process_span(batch, &feed->run, number);
	return err;
}

static int take_event(struct feed *feed, const struct event *event, struct error *error)
{
	struct wire *batch = NULL;
	int err = 0;
	u32 number;

	begin(feed);
	number = lineage_add(feed->lineage, event);
	if (event->seq <= feed->options.sent)
		return 0;
	if (event_is_wanted(event, feed->options.ops))
		err = next_record(feed, OTLP_LOGS, &batch, error);
	if (batch)
		add_event_record(batch, &feed->run, event, number);
	for (; !err && proc_at(feed->lineage, number)->end_seq == event->seq;
	     number = proc_at(feed->lineage, number)->above)
		err = take_process(feed, number, error);
	feed->taken = event->seq;
	return err;
}

/* The processes whose end was not seen, and the run's own span and verdicts. */
static int take_end(struct feed *feed, struct error *error)
{
	AUTO(json_decref) json_t *receipt = NULL;
	struct wire *batch = NULL;
	int err = 0;

	begin(feed);
	receipt = receipt_brief(feed->lineage->history, feed->options.reader);
	for (u32 number = 1; !err && number < feed->lineage->procs.count; number++)
		if (!proc_at(feed->lineage, number)->ended)
			err = take_process(feed, number, error);
	err = err ?: next_record(feed, OTLP_TRACES, &batch, error);
	if (!err && batch)
		add_run_span(batch, &feed->run, receipt);
	err = err ?: next_record(feed, OTLP_LOGS, &batch, error);
	if (!err && batch)
		add_verdict_record(batch, &feed->run, receipt);
	return err;
}

static int take_events(struct feed *feed, struct error *error)
{
	bool again = feed->options.following || feed->options.position >= 0;
	int err = 0;

	while (!err) {
		int got = feed->waiting ? 1
					: reader_next(feed->options.reader, &feed->waiting, error);

		if (got <= 0)
			return got;
		if (again && result_may_come(feed->options.reader, feed->waiting))
			return 0;
		err = take_event(feed, MOVE(feed->waiting), error);
	}
	return err;
}

int feed_pump(struct feed *feed, struct error *error)
{
	bool closed = feed->run.status->integrity == INTEGRITY_CLOSED;
	int err = take_events(feed, error);

	/* An unfinished run gets its end only if nobody will come back for the real one. */
	if (!err && (closed || (!feed->options.following && feed->options.position < 0)))
		err = take_end(feed, error);
	err = err ?: flush(feed, closed ? POSITION_DONE : feed->taken, error);
	return err ? err : closed;
}
