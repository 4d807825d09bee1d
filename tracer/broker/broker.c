#include "tracer/broker/broker.h"

#include "tracer/broker/tmp.h"

void broker_act(struct job *job, broker_function *function)
{
	int r = function ? broker_take_in(job) : -ENOSYS;
	AUTO_CLOSE int announcement = tmp_prepare(job);

	if (r < 0)
		job_return(job, r);
	else
		function(job);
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
