// SPDX-License-Identifier: Apache-2.0
/*
 * The process that follows a run's files while it lasts. It is apart from the collector because
 * others wait at its gate: it must go on when sworn is suspended or killed.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "protect/gate.h"
#include "protect/state.h"

#define HIGHEST_PRIORITY (-20)
#define ORPHAN_POLL_MILLISECONDS 100
#define RESCAN_MILLISECONDS 1000
#define STOP_MILLISECONDS 60000

/* Waking for each name would slow a build down. The gate does not wait for this. */
#define GATHER_MILLISECONDS 1

struct warden {
	struct protection *protection;
	const struct kernel_view *kernel;
	struct gate gate;
	struct map batch; /* who changed each path */
	bool missed;
	u64 caught_up; /* CLOCK_BOOTTIME when no change was last waiting */
	pid_t last_pid;
	enum actor last_actor;
	int cgroup;
	int collector; /* a pidfd, until it has gone */
	int signals;
};

static bool is_in_cgroup(const struct warden *warden, pid_t pid)
{
	SCOPED(buffer_free) struct buffer cgroups = { 0 };
	AUTO_FREE char *path = format_string("/proc/%d/cgroup", pid);
	AUTO_FREE char *name = format_string("/sworn-%s", warden->protection->run_id);

	return !read_file(AT_FDCWD, path, 1 << 16, &cgroups) && cgroups.size &&
	       strstr(cgroups.data, name);
}

/* A process is still in the cgroup when its end is noted, so in this order none is missed. */
static enum actor actor_of(const struct warden *warden, pid_t pid)
{
	if (pid == NO_PID)
		return BY_UNKNOWN;
	if (pid && (pid == getpid() || is_in_cgroup(warden, pid) ||
		    warden->kernel->exits[pid % EXIT_TIMES] >= warden->caught_up))
		return BY_RUN;
	return BY_OUTSIDER;
}

/* A file that both have changed is taken for the run's, since it is only looked at once. */
static void gather(void *context, const char *path, pid_t pid)
{
	struct warden *warden = context;
	enum actor *known = path ? map_get(&warden->batch, text_of(path), sizeof(*known)) : NULL;

	if (pid != warden->last_pid)
		warden->last_actor = actor_of(warden, pid);
	warden->last_pid = pid;
	if (!known)
		warden->missed = true;
	else if (warden->last_actor > *known)
		*known = warden->last_actor;
}

static void finish_batch(struct warden *warden)
{
	struct protection *protection = warden->protection;
	struct error ignored;

	protection->excludes_stale |= map_count(&protection->unmasked) > 0;
	apply_covers(protection, &ignored);
	hide_found(protection);
	apply_covers(protection, &ignored);
	if (protection->excludes_stale && !protection->closing)
		exclude_masks(protection, false);
	array_for_each(folder, &protection->gated)
		gate_add(&warden->gate, *folder);
	strings_free(&protection->gated);
	journal_flush(&protection->journal);
}

/* Returns whether there was any change. */
static bool catch_up(struct warden *warden)
{
	struct protection *protection = warden->protection;
	bool any;
	const enum actor *actor;
	u64 now;

	warden->last_pid = NO_PID;
	warden->last_actor = BY_UNKNOWN;
	do
		now = clock_now(CLOCK_BOOTTIME);
	while (changes_read(&protection->changes, gather, warden));
	warden->caught_up = now;
	any = map_count(&warden->batch);
	map_for_each(actor, &warden->batch)
		inspect(protection, map_key(actor).data, *actor);
	map_free(&warden->batch);
	if (warden->missed)
		inspect_everything(protection, BY_UNKNOWN);
	warden->missed = false;
	finish_batch(warden);
	return any;
}

/* The open found its file before the warden looked, and that may have lost its name since. */
static bool is_unsafe_leftover(struct protection *protection, const char *path, int file)
{
	AUTO_FREE char *inode = NULL;
	struct stat opened, present;

	if (fstat(file, &opened) || (!user_stat(path, &present) && present.st_ino == opened.st_ino))
		return false;
	inode = format_string("%lu", opened.st_ino);
	return journal_has(&protection->journal, RECORD("taken inode", path, inode)) ||
	       has_unsafe_settings(protection, path, file);
}

