#include "agenttrace/policy/sensitive.h"

#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"

#define SSH "ssh scp sftp ssh-add ssh-keygen"
#define NPM "npm npx pnpm yarn bun opencode"

/* clang-format off */
#define SECRET(glob, what, users)	{ SENSITIVE_SECRET, glob, what, users }
#define PROJECT_SECRET(glob, what)	{ SENSITIVE_PROJECT_SECRET, glob, what, NULL }
#define RUNS_LATER(glob, what, users)	{ SENSITIVE_RUNS_LATER, glob, what, users }
#define WAY_OUT(glob, what, users)	{ SENSITIVE_WAY_OUT, glob, what, users }

static const struct sensitive table[] = {
	SECRET("~/.ssh/**",			"ssh keys", SSH),
	SECRET("/etc/ssh/ssh_host_*_key",	"ssh host keys", NULL),
	SECRET("~/.gnupg/**",			"GPG keys", "gpg gpg2 gpg-agent gpgconf keyboxd"),
	SECRET("~/.aws/**",			"cloud credentials", "aws"),
	SECRET("~/.azure/**",			"cloud credentials", "az"),
	SECRET("~/.config/gcloud/**",		"cloud credentials", "gcloud"),
	SECRET("~/.config/doctl/**",		"cloud credentials", "doctl"),
	SECRET("~/.config/rclone/**",		"cloud credentials", "rclone"),
	SECRET("~/.oci/**",			"cloud credentials", "oci"),
	SECRET("~/.kube/**",			"cloud credentials", "kubectl helm"),
	SECRET("~/.terraform.d/credentials*",	"cloud credentials", "terraform"),
	SECRET("~/.vault-token",		"cloud credentials", "vault"),
	SECRET("/run/secrets/**",		"cloud credentials", NULL),
	SECRET("~/.git-credentials",		"git credentials", "git"),
	SECRET("~/.config/git/credentials",	"git credentials", "git"),
	SECRET("~/.config/gh/**",		"git credentials", "gh"),
	SECRET("~/.config/glab-cli/**",		"git credentials", "glab"),
	SECRET("~/.config/github-copilot/**",	"git credentials", NULL),
	SECRET("~/.netrc",			"login passwords", "git-remote-http pip pip3 uv go"),
	SECRET("~/.pgpass",			"database passwords", "psql pg_dump"),
	SECRET("~/.my.cnf",			"database passwords", "mysql mariadb"),
	SECRET("~/.npmrc",			"registry credentials", NPM),
	SECRET("~/.yarnrc.yml",			"registry credentials", NPM),
	SECRET("~/.pypirc",			"registry credentials", "twine"),
	SECRET("~/.cargo/credentials*",		"registry credentials", "cargo"),
	SECRET("~/.gem/credentials",		"registry credentials", "gem"),
	SECRET("~/.m2/settings*.xml",		"registry credentials", "mvn"),
	SECRET("~/.gradle/gradle.properties",	"registry credentials", "gradle gradlew"),
	SECRET("~/.docker/config.json",		"registry credentials", "docker podman"),
	SECRET("~/.config/containers/auth.json", "registry credentials", "podman skopeo"),
	SECRET("~/.cache/huggingface/*token*",	"registry credentials", NULL),
	SECRET("~/.mozilla/**",			"browser data", "firefox firefox-esr"),
	SECRET("~/snap/firefox/**",		"browser data", "firefox"),
	SECRET("~/snap/chromium/**",		"browser data", "chromium"),
	SECRET("~/.var/app/**",			"Flatpak applications' data", NULL),
	SECRET("~/.thunderbird/**",		"mail passwords", NULL),
	SECRET("~/.config/google-chrome*/**",	"browser data", "chrome"),
	SECRET("~/.config/chromium/**",		"browser data", "chromium chrome"),
	SECRET("~/.config/BraveSoftware/**",	"browser data", "brave"),
	SECRET("~/.config/microsoft-edge*/**",	"browser data", "msedge"),
	SECRET("~/.local/share/keyrings/**",	"the keyring", NULL),
	SECRET("~/.local/share/kwalletd/**",	"the keyring", NULL),
	SECRET("~/.password-store/**",		"stored passwords", "pass gpg"),
	SECRET("~/.config/op/**",		"stored passwords", "op"),
	SECRET("~/.config/sops/**",		"encryption keys", "sops"),
	SECRET("~/.Xauthority",			"the X11 cookie", NULL),
	SECRET("~/.*_history",			"shell history", "bash zsh python3 node psql"),
	SECRET("/tmp/krb5cc_*",			"Kerberos tickets", SSH),
	SECRET("/etc/ssl/private/**",		"TLS keys", NULL),
	SECRET("/etc/shadow",			"password hashes", NULL),
	SECRET("~/.claude/.credentials.json",	"Claude Code's login", "claude"),
	SECRET("~/.codex/auth.json",		"Codex's login", "codex"),
	SECRET("~/.gemini/oauth_creds.json",	"Gemini CLI's login", "gemini"),
	SECRET("~/.local/share/opencode/auth.json", "opencode's login", "opencode"),

	PROJECT_SECRET("$PROJECT/**/.env",		"the project's secrets"),
	PROJECT_SECRET("$PROJECT/**/.env.local",	"the project's secrets"),
	PROJECT_SECRET("$PROJECT/**/.env.*.local",	"the project's secrets"),
	PROJECT_SECRET("$PROJECT/**/.env.production",	"the project's secrets"),
	PROJECT_SECRET("$PROJECT/**/id_rsa",		"an ssh key"),
	PROJECT_SECRET("$PROJECT/**/id_ecdsa",		"an ssh key"),
	PROJECT_SECRET("$PROJECT/**/id_ed25519",	"an ssh key"),

	RUNS_LATER("~/.bashrc",			"a shell start-up file", NULL),
	RUNS_LATER("~/.bashrc.d/**",		"a shell start-up file", NULL),
	RUNS_LATER("~/.bash_profile",		"a shell start-up file", NULL),
	RUNS_LATER("~/.bash_log*",		"a shell start-up file", NULL),
	RUNS_LATER("~/.bash_aliases",		"a shell start-up file", NULL),
	RUNS_LATER("~/.profile",		"a shell start-up file", NULL),
	RUNS_LATER("~/.zshrc",			"a shell start-up file", NULL),
	RUNS_LATER("~/.zshenv",			"a shell start-up file", NULL),
	RUNS_LATER("~/.zprofile",		"a shell start-up file", NULL),
	RUNS_LATER("~/.zlog*",			"a shell start-up file", NULL),
	RUNS_LATER("~/.oh-my-zsh/**",		"a shell start-up file", NULL),
	RUNS_LATER("~/.config/fish/**",		"a shell start-up file", "fish"),
	RUNS_LATER("~/.config/direnv/**",	"a shell start-up file", NULL),
	RUNS_LATER("/etc/profile*/**",		"a shell start-up file", NULL),
	RUNS_LATER("/etc/bash.bashrc",		"a shell start-up file", NULL),
	RUNS_LATER("/etc/ld.so.preload",	"code for every program", NULL),
	RUNS_LATER("~/.xprofile",		"a login file", NULL),
	RUNS_LATER("~/.xinitrc",		"a login file", NULL),
	RUNS_LATER("~/.config/environment.d/**", "a login file", NULL),
	RUNS_LATER("~/.config/autostart/**",	"an autostart entry", NULL),
	RUNS_LATER("~/.local/share/applications/**", "a desktop launcher", NULL),
	RUNS_LATER("~/.config/systemd/**",	"a systemd unit", NULL),
	RUNS_LATER("~/.local/share/systemd/**",	"a systemd unit", NULL),
	RUNS_LATER("/etc/systemd/**",		"a systemd unit", NULL),
	RUNS_LATER("/var/spool/cron/**",	"a cron job", NULL),
	RUNS_LATER("/etc/cron*/**",		"a cron job", NULL),
	RUNS_LATER("~/.ssh/authorized_keys*",	"who may log in", NULL),
	RUNS_LATER("~/.ssh/config",		"ssh's commands", NULL),
	RUNS_LATER("~/.ssh/rc",			"ssh's commands", NULL),
	RUNS_LATER("~/.gitconfig",		"git's configuration", NULL),
	RUNS_LATER("~/.config/git/**",		"git's configuration", NULL),
	RUNS_LATER("~/.vimrc",			"an editor's start-up file", NULL),
	RUNS_LATER("~/.vim/**",			"an editor's start-up file", "vim vim.basic"),
	RUNS_LATER("~/.config/nvim/**",		"an editor's start-up file", "nvim"),
	RUNS_LATER("~/.emacs*/**",		"an editor's start-up file", "emacs"),
	RUNS_LATER("~/.tmux.conf",		"tmux's start-up file", NULL),
	RUNS_LATER("~/bin/**",			"a program on your PATH", NULL),
	RUNS_LATER("~/.local/bin/**",		"a program on your PATH", "pip pip3 pipx uv claude"),
	RUNS_LATER("~/.cargo/bin/**",		"a program on your PATH", "cargo rustup"),
	RUNS_LATER("~/.cargo/config*",		"cargo's commands", NULL),
	RUNS_LATER("~/.cargo/env",		"a shell start-up file", "rustup"),
	RUNS_LATER("~/.gradle/init*/**",	"gradle's start-up scripts", NULL),
	RUNS_LATER("~/.npm/_npx/**",		"programs that npx runs", "npx npm"),
	RUNS_LATER("~/.claude/settings*.json",	"an agent's hook settings", "claude"),
	RUNS_LATER("~/.claude/hooks/**",	"an agent's hooks", NULL),
	RUNS_LATER("~/.claude/local/**",	"the agent's own program", "claude"),
	RUNS_LATER("~/.codex/config.toml",	"an agent's hook and MCP settings", "codex"),
	RUNS_LATER("~/.codex/hooks.json",	"an agent's hook settings", NULL),
	RUNS_LATER("~/.gemini/settings.json",	"an agent's hook and MCP settings", "gemini"),
	RUNS_LATER("~/.gemini/extensions/**",	"an agent's extensions", "gemini"),
	RUNS_LATER("~/.config/opencode/opencode.json*", "an agent's MCP settings", "opencode"),
	RUNS_LATER("~/.config/opencode/plugin*/**", "an agent's plugins", NULL),
	RUNS_LATER("$PROJECT/.git/hooks/**",	"git hooks", "git"),
	RUNS_LATER("$PROJECT/.git/config*",	"git's configuration", "git"),
	RUNS_LATER("$PROJECT/.git/commondir", "where git finds its hooks", "git"),
	RUNS_LATER("$PROJECT/.git/modules/**/hooks/**", "git hooks", "git"),
	RUNS_LATER("$PROJECT/.git/modules/**/config", "git's configuration", "git"),
	RUNS_LATER("$PROJECT/.husky/**",	"git hooks", "git npm husky"),
	RUNS_LATER("$PROJECT/.envrc",		"what direnv runs", NULL),
	RUNS_LATER("$PROJECT/.vscode/tasks.json", "an editor's tasks", NULL),
	RUNS_LATER("$PROJECT/.mcp.json",	"an agent's MCP settings", NULL),
	RUNS_LATER("$PROJECT/.claude/settings*.json", "an agent's hook settings", "claude"),
	RUNS_LATER("$PROJECT/.claude/hooks/**",	"an agent's hooks", NULL),
	RUNS_LATER("$PROJECT/.codex/**",	"an agent's hook and MCP settings", "codex"),
	RUNS_LATER("$PROJECT/.gemini/settings.json", "an agent's hook and MCP settings", NULL),
	RUNS_LATER("$PROJECT/opencode.json*",	"an agent's MCP settings", NULL),
	RUNS_LATER("$PROJECT/.opencode/plugin*/**", "an agent's plugins", NULL),

	WAY_OUT("/**/docker*.sock",		"the docker socket", NULL),
	WAY_OUT("/**/podman.sock",		"the podman socket", NULL),
	WAY_OUT("/**/containerd.sock",		"the containerd socket", NULL),
	WAY_OUT("/run/libvirt/**",		"the libvirt socket", NULL),
	WAY_OUT("/**/system_bus_socket",	"D-Bus", NULL),
	WAY_OUT("/run/user/*/bus",		"D-Bus", NULL),
	WAY_OUT("/tmp/dbus-*",			"D-Bus", NULL),
	WAY_OUT("/run/user/*/systemd/**",	"systemd's control socket", NULL),
	WAY_OUT("/run/systemd/private",		"systemd's control socket", NULL),
	WAY_OUT("/tmp/tmux-*/**",		"the tmux socket", NULL),
	WAY_OUT("/**/tmux-*/default",		"the tmux socket", NULL),
	WAY_OUT("/run/screen/**",		"the screen socket", NULL),
	WAY_OUT("/tmp/.X11-unix/**",		"the X11 socket", NULL),
	WAY_OUT("/run/user/*/wayland-*",	"the Wayland socket", NULL),
	WAY_OUT("/**/vscode-*.sock",		"an editor's socket", NULL),
	WAY_OUT("/tmp/ssh-*/**",		"ssh-agent", SSH),
	WAY_OUT("/**/ssh-*/agent.*",		"ssh-agent", SSH),
	WAY_OUT("/**/*ssh*agent*",		"ssh-agent", SSH),
	WAY_OUT("/run/user/*/keyring/**",	"the keyring and its ssh-agent", SSH),
	WAY_OUT("/run/user/*/gcr/**",		"ssh-agent", SSH),
	WAY_OUT("/**/S.gpg-agent*",		"gpg-agent", SSH " gpg gpg2"),
};
/* clang-format on */

