# nec2c takes only short paths, so the model is copied to the sample's folder.
command: cp {test}/yagi.nec . && nec2c -i yagi.nec -o yagi.out

# The model is what a change edits, so a base runs its own.
under_test: yagi.nec

files:
  yagi.out:
    # Most numbers are printed with five digits, of which the last may flip.
    tolerance: {relative: 1e-4, absolute: 1e-9}
    skip_lines: [msec]

resources: {time: 1m}
