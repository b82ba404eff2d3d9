// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The event loop of the live view: input, keys and signals. */
#define NCURSES_NOMACROS

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <curses.h>

#include "base/error.h"
#include "base/fd.h"
#include "report/live.h"
#include "report/live_view.h"

#define FOLLOW_PERIOD_MS 500 /* at which a regular file is checked for growth */
#define REDRAW_PERIOD_NS (200 * NS_PER_MS)
#define MAX_PERIODS	 3600	/* kept for each tally */
#define MAX_KEPT_ROWS	 500000 /* likewise */
#define ESCAPE		 '\033'
#define ESCAPE_DELAY_MS	 50
#define LONG_STEP	 60

struct live {
	struct live_view view;
	char **path;		   /* of the log being read */
	struct log_reader *reader; /* NULL after the last one has ended */
	bool is_caught_up;	   /* with a regular file, which is being followed */
	SCREEN *screen;		   /* NULL until there is something to show */
	FILE *keyboard;
	bool quits;
	char messages[64 * 1024];
};

static void drop_old_periods(struct live_view *view)
{
	for (size_t i = 0; i < view->query->groups->len; i++) {
		GPtrArray *periods = ((struct group *)view->query->groups->pdata[i])
					     ->sides[SIDE_CURRENT]
					     .periods;
		size_t kept = 0, row_count = 0;

		while (kept < MIN(periods->len, MAX_PERIODS) && row_count < MAX_KEPT_ROWS)
			row_count += ((struct period *)periods->pdata[periods->len - ++kept])
					     ->summary.nr_stored;
		view->has_dropped_periods |= kept < periods->len;
		if (kept < periods->len)
			g_ptr_array_remove_range(periods, 0, periods->len - kept);
	}
}

static int open_log(struct live *live, char **path)
{
	if (live->reader)
		log_reader_finish(live->reader);
	g_clear_pointer(&live->reader, log_reader_free);
	live->path = path;
	live->is_caught_up = false;
	if (*path)
		live->reader = log_reader_open(*path, &live->view.query->consumers[SIDE_CURRENT]);
	return *path && !live->reader ? -EINVAL : 0;
}

static bool was_rotated(const char *path, const struct input *input)
{
	struct stat named, opened;

	return path && strcmp(path, "-") != 0 && !stat(path, &named) &&
	       !fstat(input->fd, &opened) &&
	       (named.st_ino != opened.st_ino || named.st_size < input->offset);
}

/* The last log is followed as by "tail -F", if it is a plain file. */
static int read_input(struct live *live)
{
	const struct input *input = log_reader_get_input(live->reader);
	int status = log_reader_read(live->reader);

	drop_old_periods(&live->view);
	if (status > 0)
		return status;
	if (status || live->path[1] || input->size < 0 || input->compression != COMPRESSION_NONE)
		return open_log(live, live->path + 1) ?: 1;
	if (was_rotated(*live->path, input))
		return open_log(live, live->path) ?: 1;
	status = !live->is_caught_up;
	live->is_caught_up = true;
	return status;
}

static int open_screen(struct live *live)
{
	static const short colours[] = { COLOR_CYAN, COLOR_YELLOW };

	live->screen = newterm(NULL, stdout, live->keyboard);
	if (!live->screen)
		return report_error("--live: terminfo has no entry for TERM=%s",
				    getenv("TERM") ?: "");
	/* Messages wait until the screen that would overwrite them has gone. */
	setvbuf(stderr, live->messages, _IOFBF, sizeof(live->messages));
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	if (*(getenv("NO_COLOR") ?: "") || !has_colors())
		return 0;
	start_color();
	use_default_colors();
	for (size_t i = 0; i < ARRAY_SIZE(colours); i++)
		init_pair(colours[i], colours[i], -1);
	return 0;
}

static void edit_filter(struct live_view *view, int key)
{
	GString *filter = view->filter;

	if (key == ESCAPE)
		g_string_truncate(filter, 0);
	else if (key == KEY_BACKSPACE || key == '\b' || key == '\177')
		g_string_truncate(filter,
				  (g_utf8_find_prev_char(filter->str, filter->str + filter->len) ?:
					   filter->str) -
					  filter->str);
	else if (key >= ' ' && key <= UCHAR_MAX)
		g_string_append_c(filter, (char)key);
	view->is_editing_filter = key != ESCAPE && key != '\n' && key != KEY_ENTER;
}

static void handle_sort_key(struct live_view *view, int key)
{
	int current = -1;

	for (int i = 0; i < NR_FIELDS; i++)
		if (find_column(fields[i].column) == &columns[view->tally.sort])
			current = i;
	for (int step = 1; step <= NR_FIELDS; step++) {
		const struct field *field = &fields[(current + step) % NR_FIELDS];
		const struct column *column = find_column(field->column);

		if (key == field->hotkey || (key == 's' && column_applies(column, &view->tally))) {
			view->sort = column - columns;
			return;
		}
	}
}

