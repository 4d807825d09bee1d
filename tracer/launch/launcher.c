/* The launcher: it confines and starts the command, and then becomes the monitor. */
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "agenttrace/common/confine.h"
#include "agenttrace/common/helpers.h"
#include "agenttrace/common/path.h"
#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/places.h"
#include "agenttrace/policy/repository.h"
#include "agenttrace/schema/record.h"
#include "tracer/launch/launch.h"
#include "tracer/launch/probe.h"
#include "tracer/launch/ruleset.h"
#include "tracer/tracee/proc.h"
#include "tracer/tracee/purpose.h"
#include "tracer/tracee/terminals.h"
#include "tracer/transport/wire.h"

static void tell_foreground(const struct launch *launch, const struct status_message *status)
{
	send(launch->channels[PROCESS_FOREGROUND], status, sizeof(*status), MSG_NOSIGNAL);
}

static void encode_rule(struct wire_batch *batch, const struct policy *policy,
			const struct rule *rule, const char *glob, const char *pinned)
{
	g_autofree char *description = rule->deny ? policy_describe(policy, rule) : NULL;
	struct rule_message message = { *rule, glob, pinned };

	message.rule.reason = description;
	wire_encode(batch, MESSAGE_RULE, &message);
}

/* The monitor gets it bound, so that it parses no profile and agrees with the Landlock ruleset. */
static void encode_policy(struct wire_batch *batch, const struct policy *policy)
{
	GHashTableIter pins;

	FOR_EACH_PTR(const struct binding, binding, policy->bindings)
		encode_rule(batch, policy, binding->rule, binding->glob, NULL);
	FOR_EACH_PTR(const struct rule, rule, policy->pathless)
		encode_rule(batch, policy, rule, NULL, NULL);
	g_hash_table_iter_init(&pins, policy->pinned);
	for (void *path, *rule; g_hash_table_iter_next(&pins, &path, &rule);)
		encode_rule(batch, policy, rule, NULL, path);
}

struct encoding {
	struct wire_batch *batch;
	const struct policy *policy;
};

static void encode_sensitive(const struct sensitive *row, const char *glob, void *data)
{
	const struct encoding *encoding = data;
	const struct policy *policy = encoding->policy;

	/* Without its pack, a tool uses the user's cache if any. */
	if (row->kind == SENSITIVE_SWAPPED &&
	    !(policy && g_ptr_array_find(policy->packs, packs_find(row->pack), NULL)))
		return;
	wire_encode(encoding->batch, MESSAGE_SENSITIVE,
		    &(struct sensitive_message){ row->kind, glob });
}

static char **list_roles(void)
{
	static const char *const roles[] = { PURPOSE_ROLES };
	g_autoptr(GStrvBuilder) list = g_strv_builder_new();

	FOR_EACH(role, roles) {
		g_auto(GStrv) names = packs_names(*role);

		for (char **name = names; *name; name++) {
			g_autofree char *entry = g_strconcat(*role, "=", *name, NULL);

			g_strv_builder_add(list, entry);
		}
	}
	return g_strv_builder_end(list);
}

static void encode_setup(struct wire_batch *batch, const struct launch *launch,
			 const struct child *child, const struct landlock *landlock)
{
	const struct trace_options *options = launch->options;
	g_autofree char *backups =
		options->keep_nothing ? NULL : record_files_directory(launch->record);
	const char *profile = options->policy ? options->policy->profile->path : NULL;
	g_autoptr(Places) places = places_new(options->dirs, profile);
	/* Under a profile only the private one counts, as the user's own files lie in any other. */
	g_autofree char *tmpdir =
		profile ? places_path(places, "$TMP") : path_resolve(g_get_tmp_dir(), NULL, NULL);
	g_autofree char *cache = places_path(places, "$CACHE");
	g_autofree char *main_checkout = repository_main_checkout(options->dirs);
	g_auto(GStrv) roles = list_roles();
	struct timespec now;

	clock_gettime(CLOCK_REALTIME_COARSE, &now);

	struct setup_message setup = {
		.mode = options->mode,
		.ask_seconds = options->ask_seconds,
		.dirs = *options->dirs,
		.record = launch->record,
		.backups = backups,
		.room = options->room,
		.profile = profile,
		.private = { tmpdir, cache },
		.main_checkout = main_checkout,
		.preloads = { g_environ_getenv(launch->environment, "LD_PRELOAD"),
			      g_environ_getenv(launch->environment, "LD_AUDIT") },
		.roles = roles,
		.began = time_of(&now) + 1,
		.ignores_case = options->policy && options->policy->ignores_case,
		.landlock_abi = landlock ? landlock->abi : 0,
		.broker_all_opens = landlock && landlock->broker_all_opens,
		.command = child->pid,
		.job = getpgrp(),
		.listener = child->listener,
		.exec_error = child->exec_error,
		.cgroup = launch->limited.cgroup,
	};

	for (enum resource resource = 0; options->policy && resource < RESOURCE_COUNT; resource++)
		if (options->policy->limits[resource])
			setup.limits[resource] = options->policy->limits[resource]->pattern;
	terminals_find_own(setup.terminals);
	memcpy(setup.pids, launch->pids, sizeof(setup.pids));
	memcpy(setup.channels, launch->channels, sizeof(setup.channels));
	wire_encode(batch, MESSAGE_SETUP, &setup);
}

