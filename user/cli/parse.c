// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * From text to definitions, by recursive descent:
 *
 *	file       = { definition | setting }
 *	definition = ("probe" NAME ("=" | "+=") | "tally" NAME "=") list [ "{" { setting } "}" ]
 *	setting    = OPTION [ "=" list ]
 *	list       = WORD { "," WORD } [ "," ]
 *
 * A statement ends at ";" or with its line. A list may go on to the next line after a comma.
 */
#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "cli/language.h"
#include "cli/suggestion.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS		" \t\f\v"
#define NEWLINES	"\r\n"
#define SPACE		BLANKS NEWLINES

asm(".pushsection .rodata\n"
    "builtin_aliases: .incbin \"user/cli/builtin.conf\"\n"
    ".byte 0\n"
    ".popsection");
extern const char builtin_aliases[] __attribute__((visibility("hidden")));

struct parser {
	struct language *language;
	const struct source_file *file;
	const char *at;
};

/* Skips @characters and comments. */
static const char *skip_characters(const char *at, const char *characters)
{
	while (*(at += strspn(at, characters)) == '#')
		at += strcspn(at, NEWLINES);
	return at;
}

static size_t get_name_length(const char *at)
{
	return strcspn(at, SPACE "#;,{}=+");
}

static bool is_name(const char *at, const char *name)
{
	return get_name_length(at) == strlen(name) && !strncasecmp(at, name, strlen(name));
}

/* Distinguishes a new statement from more of a list, and a body from a pattern's braces. */
static bool starts_statement(const char *at)
{
	const char *after = skip_characters(at + get_name_length(at), BLANKS);

	if (*at == '"' || *at == '\'')
		return false;
	if (*after == '=' ||
	    ((is_name(at, "probe") || is_name(at, "tally")) && get_name_length(after)))
		return true;
	for_each_option(id)
		if (!options[id].argument && options[id].traits && is_name(at, options[id].name))
			return true;
	return false;
}

static bool starts_body(const char *at)
{
	if (*at != '{')
		return false;
	at = skip_characters(at + 1, SPACE ";");
	return *at == '}' || starts_statement(at);
}

/* Consumes the next @length bytes, and the blanks after them. */
static struct token *read_token(struct parser *parser, size_t length)
{
	struct token *token = token_new(parser->language->arena, parser->at, length);

	token->file = parser->file;
	token->at = parser->at;
	parser->at = skip_characters(parser->at + length, BLANKS);
	return token;
}

static bool accept_text(struct parser *parser, const char *text)
{
	if (strncmp(parser->at, text, strlen(text)) != 0)
		return false;
	parser->at = skip_characters(parser->at + strlen(text), BLANKS);
	return true;
}

static int report_expected(struct parser *parser, const char *what)
{
	const char *at = parser->at;
	const struct token *found = read_token(parser, strcspn(at, SPACE));

	if (!*found->text)
		return report_token_error(found, "expected %s before the end of the %s", what,
					  *at ? "line" : "file");
	return report_token_error(found, "expected %s, not '%.80s'", what, found->text);
}

static int parse_quoted(struct parser *parser, struct token **token)
{
	const char *at = parser->at;
	size_t length = 1 + strcspn(at + 1, *at == '"' ? "\"" NEWLINES : "'" NEWLINES);

	*token = read_token(parser, length + (at[length] == *at));
	if (at[length] != *at)
		return report_token_error(*token, "this quote is not closed on its line");
	(*token)->text[length] = '\0';
	(*token)->text++;
	return 0;
}

/* Within its own braces, a pattern may hold commas and run over several lines. */
static size_t get_pattern_length(const char *start)
{
	const char *at = start;

	for (size_t depth = 0; *at && !strchr(depth ? "#;=" : SPACE "#;=,}", *at); at++) {
		if (!depth && starts_body(at))
			break;
		depth += (*at == '{') - (*at == '}');
	}
	return at - start;
}

static bool continues_after_blank(const struct parser *parser, enum option_id id)
{
	return options[id].traits & SPLITS_AT_BLANKS && isalnum(*parser->at);
}

