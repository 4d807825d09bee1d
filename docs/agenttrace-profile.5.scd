agenttrace-profile(5)

# NAME

agenttrace-profile - what a command may do under agenttrace run

# DESCRIPTION

A profile is UTF-8 text, with the line *version 2* and one rule a line, in any
order. What no rule allows is refused, and *deny* wins. One bad line rejects the
whole file. Version 1 is the same, but has no *use*, *in*, *credential* or
*limit* rules, and no udp: prefix.

```
version 2
use     claude               # a pack: the agent, and what any agent needs
use     node
connect mirror.example.com:443
read    ~/notes/**
write   ~/.acme.json*        # the file, its lock and its temporary copies
env     ACME_TOKEN
limit   memory 8G
in ~/code/app write ~/code/lib/**
deny write $PROJECT/vendor/**
deny exec  /usr/bin/curl
```

A # at the start of a word begins a comment. Put double quotes around a target
with spaces. These escapes work inside quotes and outside:

```
\\\\  \\"  \\*  \\n  \\t  \\r  \\xNN
```

CRLF line ends, a byte order mark and stray spaces are accepted.

# RULES

*use* _pack_
	Take in a pack: a ready-made set of rules for one tool. *agenttrace packs* lists the packs, and
	docs/packs.md describes them.

*list* _path_
	See a folder's names, by listing or watching it.

*read* _path_
	Read a file. Implies *list*.

*write* _path_
	Create, change, rename and delete, and set attributes. Implies *read*. The
	folders on the way to _path_ may be created too.

*exec* _path_
	Run a program. Its interpreter needs a rule too. Implies *read*.

*symlink* _path_
	A link for *agenttrace export* to recreate, besides those that it finds by
	itself. It grants nothing.

*connect* _endpoint_
	Connect or send there, and look the name up.

*listen* _endpoint_
	Bind and listen there. Under a rule for localhost, a server may also bind
	every address, and only this machine can then reach it.

*env* _name_
	Pass on a variable that looks secret. _name_ may hold stars.

*credential* _variable_|_file_ _host_:_port_
	The command sees a fake token in that variable or file. Requests to that host
	get the real one in their headers. Implies *connect*. It takes no stars.
	docs/network.md has the details.

*limit* *memory* _size_, *limit* *processes* _n_
	The most that the command and all that it starts may use under *run*. _size_
	is like 500M or 8G, in powers of 1024. Each thread counts as a process. If
	there are two, the lower holds. But a limit in an *in* rule wins over one
	for all projects.
	docs/limits.md has the details.

*deny* _rule_
	Forbid something, even if another rule or a pack allows it. _rule_ is a
	*list*, *read*, *write*, *exec*, *connect*, *listen* or *env* rule.

*in* _folder_ _rule_
	The rule holds only when the project is that folder, or lies in it.

# PATHS

A path starts with /, ~ (or $HOME) or $PROJECT, and holds no "..". Rules are
matched against the resolved path, however the command spelled it.

```
~/notes            that file, or that folder without its content
~/notes/*.md       a star matches within one name
~/notes/**         the folder and all below it
~/notes/**/*.md    two stars match any number of names
```

Stars are the only patterns. An allowing rule with ?, [ ], { } or a list with
commas is rejected, as it would not mean what it does in a shell. If a name
really has such a character, put a backslash before it: ~/a\\[1]. Version 1 needs
no backslash.

In a *deny*, such characters count both as a shell pattern and as plain text. So *deny read $PROJECT/{a,b}*
forbids a and b, and a file called {a,b} too.

$PROJECT is the folder given with *--project*. Without that option, it is the git
work tree that the command starts in, or the starting folder if there is none.
It is never /, the home folder or a folder above it. If you start there, rules
on $PROJECT grant nothing.

$SCRATCH/\*\* stands for the files that the profile's own sessions make in /tmp
and /dev/shm. Only *write* and *exec* rules can use it. The command can list those two
folders, create new names there, and use them in later sessions too. What
another program puts there, even under the same name, needs a rule on its path.
*exec* on $SCRATCH makes each open slower.

A rule on /tmp, /var/tmp or /dev/shm does not reach a home folder that lies
there.

# ENDPOINTS

```
example.com:443      that host; the name is checked in TLS and HTTP
udp:example.com:443  only its datagrams, QUIC among them
*.example.com:*      any name below it, any port
192.0.2.1:443        an address
10.0.0.0/8:*         a network
[2001:db8::1]:443    IPv6
localhost:5432       loopback
*:443                any public address
unix:/run/app.sock   a path, as above
unix:@name           an abstract socket
```

A *connect* rule with a star in its host never reaches a loopback, private or
link-local address, or this machine. *listen* takes no host name but localhost.
A rule for a name does not allow UDP to the ports 80, 443 and 8443, unless it
starts with udp:.
A UNIX socket may also be bound wherever *write* allows a new file.

# DENY

- A *deny* covers all that lies below its path, except for *deny list*.
- *deny read* also forbids listing, writing and running.
- A denied file cannot be moved or linked, nor the folders above it renamed or
  replaced.
- *deny exec* stops the program's exact bytes under any name: through a link, as
  a copy, from memory or through the loader.
- *deny read* inside a folder with an *exec* rule makes each open slower.
- *deny env* withholds a variable whether or not it looks secret.
- If the project lies inside another git repository, a *deny* on $PROJECT holds
  for that one too.

# GUARDS

The secrets, start-up files, shared caches and sockets that any pack knows of
are guarded under every profile. A rule on a tree, such as *write ~/\*\**, does not
reach them. A rule that names one, such as *read ~/.aws/credentials*, does. A
settings file that may hold a secret is read as a masked copy, with a row of x
in place of each secret, unless a rule names it.

# VARIABLES

A variable looks secret if its name has a word such as SECRET, PASSWORD, TOKEN,
KEY, AUTH or CREDENTIAL, unless it is plainly a switch, a path or the like. It
also does if its value holds a password in a URL or a connection string, an
Authorization header, a private key or a well-known kind of token.

*run* and *learn* withhold those that have no *env* rule, and print their names.
All others are passed on. A GIT_CONFIG_VALUE_n that looks secret is masked
instead of withheld, because git stops if one is missing.

# SYMBOLIC LINKS

Links in a rule's path are resolved when the session starts. A *deny* follows
every link, and the link cannot then be replaced.

An allowing rule follows a link only if no session can have planted it.
Otherwise a session could turn ~/.cache/app into a link to ~/.ssh, and get your
keys the next time. So it never follows a link that the profile lets the command
write. If the link is in a folder that you can write, it is also not followed
when:

- it lies in the project, or in any git repository;
- it leads to your home folder, or to a folder above that;
- it leads to a known secret, and its own path is not that of a secret.

In those cases, write a rule for the link's target.

# BUILT-IN RULES

Whatever the profile says, the command cannot:

- read or change agenttrace's state and configuration folders, or connect to its
  control socket;
- change the profile in use, or the agenttrace program;
- remove or replace $PROJECT/.git;
- change a cgroup, if the profile has a *limit*;
- open a terminal that it neither inherited nor made.

It needs no rule to connect to servers that the session started, or to ask the
system's resolver for an allowed name.

# SIZE

A profile may have 4 MiB, 50,000 rules, and 20,000 bytes in a line.

# SEE ALSO

*agenttrace*(1)
