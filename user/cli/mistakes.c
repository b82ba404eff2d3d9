// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/description.h"
#include "cli/mistakes.h"
#include "output/format.h"

#define SECONDS_PER_MINUTE 60

int check_option_spelling(const char *argument, enum option_id id, const char *value)
{
	size_t length = strcspn(argument + 1, "=");

	/* As short options, "-output=FILE" is -o "utput=FILE", and "-list" is -l -i -s -t. */
	for_each_option(other)
		if (strlen(options[other].name) == length &&
		    !strncmp(argument + 1, options[other].name, length))
			return report_error("'-%1$s' needs two dashes: write --%1$s",
					    options[other].name);
	if (value == argument + strlen("-x") && *value == '=')
		return report_error("'%s': a short option takes no '='; write -%c %s", argument,
				    options[id].key, value + 1);
	return 0;
}

static bool has_same_name_as_any(pid_t task, const struct token_list *tasks)
{
	g_autofree char *name = read_task_name(task);

	for_each_token(token, tasks) {
		g_autofree char *other = read_task_name((pid_t)strtol(token->text, NULL, 10));

		if (name && !g_strcmp0(name, other))
			return true;
	}
	return false;
}

/*
 * In "-p $(pidof NAME)", the second ID is in INTERVAL's position. Small numbers and whole minutes
 * are usual intervals and may be IDs by chance, so they need the evidence of an equal name.
 */
static bool continues_id_list(long number, enum option_id previous, const struct option_set *set)
{
	bool is_usual_interval = number <= SECONDS_PER_MINUTE || !(number % SECONDS_PER_MINUTE);

	if (previous == OPTION_UID)
		return !is_usual_interval && getpwuid(number);
	if (previous != OPTION_PID && previous != OPTION_TID)
		return false;
	if (is_usual_interval)
		return has_same_name_as_any((pid_t)number, &set->values[previous]);
	return getpgid((pid_t)number) >= 0 || errno != ESRCH;
}

int check_operand(const struct token *operand, enum option_id previous,
		  const struct option_set *set)
{
	const char *text = operand->text;
	const struct token *first;
	char *end;
	long number = strtol(text, &end, 10);

	if (previous == NR_OPTIONS || (options[previous].traits & IS_LIST) != IS_LIST ||
	    option_set_get(set, OPTION_LIST))
		return 0;
	first = option_set_get(set, previous);
	if (isalpha(*text))
		return report_error(
			"'%1$s' is not an INTERVAL: a list is one argument, as in --%2$s %3$s,%1$s, and a command goes after '--'",
			text, options[previous].name, first->text);
	if (!*end && number > 0 && number <= INT_MAX && continues_id_list(number, previous, set))
		return report_error(
			"'%1$s' could be an INTERVAL or one more ID: write %1$ss for the first, and --%2$s %3$s,%1$s or a quoted list for the second",
			text, options[previous].name, first->text);
	return 0;
}

int check_output_name(const struct option_set *command_line)
{
#define X(name) #name,
	static const char *const formats[] = { FORMATS(X) NULL };
#undef X
	const struct token *output = option_set_get(command_line, OPTION_OUTPUT);

	if (!output || option_set_get(command_line, OPTION_FORMAT) ||
	    !g_strv_contains(formats, output->text))
		return 0;
	return report_token_error(
		output, "'%1$s' is a format: write -f %1$s, or -o ./%1$s for a file", output->text);
}
