// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Builds each tally from its definition and the command line, and validates its settings. */
#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "cli/definition.h"
#include "cli/filter_intersection.h"
#include "cli/language.h"
#include "output/format.h"
#include "plan/keys.h"
#include "summary/counts.h"

/* A tally being built, with the token behind each of its settings. */
struct tally_builder {
	struct tally *tally;
	const struct definition *definition;
	const struct token *values[NR_OPTIONS];
};

static void select_calls(struct tally *tally, enum probe_point point, selection_t selection)
{
	tally->selections[point] = simplify_selection(point, selection);
	tally->outcomes[point] = get_selected_outcomes(tally->selections[point]);
}

static int apply_type_filter(const struct tally_builder *builder)
{
	struct tally *tally = builder->tally;
	bool any = false;

	if (!tally->selected_types)
		return 0;
	for (enum probe_point point = 0; point < NR_POINTS; point++) {
		select_calls(tally, point, tally->selections[point] & tally->selected_types);
		any |= tally->outcomes[point];
	}
	return any ? 0 :
		     report_token_error(builder->values[OPTION_TYPE],
					"none of the probes acts on a file of that type");
}

static int set_points(struct tally_builder *builder)
{
	const struct expansion *expansion = builder->definition->expansion;
	const struct token *list = STAILQ_FIRST(&builder->definition->patterns);
	struct tally *tally = builder->tally;
	bool any = false;

	for (enum probe_point point = 0; point < NR_POINTS; point++) {
		select_calls(tally, point, expansion->selections[point]);
		if (!tally->outcomes[point])
			continue;
		if (any && probe_points[point].source != tally->source)
			return report_token_error(
				list, "a tally has one source, but this has %s and %s points",
				source_names[tally->source],
				source_names[probe_points[point].source]);
		tally->source = probe_points[point].source;
		any = true;
	}
	if (!any && expansion->sources)
		return report_token_error(list,
					  "no point is left to count, after removals and suffixes");
	return 0;
}

static int select_value(struct tally_builder *builder, enum option_id id,
			const struct option_set *command_line)
{
	const struct setting_origin *origin = &builder->definition->expansion->settings[id];
	const struct token *value = get_expanded_values(builder->definition->expansion, id);
	const struct token *option =
		options[id].traits & INTERSECTS_FILE ? NULL : option_set_get(command_line, id);
	const struct definition *from = origin->from, *conflicting = origin->conflicting;
	bool is_final =
		from && (from->kind == EPILOGUE || (conflicting && conflicting->kind == EPILOGUE));

	builder->values[id] = option ?: value;
	if (from && conflicting && (is_final || !option)) {
		g_autofree char *position = format_token_position(value);
		g_autofree char *other_position =
			format_token_position(option_set_get(conflicting->body, id));

		return report_token_error(STAILQ_FIRST(&builder->definition->patterns),
					  "aliases '%s' (%s) and '%s' (%s) disagree on '%s'",
					  from->name.text, position, conflicting->name.text,
					  other_position, options[id].name);
	}
	if (option && is_final && !are_values_equal(id, option, value, &(size_t){ 0 })) {
		g_autofree char *position = format_token_position(value);

		return report_token_error(option,
					  "the epilogue of alias '%s' (%s) would override it",
					  from->name.text, position);
	}
	return 0;
}

static void set_default_keys(struct tally *tally)
{
	if (tally->source == SOURCE_BLOCK)
		tally->keys[tally->nr_keys++] = KEY_DEVICE;
	tally->keys[tally->nr_keys++] = tally->source == SOURCE_SYSCALL ? KEY_SYSCALL : KEY_OP;
}

static int check_keys(const struct tally *tally, const struct token *by)
{
	for (; by; by = STAILQ_NEXT(by, link)) {
		if (tally->nr_keys && !strcasecmp(by->text, "none"))
			return report_token_error(by, "'none' contradicts '%s'",
						  keys[tally->keys[0]].name);
		for (const struct key_info *key = keys; key < keys + NR_KEYS; key++)
			if (!(key->sources & BIT(tally->source)) &&
			    !strcasecmp(by->text, key->name))
				return report_token_error(
					by, "%s probes have no key '%s'; see --list-keys",
					source_names[tally->source], key->name);
	}
	return 0;
}

static bool only_succeeds(const struct tally *tally)
{
	unsigned int outcomes = 0;

	for (enum probe_point point = 0; point < NR_POINTS; point++)
		outcomes |= tally->outcomes[point];
	return outcomes == BIT(OUTCOME_OK);
}

