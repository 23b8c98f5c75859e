name: Stand-in for actions/download-artifact
description: Fetches files from the fake GitHub.
inputs:
  pattern:
    description: Of the artifacts' names.
  path:
    description: Where to put them.
  merge-multiple:
    description: Ignored.
  run-id:
    description: Another workflow run.
  github-token:
    description: Needed for another run's artifacts.
runs:
  using: composite
  steps:
    - shell: bash
      env:
        PATTERN: ${{ inputs.pattern }}
        TARGET: ${{ inputs.path }}
        RUN: ${{ inputs.run-id }}
        HAS_TOKEN: ${{ inputs.github-token != '' }}
      run: |
        if [[ $RUN && $HAS_TOKEN == true ]]; then export GITHUB_RUN_ID=$RUN; fi
        python3 "$STAND_IN_ARTIFACTS" download "$PATTERN" "$TARGET"
