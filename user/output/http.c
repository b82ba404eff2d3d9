// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Each scrape gets a gzipped snapshot, a thirtieth the size of the text, which it may read as
 * slowly as it likes. A client that does not accept gzip has it decompressed on the way out.
 */
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <microhttpd.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/memory.h"
#include "output/credentials.h"
#include "output/http.h"
#include "plan/keys.h"

#define MAX_CLIENTS	 32
#define MAX_REQUEST_SIZE 16384
#define TIMEOUT_SECONDS	 30
#define CHUNK_SIZE	 32768

#define TEXT_TYPE "text/plain; version=0.0.4; charset=utf-8"
#define PROTOBUF_TYPE \
	"application/vnd.google.protobuf; proto=io.prometheus.client.MetricFamily; encoding=delimited"

struct http_server {
	struct MHD_Daemon *daemon;
	struct loop *loop;
	struct metrics_source source;
	struct credentials credentials;
	bool is_public;
	int listener, timer;
	int error;		      /* of a scrape; it ends the run */
	int clients[MAX_CLIENTS + 1]; /* sockets, oldest first */
	size_t client_count;
	bool closed_client;
};

struct scrape {
	void (*write)(FILE *out, const struct report *report);
	const char *content_type;
	bool shows_private_keys;
};

/* libmicrohttpd could do this, but would not say why it failed. */
static int open_listener(const struct plan *plan)
{
	union socket_address address = plan->listen_address;
	socklen_t size = sizeof(address);
	int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, &address.any, size) || listen(fd, SOMAXCONN) ||
	    getsockname(fd, &address.any, &size)) {
		int error = report_errno(-errno, "cannot listen on %s", plan->listen);

		close_fd(&fd);
		return error;
	}
	/* Port 0 leaves the choice to the kernel, and then someone has to be told. */
	if (!plan->listen_address.v4.sin_port)
		print_message("listening on port %u", ntohs(address.v4.sin_port));
	return fd;
}

static ssize_t write_compressed(void *compressed, const char *text, size_t size)
{
	return gzwrite(compressed, text, size);
}

static ssize_t read_decompressed(void *compressed, uint64_t position, char *text, size_t size)
{
	int length = gzread(compressed, text, size);

	if (length < 0)
		return MHD_CONTENT_READER_END_WITH_ERROR;
	return length ?: MHD_CONTENT_READER_END_OF_STREAM;
}

static void close_compressed(void *compressed)
{
	gzclose(compressed);
}

/* A tally with a private key is written as if it had no keys, so sums over its rows still hold. */
static void write_without_private_keys(FILE *out, struct report report, struct scrape scrape)
{
	g_autofree struct summary *summaries =
		g_memdup2(report.summaries, report.nr_summaries * sizeof(*summaries));
	g_autofree struct tally *tallies = g_new(struct tally, report.nr_summaries);

	for (size_t i = 0; i < report.nr_summaries; i++) {
		if (!(get_key_traits(summaries[i].tally) & IS_PRIVATE))
			continue;
		tallies[i] = *summaries[i].tally;
		tallies[i].nr_keys = 0;
		summaries[i].tally = &tallies[i];
		summaries[i].nr_rows = 0;
		summaries[i].keys_withheld = true;
	}
	report.summaries = summaries;
	scrape.write(out, &report);
}

static int write_metrics(const struct http_server *server, FILE *out, struct scrape scrape)
{
	struct report report = {};
	int error = server->source.acquire(server->source.context, &report);

	if (error)
		return error;
	if (scrape.shows_private_keys)
		scrape.write(out, &report);
	else
		write_without_private_keys(out, report, scrape);
	server->source.release(server->source.context);
	return 0;
}

static bool compress_metrics(struct http_server *server, int fd, struct scrape scrape)
{
	gzFile compressed = gzdopen(dup(fd), "w1");
	FILE *out;
	bool failed;

	if (!compressed)
		return false;
	out = check_allocation(
		fopencookie(compressed, "w", (cookie_io_functions_t){ .write = write_compressed }));
	server->error = server->error ?: write_metrics(server, out, scrape);
	failed = ferror(out) | fclose(out);
	return gzclose(compressed) == Z_OK && !failed && !server->error;
}

/* Returns a file that holds the metrics as of now, gzipped, or -1. */
static int create_snapshot(struct http_server *server, struct scrape scrape)
{
	int fd = memfd_create("metrics", MFD_CLOEXEC);

	if (fd < 0 || compress_metrics(server, fd, scrape))
		return fd;
	close(fd);
	return -1;
}

