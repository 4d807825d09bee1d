/* Makes each variant of the traced calls directly, in the current directory, and fails if one does.
 */
#include <fcntl.h>
#include <linux/openat2.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CALL(name, ...) must(#name, syscall(SYS_##name, __VA_ARGS__))

static int must(const char *name, long result)
{
	if (result < 0) {
		perror(name);
		exit(1);
	}
	return (int)result;
}

static void old_variants(void)
{
#ifdef SYS_creat
	close(CALL(creat, "creat", 0600));
	close(CALL(open, "creat", O_RDONLY));
	CALL(mkdir, "mkdir", 0700);
	CALL(rmdir, "mkdir");
	CALL(link, "creat", "link");
	CALL(rename, "link", "rename");
	CALL(symlink, "creat", "symlink");
	CALL(chmod, "symlink", 0640);
	CALL(lchown, "symlink", -1, -1);
	CALL(utime, "creat", (long[]){ 1000, 2000 });
	CALL(utimes, "creat", (long[]){ 1000, 0, 3000, 5 });
	CALL(unlink, "rename");
#endif
}

static void files(void)
{
	struct open_how how = { .flags = O_RDWR | O_CREAT, .mode = 0600 };
	int dir = CALL(openat, AT_FDCWD, ".", O_PATH);
	int fd = CALL(openat2, dir, "openat2", &how, sizeof(how));

	CALL(mkdirat, dir, "mkdirat", 0700);
	CALL(mknodat, dir, "mknodat", S_IFIFO | 0600, 0);
	CALL(linkat, dir, "openat2", dir, "linkat", 0);
	CALL(renameat2, dir, "linkat", dir, "mkdirat/renameat2", 0);
	CALL(symlinkat, "openat2", dir, "symlinkat");
	CALL(truncate, "openat2", 9);
	CALL(ftruncate, fd, 7);
	CALL(fchmod, fd, 0604);
	CALL(fchmodat, dir, "symlinkat", 0644);
	CALL(fchown, fd, -1, -1);
	CALL(utimensat, fd, NULL, (long[]){ 1000, 0, 4000, 0 }, 0);
	CALL(unlinkat, dir, "mknodat", 0);
	/* Not every file system has these. */
	syscall(SYS_setxattr, "openat2", "user.a", "b", 1, 0);
	syscall(SYS_fremovexattr, fd, "user.a");
}

/* Through the C library, which on 32-bit x86 uses socketcall. */
static void sockets(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	struct sockaddr *any = (struct sockaddr *)&address;
	socklen_t size = sizeof(address);
	struct mmsghdr message = { { &address, size, &(struct iovec){ "m", 1 }, 1 } };
	int server = socket(AF_INET, SOCK_DGRAM, 0), client = socket(AF_INET, SOCK_DGRAM, 0);
	char got[4] = "";
	int hops = 0;

	must("setsockopt", setsockopt(client, IPPROTO_IP, IP_TTL, &(int){ 7 }, sizeof(int)));
	must("setsockopt", setsockopt(server, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ 60 },
				      sizeof(struct timeval)));
	getsockopt(client, IPPROTO_IP, IP_TTL, &hops, &(socklen_t){ sizeof(hops) });
	must("the option", hops == 7 ? 0 : -1);
	must("bind", bind(server, any, size));
	getsockname(server, any, &size);
	must("sendto", sendto(client, "t", 1, 0, any, size));
	must("sendmsg", sendmsg(client, &message.msg_hdr, 0));
	must("sendmmsg", sendmmsg(client, &message, 1, 0));
	must("connect", connect(client, any, size));
	for (int i = 0; i < 3; i++)
		must("recv", recv(server, got + i, 1, 0));
	must("the datagrams", strcmp(got, "tmm") == 0 && message.msg_len == 1 ? 0 : -1);
}

/* The same goes for ipc. */
static void shared_memory(void)
{
	int id = must("shmget", shmget(IPC_PRIVATE, 1, 0600));
	void *at = shmat(id, NULL, 0);

	must("shmctl", shmctl(id, IPC_RMID, NULL));
	must("shmdt", shmdt(at));
	must("shmctl", shmctl(must("shmget", shmget(IPC_PRIVATE, 1, 0)), IPC_RMID, NULL));
}

int main(void)
{
	old_variants();
	files();
	sockets();
	shared_memory();
	CALL(execveat, CALL(openat, AT_FDCWD, "/usr/bin/echo", O_PATH), "",
	     (char *[]){ "echo", "all called", NULL }, environ, AT_EMPTY_PATH);
	return 1;
}
