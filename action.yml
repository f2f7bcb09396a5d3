name: Set up hostwarp
description: Builds and installs hostwarp, so that later steps can run CUDA programs without a GPU.
inputs:
  prefix:
    description: Where to install it. The default is a folder in the job's temporary space.
    default: ''
runs:
  using: composite
  steps:
    - id: sources
      shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/github-action" key >>"$GITHUB_OUTPUT"'
    # These two are apart so that a job whose tests fail still saves the build.
    - id: restore
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/hostwarp-built
        key: ${{ steps.sources.outputs.key }}
    - shell: bash
      env:
        PREFIX: ${{ inputs.prefix }}
      run: >-
        "$GITHUB_ACTION_PATH/packaging/github-action" install "$RUNNER_TEMP/hostwarp-built"
        "${PREFIX:-$RUNNER_TEMP/hostwarp}"
    - if: steps.restore.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/hostwarp-built
        key: ${{ steps.sources.outputs.key }}
