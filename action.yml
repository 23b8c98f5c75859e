name: benchwarden
description: Run scientific tests, and report them as checks, a commit status, a comment and an HTML page.
branding:
  icon: activity
  color: green

inputs:
  mode:
    description: >-
      `plan` tells a workflow whether and where to run. `run` runs tests and uploads the results.
      `publish-run` posts them from a second workflow, and `publish` from a later job. `all` runs
      and posts, and refuses forks.
    default: all
  tests:
    description: Names or patterns. By default a pull request's labels pick them.
    default: ""
  platform:
    description: A platform of the default branch's benchwarden.yml.
    default: ""
  base:
    description: >-
      The revision to compare with, or `none`. By default a pull request is compared with its merge
      base, and anything else with nothing.
    default: ""
  debug:
    description: Run 2 targets x 2 samples. Such a run never satisfies the roll-up.
    default: "false"
  full:
    description: >-
      Run every sample of both sides anew, as accepting a loss needs after an early stop. Adding
      the label `full comparison` to a pull request does the same, once.
    default: "false"
  max-wait:
    description: Stop after this long, such as `5h`. Cluster jobs go on, and so does a re-run.
    default: ""
  state:
    description: The folder that keeps finished samples, builds and environments between jobs.
    default: ""
  retention-days:
    description: How long GitHub keeps the page and the results.
    default: "30"
  token:
    description: Reads the default branch's settings, fetches the base and posts. Tests never see it.
    default: ${{ github.token }}
  job:
    description: Written by the App. It takes the place of all but `state`, `retention-days` and `token`.
    default: ""

outputs:
  state:
    description: The gravest state of any test, such as `passed` or `failed`. Empty if none ran.
    value: ${{ steps.publish.outputs.state || steps.pack.outputs.state }}
  results:
    description: The folder that holds the results.
    value: ${{ steps.pack.outputs.results || steps.publish.outputs.results }}
  report-url:
    description: The address of the HTML page.
    value: ${{ steps.page.outputs.artifact-url || steps.publish.outputs.report-url }}
  wanted:
    description: "`true` if there are tests to run."
    value: ${{ steps.plan.outputs.wanted }}
  platforms:
    description: A JSON list of `platform` and `runs-on`, for a matrix.
    value: ${{ steps.plan.outputs.platforms }}

