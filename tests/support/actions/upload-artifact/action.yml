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
  retention-days:
    description: Unlike the real action, this one demands it.
  overwrite:
    description: Whether to replace an artifact of the same name.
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
        DAYS: ${{ inputs.retention-days }}
        OVERWRITE: ${{ inputs.overwrite }}
      run: |
        url=$(python3 "$STAND_IN_ARTIFACTS" upload "$NAME" "$SOURCE" "$ARCHIVE" "${DAYS:?}" "$OVERWRITE")
        echo "url=$url" >>"$GITHUB_OUTPUT"
