#include "tracer/tracee/cgroup.h"

#include <fcntl.h>

/* The kernel also counts "max" for memory, but that only says that it had to drop cached files. */
static const struct {
	const char *file, *key;
	const char *effect, *raise;
} events[RESOURCE_COUNT] = {
	[RESOURCE_MEMORY] = { "memory.events", "oom ", "the kernel killed its largest process",
			      "memory SIZE" },
	[RESOURCE_PROCESSES] = { "pids.events", "max ", "a new process or thread could not start",
				 "processes N" },
};

char *cgroup_read(int cgroup, const char *name)
{
	AUTO_CLOSE int fd = openat(cgroup, name, O_RDONLY | O_CLOEXEC);
	GString *text = g_string_new(NULL);
	char piece[4096];

	for (ssize_t length; fd >= 0 && (length = read(fd, piece, sizeof(piece))) > 0;)
		g_string_append_len(text, piece, length);
	return g_strchomp(g_string_free(text, FALSE));
}

int cgroup_write(int cgroup, const char *name, const char *text)
{
	AUTO_CLOSE int fd = openat(cgroup, name, O_WRONLY | O_CLOEXEC);

	return fd < 0 || write(fd, text, strlen(text)) < 0 ? -errno : 0;
}

struct limit_hits cgroup_hits(int cgroup)
{
	struct limit_hits hits = { 0 };

	for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
		g_autofree char *text = cgroup_read(cgroup, events[resource].file);
		const char *line = strstr(text, events[resource].key);

		if (line)
			hits.count[resource] = g_ascii_strtoull(strchr(line, ' '), NULL, 10);
	}
	return hits;
}

char *cgroup_describe_hit(enum resource resource, const char *limit)
{
	return g_strdup_printf("the session hit \"limit %s\", so %s. "
			       "The user can raise it with: agenttrace allow limit %s",
			       limit, events[resource].effect, events[resource].raise);
}