static int check_settings(const struct tally_builder *builder)
{
	const struct token *const *values = builder->values;
	const struct tally *tally = builder->tally;

	if (tally->count_only && values[OPTION_SLOWER])
		return report_token_error(values[OPTION_SLOWER],
					  "needs the timing that --count-only turns off");
	if (tally->count_only && tally->hist)
		return report_token_error(values[OPTION_HIST],
					  "needs the timing that --count-only turns off");
	if (tally->with_source && find_key_index(tally, KEY_STACK) < 0)
		return report_token_error(values[OPTION_SOURCE],
					  "needs the key stack, as in -b stack");
	if (tally->count_only && (tally->breakdown || tally->slowest))
		return report_token_error(values[OPTION_BREAKDOWN] ?: values[OPTION_SLOWEST],
					  "needs the timing that --count-only turns off");
	if (tally->count_only && tally->source == SOURCE_SYSCALL &&
	    find_key_index(tally, KEY_KSTACK) >= 0)
		return report_token_error(
			values[OPTION_BY],
			"the kstack of a syscall needs the timing that --count-only turns off");
	if (tally->breakdown && tally->source != SOURCE_SYSCALL && tally->source != SOURCE_BLOCK)
		return report_token_error(values[OPTION_BREAKDOWN],
					  "needs syscall or block probes");
	if (values[OPTION_SORT] && columns[tally->sort].traits & IS_BREAKDOWN && !tally->breakdown)
		return report_token_error(values[OPTION_SORT], "that column needs --breakdown");
	if (values[OPTION_SORT] && columns[tally->sort].traits & IS_DISTINCT && !tally->distinct)
		return report_token_error(values[OPTION_SORT], "that column needs --distinct");
	if (tally->nr_devices && tally->source != SOURCE_BLOCK)
		return report_token_error(values[OPTION_DEVICE],
					  "needs block probes, such as -e block");
	if (tally->nr_errnos && only_succeeds(tally))
		return report_token_error(values[OPTION_ERRNO], "contradicts the suffix .ok");
	if (values[OPTION_SORT] && !column_applies(&columns[tally->sort], tally))
		return report_token_error(values[OPTION_SORT], "%s tally '%s' has no column '%s'",
					  tally->count_only ? "count-only" :
							      source_names[tally->source],
					  tally->name, columns[tally->sort].name);
	return 0;
}

static int apply_format(const struct tally_builder *builder, const struct plan *plan)
{
	const struct format *format = plan->format;
	const struct token *top = builder->values[OPTION_TOP], *name = &builder->definition->name;
	struct tally *tally = builder->tally;

	if (format == &format_folded && tally->hist)
		return report_token_error(builder->values[OPTION_HIST],
					  "--format folded has no histograms");
	if (format == &format_folded && !(get_key_traits(tally) & IS_STACK))
		return report_token_error(
			name, "--format folded needs the key stack or kstack in tally '%s'",
			tally->name);

	if (format->has_no_time && plan->interval_ns && plan->count != 1 &&
	    columns[tally->sort].traits & IS_MIN_MAX)
		return report_token_error(
			builder->values[OPTION_SORT],
			"a flame graph would add up the %s of every interval; give a COUNT of 1, or no INTERVAL",
			columns[tally->sort].name);

	/* A series must not come and go with its rank. A file's "top" is for its other uses. */
	if (format == &format_prom && tally->top && top && !top->file)
		return report_token_error(top, "--format prom shows every row; use --max-rows");
	if (format == &format_prom)
		tally->top = 0;
	return 0;
}

static int check_scope_count(const struct tally_builder *builder, const struct plan *plan)
{
	size_t distinct = 0;

	for_each_tally(tally, plan) {
		for (size_t i = 0; i < tally->nr_scopes; i++) {
			const struct tally *first = plan->tallies;

			while (!tally_has_scope(first, &tally->scopes[i]))
				first++;
			distinct += first == tally;
		}
	}
	if (distinct > MAX_SCOPES)
		return report_token_error(&builder->definition->name,
					  "the tallies have more than %d scopes in all",
					  MAX_SCOPES);
	return 0;
}

