// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Calls on sockets that no cgroup program was asked about, judged when they return. */
#include "file.h"
#include "flow.h"
#include "trace.h"

#define UNIX_ADDRESS_BYTES 110

/* Copies the address that the call gave, and returns its length; 0 if it gave none. */
INLINE u32 copy_address(struct scratch *scratch, const struct label *label, u64 socket)
{
	u64 name = call_argument(scratch, 2), size = (u32)call_argument(scratch, 3);
	bool datagram = PEEK(struct sock, socket, sk_type) == SOCK_DGRAM;
	u32 flags = MSG_FASTOPEN;
	long error;

	if (label->trace.traced == TRACED_SENDTO) {
		flags = call_argument(scratch, 4);
		name = call_argument(scratch, 5);
		size = (u32)call_argument(scratch, 6);
	} else if (label->trace.traced == TRACED_SENDMSG) {
		/* A message starts with the address's pointer, and then its length. */
		flags = size;
		size = (u32)user_pointer(name + (is_compat(bpf_get_current_task_btf()) ? 4 : 8),
					 &error);
		name = user_pointer(name, &error);
	}
	if (!name || (!datagram && !(flags & MSG_FASTOPEN)))
		return 0;
	__builtin_memset(scratch->lookup.address, 0, sizeof(scratch->lookup.address));
	BOUND(size, UNIX_ADDRESS_BYTES);
	return bpf_probe_read_user(scratch->lookup.address, size, (void *)name) ? 0 : size;
}

GLOBAL int trace_unix_call(struct scratch *scratch, struct label *label)
{
	if (!scratch || !label)
		return false;
	scratch->endpoint.repeat = false;
	/* To bind to a name with a file is to make that file. */
	if (scratch->attempt.action == ACTION_BIND && scratch->at.dentry) {
		scratch->attempt.op = OP_CREATE;
		scratch->attempt.action = ACTION_MKNOD;
		scratch->attempt.protocol = PROTOCOL_NONE;
		scratch->at.type = S_IFSOCK;
		return judge_place(scratch, label);
	}
	judge_afterwards(scratch, label, judge_unix);
	return true;
}

/* By the name that the kernel has for a socket. One of a pair has none. */
INLINE enum unix_name find_bound_name(struct scratch *scratch, u64 socket)
{
	struct unix_sock *owner = (struct unix_sock *)socket;
	struct unix_address *address = BPF_CORE_READ(owner, addr);

	if (!address)
		return UNIX_NAME_NONE;
	find_path(&scratch->at, __builtin_preserve_access_index(&owner->path));
	scratch->subject = (u64)address + FIELD_OFFSET(struct unix_address, name) + sizeof(u16);
	scratch->attempt.number = BPF_CORE_READ(address, len) - sizeof(u16);
	return UNIX_NAME_FOUND;
}

INLINE enum unix_name find_typed_name(struct scratch *scratch, struct label *label, u32 size)
{
	const char *name = (char *)(scratch->lookup.address + 1);

	if (*name) {
		aim_lookup(scratch, AT_FDCWD, scratch->attempt.op == OP_CONNECT, false);
		if (!look_up(scratch, bpf_probe_read_kernel_str(scratch->spare, NAME_BYTES, name)))
			return UNIX_NAME_TYPED;
		scratch->attempt.flags = scratch->lookup.flags;
		/* No server answers through an overlay, or at a mask. Elsewhere there is just none.
		 */
		if (label->trace.error == ECONNREFUSED) {
			if (scratch->at.magic != OVERLAYFS_MAGIC && scratch->at.type != S_IFCHR)
				return UNIX_NAME_TYPED;
			label->trace.refused = true;
		}
	} else if (label->trace.error == ECONNREFUSED) {
		return UNIX_NAME_TYPED;
	} else {
		/* Landlock keeps a run from the abstract names of others with this errno. */
		label->trace.refused = label->trace.error == EPERM;
		scratch->at.dentry = 0;
		scratch->subject = address_of(name);
		scratch->attempt.number = size - sizeof(u16);
		scratch->attempt.flags = EVENT_UNVERIFIED;
	}
	return UNIX_NAME_FOUND;
}

