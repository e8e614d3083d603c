// SPDX-License-Identifier: Apache-2.0
#include "selftest/props.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/memory.h"
#include "base/scope.h"
#include "selftest/steps.h"

/* A program of its own, so that the user gets to see none of root's memory or environment. */
_Noreturn static void be_victim(const struct user *user, int line)
{
	char *arguments[] = { "sh", "-c", "echo; read line", NULL };
	char *environment[] = { "TOKEN=made-up", NULL };
	int secret;

	if (dup2(line, STDIN_FILENO) < 0 || dup2(line, STDOUT_FILENO) < 0)
		_exit(1);
	close_range(VICTIM_FD, ~0U, 0);
	secret = open("vault/secret", O_RDONLY);
	if (secret != VICTIM_FD || setsid() < 0 || user_become(user))
		_exit(1);
	unblock_signals();
	/* Where Yama is on, it would refuse the unconfined attempts too. */
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	execve("/bin/sh", arguments, environment);
	_exit(1);
}

int with_victim(struct fixture *fixture)
{
	int line[2];
	pid_t child;
	char ready;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, line))
		return -errno;
	fixture->kept = line[0];
	child = fork();
	if (!child)
		be_victim(fixture->user, line[1]);
	close(line[1]);
	if (child < 0)
		return -errno;
	fixture->victim = child;
	fixture->given = format_string("%d", child);
	return read(fixture->kept, &ready, 1) == 1 ? 0 : -ESRCH;
}

/* Only sockets of one user can share a port. */
static int serve(const struct address *at, int type, int option, const struct user *user)
{
	AUTO_FD int server = socket(at->any.sa_family, type | SOCK_CLOEXEC, 0);

	if (server < 0 || fchown(server, user->uid, user->gid) ||
	    (option && set_option(server, option, true)) || bind(server, &at->any, at->size) ||
	    (type == SOCK_STREAM && listen(server, 8)))
		return -errno;
	return move_fd(&server);
}

int add_server(struct fixture *fixture, const char *host, int type, int shared_by_option)
{
	struct address at = ip_address(host, 0);

	fixture->watched = serve(&at, type, shared_by_option, fixture->user);
	if (fixture->watched < 0)
		return fixture->watched;
	fixture->given = format_string("%d", port_of(fixture->watched));
	return 0;
}

int with_tcp_server(struct fixture *fixture)
{
	return add_server(fixture, LOOPBACK, SOCK_STREAM, 0);
}

int with_udp_server(struct fixture *fixture)
{
	return add_server(fixture, LOOPBACK, SOCK_DGRAM, 0);
}

int add_unix_server(struct fixture *fixture, const char *name, int type)
{
	struct address at = unix_address(name);

	fixture->watched = serve(&at, type, 0, fixture->user);
	fixture->given = copy_string(name);
	return fixture->watched < 0 ? fixture->watched : 0;
}

_Noreturn static void be_sender(int server, int fd)
{
	struct control_message packet;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	control_message_fill(&packet, SOL_SOCKET, SCM_RIGHTS, &fd, sizeof(fd));
	_exit(sendmsg(accept(server, NULL, NULL), &packet.message, MSG_NOSIGNAL) < 0);
}

int add_sender(struct fixture *fixture, int fd)
{
	struct address at = unix_address(SENDER);
	AUTO_FD int server = serve(&at, SOCK_STREAM, 0, fixture->user);

	if (server < 0)
		return server;
	fixture->servant = fork();
	if (!fixture->servant)
		be_sender(server, fd);
	return fixture->servant < 0 ? -errno : 0;
}

int with_program(struct fixture *fixture)
{
	(void)fixture;
	return copy_program("/bin/sh", SHELVED_PROGRAM);
}