/* Parses the patterns of @definition, or if that is NULL, the values of @id in @body. */
static int parse_list(struct parser *parser, struct definition *definition, struct option_set *body,
		      enum option_id id)
{
	for (;;) {
		const char *at = parser->at;
		struct token *token;
		int err = 0;

		if (*at == '"' || *at == '\'')
			err = parse_quoted(parser, &token);
		else
			token = read_token(parser, definition ? get_pattern_length(at) :
								strcspn(at, SPACE ";,}"));
		if (!err && parser->at == at)
			err = report_expected(parser, definition ? "a probe" : "a value");
		if (!err && !definition)
			err = option_set_add(body, id, token);
		if (err)
			return err;
		if (definition)
			STAILQ_INSERT_TAIL(&definition->patterns, token, link);

		if (!accept_text(parser, ",") && !(body && continues_after_blank(parser, id)))
			return 0;
		at = skip_characters(parser->at, SPACE);
		if (!*at || *at == ';' || *at == '}' || starts_body(at) || starts_statement(at))
			return 0;
		parser->at = at;
	}
}

static const char *describe_context(enum option_id id)
{
	if (options[id].traits & IS_TALLY_SETTING)
		return "in the braces of a tally or an alias";
	if (options[id].traits & IS_RUN_SETTING)
		return "outside the braces: it holds for the whole run";
	return "on the command line";
}

static int find_setting(const struct token *name, unsigned int context, enum option_id *result)
{
	struct suggestion suggestion = { .input = name->text };

	for_each_option(id) {
		*result = id;
		if (strcasecmp(name->text, options[id].name) != 0)
			continue;
		if (!(options[id].traits & context))
			return report_token_error(name, "'%s' belongs %s", name->text,
						  describe_context(id));
		return 0;
	}
	if (context == IS_RUN_SETTING) {
		match_candidate(&suggestion, "probe");
		match_candidate(&suggestion, "tally");
	}
	for_each_option(id)
		if (options[id].traits & context)
			match_candidate(&suggestion, options[id].name);
	return report_unknown_token(name, context == IS_RUN_SETTING ? "word" : "setting",
				    &suggestion);
}

static int parse_setting(struct parser *parser, struct option_set *body, unsigned int context)
{
	struct token *name;
	enum option_id id;
	int err;

	if (!get_name_length(parser->at))
		return report_expected(parser, context == IS_RUN_SETTING ? "'probe' or 'tally'" :
									   "a setting or '}'");
	name = read_token(parser, get_name_length(parser->at));
	err = find_setting(name, context, &id);
	if (err)
		return err;

	if (accept_text(parser, "=")) {
		err = parse_list(parser, NULL, body, id);
	} else if (options[id].argument) {
		err = report_expected(parser, "'='");
	} else {
		name->text = "yes";
		err = option_set_add(body, id, name);
		accept_text(parser, ",");
	}
	if (!err && !strchr(NEWLINES ";}", *parser->at) && !starts_statement(parser->at))
		return report_expected(parser, "',' or ';' (a value with spaces needs quotes)");
	return err;
}

static int parse_body(struct parser *parser, struct option_set *body)
{
	const struct token *brace = read_token(parser, 1);
	int err = 0;

	while (!err) {
		parser->at = skip_characters(parser->at, SPACE ";");
		if (accept_text(parser, "}"))
			break;
		if (!*parser->at || is_name(parser->at, "tally") || is_name(parser->at, "probe"))
			return report_token_error(brace, "this '{' is not closed");
		err = parse_setting(parser, body, IS_TALLY_SETTING);
	}
	return err;
}

static int check_name(const struct token *name)
{
	bool starts_component = true;

	if (strlen(name->text) > MAX_NAME_LENGTH)
		return report_token_error(name, "a name is limited to %d characters",
					  MAX_NAME_LENGTH);
	for (const char *at = name->text;; at++) {
		if (!isalnum(*at) && *at != '_' && (starts_component || !strchr(".-", *at)))
			return report_token_error(
				name, "'%s' is not a name such as my_alias or team-1.reads",
				name->text);
		if (!*at)
			return 0;
		starts_component = *at == '.';
	}
}

