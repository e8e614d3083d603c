// SPDX-License-Identifier: Apache-2.0
/* Arithmetic on the address ranges of endpoints. Protocols and ports are carried along. */
#pragma once

#include "base/array.h"
#include "policy/endpoint.h"

typedef ARRAY(struct endpoint) range_list;

void ranges_free(range_list *ranges);

/* Replaces each range by the fewest that cover what is left of it without `hole`. */
void ranges_subtract(range_list *ranges, const struct endpoint *hole);
