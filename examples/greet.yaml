# Copy this to ~/.autonomic/workflows/, which `autonomic init` makes.
# Then: autonomic emit user.joined --payload name=Ada
on:
  event: user.joined
  match: has(event.name)
nodes:
  greet:
    type: tool
    run: echo "Welcome, $NAME" | tee greeting.txt
    env: { NAME: "${{ event.name }}" }
    idempotent: true
outputs:
  greeting: ${{ nodes.greet.output.stdout }}