/* Returns a memfd with all that the monitor needs to know, or -errno. */
static int write_setup(const struct launch *launch, const struct child *child,
		       const struct landlock *landlock)
{
	struct sensitive_set *sensitive = sensitive_set_new(launch->options->dirs);
	AUTO_BATCH struct wire_batch batch = wire_batch_new();

	encode_setup(&batch, launch, child, landlock);
	if (launch->options->policy)
		encode_policy(&batch, launch->options->policy);
	for (guint i = 0; landlock && i < landlock->rules->len; i++)
		wire_encode(&batch, MESSAGE_LANDLOCK_RULE, landlock->rules->pdata[i]);
	sensitive_each_within(sensitive, "/", encode_sensitive,
			      &(struct encoding){ &batch, launch->options->policy });
	sensitive_set_free(sensitive);
	network_encode_for_monitor(&launch->network, &batch);
	return wire_batch_to_file(&batch);
}

/* Returns only if it fails. */
static int become_monitor(const struct launch *launch, const struct child *child,
			  const struct ruleset *ruleset, struct error *err)
{
	g_autoptr(GArray) kept = g_array_new(FALSE, FALSE, sizeof(int));
	g_auto(GStrv) environment = helper_bare_environment(launch->environment);
	const char *path = launch->helpers[HELPER_MONITOR];
	int setup = write_setup(launch, child, ruleset->landlock);

	if (setup < 0) {
		error_errno(err, setup, "cannot start the monitor");
		return setup == -EFBIG ? error_hint(err, setup, "raise the limit with ulimit -f")
				       : setup;
	}
	g_array_append_vals(kept, (int[]){ setup, child->listener, child->exec_error }, 3);
	g_array_append_vals(kept, launch->channels, G_N_ELEMENTS(launch->channels));
	if (launch->limited.cgroup >= 0)
		g_array_append_val(kept, launch->limited.cgroup);
	if (ruleset->held)
		g_array_append_vals(kept, ruleset->held->data, ruleset->held->len);
	for (guint i = 0; i < kept->len; i++)
		fcntl(g_array_index(kept, int, i), F_SETFD, 0);
	confine_close_others((int *)(void *)kept->data, kept->len);
	return error_errno(err, helper_exec(path, setup, environment), "cannot run %s", path);
}

static int probe(const struct launch *launch, const struct child *child, struct error *err)
{
	struct status_message warning = { STATUS_WARNING };
	int r = probe_access(child->pid, STDIN_FILENO, &warning.error, err);

	if (r < 0 || !warning.error.message[0])
		return r;
	if (launch->options->mode == TRACE_RUN) {
		*err = warning.error;
		return error_prefix(err, -EPERM, "cannot enforce a profile: ");
	}
	tell_foreground(launch, &warning);
	return 0;
}

static void warn_of_unstable_inodes(const struct launch *launch, const char *path)
{
	struct status_message warning = { STATUS_WARNING };

	error_set(
		&warning.error, 0,
		"%s is on 9p or FUSE, where the kernel can lose an exec rule: a program there then "
		"fails with EACCES, and no refusal is listed",
		path);
	error_hint(&warning.error, 0, "if that happens, move it to a local disk");
	tell_foreground(launch, &warning);
}

void launcher_main(struct launch *launch)
{
	struct status_message failure = { STATUS_ENDED, .failed = true };
	struct error *err = &failure.error;
	struct ruleset ruleset = { -1 };
	struct child child = { 0 };
	int r = proc_check(err);

	launch->pids[PROCESS_MONITOR] = getpid();
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	/* The broker must be able to do nothing that the command could not do by its own rights. */
	if (r == 0 && launch->options->mode == TRACE_RUN)
		r = confine_drop_capabilities(err)
			    ?: ruleset_build(launch->options->policy, &ruleset, err);
	r = r ?: spawn_command(launch, ruleset.fd, &child, err);
	r = r ?: probe(launch, &child, err);
	close_fd(&ruleset.fd);
	if (r == 0 && ruleset.unstable_programs)
		warn_of_unstable_inodes(launch, ruleset.unstable_programs);
	if (r == 0)
		become_monitor(launch, &child, &ruleset, err);
	if (child.pid > 0 && kill(child.pid, SIGKILL) == 0)
		waitpid(child.pid, NULL, 0);
	tell_foreground(launch, &failure);
	_exit(EXIT_TROUBLE);
}
