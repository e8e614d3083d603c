// SPDX-License-Identifier: Apache-2.0
#include "host/retention.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/scope.h"
#include "support/bytes.h"
#include "support/scratch.h"

#define DAY (86400 * SECOND)

static struct error error;

static void start(void)
{
	scratch_enter();
	setenv("SWORN_STATE_DIR", ".", 1);
	cr_assert(!mkdir("runs", 0700));
}

TestSuite(retention, .init = start, .fini = scratch_leave);

static bool is_live(const char *id)
{
	return strstr(id, "live");
}

/* Returns the disk that it takes. */
static u64 set_age(const char *path, int days)
{
	struct timespec then = { .tv_sec = time(NULL) - days * 86400 };
	struct stat status;

	cr_assert(!utimensat(AT_FDCWD, path, (struct timespec[]){ then, then }, 0));
	cr_assert(!stat(path, &status));
	return (u64)status.st_blocks * 512;
}

static u64 add_run(const char *folder, int days)
{
	AUTO_FREE char *log = format_string("%s/log", folder);

	cr_assert(!mkdir(folder, 0700));
	put_file(log, (struct text){ (char[8192]){ 1 }, 8192 });
	return set_age(log, days) + set_age(folder, days);
}

static u64 apply(u64 max_bytes, u64 max_age)
{
	u64 removed = 99;

	cr_assert_eq(retention_apply(max_bytes, max_age, is_live, &removed, &error), 0, "%s",
		     error.text);
	return removed;
}

Test(retention, age_counts_from_the_last_write)
{
	add_run("runs/1", 40);
	add_run("runs/2-live", 40);
	add_run("runs/3", 40);
	set_age("runs/3/log", 1);
	add_run("runs/4", -40);
	cr_expect_eq(apply(0, 0), 0);
	cr_expect_eq(apply(0, 30 * DAY), 1);
	cr_expect(!file_exists("runs/1") && file_exists("runs/2-live/log"));
	cr_expect(file_exists("runs/3/log") && file_exists("runs/4/log"));
}

Test(retention, the_oldest_go_until_the_rest_fit_and_live_ones_count)
{
	u64 all = add_run("runs/1-live", 9) + add_run("runs/2", 1) + add_run("runs/3", 3) +
		  add_run("runs/4", 2);

	cr_expect_eq(apply(all, 0), 0);
	cr_expect_eq(apply(all - 1, 0), 1);
	cr_expect(!file_exists("runs/3") && file_exists("runs/2") && file_exists("runs/4"));
	cr_expect_eq(apply(1, 0), 2);
	cr_expect(file_exists("runs/1-live/log"));
}

Test(retention, what_is_not_the_stores_own_stays)
{
	add_run("chosen", 40);
	add_run("runs/lost+found", 40);
	add_run("runs/4", 40);
	cr_assert(!symlink("../chosen", "runs/1") && !symlink("../gone", "runs/2"));
	cr_assert(!symlink("../gone", "runs/3-live") && !symlink("../../chosen", "runs/4/link"));
	cr_expect_eq(apply(1, DAY), 2);
	cr_expect(file_exists("runs/1/log") && file_exists("runs/lost+found/log"));
	cr_expect(unlink("runs/2") && !unlink("runs/3-live") && !file_exists("runs/4"));
}

Test(retention, a_stuck_run_is_reported_and_holds_up_no_other)
{
	u64 removed;

	add_run("runs/1", 40);
	cr_assert(!mkdir("runs/1/folder", 0700));
	set_age("runs/1/folder", 40);
	set_age("runs/1", 40);
	add_run("runs/2", 39);
	cr_expect_eq(retention_apply(0, DAY, is_live, &removed, &error), -ENOTEMPTY);
	cr_expect(removed == 1 && strstr(error.text, "runs/1") && !file_exists("runs/2"));
}

Test(retention, a_host_with_no_runs_yet_is_fine)
{
	cr_assert(!rmdir("runs"));
	cr_expect_eq(apply(1, 1), 0);
}

Test(retention, a_quarantine_counts_and_goes_with_its_run)
{
	u64 both = add_run("runs/1", 2) + add_run("runs/2", 1);

	cr_expect_eq(apply(both, 0), 0);
	cr_assert(!mkdir("quarantine", 0700));
	add_run("quarantine/1", 2);
	cr_expect_eq(apply(both, 0), 1);
	cr_expect(!file_exists("quarantine/1") && !file_exists("runs/1") && file_exists("runs/2"));
}
