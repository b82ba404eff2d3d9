// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * From argv to a plan. argp only collects tokens into an option set, like those of a config file.
 * They are parsed afterwards, when it is known which of the file's settings they replace.
 */
#include <argp.h>
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "cli/arguments.h"
#include "cli/description.h"
#include "cli/language.h"
#include "cli/mistakes.h"
#include "cli/suggestion.h"
#include "output/format.h"

#define WHITESPACE " \t\r\n"

struct arguments {
	struct arena *arena;
	struct option_set *options;
	struct token_list operands; /* INTERVAL and COUNT, or the patterns of --list */
	char **command;
	int next;			/* the argument that argp is working on */
	enum option_id previous_option; /* that of the argument before it, or NR_OPTIONS */
	bool is_error_reported;
};

/* As in "--comm -p 812", which would otherwise be a name and an INTERVAL. */
static bool is_option(const char *text)
{
	for_each_option(id)
		if (text[0] == '-' && text[1] == options[id].key && !text[2])
			return true;
	return !strncmp(text, "--", 2);
}

/* A line break separates the values of any list, as in -p "$(pgrep NAME)". */
static int add_list(struct arguments *arguments, enum option_id id, const char *list)
{
	const char *separators = options[id].traits & SPLITS_AT_BLANKS ? ",\r\n\t " : ",\r\n";
	const char *value = list + strspn(list, separators + strlen(","));

	for (;;) {
		size_t length = 0;
		int err;

		/* Separators within a pattern's braces are the pattern's own. */
		for (int depth = 0;
		     value[length] && (depth > 0 || !strchr(separators, value[length])); length++)
			if (id == OPTION_PROBE)
				depth += (value[length] == '{') - (value[length] == '}');
		err = option_set_add(arguments->options, id,
				     token_new(arguments->arena, value, length));
		value += length + strspn(value + length, WHITESPACE);
		if (err || !*value)
			return err;
		if (*value == ',')
			value += 1 + strspn(value + 1, WHITESPACE);
	}
}

static int add_option(struct arguments *arguments, enum option_id id, const char *value)
{
	if (is_option(value))
		return report_error("--%s needs a value", options[id].name);
	if ((options[id].traits & IS_LIST) == IS_LIST)
		return add_list(arguments, id, value);
	return option_set_add(arguments->options, id,
			      token_new(arguments->arena, value, strlen(value)));
}

/* Replaces argp's own message, which suggests no valid option. */
static void report_invalid_option(struct arena *arena, const char *argument)
{
	const struct token *token = token_new(arena, argument, strcspn(argument, "="));
	struct suggestion suggestion = { .input = token->text };
	bool is_long = argument[1] == '-';
	g_autoptr(GString) completions = g_string_new(NULL);

	for_each_option(id) {
		g_autofree char *name = g_strdup_printf("--%s", options[id].name);
		bool is_last_letter = !is_long && options[id].key == argument[strlen(argument) - 1];

		if (!strcmp(token->text, name) || (is_last_letter && options[id].argument)) {
			report_error("%s %s value", name,
				     options[id].argument ? "needs a" : "takes no");
			return;
		}
		if (is_long && !strncmp(name, token->text, strlen(token->text)))
			g_string_append_printf(completions, "%s%s", completions->len ? " or " : "",
					       name);
		match_candidate(&suggestion, name);
	}
	/* An unknown letter resembles no option, but "-sort" does. */
	if (completions->len)
		report_error("'%s' is abbreviated: write %s", token->text, completions->str);
	else if (is_long || suggestion.distance <= 1)
		report_unknown_token(token, "option", &suggestion);
	else
		report_error("unknown option '%s'; see --help", argument);
}

static error_t handle_argument(int key, char *value, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	for_each_option(id) {
		if (key != options[id].key)
			continue;
		arguments->is_error_reported =
			check_option_spelling(state->argv[arguments->next], id, value) ?:
				add_option(arguments, id, value ?: "yes");
		arguments->next = state->next;
		arguments->previous_option = id;
		return arguments->is_error_reported ? EINVAL : 0;
	}
	if (key == ARGP_KEY_ERROR && !arguments->is_error_reported)
		report_invalid_option(arguments->arena, state->argv[arguments->next]);
	if (key != ARGP_KEY_ARG)
		return ARGP_ERR_UNKNOWN;

	if (!strcmp(state->argv[arguments->next], "--")) {
		state->next = state->argc;
	} else {
		struct token *operand = token_new(arguments->arena, value, strlen(value));

		STAILQ_INSERT_TAIL(&arguments->operands, operand, link);
		arguments->is_error_reported =
			check_operand(operand, arguments->previous_option, arguments->options);
		arguments->next = state->next;
		arguments->previous_option = NR_OPTIONS;
		return arguments->is_error_reported ? EINVAL : 0;
	}
	return 0;
}

