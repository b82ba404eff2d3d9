// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "output/credentials.h"

#define MAX_FILE_SIZE	 (1 << 20)
#define MAX_TOKEN_LENGTH 8192 /* half of what a request may hold */
#define BYTE_ORDER_MARK	 "\xef\xbb\xbf"
#define SCHEME		 "Bearer "

/* Sets *@text to the content of @path, which is the value of @option, unless @path is NULL. */
static int read_file(const char *option, const char *path, bool is_secret, char **text)
{
	FILE *file = path ? fopen(path, "re") : NULL;
	struct stat status;
	size_t size;
	int error = 0;

	if (!file)
		return path ? report_errno(-errno, "cannot open %s %s", option, path) : 0;
	*text = g_malloc(MAX_FILE_SIZE + 1);
	size = fread(*text, 1, MAX_FILE_SIZE, file);
	(*text)[size] = '\0';
	if (ferror(file))
		error = report_errno(-errno, "cannot read %s %s", option, path);
	else if (!feof(file) || strlen(*text) != size)
		error = report_error("%s %s is not a text file under 1 MiB", option, path);
	else if (is_secret && !fstat(fileno(file), &status) && status.st_mode & S_IROTH)
		print_message("every user can read %s %s; use chmod o-r", option, path);
	fclose(file);
	if (g_str_has_prefix(*text, BYTE_ORDER_MARK))
		memset(*text, ' ', strlen(BYTE_ORDER_MARK));
	*text = g_realloc(g_strstrip(*text), size + 1);
	return error;
}

static bool is_valid_token(const char *token)
{
	size_t length = 0;

	while (g_ascii_isgraph(token[length]))
		length++;
	return length && length <= MAX_TOKEN_LENGTH && !token[length];
}

int credentials_read(struct credentials *credentials, const struct plan *plan)
{
	int error;

	*credentials = (struct credentials){};
	error = read_file("--token-file", plan->token_file, true, &credentials->token);
	if (!error && credentials->token && !is_valid_token(credentials->token))
		error = report_error(
			"--token-file %s must hold one word of 1 to %d ASCII characters",
			plan->token_file, MAX_TOKEN_LENGTH);
	if (!error)
		error = read_file("--tls-cert", plan->tls_cert, false, &credentials->certificate);
	if (!error)
		error = read_file("--tls-key", plan->tls_key, true, &credentials->key);
	if (error)
		credentials_free(credentials);
	return error;
}

void credentials_free(struct credentials *credentials)
{
	free(credentials->token);
	free(credentials->certificate);
	free(credentials->key);
	*credentials = (struct credentials){};
}

/* By their digests, so that the time taken does not reveal a common prefix. */
static bool are_secrets_equal(const char *a, const char *b)
{
	g_autofree char *a_digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, a, -1);
	g_autofree char *b_digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, b, -1);

	return !strcmp(a_digest, b_digest);
}

enum authorization credentials_check(const struct credentials *credentials, const char *header)
{
	if (!credentials->token || !header)
		return AUTHORIZATION_ABSENT;
	if (g_ascii_strncasecmp(header, SCHEME, strlen(SCHEME)))
		return AUTHORIZATION_INVALID;
	header += strlen(SCHEME);
	return are_secrets_equal(header + strspn(header, " "), credentials->token) ?
		       AUTHORIZATION_VALID :
		       AUTHORIZATION_INVALID;
}
