# The workflow that `benchwarden init` writes, with this commit's own action in every job.
# The labels are in .github/benchwarden.yml, and benchwarden-publish.yml posts the results.
name: benchwarden

on:
  pull_request:
    types: [opened, reopened, synchronize, labeled, edited]
  workflow_dispatch:
    inputs:
      tests:
        description: Names or patterns of the tests to run
        default: "*"

permissions: {}

jobs:
  # Picks tests and platforms, and marks the status "Scientific tests" as running.
  plan:
    # Of a pull request's edits, only a new target matters.
    if: github.event.action != 'edited' || github.event.changes.base
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      actions: read
      contents: read
      checks: write
      statuses: write
      pull-requests: read
    outputs:
      wanted: ${{ steps.plan.outputs.wanted }}
      platforms: ${{ steps.plan.outputs.platforms }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          persist-credentials: false
      - id: plan
        uses: ./ # zizmor: ignore[self-repository] act and actionlint know only this form
        with:
          mode: plan
          tests: ${{ inputs.tests }}

  # Runs the tests, so it may write nothing.
  run:
    needs: plan
    if: needs.plan.outputs.wanted == 'true'
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.plan.outputs.platforms) }}
    runs-on: ${{ matrix.runs-on }}
    # Five days, the most that a runner of your own is given. GitHub's runners stop at six hours.
    timeout-minutes: 7200
    # A new commit cancels the tests of the old one. A new label waits its turn.
    concurrency:
      group: benchwarden-${{ github.event.pull_request.number || github.run_id }}-${{ matrix.platform }}
      cancel-in-progress: ${{ github.event.action == 'synchronize' }}
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          persist-credentials: false
      - uses: ./ # zizmor: ignore[self-repository] act and actionlint know only this form
        with:
          mode: run
          tests: ${{ inputs.tests }}
          platform: ${{ matrix.platform }}
