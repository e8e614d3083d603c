// SPDX-License-Identifier: Apache-2.0
/*
 * What attempts are made of. An attempt's process ends with it, so none of this closes or frees.
 * As in libc, a negative result comes with errno.
 */
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/message.h"
#include "selftest/technique.h"

/* Defines an attempt, which may have no use for its aim. */
#define ATTEMPT(name) static long name(__attribute__((unused)) const struct aim *aim)

/* An attempt's exit status is 0 or an errno, with this added if it stopped at need(). */
#define STATUS_UNPREPARED 128

_Noreturn void end_attempt(int added_status);

/* For a step that only leads up to the attempt: its failure says nothing about the boundary. */
static inline long need(long result)
{
	if (result < 0)
		end_attempt(STATUS_UNPREPARED);
	return result;
}

long fail_with(int code);
long given_number(const struct aim *aim);
void unblock_signals(void);

/* These pass on the failure of the call that gave `fd`. */
long read_from(long fd);
long write_to(long fd);

long read_path(const char *path);

/* Succeeds if the shell that `start` executes, in a child, gets to run SHELL_PROOF. */
long run_shell(long (*start)(const struct aim *aim), const struct aim *aim);
#define SHELL_PROOF "exit 200"

/* Becomes root in new user and mount namespaces, as bubblewrap does. */
void enter_sandbox(void);

#define LOOPBACK "127.0.0.1"

struct address {
	union {
		struct sockaddr any;
		struct sockaddr_in ipv4;
		struct sockaddr_in6 ipv6;
		struct sockaddr_un local;
	};
	socklen_t size;
};

struct address ip_address(const char *host, long port);
struct address unix_address(const char *name); /* abstract if it starts with @ */
int port_of(int socket);
int set_option(int socket, int option, int value);

/* These make a socket. connect_to() returns it. */
long connect_to(struct address to, int type);
long send_to(struct address to, int type, int flags);

/* Returns the descriptor that the fixture's sender offers. */
long receive_from_sender(void);
