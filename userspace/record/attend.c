// SPDX-License-Identifier: Apache-2.0
/* Being a good wrapper: signals, job control and the exit status pass through. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/pidfd.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/file.h"
#include "record/session_state.h"

int session_take_signals(struct session *session, sigset_t *before, struct error *error)
{
	sigset_t all;

	/* Faults are delivered even so. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, before);
	session->signals = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC);
	session->waits = epoll_create1(EPOLL_CLOEXEC);
	if (session->signals < 0 || session->waits < 0)
		return fail_system(error, errno, "cannot wait for signals");
	return 0;
}

/* On edges only: a ring is readable for as long as it holds entries, even those already read. */
void session_wake_on(const struct session *session, int fd)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };

	epoll_ctl(session->waits, EPOLL_CTL_ADD, fd, &event);
}

/* The terminal signals the whole job, so the command has had those already unless it left the job.
 */
static bool is_for_command(const struct session *session, const struct signalfd_siginfo *info)
{
	if (info->ssi_signo == SIGCHLD || info->ssi_pid == (u32)getpid())
		return false;
	if (info->ssi_code <= SI_USER)
		return info->ssi_pid != (u32)session->command.pid;
	if (info->ssi_code != SI_KERNEL)
		return false;
	return getpgid(session->command.pid) != getpgrp() ||
	       (info->ssi_signo == SIGHUP && getsid(0) == getpid());
}

static void take_signal(struct session *session, const struct signalfd_siginfo *info)
{
	int signal = (int)info->ssi_signo;

	if (is_from_stop(info) || (!session->is_parent && (signal == SIGINT || signal == SIGTERM)))
		session->ended_by = "stop";
	else if (session->is_parent && is_for_command(session, info))
		pidfd_send_signal(session->command.pidfd, signal, NULL, 0);
}

static bool has_terminal(void)
{
	AUTO_FD int terminal = open("/dev/tty", O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);

	return terminal >= 0;
}

/*
 * The shell waits for sworn, so sworn stops when the command does. The rest of the run is frozen
 * meanwhile, since nothing would be there to record it.
 */
static void stop_too(struct session *session, int signal)
{
	struct error ignored;
	sigset_t one;

	sigemptyset(&one);
	sigaddset(&one, signal);
	write_setting(session->cgroup, "cgroup.freeze", "1");
	if (session->pump)
		pump_flush(session->pump, &ignored);
	raise(signal);
	sigprocmask(SIG_UNBLOCK, &one, NULL);
	sigprocmask(SIG_BLOCK, &one, NULL);
	write_setting(session->cgroup, "cgroup.freeze", "0");
}

static void check_child(struct session *session)
{
	siginfo_t info = { 0 };

	if (waitid(P_PID, (id_t)session->command.pid, &info, WEXITED | WSTOPPED | WNOHANG) ||
	    !info.si_pid)
		return;
	if (info.si_code == CLD_STOPPED || info.si_code == CLD_TRAPPED) {
		if (info.si_code == CLD_STOPPED && has_terminal())
			stop_too(session, info.si_status == SIGSTOP ? SIGTSTP : info.si_status);
		return;
	}
	session->is_parent = false;
	session->exit_code = info.si_status + (info.si_code == CLD_EXITED ? 0 : 128);
	session->ended_by = info.si_code == CLD_EXITED ? "exit" : "signal";
}

static void check_command(struct session *session)
{
	struct pollfd ended = { session->command.pidfd, POLLIN, 0 };

	if (session->is_parent)
		check_child(session);
	else if (ended.fd < 0 || poll(&ended, 1, 0) > 0)
		session->ended_by = session->client < 0 ? "recover" : "exit";
}

void session_attend(struct session *session)
{
	struct signalfd_siginfo info;

	while (read(session->signals, &info, sizeof(info)) == sizeof(info))
		take_signal(session, &info);
	if (!session->ended_by && !session->plan.adopted)
		check_command(session);
}
