// SPDX-License-Identifier: Apache-2.0
#include "policy/sort.h"

#include <stdlib.h>
#include <string.h>

static int compare_strings(const void *first, const void *second)
{
	return strcmp(*(char *const *)first, *(char *const *)second);
}

void strings_sort(string_list *strings)
{
	if (strings->count)
		qsort(strings->items, strings->count, sizeof(char *), compare_strings);
}
