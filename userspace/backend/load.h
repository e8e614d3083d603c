// SPDX-License-Identifier: Apache-2.0
/* Loads the built-in programs into the kernel. */
#pragma once

#include "backend/kind.h"
#include "base/error.h"

enum stage {
	STAGE_RUNS, /* all that a command needs which sworn starts itself */
	/* What covers other processes. Every fork and exec on the host pays for it. */
	STAGE_ADOPTION,
};

/* The last pin of STAGE_ADOPTION, and so the sign that the stage is whole. */
#define ADOPTION_PROGRAM "adopt"

/* Attaches a stage's programs and pins them in `folder`, with the maps that both stages share. */
int load_programs(enum backend_kind kind, enum stage stage, const char *folder,
		  struct error *error);
