// SPDX-License-Identifier: Apache-2.0
#include <criterion/criterion.h>

#include "base/scope.h"
#include "history/wording.h"

Test(history_wording, a_program_cannot_pass_for_another)
{
	static const struct {
		const char *path, *called, *shown;
	} cases[] = {
		{ "/usr/bin/dash", "/bin/sh", "/bin/sh" },
		{ "/ws/agent", "./agent", "./agent" },
		{ "/ws/miner", "ls", "miner" },
		{ "/ws/ls", "/usr/bin/ls", "/ws/ls" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct text argv = { cases[i].called, strlen(cases[i].called) + 1 };

		cr_expect(text_equal(honest_name(text_of(cases[i].path), argv),
				     text_of(cases[i].shown)),
			  "%s", cases[i].path);
	}
}
