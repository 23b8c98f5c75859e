# The benchwarden App starts this workflow for each leg of a run. See benchwarden.yml.
name: benchwarden
# The App knows its runs by this name.
run-name: benchwarden ${{ fromJSON(inputs.job).id }} leg ${{ fromJSON(inputs.job).leg }}

on:
  workflow_dispatch:
    inputs:
      job:
        description: Written by the App. To run tests, label a pull request or comment /benchwarden run
        required: true

permissions: {}

# No concurrency group: the App keeps the queue, and a group would cancel runs that wait.
jobs:
  run:
    runs-on: ${{ fromJSON(inputs.job).runs_on }}
    # Five days, the most that a runner of your own is given. GitHub's runners stop at six hours.
    timeout-minutes: 7200
    # This job may run a fork's code, so give it no other permission and no secret.
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        if: fromJSON(inputs.job).operation != 'cancel'
        with:
          ref: ${{ fromJSON(inputs.job).head }}
          submodules: recursive
          persist-credentials: false
      - uses: THE_ACTION
        with:
          job: ${{ inputs.job }}
