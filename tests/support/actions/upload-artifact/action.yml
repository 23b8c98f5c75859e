name: Stand-in for actions/upload-artifact
description: Sends files to the fake GitHub.
inputs:
  name:
    description: The artifact's name.
    default: artifact
  path:
    description: A file or a folder.
  archive:
    description: If false, `path` is one file, which gives the artifact its name.
    default: "true"
  include-hidden-files:
    description: Ignored.
  if-no-files-found:
    description: Ignored.
outputs:
  artifact-url:
    description: Its address.
    value: ${{ steps.upload.outputs.url }}
runs:
  using: composite
  steps:
    - id: upload
      shell: bash
      env:
        NAME: ${{ inputs.name }}
        SOURCE: ${{ inputs.path }}
        ARCHIVE: ${{ inputs.archive }}
      run: |
        url=$(python3 "$STAND_IN_ARTIFACTS" upload "$NAME" "$SOURCE" "$ARCHIVE")
        echo "url=$url" >>"$GITHUB_OUTPUT"
