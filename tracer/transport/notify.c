#include "tracer/transport/notify.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>

#ifndef SECCOMP_IOCTL_NOTIF_SET_FLAGS
#define SECCOMP_IOCTL_NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP 1UL
#endif

static int request(int listener, unsigned long command, void *argument)
{
	return or_errno(TEMP_FAILURE_RETRY(ioctl(listener, command, argument)));
}

bool notify_receive(int listener, struct seccomp_notif *ret)
{
	for (;;) {
		struct pollfd state = { listener, POLLIN };

		*ret = (struct seccomp_notif){ 0 };

		int r = request(listener, SECCOMP_IOCTL_NOTIF_RECV, ret);

		if (r == 0)
			return true;
		/*
		 * ENOENT is a call that was withdrawn, or from Linux 6.11 on the end of all calls.
		 */
		if (r != -ENOENT || (poll(&state, 1, 0) > 0 && (state.revents & POLLHUP)))
			return false;
	}
}

bool notify_has_queue(int listener)
{
	struct pollfd state = { listener, POLLIN };

	return poll(&state, 1, 0) > 0 && (state.revents & POLLIN);
}

bool notify_is_pending(int listener, uint64_t id)
{
	return request(listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &id) == 0;
}

bool notify_continue(int listener, uint64_t id)
{
	struct seccomp_notif_resp response = { .id = id,
					       .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };

	return request(listener, SECCOMP_IOCTL_NOTIF_SEND, &response) == 0;
}

bool notify_return(int listener, uint64_t id, int64_t value)
{
	struct seccomp_notif_resp response = {
		.id = id,
		.val = MAX(value, 0),
		.error = (int32_t)MIN(value, 0),
	};

	return request(listener, SECCOMP_IOCTL_NOTIF_SEND, &response) == 0;
}

int notify_add_fd(int listener, uint64_t id, int fd, bool close_on_exec)
{
	struct seccomp_notif_addfd addition = {
		.id = id,
		.srcfd = (uint32_t)fd,
		.newfd_flags = close_on_exec ? O_CLOEXEC : 0,
	};

	return request(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &addition);
}

static void wake_synchronously(int listener, bool on)
{
	ioctl(listener, SECCOMP_IOCTL_NOTIF_SET_FLAGS, on ? SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP : 0);
}

void notify_pace(struct pace *pace, int listener, pid_t caller)
{
	int cpu = sched_getcpu();
	bool pulled_over = cpu != pace->cpu || caller == pace->caller;

	if (pulled_over != pace->synchronous)
		wake_synchronously(listener, pulled_over);
	*pace = (struct pace){ cpu, caller, pulled_over };
}

void notify_pace_rest(struct pace *pace, int listener)
{
	if (!pace->synchronous)
		wake_synchronously(listener, true);
	pace->synchronous = true;
}
