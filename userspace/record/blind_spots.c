// SPDX-License-Identifier: Apache-2.0
#include "record/blind_spots.h"

#include "backend/landlock.h"
#include "base/escape.h"

const char *ungoverned_in(const struct reach *reach)
{
	if (!reach->files)
		return reach->network ? "only IP traffic is refused" : "nothing is refused";
	return landlock_abi() < LANDLOCK_ABI_SCOPES
		       ? "signals and abstract sockets are recorded, not refused"
		       : NULL;
}

static void add(json_t *spots, const char *words)
{
	json_array_append_new(spots, json_string(words));
}

static void add_landlock_limits(json_t *spots, const struct reach *reach)
{
	add(spots,
	    "recorded and not refused: a program run through the dynamic loader or from "
	    "memory, other terminals, kernel files and disks that a rule grants, the run's own "
	    "unix sockets, and listen() on a port of the kernel's "
	    "choosing");
	if (landlock_abi() < LANDLOCK_ABI_UNIX)
		add(spots,
		    "recorded and not refused: a connection to a unix socket that is made during "
		    "the run, outside /run, /tmp and the home folder or where a rule grants files");
	add(spots, "Landlock follows the files that existed at the start, so an allowed name that "
		   "is made or replaced outside an allowed folder is refused");
	array_for_each(path, &reach->exposed) {
		SCOPED(buffer_free) struct buffer words = { 0 };

		add_for_terminal(&words, text_of(*path));
		buffer_add_string(&words, " is sworn's own and within what the policy allows, so "
					  "only its permissions protect it");
		add(spots, words.data);
	}
}

void add_blind_spots(json_t *spots, const struct reach *reach)
{
	const char *ungoverned = ungoverned_in(reach);

	if (ungoverned && (reach->filtered || reach->adopted))
		add(spots, ungoverned);
	if (reach->files)
		add_landlock_limits(spots, reach);
	if (reach->root)
		add(spots, "the command runs as root, and the witness is not protected from it");
	if (!reach->filtered) {
		add(spots,
		    "all that is done through io_uring; its use makes the evidence incomplete");
		add(spots, "reaching another process's memory, as with ptrace; a route in a "
			   "message's options");
	}
	add(spots, "a name or a descriptor that another thread changes during the call");
	add(spots, "descriptors received over a socket; changes to another process's limits or "
		   "priority; naming one as a descriptor's owner");
	add(spots, "whether a rename replaced a file that the kernel had not looked at lately");
}
