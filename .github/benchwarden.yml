tests: runner/benchwarden/examples

labels:
  scientific tests: ["*"]
  quick scientific tests: [lj]
