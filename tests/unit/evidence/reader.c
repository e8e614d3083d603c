// SPDX-License-Identifier: Apache-2.0
#include <errno.h>
#include <fcntl.h>

#include "base/escape.h"
#include "base/file.h"
#include "evidence/event_json.h"
#include "evidence/fields.h"
#include "evidence/fixture.h"

TestSuite(reader, .init = log_fixture_start, .fini = log_fixture_end);

static u32 pick(u32 choices)
{
	return (u32)random() % choices;
}

/* Texts of all short lengths, that often differ from one another in one byte only. */
static struct text random_text(char *room)
{
	size_t size = pick(4) ? 12 + pick(2) : pick(70);

	memset(room, 'a', size);
	if (size && pick(2))
		room[pick((u32)size)] = (char)pick(256);
	return (struct text){ room, size };
}

static struct event random_event(u64 seq)
{
	static char room[4][70];
	struct event event = { .seq = seq, .time = seq * seq * 1000, .op = OP_READ };
	struct text extra = random_text(room[3]);

	event.path = random_text(room[0]);
	event.actor.exe = random_text(room[1]);
	event.rule = random_text(room[2]);
	event.result = pick(4) ? 0 : (s32)pick(600) - 1;
	if (pick(2))
		return event;
	event.op = (enum op)(1 + pick(OP_END - 1));
	event.action = (enum action)pick(ACTION_END);
	event.verdict = (enum verdict)pick(VERDICT_END);
	event.flags = 1U << pick(12);
	event.actor = (struct actor){ pick(2), pick(2), pick(2), pick(2), event.actor.exe };
	event.address[pick(16)] = (u8)pick(2);
	event.port = (u16)pick(2);
	event.signal = pick(2);
	event.count = (u64)pick(2) << 63;
	if (extra.size <= RUN_ID_BYTES_MAX)
		memcpy((char *)&event +
			       text_fields[FIELD_TO + pick(FIELD_SHA256 - FIELD_TO)].offset,
		       &extra, sizeof(extra));
	return event;
}

Test(reader, gives_back_what_was_written)
{
	SCOPED(buffer_free) struct buffer written = { 0 };
	SCOPED(buffer_free) struct buffer found = { 0 };
	const u64 count = 40000;

	srandom(1);
	for (u64 seq = 1; seq <= count; seq++) {
		struct event event = random_event(seq);

		add_event_json(&written, &event);
		writer_append(the.writer, &event);
		if (writer_full(the.writer) || !pick(5000))
			seal(seq);
	}
	MUST(writer_close(the.writer, &the.error));
	cr_expect(read_afresh()->trusted);
	for (u64 seq = 1; seq <= count; seq++)
		add_event_json(&found, next_event());
	expect_end();
	cr_expect(text_equal(buffer_text(&found), buffer_text(&written)));
}

Test(reader, time_never_goes_back)
{
	static const u64 given[] = { 50, 20, 60, 10 }, wanted[] = { 50, 50, 60, 60 };

	for (size_t i = 0; i < COUNT_OF(given); i++) {
		writer_append(the.writer, &(struct event){ .time = given[i] });
		if (i == 2)
			seal(i);
	}
	seal(9);
	read_afresh();
	for (size_t i = 0; i < COUNT_OF(wanted); i++)
		cr_expect_eq(next_event()->time, wanted[i]);
}

Test(reader, joins_results_from_the_same_block_and_later_ones)
{
	const struct event *event;

	for (int i = 0; i < 4; i++)
		append_read("/a", RESULT_UNKNOWN);
	writer_set_result(the.writer, 3, ENOENT, text_of(NULL));
	writer_set_result(the.writer, 0, EIO, text_of(NULL));
	writer_set_result(the.writer, 5, EIO, text_of(NULL));
	seal(1);
	writer_set_result(the.writer, 1, EIO, text_of(NULL));
	seal(2);
	writer_set_result(the.writer, 1, EACCES, text_of("outer"));
	writer_set_result(the.writer, 2, 0, text_of(NULL));
	seal(3);
	read_afresh();
	event = next_event();
	cr_expect_eq(event->result, EACCES);
	expect_text(event->denied_by, BYTES("outer"));
	event = next_event();
	cr_expect(event->result == 0 && !event->denied_by.size);
	cr_expect_eq(next_event()->result, ENOENT);
	cr_expect_eq(next_event()->result, RESULT_UNKNOWN);
	expect_end();
}

/* Each result comes `lag` events after its own, or at the end and last first. */
static void expect_many_late_results(u64 lag)
{
	const u64 count = 200000;

	for (u64 step = 1; step <= count + lag; step++) {
		u64 seq = lag < count ? step - lag : 2 * count + 1 - step;

		if (step <= count)
			append_read(NULL, RESULT_UNKNOWN);
		if (step > lag)
			writer_set_result(the.writer, seq, (s32)(seq % 1000),
					  text_of(seq % 3 ? NULL : "outer"));
		if (step % 5000 == 0)
			seal(step);
	}
	MUST(writer_close(the.writer, &the.error));
	read_afresh();
	for (u64 seq = 1; seq <= count; seq++) {
		const struct event *event = next_event();

		if (event->result != (s32)(seq % 1000) || !event->denied_by.size != (seq % 3 != 0))
			cr_assert_fail("event %llu has the wrong result", seq);
	}
	expect_end();
}

Test(reader, joins_more_late_results_than_it_can_hold)
{
	expect_many_late_results(7000);
}

