// SPDX-License-Identifier: Apache-2.0
/* What came of one OTLP request. */
#pragma once

#include "base/text.h"
#include "types.h"

/* The limit that OTLP recommends for an answer's body. */
#define ANSWER_MIB_MAX 4

struct reply {
	long status;	   /* of HTTP, or 0 if no answer came that could be used */
	bool passing;	   /* without one: whether trying again may help */
	u64 retry_after;   /* in seconds, or 0 */
	u64 rejected;	   /* records that the receiver took and will not keep */
	char message[512]; /* the start of the receiver's; without an answer, what went wrong */
};

static inline bool reply_succeeded(const struct reply *reply)
{
	return reply->status >= 200 && reply->status < 300;
}

/* Fills in a reply that has its status from the answer's body. `content_type` may be NULL. */
void reply_read(struct reply *reply, const char *content_type, const struct buffer *body);
