#include "tests/unit/unit.h"

int main(void)
{
	return test_common() + test_profile() + test_record() + test_landlock() + test_detect() +
		       test_syscalls() !=
	       0;
	0;
}
