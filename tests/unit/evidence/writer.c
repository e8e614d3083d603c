// SPDX-License-Identifier: Apache-2.0
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/escape.h"
#include "base/file.h"
#include "base/memory.h"
#include "evidence/encoder.h"
#include "evidence/fixture.h"

TestSuite(writer, .init = log_fixture_start, .fini = log_fixture_end);

static int attach(const char *name, const char *content)
{
	return writer_attach(the.writer, name, text_of(content), &the.error);
}

static void expect_attached(const char *name, const char *content)
{
	SCOPED(buffer_free) struct buffer found = { 0 };

	MUST(reader_attachment(the.reader, name, &found, &the.error));
	expect_text(buffer_text(&found), text_of(content));
}

static void close_and_expect(u64 events)
{
	MUST(writer_close(the.writer, &the.error));
	cr_assert_eq(read_afresh()->integrity, INTEGRITY_CLOSED);
	cr_assert_eq(reader_status(the.reader)->events, events);
}

/* Writes stop at `size` with an error, as they do on a full disk. */
static void limit_files_to(rlim_t size)
{
	signal(SIGXFSZ, SIG_IGN);
	MUST(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ size, RLIM_INFINITY }));
}

Test(writer, an_empty_seal_writes_nothing)
{
	seal(1);
	cr_expect_eq(file_size(FIRST_SEGMENT), sizeof(struct log_header));
	close_and_expect(0);
	expect_end();
}

Test(writer, a_full_disk_leaves_the_log_as_it_was)
{
	size_t room = 0;
	size_t size;

	append_read("/a", 0);
	seal(1);
	size = file_size(FIRST_SEGMENT);
	append_read("/b", 0);
	for (limit_files_to(size); writer_seal(the.writer, 2, &the.error);
	     limit_files_to(size + ++room))
		cr_assert_eq(file_size(FIRST_SEGMENT), size);
	cr_expect_eq(file_size(FIRST_SEGMENT), size + room);
	limit_files_to(RLIM_INFINITY);
	close_and_expect(2);
}

Test(writer, a_full_disk_leaves_no_segment_file_or_close_behind)
{
	u64 position;

	MUST(attach("a", "old"));
	the.options.segment_bytes = 1;
	MUST(resume(&position));
	limit_files_to(50);
	cr_expect_eq(attach("a", "new"), -EFBIG);
	cr_expect_eq(attach("b", "so long that the file itself, not only its binding, fails"),
		     -EFBIG);
	cr_expect_eq(writer_close(the.writer, &the.error), -EFBIG);
	append_read("/a", 0);
	cr_expect_eq(writer_seal(the.writer, 1, &the.error), -EFBIG);
	limit_files_to(RLIM_INFINITY);
	cr_expect(!file_exists("run/log.000002"));
	cr_expect_eq(read_afresh()->integrity, INTEGRITY_UNFINISHED);
	cr_expect_str_eq(reader_status(the.reader)->unbound, "");
	close_and_expect(1);
	expect_attached("a", "old");
}

static void resume_from_each_tear(const char *segment)
{
	SCOPED(buffer_free) struct buffer whole = { 0 };
	size_t start;
	u64 position;

	writer_append(the.writer, &(struct event){ .time = 500, .result = RESULT_UNKNOWN });
	seal(11);
	start = file_exists(segment) ? file_size(segment) : 0;
	append_read("/torn", 0);
	seal(22);
	MUST(read_file(AT_FDCWD, segment, MIB, &whole));
	for (size_t size = start; size < whole.size; size++) {
		put_file(segment, (struct text){ whole.data, size });
		MUST(resume(&position));
		cr_assert_eq(position, 11);
		cr_assert_eq(append_read("/again", 0), 2);
		writer_set_result(the.writer, 1, EACCES, text_of(NULL));
		close_and_expect(2);
		cr_assert_eq(next_event()->result, EACCES);
		cr_assert_eq(next_event()->time, 500);
		MUST(unlink("run/" CLOSE_FILE));
	}
}

Test(writer, resumes_after_a_block_torn_at_any_length)
{
	resume_from_each_tear(FIRST_SEGMENT);
}

Test(writer, resumes_after_a_new_segment_torn_at_any_length)
{
	u64 position;

	the.options.segment_bytes = 1;
	MUST(resume(&position));
	resume_from_each_tear("run/log.000003");
}

Test(writer, resumes_only_its_own_unaltered_and_unfinished_log)
{
	AUTO(key_free) struct signing_key *other = NULL;
	u64 position;

	MUST(attach("a", "signed"));
	MUST(key_load("other", &other, &the.error));
	the.options.key = other;
	cr_expect_eq(resume(&position), -EKEYREJECTED);
	the.options.key = the.key;
	the.options.run_id = "another";
	cr_expect_eq(resume(&position), -EINVAL);
	the.options.run_id = "id";
	put_file("run/a", BYTES("edited"));
	cr_expect_eq(resume(&position), -EBADMSG);
	put_file("run/a", BYTES("signed"));
	MUST(resume(&position));
	close_and_expect(0);
	cr_expect_eq(attach("b", ""), -EALREADY);
	cr_expect_eq(resume(&position), -EALREADY);
	cr_expect_eq(writer_create(&the.options, &the.writer, &the.error), -EEXIST);
}

