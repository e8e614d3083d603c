// SPDX-License-Identifier: Apache-2.0
/* The daemon's loop. */
#include <errno.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "daemon/state.h"
#include "evidence/store.h"
#include "host/notify.h"
#include "host/places.h"
#include "record/channel.h"

enum ending {
	GOING_ON,
	LEAVING, /* the rules stay in force */
	LIFTING,
};

struct loop {
	struct daemon *daemon;
	int signals;
	enum ending ending;
	u64 tended, measured; /* CLOCK_BOOTTIME */
	u64 unrecorded_told;
	bool log_stuck, metrics_stuck;
};

void daemon_wake_on(const struct daemon *daemon, int fd, u32 slot)
{
	struct epoll_event event = { .events = EPOLLIN, .data.u32 = slot };

	/* A ring is readable for as long as it holds entries, even those already read. */
	if (fd == daemon->pump->ring->fd)
		event.events |= EPOLLET;
	epoll_ctl(daemon->waits, EPOLL_CTL_ADD, fd, &event);
}

static void stop_listening(struct daemon *daemon)
{
	channel_unlink(DAEMON_ID);
	close_fd(&daemon->listener);
}

/* What a config says besides its rules. */
static void follow_config(struct daemon *daemon)
{
	const struct host_config *config = &daemon->config;
	struct error error;

	closer_retain(daemon->closer, config->max_bytes, config->max_age);
	if (config->ring_bytes != backend_run(daemon->home)->ring_bytes)
		daemon->notice("the buffer keeps its size until 'sworn stop --all' or a reboot");
	if (!config->control) {
		stop_listening(daemon);
	} else if (daemon->listener < 0) {
		daemon->listener = channel_listen(DAEMON_ID, &error);
		if (daemon->listener < 0)
			daemon->notice(error.text);
		daemon_wake_on(daemon, daemon->listener, NO_SLOT);
	}
}

static void reload(struct daemon *daemon, struct asker asker)
{
	SCOPED(host_config_free) struct host_config config = { 0 };
	struct error error;
	int err;

	notify_manager("RELOADING=1");
	err = host_config_load(daemon->config_path, &config, &error);
	if (!err)
		err = rules_apply(daemon, &config, asker, &error);
	daemon->metrics.reloads++;
	daemon->metrics.reloads_failed += err != 0;
	if (err < 0)
		error_set(&error, 0, "%s\nThe rules from before stay in force", error.text);
	else
		follow_config(daemon);
	if (!err)
		error_set(&error, 0, "reloaded %s, as process %d of uid %u asked",
			  daemon->config_path, asker.pid, asker.uid);
	daemon->notice(error.text);
	notify_manager("READY=1");
}

static void take_signals(struct loop *loop)
{
	struct signalfd_siginfo info;

	while (!loop->ending && read(loop->signals, &info, sizeof(info)) == sizeof(info)) {
		int signal = (int)info.ssi_signo;

		if (signal == SIGHUP)
			reload(loop->daemon, (struct asker){ (pid_t)info.ssi_pid, info.ssi_uid });
		else if (is_from_stop(&info))
			loop->ending = LIFTING;
		else if (signal == SIGTERM || signal == SIGINT)
			loop->ending = LEAVING;
	}
}

/* Says what has begun to fail, and not that it still does. */
static void tell_once(const struct loop *loop, bool *failing, int err, const struct error *error)
{
	if (err < 0 && !*failing)
		loop->daemon->notice(error->text);
	*failing = err < 0;
}

static void measure(struct loop *loop)
{
	struct daemon *daemon = loop->daemon;
	struct host_metrics *metrics = &daemon->metrics;
	const struct pump *pump = daemon->pump;
	struct error error;

	memcpy(metrics->events, pump->tally.events, sizeof(metrics->events));
	metrics->denials = pump->tally.events[VERDICT_DENY];
	metrics->lost = pump->tally.lost;
	metrics->ring_waiting = ring_end(pump->ring) - pump->ring->position;
	metrics->unrecorded_matches = daemon->maps.selections->failed;
	if (metrics->unrecorded_matches != loop->unrecorded_told)
		daemon->notice(
			"a process or a cgroup matched a rule and there was no room to cover it, "
			"or the cgroup is too many levels deep");
	loop->unrecorded_told = metrics->unrecorded_matches;
	if (daemon->config.metrics)
		tell_once(loop, &loop->metrics_stuck,
			  metrics_write(daemon->config.metrics, metrics, &error), &error);
	metrics->lag = 0;
}

