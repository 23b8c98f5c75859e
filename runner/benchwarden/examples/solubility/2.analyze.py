"""Check that no molecule was dropped, record a metric, and list the worst predictions."""

from collections import Counter, defaultdict
from statistics import fmean

import benchwarden

run = benchwarden.current_run()
rows = run.rows("logS")

# A model that skips its hardest molecules would otherwise look better for it.
expected = int(run.targets["logS"]["molecules"])
for sample, count in Counter(row["sample"] for row in rows).items():
    if count != expected:
        run.fail(f"Sample {sample} predicted {count} molecules, not {expected}.")

close = [abs(row["predicted"] - row["measured"]) <= 1 for row in rows]
run.record("logS", "within_one_log", fmean(close))

errors = defaultdict(list)
for row in rows:
    errors[row["molecule"]].append(row["predicted"] - row["measured"])
mean_errors = {molecule: fmean(values) for molecule, values in errors.items()}
worst = sorted(mean_errors, key=lambda molecule: abs(mean_errors[molecule]), reverse=True)[:5]

table = ["| molecule | predicted less measured log S |", "|---|--:|"]
table += [f"| `{molecule}` | {mean_errors[molecule]:+.2f} |" for molecule in worst]
run.section("The worst predictions", "\n".join(table))
