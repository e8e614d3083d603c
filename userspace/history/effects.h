// SPDX-License-Identifier: Apache-2.0
/* The parts of the receipt that come from events. */
#pragma once

#include "history/history.h"

/* Sets the receipt's `effects`, `findings` and `omitted`. Leaves `effects.commands` empty. */
void add_effects(json_t *receipt, const struct history *history);

/* An entry as in `effects.denied`, without its results. */
json_t *denial_to_json(const struct tally *tally, const struct places *places);
