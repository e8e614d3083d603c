// SPDX-License-Identifier: Apache-2.0
/* What loading needs of the running kernel's type information, gathered in one pass over it. */
#pragma once

#include <bpf/btf.h>

#include "base/array.h"
#include "base/error.h"
#include "types.h"

struct kernel_types {
	struct btf *all;
	ARRAY(u32) hooks;
};

int kernel_types_open(struct kernel_types *out, struct error *error);
void kernel_types_close(struct kernel_types *types);

/* The type that a program in this section, such as "lsm/file_open", attaches to; or 0. */
u32 kernel_hook(const struct kernel_types *types, const char *section);

/*
 * Writes the kernel's namesakes of the types in `own` to a file. libbpf goes through every type
 * that it is given once for each of ours, so it relocates against this much sooner than against
 * the whole. Offsets, sizes and values are the kernel's; the types' numbers are not.
 */
int kernel_types_excerpt(const struct kernel_types *types, const struct btf *own, int file);
