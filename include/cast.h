// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The programs call bpf_rdonly_cast() as a helper of this number, which no kernel has, and the
 * loader turns that into a call of the kernel's function where there is one. As an extern, it would
 * make libbpf read all of the kernel's types once more.
 */
#pragma once

#define CAST_STAND_IN 0x5357
#define CAST_FUNCTION "bpf_rdonly_cast"