runs:
  using: composite
  steps:
    - name: Install benchwarden
      id: install
      shell: bash
      run: |
        for name in python3 python3.{14,13,12,11} python "$RUNNER_TOOL_CACHE"/Python/3.*/*/{bin/python3,python.exe}; do
          if "$name" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            python=$("$name" -I "$GITHUB_ACTION_PATH/runner/benchwarden/github/action/install.py" \
              "$GITHUB_ACTION_PATH" "$RUNNER_TOOL_CACHE/benchwarden")
            echo "python=$python" >>"$GITHUB_OUTPUT"
            exit
          fi
        done
        echo "::error::benchwarden needs Python 3.11 or later, and this runner has none on its PATH." \
          "Install one, or use actions/setup-python before this action."
        exit 2

    - name: Pick the tests
      id: plan
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        GITHUB_TOKEN: ${{ inputs.token }}
        BENCHWARDEN_INPUT_MODE: ${{ inputs.mode }}
        BENCHWARDEN_INPUT_TESTS: ${{ inputs.tests }}
        BENCHWARDEN_INPUT_PLATFORM: ${{ inputs.platform }}
        BENCHWARDEN_INPUT_BASE: ${{ inputs.base }}
        BENCHWARDEN_INPUT_JOB: ${{ inputs.job }}
        BENCHWARDEN_INPUT_DEBUG: ${{ inputs.debug }}
        BENCHWARDEN_INPUT_FULL: ${{ inputs.full }}
        BENCHWARDEN_INPUT_MAX_WAIT: ${{ inputs.max-wait }}
        BENCHWARDEN_INPUT_STATE: ${{ inputs.state }}
        BENCHWARDEN_INPUT_RETENTION_DAYS: ${{ inputs.retention-days }}
      run: exec "$PYTHON" -I -m benchwarden action plan

    - name: Upload the plan
      if: inputs.mode == 'plan' && !inputs.job
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: benchwarden-plan
        path: ${{ steps.plan.outputs.folder }}/plan
        if-no-files-found: error
        overwrite: true
        # It must outlast its workflow run, which can take 35 days.
        retention-days: 36

    - name: Cancel the run's cluster jobs
      if: steps.plan.outputs.cancel == 'true'
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        FOLDER: ${{ steps.plan.outputs.folder }}
      run: exec "$PYTHON" -I -m benchwarden action cancel "$FOLDER"

    # A cancellation signals only the step's first process, hence the exec.
    - name: Run the tests
      if: steps.plan.outputs.run == 'true'
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        FOLDER: ${{ steps.plan.outputs.folder }}
      run: |
        python=$PYTHON folder=$FOLDER
        unset PYTHON FOLDER GITHUB_TOKEN GH_TOKEN INPUT_TOKEN
        exec "$python" -I -m benchwarden action run "$folder"

    - name: Cancel what a killed run left behind
      if: always() && steps.plan.outputs.run == 'true'
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        FOLDER: ${{ steps.plan.outputs.folder }}
      run: exec "$PYTHON" -I -m benchwarden action clean-up "$FOLDER"

    - name: Name the uploads
      id: collect
      if: always() && steps.plan.outputs.run == 'true'
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        FOLDER: ${{ steps.plan.outputs.folder }}
      run: exec "$PYTHON" -I -m benchwarden action collect "$FOLDER"

    - name: Upload the page
      id: page
      if: always() && steps.collect.outputs.page
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        path: ${{ steps.collect.outputs.page }}
        archive: false
        retention-days: ${{ steps.collect.outputs.days }}

    - name: Pack the results
      id: pack
      if: always() && steps.collect.outputs.archive
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        FOLDER: ${{ steps.plan.outputs.folder }}
        REPORT_URL: ${{ steps.page.outputs.artifact-url }}
      run: exec "$PYTHON" -I -m benchwarden action pack "$FOLDER" "$REPORT_URL"

    - name: Upload what the App reads
      if: always() && steps.collect.outputs.extract
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ${{ steps.collect.outputs.extract }}
        path: ${{ steps.plan.outputs.folder }}/extract
        if-no-files-found: error
        retention-days: ${{ steps.collect.outputs.days }}

    - name: Upload the results
      if: always() && steps.collect.outputs.archive
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ${{ steps.collect.outputs.archive }}
        path: ${{ steps.plan.outputs.folder }}/artifacts
        include-hidden-files: true
        if-no-files-found: error
        retention-days: ${{ steps.collect.outputs.days }}

    - name: Download the results
      if: inputs.mode == 'publish' && !inputs.job
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        pattern: benchwarden-results-*
        path: ${{ steps.plan.outputs.folder }}/artifacts

    - name: Download the other run's plan
      if: steps.plan.outputs.run-id && steps.plan.outputs.publish == 'true'
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        # Unlike a name, a pattern may match nothing.
        pattern: benchwarden-plan
        merge-multiple: true
        path: ${{ steps.plan.outputs.folder }}/plan
        run-id: ${{ steps.plan.outputs.run-id }}
        github-token: ${{ inputs.token }}

    - name: Download the other run's results
      if: steps.plan.outputs.run-id && steps.plan.outputs.publish == 'true'
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        pattern: benchwarden-results-*
        path: ${{ steps.plan.outputs.folder }}/artifacts
        run-id: ${{ steps.plan.outputs.run-id }}
        github-token: ${{ inputs.token }}

    - name: Publish
      id: publish
      if: always() && steps.plan.outputs.publish == 'true'
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        FOLDER: ${{ steps.plan.outputs.folder }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: exec "$PYTHON" -I -m benchwarden action publish "$FOLDER"