/* A configuration is looked at again in any case: it can be written under another name. */
static bool may_be_opened(struct warden *warden, const struct gate_question *question)
{
	struct protection *protection = warden->protection;
	bool *unfinished;

	catch_up(warden);
	if (question->mask)
		return git_may_read_mask(protection, question->mask);
	unfinished = map_find(&protection->deferred, text_of(question->path));
	if (unfinished)
		*unfinished = true;
	if (unfinished || journal_has(&protection->journal, RECORD("git file", question->path)))
		inspect(protection, question->path, BY_RUN);
	if (unfinished)
		*unfinished = false;
	return !is_unsafe_leftover(protection, question->path, question->fd);
}

static bool is_over(struct warden *warden, const struct pollfd *collector)
{
	SCOPED(override_end) bool overriding = override_begin(true);
	SCOPED(buffer_free) struct buffer events = { 0 };
	struct signalfd_siginfo signal;

	if (read(warden->signals, &signal, sizeof(signal)) > 0 && signal.ssi_code == SI_QUEUE &&
	    !signal.ssi_uid)
		return true;
	if (collector->revents)
		close_fd(&warden->collector);
	return warden->collector < 0 &&
	       (read_file(warden->cgroup, "cgroup.events", 4096, &events) ||
		!strstr(events.data, "populated 1"));
}

static int patience_of(const struct warden *warden, bool busy)
{
	if (busy)
		return GATHER_MILLISECONDS;
	if (warden->protection->changes.incomplete)
		return RESCAN_MILLISECONDS;
	return warden->collector < 0 ? ORPHAN_POLL_MILLISECONDS : -1;
}

static void watch(struct warden *warden)
{
	const struct changes *changes = &warden->protection->changes;
	struct gate_question question;

	for (bool busy = false;; busy = catch_up(warden)) {
		struct pollfd waits[] = { { warden->collector, POLLIN, 0 },
					  { warden->signals, POLLIN, 0 },
					  { warden->gate.channel[0], POLLIN, 0 },
					  { busy ? -1 : changes->fanotify, POLLIN, 0 },
					  { busy ? -1 : changes->inotify, POLLIN, 0 } };

		if (!poll(waits, COUNT_OF(waits), patience_of(warden, busy)) && !busy)
			warden->missed = changes->incomplete;
		while (gate_next(&warden->gate, &question))
			gate_answer(&warden->gate, &question, may_be_opened(warden, &question));
		if (is_over(warden, &waits[0]))
			return;
	}
}

void settle(struct protection *protection)
{
	const void *unfinished;

	protection->closing = true;
	map_for_each(unfinished, &protection->deferred)
		inspect(protection, map_key(unfinished).data, BY_RUN);
	settle_protected(protection);
	tidy_settings(protection);
	exclude_write_back(protection);
	journal_add(&protection->journal, RECORD("settled"));
	journal_flush(&protection->journal);
}

static int compare_numbers(const void *first, const void *second)
{
	return *(const int *)first - *(const int *)second;
}

/* Above all the collector's output, whose reader would otherwise wait for the warden too. */
static void close_others(const struct warden *warden, int ready)
{
	const struct protection *protection = warden->protection;
	const struct mount_view *view = &protection->view;
	int kept[] = { ready,
		       warden->cgroup,
		       warden->collector,
		       protection->journal.file,
		       protection->journal.folder,
		       protection->changes.fanotify,
		       protection->changes.inotify,
		       view->masks,
		       view->own.mounts,
		       view->own.root,
		       view->host.mounts,
		       view->host.root };
	int nothing = open("/dev/null", O_RDWR);
	unsigned next = STDERR_FILENO + 1;

	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(nothing, fd);
	qsort(kept, COUNT_OF(kept), sizeof(int), compare_numbers);
	for (size_t i = 0; i < COUNT_OF(kept); i++) {
		if (kept[i] > (int)next)
			close_range(next, (unsigned)kept[i] - 1, 0);
		if (kept[i] >= (int)next)
			next = (unsigned)kept[i] + 1;
	}
	close_range(next, ~0U, 0);
}

