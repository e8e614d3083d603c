// SPDX-License-Identifier: Apache-2.0
/* Carries out attempts in a child process, which is sworn's own program again. */
#pragma once

#include "base/text.h"
#include "host/user.h"

/* `sworn selftest RUNNER_OPTION NAME...`, which is not for people. */
#define RUNNER_OPTION "--attempt"

/*
 * The child's side. Tries each technique in the fixture of its name, in the current folder, and
 * writes a byte for each to standard output: its status, as steps.h has it. Returns an exit code.
 */
int runner_main(char *const *names);

/*
 * Runs `command` in `folder`, as `user` unless that is NULL, with no terminal and its own state
 * folder. Appends its output to `statuses`. Fails, with what it said, unless it exits with 0.
 */
int runner_launch(char *const *command, const char *folder, const struct user *user,
		  struct buffer *statuses, struct error *error);
