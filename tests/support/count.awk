# Passes TAP through, and ends it with the totals. Fails unless tests ran and all of them passed.
/^ok .*# (skip|SKIP)/ { skipped++; print; fflush(); next }
/^ok / { passed++ }
/^not ok / { failed++ }
/^Bail out!/ { bailed = 1 }
{ print; fflush() }
END {
	if (bailed && !failed)
		failed = 1
	printf "%d passed, %d failed%s\n", passed, failed, skipped ? ", " skipped " skipped" : ""
	exit failed || !(passed + skipped)
}
