# Passes TAP through, and ends it with the totals. Fails unless a test passed and none failed.
# If EXPECTED_SKIPS names a file of reasons, one a line, a skip for any other reason is a failure.
BEGIN {
	list = ENVIRON["EXPECTED_SKIPS"]
	while (list != "" && (status = (getline line <list)) > 0)
		if (line !~ /^(#|$)/)
			expected[line] = 1
	if (status < 0) {
		print "Bail out! cannot read " list
		bailed = 1
	}
}

{ print; fflush() }

# The second form is cmocka's, which has the test's name in place of a reason.
/^ok .*# (skip|SKIP)/ || /^not ok [0-9]+ # SKIP/ {
	match($0, /# (skip|SKIP) ?/)
	if (list == "" || (substr($0, RSTART + RLENGTH) in expected)) {
		skipped++
	} else {
		print "not ok - the reason for that skip is not in " list
		failed++
	}
	next
}
/^ok / { passed++ }
/^not ok / { failed++ }
/^Bail out!/ { bailed = 1 }

END {
	if (!passed && !failed)
		print "Bail out! no test ran"
	if (!failed && (bailed || !passed))
		failed = 1
	printf "%d passed, %d failed%s\n", passed, failed, skipped ? ", " skipped " skipped" : ""
	exit failed > 0
}
