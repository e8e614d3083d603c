// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Which loopback servers are a run's own. Nothing is trusted to be removed in time: a socket counts
 * only if it is still the same one, still bound there, and shares its port with no other.
 */
#include "net.h"

/* Sockets on one port with different addresses. */
#define SERVERS_PER_PORT 4

struct server_key {
	u32 run;
	u16 port;
	u8 protocol;
	u8 nth;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, SERVERS_MAX);
	__type(key, struct server_key);
	__type(value, struct object);
} servers SEC(".maps");

/*
 * An option that shares a port can be cleared after the bind, and the port stays shared. So a
 * socket on which a run has ever set one is no server of its own. To forget one would allow, hence
 * no LRU.
 */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, SHARING_SOCKETS_MAX);
	__type(key, u64);
	__type(value, u8);
} sharing SEC(".maps");

GLOBAL int remember_sharing(u64 socket)
{
	u8 present = true;

	return !bpf_map_update_elem(&sharing, &socket, &present, BPF_ANY);
}

INLINE void forget_sharing(u64 socket)
{
	/* This can run for every socket on the host, and a look-up takes no lock. */
	if (bpf_map_lookup_elem(&sharing, &socket))
		bpf_map_delete_elem(&sharing, &socket);
}

SEC("lsm/sk_free_security")
int BPF_PROG(on_socket_gone, struct sock *sock)
{
	forget_sharing((u64)sock);
	return 0;
}

SEC("cgroup/sock_release")
int trace_released(struct bpf_sock *sock)
{
	forget_sharing(address_of(sock));
	return 1;
}

INLINE bool is_alive(const struct object *socket)
{
	return socket->inode_number &&
	       identify(socket->address).inode_number == socket->inode_number;
}

INLINE bool has_address(u64 socket, const u8 wanted[16])
{
	struct sock *sock = (struct sock *)socket;
	u64 own[2];

	read_local_address(socket, (u8 *)own);
	if (!is_unspecified((u8 *)own))
		return own[0] == ((const u64 *)wanted)[0] && own[1] == ((const u64 *)wanted)[1];
	if (own[1])
		return wanted[10];
	return !wanted[10] || !BPF_CORE_READ_BITFIELD_PROBED(sock, __sk_common.skc_ipv6only);
}

int serves(const struct object *server, struct scratch *scratch);

GLOBAL int serves(const struct object *server, struct scratch *scratch)
{
	struct sock *sock;
	u64 socket;

	if (!server || !scratch || !is_alive(server))
		return false;
	socket = server->address;
	sock = (struct sock *)socket;
	if (protocol_of(socket) != scratch->record.protocol ||
	    SOCKET(socket, skc_num) != scratch->record.port ||
	    BPF_CORE_READ_BITFIELD_PROBED(sock, __sk_common.skc_reuseport))
		return false;
	if (scratch->record.protocol == PROTOCOL_TCP
		    ? SOCKET(socket, skc_state) != TCP_LISTEN
		    : BPF_CORE_READ_BITFIELD_PROBED(sock, __sk_common.skc_reuse))
		return false;
	if (bpf_core_field_exists(sock->__sk_common.skc_net.net) &&
	    SOCKET(socket, skc_net.net) != SOCKET(scratch->endpoint.socket, skc_net.net))
		return false;
	return !bpf_map_lookup_elem(&sharing, &socket) &&
	       has_address(socket, scratch->endpoint.address);
}

GLOBAL int is_own_server(struct scratch *scratch, struct run *run)
{
	if (!scratch || !run)
		return false;
	for (int nth = 0; nth < SERVERS_PER_PORT; nth++) {
		struct server_key key = { handle_of(run), scratch->record.port,
					  scratch->record.protocol, nth };
		const struct object *server = bpf_map_lookup_elem(&servers, &key);

		if (server && serves(server, scratch))
			return true;
	}
	for (int i = 0; i < RECENT_SOCKETS; i++)
		if (serves(&run->recent_sockets[i], scratch))
			return true;
	return false;
}

GLOBAL int remember_client(struct run *run, u64 socket)
{
	u64 slot;

	if (!run || SOCKET(socket, skc_num))
		return 0;
	slot = __sync_fetch_and_add(&run->next_socket, 1) % RECENT_SOCKETS;
	BOUND(slot, RECENT_SOCKETS - 1);
	run->recent_sockets[slot] = identify(socket);
	return 0;
}

int remember_for(u32 handle, u64 socket);

GLOBAL int remember_for(u32 handle, u64 socket)
{
	struct server_key key = { handle, SOCKET(socket, skc_num), protocol_of(socket), 0 };
	struct object server = identify(socket);

	for (int nth = 0; nth < SERVERS_PER_PORT; nth++) {
		const struct object *old;

		key.nth = nth;
		old = bpf_map_lookup_elem(&servers, &key);
		if (!old || old->address == socket || !is_alive(old))
			break;
	}
	bpf_map_update_elem(&servers, &key, &server, BPF_ANY);
	return 0;
}

GLOBAL int remember_server(struct label *label)
{
	/* Another thread may have closed it since the hook saw it, and the memory be someone
	 * else's. */
	if (!label || !is_alive(&label->socket))
		return 0;
	for (int i = 0; i < RUNS_PER_TASK; i++)
		if (label->coverage.runs[i])
			remember_for(label->coverage.runs[i], label->socket.address);
	return 0;
}
