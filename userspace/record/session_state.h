// SPDX-License-Identifier: Apache-2.0
/* What the files of a session share, and the daemon, which keeps many. */
#pragma once

#include <signal.h>
#include <sys/signalfd.h>

#include "evidence/key.h"
#include "protect/protect.h"
#include "record/capture.h"
#include "record/existing.h"
#include "record/live.h"
#include "record/probe.h"
#include "record/pump.h"
#include "record/ruling.h"
#include "record/session.h"
#include "record/spawn.h"

/* From `sworn stop` to the collector. */
#define STOP_SIGNAL SIGRTMIN

static inline bool is_from_stop(const struct signalfd_siginfo *info)
{
	return (int)info->ssi_signo == STOP_SIGNAL && info->ssi_code == SI_QUEUE && !info->ssi_uid;
}

#define TICK_MILLISECONDS 100
#define HIGHEST_PRIORITY (-20)

struct session {
	struct run_plan plan;
	struct user user;
	notice_function *notice;
	struct live_file live;
	int folder;
	int cgroup;  /* the run's own */
	int root;    /* what the run sees as /, if that is not our own */
	int mounts;  /* and its mount namespace, which must not go before the digests are taken */
	int control; /* listens for `reload`, `grant` and `stop` */
	int client;  /* to the ordinary user's sworn that asked for the run. Borrowed */
	int stopper; /* to one that waits for the run to end */
	struct backend *backend; /* NULL if the host has restarted since */
	struct signing_key *key;
	struct writer *writer;
	u64 position; /* in the ring, for blocks that the collector does not write */
	struct redactor *redactor;
	size_t patterns_used; /* how many of the plan's redactions it has */
	struct collector *collector;
	struct pump *pump; /* the daemon's if the plan has a selector, else its own */
	struct capture *capture;
	struct run_task *task; /* NULL without one, and in a session that was taken over */
	struct bulletin *bulletin;
	struct protection *protection; /* NULL also in a session that was taken over */

	struct existing existing;
	const struct table *table; /* to judge what adopted processes hold open; may be NULL */
	struct table own_table;

	struct child command;
	bool is_parent;
	u64 started;	    /* CLOCK_BOOTTIME */
	u64 emptied;	    /* since when an adopted run has had no process, or 0 */
	u64 skipped_before; /* backend_skipped() at the start */
	int signals;
	int waits;
	bool log_stuck;

	int exit_code;
	const char *ended_by;
	enum budget spent; /* BUDGET_END if none */
	bool cause_noted;  /* the log has the exit code and what ended the run */
	bool clean;
};

struct session *session_new(notice_function *notice);

/* Makes the redactor and the collector, once there are a backend and a writer. */
void session_make_collector(struct session *session);
void session_drop_collector(struct session *session);

/* Takes the table of the policy in force over, to judge what later adopted processes hold open. */
void session_keep_table(struct session *session, struct table *table);

/* Lets the collector and the redactor know of a change to the plan's rules. */
void session_use_rules(struct session *session);

/* Starts a new log, with the effective policy in it. */
int session_open_log(struct session *session, const char *policy_file, struct error *error);

/* Adds facts, which it takes over, to the log. */
void session_note(const struct session *session, json_t *facts);

/* When the host started, by the wall clock as it is set now. */
u64 boot_time_now(void);

/* The time for an event or a note of sworn's own. */
u64 session_now(const struct session *session);

/* Notes `started` in the live file: from here on the run can be recovered. */
int session_mark_started(struct session *session, struct error *error);

/* Blocks the signals that the session handles, and gives the mask from before. */
int session_take_signals(struct session *session, sigset_t *before, struct error *error);

/* Has session_tick() return early when something happens on `fd`. */
void session_wake_on(const struct session *session, int fd);

/* Passes signals on, follows job control, and sets `ended_by` once the command has ended. */
void session_attend(struct session *session);

/* Lets the collector work, for at most `timeout` milliseconds if there is nothing to do. */
void session_tick(struct session *session, int timeout);

/* Sets `ended_by` once an adopted run is over. Kills its processes if a budget has run out. */
void session_check_adopted(struct session *session);

/* Answers one request on the control socket, if there is one. */
void session_serve(struct session *session);

/* Who asked for a change. */
struct asker {
	pid_t pid;
	uid_t uid;
};

/* A policy that is in the kernel, and not yet in force. */
struct next_policy {
	const char *name, *digest, *file; /* as a ruling has them */
	const string_list *origins, *redactions;
	u32 table;
};

/*
 * Logs the change and then makes it; if it cannot be logged, the old policy stays. The caller has
 * made sure that it changes rules alone.
 */
int session_switch_policy(struct session *session, const struct next_policy *next,
			  struct asker asker, struct error *error);

/* The same for a policy that has yet to be put in the kernel. */
int session_reload(struct session *session, const struct ruling *ruling, struct asker asker,
		   struct error *error);

struct grant_request {
	const char *access;
	const char *target;
	u64 duration;
};

int session_grant(struct session *session, const struct grant_request *request, struct asker asker,
		  struct error *error);

/* Returns a pidfd for that process if the run covers it, else -1. */
int session_open_member(const struct session *session, pid_t pid);

/* Sends SIGKILL to each process that the run covers. Returns whether there was none. */
bool session_kill_members(const struct session *session);

/*
 * Kills all that the run started, or lets go of what it adopted. Appends those that it killed to
 * `survivors`, if that is given. False if any is left.
 */
bool session_end_processes(struct session *session, json_t *survivors);

/* Lets adopted processes go. Call backend_settle() before the counts are read. */
void session_detach(struct session *session);

/* Removes the cgroup, the temp folder and the slot, and returns whether they are verified gone. */
bool session_clean_up(struct session *session);

/* Has the run's last changes to protected files taken back. Returns false if any could not be. */
bool session_close_protection(struct session *session);

/* Notes the names that the run missed in its own /tmp, and that the real one has. */
void session_note_unshared(const struct session *session, const struct history *history);

/* The two halves of session_finish(), once the run covers nothing. The second needs no kernel. */
int session_conclude(struct session *session, json_t *survivors, struct error *error);
int session_close(struct session *session, struct run_outcome *out, struct error *error);

/* As session_resume(), for a run of the daemon's. Takes `slot` over, which is NULL if it has none.
 */
int session_rejoin(const char *id, struct backend *slot, struct pump *pump, notice_function *notice,
		   struct session **out, struct error *error);

/* The notes that history/receipt.h describes. The first is that of the policy and its probes. */
json_t *policy_note(const struct ruling *ruling, const struct probe_result *probes,
		    json_t *unenforced);
json_t *start_note(struct session *session, const json_t *policy, struct text command);
json_t *json_time(u64 time);
json_t *json_digest(struct text bytes);
