#include "tracer/broker/broker.h"

#include "tracer/broker/tmp.h"

void broker_act(struct job *job, broker_function *function)
{
	AUTO_CLOSE int announcement = tmp_prepare(job);

	if (function)
		function(job);
	else
		job_return(job, -ENOSYS);
	tmp_note_result(job);
	close_fd(&job->file);
}

void broker_resume(struct job *job)
{
	job->answer.resume(job);
	close_fd(&job->file);
}

void broker_continue(struct job *job)
{
}
