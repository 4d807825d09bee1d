"""Counts the JSON lines on stdin that have every KEY=VALUE given."""

import json
import sys

wanted = [argument.split("=", 1) for argument in sys.argv[1:]]
events = map(json.loads, sys.stdin)
print(sum(all(str(event.get(key)) == value for key, value in wanted) for event in events))
