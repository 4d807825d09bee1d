/* One merge of a session into a profile. */
#include "agenttrace/common/glob.h"
#include "agenttrace/common/path.h"
#include "agenttrace/common/progress.h"
#include "agenttrace/learner/learner.h"
#include "agenttrace/policy/credentials.h"
#include "agenttrace/policy/packs.h"
#include "agenttrace/policy/probes.h"
#include "agenttrace/policy/project.h"
#include "learner/draft.h"
#include "learner/toolchains.h"

struct reading {
	struct usage *usage;
	struct probes *probes;
	const char *profile; /* its path, as it was named */
	char *real_profile;  /* the same past symlinks */
	int64_t events;
	bool was_guarded; /* a refusal was a guard's, and not for want of a rule */
	char *tampering;  /* the first caller that changed the profile */
};

static bool reaches_profile(const struct reading *reading, const struct event *event,
			    const char *path)
{
	/* Moving or replacing a directory above the profile changes it as well as a write does. */
	if (event->op == OP_RENAME || (event->op == OP_CREATE && !(event->flags & EVENT_DIRECTORY)))
		return path_is_within(reading->profile, path) ||
		       path_is_within(reading->real_profile, path);
	return streq(path, reading->profile) || streq(path, reading->real_profile);
}

static void read_event(const struct event *event, void *data)
{
	struct reading *reading = data;

	progress_show("learning", event->seq, reading->events);
	if (!probes_match(reading->probes, event)) {
		if (event->verdict == VERDICT_DENY && reading->was_guarded)
			usage_add_turned_away(reading->usage, event);
		else
			usage_add_event(reading->usage, event);
	}
	if (op_changes_files(event->op) && event_succeeded(event) && !reading->tampering &&
	    (reaches_profile(reading, event, event->path) ||
	     reaches_profile(reading, event, event->new_path)))
		reading->tampering = g_strdup_printf("%s, pid %d", event->name, event->pid);
}

static int read_usage(struct record *record, const char *path, struct usage *usage,
		      struct error *err)
{
	g_autofree char *real = path_resolve(path, NULL, NULL);
	struct reading reading = { usage,
				   probes_new(&record_info(record)->dirs),
				   path,
				   real,
				   record_info(record)->events,
				   streq(record_info(record)->mode, "learn") };
	int r = record_each_event(record, read_event, &reading, err);
	g_autofree char *tampering = reading.tampering;

	progress_end();
	probes_free(reading.probes);
	if (r < 0 || !tampering)
		return r;
	error_set(err, -EPERM,
		  "nothing was learned: the command itself changed the profile %s (%s)", path,
		  tampering);
	return error_hint(err, -EPERM, "read the profile, and remove what you did not put there");
}

/* What the names of a command's own variables start with. */
static char *own_prefix(const char *command)
{
	g_autofree char *upper = g_ascii_strup(command, -1);

	return g_strconcat(g_strcanon(upper, G_CSET_A_2_Z G_CSET_DIGITS, '_'), "_", NULL);
}

/* Reading a variable takes no system call, so the record cannot show it. Go by their names. */
static void add_variables(struct draft *draft, const struct session_info *session,
			  const char *command)
{
	g_autofree char *prefix = own_prefix(command);

	for (char **name = session->secret_variables; *name; name++) {
		const struct rule *rule =
			decide(draft->policy, &(struct request){ RULE_ENV, .variable = *name })
				.rule;
		bool is_own = rule ? rule->pack != NULL : g_str_has_prefix(*name, prefix);

		if (strchr(*name, '*') || credentials_stand_in_for(draft->policy, *name))
			continue;
		if (is_own)
			g_ptr_array_add(draft->own_secrets, g_strconcat("$", *name, NULL));
		if (!rule)
			draft_add(draft, is_own ? SECTION_ENVIRONMENT : SECTION_LEFT_OUT, RULE_ENV,
				  false, *name,
				  is_own ? "its own credential"
					 : "it looks like a secret, and is withheld");
	}
}

static int claim_leftovers(struct tmp_owners *owners, const struct usage *usage, struct error *err)
{
	FOR_EACH_PTR(const struct use, use, usage->uses)
		if (use->created && !use->removed)
			tmp_claim_by_time(owners, use->path, use->made);
	return tmp_owners_save(owners, err);
}

static enum grant_kind kind_of_grant(const struct dirs *dirs, const struct proposal *proposal)
{
	if (proposal->section == SECTION_NETWORK)
		return proposal->is_registry ? GRANT_PACK_HOST : GRANT_NETWORK;
	if (proposal->section != SECTION_FILES || !proposal->glob)
		return GRANT_KIND_COUNT;

	g_autofree char *base = glob_base(proposal->glob, NULL);
	g_autofree char *work_tree = dirs_work_tree_of(dirs->home, base);

