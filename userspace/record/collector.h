// SPDX-License-Identifier: Apache-2.0
/* Turns a run's entries into events in its log, and accounts for those that never came. */
#pragma once

#include "backend/backend.h"
#include "claims/bulletin.h"
#include "evidence/reader.h"
#include "evidence/redact.h"
#include "evidence/writer.h"
#include "record/live.h"

struct collector;

/* Added to by every collector of a pump. */
struct collected {
	u64 events[VERDICT_END];
	u64 lost;
	u64 last_time; /* CLOCK_BOOTTIME */
};

/* All borrowed. */
struct collector_options {
	struct backend *backend;
	struct writer *writer;
	struct redactor *redactor;
	struct bulletin *bulletin;    /* may be NULL */
	const struct live_file *live; /* NULL if no collector can take over */
	struct collected *tally;
	/* May add to the event of a process that has come to be covered. */
	void (*on_adopt)(void *owner, struct event *event, bool existing);
	void *owner;
	u64 boot_time; /* added to the kernel's times, so that a step of the clock is not seen */
};

struct collector *collector_new(const struct collector_options *options);
void collector_free(struct collector *collector);
DEFINE_AUTO(struct collector, collector_free)

/*
 * Takes up where an earlier collector left off: reads its log and its handover, and skips to its
 * last `position`.
 */
int collector_replay(struct collector *collector, struct reader *reader, u64 position,
		     struct error *error);

/* The origins, from FIRST_RULE on, of the rules in a generation of the run's table. Borrowed. */
void collector_set_rules(struct collector *collector, u32 generation, const string_list *origins);

u32 collector_handle(const struct collector *collector);

/* Takes an entry of this run's, which ends at `position` in the ring. */
void collector_take(struct collector *collector, struct text entry, u64 position);

/* Whether it must be sealed before it takes more. */
bool collector_full(const struct collector *collector);
int collector_seal(struct collector *collector, u64 position, struct error *error);

/* For losses that no later event tells of: mark them, take all that is ready, then write them. */
void collector_mark_losses(struct collector *collector);
void collector_write_losses(struct collector *collector);

/* When no more entries can come: writes a gap for what the counts say is missing. */
void collector_balance(struct collector *collector);

/* The status of the run's first process as a shell gives it, or -1 if its exit has not been seen.
 */
int collector_exit_code(const struct collector *collector);

/* Whether a signal ended that process. */
bool collector_saw_kill(const struct collector *collector);

/* The time of the last event. */
u64 collector_last_time(const struct collector *collector);