Test(reader, joins_them_in_any_order)
{
	expect_many_late_results(200000);
}

Test(reader, a_refresh_brings_events_notes_results_and_the_close)
{
	AUTO(json_decref) json_t *note = json_pack("{ss#}", "text", "a\0b", 3);
	const struct event *event;

	append_read("/slow", RESULT_UNKNOWN);
	seal(1);
	cr_expect_eq(read_afresh()->integrity, INTEGRITY_UNFINISHED);
	event = next_event();
	writer_set_result(the.writer, 1, EINTR, text_of(NULL));
	append_read("/next", 0);
	writer_note(the.writer, note);
	MUST(writer_close(the.writer, &the.error));
	expect_end();
	MUST(reader_refresh(the.reader, &the.error));
	cr_expect_eq(event->result, EINTR);
	expect_text(event->path, BYTES("/slow"));
	expect_text(next_event()->path, BYTES("/next"));
	cr_expect(json_equal(json_array_get(reader_notes(the.reader), 0), note));
	cr_expect_eq(reader_status(the.reader)->integrity, INTEGRITY_CLOSED);
}

Test(reader, the_last_event_outlives_a_result_that_a_refresh_replaces)
{
	const struct event *event;

	append_read("/slow", RESULT_UNKNOWN);
	writer_set_result(the.writer, 1, RESULT_UNKNOWN, text_of("outer"));
	seal(1);
	read_afresh();
	event = next_event();
	writer_set_result(the.writer, 1, EACCES, text_of(NULL));
	seal(2);
	MUST(reader_refresh(the.reader, &the.error));
	cr_expect_eq(event->result, EACCES);
	expect_text(event->denied_by, BYTES("outer"));
}

static void expect_refusal(void)
{
	const struct event *event;

	cr_assert_eq(reader_next(the.reader, &event, &the.error), -EBADMSG);
	cr_assert_eq(reader_next(the.reader, &event, &the.error), -EBADMSG);
	cr_assert_eq(reader_status(the.reader)->integrity, INTEGRITY_ALTERED);
}

Test(reader, does_not_trust_bytes_that_change_after_it_opened)
{
	SCOPED(buffer_free) struct buffer log = { 0 };

	append_read("/honest", 0);
	seal(1);
	MUST(read_file(AT_FDCWD, FIRST_SEGMENT, MIB, &log));
	for (size_t at = sizeof(struct log_header); at < log.size; at++) {
		put_file(FIRST_SEGMENT, buffer_text(&log));
		cr_assert_eq(read_afresh()->events, 1);
		log.data[at] ^= 1;
		put_file(FIRST_SEGMENT, (struct text){ log.data, at % 2 ? log.size : at });
		log.data[at] ^= 1;
		expect_refusal();
	}
}

Test(reader, does_not_take_another_well_signed_ending)
{
	u64 position;

	append_read("/first", 0);
	seal(1);
	read_afresh();
	MUST(truncate(FIRST_SEGMENT, sizeof(struct log_header)));
	MUST(resume(&position));
	append_read("/other", 0);
	seal(1);
	expect_refusal();
}

Test(reader, gives_only_a_file_that_is_bound_and_unchanged)
{
	SCOPED(buffer_free) struct buffer out = { 0 };

	MUST(writer_attach(the.writer, "a", BYTES("signed"), &the.error));
	put_file("run/b", BYTES("planted"));
	cr_expect_str_eq(read_afresh()->unbound, "b");
	put_file("run/a", BYTES("edited"));
	cr_expect_eq(reader_attachment(the.reader, "a", &out, &the.error), -EBADMSG);
	cr_expect_eq(reader_attachment(the.reader, "b", &out, &the.error), -ENOENT);
	cr_expect_eq(out.size, 0);
}

Test(event, every_number_has_a_name)
{
	for (enum op op = OP_FORK; op < OP_END; op++)
		cr_expect_str_neq(op_name(op), "unknown");
	for (enum action action = ACTION_NONE; action < ACTION_END; action++)
		cr_expect_str_neq(action_name(action), "unknown");
	cr_expect_str_eq(op_name(OP_END), "unknown");
	cr_expect_str_eq(result_name(RESULT_UNKNOWN), "unknown");
	cr_expect_str_eq(result_name(ENOENT), "ENOENT");
	cr_expect_str_eq(result_name(512), "E512");
}

Test(reader, the_writers_own_finds_any_change_to_a_block)
{
	AUTO_FD int segment = open(FIRST_SEGMENT, O_RDWR | O_CLOEXEC);
	off_t start = lseek(segment, 0, SEEK_END), end;

	append_read("/a", 0);
	seal(1);
	end = lseek(segment, 0, SEEK_END) - SIGNATURE_BYTES;
	append_read("/b", 0);
	seal(2);
	for (off_t at = start; at <= end; at++) {
		AUTO(reader_free) struct reader *reader = NULL;
		u8 byte, flipped;

		cr_assert_eq(pread(segment, &byte, 1, at), 1);
		flipped = at < end ? byte ^ 1 : byte;
		cr_assert_eq(pwrite(segment, &flipped, 1, at), 1);
		MUST(reader_open_own(the.options.dir, NULL, writer_head(the.writer), &reader,
				     &the.error));
		cr_assert_eq(reader_status(reader)->integrity,
			     at < end ? INTEGRITY_ALTERED : INTEGRITY_UNFINISHED);
		cr_assert_eq(pwrite(segment, &byte, 1, at), 1);
	}
}
