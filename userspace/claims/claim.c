// SPDX-License-Identifier: Apache-2.0
#include "claims/claim.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/memory.h"

#define STATEMENT_BYTES_MAX 500
#define REASON_BYTES_MAX 1000
#define EVENTS_CITED 20
#define NAMES_TOLD 3

const char *claim_result_name(enum result result)
{
	static const char *const names[] = { "confirmed", "unknown", "contradicted" };

	return names[result];
}

struct claim claim_start(const char *kind, size_t line, struct text statement)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	struct claim claim = { .result = UNKNOWN };

	claim.json = json_pack("{sn sn sn s[] ss sI}", "claim", "result", "reason", "events",
			       "kind", kind, "line", (json_int_t)line);
	buffer_add_text(&text, statement);
	shorten(&text, STATEMENT_BYTES_MAX);
	json_set_text(claim.json, "claim", buffer_text(&text));
	return claim;
}

__attribute__((format(printf, 3, 0))) static void decide(struct claim *claim, enum result result,
							 const char *format, va_list args)
{
	AUTO_FREE char *reason = NULL;

	if (vasprintf(&reason, format, args) < 0)
		out_of_memory();
	claim->result = result;
	buffer_clear(&claim->reason);
	buffer_add_string(&claim->reason, reason);
}

void claim_decide(struct claim *claim, enum result result, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	decide(claim, result, format, args);
	va_end(args);
}

void claim_absent(struct claim *claim, const char *hole, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	decide(claim, hole ? UNKNOWN : CONTRADICTED, format, args);
	va_end(args);
	if (hole)
		buffer_printf(&claim->reason, ", as far as the record goes: %s", hole);
}

void claim_cite(struct claim *claim, u64 seq)
{
	json_t *events = json_object_get(claim->json, "events");

	if (seq && seq <= LLONG_MAX && json_array_size(events) < EVENTS_CITED)
		json_array_append_new(events, json_integer((json_int_t)seq));
}

json_t *claim_finish(struct claim *claim)
{
	shorten(&claim->reason, REASON_BYTES_MAX);
	json_object_set_new(claim->json, "result", json_string(claim_result_name(claim->result)));
	json_set_text(claim->json, "reason", buffer_text(&claim->reason));
	buffer_free(&claim->reason);
	return MOVE(claim->json);
}

void name_list_add(struct name_list *list, const char *name)
{
	if (!list->count++ || list->kept.size + strlen(name) < list->room)
		buffer_add(&list->kept, name, strlen(name) + 1);
}

void name_list_free(struct name_list *list)
{
	buffer_free(&list->kept);
}

void name_list_set(const struct name_list *list, json_t *object, const char *key)
{
	AUTO_FREE char *count_key = format_string("%s_count", key);

	json_set_list(object, key, buffer_text(&list->kept));
	json_object_set_new(object, count_key, json_integer((json_int_t)list->count));
}

void add_name_list(struct buffer *out, const struct name_list *list)
{
	struct text rest = buffer_text(&list->kept), name;
	size_t told = 0;

	for (; told < NAMES_TOLD && text_next_item(&rest, &name); told++)
		buffer_printf(out, "%s%s", told ? ", " : "", name.data);
	if (told < list->count)
		buffer_printf(out, " and %zu more", list->count - told);
}
