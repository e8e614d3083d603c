// SPDX-License-Identifier: Apache-2.0
/* The shape of OTLP's messages. export/otlp_records.h says what a run puts into them. */
#pragma once

#include "export/otlp_settings.h"
#include "export/wire.h"

enum severity {
	SEVERITY_INFO = 9,
	SEVERITY_WARN = 13,
	SEVERITY_ERROR = 17,
};

struct span_id {
	u8 bytes[SPAN_ID_BYTES];
};

struct record_heading {
	u64 time;
	enum severity severity;
	const char *name;
	struct text body;
	const u8 *trace_id;
	struct span_id span_id;
};

struct span_heading {
	const u8 *trace_id;
	struct span_id span_id;
	const u8 *parent_id; /* or NULL, as may be the next two */
	const char *trace_state;
	const char *problem;
	struct text name;
	u64 start;
	u64 end;
};

/* The list that is being written, whose field has another number in each kind of message. */
struct attributes {
	struct wire *wire;
	u32 field;
};

/* Each starts a message, and leaves its attributes open. A request's are those of its resource. */
struct attributes open_record(struct wire *batch, const struct record_heading *heading);
struct attributes open_span(struct wire *batch, const struct span_heading *heading);
struct attributes open_request(struct wire *out, enum otlp_signal signal);

/* Ends the list, and the record, span or resource that has it. */
void close_attributes(struct attributes list);

/* After the resource: adds a batch of records or spans, and ends the request. */
void close_request(struct wire *out, enum otlp_signal signal, struct text batch);

/* An empty text, word or list is left out. The items of a list each end with NUL. */
void put_text(struct attributes list, const char *key, struct text text);
void put_word(struct attributes list, const char *key, const char *word);
void put_list(struct attributes list, const char *key, struct text items);
void put_bool(struct attributes list, const char *key, bool value);
void put_integer(struct attributes list, const char *key, u64 value);
