agenttrace(1)

# NAME

agenttrace - record a command, learn a profile from it, and refuse the rest

# SYNOPSIS

*agenttrace* *learn*|*run*|*record* [_option_...] *--* _command_...

*agenttrace* _subcommand_ [_option_...] [_operand_...]

*agenttrace* *--help*|*--version*

# DESCRIPTION

agenttrace records what a command and its descendants open, run and connect to.
From that it learns a _profile_, a list of what the command may do. It enforces the profile, and reports what looked
wrong. It needs Linux 5.19 or later, and no privileges.

Each start of a command under *record*, *learn* or *run* is a _session_. Name one
by its id, by the start of its id, or by its record's path. The default is this
project's newest. If the project has none, every command but *undo* takes the
newest of all.

docs/first-day.md is a walk-through.

# COMMON OPTIONS

*-p*, *--profile* _profile_
	A name, or a path if it holds a slash. The default is the name of the
	command: claude, for both *claude* and *npx claude*. Without a command, it is
	the profile that was last used in this project. If there is none, it is the
	one that was last used anywhere.
	For *learn*, *run*, *allow*, *why*, *export* and *launch*.

*--project* _folder_
	What $PROJECT stands for; see *agenttrace-profile*(5). For the same
	commands, and *record*.

*--no-copies*
	Keep no copies for *diff* and *undo*. For *learn*, *run* and *record*.

*-h*, *--help*
	Show the subcommand's options and examples.

# COMMANDS

## record -- command...

Run the command unconfined, and record it.

## learn -- command...

Run the command and record it, refusing only secrets, start-up files and the
like. Then create the profile or add to it.

*--unconfined*
	Guard nothing: not even secrets.

*--exact*
	Give a known agent (Claude Code, Codex, Gemini CLI or opencode) only the
	toolchains that it used, and only the hosts that it reached. By default it
	gets every installed toolchain.

*--from* _session_...
	Learn from stored sessions, and run no command.

## run -- command...

Run the command under its profile, and record it. When it exits, end the
processes that it left, and list the refusals. If a known agent has no profile,
offer to make one. If the profile has a limit that this machine cannot hold, do
not start.

*-n*, *--dry-run*
	Confine nothing, and record what would be refused.

*--ask*
	Ask in *watch* about calls that no rule covers.

*--ask-timeout* _seconds_
	Refuse after this long without an answer: 1 to 86400, by default 60.

## report [session]

Say what the session did, step by step, and what looked wrong.

*-f*, *--format* *text*|*markdown*|*json*|*html*
	The default is *text*.

*--fail-on* *info*|*low*|*medium*|*high*
	Exit 1 if a finding, which is a suspicious act, is this severe or worse.

## allow [op target]

Offer a rule for each of a session's refusals, or add the one rule given.
_op_ is *read*, *list*, *write*, *exec*, *connect*, *listen*, *env*, *use*,
*credential* or *limit*, as in a profile. A folder stands for its content too.
A *limit* replaces the one that was there. New rules hold at once in the
profile's running sessions. A new program, variable, credential, pack or limit
needs a restart.

*-s*, *--session* _session_
	Take this session's refusals.

*-y*, *--yes*
	Accept every offered rule except the sensitive ones, such as those for keys
	and secret variables.

*--here*
	Keep the rules to this project. They are stored in the profile.

## packs [pack]

List the packs, or print one. A pack is a ready-made set of rules for one tool.

## why op target

Say whether the profile allows something, and by which line. _op_ is *read*,
*list*, *write*, *exec*, *connect*, *listen* or *env*.

## watch [session]

Follow a session. On a terminal, answer the questions of *run --ask*: *o* once,
*s* for this session, *f* its folder for this session, *a* always, *r* refuse.

*--web*
	Serve the report as a live page on 127.0.0.1, and print its address.
	Questions are answered there.

## diff [session] [path...]

Print the session's changes to its project as a patch. Files that git ignores
are only counted, unless a _path_ names them.

*--stat*
	Count the changed lines of each file.

*--step* _n_
	Only what this step of the report changed.

*--no-pager*
	Do not page the output.

*--color* *auto*|*always*|*never*
	The default is *auto*.

## undo [session] [path...]

Take back what the session changed in its project. What others changed stays. If
the two do not merge, nothing is undone.

*-y*, *--yes*
	Do not ask.

*--step* _n_
	Only this step of the report, and the later ones.

*--force*
	If a file does not merge, put it back as it was before the session, and keep
	a copy of what it held.

## sessions

List the sessions, oldest first.

*--json*
	Print one object a line.

## events [session]

List the session's events.

*--json*
	Print one object a line.

*--op* _op_,...
	Only these of *read*, *list*, *write*, *create*, *delete*, *rename*,
	*link*, *attr*, *exec*, *connect*, *listen*, *dns* and *other*.

