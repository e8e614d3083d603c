// SPDX-License-Identifier: Apache-2.0
/* As much of the shell's syntax as it takes to compare commands. Lists have a NUL after each item.
 */
#pragma once

#include "base/text.h"

/* Appends the words of a command. False if it is more than words: a pipe, a variable, a glob. */
bool shell_split(struct text command, struct buffer *list);

/* Writes a list as it could be typed. */
void shell_join(struct buffer *out, struct text list);

bool is_shell(struct text path);

/* Whether `path` is a shell and `argv` gives it a script with -c. */
bool shell_script(struct text path, struct text argv, struct text *script);

enum wrapping {
	WRAPPING_NONE,
	WRAPPING_OPENED,
	WRAPPING_UNREADABLE,
};

/* Takes the command out of the script in which Claude Code runs it. */
enum wrapping shell_unwrap(struct text script, struct buffer *command);

/* Appends the programs that a script must have started if it exits 0, as far as that is plain. */
void shell_needed_programs(struct text script, struct buffer *list);
