// SPDX-License-Identifier: Apache-2.0
/* A run's life: set up, collect, tear down, close. A session can be taken over by another process.
 */
#pragma once

#include <sys/types.h>

#include "backend/kind.h"
#include "history/history.h"

struct session;

/* An ordinary user's sworn, for which this process collects. */
struct client {
	int channel;
	pid_t pid;
	uid_t uid;
	int output; /* the run folder that it has opened, if the request has one */
	const char *home;
	char *const *environment;
};

struct run_request {
	char *const *command; /* NULL to adopt what one of the next three names */
	pid_t pid;
	const char *cgroup;
	const char *unit;
	const struct client *client; /* or NULL */
	const char *policy;	     /* NULL, when adopting, to observe without rules */
	const char *output;	     /* NULL for the state folder; the next three may be NULL too */
	const char *workspace;
	const char *user;
	const char *ready_file;
	const char *task;
	const struct session *checked; /* for a task's check: the run whose policy it takes over */
	u32 ring_bytes;
	enum backend_kind backend;
	bool observe;
	bool best_effort;
	bool capture;
};

/* For what the user should know before the end. */
typedef void notice_function(const char *text);

/* Puts the policy in force, proves it, and starts or adopts. On failure, nothing is left. */
int session_start(const struct run_request *request, notice_function *notice, struct session **out,
		  struct error *error);

/*
 * Takes over a run whose collector is gone. If `stop`, has a collector that is alive end the run
 * first. Returns 1, and no session, if there is nothing left to do.
 */
int session_resume(const char *run, bool stop, notice_function *notice, struct session **out,
		   struct error *error);

/* Collects until the processes have ended, a budget runs out or the run is stopped. */
void session_collect(struct session *session);

struct run_outcome {
	int exit_code; /* as a shell gives it; -1 if it is not known */
	bool over_budget;
	char *folder;
	json_t *receipt; /* brief: see receipt_complete() */
	struct history *history;
};

void run_outcome_free(struct run_outcome *outcome);

/*
 * Ends what the run started, lifts the policy and closes the log. If that fails, the run is left
 * for `sworn recover`, and `out` has only the exit code.
 */
int session_finish(struct session *session, struct run_outcome *out, struct error *error);

void session_free(struct session *session);
DEFINE_AUTO(struct session, session_free)
