"""Declare the samples. They run before the next script starts."""

import benchwarden

run = benchwarden.current_run()

# EDIT: your program. It writes a table (CSV, aligned columns, JSON, ...) to {output}.
COMMAND = """awk 'BEGIN { srand({seed}); print "estimate"; print {size} * rand() }' > {output}"""

for target in run.targets:
    run.submit(COMMAND, target=target)
