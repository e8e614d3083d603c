// SPDX-License-Identifier: Apache-2.0
/* Sorting lists of strings. */
#pragma once

#include "policy/policy.h"

/* By their bytes, so a folder comes before what is in it. */
void strings_sort(string_list *strings);