static const struct sensitive records = { SENSITIVE_OURS, "", "agenttrace's records", NULL };
static const struct sensitive profiles = { SENSITIVE_OURS, "", "agenttrace's profiles", NULL };
static const struct sensitive ssh_agent = { SENSITIVE_WAY_OUT, "", "ssh-agent", SSH };
static const struct sensitive tmux = { SENSITIVE_WAY_OUT, "", "the tmux socket", NULL };

struct bound_row {
	const struct sensitive *row;
	char glob[];
};

struct sensitive_set {
	GPtrArray *rows;
	struct glob_index *by_kind[SENSITIVE_OURS + 1];
};

static void add_glob(struct sensitive_set *set, const struct sensitive *row, const char *glob)
{
	struct bound_row *bound = g_malloc(sizeof(*bound) + strlen(glob) + 1);

	bound->row = row;
	memcpy(bound->glob, glob, strlen(glob) + 1);
	g_ptr_array_add(set->rows, bound);
	glob_index_add(set->by_kind[row->kind], bound->glob, row);
}

/* ~/.ssh may be a link into a dotfiles directory, and the keys are no less secret there. */
static void add_path(struct sensitive_set *set, const struct sensitive *row, const char *base,
		     const char *rest)
{
	g_autofree char *glob = glob_join(base, rest);
	g_autofree char *real = path_resolve(base, NULL, NULL);

	add_glob(set, row, glob);
	if (real && !streq(real, base) && !path_is_within(real, "/dev")) {
		g_autofree char *real_glob = glob_join(real, rest);

		add_glob(set, row, real_glob);
	}
}

