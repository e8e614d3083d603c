// SPDX-License-Identifier: Apache-2.0
/* The numbers and names of fields are those of opentelemetry-proto's logs, trace and common. */
#include "export/otlp_message.h"

#define SPAN_INTERNAL 1
#define STATUS_ERROR 2

static struct attributes open_attributes(struct wire *wire, u32 field)
{
	wire_open_list(wire, "attributes");
	return (struct attributes){ wire, field };
}

static struct wire *open_value(struct attributes list, const char *key)
{
	wire_open(list.wire, list.field, NULL);
	wire_text(list.wire, 1, "key", text_of(key));
	wire_open(list.wire, 2, "value");
	return list.wire;
}

static void close_two(struct wire *wire)
{
	wire_close(wire);
	wire_close(wire);
}

void put_text(struct attributes list, const char *key, struct text text)
{
	if (!text.size)
		return;
	wire_text(open_value(list, key), 1, "stringValue", text);
	close_two(list.wire);
}

void put_word(struct attributes list, const char *key, const char *word)
{
	put_text(list, key, text_of(word));
}

void put_bool(struct attributes list, const char *key, bool value)
{
	wire_bool(open_value(list, key), 2, "boolValue", value);
	close_two(list.wire);
}

void put_integer(struct attributes list, const char *key, u64 value)
{
	wire_integer(open_value(list, key), 3, "intValue", (s64)value);
	close_two(list.wire);
}

void put_list(struct attributes list, const char *key, struct text items)
{
	struct text item;

	if (!items.size)
		return;
	wire_open(open_value(list, key), 5, "arrayValue");
	wire_open_list(list.wire, "values");
	while (text_next_item(&items, &item)) {
		wire_open(list.wire, 1, NULL);
		wire_text(list.wire, 1, "stringValue", item);
		wire_close(list.wire);
	}
	close_two(list.wire);
	close_two(list.wire);
}

void close_attributes(struct attributes list)
{
	close_two(list.wire);
}

static struct text id_text(const u8 *id, size_t size)
{
	return (struct text){ (const char *)id, size };
}

static const char *severity_name(enum severity severity)
{
	if (severity == SEVERITY_INFO)
		return "INFO";
	return severity == SEVERITY_WARN ? "WARN" : "ERROR";
}

struct attributes open_record(struct wire *batch, const struct record_heading *heading)
{
	wire_open(batch, 2, NULL);
	wire_time(batch, 1, "timeUnixNano", heading->time);
	wire_time(batch, 11, "observedTimeUnixNano", heading->time);
	wire_number(batch, 2, "severityNumber", heading->severity);
	wire_text(batch, 3, "severityText", text_of(severity_name(heading->severity)));
	wire_text(batch, 12, "eventName", text_of(heading->name));
	wire_open(batch, 5, "body");
	wire_text(batch, 1, "stringValue", heading->body);
	wire_close(batch);
	wire_id(batch, 9, "traceId", id_text(heading->trace_id, TRACE_ID_BYTES));
	wire_id(batch, 10, "spanId", id_text(heading->span_id.bytes, SPAN_ID_BYTES));
	return open_attributes(batch, 6);
}

struct attributes open_span(struct wire *batch, const struct span_heading *heading)
{
	u64 end = heading->end > heading->start ? heading->end : heading->start;

	wire_open(batch, 2, NULL);
	wire_id(batch, 1, "traceId", id_text(heading->trace_id, TRACE_ID_BYTES));
	wire_id(batch, 2, "spanId", id_text(heading->span_id.bytes, SPAN_ID_BYTES));
	if (heading->trace_state)
		wire_text(batch, 3, "traceState", text_of(heading->trace_state));
	if (heading->parent_id)
		wire_id(batch, 4, "parentSpanId", id_text(heading->parent_id, SPAN_ID_BYTES));
	wire_text(batch, 5, "name", heading->name);
	wire_number(batch, 6, "kind", SPAN_INTERNAL);
	wire_time(batch, 7, "startTimeUnixNano", heading->start);
	wire_time(batch, 8, "endTimeUnixNano", end);
	if (heading->problem) {
		wire_open(batch, 15, "status");
		wire_text(batch, 2, "message", text_of(heading->problem));
		wire_number(batch, 3, "code", STATUS_ERROR);
		wire_close(batch);
	}
	return open_attributes(batch, 9);
}

struct attributes open_request(struct wire *out, enum otlp_signal signal)
{
	/* Protobuf's outermost message has no frame. */
	if (out->json)
		wire_open(out, 0, NULL);
	wire_open_list(out, signal == OTLP_LOGS ? "resourceLogs" : "resourceSpans");
	wire_open(out, 1, NULL);
	wire_open(out, 1, "resource");
	return open_attributes(out, 1);
}

void close_request(struct wire *out, enum otlp_signal signal, struct text batch)
{
	wire_open_list(out, signal == OTLP_LOGS ? "scopeLogs" : "scopeSpans");
	wire_open(out, 2, NULL);
	wire_open(out, 1, "scope");
	wire_text(out, 1, "name", text_of("sworn"));
	wire_text(out, 2, "version", text_of(SWORN_VERSION));
	wire_close(out);
	wire_open_list(out, signal == OTLP_LOGS ? "logRecords" : "spans");
	wire_raw(out, NULL, batch);
	wire_close_all(out);
}
