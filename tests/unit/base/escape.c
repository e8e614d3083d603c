// SPDX-License-Identifier: Apache-2.0
#include "base/escape.h"

#include "base/memory.h"
#include "support/bytes.h"

Test(escape, nothing_reaches_a_terminal_but_text)
{
	static const struct {
		struct text raw;
		const char *shown;
	} cases[] = {
		{ BYTES_INIT(""), "" },
		{ BYTES_INIT("caf\xc3\xa9 \xf0\x9d\x84\x9e"), "caf\xc3\xa9 \xf0\x9d\x84\x9e" },
		{ BYTES_INIT("\x1b[2J\r\0\x7f"), "\\x1b[2J\\x0d\\x00\\x7f" },
		{ BYTES_INIT("a\nb\t\\n"), "a\\nb\\t\\\\n" },
		{ BYTES_INIT("\xc2\x9b\xe2\x80\x8b"), "\\u009b\\u200b" },
		{ BYTES_INIT("\xc0\x80\xed\xa0\x80\xe2\x82"),
		  "\\xc0\\x80\\xed\\xa0\\x80\\xe2\\x82" },
		{ BYTES_INIT("\xf4\x90\x80\x80"), "\\xf4\\x90\\x80\\x80" },
	};
	SCOPED(buffer_free) struct buffer out = { 0 };

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		buffer_clear(&out);
		add_for_terminal(&out, cases[i].raw);
		cr_expect_str_eq(out.data, cases[i].shown);
	}
	buffer_clear(&out);
	add_message_for_terminal(&out, BYTES("a\n\\\x1b"));
	cr_expect_str_eq(out.data, "a\n\\\\x1b");
}

Test(escape, jansson_reads_back_any_bytes_and_agrees_on_utf8)
{
	static const char alphabet[] = "a\"\\\0\n\x7f\x80\x9b\xa0\xbf\xc2\xe0\xe2\xed\xf0\xf4\xff";
	SCOPED(buffer_free) struct buffer out = { 0 };

	srandom(1);
	for (int round = 0; round < 20000; round++) {
		char bytes[6];
		struct text text = { bytes, (size_t)random() % sizeof(bytes) };
		AUTO(json_decref) json_t *object = json_object();
		AUTO(json_decref) json_t *strict = NULL;
		AUTO(json_decref) json_t *parsed = NULL;
		bool exact;

		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = alphabet[(size_t)random() % (sizeof(alphabet) - 1)];
		buffer_clear(&out);
		exact = add_json_string(&out, text);
		parsed = json_loadb(out.data, out.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
		strict = json_stringn(text.data, text.size);
		json_set_text(object, "k", text);
		cr_assert(json_equal(parsed, json_object_get(object, "k")));
		cr_assert(exact == (strict != NULL) && exact == is_utf8(text));
		cr_assert(exact ? json_equal(parsed, strict) : json_object_size(object) == 2);
	}
}

Test(escape, a_byte_is_escaped_alike_wherever_it_is_in_a_long_string)
{
	static const char plain[] = " !#[]~ !#[]~ !#[]~ ";
	SCOPED(buffer_free) struct buffer alone = { 0 };
	SCOPED(buffer_free) struct buffer out = { 0 };

	for (int value = 0; value < 256; value++) {
		char byte = (char)value;

		buffer_clear(&alone);
		add_json_string(&alone, (struct text){ &byte, 1 });
		for (int at = 0; plain[at]; at++) {
			AUTO_FREE char *text = copy_string(plain);
			AUTO_FREE char *wanted =
				format_string("\"%.*s%.*s%s\"", at, plain, (int)alone.size - 2,
					      alone.data + 1, plain + at + 1);

			text[at] = byte;
			buffer_clear(&out);
			add_json_string(&out, (struct text){ text, strlen(plain) });
			cr_assert_str_eq(out.data, wanted);
		}
	}
}

Test(escape, base64_and_hex_match_rfc_4648)
{
	static const char *const wanted[] = { "", "Zg==", "Zm8=", "Zm9v", "Zm9vYg==" };
	SCOPED(buffer_free) struct buffer out = { 0 };

	for (size_t size = 0; size < COUNT_OF(wanted); size++) {
		add_base64(&out, (struct text){ "foob", size });
		cr_expect_str_eq(out.data, wanted[size]);
		buffer_clear(&out);
	}
	add_hex(&out, BYTES("\0\x9f\xff"));
	cr_expect_str_eq(out.data, "009fff");
}

Test(escape, a_list_with_stray_bytes_gets_an_exact_sibling)
{
	AUTO(json_decref) json_t *object = json_object();
	AUTO_FREE char *json = NULL;

	json_set_list(object, "argv", BYTES("f\0\xff\0"));
	json = json_dumps(object, JSON_COMPACT | JSON_ENSURE_ASCII);
	cr_expect_str_eq(json,
			 "{\"argv\":[\"f\",\"\\uFFFD\"],\"argv_base64\":[\"Zg==\",\"/w==\"]}");
}
