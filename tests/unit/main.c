#include "tests/unit/unit.h"

int main(void)
{
	return test_common() + test_profile() != 0;
}
