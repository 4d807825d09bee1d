#include "forensics/changes/comparer.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include "agenttrace/common/helpers.h"
#include "forensics/compare/protocol.h"

enum {
	LARGEST_REPLY = 1 << 30,
};

struct comparer {
	int socket;
	pid_t pid;
	char *objects;
};

struct comparer *comparer_new(const char *objects)
{
	return g_memdup2(&(struct comparer){ -1, 0, g_strdup(objects) }, sizeof(struct comparer));
}

void comparer_free(struct comparer *comparer)
{
	close_fd(&comparer->socket);
	if (comparer->pid > 0)
		waitpid(comparer->pid, NULL, 0);
	g_free(comparer->objects);
	g_free(comparer);
}

static int start(struct comparer *comparer, struct error *err)
{
	g_autofree char *variable =
		comparer->objects ? g_strconcat(OBJECTS_VARIABLE "=", comparer->objects, NULL)
				  : NULL;

	comparer->socket = helper_start(HELPER_COMPARE, variable, &comparer->pid, err);
	return MIN(comparer->socket, 0);
}

static bool send_all(int socket, const char *bytes, size_t size)
{
	for (ssize_t sent; size; bytes += sent, size -= (size_t)sent)
		if ((sent = send(socket, bytes, size, MSG_NOSIGNAL)) < 0)
			return false;
	return true;
}

static bool receive_all(int socket, char *bytes, size_t size)
{
	for (ssize_t got; size; bytes += got, size -= (size_t)got)
		if ((got = read(socket, bytes, size)) <= 0)
			return false;
	return true;
}

static int ask(struct comparer *comparer, GBytes *const *texts, size_t count, GBytes **ret,
	       struct error *err)
{
	struct compare_request request = { count };
	struct compare_reply reply = { 0 };

	if (comparer->socket < 0 && start(comparer, err) < 0)
		return -EIO;
	for (size_t i = 0; i < count; i++)
		request.sizes[i] = g_bytes_get_size(texts[i]);

	bool works = send_all(comparer->socket, (char *)&request, sizeof(request));

	for (size_t i = 0; works && i < count; i++)
		works = send_all(comparer->socket, g_bytes_get_data(texts[i], NULL),
				 request.sizes[i]);
	works = works && receive_all(comparer->socket, (char *)&reply, sizeof(reply)) &&
		reply.size <= LARGEST_REPLY;

	g_autofree char *text = works ? g_malloc(reply.size) : NULL;

	if (!works || !receive_all(comparer->socket, text, reply.size)) {
		error_set(err, -EIO, "cannot compare files: agenttrace-compare has ended");
		return error_hint(err, -EIO, "set AGENTTRACE_DEBUG=1 to see what it says");
	}
	*ret = reply.conflicts ? NULL : g_bytes_new_take(g_steal_pointer(&text), reply.size);
	return 0;
}

int comparer_hunks(struct comparer *comparer, GBytes *before, GBytes *after, GBytes **ret,
		   struct error *err)
{
	return ask(comparer, (GBytes *[]){ before, after }, 2, ret, err);
}

int comparer_merge(struct comparer *comparer, GBytes *base, GBytes *one, GBytes *other,
		   GBytes **ret, struct error *err)
{
	return ask(comparer, (GBytes *[]){ base, one, other }, 3, ret, err);
}

int comparer_git_has(struct comparer *comparer, GBytes *content, struct error *err)
{
	g_autoptr(GBytes) found = NULL;

	return ask(comparer, &content, 1, &found, err) ?: found != NULL;
}
