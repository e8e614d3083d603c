// SPDX-License-Identifier: Apache-2.0
/*
 * A run's place in the kernel. One pinned set of programs serves every run on the host: the first
 * run loads it and the last one removes it. A run has a slot there, with its table and its ring
 * buffer, and all of that outlives the process that made it.
 */
#pragma once

#include <sys/types.h>

#include "backend/kind.h"
#include "backend/ring.h"
#include "policy/policy.h"
#include "run.h"

/* Root's alone: the lock, what is known of live runs, and a BPF filesystem if the host has none. */
#define RUNTIME_DIR "/run/sworn"

struct backend;

struct backend_request {
	const char *run_id;
	const struct table
		*table; /* NULL, like `settings`, for a spare that the kernel will fill in */
	const struct policy_settings *settings;
	u32 ring_bytes;		/* a power of two, and at least a page */
	enum backend_kind kind; /* not BACKEND_AUTO */
	const struct backend
		*home; /* whose ring and programs to share, or NULL. It must outlive this */
	const struct backend *beside; /* the same, to share only its programs */
};

/* Gives the run a slot, which covers nothing until a process enrols. */
int backend_start(const struct backend_request *request, struct backend **out, struct error *error);

/* Finds the slot of a run that another process started. -ENOENT if it has none. */
int backend_resume(const char *run_id, struct backend **out, struct error *error);

/* The slot of that number if it is taken and shares `home`'s ring, else NULL. */
volatile struct run *backend_guest(const struct backend *home, u32 slot);
struct backend *backend_sharing(const struct backend *home, u32 slot);

/* Waits until every decision that had begun is over, and its event in the ring. */
void backend_settle(const struct backend *backend);

/* Stops judging and recording, and keeps the slot so that its counts can still be read. */
void backend_retire(struct backend *backend);

/* Puts the next policy beside the current one. Call backend_settle() between a switch and this. */
int backend_prepare_table(struct backend *backend, const struct table *table, u32 *id);

/* `id` may be from the slot whose copy this run is. Each decision sees one policy or the other. */
void backend_switch_table(struct backend *backend, u32 id);

/* Copies the policy that is in force out of the kernel. */
int backend_read_table(const struct backend *backend, struct table *out);

/* Allows what `table` does, where the policy is silent, for `duration` from now. */
int backend_grant(struct backend *backend, const struct table *table, u64 duration,
		  struct error *error);

/* Lifts the run's policy and frees its slot. Whatever it still covered is then free. */
int backend_end(struct backend *backend, struct error *error);

/* Lets go of the slot, and leaves it in force unless backend_end() was called. */
void backend_free(struct backend *backend);
DEFINE_AUTO(struct backend, backend_free)

/* Safe between clone and exec. A command or a probe must have one thread. */
int backend_enrol(const struct backend *backend, enum role role);

enum backend_kind backend_kind(const struct backend *backend);

/* The folder in which the run's programs are pinned. */
const char *backend_pins(const struct backend *backend);

/* The slot itself, which the kernel keeps changing. */
volatile struct run *backend_run(const struct backend *backend);
struct ring *backend_ring(const struct backend *backend);

/* The id of another live run, or "unknown". */
const char *backend_run_id(const struct backend *backend, u32 handle);

typedef ARRAY(pid_t) pid_list;

/* Appends the processes that the run covers and that have not begun to exit. */
int backend_members(const struct backend *backend, pid_list *out);

/* How often, since they were loaded, the kernel has skipped the programs that record. */
u64 backend_skipped(const struct backend *backend);

/* The SHA-256 of the built-in programs' ELF object, in hexadecimal. */
const char *backend_digest(void);