/* clang-format off */
static const struct argp argp = {
	.options = (const struct argp_option[]){
#define H(heading) { .doc = (heading) },
#define X(id, long_name, letter, argument, traits, setter, help) \
		{ .name = (long_name), .key = OPTION_KEY(id, letter), \
		  .arg = (argument), .doc = (help) },
		OPTIONS(H, X)
#undef X
#undef H
		{},
	},
	.parser = handle_argument,
	.args_doc = "[INTERVAL [COUNT]] [-- COMMAND [ARG...]]\n--list [PATTERN...]",
	.doc = "Count and time syscalls, block I/O and io_uring operations in the kernel.\n\n"
	       "Prints a summary every INTERVAL (5, 0.5, 250ms, 1m, 1h, 1d), COUNT times, or\n"
	       "else one at the end. With COMMAND, counts only that and its descendants.\v"
	       "Examples:\n"
	       "  systally 5                             every syscall, every 5 seconds\n"
	       "  systally -e stat --fs /data 1h         stat calls on one filesystem\n"
	       "  systally -e file -b dir:2 -- make      where a build's file calls go\n"
	       "  systally -e open.error -b errno,file   which opens fail\n"
	       "  systally -e block -b device,op --hist  disk latency\n"
	       "  systally -c my.conf --listen 9750      several tallies, for Prometheus\n\n"
	       "The manual is systally(8).",
};
/* clang-format on */

static int parse_operands(struct plan *plan, struct arguments *arguments)
{
	struct token *interval = STAILQ_FIRST(&arguments->operands);
	struct token *count = interval ? STAILQ_NEXT(interval, link) : NULL;
	int err;

	for_each_token(token, &arguments->operands)
		if ((token != interval && token != count) || isalpha(*token->text) ||
		    strchr(token->text, '/'))
			return report_error(
				"'%s' is not an INTERVAL or a COUNT; a command goes after '--'",
				token->text);
	if (!interval)
		return 0;
	interval->option = "INTERVAL";
	err = option_set_add(arguments->options, OPTION_INTERVAL, interval);
	if (err || !count)
		return err;
	count->option = "COUNT";
	return parse_number(count, 1, UINT_MAX, &plan->count);
}

/* Only the command line can add a log, so that a look at a service's config leaves its log alone.
 */
static int set_live(struct plan *plan, const struct option_set *command_line)
{
	const struct token *output = option_set_get(command_line, OPTION_OUTPUT);
	const struct token *format = option_set_get(command_line, OPTION_FORMAT);
	const struct token *other = output ? NULL :
				    format ?:
					     option_set_get(command_line, OPTION_HIST);

	if (output && !strcmp(plan->output, "-"))
		other = output;
	if (format && plan->format->cumulative)
		other = format;
	if (other)
		return report_token_error(other, "contradicts --live");
	if (!output)
		g_clear_pointer(&plan->output, free);
	if (!isatty(get_summary_fd(plan)) || !strcmp(getenv("TERM") ?: "", "dumb"))
		return report_error(
			"--live needs a terminal; without it, an INTERVAL prints tables");
	plan->live = true;
	plan->format = format ? plan->format : &format_json;
	plan->interval_ns = plan->interval_ns ?: NS_PER_SEC;
	return 0;
}

static int check_log_settings(const struct plan *plan, const struct token *const *values)
{
	static const enum option_id ids[] = { OPTION_CHECKPOINT, OPTION_ROTATE, OPTION_KEEP };
	bool has_log =
		plan->output && strcmp(plan->output, "-") != 0 && format_is_logged(plan->format);

	for (size_t i = 0; i < ARRAY_SIZE(ids) && !has_log; i++)
		if (values[ids[i]] && !values[ids[i]]->file)
			return report_token_error(values[ids[i]],
						  "needs --output FILE, as a table, json or csv");
	return 0;
}

static int check_server_settings(const struct plan *plan, const struct token *const *values)
{
	const struct token *tls = values[OPTION_TLS_CERT] ?: values[OPTION_TLS_KEY];
	const struct token *credential = values[OPTION_TOKEN_FILE] ?: tls;

	/* A file's settings are for its other uses. */
	if (credential && !credential->file && !plan->listen)
		return report_token_error(credential, "needs --listen");
	if (!plan->tls_cert != !plan->tls_key)
		return report_token_error(tls, "needs --%s",
					  plan->tls_cert ? "tls-key" : "tls-cert");
	if (!plan->is_public)
		return 0;
	if (plan->token_file)
		return report_token_error(values[OPTION_PUBLIC], "contradicts --token-file");
	if (!values[OPTION_PUBLIC]->file && !plan->listen && plan->format != &format_prom)
		return report_token_error(values[OPTION_PUBLIC], "needs --listen or --format prom");
	return 0;
}

