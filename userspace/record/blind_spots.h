// SPDX-License-Identifier: Apache-2.0
/* What the tracepoint backend cannot see or cannot refuse on this kernel, in words. */
#pragma once

#include "base/text.h"
#include "policy/policy.h"

/* How far a run's confinement goes. */
struct reach {
	bool adopted;
	bool root;	     /* the command runs as root */
	bool files;	     /* Landlock is on it */
	bool filtered;	     /* and so is seccomp */
	bool network;	     /* programs are on its cgroup */
	string_list exposed; /* sworn's own files that lie within what Landlock grants */
};

/* The short form: what is recorded and not refused. NULL if there is little of that. */
const char *ungoverned_in(const struct reach *reach);

/* Appends to the receipt's list. */
void add_blind_spots(json_t *spots, const struct reach *reach);
