/*
 * A session in steps: one for each tool call in the agent's transcript, or with no transcript one
 * for each top-level command. docs/report.md says how events are credited to them.
 */
#pragma once

#include "agenttrace/forensics/step.h"
#include "agenttrace/schema/record.h"

struct steps;

int steps_read(struct record *record, struct steps **ret, struct error *err);
void steps_free(struct steps *steps);
typedef struct steps Steps;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Steps, steps_free)

const GPtrArray *steps_list(const struct steps *steps);
/* Whether they come from a transcript. */
bool steps_are_agents_account(const struct steps *steps);
/* Whether the last are missing: there were too many, or the transcript could not be read. */
bool steps_are_cut_short(const struct steps *steps);

/* The step whose number the user typed, or NULL with @err set. */
const struct step *steps_find(const struct steps *steps, const char *number, struct error *err);

/* The number of the step that explains @event, or 0. */
int steps_explain(const struct steps *steps, const struct event *event);
/* The same for an edit of the project. */
int steps_explain_edit(const struct steps *steps, const struct change_row *before);
/* The top-level command that @program is or comes from; 0 for the agent, or the command, itself. */
int64_t steps_top_of(const struct steps *steps, int64_t program);
