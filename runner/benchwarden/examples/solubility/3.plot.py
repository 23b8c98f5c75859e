"""Draw the errors. The page plots predicted against measured by itself, from the metrics."""

from matplotlib.figure import Figure

import benchwarden

run = benchwarden.current_run()
rows = run.rows("logS")
# The samples differ little, so one of them shows it all.
rows = [row for row in rows if row["sample"] == rows[0]["sample"]]
measured = [row["measured"] for row in rows]
errors = [row["predicted"] - row["measured"] for row in rows]

figure = Figure(figsize=(9, 3.6), layout="constrained")
scatter, histogram = figure.subplots(1, 2, sharey=True, width_ratios=[3, 1])
scatter.scatter(measured, errors, s=10, alpha=0.4, linewidths=0)
scatter.set(xlabel="measured log S", ylabel="predicted less measured log S")
histogram.hist(errors, bins=40, orientation="horizontal")
histogram.set(xlabel="molecules")
for axes in (scatter, histogram):
    for error in (-1, 1):
        axes.axhline(error, color="grey", linestyle=":", linewidth=1)

file = run.work / "errors.png"
figure.savefig(file, dpi=150)
run.figure(file, caption="One cross-validation. Dotted lines are one log unit from experiment.")