static int move_in(struct warden *warden, int inbox)
{
	struct flock whole = { .l_type = F_WRLCK };
	sigset_t stop;

	close_others(warden, inbox);
	sigfillset(&stop);
	sigprocmask(SIG_BLOCK, &stop, NULL);
	warden->signals = signalfd(-1, &stop, SFD_NONBLOCK | SFD_CLOEXEC);
	prctl(PR_SET_NAME, WARDEN_NAME);
	setpriority(PRIO_PROCESS, 0, HIGHEST_PRIORITY);
	if (warden->signals < 0 || setsid() < 0 || chdir("/") ||
	    fcntl(warden->protection->journal.file, F_SETLK, &whole))
		return -errno;
	gate_start(&warden->gate, warden->protection);
	return moves_are_needed(warden->protection)
		       ? moves_start(warden->protection, warden->kernel, inbox)
		       : 0;
}

_Noreturn static void be_warden(struct warden *warden, int inbox)
{
	struct protection *protection = warden->protection;
	int err = move_in(warden, inbox);
	SCOPED(rights_restore) struct rights own = rights_borrow(protection->user);

	if (!err)
		catch_up(warden);
	send(inbox, &err, sizeof(err), MSG_NOSIGNAL);
	if (err)
		_exit(1);
	watch(warden);
	protection->closing = true;
	warden->missed = protection->changes.incomplete;
	catch_up(warden);
	recheck_repositories(protection);
	settle(protection);
	_exit(0);
}

static bool has_work(const struct protection *protection)
{
	return map_count(&protection->changes.folders) || protection->changes.incomplete ||
	       moves_are_needed(protection);
}

int protect_start(struct protection *protection, const struct kernel_view *kernel, int cgroup,
		  struct error *error)
{
	struct warden warden = { protection, kernel, .cgroup = cgroup };
	int ends[2], err = -ECHILD;
	pid_t pid;

	if (!protection || !has_work(protection))
		return 0;
	warden.collector = pidfd_open(getpid(), 0);
	if (warden.collector < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return fail_system(error, errno, "cannot start the warden");
	pid = journal_flush(&protection->journal) ? -1 : fork();
	if (!pid)
		be_warden(&warden, ends[1]);
	close(ends[1]);
	close(warden.collector);
	protection->inbox = ends[0];
	protection->warden = pid < 0 ? -1 : pidfd_open(pid, 0);
	if (pid < 0)
		err = -errno;
	else
		TEMP_FAILURE_RETRY(recv(ends[0], &err, sizeof(err), 0));
	changes_free(&protection->changes);
	return err ? fail_system(error, err, "cannot start the warden") : 0;
}

static pid_t holder_of(const struct journal *journal)
{
	struct flock whole = { .l_type = F_WRLCK };

	return fcntl(journal->file, F_GETLK, &whole) || whole.l_type == F_UNLCK ? 0 : whole.l_pid;
}

void warden_stop(const struct journal *journal)
{
	pid_t pid = holder_of(journal);
	AUTO_FD int process = pid ? pidfd_open(pid, 0) : -1;
	struct pollfd ended = { process, POLLIN, 0 };

	if (process < 0)
		return;
	if (holder_of(journal) == pid) {
		sigqueue(pid, SIGTERM, (union sigval){ 0 });
		pidfd_send_signal(process, SIGCONT, NULL, 0);
		if (TEMP_FAILURE_RETRY(poll(&ended, 1, STOP_MILLISECONDS)) <= 0)
			pidfd_send_signal(process, SIGKILL, NULL, 0);
	}
	TEMP_FAILURE_RETRY(poll(&ended, 1, STOP_MILLISECONDS));
}
