name: Stand-in for actions/checkout
description: Clones the folder that STAND_IN_ORIGIN names.
inputs:
  ref:
    description: The commit. By default the tip, which stands for GitHub's merge commit.
  submodules:
    description: Ignored.
  persist-credentials:
    description: Ignored.
runs:
  using: composite
  steps:
    - shell: bash
      env:
        REF: ${{ inputs.ref }}
      run: |
        git init --quiet
        git remote add origin "$STAND_IN_ORIGIN"
        git fetch --quiet --depth 1 origin "${REF:-HEAD}"
        git checkout --quiet FETCH_HEAD
