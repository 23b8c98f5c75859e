"""Turn what the samples wrote into the rows that the metrics of test.yml are measured on."""

import benchwarden

run = benchwarden.current_run()

for target, parameters in run.targets.items():
    # EDIT: your analysis.
    rows = [
        {"sample": row["sample"], "error": abs(row["estimate"] - parameters["size"])}
        for row in run.rows(target)
    ]
    run.add_rows(rows, target=target)