static int add_tally(struct plan *plan, const struct definition *definition,
		     const struct option_set *command_line)
{
	struct tally_builder builder = { plan->tallies + plan->nr_tallies,
					 .definition = definition };
	int err;

	if (plan->nr_tallies == MAX_TALLIES)
		return report_token_error(&definition->name, "more than %d tallies", MAX_TALLIES);
	for_each_tally(earlier, plan)
		if (!strcasecmp(earlier->name, definition->name.text))
			return report_token_error(&definition->name,
						  "tally '%s' is already defined", earlier->name);
	*builder.tally = (struct tally){
		.name = g_strdup(definition->name.text),
		.index = plan->nr_tallies,
		.cgroup_depth = -1,
		.dir_depth = -1,
		.top = plan->format->default_top,
		.max_rows = DEFAULT_MAX_ROWS,
	};
	plan->nr_tallies++;

	err = set_points(&builder);
	for_each_option(id) {
		if (!(options[id].traits & IS_TALLY_SETTING))
			continue;
		err = err ?: select_value(&builder, id, command_line);
		err = err ?: apply_option(id, builder.values[id], builder.tally);
	}
	if (!builder.values[OPTION_BY])
		set_default_keys(builder.tally);
	builder.tally->logs_time_hist = !builder.tally->count_only;
	builder.tally->definition =
		format_definition(plan, builder.tally, builder.values, command_line);
	err = err ?: apply_type_filter(&builder);
	err = err ?: check_keys(builder.tally, builder.values[OPTION_BY]);
	err = err ?: check_settings(&builder);
	err = err ?: apply_format(&builder, plan);
	return err ?: check_scope_count(&builder, plan);
}

static int add_command_line_tally(struct plan *plan, struct language *language,
				  struct option_set *command_line)
{
	struct definition definition = { TALLY, .name.text = "default", .body = command_line };
	struct token *everything = arena_alloc(language->arena, sizeof(*everything));

	everything->text = "syscall.*";
	if (!option_set_get(command_line, OPTION_PROBE))
		STAILQ_INSERT_TAIL(&command_line->values[OPTION_PROBE], everything, link);
	definition.patterns = command_line->values[OPTION_PROBE];
	return expand_definition(language, &definition) ?:
							  add_tally(plan, &definition, command_line);
}

static int add_file_tallies(struct plan *plan, const struct language *language,
			    const struct option_set *command_line)
{
	int err = 0;

	for_each_option(id) {
		const struct token *value = option_set_get(command_line, id);

		if (value && (options[id].traits & (IS_TALLY_SETTING | OVERRIDES_FILE |
						    INTERSECTS_FILE)) == IS_TALLY_SETTING)
			return report_token_error(
				value, "reaches no tally: without -e, only the file's run");
	}
	for_each_definition(definition, language)
		if (!err && definition->kind == TALLY)
			err = add_tally(plan, definition, command_line);
	return err;
}

/* Why no call of @point can pass @tally's other settings, or NULL. */
static const char *find_point_conflict(const struct tally *tally, enum probe_point point)
{
	const struct syscall_traits *traits = &probe_points[point].traits;

	if (tally->source != SOURCE_SYSCALL)
		return NULL;
	if (tally->nr_scopes && !has_files(traits))
		return "--path and --fs need a probe that takes a path or a descriptor";
	if (traits->return_kind == RETURN_EXIT &&
	    (tally->slower_ns || tally->nr_errnos || !(tally->outcomes[point] & BIT(OUTCOME_OK))))
		return "an exit does not return, so --slower, --errno and .error never match it";
	return NULL;
}

static const char *find_points_conflict(const struct tally *tally)
{
	const char *conflict = NULL;

	for (enum probe_point point = 0; point < NR_POINTS; point++)
		if (tally->outcomes[point] && !(conflict = find_point_conflict(tally, point)))
			break;
	return conflict;
}

/* A tally that can count nothing does not stop the others, since a file serves many runs. */
static int apply_task_filters(struct plan *plan, const struct option_set *command_line)
{
	struct tally filter = {};
	size_t nr_emptied = 0;
	int err = 0;

	for_each_option(id)
		if (!err && options[id].traits & INTERSECTS_FILE)
			err = apply_option(id, option_set_get(command_line, id), &filter);
	for (size_t i = 0; i < plan->nr_tallies && !err; i++) {
		struct tally *tally = &plan->tallies[i];
		const char *conflict = "the command line excludes all its tasks";

		if (intersect_task_filters(tally, &filter))
			conflict = find_task_filter_conflict(tally, plan->command) ?:
					   find_points_conflict(tally);
		if (!conflict)
			continue;
		print_message("tally '%s' can count nothing: %s", tally->name, conflict);
		for (enum probe_point point = 0; point < NR_POINTS; point++)
			select_calls(tally, point, 0);
		nr_emptied++;
	}
	tally_free(&filter);
	return nr_emptied == plan->nr_tallies ? -EINVAL : err;
}

int build_tallies(struct plan *plan, struct language *language, struct option_set *command_line)
{
	bool from_file = false;
	int err;

	for_each_definition(definition, language)
		from_file |=
			definition->kind == TALLY && !option_set_get(command_line, OPTION_PROBE);
	if (from_file)
		err = add_file_tallies(plan, language, command_line);
	else
		err = add_command_line_tally(plan, language, command_line);
	return err ?: apply_task_filters(plan, command_line);
}
