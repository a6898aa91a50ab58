# yaml-language-server: $schema=../../workflow.schema.json
name: healing-repair
description: Repairs the prompt of a chat agent that broke a rule, or calls a person. Healing starts it.
# In tokens, so that it also binds a model with no known price.
budget: { tokens: 5000000 }

inputs:
  agent_id: string
  rule: string
  chat_id: string
  audit_run: { type: string, description: The run that found the failure }
  repair: string

nodes:
  attempts:
    type: workflow
    uses: ./attempt.yaml
    with: { repair: "${{ inputs.repair }}" }
    repeat: { until: "round == 3 || !nodes.attempts.output.?again.orValue(true)", max: 3 }
    allow_failure: true

  passed:
    type: gate
    needs: attempts
    if: nodes.attempts.output.?passed.orValue(false)
    then: needs_approval

  needs_approval:
    type: gate
    if: nodes.attempts.output.needs_approval
    then: sign_off

  sign_off:
    type: approval
    message: ${{ nodes.attempts.output.proposal }}

  deploy:
    type: tool
    needs: [needs_approval, sign_off]
    join: any
    call: healing.deploy
    with: { repair: "${{ inputs.repair }}" }

finally:
  conclude:
    type: tool
    description: Without a new version, the repair has another go, or after three attempts becomes a case and fails the run
    call: healing.conclude
    with:
      repair: ${{ inputs.repair }}
      cancelled: ${{ run.status == "cancelled" }}
      refusal: >-
        ${{ ([nodes.sign_off, nodes.deploy].filter(node, node.error != null).map(node, node.error.message) + [""])[0] }}

outputs:
  outcome: ${{ nodes.conclude.output.summary }}