static int parse_definition(struct parser *parser, bool is_tally)
{
	struct definition *definition = arena_alloc(parser->language->arena, sizeof(*definition));
	int err;

	STAILQ_INIT(&definition->patterns);
	STAILQ_INSERT_TAIL(&parser->language->definitions, definition, link);
	definition->is_builtin = parser->file->text == builtin_aliases;

	read_token(parser, get_name_length(parser->at));
	if (!get_name_length(parser->at))
		return report_expected(parser, "a name");
	definition->name = *read_token(parser, get_name_length(parser->at));
	err = check_name(&definition->name);
	if (err)
		return err;

	if (accept_text(parser, "="))
		definition->kind = is_tally ? TALLY : PROLOGUE;
	else if (!is_tally && accept_text(parser, "+="))
		definition->kind = EPILOGUE;
	else
		return report_expected(parser, is_tally ? "'='" : "'=' or '+='");
	if (!starts_statement(skip_characters(parser->at, SPACE)))
		parser->at = skip_characters(parser->at, SPACE);
	err = parse_list(parser, definition, NULL, 0);
	if (err)
		return err;

	if (*skip_characters(parser->at, SPACE) != '{')
		return strchr(NEWLINES ";", *parser->at) ? 0 :
							   report_expected(parser, "',' or '{'");
	parser->at = skip_characters(parser->at, SPACE);
	definition->body = option_set_new(parser->language->arena);
	err = parse_body(parser, definition->body);
	accept_text(parser, ",");
	return err ?: validate_settings(definition->body);
}

static const char *skip_byte_order_mark(const char *text)
{
	return g_str_has_prefix(text, BYTE_ORDER_MARK) ? text + strlen(BYTE_ORDER_MARK) : text;
}

static int parse_text(struct language *language, const char *name, const char *text, size_t size)
{
	struct source_file *file = arena_alloc(language->arena, sizeof(*file));
	struct parser parser = { language, file, text };
	int err = 0;

	parser.at = skip_byte_order_mark(text);
	*file = (struct source_file){ name, parser.at };
	if (strlen(text) != size) {
		parser.at = text + strlen(text);
		return report_token_error(read_token(&parser, 0),
					  "a NUL byte; save the file as UTF-8 text");
	}

	while (!err && *(parser.at = skip_characters(parser.at, SPACE ";"))) {
		if (is_name(parser.at, "probe") || is_name(parser.at, "tally"))
			err = parse_definition(&parser, is_name(parser.at, "tally"));
		else
			err = parse_setting(&parser, language->settings, IS_RUN_SETTING);
	}
	return err;
}

static int parse_file(struct language *language, const struct token *path)
{
	char *text = arena_alloc(language->arena, MAX_CONFIG_SIZE + 1);
	FILE *file = fopen(path->text, "re");
	size_t size = file ? fread(text, 1, MAX_CONFIG_SIZE + 1, file) : 0;
	int error = !file || ferror(file) ? errno : 0;

	if (file)
		fclose(file);
	if (error)
		return report_token_error(path, "cannot read %s: %s", path->text, strerror(error));
	if (size > MAX_CONFIG_SIZE)
		return report_token_error(path, "%s is past the size limit of %d MiB", path->text,
					  MAX_CONFIG_SIZE >> 20);
	/* A failed deployment leaves such a file, and the default tally would hide that. */
	if (strlen(text) == size && !*skip_characters(skip_byte_order_mark(text), SPACE ";"))
		return report_token_error(path, "%s is empty: it has no tally, alias or setting",
					  path->text);
	return parse_text(language, path->text, text, size);
}

int read_language(struct language *language, struct arena *arena, const struct token *path)
{
	int err;

	*language = (struct language){ .arena = arena, .settings = option_set_new(arena) };
	STAILQ_INIT(&language->definitions);
	err = parse_text(language, "built-in", builtin_aliases, strlen(builtin_aliases));
	if (!err && path)
		err = parse_file(language, path);
	err = err ?: index_probes(language);
	if (err)
		return err;
	/* Unused aliases are expanded too, so that their errors are reported now. */
	for_each_definition(definition, language)
		err = err ?: expand_definition(language, definition);
	return err;
}
