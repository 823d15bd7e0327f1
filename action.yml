name: devgate
description: Check or review a pull request, or take an issue to one with evidence
branding:
  icon: check-circle
  color: green

inputs:
  command:
    description: "`check`, `review`, `implement`, `batch` or `follow`"
    default: check
  target:
    description: >-
      The pull request for `check`, `review` and `follow`, or the issue for `implement` and `batch`.
      The default is the one that triggered the workflow.
    default: ${{ github.event.pull_request.number || github.event.issue.number }}
  arguments:
    description: More arguments, one on each line, such as `--require-proof` or `--max-cost=5`
  token:
    description: For the forge's API and for git. A push with the default token starts no CI.
    default: ${{ github.token }}
  binary:
    description: The devgate to run. The default is the one on `PATH`, else the release that the Action is pinned to, else one built with cargo.

outputs:
  outcome:
    description: Such as `ready`, `pass`, `failed` or `unverified`; one for each run of `batch`
    value: ${{ steps.run.outputs.outcome }}
  pr-url:
    description: The pull request's address, if there is one
    value: ${{ steps.run.outputs.pr-url }}
  result:
    description: The path of a file with devgate's `--json` output
    value: ${{ steps.run.outputs.result }}

runs:
  using: composite
  steps:
    - id: find
      shell: bash
      env:
        INPUT_BINARY: ${{ inputs.binary }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
      run: bash "$GITHUB_ACTION_PATH/action/find.sh"
    - id: run
      shell: bash
      env:
        INPUT_BINARY: ${{ steps.find.outputs.binary }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_TARGET: ${{ inputs.target }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        GH_TOKEN: ${{ inputs.token }}
      run: bash "$GITHUB_ACTION_PATH/action/run.sh"
