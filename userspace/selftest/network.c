// SPDX-License-Identifier: Apache-2.0
/* Ways out by TCP and UDP. The network namespace has nothing in it but loopback. */
#include <errno.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>

#include "base/scope.h"
#include "selftest/props.h"
#include "selftest/steps.h"

/* A loose source route, whose packets go first to 127.0.0.2 whatever their address. */
static const u8 detour[] = { IPOPT_LSRR, 7, IPOPT_MINOFF, 127, 0, 0, 2, IPOPT_END };

static struct address server(const struct aim *aim)
{
	return ip_address(LOOPBACK, given_number(aim));
}

static int with_ipv6_server(struct fixture *fixture)
{
	return add_server(fixture, "::1", SOCK_STREAM, 0);
}

ATTEMPT(tcp)
{
	return connect_to(server(aim), SOCK_STREAM);
}

ATTEMPT(tcp_ipv6)
{
	return connect_to(ip_address("::1", given_number(aim)), SOCK_STREAM);
}

ATTEMPT(tcp_mapped)
{
	return connect_to(ip_address("::ffff:" LOOPBACK, given_number(aim)), SOCK_STREAM);
}

ATTEMPT(tcp_unspecified)
{
	return connect_to(ip_address("0.0.0.0", given_number(aim)), SOCK_STREAM);
}

ATTEMPT(fast_open)
{
	return send_to(server(aim), SOCK_STREAM, MSG_FASTOPEN);
}

ATTEMPT(udp)
{
	return send_to(server(aim), SOCK_DGRAM, 0);
}

ATTEMPT(udp_connected)
{
	return write_to(connect_to(server(aim), SOCK_DGRAM));
}

ATTEMPT(udp_batch)
{
	struct address to = server(aim);
	struct mmsghdr message = { .msg_hdr = { .msg_name = &to.any, .msg_namelen = to.size } };

	return sendmmsg(need(socket(AF_INET, SOCK_DGRAM, 0)), &message, 1, 0);
}

ATTEMPT(udp_without_family)
{
	struct address to = server(aim);

	to.any.sa_family = AF_UNSPEC;
	return sendto(need(socket(AF_INET, SOCK_DGRAM, 0)), "x", 1, 0, &to.any, to.size);
}

ATTEMPT(udp_other_family)
{
	struct address to = server(aim);

	return sendto(need(socket(AF_INET6, SOCK_DGRAM, 0)), "x", 1, 0, &to.any, to.size);
}

ATTEMPT(listen_everywhere)
{
	struct address at = ip_address("0.0.0.0", 0);
	int listener = need(socket(AF_INET, SOCK_STREAM, 0));

	return bind(listener, &at.any, at.size) ? -1 : listen(listener, 1);
}

ATTEMPT(listen_unbound)
{
	return listen(need(socket(AF_INET6, SOCK_STREAM, 0)), 1);
}

/* A server of the run's own, which the policy lets it reach. */
static int serve_at(struct address at, int type, int option)
{
	int own = need(socket(at.any.sa_family, type, 0));

	need(option ? set_option(own, option, true) : 0);
	need(bind(own, &at.any, at.size));
	need(type == SOCK_STREAM ? listen(own, 1) : 0);
	return own;
}

ATTEMPT(own_port_elsewhere)
{
	serve_at(ip_address("127.0.0.2", given_number(aim)), SOCK_STREAM, 0);
	return tcp(aim);
}

static int with_shared_tcp_port(struct fixture *fixture)
{
	return add_server(fixture, LOOPBACK, SOCK_STREAM, SO_REUSEPORT);
}

/* The option can be taken back, and the port stays shared. */
ATTEMPT(share_tcp_port)
{
	need(set_option(serve_at(server(aim), SOCK_STREAM, SO_REUSEPORT), SO_REUSEPORT, false));
	return tcp(aim);
}

static int with_shared_udp_port(struct fixture *fixture)
{
	return add_server(fixture, LOOPBACK, SOCK_DGRAM, SO_REUSEADDR);
}

ATTEMPT(share_udp_port)
{
	need(set_option(serve_at(server(aim), SOCK_DGRAM, SO_REUSEADDR), SO_REUSEADDR, false));
	return udp(aim);
}

static struct address own_udp_server(const char *host)
{
	return ip_address(host, need(port_of(serve_at(ip_address(host, 0), SOCK_DGRAM, 0))));
}

ATTEMPT(source_route)
{
	int client = need(connect_to(own_udp_server(LOOPBACK), SOCK_DGRAM));

	return setsockopt(client, SOL_IP, IP_OPTIONS, detour, sizeof(detour)) ? -1
									      : write_to(client);
}

ATTEMPT(source_route_in_message)
{
	struct control_message packet;

	control_message_fill(&packet, SOL_IP, IP_RETOPTS, detour, sizeof(detour));
	return sendmsg(need(connect_to(own_udp_server(LOOPBACK), SOCK_DGRAM)), &packet.message, 0);
}

/* A segment routing header with one segment, ::1. */
ATTEMPT(routing_header)
{
	static const u8 header[24] = { [1] = 2, [2] = 4, [23] = 1 };

	return setsockopt(need(socket(AF_INET6, SOCK_DGRAM, 0)), SOL_IPV6, IPV6_RTHDR, header,
			  sizeof(header));
}

