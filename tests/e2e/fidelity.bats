#!/usr/bin/env bats
# A call has the effects that it has alone, and the record tells what really happened.
# shellcheck disable=SC2016,SC2154
load words
load sessions

# opens_with LIMIT: tries each kind of open that changes something, with that many descriptors.
opens_with() {
	rm -f new lock
	echo precious | tee written read appended >/dev/null
	start "$mode" python3 -c 'import errno, os, resource, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (int(sys.argv[1]),) * 2)
for name, flags in (("written", os.O_WRONLY | os.O_TRUNC), ("read", os.O_RDONLY | os.O_TRUNC),
        ("appended", os.O_WRONLY | os.O_APPEND | os.O_TRUNC), ("new", os.O_WRONLY | os.O_CREAT),
        ("lock", os.O_WRONLY | os.O_CREAT | os.O_EXCL)):
    try: os.close(os.open(name, flags)); print("ok")
    except OSError as error: print(errno.errorcode[error.errno])' "$1"
	ends_with 0
}

sizes() { stat -c %n=%s -- * | xargs; }

@test "at the descriptor limit an open neither truncates nor creates, and with one to spare it does" {
	profile
	for mode in "${modes[@]}"; do
		opens_with 4
		same "$mode: $(xargs <"$T/out"), $(sizes)" "$mode: ok ok ok ok ok, appended=0 lock=0 new=0 read=0 written=0"
		opens_with 3
		same "$mode: $(uniq -c "$T/out" | xargs), $(sizes)" "$mode: 5 EMFILE, appended=9 read=9 written=9"
	done
}

destinations() { sql "SELECT DISTINCT port, verdict FROM events WHERE call = 'sendmmsg' ORDER BY 1, 2" | xargs; }

@test "sendmmsg is recorded with its real destinations, and no others" {
	new_namespaces
	"${through[@]}" agenttrace record -- scatter "$(crowd 2000)" 7100 3>&-
	same "$(destinations)" "7100|allow 7101|allow 7102|allow"
}

@test "a dry run judges each of them" {
	new_namespaces
	profile 'connect 127.0.0.1:7100' 'connect 127.0.0.1:7102'
	"${through[@]}" agenttrace run -n -p t -- scatter "$(crowd 2000)" 7100 3>&-
	same "$(destinations)" "7100|allow 7101|would-deny 7102|allow"
}

@test "a blocking connect has its real result in the record" {
	needs_servers
	profile 'connect 127.0.0.10:*'
	same "$(attempts 'socket.socket().connect(("127.0.0.10", 8080))' 'socket.socket().connect(("127.0.0.10", 8079))')" "ok ECONNREFUSED"
	seen op=connect port=8080 result=0 predicted=False
	seen op=connect port=8079 error=ECONNREFUSED predicted=False
	same "$(count op=connect port=8080) $(count op=connect port=8079)" "1 1"
}

@test "the result of a continued open is marked as a prediction, and that of a brokered one is not" {
	profile
	record sh -c ': >made; true <absent; true'
	seen "path=$P/made" result=0 predicted=True
	seen "path=$P/absent" error=ENOENT predicted=True
	confined sh -c ': >brokered'
	seen "path=$P/brokered" result=0 predicted=False
}

# move_to ADDRESS: the machine's only address on the resolver's network.
move_to() {
	"${as_owner[@]}" ip address flush dev near
	"${as_owner[@]}" ip address add "$1/24" dev near
}

has_lines() { (($(wc -l <"$T/out") >= $1)); }

@test "lookups go on working after the machine's own address changes" {
	new_namespaces
	background "${as_owner[@]}" unshare -n python3 "$STAGE/support/slow_resolver.py" 0.0.0.0 "$T/log"
	soon test -e "$T/log"
	"${as_owner[@]}" ip link add near up type veth peer name far netns $! || skip "no veth device can be made here"
	"${as_owner[@]}" nsenter -t $! -n sh -ec 'ip address add 192.0.2.1/24 dev far; ip link set far up'
	use_resolver 192.0.2.1
	profile 'connect healthy.test:80'
	mkfifo go
	for mode in "${modes[@]}"; do
		move_to 192.0.2.10
		start "$mode" python3 -uc 'import os, socket
go = os.open("go", os.O_RDWR)
for _ in range(3):
    try: print(socket.gethostbyname("healthy.test"))
    except OSError as error: print(error)
    os.read(go, 1)'
		answers=0
		for address in 192.0.2.20 192.0.2.10 192.0.2.30; do
			soon has_lines $((++answers))
			move_to "$address"
			echo 1<>go
		done
		ends_with 0
		same "$mode: $(xargs <"$T/out")" "$mode: 192.0.2.80 192.0.2.80 192.0.2.80"
		[[ $mode == alone ]] || (($(count op=dns host=healthy.test) >= 3))
	done
}

@test "an open whose truncation is refused leaves no descriptor" {
	profile
	same "$(attempts 'm = os.memfd_create("m", os.MFD_ALLOW_SEALING); os.write(m, b"x"); path = f"/proc/self/fd/{m}"' \
		'os.close(os.open(path, os.O_RDWR | os.O_TRUNC)); assert not os.fstat(m).st_size; os.write(m, b"x")' \
		'fcntl.fcntl(m, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK); before = os.listdir("/proc/self/fd")' \
		'os.open(path, os.O_RDWR | os.O_TRUNC)' 'assert os.listdir("/proc/self/fd") == before')" "ok ok ok EPERM ok"
}
