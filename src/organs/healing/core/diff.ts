import type { Output } from '../../../protocol/catalog.ts';
import type { Agent } from '../../../protocol/chat-agents.ts';
import { mapValues } from '../../../protocol/json.ts';

type Line = Output<'healing.diff'>['lines'][number];

function partsOf(agent: Agent): Record<string, string[]> {
  const { immutable, mutable, auditor_rules, evaluator_rubric, economics, healing, agent_id, ...settings } =
    agent;
  const rules = mapValues({ auditor_rules, evaluator_rubric }, (list) =>
    list.map((rule) => (typeof rule === 'string' ? rule : `${rule.reason} (${rule.check})`)),
  );
  return {
    safety: immutable.safety,
    knowledge: immutable.knowledge.split('\n').filter((line) => line.trim()),
    behavior: mutable.behavior,
    ...rules,
    settings: [
      ...Object.entries({ ...settings, ...economics }),
      ...Object.entries(healing).map(([key, value]) => [`healing.${key}`, value]),
    ].map(([key, value]) => `${key}: ${value}`),
  };
}

/** Lines are compared as sets, so one that has only moved is the same. */
export function diff(from: Agent, to: Agent): Line[] {
  const before = partsOf(from);
  return Object.entries(partsOf(to)).flatMap(([part, lines]): Line[] => {
    const [old, now] = [new Set(before[part]), new Set(lines)];
    return [
      ...[...old].map((text): Line => ({ part, text, change: now.has(text) ? 'same' : 'removed' })),
      ...[...now].filter((text) => !old.has(text)).map((text): Line => ({ part, text, change: 'added' })),
    ];
  });
}
