# yaml-language-server: $schema=../../workflow.schema.json
name: capture-commit
description: Starts a copy of an app as it is at one commit, and takes screenshots of its pages.
workspace: fresh

inputs:
  repository: { type: string, description: The absolute path of its top folder }
  commit: { type: string, description: "Empty: the files as they are" }
  setup: string
  start: string
  port: integer
  pages: array
  network: array

nodes:
  copy:
    type: tool
    description: A clone that borrows the repository's objects, with the packages that are installed
    idempotent: true
    readable: ["${{ inputs.repository }}"]
    env: { REPOSITORY: "${{ inputs.repository }}", COMMIT: "${{ inputs.commit }}" }
    run: |
      set -e -o pipefail
      rm -rf copy
      git clone --quiet --shared --no-checkout "$REPOSITORY" copy
      if [ -n "$COMMIT" ]; then git -C copy checkout --quiet --detach "$COMMIT"; fi
      copy=$PWD/copy
      cd "$REPOSITORY"
      if [ -z "$COMMIT" ]; then
        find . -mindepth 1 -maxdepth 1 ! -name .git -print0
      else
        # Of the ignored files, what was built from other code would be served in place of this commit's.
        git ls-files -z --others --directory | sed -z -n -E '\#(^|/)((node_modules|\.?venv|vendor)/|\.env[^/]*)$#p'
      fi | xargs -0 -r cp -R -P --parents --preserve=mode,timestamps --reflink=auto -t "$copy"

  setup:
    type: tool
    needs: copy
    idempotent: true
    workspace: copy
    readable: ["${{ inputs.repository }}"]
    network: ${{ inputs.network }}
    env: { SETUP: "${{ inputs.setup }}", CI: "true", NO_COLOR: "1" }
    run: bash -c "$SETUP"

  pages:
    type: tool
    needs: setup
    idempotent: true
    call: eyes.capture_app
    with:
      command: ${{ inputs.start }}
      cwd: copy
      readable: ["${{ inputs.repository }}"]
      network: ${{ inputs.network }}
      port: ${{ inputs.port }}
      pages: ${{ inputs.pages }}

finally:
  clean_up:
    type: tool
    idempotent: true
    run: rm -rf copy

outputs:
  pages: ${{ nodes.pages.output.pages }}