Test(writer, stops_once_another_has_taken_over)
{
	AUTO(writer_free) struct writer *first = MOVE(the.writer);
	u64 position;

	MUST(resume(&position));
	append_read("/second", 0);
	seal(1);
	writer_append(first, &(struct event){ .op = OP_EXIT });
	cr_expect_eq(writer_seal(first, 1, &the.error), -ESTALE);
	close_and_expect(1);
}

Test(writer, finishes_a_replacement_that_a_crash_interrupted)
{
	u64 position;

	MUST(attach("a", "old"));
	MUST(attach("a", "new"));
	MUST(rename("run/a", "run/" PENDING_FILE));
	put_file("run/a", BYTES("old"));
	cr_expect_eq(read_afresh()->integrity, INTEGRITY_UNFINISHED);
	expect_attached("a", "new");
	MUST(resume(&position));
	close_and_expect(0);
	expect_attached("a", "new");
}

Test(writer, closes_only_once_every_file_is_bound)
{
	put_file("run/stdout", BYTES("captured"));
	MUST(chmod("run/stdout", 0666));
	cr_expect_eq(writer_close(the.writer, &the.error), -ENOTEMPTY);
	cr_expect(strstr(the.error.text, "stdout"));
	MUST(attach("stdout", "captured"));
	cr_expect_eq(file_mode("run/stdout"), 0600);
	close_and_expect(0);
	expect_attached("stdout", "captured");
}

Test(writer, follows_no_link_and_takes_no_name_of_the_log)
{
	static const char *const names[] = { "", "../a", ".a", "log.000002", CLOSE_FILE };

	for (size_t i = 0; i < COUNT_OF(names); i++)
		cr_expect_eq(attach(names[i], "x"), -EINVAL, "%s", names[i]);
	put_file("outside", BYTES("untouched"));
	MUST(symlink("../outside", "run/a") || symlink("../outside", "run/" PENDING_FILE));
	MUST(attach("a", "x"));
	cr_expect_eq(file_size("outside"), strlen("untouched"));
	close_and_expect(0);
}

Test(writer, cuts_and_marks_what_a_reader_would_refuse)
{
	AUTO_FREE char *bytes = allocate(LIST_BYTES_MAX + 1, 1);
	struct text name = { bytes, NAME_BYTES_MAX + 1 };
	struct text longest = { bytes, NAME_BYTES_MAX };

	writer_append(the.writer, &(struct event){ .path = name });
	writer_append(the.writer, &(struct event){ .to = name });
	writer_append(the.writer, &(struct event){ .actor.exe = name });
	writer_append(the.writer, &(struct event){ .actor.exe = name });
	writer_append(the.writer, &(struct event){ .rule = name });
	writer_append(the.writer, &(struct event){ .argv = { bytes, LIST_BYTES_MAX + 1 } });
	writer_append(the.writer, &(struct event){ .path = longest, .sha256 = BYTES("short") });
	close_and_expect(7);
	for (int seq = 1; seq <= 5; seq++)
		cr_expect_eq(next_event()->flags, EVENT_PATH_CUT, "event %d", seq);
	cr_expect_eq(next_event()->flags, EVENT_ARGV_CUT);
	cr_expect_eq(next_event()->flags, 0);
}

Test(writer, keeps_the_strings_of_a_block_that_has_more_than_its_table_holds)
{
	const u32 count = STRING_SLOTS + 1;
	u32 right = 0;

	for (u32 i = 0; i < 2 * count; i++)
		writer_append(the.writer, &(struct event){ .op = OP_READ, .actor.pid = i % count });
	close_and_expect(2ULL * count);
	for (u32 i = 0; i < 2 * count; i++)
		right += next_event()->actor.pid == i % count;
	cr_expect_eq(right, 2 * count);
}

Test(writer, refuses_a_block_that_was_filled_past_the_limit)
{
	AUTO_FREE char *bytes = allocate(LIST_BYTES_MAX, 1);

	for (size_t size = 0; size < BLOCK_BYTES_MAX; size += LIST_BYTES_MAX)
		writer_append(the.writer, &(struct event){ .argv = { bytes, LIST_BYTES_MAX } });
	cr_expect(writer_full(the.writer));
	cr_expect_eq(writer_seal(the.writer, 1, &the.error), -EOVERFLOW);
	cr_expect_eq(read_afresh()->integrity, INTEGRITY_UNFINISHED);
}

Test(writer, does_not_close_a_log_that_lost_a_note)
{
	AUTO_FREE char *text = format_string("%*s", (int)NOTES_BYTES_MAX, "");
	AUTO(json_decref) json_t *note = json_pack("{ss}", "text", text);

	writer_note(the.writer, note);
	cr_expect_eq(writer_close(the.writer, &the.error), -EOVERFLOW);
	cr_expect_eq(read_afresh()->integrity, INTEGRITY_UNFINISHED);
}

Test(writer, leaves_signals_to_the_caller)
{
	sigset_t set;

	/* Blocked only now, after the writer's thread began: it would die of this if it took it. */
	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	MUST(sigprocmask(SIG_BLOCK, &set, NULL));
	MUST(kill(getpid(), SIGUSR1));
	append_read("/a", 0);
	close_and_expect(1);
	cr_expect_eq(sigtimedwait(&set, NULL, &(struct timespec){ 0 }), SIGUSR1);
}
