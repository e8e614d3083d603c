// SPDX-License-Identifier: Apache-2.0
/* While the run lasts: keeps the collector working, and looks out for its end and its budgets. */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "record/cgroup.h"
#include "record/channel.h"
#include "record/session_state.h"
#include "selection.h"

/* For the closes of a process that has exited, and for the next one to join a selected cgroup. */
#define LINGER SECOND

static bool work(struct session *session)
{
	u64 began = clock_now(CLOCK_BOOTTIME);
	struct error error;
	int more = pump_work(session->pump, &error);

	bulletin_flush(session->bulletin, more ? 0 : began);
	if (more < 0 && !session->log_stuck) {
		error_set(&error, 0,
			  "%s. The policy holds; events wait in the buffer until it is full",
			  error.text);
		session->notice(error.text);
	}
	session->log_stuck = more < 0;
	return more > 0;
}

void session_tick(struct session *session, int timeout)
{
	struct epoll_event events[4];

	if (!session->collector || !work(session))
		epoll_wait(session->waits, events, COUNT_OF(events), timeout);
}

static enum budget spent_budget(const struct session *session)
{
	const struct run_plan *plan = &session->plan;
	u32 exhausted = backend_run(session->backend)->exhausted;

	if (exhausted == REASON_BUDGET_WALL)
		return BUDGET_WALL;
	if (exhausted == REASON_BUDGET_SENT)
		return BUDGET_SENT;
	if (exhausted)
		return exhausted == REASON_BUDGET_EXECS ? BUDGET_EXECS : BUDGET_PROCESSES;
	if (plan->limits_memory && cgroup_ran_out_of_memory(session->cgroup))
		return BUDGET_MEMORY;
	/* A command that has exited was not ended by the clock. */
	if (session->ended_by)
		return BUDGET_END;
	if (plan->wall_limit && clock_now(CLOCK_BOOTTIME) - session->started >= plan->wall_limit)
		return BUDGET_WALL;
	if (plan->cpu_limit &&
	    cgroup_figure(session->cgroup, "cpu.stat", "usage_usec") >= plan->cpu_limit / 1000)
		return BUDGET_CPU;
	return BUDGET_END;
}

static bool awaits_processes(const struct run_plan *plan)
{
	return plan->outlasts_empty && (!plan->watched || !access(plan->watched, F_OK));
}

/* Once this has held, the kernel puts no more processes into the run. */
static bool close_if_empty(struct session *session)
{
	volatile struct run *run = backend_run(session->backend);
	const struct run_plan *plan = &session->plan;
	u64 now = clock_now(CLOCK_BOOTTIME);

	if (run->processes > 0 || (awaits_processes(plan) && session->spent == BUDGET_END)) {
		session->emptied = 0;
		return false;
	}
	if (!session->emptied)
		session->emptied = now;
	if ((run->open_files > 0 || (plan->selector && plan->watched_id)) &&
	    now - session->emptied < LINGER)
		return false;
	return __sync_val_compare_and_swap(&run->processes, 0, RUN_CLOSED) <= 0;
}

void session_check_adopted(struct session *session)
{
	if (session->ended_by)
		return;
	if (session->spent == BUDGET_END)
		session->spent = spent_budget(session);
	/* To detach instead would reward them with no policy at all. */
	if (session->spent != BUDGET_END)
		session_kill_members(session);
	if (backend_run(session->backend)->handle == HANDLE_RETIRED)
		session->ended_by = "recover";
	else if (close_if_empty(session))
		session->ended_by = "exit";
}

/* A client that merely dies leaves its run in force. */
static void hear_client(struct session *session)
{
	struct pollfd client = { session->client, POLLIN, 0 };
	AUTO(json_decref) json_t *message = NULL;

	if (session->client >= 0 && poll(&client, 1, 0) > 0)
		message = channel_receive(session->client, NULL);
	if (json_flag(message, "stop") && !session->ended_by)
		session->ended_by = "stop";
}

/* Without it a mask that falls off stays off, and what the run plants stays in force. */
static void check_warden(struct session *session)
{
	struct pollfd ended = { protect_warden(session->protection), POLLIN, 0 };

	if (session->ended_by || ended.fd < 0 || poll(&ended, 1, 0) <= 0)
		return;
	session->notice("the warden of the run's files has died, so the run is stopped");
	session->ended_by = "stop";
}

void session_collect(struct session *session)
{
	if (!session->backend || session->ended_by)
		return;
	/* Busy processes must not be able to crowd out their own record. */
	setpriority(PRIO_PROCESS, 0, HIGHEST_PRIORITY);
	session_wake_on(session, backend_ring(session->backend)->fd);
	session_wake_on(session, session->signals);
	session_wake_on(session, session->command.pidfd);
	session_wake_on(session, session->control);
	session_wake_on(session, session->client);
	session_wake_on(session, protect_warden(session->protection));
	for (;;) {
		session_attend(session);
		hear_client(session);
		check_warden(session);
		session_serve(session);
		if (session->plan.adopted)
			session_check_adopted(session);
		else
			session->spent = spent_budget(session);
		if (session->ended_by || (session->spent != BUDGET_END && !session->plan.adopted))
			return;
		session_tick(session, TICK_MILLISECONDS);
	}
}
