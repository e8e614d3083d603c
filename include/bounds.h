// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Every limit that the kernel programs and userspace must agree on. */
#pragma once

#define PATH_BYTES_MAX 4095	    /* PATH_MAX without its terminator */
#define ARGV_BYTES_MAX (256 * 1024) /* longer argument lists are recorded as cut */

#define RUNS_MAX 1024		  /* live at once on a host */
#define RUNS_PER_TASK 4		  /* that can cover one task */
#define USERS_RUNS_PER_TASK 1	  /* of those, that ordinary users have asked for */
#define TASKS_MAX 32768		  /* watched threads on a host */
#define OPEN_FILES_MAX 16384	  /* that watched tasks hold open for writing */
#define SERVERS_MAX 4096	  /* listening sockets remembered as a run's own */
#define SHARING_SOCKETS_MAX 16384 /* on which runs have set an option that shares a port */

#define LEARNED_NAMES_MAX 16384 /* pairs of a name and an address, from all runs' DNS answers */
#define NAMES_PER_ADDRESS 8
#define QUESTIONS_MAX 8192    /* that wait for an answer */
#define GIVEN_NAMES_MAX 32768 /* the same pairs from userspace, as out of /etc/hosts */
#define GIVEN_PER_RUN 1024
#define GIVEN_PER_ADDRESS 64
#define ANCESTORS_MAX 32 /* among which a rule with `programs` looks for its program */

/* A compiled policy goes into the smallest of these sizes, in 32-bit cells, that holds it. */
#define TABLE_CELLS_SMALL (1U << 16)
#define TABLE_CELLS_MEDIUM (1U << 18)
#define TABLE_CELLS_LARGE (1U << 21)
