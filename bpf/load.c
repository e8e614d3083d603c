// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "load.h"

#include "cast.h"

static void *(*const cast)(const void *object, u32 type) = (void *)CAST_STAND_IN;

/* Set by userspace: the kernel's number for struct pt_regs, which a relocation would not give. */
const volatile u32 words_type = 0;

INLINE bool has_cast(void)
{
	return bpf_core_enum_value_exists(enum special_kfunc_type, KF_bpf_rdonly_cast);
}

/* An address that has a type can be read with plain loads. Any that starts with words will do. */
INLINE const volatile u64 *as_words(u64 address)
{
	return cast((void *)address, words_type);
}

GLOBAL int load_head(struct head *out, u64 address)
{
	const volatile u64 *words;

	if (!out)
		return 0;
	if (!has_cast())
		return (int)bpf_probe_read_kernel(out, sizeof(*out), (void *)address);
	words = as_words(address);
#pragma unroll
	for (int i = 0; i < HEAD_BYTES / 8; i++)
		out->words[i] = words[i];
	return 0;
}

GLOBAL u64 load_word(u64 address)
{
	u64 word;

	if (has_cast())
		return *as_words(address);
	bpf_probe_read_kernel(&word, sizeof(word), (void *)address);
	return word;
}
