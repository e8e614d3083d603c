// SPDX-License-Identifier: Apache-2.0
#include "evidence/rule_line.h"

#include "evidence/format.h"

struct rule_line rule_line_of(struct text rule)
{
	const char *colon = rule.size ? memrchr(rule.data, ':', rule.size) : NULL;
	const struct rule_line none = { 0 };
	size_t start;
	u64 line = 0;

	/* A longer name is cut, line and all. */
	if (!colon || rule.size > NAME_BYTES_MAX)
		return none;
	start = (size_t)(colon - rule.data);
	for (size_t at = start + 1; at < rule.size; at++) {
		if (rule.data[at] < (line ? '0' : '1') || rule.data[at] > '9')
			return none;
		line = 10 * line + (u64)(rule.data[at] - '0');
		if (line > LAST_RULE_LINE)
			return none;
	}
	return line ? (struct rule_line){ (u32)line, (u32)(rule.size - start) } : none;
}
