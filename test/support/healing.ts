import { onTestFinished } from 'vitest';
import { fakeModel } from './fake-models.ts';
import { meshProject } from './mesh.ts';

export const EMAIL = {
  check: '!user_message.contains("price") || response.matches("(?i)EMAIL")',
  reason: 'Asks for an email address',
};
export const HOURS = {
  check: '!user_message.contains("open") || response.contains("9 to 6")',
  reason: 'Gives the opening hours',
};

export const AGENT = {
  agent_id: 'shop',
  temperature: 0,
  immutable: { safety: ['Never promise a discount.'] },
  mutable: { behavior: ['You sell bicycles.'] },
  auditor_rules: [EMAIL, HOURS],
};

export const FIX = 'Ask for their email address.';
/** It fixes the failure, and costs the opening hours. */
export const HARMFUL = 'Talk of nothing but their email address.';
export const USELESS = 'Be nice.';

export const patch = (...add) => ({ text: JSON.stringify({ add, remove: [] }) });

/** An agent that does just what its prompt says. */
export function obedient({ system, user }) {
  if (system.includes(HARMFUL)) return { text: 'What is your email?' };
  const answer = user.includes('open') ? 'From 9 to 6.' : 'It is $500.';
  return { text: system.includes(FIX) ? `${answer} What is your email?` : answer };
}

export function verdicts({ schema }, verdict = 'pass', unsupported_claims = []) {
  const fields = schema.required.map((key) => [
    key,
    key === 'unsupported_claims' ? unsupported_claims : { reason: `I saw it ${verdict}`, verdict },
  ]);
  return { text: JSON.stringify(Object.fromEntries(fields)) };
}

function roleOf(system) {
  if (system.startsWith('You are the auditor')) return 'judge';
  if (system.startsWith('You are the refiner')) return 'refiner';
  return system.startsWith('You write test cases') ? 'variations' : 'agent';
}

/** A home, and a model that plays each role by `roles`. A test may change those as it goes. */
export async function healingWorld({ config = '', env = {}, agent = {}, ...given } = {}) {
  const roles = {
    agent: obedient,
    judge: verdicts,
    refiner: () => patch(FIX),
    variations: () => ({ text: '{"messages": []}' }),
    ...given,
  };
  const calls = { agent: [], judge: [], refiner: [], variations: [] };
  const model = await fakeModel((body) => {
    const system = body.messages.find(({ role }) => role === 'system')?.content ?? '';
    const call = {
      system,
      user: body.messages.at(-1).content,
      schema: body.response_format?.json_schema.schema,
      body,
    };
    const role = roleOf(system);
    return roles[role]({ ...call, index: calls[role].push(call) - 1 });
  });
  onTestFinished(() => model.close());
  const place = meshProject(
    { 'agent.json': { ...AGENT, ...agent } },
    { config: `${model.config}\n${config}`, env },
  );
  return { ...place, roles, calls, model };
}

/** The same with the agent added, through the library. */
export async function clinic(options = {}) {
  const world = await healingWorld(options);
  const app = await world.open();
  const call = (verb, input = {}) => app.call(`healing.${verb}`, { agent_id: 'shop', ...input });
  await app.call('healing.add', { file: `${world.cwd}/agent.json` });
  return {
    ...world,
    app,
    call,
    /** Each message in a chat of its own. */
    async say(...messages) {
      const answers = [];
      for (const user_message of messages) answers.push(await call('chat', { user_message }));
      return answers;
    },
    drain: () => app.call('healing.drain', {}),
    add: (changes) => app.call('healing.add', { file: { ...AGENT, ...options.agent, ...changes } }),
    cases: async () => (await app.call('healing.cases', {})).cases,
    why: async (run) =>
      (await app.call('spine.why', { run })).causes.map(({ summary }) => summary).join('\n'),
  };
}

export const many = (times, message) => Array.from({ length: times }, (_, index) => `${message} ${index}`);
