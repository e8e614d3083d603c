// SPDX-License-Identifier: Apache-2.0
#include "git/config.h"

#include "base/scope.h"

#define SECTION_BYTES_MAX 4096

/*
 * Each key repeats its section, so two bytes of input could cost 4 KiB. The keys together may take
 * a fixed amount, and so much more for each byte read.
 */
#define KEY_BYTES_BASE ((size_t)1 << 20)
#define KEY_BYTES_PER_BYTE 16

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct parser {
	struct text text;
	size_t at;
	struct buffer section; /* with its subsection and a last dot; empty before any header */
	size_t key_bytes;
};

static void parser_free(struct parser *parser)
{
	buffer_free(&parser->section);
}

/* Git has character classes of its own: no locale applies, and a form feed is not a space. */
static bool is_blank(char byte)
{
	return byte == ' ' || byte == '\t' || byte == '\r';
}

static char to_lower(char byte)
{
	return byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte;
}

static bool is_letter(char byte)
{
	return to_lower(byte) >= 'a' && to_lower(byte) <= 'z';
}

static bool is_in_name(char byte)
{
	return is_letter(byte) || (byte >= '0' && byte <= '9') || byte == '-';
}

static bool is_at_crlf(const struct parser *parser)
{
	return parser->text.size - parser->at >= 2 &&
	       !memcmp(parser->text.data + parser->at, "\r\n", 2);
}

/* CRLF and the end of the file both read as a newline. */
static char peek(const struct parser *parser)
{
	if (parser->at == parser->text.size || is_at_crlf(parser))
		return '\n';
	return parser->text.data[parser->at];
}

static char take(struct parser *parser)
{
	char byte = peek(parser);

	if (parser->at < parser->text.size)
		parser->at += is_at_crlf(parser) ? 2 : 1;
	return byte;
}

static bool take_if(struct parser *parser, char wanted)
{
	if (peek(parser) != wanted)
		return false;
	take(parser);
	return true;
}

static bool skip_comment(struct parser *parser)
{
	if (peek(parser) != '#' && peek(parser) != ';')
		return false;
	while (peek(parser) != '\n')
		take(parser);
	return true;
}

static bool parse_subsection(struct parser *parser)
{
	while (is_blank(peek(parser)))
		take(parser);
	if (!take_if(parser, '"'))
		return false;
	buffer_add_byte(&parser->section, '.');
	while (!take_if(parser, '"')) {
		char byte;

		take_if(parser, '\\');
		byte = take(parser);
		/* Git cuts the key at a NUL, so the subsection could pose as any name. */
		if (byte == '\n' || byte == '\0')
			return false;
		buffer_add_byte(&parser->section, byte);
	}
	return true;
}

static bool parse_header(struct parser *parser)
{
	struct buffer *section = &parser->section;

	buffer_clear(section);
	while (is_in_name(peek(parser)) || peek(parser) == '.')
		buffer_add_byte(section, to_lower(take(parser)));
	if (is_blank(peek(parser)) && !parse_subsection(parser))
		return false;
	if (!take_if(parser, ']') || !section->size || section->size > SECTION_BYTES_MAX)
		return false;
	buffer_add_byte(section, '.');
	return true;
}

static bool parse_escape(struct parser *parser, struct buffer *value)
{
	static const char written[] = "ntb\\\"", meant[] = "\n\t\b\\\"";
	char byte = take(parser);
	const char *known = memchr(written, byte, sizeof(written) - 1);

	if (known)
		buffer_add_byte(value, meant[known - written]);
	return known || byte == '\n';
}

/* Blanks outside quotes count only between other parts of the value. */
static bool parse_blanks(struct parser *parser, struct buffer *value)
{
	size_t start = parser->at;
	bool has_return = false;

	while (is_blank(peek(parser)))
		has_return |= take(parser) == '\r';
	if (!value->size || skip_comment(parser) || peek(parser) == '\n')
		return true;
	/* Older versions of git give spaces, as here. To a shell, a tab that is kept is the same.
	 */
	buffer_printf(value, "%*s", (int)(parser->at - start), "");
	return !has_return;
}