static int build_run_settings(struct plan *plan, const struct option_set *command_line,
			      const struct option_set *file)
{
	static const enum option_id output_options[] = { OPTION_OUTPUT, OPTION_FORMAT, OPTION_TOP,
							 OPTION_SORT, OPTION_HIST };
	const struct token *values[NR_OPTIONS];
	int err = 0;

	for_each_option(id) {
		values[id] = option_set_get(command_line, id) ?: option_set_get(file, id);
		if (!err && !(options[id].traits & IS_TALLY_SETTING))
			err = apply_option(id, values[id], plan);
	}
	if (!err && values[OPTION_LIVE])
		err = set_live(plan, command_line);
	if (err)
		return err;

	plan->writes_tables = plan->format == &format_table;
	if (plan->command && (!plan->command[0] || !*plan->command[0]))
		return report_error("'--' needs a COMMAND after it");
	if (plan->user && !plan->command)
		return report_token_error(values[OPTION_USER],
					  "needs '-- COMMAND'; to filter by user, use --uid");
	if (plan->align && !plan->interval_ns)
		return report_token_error(values[OPTION_ALIGN], "needs an INTERVAL");
	for (size_t i = 0; plan->listen && !plan->interval_ns && i < ARRAY_SIZE(output_options);
	     i++)
		if (values[output_options[i]])
			return report_token_error(
				values[output_options[i]],
				"with --listen, nothing is written without an INTERVAL");
	/* A pipe, read a second time, would be an empty config. */
	plan->is_reloadable = values[OPTION_CONFIG] && !plan->command &&
			      g_file_test(values[OPTION_CONFIG]->text, G_FILE_TEST_IS_REGULAR);
	return check_log_settings(plan, values) ?: check_server_settings(plan, values);
}

/* Rejects every option but @action and those in @allowed, since they would have no effect. */
static int reject_other_options(const struct arguments *arguments, enum option_id action,
				__u64 allowed)
{
	for_each_option(id)
		if (id != action && !(allowed & BIT(id)) && option_set_get(arguments->options, id))
			return report_error("--%s does not go with --%s", options[id].name,
					    options[action].name);
	if (arguments->command || (action != OPTION_LIST && !STAILQ_EMPTY(&arguments->operands)))
		return report_error("--%s takes no INTERVAL or COMMAND", options[action].name);
	return 0;
}

static int dispatch_action(struct plan *plan, struct arguments *arguments)
{
	struct option_set *command_line = arguments->options;
	struct language language;
	int err;

	plan->action = ACTION_DONE;
	plan->verbose = option_set_get(command_line, OPTION_VERBOSE);
	if (option_set_get(command_line, OPTION_HELP)) {
		argp_help(&argp, stdout, ARGP_HELP_STD_HELP, "systally");
		return 0;
	}
	if (option_set_get(command_line, OPTION_SHOW_VERSION)) {
		puts("systally " VERSION);
		return 0;
	}
	if (option_set_get(command_line, OPTION_LIST_KEYS)) {
		err = reject_other_options(arguments, OPTION_LIST_KEYS, BIT(OPTION_VERBOSE));
		if (!err)
			list_keys();
		return err;
	}

	err = read_language(&language, arguments->arena,
			    option_set_get(command_line, OPTION_CONFIG));
	if (!err && option_set_get(command_line, OPTION_LIST)) {
		err = reject_other_options(arguments, OPTION_LIST,
					   BIT(OPTION_VERBOSE) | BIT(OPTION_CONFIG));
		return err ?: list_probes(&language, &arguments->operands, plan->verbose);
	}

	plan->action = option_set_get(command_line, OPTION_CHECK) ? ACTION_CHECK : ACTION_COUNT;
	plan->command = arguments->command;
	err = err ?: parse_operands(plan, arguments);
	err = err ?: check_output_name(command_line);
	err = err ?: build_run_settings(plan, command_line, language.settings);
	err = err ?: build_tallies(plan, &language, command_line);
	if (!err)
		describe_plan(plan, command_line, language.settings);
	return err;
}

int parse_arguments(struct plan *plan, int argc, char **argv)
{
	struct arena arena = arena_new();
	struct arguments arguments = { .arena = &arena,
				       .options = option_set_new(&arena),
				       .next = 1,
				       .previous_option = NR_OPTIONS };
	int err;

	*plan = (struct plan){ .format = &format_table,
			       .checkpoint_ns = DEFAULT_CHECKPOINT_NS,
			       .max_threads = DEFAULT_MAX_THREADS };
	STAILQ_INIT(&arguments.operands);
	err = -argp_parse(&argp, argc, argv, ARGP_IN_ORDER | ARGP_SILENT, NULL, &arguments);
	if (!err && arguments.next < argc) /* it stopped at "--" */
		arguments.command = argv + arguments.next + 1;
	err = err ?: dispatch_action(plan, &arguments);
	arena_free(&arena);
	if (err)
		plan_free(plan);
	return err;
}
