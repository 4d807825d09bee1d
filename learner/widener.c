#include "learner/widener.h"

#include "agenttrace/common/glob.h"

struct widener *widener_new(const struct session_info *session, const struct usage *usage,
			    const struct policy *policy)
{
	struct widener *w = g_new0(struct widener, 1);

	*w = (struct widener){
		.dirs = &session->dirs,
		.usage = usage,
		.policy = policy,
		.pack_policies =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)policy_free),
		.sensitive = sensitive_set_new(&session->dirs),
		.known = glob_index_new(),
		.classes = path_classes_new(&session->dirs),
		.facts = string_table_new(NULL),
	};
	FOR_EACH_PTR(const struct path_class, class, w->classes)
		glob_index_add(w->known, class->glob, class);
	return w;
}

void widener_free(struct widener *w)
{
	sensitive_set_free(w->sensitive);
	glob_index_free(w->known);
	g_ptr_array_unref(w->classes);
	g_hash_table_unref(w->pack_policies);
	g_hash_table_unref(w->facts);
	g_free(w);
}
