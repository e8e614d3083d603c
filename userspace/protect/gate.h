// SPDX-License-Identifier: Apache-2.0
/*
 * Holds up an open until the warden has looked at the file. That is how an editor's `git status`
 * never meets a setting that the run has just written, and how git never reads a mask that it would
 * record. A thread of its own lets all other opens pass, so a busy warden delays none of them.
 */
#pragma once

#include <limits.h>

#include "protect/state.h"

#define WARDEN_NAME "sworn-warden"

struct gate {
	const struct protection *protection;
	int group;	/* of fanotify; -1 if this kernel has no permission events */
	int channel[2]; /* the warden's end is the first */
	dev_t masks;
};

struct gate_question {
	int fd;	    /* of the file, which stands for the open */
	ino_t mask; /* that git is opening; or 0, and somebody outside is opening `path` */
	char path[PATH_MAX];
};

void gate_start(struct gate *gate, const struct protection *protection);

/* Puts the gate on the files of a folder. */
void gate_add(const struct gate *gate, const char *path);

/* False if no question is waiting. */
bool gate_next(const struct gate *gate, struct gate_question *question);
void gate_answer(const struct gate *gate, const struct gate_question *question, bool allow);
