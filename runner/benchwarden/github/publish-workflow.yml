# Posts the results of the workflow benchwarden. GitHub reads this file from the default branch.
name: benchwarden publish

# This trigger may write even for a fork's pull request, so add no step that runs its code.
on: # zizmor: ignore[dangerous-triggers] nothing is checked out, and artifacts are only read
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
      - uses: THE_ACTION
        with:
          mode: publish-run
