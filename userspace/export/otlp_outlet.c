// SPDX-License-Identifier: Apache-2.0
#include "export/otlp_outlet.h"

#include <errno.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/memory.h"

#define FIRST_WAIT (250 * MILLISECOND)
#define LONGEST_WAIT (30 * SECOND)
#define RETRY_AFTER_SECONDS_MAX 3600

static void add_gzip(struct buffer *out, struct text bytes)
{
	enum {
		GZIP_WINDOW = 15 + 16,
		MEMORY_LEVEL = 8
	};
	z_stream stream = { .next_in = (Bytef *)bytes.data, .avail_in = (uInt)bytes.size };

	if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY))
		out_of_memory();
	stream.avail_out = (uInt)deflateBound(&stream, bytes.size);
	stream.next_out = (Bytef *)buffer_reserve(out, stream.avail_out);
	deflate(&stream, Z_FINISH);
	out->size += stream.total_out;
	deflateEnd(&stream);
}

static char *describe_failure(const struct reply *reply)
{
	static const char advice[] =
		"; lower OTEL_BLRP_MAX_EXPORT_BATCH_SIZE and OTEL_BSP_MAX_EXPORT_BATCH_SIZE";

	if (!reply->status)
		return copy_string(reply->message);
	return format_string("HTTP %ld%s%s%s", reply->status, *reply->message ? ": " : "",
			     reply->message, reply->status == 413 ? advice : "");
}

static bool blames_records(const struct reply *reply)
{
	return reply->status == 400 || reply->status == 413;
}

static bool may_retry(const struct reply *reply)
{
	if (!reply->status)
		return reply->passing;
	return reply->status == 429 || (reply->status >= 502 && reply->status <= 504);
}

/* From half of `ceiling` up to it, so that a fleet does not come back all at once. */
static u64 wait_before_retry(const struct reply *reply, u64 ceiling)
{
	u64 asked = reply->retry_after < RETRY_AFTER_SECONDS_MAX ? reply->retry_after
								 : RETRY_AFTER_SECONDS_MAX;

	if (asked)
		return asked * SECOND;
	return ceiling / 2 + arc4random_uniform((u32)(ceiling / 2 / MILLISECOND)) * MILLISECOND;
}

static void tell(const struct outlet *outlet, char *text)
{
	outlet->notice(text);
	free(text);
}

static int deliver(struct outlet *outlet, enum otlp_signal signal, struct text body,
		   struct reply *reply, struct error *error)
{
	u64 start = clock_now(CLOCK_MONOTONIC), ceiling = FIRST_WAIT;
	const char *name = otlp_signal_name(signal);

	for (int tries = 0;; tries++) {
		AUTO_FREE char *problem = NULL;
		int err = courier_post(outlet->courier, signal, body, reply, error);
		u64 wait;

		if (!err && reply_succeeded(reply) && tries)
			outlet->notice("the receiver is back");
		if (err || reply_succeeded(reply))
			return err;
		problem = describe_failure(reply);
		wait = wait_before_retry(reply, ceiling);
		if (!may_retry(reply) ||
		    clock_now(CLOCK_MONOTONIC) - start + wait > outlet->patience)
			return fail(error, blames_records(reply) ? EPROTO : ECOMM,
				    "cannot send %s: %s", name, problem);
		if (!tries)
			tell(outlet,
			     format_string("cannot send %s, and will retry: %s", name, problem));
		nanosleep(&(struct timespec){ (time_t)(wait / SECOND), (long)(wait % SECOND) },
			  NULL);
		ceiling = 2 * ceiling < LONGEST_WAIT ? 2 * ceiling : LONGEST_WAIT;
	}
}

int outlet_send(struct outlet *outlet, enum otlp_signal signal, struct text request, u64 count,
		struct error *error)
{
	SCOPED(buffer_free) struct buffer packed = { 0 };
	struct reply reply;
	int err;

	if (outlet->file) {
		fwrite(request.data, 1, request.size, outlet->file);
		fputc('\n', outlet->file);
		return fflush(outlet->file) ? fail_system(error, errno, "cannot write the output")
					    : 0;
	}
	if (outlet->settings->to[signal].gzip)
		add_gzip(&packed, request);
	err = deliver(outlet, signal, packed.size ? buffer_text(&packed) : request, &reply, error);
	if (err)
		return err;
	reply.rejected = reply.rejected < count ? reply.rejected : count;
	outlet->sent[signal] += count - reply.rejected;
	outlet->rejected += reply.rejected;
	if (reply.rejected)
		tell(outlet,
		     format_string("the receiver rejected %llu of %llu %s: %s", reply.rejected,
				   count, signal == OTLP_LOGS ? "log records" : "spans",
				   reply.message));
	else if (*reply.message)
		tell(outlet, format_string("the receiver warns: %s", reply.message));
	return 0;
}
