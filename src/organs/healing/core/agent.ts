import { type Agent, agentFile, agentId } from '../../../protocol/chat-agents.ts';
import type { Json } from '../../../protocol/json.ts';
import { type Checked, check, type Fault } from '../../../protocol/validation.ts';
import { faultIn } from './checks.ts';

const DEFAULT_BUDGET_USD = 0.1;

const DEFAULT_SETTINGS = {
  audit_sample: 1,
  grounding: true,
  past_conversations: 20,
  approval: false,
  canary: 1,
  watch_turns: 20,
};
export type Settings = typeof DEFAULT_SETTINGS & { model_id: string };

export function settingsOf(agent: Agent, configured: Agent['healing']): Settings {
  return { ...DEFAULT_SETTINGS, model_id: agent.model_id, ...configured, ...agent.healing };
}

/** Reads a file of either shape. Where both give a list, the two are joined. */
export function readAgent(written: Json): Checked<Agent> {
  const { value: file, faults } = check(agentFile, written);
  if (faults) return { faults };
  const { config, prompt, resources, metadata, upgrade_config, immutable, mutable } = file;
  const id = check(agentId, file.agent_id ?? metadata?.agentid, ['agent_id']);
  const problems: Fault[] = id.faults ?? [];

  for (const key of ['model_id', 'temperature', 'max_tokens'] as const)
    if (file[key] !== undefined && config?.[key] !== undefined && file[key] !== config[key])
      problems.push({ path: ['config', key], message: `differs from ${key} at the top`, hint: 'Keep one.' });

  function rules(key: 'auditor_rules' | 'evaluator_rubric'): Agent[typeof key] {
    const places = [
      [[key], file?.[key]],
      [['upgrade_config', key], upgrade_config?.[key]],
    ] as const;
    return places.flatMap(([path, list = []]) => {
      for (const [index, rule] of list.entries()) {
        const message = typeof rule === 'string' ? undefined : faultIn(rule.check);
        if (message) problems.push({ path: [...path, index, 'check'], message });
      }
      return list;
    });
  }
  const [auditor_rules, evaluator_rubric] = [rules('auditor_rules'), rules('evaluator_rubric')];
  if (id.faults || problems.length > 0) return { faults: problems };

  const { role, tone } = prompt?.persona ?? {};
  const about = (key: 'name' | 'description'): string | undefined =>
    file[key] ?? (typeof metadata?.[key] === 'string' ? metadata[key] : undefined);
  const present = (...texts: (string | undefined)[]): string[] => texts.flatMap((text) => text?.trim() || []);
  return {
    value: {
      agent_id: id.value,
      name: about('name'),
      description: about('description'),
      model_id: file.model_id ?? config?.model_id ?? 'default',
      temperature: file.temperature ?? config?.temperature,
      max_tokens: file.max_tokens ?? config?.max_tokens,
      immutable: {
        safety: present(...(immutable?.safety ?? []), resources?.policy_text),
        knowledge: present(immutable?.knowledge, resources?.knowledge_base_text).join('\n\n'),
      },
      mutable: {
        behavior: present(
          role && `Your role: ${role}`,
          tone && `Your tone: ${tone}`,
          ...(prompt?.objectives ?? []),
          ...(prompt?.style_guide ?? []),
          ...(prompt?.operational_guidelines ?? []),
          ...(mutable?.behavior ?? []),
        ),
      },
      auditor_rules,
      evaluator_rubric,
      economics: { budget_per_message: file.economics?.budget_per_message ?? DEFAULT_BUDGET_USD },
      healing: file.healing ?? {},
    },
  };
}
