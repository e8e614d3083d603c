// SPDX-License-Identifier: Apache-2.0
/* Why something was denied, and the smallest change of policy that would allow it. */
#pragma once

#include "evidence/event.h"
#include "history/paths.h"

/* Both write one line that is safe for a terminal. */
void add_denial_reason(struct buffer *out, const struct event *denial);

/* Returns false if no change would allow it, and then writes why not. */
bool add_denial_fix(struct buffer *out, const struct event *denial, const struct places *places);

/* Writes a network event's destination as a policy would have it. Escapes nothing. */
void add_endpoint(struct buffer *out, const struct event *event, const struct places *places);

/* Writes a path as a rule. No name turns into a glob or a variable that allows more than itself. */
void add_literal_path(struct buffer *out, struct text path, const struct places *places);

/* Writes a value for a YAML list or map, in quotes if it needs them. Safe for a terminal. */
void add_yaml_string(struct buffer *out, struct text value);

/* Whether a rule's origin is a line of a preset. */
bool is_preset_rule(struct text rule);
