// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * What goes through the ring buffer. Paths are built from right to left, so each entry is its text
 * followed by a struct, whose last byte says which one it is. This is not the log's format, and may
 * change with the programs.
 */
#pragma once

#include "types.h"
#include "vocabulary.h"

enum entry_kind {
	ENTRY_RECORD = 1, /* struct record: one event */
	ENTRY_RESULT,	  /* struct sequel: how a call ended */
	ENTRY_PART, /* struct sequel: text for the call's next record that has RECORD_HAS_PARTS */
};

enum part {
	PART_BASE,    /* the folder that a relative `path` starts at */
	PART_TO_BASE, /* the same for `to` */
	PART_CWD,
	PART_PROGRAM, /* the file that an exec named, before any interpreter took over */
	PART_TYPED,
	PART_ARGV0, /* which the kernel drops when it runs a script */
	PART_ARGV,  /* in as many pieces as it takes */
	PART_END
};

/* Above enum event_flag, in the same field. These do not reach the log. */
enum record_flag {
	RECORD_EVENT_FLAGS = 0xffff,
	RECORD_AWAITS_RESULT = 1 << 16,
	RECORD_HAS_PARTS = 1 << 17,
	RECORD_PROBE = 1 << 18,	 /* from a start-up probe; not counted as attempted */
	RECORD_SCRIPT = 1 << 19, /* exec: `path` is the interpreter, and PART_ARGV is what it got */
	RECORD_TRACKED = 1 << 20,   /* write: a close with the same `call` will follow */
	RECORD_INODE = 1 << 21,	    /* `path` is a filesystem type and `number` an inode of it */
	RECORD_TYPED = 1 << 22,	    /* names are as typed; a relative one starts at its PART_BASE */
	RECORD_ABSTRACT = 1 << 23,  /* `path` is an abstract socket's name, without its @ */
	RECORD_DENIED_BY = 1 << 24, /* exec: this run allowed it and another refused */
	RECORD_CREATED = 1 << 25,   /* the call itself gave the file this name */
	RECORD_EXISTING = 1 << 30,  /* adopt: the process was found running */
	RECORD_HAS_TRAFFIC = 1 << 27, /* it is from a packet; see network.h */
};

struct identity {
	u32 pid;
	u32 process;
	u32 parent;
	u32 image; /* counts execs, so that the collector can tell when it missed one */
	u32 uid;
};

/* Follows `to` and `path`, each with a NUL if it is there. An IP address is a `path` of 16 bytes.
 */
struct record {
	u64 time; /* CLOCK_BOOTTIME */
	u64 call; /* the thread in the high half, and its count of calls */
	u32 run;
	u32 lost; /* how many events the run had lost by now */
	struct identity who;
	u32 rule;
	u32 flags;
	union {
		u32 number;    /* exit: wait status; guard: what was asked for */
		u32 denied_by; /* with RECORD_DENIED_BY */
	};
	union {
		u32 target;    /* a pid */
		u32 host_size; /* on an IP socket */
		u32 argv_size; /* how much PART_ARGV was sent */
	};
	s16 result;
	u16 path_size;
	u16 port;
	u8 protocol;
	u8 op;
	u8 action;
	u8 verdict;
	u8 generation; /* of the table that `rule` is from */
	u8 kind;
};

struct sequel {
	u64 call;
	u32 run;
	u32 denied_by; /* a run's handle */
	s32 result;
	u16 unused;
	u8 part;
	u8 kind;
};

_Static_assert(sizeof(struct record) == 72, "a record has no padding");
_Static_assert(sizeof(struct sequel) == 24, "a sequel has no padding");