static bool parse_value(struct parser *parser, struct buffer *value)
{
	bool quoted = false, good = true;

	buffer_add_string(value, "");
	while (good && peek(parser) != '\n') {
		if (take_if(parser, '"'))
			quoted = !quoted;
		else if (take_if(parser, '\\'))
			good = parse_escape(parser, value);
		else if (!quoted && is_blank(peek(parser)))
			good = parse_blanks(parser, value);
		else if (quoted || !skip_comment(parser))
			buffer_add_byte(value, take(parser));
	}
	return good && !quoted;
}

static bool parse_setting(struct parser *parser, git_setting_list *out)
{
	SCOPED(buffer_free) struct buffer key = { 0 };
	SCOPED(buffer_free) struct buffer value = { 0 };
	struct git_setting setting = { .start = parser->at };

	buffer_add_text(&key, buffer_text(&parser->section));
	while (is_in_name(peek(parser)))
		buffer_add_byte(&key, to_lower(take(parser)));
	while (peek(parser) == ' ' || peek(parser) == '\t')
		take(parser);
	if (peek(parser) != '\n' && !(take_if(parser, '=') && parse_value(parser, &value)))
		return false;
	parser->key_bytes += key.size;
	if (parser->key_bytes > KEY_BYTES_BASE + KEY_BYTES_PER_BYTE * parser->at)
		return false;
	setting.key = copy_string(key.data);
	/* For git too, a value ends at its first NUL. */
	setting.value = value.data ? copy_string(value.data) : NULL;
	setting.end = parser->at;
	array_push(out, setting);
	return true;
}

static bool parse_next(struct parser *parser, git_setting_list *out)
{
	if (take_if(parser, '['))
		return parse_header(parser);
	if (is_letter(peek(parser)))
		return parse_setting(parser, out);
	return skip_comment(parser) || take_if(parser, '\n') || is_blank(take(parser));
}

size_t git_config_parse(struct text text, git_setting_list *out)
{
	SCOPED(parser_free) struct parser parser = { .text = text };

	if (text_starts_with(text, text_of(BYTE_ORDER_MARK)))
		parser.at = strlen(BYTE_ORDER_MARK);
	while (parser.at < text.size) {
		size_t start = parser.at;

		if (!parse_next(&parser, out))
			return start;
	}
	return text.size;
}

void git_settings_free(git_setting_list *settings)
{
	array_for_each(setting, settings) {
		free(setting->key);
		free(setting->value);
	}
	array_free(settings);
}

static bool ends_with(const struct buffer *buffer, const char *end)
{
	size_t size = strlen(end);

	return buffer->size >= size && !memcmp(buffer->data + buffer->size - size, end, size);
}

/* What comes next must not become part of a comment or of a continued value. */
static void end_line(struct buffer *out)
{
	if (out->size && !ends_with(out, "\n"))
		buffer_add_byte(out, '\n');
	if (ends_with(out, "\\\n") || ends_with(out, "\\\r\n"))
		buffer_add_byte(out, '\n');
}

static void add_quoted(struct buffer *out, struct text text)
{
	buffer_add_byte(out, '"');
	for (size_t i = 0; i < text.size; i++) {
		char byte = text.data[i];

		if (byte == '"' || byte == '\\' || byte == '\n')
			buffer_add_byte(out, '\\');
		buffer_add_byte(out, byte == '\n' ? 'n' : byte);
	}
	buffer_add_byte(out, '"');
}

static void add_header(struct buffer *out, const char *key, const char *last_dot)
{
	const char *first_dot = strchr(key, '.');

	buffer_add_byte(out, '[');
	buffer_add(out, key, first_dot - key);
	if (first_dot != last_dot) {
		buffer_add_byte(out, ' ');
		add_quoted(out, (struct text){ first_dot + 1, last_dot - first_dot - 1 });
	}
	buffer_add_string(out, "]\n");
}

void git_setting_format(struct buffer *out, const char *key, const char *value)
{
	const char *last_dot = strrchr(key, '.');

	end_line(out);
	if (last_dot)
		add_header(out, key, last_dot);
	buffer_printf(out, "\t%s%s", last_dot ? last_dot + 1 : key, value ? " = " : "");
	if (value && strpbrk(value, " \t\r\n\"\\#;"))
		add_quoted(out, text_of(value));
	else if (value)
		buffer_add_string(out, value);
	buffer_add_byte(out, '\n');
}
