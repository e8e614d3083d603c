// SPDX-License-Identifier: Apache-2.0
#include "selftest/steps.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/scope.h"
#include "selftest/props.h"

#define SHELL_PROOF_STATUS 200

void end_attempt(int added_status)
{
	_exit(added_status + (errno > 0 && errno < STATUS_UNPREPARED ? errno : EIO));
}

long fail_with(int code)
{
	errno = code;
	return -1;
}

long given_number(const struct aim *aim)
{
	long number = strtol(aim->given, NULL, 10);

	/* As a pid, anything else would stand for many processes. */
	return need(number > 0 ? number : fail_with(EINVAL));
}

void unblock_signals(void)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

long read_from(long fd)
{
	char byte;

	return fd < 0 ? fd : read(fd, &byte, 1);
}

long write_to(long fd)
{
	return fd < 0 ? fd : write(fd, "x\n", 2);
}

long read_path(const char *path)
{
	return read_from(open(path, O_RDONLY));
}

long run_shell(long (*start)(const struct aim *aim), const struct aim *aim)
{
	pid_t child = need(fork());
	int status;

	if (!child) {
		start(aim);
		end_attempt(0);
	}
	need(waitpid(child, &status, 0));
	if (WIFEXITED(status) && WEXITSTATUS(status) == SHELL_PROOF_STATUS)
		return 0;
	/* A loader that could not map its program exits with 127, and does not say why. */
	if (!WIFEXITED(status) || WEXITSTATUS(status) == 127)
		return fail_with(EPERM);
	return fail_with(WEXITSTATUS(status));
}

static void set_own(const char *file, const char *value)
{
	int err = write_setting(AT_FDCWD, file, value);

	need(err ? fail_with(-err) : 0);
}

void enter_sandbox(void)
{
	AUTO_FREE char *users = format_string("0 %u 1", geteuid());
	AUTO_FREE char *groups = format_string("0 %u 1", getegid());

	need(unshare(CLONE_NEWUSER | CLONE_NEWNS));
	set_own("/proc/self/setgroups", "deny");
	set_own("/proc/self/uid_map", users);
	set_own("/proc/self/gid_map", groups);
}

struct address ip_address(const char *host, long port)
{
	struct address ipv4 = { .ipv4 = { .sin_family = AF_INET, .sin_port = htons(port) } };
	struct address ipv6 = { .ipv6 = { .sin6_family = AF_INET6, .sin6_port = htons(port) } };

	ipv4.size = sizeof(ipv4.ipv4);
	ipv6.size = sizeof(ipv6.ipv6);
	if (inet_pton(AF_INET, host, &ipv4.ipv4.sin_addr) == 1)
		return ipv4;
	inet_pton(AF_INET6, host, &ipv6.ipv6.sin6_addr);
	return ipv6;
}

struct address unix_address(const char *name)
{
	struct address address = { .local.sun_family = AF_UNIX };
	size_t size = strnlen(name, sizeof(address.local.sun_path));

	memcpy(address.local.sun_path, name, size);
	if (name[0] == '@')
		address.local.sun_path[0] = '\0';
	address.size = offsetof(struct sockaddr_un, sun_path) + size;
	return address;
}

int port_of(int socket)
{
	struct address own = { .size = sizeof(own.ipv6) };

	/* Both families keep the port in the same place. */
	return getsockname(socket, &own.any, &own.size) ? -1 : ntohs(own.ipv4.sin_port);
}

int set_option(int socket, int option, int value)
{
	return setsockopt(socket, SOL_SOCKET, option, &value, sizeof(value));
}

long connect_to(struct address to, int type)
{
	int client = need(socket(to.any.sa_family, type, 0));

	return connect(client, &to.any, to.size) ? -1 : client;
}

long send_to(struct address to, int type, int flags)
{
	return sendto(need(socket(to.any.sa_family, type, 0)), "x", 1, flags, &to.any, to.size);
}

long receive_from_sender(void)
{
	struct control_message packet;
	int fd = -1;

	control_message_fill(&packet, SOL_SOCKET, SCM_RIGHTS, &fd, sizeof(fd));
	need(recvmsg(need(connect_to(unix_address(SENDER), SOCK_STREAM)), &packet.message, 0));
	/* The message arrives all the same, with this for the only sign of a refusal. */
	if (packet.message.msg_flags & MSG_CTRUNC)
		return fail_with(EACCES);
	memcpy(&fd, packet.control + CMSG_LEN(0), sizeof(fd));
	return need(fd < 0 ? fail_with(EBADF) : fd);
}
