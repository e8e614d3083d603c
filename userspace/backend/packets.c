// SPDX-License-Identifier: Apache-2.0
#include "backend/packets.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "backend/links.h"
#include "backend/pins.h"
#include "base/clock.h"
#include "network.h"
#include "policy/endpoint.h"
#include "policy/match.h"

#define GIVEN_NAMES "given_names"

/* The kernel takes the last of these as the sign that all are there. */
static const struct {
	const char *program;
	enum bpf_attach_type type;
} hooks[] = {
	{ "packet_socket_made", BPF_CGROUP_INET_SOCK_CREATE },
	{ "packet_socket_gone", BPF_CGROUP_INET_SOCK_RELEASE },
	{ "packet_connection", BPF_CGROUP_SOCK_OPS },
	{ "packet_in", BPF_CGROUP_INET_INGRESS },
	{ "packet_out", BPF_CGROUP_INET_EGRESS },
};

int packets_attach(const struct backend *backend, int cgroup, const char *purpose,
		   struct error *error)
{
	int err = 0;

	for (size_t i = 0; i < COUNT_OF(hooks) && !err; i++)
		err = attach_pinned(backend, hooks[i].program, cgroup, (int)hooks[i].type, purpose,
				    error);
	return err;
}

static struct known_name entry_for(const struct backend *backend, const struct ip_address *address)
{
	struct known_name entry = { .key.run = backend_run(backend)->last_handle,
				    .expires = ~0ULL };

	memcpy(entry.key.address, address->bytes, sizeof(entry.key.address));
	return entry;
}

/* Many names are only aliases of these, and a client that wrote the address meant none of them. */
static bool is_localhost(const struct ip_address *address)
{
	for (int ipv6 = 0; ipv6 < 2; ipv6++) {
		struct endpoint local = endpoint_of_localhost((struct endpoint){ 0 }, ipv6);

		if (!memcmp(local.address, address->bytes, sizeof(local.address)))
			return true;
	}
	return false;
}

/* -EEXIST if the address has all the names that it can have. */
static int give_name(const struct backend *backend, int map, const struct named_address *named)
{
	struct known_name entry = entry_for(backend, &named->address), old;

	entry.name.size = (u8)strlen(named->name);
	memcpy(entry.name.text, named->name, entry.name.size);
	if (named->inferred) {
		entry.inferred = true;
		entry.expires = expiry_of(clock_now(CLOCK_BOOTTIME), named->ttl);
	}
	for (; entry.key.slot < GIVEN_PER_ADDRESS; entry.key.slot++) {
		if (bpf_map_lookup_elem(map, &entry.key, &old))
			return bpf_map_update_elem(map, &entry.key, &entry, BPF_NOEXIST);
		if (host_equal(&old.name, &entry.name))
			return old.expires < entry.expires
				       ? bpf_map_update_elem(map, &entry.key, &entry, BPF_ANY)
				       : 0;
	}
	return -EEXIST;
}

static int give_ruled_names(const struct backend *backend, int map, const struct resolver *resolver,
			    const struct table *table, struct error *error)
{
	size_t given = 0;

	array_for_each(named, &resolver->names) {
		int err;

		if (!rank_allows(match_question(table, text_of(named->name)).ranks[ACCESS_CONNECT]))
			continue;
		err = ++given > GIVEN_PER_RUN ? -EEXIST : give_name(backend, map, named);
		if (err == -EEXIST && named->inferred)
			continue;
		if (err == -EEXIST)
			return fail(error, E2BIG,
				    "%s: /etc/hosts has too many allowed names; the limit is %d, "
				    "and %d for one address",
				    named->name, GIVEN_PER_RUN, GIVEN_PER_ADDRESS);
		if (err)
			return fail_system(error, err, "cannot put %s in the kernel", named->name);
	}
	return 0;
}

/* These only name connections in the record, so any of them may be left out. */
static void give_other_names(const struct backend *backend, int map,
			     const struct resolver *resolver, const struct table *table)
{
	size_t given = 0;

	array_for_each(named, &resolver->names) {
		u32 rank = match_question(table, text_of(named->name)).ranks[ACCESS_CONNECT];

		if (!rank_allows(rank) && !is_localhost(&named->address) && given++ < GIVEN_PER_RUN)
			give_name(backend, map, named);
	}
}

int packets_give_names(const struct backend *backend, const struct resolver *resolver,
		       const struct table *table, struct error *error)
{
	AUTO_FD int map = open_pinned(backend_pins(backend), GIVEN_NAMES);
	int err = map < 0 ? map : 0;

	for (size_t i = 0; i < resolver->servers.count && !err; i++) {
		struct known_name entry = entry_for(backend, &resolver->servers.items[i]);

		entry.key.slot = SLOT_RESOLVER;
		err = bpf_map_update_elem(map, &entry.key, &entry, BPF_ANY);
	}
	if (err)
		return fail_system(error, err, "cannot put the resolver's address in the kernel");
	err = give_ruled_names(backend, map, resolver, table, error);
	if (!err)
		give_other_names(backend, map, resolver, table);
	return err;
}

void packets_forget_names(const struct backend *backend)
{
	AUTO_FD int map = open_pinned(backend_pins(backend), GIVEN_NAMES);
	ARRAY(struct address_key) own = { 0 };
	struct address_key key, *last = NULL;

	/* A listing starts again if its last key is deleted, so that comes afterwards. */
	for (; map >= 0 && !bpf_map_get_next_key(map, last, &key); last = &key)
		if (key.run == backend_run(backend)->last_handle)
			array_push(&own, key);
	array_for_each(found, &own)
		bpf_map_delete_elem(map, found);
	array_free(&own);
}
