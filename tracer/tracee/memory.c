#include "tracer/tracee/memory.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include "tracer/tracee/tasks.h"

#ifndef PIDFD_THREAD
#define PIDFD_THREAD O_EXCL
#endif

enum {
	CHUNK = 4096, /* no page is smaller, so a read within one either all works or all fails */
	FIRST_READ = 256,
	LONGEST_ARGUMENT = 32 * 65536,
	LARGEST_VECTOR = 6 << 20,
};

static int transferred(ssize_t done, size_t size)
{
	return done < 0 ? -errno : (size_t)done < size ? -EFAULT : 0;
}

static struct iovec remote(uint64_t address, size_t size)
{
	return (struct iovec){ (void *)(uintptr_t)address, size };
}

int tracee_read(pid_t tid, uint64_t address, void *buffer, size_t size)
{
	struct iovec here = { buffer, size }, there = remote(address, size);

	return transferred(process_vm_readv(tid, &here, 1, &there, 1, 0), size);
}

int tracee_write(pid_t tid, uint64_t address, const void *buffer, size_t size)
{
	struct iovec here = { (void *)buffer, size }, there = remote(address, size);

	return transferred(process_vm_writev(tid, &here, 1, &there, 1, 0), size);
}

int tracee_read_words(const struct caller *caller, uint64_t address, uint64_t *words, size_t count)
{
	int r = tracee_read(caller->tid, address, words, count * caller->word_size);

	/* Widened in place, from the end. */
	for (size_t i = count; r == 0 && caller->word_size == sizeof(uint32_t) && i-- > 0;) {
		uint32_t narrow;

		memcpy(&narrow, (char *)words + i * sizeof(narrow), sizeof(narrow));
		words[i] = narrow;
	}
	return r;
}

/* The stretch of memory read last. A vector's strings mostly lie side by side. */
struct window {
	pid_t tid;
	uint64_t start;
	size_t length;
	size_t next_read;
	char bytes[CHUNK];
};

static int window_move(struct window *window, uint64_t address)
{
	if (address - window->start < window->length)
		return 0;

	size_t length = MIN(window->next_read, CHUNK - address % CHUNK);
	int r = tracee_read(window->tid, address, window->bytes, length);

	window->start = address;
	window->length = r < 0 ? 0 : length;
	window->next_read = CHUNK;
	return r;
}

static void window_open(struct window *window, pid_t tid)
{
	window->tid = tid;
	window->start = window->length = 0;
	window->next_read = FIRST_READ;
}

static int window_string(struct window *window, uint64_t address, size_t limit, char **ret)
{
	g_autofree char *text = NULL;

	for (size_t done = 0; done < limit;) {
		int r = window_move(window, address + done);

		if (r < 0)
			return r;

		size_t offset = address + done - window->start;
		size_t room = MIN(window->length - offset, limit - done);
		size_t length = strnlen(window->bytes + offset, room);

		text = g_realloc(text, done + length + 1);
		memcpy(text + done, window->bytes + offset, length);
		done += length;
		if (length < room) {
			text[done] = '\0';
			*ret = g_steal_pointer(&text);
			return 0;
		}
	}
	return -ENAMETOOLONG;
}

int tracee_read_string(pid_t tid, uint64_t address, size_t limit, char **ret)
{
	struct window window;

	window_open(&window, tid);
	return window_string(&window, address, limit, ret);
}

static int window_word(struct window *window, uint64_t address, size_t size, uint64_t *ret)
{
	*ret = 0;
	for (size_t i = 0; i < size; i++) {
		int r = window_move(window, address + i);

		if (r < 0)
			return r;
		*ret |= (uint64_t)(uint8_t)window->bytes[address + i - window->start] << (8 * i);
	}
	return 0;
}

int tracee_read_strings(const struct caller *caller, uint64_t address, char ***ret)
{
	g_autoptr(GPtrArray) strings = g_ptr_array_new_with_free_func(g_free);
	struct window pointers, texts;
	size_t total = 0;

	window_open(&pointers, caller->tid);
	window_open(&texts, caller->tid);
	for (uint64_t pointer; address; address += caller->word_size) {
		char *text = NULL;
		int r = window_word(&pointers, address, caller->word_size, &pointer);

		if (r == 0 && !pointer)
			break;
		if (r == 0)
			r = window_string(&texts, pointer, LONGEST_ARGUMENT, &text);
		if (r < 0)
			return r == -ENAMETOOLONG ? -E2BIG : r;
		g_ptr_array_add(strings, text);
		total += strlen(text) + 1 + caller->word_size;
		if (total > LARGEST_VECTOR)
			return -E2BIG;
	}
	g_ptr_array_add(strings, NULL);
	*ret = (char **)g_ptr_array_steal(strings, NULL);
	return 0;
}

static int get_fd(int pidfd, int fd)
{
	return or_errno(syscall(SYS_pidfd_getfd, pidfd, fd, 0));
}

int tracee_get_fd(const struct caller *caller, int fd)
{
	/* A thread can have its own table, or outlive its leader's. Linux 6.9 lets us ask it. */
	AUTO_CLOSE int own = caller->tid == caller->pid
				     ? -1
				     : (int)syscall(SYS_pidfd_open, caller->tid, PIDFD_THREAD);

	if (own < 0 && !caller->process)
		own = (int)syscall(SYS_pidfd_open, caller->pid, 0);
	return get_fd(own < 0 && caller->process ? caller->process->pidfd : own, fd);
}
