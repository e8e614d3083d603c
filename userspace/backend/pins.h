// SPDX-License-Identifier: Apache-2.0
/* Where the programs are pinned, and the lock that orders their coming and going. */
#pragma once

#include "backend/backend.h"

/* Returns a descriptor that holds the host's lock until it is closed. */
int pins_lock(struct error *error);

/* Gives the folder that holds a folder for each set of programs. Mounts a BPF filesystem if need
 * be. */
int pins_root(const char **path, struct error *error);

/* Where that folder is, if it exists. Mounts and makes nothing. */
const char *pins_current_root(void);

/* Unpins all that is in a set's folder, which detaches its programs. */
int pins_remove(const char *folder);

/* Takes away what pins_root() made, if no set is left in it. */
void pins_tidy(void);

int pin_object(int fd, const char *folder, const char *name);
int open_pinned(const char *folder, const char *name);
bool is_pinned(const char *folder, const char *name);
