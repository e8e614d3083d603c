// SPDX-License-Identifier: Apache-2.0
/* An event as the JSON object of `sworn log --json`. */
#pragma once

#include "evidence/event.h"

/* Appends one object, without a newline. It is valid JSON whatever bytes the event holds. */
void add_event_json(struct buffer *out, const struct event *event);

/* The rest is for other views of an event, so that they agree with the JSON. */

/* Takes one flag out of `flags` and returns its name, or NULL when no known one is left. */
const char *next_flag_name(u32 *flags);

/* Whether `address` and `port` mean anything. All zeros is an address too, to bind to. */
bool event_has_address(const struct event *event);

/* Whether all its text is UTF-8, so that a format with no room for other bytes loses nothing. */
bool event_is_utf8(const struct event *event);

/* Writes a list of NUL-terminated items, which is not empty, as a JSON array of strings. */
void add_json_list(struct buffer *out, struct text list);

/* The same for an answer's addresses, of which there is at least one. */
void add_json_addresses(struct buffer *out, struct text addresses);

/* Writes any bytes exactly, as a JSON string of base64. */
void add_json_base64(struct buffer *out, struct text bytes);

/* As add_time(), and much faster for times within one second. */
void add_event_time(struct buffer *out, u64 time);

/* Writes a number, with leading zeros up to `width` digits. */
void add_decimal(struct buffer *out, u64 value, size_t width);
