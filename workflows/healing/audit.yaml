# yaml-language-server: $schema=../../workflow.schema.json
name: healing-audit
description: Judges a batch of a chat agent's turns, and acts on the verdicts. Healing starts it.

inputs:
  agent_id: string

nodes:
  judge:
    type: tool
    description: Turns that get no answer from their judge are left for a later batch
    call: healing.audit
    with: { audit: "${{ run.id }}" }
    retry: 2
    allow_failure: true

finally:
  triage:
    type: tool
    description: Rolls back a version that does worse, and opens one repair for each rule that is broken
    call: healing.triage
    with: { audit: "${{ run.id }}" }
