// SPDX-License-Identifier: Apache-2.0
/* What the collector remembers between records: calls under way, programs, and open files. */
#pragma once

#include "base/array.h"
#include "base/hash.h"
#include "record/decode.h"
#include "record/handover.h"

struct thread_state {
	u32 id;
	bool recent;
	u64 call; /* that `awaiting` is for */
	ARRAY(u64) awaiting;
	struct parts parts;
	UT_hash_handle hh;
};

struct process_state;
struct open_state;

/* All zeros is an empty one. */
struct tracker {
	struct thread_state *threads, *last_thread;
	struct thread_state *spare_thread; /* the last one dropped, whose buffers the next takes */
	struct process_state *processes, *last_process;
	struct open_state *open_files;
};

void tracker_free(struct tracker *tracker);

/* The state of the thread that makes a call; new if there is none. */
struct thread_state *tracker_thread(struct tracker *tracker, u64 call);

/* Forgets the thread, unless it waits for something. */
void tracker_thread_ended(struct tracker *tracker, struct thread_state *thread);

/* Forgets threads that have been idle since the last sweep, and wait for nothing. */
void tracker_sweep(struct tracker *tracker);

/* For an event that is read back from the log, whose count of execs is not known. */
#define ANY_IMAGE 0xffffffffU

/* The program that a process is running. Empty if an exec or a fork was lost. */
struct text tracker_program(struct tracker *tracker, u32 id, u32 image);

/* Follows an event that may be a fork, an exec or an exit. */
void tracker_follow(struct tracker *tracker, const struct event *event, u32 image);
void tracker_forget_programs(struct tracker *tracker);

/* Keeps a write's path and program for its close. */
void tracker_opened(struct tracker *tracker, u64 call, const struct event *write, u64 seq);

/* Forgets the open, after giving `close` its path and program in `space` if it is known. */
bool tracker_closed(struct tracker *tracker, u64 call, struct event *close, struct buffer *space);

/* Appends the results, closes and records that it waits for. Their text is borrowed. */
void tracker_list_ends(const struct tracker *tracker, loose_ends *ends);