static void handle_key(struct live *live, int key)
{
	struct live_view *view = &live->view;
	bool showed_help = view->shows_help;

	if (key == KEY_RESIZE)
		return;
	if (view->is_editing_filter) {
		edit_filter(view, key);
		return;
	}
	view->shows_help = key == '?' && !showed_help;
	live->quits |= key == 'q';
	/* clang-format off */
	switch (showed_help ? 0 : key) {
	case KEY_UP: case 'k':		view_move_selection(view, -1); break;
	case KEY_DOWN: case 'j':	view_move_selection(view, 1); break;
	case KEY_PPAGE:			view_move_selection(view, -LINES / 2); break;
	case KEY_NPAGE:			view_move_selection(view, LINES / 2); break;
	case KEY_HOME:			view_move_selection(view, -INT_MAX); break;
	case KEY_END:			view_move_selection(view, INT_MAX); break;
	case KEY_LEFT: case '<':	view_step_time(view, -1); break;
	case KEY_RIGHT: case '>':	view_step_time(view, 1); break;
	case '{':			view_step_time(view, -LONG_STEP); break;
	case '}':			view_step_time(view, LONG_STEP); break;
	case ' ':			view_step_time(view, view->is_paused ? INT_MAX : 0); break;
	case KEY_ENTER: case '\n':	view_drill_down(view); break;
	case ESCAPE:			view_go_back(view); break;
	case '\t':			view_next_tally(view); break;
	case 'b':			view_next_grouping(view); break;
	case '/':			view->is_editing_filter = true; break;
	default:			handle_sort_key(view, showed_help ? 0 : key);
	}
	/* clang-format on */
}

static int redraw(struct live *live)
{
	int error;

	if (!view_update(&live->view))
		return !live->reader ||
				       (live->is_caught_up &&
					live->view.query->consumers->time_seen.start != INT64_MAX) ?
			       query_check_groups(live->view.query) :
			       0;
	error = live->screen ? 0 : open_screen(live);
	if (error)
		return error;
	for (int key; (key = getch()) != ERR; view_update(&live->view))
		handle_key(live, key);
	draw_view(&live->view);
	return 0;
}

/* A signal that was ignored stays so: systally decides when its own live view ends. */
static int open_termination_signals(void)
{
	static const int numbers[] = { SIGINT, SIGQUIT, SIGTERM, SIGHUP };
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		struct sigaction action;

		if (!sigaction(numbers[i], NULL, &action) && action.sa_handler != SIG_IGN)
			sigaddset(&signals, numbers[i]);
	}
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC);
}

static int run_event_loop(struct live *live)
{
	__autoclose int signals = open_termination_signals();
	__u64 redraw_ns = get_monotonic_ns() + REDRAW_PERIOD_NS;
	bool is_stale = false; /* input has been read since the last redraw */
	int status = 0;

	while (status >= 0 && !live->quits) {
		bool awaits_input = live->reader && !live->is_caught_up;
		struct pollfd fds[] = {
			{ signals, POLLIN, 0 },
			{ live->screen ? fileno(live->keyboard) : -1, POLLIN, 0 },
			{ awaits_input ? log_reader_get_input(live->reader)->fd : -1, POLLIN, 0 },
		};
		/* ncurses handles SIGWINCH and SIGTSTP, which interrupt this. */
		int ready = poll(fds, ARRAY_SIZE(fds), is_stale ? 0 : FOLLOW_PERIOD_MS);

		if (fds[0].revents || fds[1].revents & (POLLHUP | POLLERR))
			break;
		status = fds[2].revents || live->is_caught_up ? read_input(live) : 0;
		is_stale |= status > 0;
		if (status < 0 || (status && !fds[1].revents && get_monotonic_ns() < redraw_ns))
			continue;
		if (is_stale || ready)
			status = redraw(live);
		is_stale = false;
		redraw_ns = get_monotonic_ns() + REDRAW_PERIOD_NS;
	}
	return MIN(status, 0);
}

int run_live_view(struct query *query)
{
	struct live live = {};
	int error;

	/* The input may be standard input. */
	live.keyboard =
		fopen("/dev/tty", "re") ?: fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "r");
	if (!live.keyboard)
		return report_errno(-errno, "--live cannot read from the terminal");
	view_init(&live.view, query);
	error = open_log(&live, query->options->logs) ?: run_event_loop(&live);
	if (live.screen) {
		endwin();
		delscreen(live.screen);
	}
	g_clear_pointer(&live.reader, log_reader_free);
	fflush(stderr);
	setvbuf(stderr, NULL, _IONBF, 0);
	view_free(&live.view);
	fclose(live.keyboard);
	return error;
}