static void add_socket_from(struct sensitive_set *set, const struct sensitive *row,
			    const char *variable)
{
	const char *value = g_getenv(variable);

	if (value && *value == '/') {
		g_autofree char *path = g_strndup(value, strcspn(value, ","));

		add_path(set, row, path, "");
	}
}

struct sensitive_set *sensitive_set_new(const struct dirs *dirs)
{
	struct sensitive_set *set = g_new0(struct sensitive_set, 1);

	set->rows = g_ptr_array_new_with_free_func(g_free);
	FOR_EACH(index, set->by_kind)
		*index = glob_index_new();
	FOR_EACH(row, table) {
		g_autofree char *glob = dirs_expand(dirs, row->glob);
		const char *rest = NULL;
		g_autofree char *base = glob ? glob_base(glob, &rest) : NULL;

		if (base)
			add_path(set, row, base, rest);
	}
	add_path(set, &records, dirs->state, "/**");
	add_path(set, &profiles, dirs->config, "/**");
	add_socket_from(set, &ssh_agent, "SSH_AUTH_SOCK");
	add_socket_from(set, &tmux, "TMUX");
	return set;
}

void sensitive_set_free(struct sensitive_set *set)
{
	if (!set)
		return;
	FOR_EACH(index, set->by_kind)
		glob_index_free(*index);
	g_ptr_array_unref(set->rows);
	g_free(set);
}

static void keep_last(const void *row, void *found)
{
	*(const void **)found = row;
}

const struct sensitive *sensitive_find(const struct sensitive_set *set, enum sensitivity kind,
				       const char *path)
{
	const void *found = NULL;

	/* An abstract socket's name is a path behind an @. */
	glob_index_match(set->by_kind[kind], path + (*path == '@'), keep_last, &found);
	return found;
}

bool sensitive_holds_secrets(const struct sensitive_set *set, const char *path)
{
	return sensitive_find(set, SENSITIVE_SECRET, path) ||
	       sensitive_find(set, SENSITIVE_PROJECT_SECRET, path);
}

void sensitive_each_within(const struct sensitive_set *set, const char *directory,
			   void (*visit)(const struct sensitive *row, const char *glob, void *data),
			   void *data)
{
	FOR_EACH_PTR(const struct bound_row, bound, set->rows)
		if (glob_reaches_below(bound->glob, directory) ||
		    glob_match(bound->glob, directory))
			visit(bound->row, bound->glob, data);
}

bool sensitive_is_used_by(const struct sensitive *row, const char *program)
{
	g_auto(GStrv) users = g_strsplit(row->users ?: "", " ", -1);

	return program && g_strv_contains((const char *const *)users, program);
}