static enum MHD_Result send_response(struct MHD_Connection *client, unsigned int status,
				     const char *content_type, struct MHD_Response *response)
{
	enum MHD_Result result;

	MHD_add_response_header(response, "Content-Type", content_type);
	MHD_add_response_header(response, "Allow", "GET, HEAD");
	if (status == MHD_HTTP_UNAUTHORIZED)
		MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
	result = MHD_queue_response(client, status, response);
	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result send_text(struct MHD_Connection *client, unsigned int status, char *text)
{
	return send_response(client, status, TEXT_TYPE,
			     check_allocation(MHD_create_response_from_buffer(
				     strlen(text), text, MHD_RESPMEM_PERSISTENT)));
}

static enum MHD_Result send_metrics(struct MHD_Connection *client, struct http_server *server,
				    struct scrape scrape)
{
	const char *codings =
		MHD_lookup_connection_value(client, MHD_HEADER_KIND, "Accept-Encoding");
	const char *gzip = codings ? strstr(codings, "gzip") : NULL;
	int fd = create_snapshot(server, scrape);
	struct MHD_Response *response;

	if (fd < 0)
		return send_text(client, MHD_HTTP_INTERNAL_SERVER_ERROR, "Cannot read counts\n");

	/* A weight may be a refusal, and plain text is always acceptable. */
	if (gzip && gzip[strlen("gzip")] != ';') {
		response =
			check_allocation(MHD_create_response_from_fd(lseek(fd, 0, SEEK_END), fd));
		MHD_add_response_header(response, "Content-Encoding", "gzip");
	} else {
		lseek(fd, 0, SEEK_SET);
		response = check_allocation(MHD_create_response_from_callback(
			MHD_SIZE_UNKNOWN, CHUNK_SIZE, read_decompressed,
			check_allocation(gzdopen(fd, "r")), close_compressed));
	}
	return send_response(client, MHD_HTTP_OK, scrape.content_type, response);
}

/* The highest weight of the media ranges in the header @accept that contain @text, or 0. */
static double get_accepted_weight(const char *accept, const char *text)
{
	g_auto(GStrv) ranges = g_strsplit(accept ?: "", ",", 0);
	double highest = 0;

	for (char **range = ranges; *range; range++) {
		const char *weight = strstr(*range, "q=");

		if (strstr(*range, text))
			highest = MAX(highest,
				      weight ? g_ascii_strtod(weight + strlen("q="), NULL) : 1);
	}
	return highest;
}

static struct scrape negotiate_format(const char *accept)
{
	double protobuf_weight = get_accepted_weight(accept, "io.prometheus.client.MetricFamily");

	if (protobuf_weight > 0 && protobuf_weight >= get_accepted_weight(accept, "text/plain"))
		return (struct scrape){ .write = write_prom_protobuf,
					.content_type = PROTOBUF_TYPE };
	return (struct scrape){ .write = format_prom.write, .content_type = TEXT_TYPE };
}

/* A response at the first call means that no body is read, and that the connection then closes. */
static enum MHD_Result handle_request(void *state, struct MHD_Connection *client, const char *path,
				      const char *method, const char *version, const char *body,
				      size_t *body_size, void **context)
{
	struct http_server *server = state;
	enum authorization authorization = credentials_check(
		&server->credentials,
		MHD_lookup_connection_value(client, MHD_HEADER_KIND, "Authorization"));
	struct scrape scrape =
		negotiate_format(MHD_lookup_connection_value(client, MHD_HEADER_KIND, "Accept"));

	if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
		return send_text(client, MHD_HTTP_METHOD_NOT_ALLOWED, "Try GET /metrics\n");
	if (strcmp(path, "/metrics") != 0)
		return send_text(client, MHD_HTTP_NOT_FOUND, "Try GET /metrics\n");
	if (authorization == AUTHORIZATION_INVALID)
		return send_text(client, MHD_HTTP_UNAUTHORIZED, "Wrong bearer token\n");
	scrape.shows_private_keys = server->is_public || authorization == AUTHORIZATION_VALID;
	return send_metrics(client, server, scrape);
}

/* One client too many displaces the oldest, so that stuck ones cannot keep a scraper waiting. */
static void handle_connection(void *state, struct MHD_Connection *client, void **context,
			      enum MHD_ConnectionNotificationCode change)
{
	struct http_server *server = state;
	int fd = MHD_get_connection_info(client, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
	size_t kept = 0;

	for (size_t i = 0; i < server->client_count; i++)
		if (server->clients[i] != fd)
			server->clients[kept++] = server->clients[i];
	if (change == MHD_CONNECTION_NOTIFY_STARTED)
		server->clients[kept++] = fd;
	server->closed_client |= kept < server->client_count;
	server->client_count = kept;
	if (server->client_count > MAX_CLIENTS)
		shutdown(server->clients[0], SHUT_RDWR);
}

static int run_daemon(void *context)
{
	struct http_server *server = context;
	struct itimerspec next = {};
	MHD_UNSIGNED_LONG_LONG ms = 0;

	/* At its limit it stops listening, until the run after one has closed. */
	server->closed_client = false;
	MHD_run(server->daemon);
	/* A zero timeout means "at once" to libmicrohttpd, and "never" to the timer. */
	if (server->closed_client || MHD_get_timeout(server->daemon, &ms) == MHD_YES)
		next.it_value = ns_to_timespec(ms * NS_PER_MS + 1);
	timerfd_settime(server->timer, 0, &next, NULL);
	return server->error;
}

static struct MHD_Daemon *start_daemon(struct http_server *server, const struct credentials *tls)
{
	struct MHD_OptionItem tls_options[] = {
		{ tls->key ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0, tls->key },
		{ MHD_OPTION_HTTPS_MEM_CERT, 0, tls->certificate },
		{ MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1" },
		{ MHD_OPTION_END, 0, NULL },
	};

	/* clang-format off */
	return MHD_start_daemon(MHD_USE_EPOLL | (tls->key ? MHD_USE_TLS : 0), 0, NULL, NULL,
				handle_request, server,
				MHD_OPTION_LISTEN_SOCKET, fcntl(server->listener, F_DUPFD_CLOEXEC, 0),
				MHD_OPTION_CONNECTION_LIMIT, MAX_CLIENTS + 1,
				MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)MAX_REQUEST_SIZE,
				MHD_OPTION_CONNECTION_TIMEOUT, TIMEOUT_SECONDS,
				MHD_OPTION_NOTIFY_CONNECTION, handle_connection, server,
				MHD_OPTION_ARRAY, tls_options,
				MHD_OPTION_END);
	/* clang-format on */
}

/* MHD_stop_daemon() would shut down the listening socket, which the next daemon shares. */
static void stop_daemon(struct http_server *server)
{
	loop_remove_context(server->loop, server);
	if (!server->daemon)
		return;
	close_fd(&(int){ MHD_quiesce_daemon(server->daemon) });
	MHD_stop_daemon(server->daemon);
}

/* A daemon cannot change its certificate. */
static int replace_daemon(struct http_server *server, const struct plan *plan,
			  const struct credentials *credentials)
{
	struct MHD_Daemon *daemon = start_daemon(server, credentials);

	if (!daemon && credentials->key)
		return report_error(
			"--tls-cert %s and --tls-key %s are not a PEM certificate and its unencrypted key",
			plan->tls_cert, plan->tls_key);
	if (!daemon)
		return report_error("cannot start the HTTP server");
	stop_daemon(server);
	server->daemon = daemon;
	loop_watch(server->loop, MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
		   POLLIN, run_daemon, server);
	loop_watch(server->loop, server->timer, POLLIN, run_daemon, server);
	return 0;
}

static void warn_about_private_keys(const struct plan *plan)
{
	for_each_tally(tally, plan)
		if (!plan->is_public && !plan->token_file && get_key_traits(tally) & IS_PRIVATE)
			print_message(
				"tally %s has private keys, so /metrics has only its totals; use --token-file or --public",
				tally->name);
}

int http_reload(struct http_server *server, const struct plan *plan)
{
	const struct credentials *old = &server->credentials;
	struct credentials new;
	int error = credentials_read(&new, plan);

	if (!error && (!server->daemon || g_strcmp0(old->certificate, new.certificate) ||
		       g_strcmp0(old->key, new.key)))
		error = replace_daemon(server, plan, &new);
	if (!error) {
		SWAP(server->credentials, new);
		server->is_public = plan->is_public;
		warn_about_private_keys(plan);
	}
	credentials_free(&new);
	return error;
}

struct http_server *http_open(const struct plan *plan, struct loop *loop,
			      struct metrics_source source)
{
	struct http_server *server = g_new(struct http_server, 1);

	*server = (struct http_server){ .loop = loop, .source = source };
	server->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	server->listener = server->timer < 0 ? report_errno(-errno, "cannot create a timer") :
					       open_listener(plan);
	if (server->listener >= 0 && !http_reload(server, plan))
		return server;
	http_close(server);
	return NULL;
}

void http_close(struct http_server *server)
{
	stop_daemon(server);
	close_fd(&server->listener);
	close_fd(&server->timer);
	credentials_free(&server->credentials);
	free(server);
}
