// SPDX-License-Identifier: Apache-2.0
/* What the importers of each format share. A NULL node is a key that is missing. */
#pragma once

#include "author/import.h"
#include "author/range.h"
#include "policy/field.h"

#define IMPORT_RULES_MAX 20000 /* in one list of the draft */
#define IMPORT_PATHS_MAX 1024  /* in a list whose paths are compared with each other */

int import_openshell(struct import *import, const struct node *root);
int import_openshell_network(struct import *import, const struct node *node);
int import_srt(struct import *import, const struct node *root);
int import_srt_network(struct import *import, const struct node *node);
int import_mxc(struct import *import, const struct node *root);
int import_mxc_network(struct import *import, const struct node *node, const struct node *runtime);

/* As field_map(), but an unknown key, which srt would drop, is a widening and no error. */
int import_srt_map(struct import *import, const struct node *map, const char *name,
		   const char *const *known, const struct node **values);

/* Names something that is lost or changed, and gives no more access than the original. */
void import_note(struct import *import, const struct node *node, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Names something that is lost, and without which the policy allows more. */
void import_widen(struct import *import, const struct node *node, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Appends a list's items, which must be text that is not empty, and at most `most`. */
int import_texts(struct import *import, const struct node *node, const char *name, size_t most,
		 node_list *out);

int import_number(struct import *import, const struct node *node, const char *name, u64 least,
		  u64 most, u64 *out);

/* Whether the key is there, with anything but false or an empty list or map. */
bool import_is_set(const struct node *node);

/* Checks that a path is a Linux one, absolute and without "..". Gives its glob, to be freed. */
int import_absolute_path(struct import *import, const struct node *node, char **glob);

/* These sandboxes let a program be run wherever it can be read. */
void import_readable(struct import *import, const char *glob);
void import_writable(struct import *import, const char *glob);

/* Appends an address or a CIDR range, for TCP on any port. */
int import_range(struct import *import, const struct node *node, range_list *out);

bool is_address(const char *text);

/* Appends the space-separated addresses or ranges, which must be valid. */
void import_ranges(range_list *ranges, const char *words);

/* Takes out the space-separated CIDR ranges. */
void import_subtract(range_list *ranges, const char *holes);

/* Takes out loopback, which in these sandboxes is not the host's. */
void import_without_loopback(range_list *ranges);

/* Adds each range with this protocol and these ports; PROTOCOL_NONE stands for both. */
int import_endpoints(struct import *import, const struct node *at, enum draft_list list,
		     const range_list *ranges, struct endpoint service);

int import_check_size(struct import *import, const struct node *at, enum draft_list list);

/* Checks that `host`, with any wildcard taken off, is a host name. */
int import_host_name(struct import *import, const struct node *at, const char *host);

/* What bubblewrap puts in a new /dev. */
void import_devices(struct import *import);