*--verdict* _verdict_,...
	Only these of *allow*, *deny* and *would-deny*.

*--path* _glob_
	Only paths that match. A bare name matches in any folder.

*--process* _pid_|_name_
	Only this process or program.

*--step* _n_
	Only this step of the report. 0 stands for what is in no step.

*--since* _seconds_, *--until* _seconds_
	Only events after, or before, this many seconds into the session.

*-f*, *--follow*
	Go on until the session ends. The default is then the newest that is running.

## export

Print the profile for another sandbox, such as bubblewrap. Say on stderr which
differences matter most.

*-f*, *--format* _format_
	Required. docs/exports.md describes the formats.

## launch -- command...

Run the command under another sandbox, with mounts worked out from the profile.
Nothing is recorded. An exported script calls this.

*-f*, *--format* *bwrap*|*podman*|*systemd*
	The default is *bwrap*.

*--rules* _file_
	Take the profile's text from this file. The profile's name then only says
	which private caches to use.

*--script* _file_
	Warn if the command can write this file.

## prune

Delete old sessions with their kept files, and old private caches. Give *--older-than*, *--max-size* or both.

*--older-than* _age_
	A number with s, m, h, d or w, such as 30d.

*--max-size* _size_
	Delete the oldest until the rest fit. A number with B, K, M, G or T, in
	powers of 1000, or with KiB, MiB, GiB or TiB.

*-n*, *--dry-run*
	Only say what would be deleted.

## doctor

Check the kernel, Landlock, Yama, an existing seccomp listener, pidfd_getfd,
bwrap, the state folder, and cgroups for limits.
For each that is missing, say what will not work, and how to cure it.

# EXIT STATUS

*record*, *learn* and *run* end as the command did, with its status or by its
signal. *launch* gives its status, or 128 plus the signal. Their own statuses are:

*125*
	agenttrace failed, or was used wrongly.

*126*
	The command could not be run.

*127*
	The command was not found.

The other commands exit with:

*0*
	Success.

*1*
	*why*: it is refused. *report*: *--fail-on* was met. *undo*: there was a
	conflict, the session is still running, or you declined.

*2*
	An error.

# ENVIRONMENT

*HOME*
	What ~ stands for in a profile.

*XDG_CONFIG_HOME*, *XDG_STATE_HOME*, *XDG_CACHE_HOME*
	Replace ~/.config, ~/.local/state and ~/.cache below.

*AGENTTRACE_DISK_BUDGET*
	The room for records and copies, such as 50G. The default is 10G.

*AGENTTRACE_PROJECT*, *AGENTTRACE_ENGINE*, *AGENTTRACE_IMAGE*
	For exported scripts; see docs/exports.md.

*NO_COLOR*
	If not empty, turns colours off, as TERM=dumb does.

*GIT_PAGER*, *PAGER*
	The pager for *diff*. The default is *less*.

*PATH*, *TMPDIR*, *CARGO_HOME* and others
	Packs follow these; see docs/packs.md.

*AGENTTRACE_DEBUG*, *AGENTTRACE_LANDLOCK_ABI*
	For development; see docs/testing.md.

# FILES

~/.config/agenttrace/profiles/_name_.profile
	A profile. None is ever picked up from the project.

~/.config/agenttrace/packs/_name_.pack
	A pack of your own.

~/.cache/agenttrace/
	The private caches of each profile and project.

~/.local/state/agenttrace/sessions/_id_.db
	A session's record, in SQLite.

~/.local/state/agenttrace/sessions/_id_.db-files/
	Its copies, for *diff* and *undo*.

~/.local/state/agenttrace/scratch/
	Which files in /tmp and /dev/shm each profile's sessions left behind.

~/.local/state/agenttrace/pointed-to/
	Which temporary folders a project has links or remotes to. Repositories in
	those are protected like its own.

~/.local/state/agenttrace/made/
	Which of an agent's conversations each project's sessions made.

~/.local/state/agenttrace/mount-points
	Empty folders that exported scripts made, for the last of them to remove.

~/.local/state/agenttrace/placeholder-key
	A key from which the fake tokens of *credential* rules are made, so that they
	are the same in each session.

agenttrace-monitor, -recorder, -relay, -history, -compare and -web
	The helper programs. They are looked for beside
	*agenttrace*, and then in ../libexec/agenttrace/.

# EXAMPLES

```
agenttrace learn -- claude
agenttrace run -- claude
agenttrace allow
agenttrace report --format html > report.html
```

# SEE ALSO

*agenttrace-profile*(5), *bwrap*(1), *landlock*(7), *seccomp_unotify*(2)

docs/threat-model.md says what is a boundary and what is not.
