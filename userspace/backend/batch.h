// SPDX-License-Identifier: Apache-2.0
/*
 * Loads an object's programs on all processors at once. Verifying them is most of a first run's
 * start, and libbpf would do one after the other.
 *
 * libbpf 1.1 cannot relocate a program without loading it. So, through its handlers for sections,
 * each is taken when it is ready to load, and libbpf is left a stand-in of two instructions.
 */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "backend/kernel_types.h"
#include "base/text.h"

struct program {
	const char *name;
	const char *section;
	enum bpf_prog_type type;
	struct bpf_insn *code;
	size_t size;
	struct bpf_prog_load_opts options;
	int fd; /* or a negative errno */
};

#define SECTION_KINDS 7

struct batch {
	ARRAY(struct program) programs;
	int handlers[SECTION_KINDS];
};

/* Takes the programs of the object that is opened and loaded next. That must outlive the batch. */
int batch_begin(struct batch *batch);

/* Loads what was taken. If the kernel refuses a program, appends its reasons to `log`. */
int batch_load(struct batch *batch, const struct kernel_types *types, struct buffer *log);

void batch_free(struct batch *batch);
