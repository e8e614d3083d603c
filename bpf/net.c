// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The hooks through which sockets are made, connected and listened on. */
#include "flow.h"
#include "guard.h"

SEC("lsm/socket_create")
int BPF_PROG(on_socket, int family, int type, int protocol, int for_kernel)
{
	if (for_kernel || is_ordinary_socket(family, type, protocol))
		return 0;
	return refuse_outright(ACTION_SOCKET, socket_kind(family, type, protocol));
}

int doubt_address(struct scratch *scratch);

/* On a stream that is connecting already, connect() ignores its address and tells how that went. */
GLOBAL int doubt_address(struct scratch *scratch)
{
	const u64 *asked;
	u64 socket, peer[2];

	if (!scratch || SOCKET(scratch->endpoint.socket, skc_state) == TCP_CLOSE)
		return 0;
	socket = scratch->endpoint.socket;
	asked = (const u64 *)scratch->endpoint.address;
	read_peer_address(socket, (u8 *)peer);
	if (peer[0] != asked[0] || peer[1] != asked[1] ||
	    bpf_ntohs(SOCKET(socket, skc_dport)) != scratch->attempt.port)
		scratch->attempt.flags |= EVENT_UNVERIFIED;
	return 0;
}

INLINE int decide_address(struct sock *sock, u64 name, int length, enum op op, enum action action)
{
	u64 socket = address_of(sock);
	enum protocol protocol = protocol_of(socket);
	struct label *label = current_label();
	struct address address = {};
	struct scratch *scratch;

	if (!label || (protocol != PROTOCOL_TCP && protocol != PROTOCOL_UDP))
		return 0;
	bpf_probe_read_kernel(&address, sizeof(address), (void *)name);
	/* AF_UNSPEC disconnects, but an IPv4 socket sends to and binds such an address as its own.
	 */
	if (address.family == AF_UNSPEC && action && SOCKET(socket, skc_family) == AF_INET)
		address.family = AF_INET;
	scratch = begin_on_socket(label, op, action, socket);
	if (!scratch)
		return without_scratch(label, op);
	if (!take_address(scratch, &address, length)) {
		release_scratch(scratch);
		reset_call(label);
		return 0;
	}
	if (op != OP_CONNECT)
		return decide(scratch, label, judge_endpoint);
	if (protocol == PROTOCOL_TCP)
		doubt_address(scratch);
	return decide_destination(scratch, label, flow_of(sock, true));
}

SEC("lsm/socket_connect")
int BPF_PROG(on_connect, struct socket *socket, struct sockaddr *name, int length)
{
	return decide_address(socket->sk, address_of(name), length, OP_CONNECT, ACTION_NONE);
}

/* A stream ignores the address, except with TCP Fast Open, which connects without connect(). */
SEC("lsm/socket_sendmsg")
int BPF_PROG(on_send, struct socket *socket, struct msghdr *message)
{
	u64 name = (u64)message->msg_name;

	if ((message->msg_controllen || message->msg_flags & MSG_BATCH) && current_label()) {
		int error = guard_message(address_of(socket->sk), address_of(message));

		if (error)
			return hook_result(error);
	}
	if (!name || (BPF_CORE_READ(socket, sk, sk_type) == SOCK_STREAM &&
		      !(message->msg_flags & MSG_FASTOPEN)))
		return 0;
	return decide_address(socket->sk, name, message->msg_namelen, OP_CONNECT, ACTION_SEND);
}

/* `name` and `length` are a struct sockaddr_un's. A socket with a file goes by that file's path. */
INLINE int decide_unix(u64 socket, u64 name, u32 length, enum op op, enum action action,
		       bool repeat)
{
	struct unix_sock *owner = (struct unix_sock *)socket;
	struct label *label = current_label();
	struct scratch *scratch;

	/* No name: one of a socket pair, or a bind to a name of the kernel's choosing. */
	if (!label || !name || length <= sizeof(u16))
		return 0;
	scratch = begin(label, op, action);
	if (!scratch)
		return without_scratch(label, op);
	scratch->attempt.protocol = PROTOCOL_UNIX;
	find_path(&scratch->at, __builtin_preserve_access_index(&owner->path));
	scratch->subject = name + sizeof(u16);
	scratch->attempt.number = length - sizeof(u16);
	scratch->endpoint.repeat = repeat;
	return decide(scratch, label, judge_unix);
}

INLINE int decide_bound_unix(u64 socket, enum op op, enum action action, bool repeat)
{
	struct unix_address *address = PEEK(struct unix_sock, socket, addr);

	if (!address)
		return 0;
	return decide_unix(socket, (u64)address + FIELD_OFFSET(struct unix_address, name),
			   BPF_CORE_READ(address, len), op, action, repeat);
}

/* Here the kernel has found the peer, so no other name for it can get past the rules. */
SEC("lsm/unix_stream_connect")
int BPF_PROG(on_unix_connect, struct sock *socket, struct sock *peer)
{
	return current_label() ? decide_bound_unix(address_of(peer), OP_CONNECT, ACTION_NONE, false)
			       : 0;
}

SEC("lsm/unix_may_send")
int BPF_PROG(on_unix_send, struct socket *socket, struct socket *peer)
{
	u64 to = address_of(peer->sk);

	if (!current_label())
		return 0;
	return decide_bound_unix(to, OP_CONNECT,
				 current_call() == CALL_CONNECT ? ACTION_NONE : ACTION_SEND,
				 (u64)PEEK(struct unix_sock, address_of(socket->sk), peer) == to);
}

SEC("lsm/socket_bind")
int BPF_PROG(on_bind, struct socket *socket, struct sockaddr *name, int length)
{
	u64 sock = address_of(socket->sk);
	u8 first = 0;

	if (protocol_of(sock) != PROTOCOL_UNIX)
		return decide_address(socket->sk, address_of(name), length, OP_LISTEN, ACTION_BIND);
	/* A name with a file is judged when the file is made. */
	bpf_probe_read_kernel(&first, 1, (void *)(address_of(name) + sizeof(u16)));
	return first ? 0 : decide_unix(0, address_of(name), length, OP_LISTEN, ACTION_BIND, false);
}

SEC("lsm/socket_listen")
int BPF_PROG(on_listen, struct socket *socket)
{
	struct label *label = current_label();
	u64 sock = address_of(socket->sk);
	struct scratch *scratch;

	if (!label)
		return 0;
	if (protocol_of(sock) == PROTOCOL_UNIX)
		return decide_bound_unix(sock, OP_LISTEN, ACTION_NONE, false);
	scratch = begin_on_socket(label, OP_LISTEN, ACTION_NONE, sock);
	if (!scratch)
		return without_scratch(label, OP_LISTEN);
	read_local_address(sock, scratch->endpoint.address);
	scratch->attempt.port = SOCKET(sock, skc_num);
	return decide(scratch, label, judge_endpoint);
}
