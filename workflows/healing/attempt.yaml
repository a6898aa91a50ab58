# yaml-language-server: $schema=../../workflow.schema.json
name: healing-attempt
description: One patch, from the refiner to the evaluator.

inputs:
  repair: string

nodes:
  refine:
    type: tool
    description: Sees the failing conversation, and why earlier attempts failed
    call: healing.refine
    with: { repair: "${{ inputs.repair }}" }
    retry: 3

  evaluate:
    type: tool
    description: Tries the patch on that conversation, and on others that the refiner did not see
    needs: refine
    call: healing.evaluate
    with: { repair: "${{ inputs.repair }}" }
    retry: 3

outputs:
  passed: ${{ nodes.evaluate.output.passed }}
  again: ${{ nodes.evaluate.output.again }}
  needs_approval: ${{ nodes.evaluate.output.needs_approval }}
  proposal: ${{ nodes.evaluate.output.proposal }}
