// SPDX-License-Identifier: Apache-2.0
#include "export/otlp_reply.h"

#include <stdio.h>

#include "export/wire.h"
#include "history/notes.h"

static void set_message(struct reply *reply, struct text message)
{
	if (message.size)
		snprintf(reply->message, sizeof(reply->message), "%.*s", (int)message.size,
			 message.data);
}

static void read_json(struct reply *reply, const json_t *body)
{
	const json_t *partial = json_object_get(body, "partialSuccess");
	const json_t *count = json_object_get(partial, "rejectedLogRecords");

	if (!reply_succeeded(reply)) {
		set_message(reply, json_text(json_object_get(body, "message")));
		return;
	}
	if (!count)
		count = json_object_get(partial, "rejectedSpans");
	reply->rejected = json_is_string(count) ? strtoull(json_string_value(count), NULL, 10)
						: (u64)json_integer_value(count);
	set_message(reply, json_text(json_object_get(partial, "errorMessage")));
}

/* A success has {1: {1: rejected, 2: message}}, and a failure {2: message}. */
static void read_protobuf(struct reply *reply, struct text body)
{
	struct text message = { 0 };

	if (reply_succeeded(reply)) {
		if (!wire_find(body, 1, &body, NULL))
			return;
		wire_find(body, 1, NULL, &reply->rejected);
	}
	wire_find(body, 2, &message, NULL);
	set_message(reply, message);
}

/* Some frameworks give any answer this type, so the body must look the part too. */
static bool is_web_page(const char *content_type, const struct buffer *body)
{
	return content_type && strcasestr(content_type, "text/html") && body->size &&
	       body->data[strspn(body->data, "\xef\xbb\xbf \t\r\n")] == '<';
}

void reply_read(struct reply *reply, const char *content_type, const struct buffer *body)
{
	AUTO(json_decref) json_t *json = json_loadb(body->data, body->size, JSON_ALLOW_NUL, NULL);

	/* A sign-in page or a dashboard says 200 to anything, and keeps nothing. */
	if (reply_succeeded(reply) && is_web_page(content_type, body))
		*reply = (struct reply){
			.message = "the answer is a web page, so this is no OTLP receiver"
		};
	else if (json)
		read_json(reply, json);
	else
		read_protobuf(reply, buffer_text(body));
}
