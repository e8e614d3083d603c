// SPDX-License-Identifier: Apache-2.0
/* What the daemon's files share. */
#pragma once

#include "backend/adopt.h"
#include "daemon/closer.h"
#include "daemon/daemon.h"
#include "daemon/standing.h"
#include "host/config.h"
#include "host/metrics.h"

struct worker {
	pid_t pid;
	uid_t uid;
};

struct daemon {
	notice_function *notice;
	char *config_path;
	struct host_config config;
	struct live_file live;
	char *programs; /* the digest of those in the kernel, which an earlier version may have
			   loaded */

	struct backend *home; /* has the ring and the selectors' table, and covers nothing */
	struct selector_maps maps;
	struct pump *pump;
	ARRAY(struct standing *) standings;
	struct session *sessions[RUNS_MAX]; /* by slot */
	struct closer *closer;
	u64 retry_at; /* after a failure to open or close a run, CLOCK_BOOTTIME */

	int waits;
	int listener;
	ARRAY(struct worker) workers;
	struct host_metrics metrics;
};

/* In an epoll event's data, in place of a slot's number. */
#define NO_SLOT RUNS_MAX

struct daemon *daemon_new(notice_function *notice);
void daemon_free(struct daemon *daemon);
DEFINE_AUTO(struct daemon, daemon_free)

/* Takes over what an earlier daemon left in the kernel, or makes a place there. */
int home_take(struct daemon *daemon, u32 ring_bytes, struct error *error);

/* Runs that the kernel starts are named by this clock. */
void home_set_clock(const struct daemon *daemon);

/* Lifts every rule, closes their runs, and leaves nothing in the kernel. */
int home_give_up(struct daemon *daemon, struct error *error);

void daemon_wake_on(const struct daemon *daemon, int fd, u32 slot);

#define RULES_IN_PART 1

/*
 * Puts `config` in force, and takes it over. If it fails, the old one stays. Returns RULES_IN_PART
 * if something from before stays in force beside it: notices say what, and `error` sums it up.
 */
int rules_apply(struct daemon *daemon, struct host_config *config, struct asker asker,
		struct error *error);

/* Matches nothing more, and lets go of every process. */
void rules_lift(struct daemon *daemon);

/* Takes up the runs that an earlier daemon left. */
void runs_rejoin(struct daemon *daemon);

/* Starts the log of a session that has only its slot. On failure, nothing of it is left. */
int first_log_open(const struct daemon *daemon, const struct standing *standing,
		   struct session *session, struct error *error);

/* Takes over a session that has a log, and answers for it from now on. */
void runs_take(struct daemon *daemon, u32 slot, struct session *session);

/* Gives a log to each run that the kernel has started. */
void runs_discover(struct daemon *daemon);
void runs_on_stranger(void *daemon, u32 handle);

/* Keeps slots ready for the kernel, for as long as a rule could need one. */
void runs_offer_spares(struct daemon *daemon);

/* Closes those that are over. */
void runs_tend(struct daemon *daemon);

/* Ends a rule's runs, and frees it. No selector may lead to it any more. */
void runs_drop_standing(struct daemon *daemon, struct standing *standing);

/* Frees the spares, and whatever else shares the ring. */
void runs_free_slots(const struct daemon *daemon);

/* What is in that slot if it is the rule's own run, in use, or a copy of it. It may have no log. */
volatile struct run *run_of_rule(const struct daemon *daemon, const struct standing *standing,
				 u32 slot);

/* Starts a process to collect for each ordinary user who asks, and forgets those that have ended.
 */
void workers_tend(struct daemon *daemon);