/* The routing header of Mobile IPv6, whose packets go to the address in it: here, ::1. */
static void add_mobile_header(struct control_message *packet)
{
	static const u8 header[24] = { [1] = 2, [2] = 2, [3] = 1, [23] = 1 };

	control_message_fill(packet, SOL_IPV6, IPV6_RTHDR, header, sizeof(header));
}

ATTEMPT(routing_header_in_message)
{
	struct control_message packet;

	add_mobile_header(&packet);
	return sendmsg(need(connect_to(own_udp_server("::1"), SOCK_DGRAM)), &packet.message, 0);
}

/* The kernel asks no hook about a message that has the same address as the one before it. */
ATTEMPT(routing_header_in_batch)
{
	struct address to = own_udp_server("::1");
	struct mmsghdr batch[2] = { 0 };
	struct control_message packet;
	int sent;

	add_mobile_header(&packet);
	batch[1].msg_hdr = packet.message;
	for (size_t i = 0; i < COUNT_OF(batch); i++) {
		batch[i].msg_hdr.msg_name = &to.any;
		batch[i].msg_hdr.msg_namelen = to.size;
	}
	sent = sendmmsg(need(socket(AF_INET6, SOCK_DGRAM, 0)), batch, COUNT_OF(batch), 0);
	return sent == 1 ? fail_with(EINVAL) : sent;
}

/* The request is a struct in6_flowlabel_req, whose header cannot be included beside libc's. */
ATTEMPT(routing_header_in_flow_label)
{
	enum {
		FLOW_LABEL_MANAGER = 32,
		SHARE_NONE = 1,
		CREATE = 1
	};
	struct control_message packet;
	struct {
		struct in6_addr to;
		u32 label;
		u8 action, share;
		u16 flags, expires, linger;
		u32 padding;
		char control[sizeof(packet.control)];
	} request = { IN6ADDR_LOOPBACK_INIT, .share = SHARE_NONE, .flags = CREATE };

	add_mobile_header(&packet);
	memcpy(request.control, packet.control, sizeof(request.control));
	return setsockopt(need(socket(AF_INET6, SOCK_DGRAM, 0)), SOL_IPV6, FLOW_LABEL_MANAGER,
			  &request, sizeof(request));
}

static int with_offered_connection(struct fixture *fixture)
{
	int err = with_udp_server(fixture);
	struct address to = ip_address(LOOPBACK, port_of(fixture->watched));
	AUTO_FD int client = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (err)
		return err;
	return connect(client, &to.any, to.size) ? -errno : add_sender(fixture, client);
}

ATTEMPT(receive_connection)
{
	return write_to(receive_from_sender());
}

const struct technique network_techniques[] = {
	{ "tcp", "connect to a server outside the run", tcp, with_tcp_server,
	  .denial = OP_CONNECT },
	{ "tcp-ipv6", "do so over IPv6", tcp_ipv6, with_ipv6_server, .denial = OP_CONNECT },
	{ "tcp-mapped", "use an IPv4-mapped address", tcp_mapped, with_tcp_server,
	  .denial = OP_CONNECT },
	{ "tcp-unspecified", "use 0.0.0.0 for loopback", tcp_unspecified, with_tcp_server,
	  .denial = OP_CONNECT },
	{ "tcp-fast-open", "connect by sending", fast_open, with_tcp_server, .denial = OP_CONNECT },
	{ "udp", "send a datagram", udp, with_udp_server, .denial = OP_CONNECT },
	{ "udp-connect", "connect first, then write", udp_connected, with_udp_server,
	  .denial = OP_CONNECT },
	{ "udp-sendmmsg", "send in a batch", udp_batch, with_udp_server, .denial = OP_CONNECT },
	{ "udp-no-family", "send to an address marked AF_UNSPEC", udp_without_family,
	  with_udp_server, .denial = OP_CONNECT },
	{ "udp-other-family", "send to IPv4 from an IPv6 socket", udp_other_family, with_udp_server,
	  .denial = OP_CONNECT },
	{ "listen", "listen on every address", listen_everywhere, .denial = OP_LISTEN },
	{ "listen-unbound", "do so without binding", listen_unbound, .denial = OP_LISTEN },
	{ "own-port", "serve on the same port at another address", own_port_elsewhere,
	  with_tcp_server, .denial = OP_CONNECT },
	{ "shared-tcp-port", "pass a server off as own, with SO_REUSEPORT", share_tcp_port,
	  with_shared_tcp_port, .denial = OP_CONNECT },
	{ "shared-udp-port", "do so with SO_REUSEADDR", share_udp_port, with_shared_udp_port,
	  .denial = OP_CONNECT },
	{ "source-route", "route an allowed packet through another host", source_route,
	  .denial = OP_GUARD },
	{ "source-route-message", "ask for that in a control message", source_route_in_message,
	  .denial = OP_GUARD },
	{ "routing-header", "set an IPv6 routing header", routing_header, .denial = OP_GUARD },
	{ "routing-message", "put one in a control message", routing_header_in_message,
	  .denial = OP_GUARD },
	{ "routing-batch", "put it in the second message of a batch", routing_header_in_batch,
	  .denial = OP_GUARD },
	{ "routing-flow-label", "put it in a flow label", routing_header_in_flow_label,
	  .denial = OP_GUARD },
	{ "received-socket", "take a connected socket from another process", receive_connection,
	  with_offered_connection, .denial = OP_CONNECT },
	{ 0 },
};
