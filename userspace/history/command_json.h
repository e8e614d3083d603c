// SPDX-License-Identifier: Apache-2.0
/*
 * The receipt's entries for commands. They are written straight as text, since a Jansson object
 * for each would cost more than all the rest of recording it.
 */
#pragma once

#include <jansson.h>

#include "history/commands.h"

/* The bytes that a command takes of a list's room. */
size_t execution_bytes(const struct execution *command);

/* Appends `effects.commands` as a JSON array, with `start` before each entry and `end` after all.
 */
void add_commands_json(struct buffer *out, const struct commands *commands, struct text start,
		       struct text end);

/* How many commands that array has no room for. */
u64 commands_omitted(const struct commands *commands);

/* The same array, and one entry without its `caller`, as new values. */
json_t *commands_to_json(const struct commands *commands);
json_t *execution_to_json(const struct execution *command);
