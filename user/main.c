// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The component list and the run loop: load a plan, and write a summary at each interval's end. */
#include <locale.h>
#include <malloc.h>
#include <signal.h>
#include <unistd.h>

#include "base/error.h"
#include "base/privileges.h"
#include "cli/arguments.h"
#include "cli/check.h"
#include "cli/reload.h"
#include "output/file.h"
#include "output/format.h"
#include "output/http.h"
#include "reader/session_set.h"
#include "sources/command.h"
#include "sources/components.h"
#include "unwind/parser.h"

#define DRAIN_PERIOD_NS (5 * NS_PER_SEC)

/* Each step calls them in this order. A later one may read what an earlier one configured. */
static const struct component_ops *const components[] = {
	&store_component,
	&task_filter_component,
	&program_component,
	&cgroup_component,
	&container_mounts_component,
	&file_component,
	&scope_component,
	&stack_component,
	&block_component,
	&uring_component,
	&fault_component,
	&syscall_component,
	NULL,
};

struct run {
	int argc;
	char **argv;
	const struct plan *plan;
	const char *id;
	struct loop *loop;
	struct session_set sessions;
	size_t output_consumer, server_consumer;
	struct command command;
	struct output output;
	struct http_server *server;
	struct summary *scraped; /* during a scrape */

	/* The context of the timers, so that a reload can remove them alone. */
	struct run *timer_context;
	__u64 interval_count;
	__u64 dropped_capabilities;
	int fatal_signal; /* that ended the run, or 0 */
};

static void label_summaries(const struct run *run, struct summary *summaries, bool final)
{
	for (size_t i = 0; i < run->plan->nr_tallies; i++) {
		summaries[i].run_id = run->id;
		summaries[i].final = final;
	}
}

static int write_summaries(struct run *run, bool final)
{
	struct summary *summaries;
	int error;

	if (!plan_writes_summaries(run->plan))
		return 0;
	error = final ? session_set_finish(&run->sessions) : 0;
	if (!error)
		error = session_set_report(&run->sessions, run->output_consumer, &summaries);
	if (error)
		return error;
	label_summaries(run, summaries, final);
	error = output_write(&run->output, summaries);
	session_set_reopen(&run->sessions, run->output_consumer, summaries);
	return error;
}

/* The signal that ended the run abandons a pipe only if that was blocked already. */
static int write_final_summaries(struct run *run)
{
	unsigned int signal_baseline =
		output_is_ready(&run->output) ? loop_count_termination_signals(run->loop) : 0;

	return write_summaries(run, true) ?: output_flush(&run->output, signal_baseline);
}

/* Scrapes share one cumulative consumer, so they take nothing from each other or from the log. */
static int acquire_metrics(void *context, struct report *report)
{
	struct run *run = context;
	int error = session_set_report(&run->sessions, run->server_consumer, &run->scraped);

	report->summaries = run->scraped;
	report->nr_summaries = run->plan->nr_tallies;
	report->log_backlog_bytes = run->output.log ? log_get_unwritten_size(run->output.log) : 0;
	return error;
}

static void release_metrics(void *context)
{
	struct run *run = context;

	session_set_reopen(&run->sessions, run->server_consumer, run->scraped);
}

static int close_interval(void *run)
{
	return write_summaries(run, false);
}

static int count_interval(void *context)
{
	struct run *run = context;

	return ++run->interval_count == run->plan->count ? LOOP_DONE : close_interval(run);
}

/* While the output is behind, the next summary's interval continues. */
static int handle_interval_timer(void *context)
{
	struct run *run = *(struct run **)context;

	return output_call_when_ready(&run->output, count_interval, run);
}

static int handle_drain_timer(void *context)
{
	struct run *run = *(struct run **)context;
	int error = session_set_drain(&run->sessions);

	malloc_trim(0); /* or the heap would stay at its peak size */
	return error;
}

static void save_open_interval(void *context, struct summary *summaries)
{
	struct run *run = context;

	label_summaries(run, summaries, false);
	output_checkpoint(&run->output, summaries);
}

static int handle_checkpoint_timer(void *context)
{
	struct run *run = *(struct run **)context;
	int error = session_set_peek(&run->sessions, run->output_consumer, save_open_interval, run);

	malloc_trim(0);
	return error;
}

