// SPDX-License-Identifier: Apache-2.0
/* A task file, as docs/claims.md describes it: what must be true of a run for its work to count. */
#pragma once

#include "claims/path_set.h"
#include "evidence/event.h"
#include "policy/endpoint.h"

#define TASK_FILE "task.yaml" /* its copy in a run folder */
#define EXPECTATIONS_MAX 100
#define ANY_EXIT (-1)

enum expectation_kind {
	EXPECT_RAN,
	EXPECT_CHANGED,
	EXPECT_ONLY_CHANGED,
	EXPECT_INSPECTED,
	EXPECT_CONNECTED,
	EXPECT_CHECK,
	EXPECT_END
};

enum path_role {
	PATHS_MAIN, /* of changed, only_changed and inspected; a socket, for connected */
	PATHS_AFTER,
	PATHS_EXCLUDE,
	PATHS_RELIED_ON,
	PATHS_FOLDER,
	PATHS_END
};

struct expectation {
	enum expectation_kind kind;
	size_t line;
	struct buffer words; /* a command, each word with its NUL; or a destination as written */
	struct path_set paths[PATHS_END];

	int exit_code;
	bool exact;
	bool built;

	struct endpoint endpoint;
	char *host; /* a pattern, which stands for the endpoint's address */

	bool fresh;
	bool answers_in_json;
	u64 timeout;
};

struct task {
	char *id;    /* may be NULL */
	char *owner; /* likewise */
	char *sha256;
	ARRAY(struct expectation) expectations;
};

/* Both append the file's bytes to `source`. `fd` is what document_open() gave. */
int task_read(const char *file, struct buffer *source, struct error *error);
int task_read_opened(int fd, const char *file, struct buffer *source, struct error *error);

/* Errors read "file:line:column: cause". `out` starts as zeros, and must be freed either way. */
int task_parse(const char *file, struct text source, const struct policy_context *context,
	       struct task *out, struct error *error);
void task_free(struct task *task);
