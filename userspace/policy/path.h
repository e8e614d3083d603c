// SPDX-License-Identifier: Apache-2.0
/* From a path as a policy writes it to absolute globs: variables, braces, `~`, `.` and `..`. */
#pragma once

#include "policy/repository.h"
#include "policy/rule.h"

/* Where relative paths, `~` and each variable start. */
struct path_bases {
	struct policy_context context;
	struct repository repository;
};

/*
 * Appends the patterns that `written` stands for: none if it uses a variable that has no value
 * here. Does not look at the disk. The error does not say where the path is from.
 */
int path_expand(const char *written, bool recursive, const struct path_bases *places,
		pattern_list *out, struct error *error);

/* The same for a path that stands alone: not recursive, with / as its workspace and no home. */
int path_expand_alone(const char *written, pattern_list *out, struct error *error);

/* The same for an abstract socket's "@name", in which only braces are expanded. */
int path_expand_abstract(const char *written, pattern_list *out, struct error *error);