static int start_timers(struct run *run)
{
	const struct plan *plan = run->plan;
	__u64 checkpoint_ns = run->output.log ? plan->checkpoint_ns : 0;
	void *context = &run->timer_context;
	int error = 0;

	run->timer_context = run;
	loop_remove_context(run->loop, context);
	if (plan->interval_ns)
		error = (plan->align ? loop_add_aligned_timer : loop_add_timer)(
			run->loop, plan->interval_ns, handle_interval_timer, context);
	if (!error && checkpoint_ns)
		error = loop_add_timer(run->loop, checkpoint_ns, handle_checkpoint_timer, context);
	if (!error && (!checkpoint_ns || checkpoint_ns > DRAIN_PERIOD_NS))
		error = loop_add_timer(run->loop, DRAIN_PERIOD_NS, handle_drain_timer, context);
	return error;
}

/* Everything about a reload that can fail without ending the run. */
static int prepare_reload(struct run *run, const struct plan *plan, struct plan_change *change)
{
	int error = session_set_load(&run->sessions, plan, change);

	if (error)
		return error;
	if (change->session && change->session->keep_caps & run->dropped_capabilities)
		error = report_error(
			"the new tallies need capabilities that this run has dropped, so they need a restart");
	else if (run->server)
		error = http_reload(run->server, plan);
	if (error)
		session_set_abort(&run->sessions, change);
	return error;
}

static int commit_reload(struct run *run, const struct plan_change *change)
{
	const struct plan *old = run->plan, *new = change->plan;
	size_t stopped = old->nr_tallies - change->kept_count;
	size_t started = new->nr_tallies - change->kept_count;
	bool timers_differ = old->interval_ns != new->interval_ns || old->align != new->align ||
			     old->checkpoint_ns != new->checkpoint_ns;
	/* The tallies that stop write their last summary, and those that start get a new interval.
	 */
	int error = stopped || started ? close_interval(run) : 0;

	run->plan = new;
	output_set_plan(&run->output, new);
	session_set_commit(&run->sessions, change);
	if (!error && timers_differ)
		error = start_timers(run);
	print_message("reloaded: tallies unchanged %zu, started %zu, stopped %zu",
		      change->kept_count, started, stopped);
	return error;
}

static int handle_sighup(void *context)
{
	struct run *run = context;
	struct plan_change change;
	struct plan *plan;
	int error = 0;

	output_reopen(&run->output);
	if (!run->plan->is_reloadable) {
		if (run->server && http_reload(run->server, run->plan))
			print_message("still serving with the old credentials");
		return 0;
	}
	plan = reload_plan(run->plan, run->argc, run->argv);
	if (!plan || prepare_reload(run, plan, &change))
		print_message("not reloaded: the old config is still running");
	else
		error = commit_reload(run, &change);
	plan_release(plan);
	return error;
}

static int handle_sigusr1(void *context)
{
	struct run *run = context;

	return output_call_when_ready(&run->output, close_interval, run);
}

static int handle_termination(void *context)
{
	return LOOP_DONE;
}

static int handle_fatal_signal(void *context)
{
	struct run *run = context;

	run->fatal_signal = (int)loop_get_signal_info(run->loop)->ssi_signo;
	return LOOP_DONE;
}

/* A signal from a fault or abort() cannot be blocked. The checkpoint covers those. */
static sigset_t get_fatal_signals(const struct plan *plan)
{
	static const int others[] = { SIGHUP,  SIGINT,	SIGTERM, SIGUSR1, SIGPIPE, SIGXFSZ, SIGCHLD,
				      SIGCONT, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG,  SIGWINCH };
	sigset_t signals;

	sigfillset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		sigdelset(&signals, others[i]);
	if (plan->command)
		sigdelset(&signals, SIGQUIT);
	return signals;
}

/* With output to a terminal, SIGHUP means that it has closed and nobody is left to end the run. */
static int add_signal_handlers(struct run *run)
{
	const struct plan *plan = run->plan;
	bool interactive =
		plan->live || (!plan->output && !plan->listen && isatty(get_summary_fd(plan)));
	sigset_t fatal = get_fatal_signals(plan);
	int error = loop_add_signal(run->loop, SIGHUP,
				    interactive ? handle_termination : handle_sighup, run);

	if (!error)
		error = loop_add_signal(run->loop, SIGUSR1, handle_sigusr1, run);
	if (!error)
		error = loop_add_signals(run->loop, &fatal, handle_fatal_signal, run);
	if (error || plan->command)
		return error ?: command_forward_signals(&run->command);
	error = loop_add_signal(run->loop, SIGINT, handle_termination, run);
	return error ?: loop_add_signal(run->loop, SIGTERM, handle_termination, run);
}