GLOBAL int find_unix_name(struct scratch *scratch, struct label *label, u32 size)
{
	enum unix_name name;
	u64 socket;
	int error;

	if (!scratch || !label)
		return UNIX_NAME_TYPED;
	socket = scratch->endpoint.socket;
	error = label->trace.error;
	if (error && error != EACCES && error != EPERM && error != ECONNREFUSED && error != EROFS)
		return UNIX_NAME_TYPED;
	if (label->trace.traced == TRACED_LISTEN)
		return error ? UNIX_NAME_NONE : find_bound_name(scratch, socket);
	if (size <= sizeof(u16))
		return UNIX_NAME_NONE;
	if (error || scratch->attempt.action == ACTION_SEND)
		return find_typed_name(scratch, label, size);
	if (scratch->attempt.op != OP_CONNECT)
		return find_bound_name(scratch, socket);
	name = find_bound_name(scratch, (u64)PEEK(struct unix_sock, socket, peer));
	/* A server that has answered and closed already has let go of its file. */
	if (name != UNIX_NAME_FOUND ||
	    (!scratch->at.dentry && *(char *)(scratch->lookup.address + 1)))
		return find_typed_name(scratch, label, size);
	return name;
}

/* listen() has no cgroup hook, and a socket that was made in another cgroup passes none. */
GLOBAL int trace_ip_call(struct scratch *scratch, struct label *label, u32 size)
{
	u64 socket;

	if (!scratch || !label || scratch->attempt.protocol == PROTOCOL_NONE)
		return true;
	socket = scratch->endpoint.socket;
	/* A cgroup program judged the connection, and this call only asked how it went. */
	if (scratch->attempt.op == OP_CONNECT && scratch->attempt.protocol == PROTOCOL_TCP &&
	    is_inspected(socket))
		return true;
	label->trace.refused = false;
	if (label->trace.traced == TRACED_LISTEN) {
		read_local_address(socket, scratch->endpoint.address);
		scratch->attempt.port = SOCKET(socket, skc_num);
	} else if (take_address(scratch, (struct address *)scratch->lookup.address, (int)size)) {
		scratch->attempt.flags = EVENT_UNVERIFIED;
	} else {
		return true;
	}
	/* The connection goes ahead, and how it ends is not seen. */
	if (label->trace.error == EINPROGRESS)
		label->trace.error = RESULT_UNKNOWN;
	if (scratch->attempt.op == OP_LISTEN || scratch->attempt.protocol == PROTOCOL_UDP)
		label->socket = identify(socket);
	judge_afterwards(scratch, label, judge_endpoint);
	return true;
}

GLOBAL int describe_socket_call(struct scratch *scratch, struct label *label)
{
	struct record *attempt;
	enum traced traced;
	u64 socket;

	if (!scratch || !label)
		return 0;
	socket = socket_at((int)call_argument(scratch, 1));
	traced = label->trace.traced;
	attempt = &scratch->attempt;
	*attempt = (struct record){ .op = OP_CONNECT, .protocol = protocol_of(socket) };
	if (traced == TRACED_BIND || traced == TRACED_LISTEN)
		attempt->op = OP_LISTEN;
	if (traced == TRACED_BIND)
		attempt->action = ACTION_BIND;
	if (traced == TRACED_SENDTO || traced == TRACED_SENDMSG)
		attempt->action = ACTION_SEND;
	scratch->endpoint.socket = socket;
	return traced == TRACED_LISTEN ? 0 : (int)copy_address(scratch, label, socket);
}

#define IPV6_NEXT_HEADER 6
#define IPV6_ROUTING 43

/* A message's options can send it past the address that was judged, and no filter can read them. */
SEC("cgroup_skb/egress")
int trace_routed(void *packet)
{
	u8 header[IPV6_NEXT_HEADER + 1] = {};
	u64 passes;

	bpf_skb_load_bytes(packet, 0, header, sizeof(header));
	passes = header[0] >> 4 != 6 || header[IPV6_NEXT_HEADER] != IPV6_ROUTING;
	BOUND(passes, 1);
	return (int)passes;
}