	return work_tree ? GRANT_OTHER_PROJECT : GRANT_PERSONAL;
}

static void summarise_packs(const struct policy *policy, const GPtrArray *chosen,
			    struct lesson *ret)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new();

	FOR_EACH_PTR(const struct pack, pack, chosen) {
		g_ptr_array_add(ret->added, rule_line(RULE_USE, false, pack->name));
		g_ptr_array_add(ret->grants[GRANT_PACK], g_strdup(pack->name));
		packs_gather(pack->name, all);
	}
	FOR_EACH_PTR(const struct rule, rule, policy->pathless)
		if (rule->kind == RULE_CONNECT && rule->pack &&
		    g_ptr_array_find(all, packs_find(rule->pack), NULL))
			g_ptr_array_add(ret->grants[GRANT_PACK_HOST], rule_target(rule));
}

static void summarise(const struct draft *draft, const GPtrArray *chosen, bool is_new,
		      struct lesson *ret)
{
	*ret = (struct lesson){
		.is_new = is_new,
		.added = g_ptr_array_new_with_free_func(g_free),
		.left_out = g_ptr_array_new_with_free_func(g_free),
		.own_secrets = g_ptr_array_ref(draft->own_secrets),
		.saw_sandbox = draft->widener->usage->saw_sandbox,
	};
	FOR_EACH(grants, ret->grants)
		*grants = g_ptr_array_new_with_free_func(g_free);
	summarise_packs(draft->policy, chosen, ret);
	FOR_EACH_PTR(const struct proposal, proposal, draft->proposals) {
		if (proposal->dropped)
			continue;
		if (proposal->section == SECTION_LEFT_OUT) {
			g_ptr_array_add(ret->left_out,
					g_strdup_printf("%s (%s)", proposal->line, proposal->why));
			continue;
		}

		enum grant_kind kind = kind_of_grant(draft->widener->dirs, proposal);

		g_ptr_array_add(ret->added, g_strdup(proposal->line));
		if (kind < GRANT_KIND_COUNT)
			g_ptr_array_add(ret->grants[kind], proposal->is_registry
								   ? rule_target(proposal->rule)
								   : g_strdup(proposal->line));
	}
}

int learn_from(struct record *record, const char *path, bool is_exact, struct lesson *ret,
	       struct error *err)
{
	const struct session_info *session = record_info(record);
	g_autofree char *command = command_name(session->command);
	const struct pack *agent = agent_find(command);
	g_autoptr(GPtrArray) chosen = g_ptr_array_new();
	g_autoptr(Usage) usage = usage_new();
	g_autoptr(ProfileEdit) edit = NULL;
	g_autoptr(Profile) with_packs = NULL;
	int r = read_usage(record, path, usage, err) ?: profile_edit_open(path, &edit, err);

	if (r < 0)
		return r;
	toolchains_choose(session, usage, agent, is_exact, edit, chosen);
	r = profile_edit_result(edit, &with_packs, err);
	if (r < 0)
		return r;

	g_autoptr(Policy) policy = policy_new(with_packs, &session->dirs);
	g_autoptr(Widener) widener = widener_new(session, usage, policy);
	g_autoptr(Draft) draft = draft_new(widener);

	draft->command = command;
	if (agent && !is_exact)
		draft_add_registries(draft, chosen);
	draft_add_usage(draft);
	add_variables(draft, session, command);
	draft_reduce(draft);
	draft_complete(draft);
	draft_apply(draft, edit);
	r = claim_leftovers(draft->tmp_owners, usage, err) ?: profile_edit_save(edit, err);
	if (r < 0)
		return r;
	summarise(draft, chosen, profile_edit_is_new(edit), ret);
	return 0;
}

int learn_prepare(const char *path, const struct dirs *dirs, char *const *argv,
		  struct profile **ret, struct error *err)
{
	g_autofree char *command = command_name(argv);
	g_autofree char *prefix = own_prefix(command);
	g_autofree char *variables = g_strconcat("env ", prefix, "*", NULL);
	g_autoptr(ProfileEdit) edit = NULL;
	int r = profile_edit_open(path, &edit, err);

	if (r < 0)
		return r;
	toolchains_assume(dirs, agent_find(command), edit);
	profile_edit_add(edit, section_headings[SECTION_ENVIRONMENT], variables, "");
	return profile_edit_result(edit, ret, err);
}

void lesson_clear(struct lesson *lesson)
{
	FOR_EACH(grants, lesson->grants)
		g_clear_pointer(grants, g_ptr_array_unref);
	g_clear_pointer(&lesson->added, g_ptr_array_unref);
	g_clear_pointer(&lesson->left_out, g_ptr_array_unref);
	g_clear_pointer(&lesson->own_secrets, g_ptr_array_unref);
}