static void print_start_message(const struct plan *plan, const GString *scopes)
{
	static const char *const events[] = {
		[SOURCE_SYSCALL] = "syscalls",
		[SOURCE_BLOCK] = "block requests",
		[SOURCE_URING] = "io_uring operations",
		[SOURCE_FAULT] = "page faults",
	};
	g_autoptr(GString) line = g_string_new(NULL);

	if (plan->nr_tallies > 1)
		g_string_append_printf(line, "%zu tallies", plan->nr_tallies);
	else
		g_string_append(line, events[plan->tallies[0].source]);
	g_string_append_printf(line, " of %s", plan->task_description);
	if (scopes->len)
		g_string_append_printf(line, plan->nr_tallies > 1 ? "; scopes: %s" : " in %s",
				       scopes->str);
	if (plan_writes_summaries(plan))
		g_string_append_printf(line, "; %s", plan->interval_description);
	if (plan->listen)
		g_string_append(line, "; serving /metrics");
	else if (!plan->command && !plan->count)
		g_string_append(line, "; Ctrl-C ends");
	print_message("counting %s", line->str);
}

/* A bad file or a busy port is reported before anything is loaded. */
static int open_outputs(struct run *run)
{
	int error = output_open(&run->output, run->plan, run->loop);

	if (error || !run->plan->listen)
		return error;
	run->server = http_open(run->plan, run->loop,
				(struct metrics_source){ acquire_metrics, release_metrics, run });
	return run->server ? 0 : -EINVAL;
}

static int drop_unneeded_capabilities(struct run *run, const struct session *session)
{
	__u64 before = get_effective_capabilities(), needed = session->keep_caps;
	int error;

	if (run->plan->user)
		needed |= BIT(CAP_KILL);
	/* Even root needs this to create the file again in another user's directory. */
	if (run->output.log || run->output.is_named || run->output.replaced_path)
		needed |= BIT(CAP_DAC_OVERRIDE);
	error = drop_privileges(needed);
	run->dropped_capabilities = before & ~get_effective_capabilities();
	return error;
}

static size_t add_consumer(struct session_set *sessions, bool cumulative)
{
	sessions->is_cumulative[sessions->consumer_count] = cumulative;
	return sessions->consumer_count++;
}

static int start_counting(struct run *run)
{
	struct plan_change change;
	int error;

	run->sessions = (struct session_set){ .components = components,
					      .loop = run->loop,
					      .command = run->command.pid };
	if (run->plan->listen)
		run->server_consumer = add_consumer(&run->sessions, true);
	if (plan_writes_summaries(run->plan))
		run->output_consumer = add_consumer(&run->sessions, run->plan->format->cumulative);
	error = session_set_load(&run->sessions, run->plan, &change);
	if (error)
		return error;
	session_set_commit(&run->sessions, &change);
	error = drop_unneeded_capabilities(run, change.session) ?: start_timers(run);
	if (error)
		return error;
	print_start_message(run->plan, change.session->scopes);
	return run->plan->command ? command_resume(&run->command) : 0;
}

static int count_until_done(struct run *run)
{
	int error = open_outputs(run) ?: add_signal_handlers(run);

	if (!error)
		error = start_counting(run) ?: loop_run(run->loop);
	if (!error)
		error = write_final_summaries(run);
	output_close(&run->output);
	g_clear_pointer(&run->server, http_close);
	session_set_stop(&run->sessions);
	return error;
}

static int run_plan(const struct plan *plan, int argc, char **argv,
		    const struct resource_limits *inherited_limits)
{
	g_autofree char *id = g_uuid_string_random();
	struct run run = { .argc = argc, .argv = argv, .plan = plan, .id = id, .loop = loop_new() };
	int error = 0, status;

	setlocale(LC_CTYPE, ""); /* for the widths of characters */
	if (!plan->command || command_spawn(&run.command, plan, run.loop, inherited_limits))
		error = count_until_done(&run);
	if (run.fatal_signal)
		raise_blocked_signal(run.fatal_signal);
	status = plan->command ? command_wait(&run.command) : EXIT_SUCCESS;
	loop_free(run.loop);
	return error ? EXIT_FAILURE : status;
}

int main(int argc, char **argv)
{
	struct resource_limits inherited_limits;
	struct plan *plan;
	int status = EXIT_SUCCESS;

	raise_resource_limits(&inherited_limits);
	reserve_standard_descriptors();
	if (argc == 1 && g_str_equal(argv[0], PARSER_NAME))
		return run_parser_server();
	plan = plan_new();
	if (parse_arguments(plan, argc, argv))
		status = EXIT_USAGE;
	else if (plan->action == ACTION_CHECK)
		status = run_checks();
	else if (plan->action == ACTION_COUNT)
		status = run_plan(plan, argc, argv, &inherited_limits);
	plan_release(plan);
	if (fflush(stdout) || ferror(stdout)) {
		print_message("cannot write to standard output");
		status = EXIT_FAILURE;
	}
	return status;
}
