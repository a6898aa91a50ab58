# yaml-language-server: $schema=../workflow.schema.json
name: visual_review
description: Starts an app at two commits, compares its pages, and asks for approval if they differ. See docs/eyes.md.

inputs:
  start:
    { type: string, default: npm start, description: The command that serves the app. PORT is set for it }
  pages:
    {
      type: array,
      default: ["/"],
      description: "Paths, or objects of path, name and the options of eyes capture",
    }
  base: { type: string, default: "", description: "The commit to compare with. Empty: where this work began" }
  head: { type: string, default: "", description: "The commit to review. Empty: the files as they are" }
  setup: { type: string, default: "true", description: "What to run first at each commit, such as a build" }
  port: { type: integer, default: 3000, description: The port that the app listens on }
  network: { type: array, default: [], description: The hosts that setup and the app may reach }

nodes:
  commits:
    type: tool
    description: A line with the id of each commit. The second is empty for the files as they are
    idempotent: true
    env: { BASE: "${{ inputs.base }}", NEW: "${{ inputs.head }}" }
    run: |
      set -e
      [ -e .git ] || { echo "Run this in the top folder of a git repository" >&2; exit 1; }
      commit() { git rev-parse --quiet --verify --end-of-options "$1^{commit}" || { echo "There is no commit $1" >&2; exit 1; }; }
      new=$(commit "${NEW:-HEAD}")
      if [ -z "$BASE" ]; then
        for trunk in origin/HEAD origin/main origin/master main master "$new"; do
          BASE=$(git merge-base "$trunk" "$new" 2>/dev/null) && break
        done
        # With no work since then, the last commit is reviewed.
        if [ "$BASE" = "$new" ] && [ -n "$NEW" -o -z "$(git status --porcelain --untracked-files=no)" ]; then BASE=$new~; fi
      fi
      commit "$BASE"
      echo "${NEW:+$new}"

  before:
    type: workflow
    needs: commits
    uses: ./parts/capture-commit.yaml
    with: &app
      repository: ${{ run.workspace }}
      commit: ${{ nodes.commits.output.stdout.split("\n")[0] }}
      setup: ${{ inputs.setup }}
      start: ${{ inputs.start }}
      port: ${{ inputs.port }}
      pages: ${{ inputs.pages }}
      network: ${{ inputs.network }}

  after:
    type: workflow
    needs: before # Without a sandbox, both would want the same port.
    uses: ./parts/capture-commit.yaml
    with:
      <<: *app
      commit: ${{ nodes.commits.output.stdout.split("\n")[1] }}

  compare:
    type: tool
    needs: after
    for_each: ${{ nodes.after.output.pages }}
    call: eyes.diff
    with:
      name: ${{ item.name }}
      before: ${{ nodes.before.output.pages[index].image }}
      after: ${{ item.image }}

  differs:
    type: gate
    needs: compare
    if: nodes.compare.output.exists(page, page.changed) || nodes.after.output.pages.exists(page, page.http_status >= 400)
    then: sign_off

  sign_off:
    type: approval
    message: |
      Compared with ${{ nodes.commits.output.stdout.substring(0, 8) }}, is this as it should be?

      ${{ (nodes.compare.output.filter(page, page.changed).map(page,
             page.name + "\n  " + page.summary.split("\n").join("\n  ") + "\n  Report: " + page.report)
           + nodes.after.output.pages.filter(page, page.http_status >= 400).map(page,
             page.name + " answers HTTP " + string(page.http_status))).join("\n\n") }}

outputs:
  base: ${{ nodes.commits.output.stdout.split("\n")[0] }}
  changed: ${{ nodes.compare.output.filter(page, page.changed).map(page, page.name) }}