/* Returns whether there is more to do at once. */
static bool collect(struct loop *loop)
{
	struct daemon *daemon = loop->daemon;
	u64 last = daemon->pump->tally.last_time;
	struct error error;
	int more = pump_work(daemon->pump, &error);
	u64 now = clock_now(CLOCK_BOOTTIME);

	tell_once(loop, &loop->log_stuck, more, &error);
	if (daemon->pump->tally.last_time != last &&
	    now - daemon->pump->tally.last_time > daemon->metrics.lag)
		daemon->metrics.lag = now - daemon->pump->tally.last_time;
	if (now - loop->tended >= TICK_MILLISECONDS * MILLISECOND) {
		home_set_clock(daemon);
		runs_tend(daemon);
		loop->tended = now;
	}
	if (now - loop->measured >= SECOND) {
		measure(loop);
		loop->measured = now;
	}
	return more > 0;
}

static void go_round(struct loop *loop)
{
	struct daemon *daemon = loop->daemon;
	struct epoll_event events[16];
	int count = epoll_wait(daemon->waits, events, COUNT_OF(events),
			       collect(loop) ? 0 : TICK_MILLISECONDS);

	for (int i = 0; i < count; i++)
		if (events[i].data.u32 != NO_SLOT && daemon->sessions[events[i].data.u32])
			session_serve(daemon->sessions[events[i].data.u32]);
	workers_tend(daemon);
	take_signals(loop);
}

/* With no rule in the kernel there is nothing to keep there. */
static int leave(struct daemon *daemon, enum ending ending, struct error *error)
{
	notify_manager("STOPPING=1");
	stop_listening(daemon);
	if (ending == LIFTING || !daemon->standings.count)
		return home_give_up(daemon, error);
	runs_tend(daemon);
	daemon->notice("the rules stay in force, and events wait for the next daemon; 'sworn stop "
		       "--all' lifts them");
	return pump_flush(daemon->pump, error);
}

/* Each live run holds several descriptors. */
static int prepare_process(struct loop *loop, struct error *error)
{
	AUTO(key_free) struct signing_key *key = NULL;
	struct rlimit files;
	sigset_t all;

	if (geteuid() != 0)
		return fail(error, EPERM, "only root can put a policy in the kernel; use sudo");
	if (backend_choose(BACKEND_AUTO) != BACKEND_LSM)
		return fail(error, ENOTSUP,
			    "the daemon needs BPF LSM; 'sworn doctor' tells how to get it");
	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	signal(SIGCHLD, SIG_DFL);
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	loop->signals = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC);
	loop->daemon->waits = epoll_create1(EPOLL_CLOEXEC);
	if (loop->signals < 0 || loop->daemon->waits < 0)
		return fail_system(error, errno, "cannot wait for signals");
	return key_load(state_dir(), &key, error);
}

static int start(struct loop *loop, const struct daemon_request *request, struct error *error)
{
	SCOPED(host_config_free) struct host_config config = { 0 };
	struct daemon *daemon = loop->daemon;
	struct error ignored;
	int err = host_config_load(request->config, &config, error);

	daemon->config_path = realpath(request->config, NULL);
	if (!err && !daemon->config_path)
		err = fail(error, EINVAL, "%s must be a file, to be read again on SIGHUP",
			   request->config);
	if (!err)
		err = prepare_process(loop, error);
	if (!err)
		err = home_take(daemon, config.ring_bytes, error);
	if (err)
		return err;
	home_set_clock(daemon);
	err = rules_apply(daemon, &config, (struct asker){ getpid(), 0 }, error);
	if (err == RULES_IN_PART) {
		daemon->notice(error->text);
		err = 0;
	}
	if (!err)
		follow_config(daemon);
	if (!err && request->ready_file)
		err = make_ready_file(request->ready_file, NO_TMPDIR, error);
	if (err)
		leave(daemon, LEAVING, &ignored);
	return err;
}

int daemon_run(const struct daemon_request *request, notice_function *notice, struct error *error)
{
	AUTO(daemon_free) struct daemon *daemon = daemon_new(notice);
	struct loop loop = { .daemon = daemon, .signals = -1 };
	int err = start(&loop, request, error);
	AUTO_FD int signals = loop.signals;

	if (err)
		return err;
	/* Only this thread, so that busy processes cannot crowd out their own record. */
	setpriority(PRIO_PROCESS, 0, HIGHEST_PRIORITY);
	daemon_wake_on(daemon, signals, NO_SLOT);
	daemon_wake_on(daemon, daemon->pump->ring->fd, NO_SLOT);
	notify_manager("READY=1");
	while (!loop.ending)
		go_round(&loop);
	measure(&loop);
	return leave(daemon, loop.ending, error);
}
