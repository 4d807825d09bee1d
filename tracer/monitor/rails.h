/*
 * The guards under `learn`. There is no Landlock and nearly every call is continued, so that an
 * agent's own sandbox works. They stop a command that wanders, and not one that races.
 */
#pragma once

#include "tracer/broker/job.h"
#include "tracer/judge/judge.h"
#include "tracer/monitor/session.h"

/*
 * As judge_call(), but it allows the calls that no guard can be about. It also refuses the read of
 * a hidden file in the home directory that no rule names, if the recorder finds credentials in it.
 */
struct verdict rails_judge(const struct session *session, const struct call *call,
			   judge_function *function);
/* Whether an allowed call must be made as under `run`, as the kernel's would have another effect.
 */
bool rails_need_broker(const struct job *job);
