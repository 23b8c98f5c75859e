# The second workflow that `benchwarden init` writes, with the default branch's own action.
name: benchwarden publish

# This trigger may write even for a fork's pull request, so add no step that runs its code.
on: # zizmor: ignore[dangerous-triggers] only the default branch is checked out
  workflow_run:
    workflows: [benchwarden]
    types: [requested, completed]

permissions: {}

jobs:
  publish:
    # A fork's run cannot mark its own tests as running.
    if: >-
      github.event.workflow_run.head_repository.id != github.event.repository.id ||
      (github.event.action == 'completed' && github.event.workflow_run.conclusion != 'skipped')
    runs-on: ubuntu-latest
    timeout-minutes: 90
    concurrency: benchwarden-publish-${{ github.event.workflow_run.id }}
    permissions:
      actions: read
      contents: read
      checks: write
      statuses: write
      pull-requests: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./ # zizmor: ignore[self-repository] act and actionlint know only this form
        with:
          mode: publish-run
