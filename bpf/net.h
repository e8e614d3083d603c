// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Decisions on sockets. */
#pragma once

#include "name.h"
#include "report.h"

/* Judges the attempt's protocol and port at `scratch->endpoint`. */
int judge_endpoint(struct scratch *scratch, struct label *label, struct run *run);

/* What the rules by address say of that, with the address added to the text. */
u32 rank_endpoint(struct scratch *scratch, struct run *run);

/* Judges `scratch->at`, or the abstract name at `scratch->subject` if there is no dentry. */
int judge_unix(struct scratch *scratch, struct label *label, struct run *run);

/* If the file is a connected or listening IP socket, makes the attempt one to get it. */
int describe_received_socket(struct scratch *scratch, u64 file);

/* Notes the label's socket, now that it is bound, as one that the run's own clients may reach. */
int remember_server(struct label *label);

/* The same for a datagram socket that is about to get a port, whose answer may come at once. */
int remember_client(struct run *run, u64 socket);

/* Notes that the socket may share its port, whatever its options say later. False if it cannot. */
int remember_sharing(u64 socket);

/* Refuses a struct msghdr that could be routed to another address than its own. */
int guard_message(u64 socket, u64 message);

int is_own_server(struct scratch *scratch, struct run *run);

#define SOCKET(address, field) PEEK(struct sock, address, __sk_common.field)

INLINE struct object identify(u64 socket)
{
	return (struct object){ socket,
				PEEK(struct sock, socket, sk_socket, file, f_inode, i_ino) };
}

INLINE void set_ipv4(u8 address[16], u32 value)
{
	u32 *words = (u32 *)address;

	words[0] = words[1] = 0;
	words[2] = bpf_htonl(0xffff);
	words[3] = value;
}

INLINE bool is_unspecified(const u8 address[16])
{
	const u32 *words = (const u32 *)address;

	return !(words[0] | words[1] | words[3]) && (!words[2] || words[2] == bpf_htonl(0xffff));
}

INLINE enum protocol protocol_of(u64 socket)
{
	u16 family = SOCKET(socket, skc_family);

	if (family != AF_INET && family != AF_INET6)
		return family == AF_UNIX ? PROTOCOL_UNIX : PROTOCOL_NONE;
	return PEEK(struct sock, socket, sk_type) == SOCK_STREAM ? PROTOCOL_TCP : PROTOCOL_UDP;
}

INLINE void read_local_address(u64 socket, u8 address[16])
{
	struct sock *sock = (struct sock *)socket;

	if (SOCKET(socket, skc_family) == AF_INET6 &&
	    bpf_core_field_exists(sock->__sk_common.skc_v6_rcv_saddr))
		bpf_core_read(address, 16, &sock->__sk_common.skc_v6_rcv_saddr);
	else
		set_ipv4(address, SOCKET(socket, skc_rcv_saddr));
}

INLINE void read_peer_address(u64 socket, u8 address[16])
{
	struct sock *sock = (struct sock *)socket;

	if (SOCKET(socket, skc_family) == AF_INET6 &&
	    bpf_core_field_exists(sock->__sk_common.skc_v6_daddr))
		bpf_core_read(address, 16, &sock->__sk_common.skc_v6_daddr);
	else
		set_ipv4(address, SOCKET(socket, skc_daddr));
}

/* For a cgroup program: 1 allows, and 0 fails with EPERM. The verifier wants that range proved. */
INLINE int cgroup_result(bool refused)
{
	u64 allowed = !refused;

	BOUND(allowed, 1);
	return (int)allowed;
}

/* The start of every kind of socket address that matters here. */
struct address {
	u16 family;
	u16 port;
	u32 ipv4;
	u8 ipv6[16];
};

/* Fills in the endpoint and the port, as the kernel will read them. False if it will not. */
INLINE bool take_address(struct scratch *scratch, const struct address *address, int length)
{
	scratch->attempt.port = bpf_ntohs(address->port);
	if (address->family == AF_INET && length >= 16) {
		set_ipv4(scratch->endpoint.address, address->ipv4);
		return true;
	}
	__builtin_memcpy(scratch->endpoint.address, address->ipv6, 16);
	return address->family == AF_INET6 && length >= (int)sizeof(*address);
}

INLINE void add_endpoint(struct scratch *scratch)
{
	__builtin_memcpy(scratch->text + TEXT_END - 16, scratch->endpoint.address, 16);
	scratch->start = TEXT_END - 16;
	scratch->record.path_size = 16;
}

/* Other kinds reach the network in ways that the hooks below would not see. */
INLINE bool is_ordinary_socket(int family, int type, int protocol)
{
	if (family == AF_INET || family == AF_INET6)
		return (type == SOCK_STREAM && (!protocol || protocol == IPPROTO_TCP)) ||
		       (type == SOCK_DGRAM && (!protocol || protocol == IPPROTO_UDP));
	return family == AF_UNIX || (family == AF_NETLINK && protocol == NETLINK_ROUTE);
}

/* A source route or a routing header sends a packet to an address that was not judged. */
INLINE bool option_can_route(int level, int option)
{
	if (level == SOL_IP)
		return option == IP_OPTIONS;
	return level == SOL_IPV6 && (option == IPV6_RTHDR || option == IPV6_2292PKTOPTIONS ||
				     option == IPV6_FLOWLABEL_MGR);
}

/* What a guard event says of a socket. */
INLINE u32 socket_kind(u32 family, u32 type, u32 protocol)
{
	return family << 24 | (type & 0xff) << 16 | (u16)protocol;
}

/* What a guard event says of an option or a control message. */
INLINE u32 option_number(int level, int option)
{
	return (level == SOL_IP ? AF_INET : AF_INET6) << 24 | option;
}

/* Two TCP sockets cannot listen at one address through SO_REUSEADDR alone. */
INLINE bool shares_port(u64 socket, int option)
{
	enum protocol protocol = protocol_of(socket);

	if (protocol == PROTOCOL_UDP && option == SO_REUSEADDR)
		return true;
	return (protocol == PROTOCOL_TCP || protocol == PROTOCOL_UDP) && option == SO_REUSEPORT;
}

INLINE struct scratch *begin_on_socket(struct label *label, enum op op, enum action action,
				       u64 socket)
{
	struct scratch *scratch = begin(label, op, action);

	if (!scratch)
		return NULL;
	scratch->attempt.protocol = protocol_of(socket);
	scratch->endpoint.socket = socket;
	if (scratch->attempt.protocol == PROTOCOL_UDP ||
	    (scratch->attempt.protocol == PROTOCOL_TCP && op == OP_LISTEN))
		label->socket = identify(socket);
	return scratch;
}
