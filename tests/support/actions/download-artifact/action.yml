name: Stand-in for actions/download-artifact
description: Fetches files from the fake GitHub.
inputs:
  pattern:
    description: Of the artifacts' names.
  path:
    description: Where to put them.
runs:
  using: composite
  steps:
    - shell: bash
      env:
        PATTERN: ${{ inputs.pattern }}
        TARGET: ${{ inputs.path }}
      run: python3 "$STAND_IN_ARTIFACTS" download "$PATTERN" "$TARGET"
