// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hosts.h"

#include "packets.h"

/* From answers. To forget one can only deny, and the client's next lookup brings it back. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, LEARNED_NAMES_MAX);
	__type(key, struct address_key);
	__type(value, struct known_name);
} learned_names SEC(".maps");

/* From userspace: resolvers, /etc/hosts, and what an adopted process may have looked up before. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, GIVEN_NAMES_MAX);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, struct address_key);
	__type(value, struct known_name);
} given_names SEC(".maps");

static long reverse_byte(u32 index, struct scratch **context)
{
	const struct host_name *name = &(*context)->naming.subject;
	u64 from = name->size - 1 - index;

	BOUND(from, HOST_BYTES_MAX);
	*text_at(*context, 1 + index) = name->text[from];
	return 0;
}

/* Writes the subject up to the name's NUL, and returns its length. */
u32 put_host(struct scratch *scratch);

GLOBAL u32 put_host(struct scratch *scratch)
{
	struct scratch *context = scratch;

	if (!scratch)
		return 0;
	scratch->text[0] = SUBJECT_HOST;
	bpf_loop(scratch->naming.subject.size, reverse_byte, &context, 0);
	*text_at(scratch, 1 + scratch->naming.subject.size) = '\0';
	return scratch->naming.subject.size + 2;
}

GLOBAL u32 rank_question(struct scratch *scratch, struct run *run)
{
	u32 size = put_host(scratch);

	if (!scratch || !run)
		return 0;
	*text_at(scratch, size++) = SUBJECT_QUESTION;
	feed(scratch, 0, size, true);
	return with_grants(scratch, run, rank_of(scratch, ACCESS_CONNECT), 0, size, ACCESS_CONNECT);
}

/* A state that is new gets a place, for the programs to be tried from. */
u32 rank_permitted(struct permits *permits, u32 state);

GLOBAL u32 rank_permitted(struct permits *permits, u32 state)
{
	if (!permits || state == STATE_DONE)
		return 0;
	for (int i = 1; i < PERMITS_MAX; i++) {
		if (!permits->states[i])
			permits->states[i] = state;
		if (permits->states[i] == state)
			return permits->ranks[i];
	}
	return 0;
}

GLOBAL u32 rank_host(struct scratch *scratch, struct run *run, u32 protocol, u32 port)
{
	u32 size = put_host(scratch);
	u32 rank, permitted;

	if (!scratch || !run)
		return 0;
	port_subject(text_at(scratch, size), protocol, port);
	size += PORT_SUBJECT_BYTES;
	feed(scratch, 0, size, true);
	permitted = rank_permitted(&scratch->naming.permits, scratch->match.state);
	rank = rank_at_address(scratch);
	if (rank | permitted)
		return rank > permitted ? rank : permitted;
	rank = with_grants(scratch, run, 0, 0, size, ACCESS_CONNECT);
	return rank && scratch->naming.private ? WANTING(REASON_PRIVATE_ADDRESS) : rank;
}

GLOBAL int allows_any_host(struct scratch *scratch, struct run *run)
{
	if (!scratch || !run)
		return false;
	scratch->text[0] = SUBJECT_ANY_HOST;
	feed(scratch, 0, 1, true);
	return allows(
		with_grants(scratch, run, rank_of(scratch, ACCESS_CONNECT), 0, 1, ACCESS_CONNECT));
}

INLINE struct address_key key_of(const struct scratch *scratch, u32 run, u32 slot)
{
	struct address_key key = { .run = run, .slot = slot };

	__builtin_memcpy(key.address, scratch->endpoint.address, sizeof(key.address));
	return key;
}

INLINE const struct known_name *find_given(const struct scratch *scratch, const struct run *run,
					   u32 slot)
{
	struct address_key key = key_of(scratch, handle_of(run), slot);
	const struct known_name *own = bpf_map_lookup_elem(&given_names, &key);

	/* A run that the kernel started has what its rule was given. */
	key.run = run->standing;
	return own || !key.run ? own : bpf_map_lookup_elem(&given_names, &key);
}

GLOBAL int is_resolver(struct scratch *scratch, struct run *run)
{
	return scratch && run && find_given(scratch, run, SLOT_RESOLVER);
}

/*
 * An entry is too large for the stack, and Linux 6.1 takes no value from a scratch slot. So it goes
 * in blank, and counts once it has its key.
 */
int put_entry(struct scratch *scratch, u32 run, u32 slot, u64 expires, u32 how);

