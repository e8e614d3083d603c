// SPDX-License-Identifier: Apache-2.0
/* The maps of include/run_view.h, for one run. */
#pragma once

#include "backend/backend.h"
#include "run_view.h"

struct kernel_view {
	const volatile struct run *run;
	volatile struct view *view;
	const volatile u64 *exits;
	struct view *views;
};

/* Tells the programs that the run has a command. `masks` is a device as stat() gives it, or 0. */
int kernel_view_open(const struct backend *backend, dev_t masks, struct kernel_view *out,
		     struct error *error);
void kernel_view_close(struct kernel_view *view);
