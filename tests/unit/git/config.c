// SPDX-License-Identifier: Apache-2.0
#include "git/config.h"

#include "git/properties.h"
#include "support/bytes.h"

/* With a "|" after each setting, and then "?" and the rest of the text if that is malformed. */
static const char *describe(struct text text, struct buffer *out)
{
	SCOPED(git_settings_free) git_setting_list settings = { 0 };
	size_t good = git_config_parse(text, &settings);

	buffer_add_string(out, "");
	array_for_each(setting, &settings)
		buffer_printf(out, "%s%s%s|", setting->key, setting->value ? "=" : "",
			      setting->value ? setting->value : "");
	if (good < text.size)
		buffer_printf(out, "?%s", text.data + good);
	return out->data;
}

Test(git_config, reads_as_git_does)
{
	static const struct {
		struct text text;
		const char *read;
	} cases[] = {
		{ BYTES_INIT(""), "" },
		{ BYTES_INIT("[Core]\n\tFileMode = True\n"), "core.filemode=True|" },
		{ BYTES_INIT("[a]\nflag\nempty =\nlast"), "a.flag|a.empty=|a.last|" },
		{ BYTES_INIT("k = v\n[a]k=w"), "k=v|a.k=w|" },
		{ BYTES_INIT("[a.B]k\n[a \"B\"]k\n[a.B \"C\"]k"), "a.b.k|a.B.k|a.b.C.k|" },
		{ BYTES_INIT("[a \"\\\"\\n]\"] [b] [c \"\\\\\"] k"), "c.\\.k|" },
		{ BYTES_INIT("[ \"x\"]k\n[a \"\"]k"), ".x.k|a..k|" },
		{ BYTES_INIT("\xef\xbb\xbf[a]\r\nk = v\r\nflag\r\n"), "a.k=v|a.flag|" },
		{ BYTES_INIT("[a]\rk = v\r"), "a.k=v|" },
		{ BYTES_INIT("k =  a  \" ;# \"b \t; c"), "k=a   ;# b|" },
		{ BYTES_INIT("k = \\n\\t\\b\\\\\\\""), "k=\n\t\b\\\"|" },
		{ BYTES_INIT("k = a \\\n[b] \\\r\n\"c\\\nd\"\nl = \\"), "k=a [b] cd|l=|" },
		{ BYTES_INIT("# \\\nk = a # \\\nl"), "k=a|l|" },
		{ BYTES_INIT("k = a\0b\n;\0\nl"), "k=a|l|" },
		{ BYTES_INIT("\xef\xbb[a]"), "?\xef\xbb[a]" },
		{ BYTES_INIT("k\n[]"), "k|?[]" },
		{ BYTES_INIT("[a \"b\" ]"), "?[a \"b\" ]" },
		{ BYTES_INIT("[a \"b\\\n\"]"), "?[a \"b\\\n\"]" },
		{ BYTES_INIT("[a] k = \"v\nl"), "?k = \"v\nl" },
		{ BYTES_INIT("k = \\x"), "?k = \\x" },
		{ BYTES_INIT("k ; c"), "?k ; c" },
		{ BYTES_INIT("1k"), "?1k" },
		{ BYTES_INIT("\fk"), "?\fk" },
		{ BYTES_INIT("k\n\0l"), "k|?" },
		/* Git accepts these. */
		{ BYTES_INIT("[core \"pager\0\"]k = v"), "?[core \"pager" },
		{ BYTES_INIT("k = a\tb"), "k=a b|" },
		{ BYTES_INIT("k = a\rb"), "?k = a\rb" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		SCOPED(buffer_free) struct buffer read = { 0 };

		expect_text(text_of(describe(cases[i].text, &read)), text_of(cases[i].read));
		cr_expect(properties_hold(cases[i].text), "%s", cases[i].text.data);
	}
}

Test(git_config, a_setting_spans_its_lines_and_comment)
{
	SCOPED(git_settings_free) git_setting_list settings = { 0 };
	struct text text = text_of("[a] k = b\\\nc ; d\r\n");
	const struct git_setting *only;

	git_config_parse(text, &settings);
	cr_assert_eq(settings.count, 1);
	only = settings.items;
	expect_text((struct text){ text.data + only->start, only->end - only->start },
		    text_of("k = b\\\nc ; d"));
}

Test(git_config, a_long_header_cannot_multiply_memory)
{
	static const struct {
		int header_bytes, settings;
		bool good;
	} cases[] = {
		{ 4096, 100, true },
		{ 4097, 1, false },
		{ 4096, 50000, false },
		{ 20, 50000, true },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		SCOPED(git_settings_free) git_setting_list settings = { 0 };
		SCOPED(buffer_free) struct buffer file = { 0 };

		buffer_printf(&file, "[%0*d]", cases[i].header_bytes, 0);
		for (int line = 0; line < cases[i].settings; line++)
			buffer_add_string(&file, "k\n");
		cr_expect_eq(git_config_parse(buffer_text(&file), &settings) == file.size,
			     cases[i].good, "case %zu", i);
		cr_expect_lt(settings.count * cases[i].header_bytes, 2 << 20);
	}
}

Test(git_config, formats_a_setting)
{
	static const char *const cases[][3] = {
		{ "core.bare", "false", "[core]\n\tbare = false\n" },
		{ "a.b.\"C.flag", NULL, "[a \"b.\\\"C\"]\n\tflag\n" },
		{ "a.k", "x\n[b]\\", "[a]\n\tk = \"x\\n[b]\\\\\"\n" },
		{ "a.k", "x\r", "[a]\n\tk = \"x\r\"\n" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		SCOPED(buffer_free) struct buffer file = { 0 };

		git_setting_format(&file, cases[i][0], cases[i][1]);
		cr_expect_str_eq(file.data, cases[i][2]);
	}
}