GLOBAL int put_entry(struct scratch *scratch, u32 run, u32 slot, u64 expires, u32 how)
{
	static const struct known_name blank;
	struct address_key key;
	struct known_name *entry;

	if (!scratch)
		return false;
	key = key_of(scratch, run, slot);
	entry = bpf_map_update_elem(&learned_names, &key, &blank, how)
			? NULL
			: bpf_map_lookup_elem(&learned_names, &key);
	if (!entry)
		return false;
	entry->learned = scratch->naming.now;
	entry->expires = expires;
	entry->name = scratch->naming.subject;
	entry->key = key;
	return true;
}

/* Whether the name is now in that slot. If not, it may be the oldest so far. */
int try_name_slot(struct scratch *scratch, u32 run, u32 slot, u64 expires);

GLOBAL int try_name_slot(struct scratch *scratch, u32 run, u32 slot, u64 expires)
{
	struct address_key key;
	struct known_name *old;
	struct naming *naming;

	if (!scratch)
		return false;
	naming = &scratch->naming;
	key = key_of(scratch, run, slot);
	old = bpf_map_lookup_elem(&learned_names, &key);
	/* Answers for two names can come at once, and each needs a slot of its own. */
	if (!old)
		return put_entry(scratch, run, slot, expires, BPF_NOEXIST);
	if (host_equal(&old->name, &naming->subject)) {
		old->learned = naming->now;
		if (old->expires < expires)
			old->expires = expires;
		return true;
	}
	if (old->learned < naming->learned) {
		naming->learned = old->learned;
		naming->oldest_slot = slot;
	}
	return false;
}

GLOBAL int learn_address(struct scratch *scratch, struct run *run, u32 ttl)
{
	u64 expires;

	if (!scratch || !run || is_unspecified(scratch->endpoint.address))
		return 0;
	scratch->naming.now = bpf_ktime_get_boot_ns();
	scratch->naming.learned = ~0ULL;
	scratch->naming.oldest_slot = 0;
	expires = expiry_of(scratch->naming.now, ttl);
	for (u32 slot = 0; slot < NAMES_PER_ADDRESS; slot++)
		if (try_name_slot(scratch, handle_of(run), slot, expires))
			return 0;
	return put_entry(scratch, handle_of(run), scratch->naming.oldest_slot, expires, BPF_ANY);
}

/* The best name is one that is allowed; then one that a rule is about; then the newest. */
INLINE void weigh_name(struct scratch *scratch, struct run *run, u64 learned, u64 expires,
		       u32 inferred)
{
	struct naming *naming = &scratch->naming;
	u32 rank, merit;

	rank = rank_host(scratch, run, scratch->record.protocol, scratch->record.port);
	if (expires < naming->now)
		rank = allows(rank) ? WANTING(REASON_ANSWER_EXPIRED) : rank;
	else if (scratch->record.protocol == PROTOCOL_UDP)
		naming->resolvable |= allows(rank_question(scratch, run));
	merit = 1 + !!rank + allows(rank);
	if (merit < naming->merit || (merit == naming->merit && learned <= naming->learned))
		return;
	naming->host = naming->subject;
	naming->merit = merit;
	naming->learned = learned;
	naming->rank = rank;
	naming->inferred = inferred;
}

struct choosing {
	struct scratch *scratch;
	struct run *run;
};

static long weigh_slot(u32 index, struct choosing *choosing)
{
	struct scratch *scratch = choosing->scratch;
	struct address_key key = key_of(scratch, handle_of(choosing->run), index);
	const struct known_name *known =
		index < NAMES_PER_ADDRESS
			? bpf_map_lookup_elem(&learned_names, &key)
			: find_given(scratch, choosing->run, index - NAMES_PER_ADDRESS);
	const u64 *wanted = (const u64 *)scratch->endpoint.address;
	const volatile u64 *found;

	if (!known)
		return index >= NAMES_PER_ADDRESS;
	scratch->naming.subject = known->name;
	/* A map hands an entry's memory to another key at once, even while it is being read. */
	__asm__ volatile("" ::: "memory");
	found = (const u64 *)known->key.address;
	if (found[0] == wanted[0] && found[1] == wanted[1])
		weigh_name(scratch, choosing->run, known->learned, known->expires, known->inferred);
	return 0;
}

GLOBAL int choose_name(struct scratch *scratch, struct run *run)
{
	struct choosing choosing;
	struct naming *naming;

	if (!scratch || !run)
		return 0;
	naming = &scratch->naming;
	choosing = (struct choosing){ scratch, run };
	naming->now = bpf_ktime_get_boot_ns();
	naming->host.size = 0;
	naming->merit = naming->rank = naming->inferred = naming->resolvable = 0;
	bpf_loop(NAMES_PER_ADDRESS + GIVEN_PER_ADDRESS, weigh_slot, &choosing, 0);
	return 0;
}
