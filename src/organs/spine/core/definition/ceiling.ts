import { SECRET_REFERENCE } from '../../../../protocol/credentials.ts';
import type { Fault } from '../../../../protocol/validation.ts';
import type { NodeDefinition, NodeOf, Workflow } from './types.ts';

// What an agent's workflow may not hold. Whatever depends on a run's data, such as a folder, is refused by the
// organ that gets the step, since every step of such a run has an agent for its caller.

type Excess = [key: string, what: string];
type Functions = ReadonlyMap<string, unknown>;

const HEAD_KEYS = {
  on: 'have a trigger',
  concurrency: "take a concurrency key, which the operator's runs share",
  notify: 'choose who is sent messages',
  agent: 'choose whose budgets it spends',
} as const;

function inShell({ sandbox, network, env = {} }: NodeOf<'run' | 'prompt'>): Excess[] {
  const found = Object.entries(env)
    .filter(([, value]) => SECRET_REFERENCE.test(String(value)))
    .map(([name]): Excess => [`env.${name}`, 'read a secret']);
  if (sandbox === 'none') found.push(['sandbox', 'leave the sandbox']);
  if (network) found.push(['network', 'use the network']);
  return found;
}

function inCall(key: string, name: string | undefined, functions: Functions): Excess[] {
  return name !== undefined && functions.has(name) ? [[key, `call the program's function ${name}`]] : [];
}

function inNode(node: NodeDefinition, functions: Functions): Excess[] {
  switch (node.kind) {
    case 'run':
      return inShell(node);
    case 'prompt':
      return [...inShell(node), ...node.tools.flatMap(({ call }) => inCall('tools', call, functions))];
    case 'call':
      return inCall('call', node.call, functions);
    case 'http':
      return [['http', 'use the network']];
    case 'event':
      return [['type', "emit or hear events, which reach the operator's runs"]];
    case 'gate':
    case 'approval':
    case 'workflow':
      return [];
  }
}

export function aboveAgentCeiling(workflow: Workflow, functions: Functions): Fault[] {
  const fault = (path: string[], what: string): Fault => ({
    path,
    message: `an agent's workflow may not ${what}`,
  });
  return [
    ...Object.entries(HEAD_KEYS).flatMap(([key, what]) =>
      workflow[key as keyof typeof HEAD_KEYS] === undefined ? [] : fault([key], what),
    ),
    ...workflow.nodes.flatMap((node) =>
      inNode(node, functions).map(([key, what]) =>
        fault([node.final ? 'finally' : 'nodes', node.id, ...key.split('.')], what),
      ),
    ),
  ];
}
